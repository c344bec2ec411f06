"""Known libraries: the adapters convert faithfully, and leave no trace."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import kmref
from kmref.cases.dice import Dice
from kmref.cases.families import Draw, family
from kmref.cases.precision import Precision
from kmref.laws import Subject, operation_named
from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.adapter import COMBINATION
from kmref.subjects.libraries.table import rows_of
from kmref.subjects.loading import load_function
from tests.sampling import first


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
    pool |= {"inducing": X[:2] / 2}
    pool |= {"ridge": 0.3, "noise_variance": 0.3, "C": 2.0, "tol": 1e-8, "components": 2}
    pool |= {"K": X @ X.T, "K_test": Z @ X.T, "features": 2**15, "seed": 0}
    pool |= {"epsilon": 0.2, "nu": 0.5}
    if "Q" in operation.arguments:
        pool = {"Q": Z, "K": X, "V": X[:, :2], "scale": 0.7, "causal": False, "dO": Z[:, :2]}
    return operation.inputs(*(pool[name] for name in operation.arguments), regime="ordinary")


def kernels_of(adapter, d):
    """One kernel of each family that an adapter takes, and a combination."""
    if "trend" in adapter.declared:  # it takes only the splines that this trend suffices for
        return [kmref.RBF(1.3), *(kernel for kernel in adapter.shown if kernel != "rbf")]
    draw = Draw(Dice.seeded(0, adapter.name), columns=d if adapter.per_column else None)
    drawn = [family(name)(draw) for name in adapter.families]
    return drawn + [COMBINATION] * bool(adapter.parts) or [None]


@pytest.mark.parametrize("library", first(3, LIBRARIES), indirect=True)
def test_every_adapter_converts_every_kernel_that_it_takes(library):
    # It is known to differ in more than one column.
    on_a_line = ("tinygp", "RationalQuadratic")
    for adapter in library.adapters():
        operation = operation_named(adapter.operation)
        if operation.truth is None or adapter in library.further_kernels():
            continue
        d = adapter.dims or (1 if (library.name, adapter.name) == on_a_line else 4)
        d = 1 if adapter.declared.get("trend") == "quadratic" else d
        subject = Subject(operation, adapter.function, precision=Precision(adapter.dtype))
        subject = replace(subject, facts={"batched": adapter.declared.get("batched")})
        model = {k: v for k, v in adapter.declared.items() if k in ("trend", "standardizes")}
        own = Subject.own(operation, partial(operation.own, **model))
        for kernel in kernels_of(adapter, d):
            case = small_case(operation, kernel, d)
            got, true = subject(case), own(case)
            for name, value in got.items():
                wanted, slack = true[name], 1e-5 if adapter.dtype == "float32" else 1e-12
                if name == "Phi":
                    value, wanted, slack = value @ value.T, kernel(case["X"]), 0.05
                elif "scores" in name:
                    value, wanted = abs(value), abs(wanted)
                elif adapter.operation in ("svm", "svr", "one_class") or (
                    name == "gradient" and adapter.name in ("Matern", "GaussianProcessRegressor")
                ):
                    slack = 1e-4  # a float32 cache; finite differences
                elif adapter.operation == "gp_classifier":
                    slack = adapter.declared.get("accuracy", 1e-8)  # it stops early
                elif adapter.name == "GaussianProcess" and "variance" in name:
                    slack += np.finfo(adapter.dtype).eps ** 0.5
                error = np.abs(value - wanted).max() / max(np.abs(wanted).max(), 1)
                assert error < slack, (adapter.name, adapter.operation, kernel, name)


def test_every_row_can_be_narrowed_to_and_replayed(library):
    for row in rows_of(library):
        assert row in rows_of(library, [row.kernel] if row.kernel else [], row.adapter.operation)
        assert load_function(row.address) is row.adapter.function


@pytest.mark.parametrize("length", [0.1, 21.3])
def test_gpytorch_is_not_blamed_for_rounding_a_parameter(length):
    """A Python float is rounded to float32, and softplus does not invert itself just past 20."""
    installed("gpytorch")
    import torch

    from kmref.subjects.libraries.gpytorch import converted

    assert converted(kmref.RBF(length), torch.float64).lengthscale.item() == length


def call_every_adapter(library):
    for adapter in library.adapters():
        operation = operation_named(adapter.operation)
        if adapter.operation in ("gp", "fourier"):
            case = small_case(operation, kmref.RBF(1.3), 4)
            Subject(operation, adapter.function, precision=Precision(adapter.dtype))(case)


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


def test_tinygp_is_checked_on_a_jax_older_than_0_8(monkeypatch):
    library = installed("tinygp")
    import jax.experimental

    if hasattr(jax, "enable_x64"):
        monkeypatch.setitem(vars(jax.experimental), "enable_x64", jax.enable_x64)
        monkeypatch.delattr(jax, "enable_x64")
    [gram] = {
        each.function
        for each in library.adapters()
        if each.name == "Exp, L2" and each.operation == "gram"
    }
    assert gram(kmref.RBF(), np.zeros((1, 1)), np.ones((1, 1))).item() == pytest.approx(
        np.exp(-0.5), rel=1e-15
    )


@pytest.mark.parametrize("error", [AttributeError, TypeError, None])
def test_an_adapters_own_error_is_no_verdict(library, monkeypatch, error):
    def converted(*arguments, **options):
        raise (error or FloatingPointError)("as another version might")

    if library.name == "torch":
        pytest.skip("its adapters convert no kernel")
    row = rows_of(library, ["rbf"], "ridge" if library.name == "scipy" else "diag")[0]
    monkeypatch.setattr(f"{row.adapter.function.__module__}.converted", converted)
    if error is None:
        assert row.run().verdict == "wrong"
    else:
        with pytest.raises(ValueError, match=r"adapter \w+ does not fit .* no verdict"):
            row.run()


def test_every_adapter_is_guarded(library):
    for adapter in library.adapters():
        with pytest.raises(ValueError, match="no verdict"):
            adapter.function()
