"""Known libraries: the adapters convert faithfully, and leave no trace."""

import numpy as np
import pytest

import kmref
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.families import Draw, family
from kmref.cases.precision import Precision
from kmref.laws import Subject, operation_named
from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.entry import COMBINATION
from kmref.subjects.libraries.table import rows_of
from kmref.subjects.loading import load_function


def installed(name):
    pytest.importorskip(name)
    return LIBRARIES[name]


@pytest.fixture(params=LIBRARIES)
def library(request):
    return installed(request.param)


def small_case(operation, kernel, d):
    """No parameter is 1, and no two axes have the same length."""
    rng = np.random.default_rng(0)
    X, Z, y = (
        rng.normal(size=(5, d)) / 2,
        rng.normal(size=(3, d)) / 2,
        np.array([1.0, -1, 1, 1, -1]),
    )
    pool = {"kernel": kernel, "X": X, "Z": Z, "y": y, "v": y[:3], "landmarks": Z[:2]}
    pool |= {"ridge": 0.3, "noise_variance": 0.3, "C": 2.0, "tol": 1e-8, "components": 2}
    pool |= {"K": X @ X.T, "K_test": Z @ X.T, "features": 2**15, "seed": 0}
    return Case({name: pool[name] for name in operation.arguments}, "ordinary")


def kernels_of(entry, d):
    """One kernel of each family that an entry takes, and a combination."""
    draw = Draw(Dice.seeded(0, entry.name), columns=d if entry.per_column else None)
    drawn = [family(name)(draw) for name in entry.families]
    return drawn + [COMBINATION] * bool(entry.parts) or [None]


def test_every_adapter_converts_every_kernel_that_it_takes(library):
    # It is known to differ in more than one column.
    on_a_line = ("tinygp", "RationalQuadratic")
    for entry in library.entries():
        operation = operation_named(entry.operation)
        if not operation.has_truth:
            continue
        d = entry.dims or (1 if (library.name, entry.name) == on_a_line else 4)
        subject = Subject(operation, entry.function, precision=Precision(entry.dtype))
        for kernel in kernels_of(entry, d):
            case = small_case(operation, kernel, d)
            got, true = subject(case), Subject.own(operation)(case)
            for name, value in got.items():
                wanted, slack = true[name], 1e-5 if entry.dtype == "float32" else 1e-12
                if name == "Phi":
                    value, wanted, slack = value @ value.T, kernel(case["X"]), 0.05
                elif "scores" in name:
                    value, wanted = abs(value), abs(wanted)
                elif entry.operation == "svm" or (name == "gradient" and entry.name == "Matern"):
                    slack = 1e-4  # a float32 cache; finite differences
                elif entry.name == "GaussianProcess" and "variance" in name:
                    slack += np.finfo(entry.dtype).eps ** 0.5
                error = np.abs(value - wanted).max() / max(np.abs(wanted).max(), 1)
                assert error < slack, (entry.name, entry.operation, kernel, name)


def test_every_row_can_be_narrowed_to_and_replayed(library):
    for row in rows_of(library):
        assert row in rows_of(library, [row.kernel] if row.kernel else [], row.entry.operation)
        assert load_function(row.address) is row.entry.function


@pytest.mark.parametrize("length", [0.1, 21.3])
def test_gpytorch_is_not_blamed_for_rounding_a_parameter(length):
    """A Python float is rounded to float32, and softplus does not invert itself just past 20."""
    installed("gpytorch")
    import torch

    from kmref.subjects.libraries.gpytorch import converted

    assert converted(kmref.RBF(length), torch.float64).lengthscale.item() == length


def call_every_adapter(library):
    for entry in library.entries():
        operation = operation_named(entry.operation)
        if entry.operation in ("gp", "fourier"):
            case = small_case(operation, kmref.RBF(1.3), 4)
            Subject(operation, entry.function, precision=Precision(entry.dtype))(case)


def test_torch_is_left_as_it_was():
    library = installed("gpytorch")
    import torch

    def state():
        return torch.get_default_dtype(), torch.is_grad_enabled(), torch.get_rng_state().tolist()

    before = state()
    call_every_adapter(library)
    assert state() == before


def test_jax_is_left_as_it_was():
    library = installed("tinygp")
    import jax

    before = jax.numpy.zeros(1).dtype
    call_every_adapter(library)
    assert jax.numpy.zeros(1).dtype == before
