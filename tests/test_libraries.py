"""Known libraries: the adapters' conversions, the faults that must be found, and the command."""

import functools
import json
import shlex
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.families import Draw, family
from kmref.cases.precision import Precision
from kmref.cli import main
from kmref.laws import Subject, operation_named
from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.entry import COMBINATION
from kmref.subjects.libraries.table import reason, rows_of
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


@functools.cache
def checked(library, name, operation, kernel, **facts):
    rows = rows_of(installed(library), [kernel], operation)
    [row] = [
        row
        for row in rows
        if row.entry.name == name and facts.items() <= row.entry.facts.items()
        if not row.entry.per_column
    ]
    return row.run()


def regimes(report):
    return {failure.case.regime for tally in report.tallies for failure in tally.failures}


@pytest.mark.parametrize(
    ("library", "name", "dtype", "regime"),
    [
        ("sklearn", "rbf_kernel", "float64", "offset"),
        ("gpytorch", "RBFKernel", "float32", "outlier"),
    ],
)
def test_cancellation(library, name, dtype, regime):
    report = checked(library, name, "gram", "rbf", dtype=dtype)
    assert report.verdict == "unstable"
    assert "2x·z cancels" in report.suspect
    assert regime in regimes(report)


def test_cancellation_in_a_periodic_kernel_is_no_wrong_formula():
    report = checked("gpytorch", "PeriodicKernel", "gram", "periodic", dtype="float32")
    assert report.verdict == "unstable"


@pytest.mark.parametrize(
    ("library", "name", "kernel"),
    [("sklearn", "ExpSineSquared", "periodic"), ("tinygp", "Matern32", "matern32")],
)
def test_valid_only_on_a_line(library, name, kernel):
    report = checked(library, name, "kernel", kernel)
    X, w = report.failure.case["X"], report.failure.comparison.witness["w"]
    assert (report.verdict, report.failure.law.id) == ("wrong", "kernel.psd")
    assert X.shape[1] > 1
    assert w @ report.subject.function(X, X) @ w < -1e-4 * (w @ w)  # far beyond rounding
    assert checked(library, name, "gram", kernel).verdict == "right"  # in one column


def test_wrong_formula():
    report = checked("tinygp", "RationalQuadratic", "gram", "rational_quadratic")
    assert report.verdict == "wrong"
    assert "the L1 distance" in report.suspect


def test_the_matern_family_reaches_an_order_that_fails():
    report = checked("sklearn", "Matern", "gram", "matern")
    assert (report.verdict, report.found.case.regime) == ("wrong", "extreme_parameter")


def test_matern_overflows_on_the_diagonal():
    report = checked("sklearn", "Matern", "gram", kmref.Matern(20))
    case = report.failure.case
    assert (report.verdict, report.failure.kind) == ("wrong", "not finite")
    assert np.array_equal(case["X"], case["Z"])


def test_matern_vanishes_at_a_large_order():
    report = checked("sklearn", "Matern", "gram", kmref.Matern(200))
    got, true, _ = report.failure.entry()
    assert (report.verdict, got) == ("wrong", 0)
    assert true > 0.1


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("sklearn", "RationalQuadratic"),
        ("gpytorch", "RQKernel"),
        ("tinygp", "RationalQuadratic, L2"),
    ],
)
def test_rational_quadratic_at_a_large_alpha(library, name):
    report = checked(library, name, "gram", "rational_quadratic", dtype="float64")
    assert report.verdict == "unstable"
    assert "log1p" in report.suspect
    assert report.failure.case["kernel"].alpha >= 1e8


def test_absolute_epsilon():
    report = checked("sklearn", "cosine_similarity", "gram", "cosine_similarity")
    assert (report.verdict, regimes(report)) == ("wrong", {"tiny_scale"})


def test_integer_input():
    report = checked("sklearn", "DotProduct", "gram", "linear", integers=True)
    assert report.verdict == "wrong"
    assert "integer arithmetic wraps" in report.suspect
    assert checked("sklearn", "DotProduct", "gram", "linear", integers=False).verdict == "right"


def test_switch_by_size():
    report = checked("gpytorch", "ExactGP", "gp", "rbf", dtype="float64")
    assert (report.verdict, len(report.failure.case["X"])) == ("wrong", 801)
    assert "changes with the size" in report.suspect


def test_added_unasked():
    report = checked("tinygp", "GaussianProcess", "gp", "rbf", dtype="float64")
    assert report.verdict == "wrong"
    assert "1.49e-08 is added to the variance" in reason(report)


def test_derivative():
    report = checked("sklearn", "Matern", "gradient", kmref.Matern(3.5))
    assert report.verdict == "wrong"
    assert "finite differences" in report.suspect


@pytest.mark.parametrize(
    "row",
    [
        ("sklearn", "Matern", "gradient", "matern52"),
        ("gpytorch", "PolynomialKernel", "gram", "polynomial"),
        ("tinygp", "ExpSquared", "gram", "rbf"),
    ],
    ids=lambda row: row[0],
)
def test_sound_code_is_right(row):
    facts = {"dtype": "float64" if row[0] == "sklearn" else "float32"}
    checked(*row, **facts).require()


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


@pytest.fixture
def run(tmp_path, monkeypatch):
    installed("sklearn")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda line: CliRunner().invoke(main, shlex.split(line)[1:])


def test_a_table_leads_to_the_whole_report_and_its_replay(run, tmp_path):
    table = run("kmref check --library sklearn --operation kernel")
    assert table.exit_code == 1
    assert table.stdout.startswith("WRONG  scikit-learn ")
    assert "wᵀKw = -" in table.stdout
    assert not list(tmp_path.iterdir())
    whole = run(table.stdout.splitlines()[-1]).stdout
    assert "smallest case" in whole
    [line] = [line for line in whole.splitlines() if "kmref replay" in line]
    assert run(line.replace("replay", "", 1)).exit_code == 1


@pytest.mark.parametrize(
    ("narrowing", "verdicts", "code"),
    [
        ("--operation center", ["right"], 0),
        ("--operation diag --kernel '2 * RBF(0.5) + Linear()'", ["right"], 0),
        ("--operation gradient --kernel 'Linear() * Linear()'", ["undecided"], 3),
        ("--operation gram --kernel laplacian,cosine_similarity", ["right", "wrong"], 1),
    ],
)
def test_json_has_the_rows_and_the_worst_verdict(run, narrowing, verdicts, code):
    result = run(f"kmref check --library sklearn --json --seed 3 {narrowing}")
    table = json.loads(result.stdout)
    assert (result.exit_code, table["verdict"]) == (code, verdicts[-1])
    assert [row["verdict"] for row in table["rows"]] == verdicts
    for row in table["rows"]:
        assert row["report"]["seed"] == 3
        assert (row["reason"] is None) == (row["verdict"] == "right")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--library gpy", "choose from sklearn, gpytorch, tinygp"),
        ("--library sklearn --kernel rfb", "unknown kernel family"),
        ("--library sklearn --kernel exp_dot", "no row for exp_dot"),
        ("--library sklearn --operation svn", "svn"),
        ("--library sklearn --operation attention", "does not share"),
        ("--library sklearn --dtype float32", "--dtype does not go with --library"),
        ("--library sklearn mine.py:f", "name one subject"),
        ("mine.py:f --reports", "--reports needs --library"),
    ],
)
def test_wrong_usage_is_one_line(run, words, cause):
    result = run(f"kmref check {words}")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert cause in result.stderr


def test_a_missing_library_is_one_line(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "tinygp", None)
    monkeypatch.delitem(sys.modules, "kmref.subjects.libraries.tinygp", raising=False)
    result = run("kmref check --library tinygp")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert "pip install tinygp" in result.stderr
