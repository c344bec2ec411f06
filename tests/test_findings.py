"""The faults of known libraries that must be found, and the tables that publish them."""

import re
from pathlib import Path

import mpmath
import numpy as np
import pytest

import kmref
from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.adapter import COMBINATION
from kmref.subjects.libraries.table import reason, rows_of
from tests.sampling import first

PAGE = (Path(__file__).parents[1] / "docs" / "findings.md").read_text(encoding="utf-8")


def published(library):
    """The rows of a library's table: the names in it, its operations and its verdict."""
    title = LIBRARIES[library].packages[0]
    table = re.search(rf"^\| {title} \d.*\n.*\n((\|.*\n)+)", PAGE, re.M | re.I)[1]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()]
    return [(re.findall(r"`(.*?)`", n), re.findall(r"\w+", ops), v) for n, ops, v in rows]


def own_name(adapter):
    """Without a remark such as "Matern32, L2" or "ExactGP variance"."""
    return re.sub(r", (L2|precomputed|flash|math)$| variance$", "", adapter.name)


def checked(library, name, operation, kernel, finding=None, **facts):
    """The report of one row, whose verdict must be the published one, citing `finding`."""
    pytest.importorskip(library)
    [row] = [
        row
        for row in rows_of(LIBRARIES[library], [kernel], operation)
        if row.adapter.name == name and facts.items() <= row.adapter.facts.items()
        if not row.adapter.per_column
    ]
    report = row.run()
    assert f"{report.verdict}{f' [{finding}]' if finding else ''}" in [
        verdict
        for names, operations, verdict in published(library)
        if own_name(row.adapter) in names and operation in operations
    ]
    return report


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_row_of_the_command_is_published(library):
    pytest.importorskip(library)
    for adapter in LIBRARIES[library].adapters():
        if adapter.operation != "diag" and COMBINATION not in (adapter.shown or ()):
            rows = [names for names, ops, _ in published(library) if adapter.operation in ops]
            assert any(own_name(adapter) in names for names in rows), adapter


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
    report = checked(library, name, "gram", "rbf", 1, dtype=dtype)
    assert report.verdict == "unstable"
    assert "2x·z cancels" in report.suspect
    assert regime in regimes(report)


@pytest.mark.calibration
def test_cancellation_in_a_periodic_kernel_is_no_wrong_formula():
    report = checked("gpytorch", "PeriodicKernel", "gram", "periodic", 1, dtype="float32")
    assert report.verdict == "unstable"


@pytest.mark.parametrize(
    ("library", "name", "kernel"),
    first(1, [("sklearn", "ExpSineSquared", "periodic"), ("tinygp", "Matern32", "matern32")]),
)
def test_valid_only_on_a_line(library, name, kernel):
    report = checked(library, name, "kernel", kernel, 3)
    X, w = report.failure.case["X"], report.failure.comparison.witness["w"]
    assert (report.verdict, report.failure.law.id) == ("wrong", "kernel.psd")
    assert X.shape[1] > 1
    assert w @ report.subject.function(X, X) @ w < -1e-4 * (w @ w)  # far beyond rounding
    assert checked(library, name, "gram", kernel).verdict == "right"  # in one column


def test_wrong_formula():
    report = checked("tinygp", "RationalQuadratic", "gram", "rational_quadratic", 3)
    assert report.verdict == "wrong"
    assert "the L1 distance" in report.suspect


@pytest.mark.calibration
def test_the_matern_family_reaches_an_order_that_fails():
    report = checked("sklearn", "Matern", "gram", "matern", 5)
    assert (report.verdict, report.found.case.regime) == ("wrong", "extreme_parameter")


@pytest.mark.calibration
def test_matern_overflows_on_the_diagonal():
    report = checked("sklearn", "Matern", "gram", kmref.Matern(20), 5)
    case = report.failure.case
    assert (report.verdict, report.failure.kind) == ("wrong", "not finite")
    assert np.array_equal(case["X"], case["Z"])


def test_matern_vanishes_at_a_large_order():
    report = checked("sklearn", "Matern", "gram", kmref.Matern(200), 5)
    entries = [each.failure.entry() for each in report.findings if each.failure.comparison]
    assert report.verdict == "wrong" and any(got == 0 and true > 0.1 for got, true, _ in entries)


@pytest.mark.parametrize(
    ("library", "name"),
    first(
        1,
        [
            ("sklearn", "RationalQuadratic"),
            ("gpytorch", "RQKernel"),
            ("tinygp", "RationalQuadratic, L2"),
        ],
    ),
)
def test_rational_quadratic_at_a_large_alpha(library, name):
    report = checked(library, name, "gram", "rational_quadratic", 2, dtype="float64")
    assert report.verdict == "unstable"
    [finding] = [each for each in report.findings if each.id.endswith(":large_alpha")]
    assert "log1p" in finding.suspect and finding.found.case["kernel"].alpha >= 1e8


def test_absolute_epsilon():
    report = checked("sklearn", "cosine_similarity", "gram", "cosine_similarity", 6)
    assert (report.verdict, regimes(report)) == ("wrong", {"tiny_scale"})


def test_integer_input():
    report = checked("sklearn", "DotProduct", "gram", "linear", 4, integers=True)
    assert report.verdict == "wrong"
    assert "integer arithmetic wraps" in report.suspect
    assert checked("sklearn", "DotProduct", "gram", "linear", integers=False).verdict == "right"


@pytest.mark.calibration
def test_switch_by_size():
    report = checked("gpytorch", "ExactGP", "gp", "rbf", 7, dtype="float64")
    assert (report.verdict, len(report.failure.case["X"])) == ("wrong", 801)
    assert "up to 800 rows of X" in report.findings[0].boundary[-1]


@pytest.mark.calibration
def test_added_unasked():
    report = checked("tinygp", "GaussianProcess", "gp", "rbf", 8, dtype="float64")
    assert report.verdict == "wrong"
    assert "1.49e-08 is added to the variance" in reason(report)


@pytest.mark.calibration
def test_a_floor_on_variances():
    report = checked("gpytorch", "ExactGP variance", "gp", "rbf", 8)
    assert "floored at 1e-10" in report.suspect


@pytest.mark.calibration
def test_a_derivative_overflows_at_a_tiny_scale():
    report = checked("tinygp", "ExpSquared", "gradient", "rbf", 9)
    assert report.failure.kind == "not finite" and "tiny_scale" in regimes(report)


@pytest.mark.calibration
def test_derivative():
    report = checked("sklearn", "Matern", "gradient", kmref.Matern(3.5), 5)
    assert report.verdict == "wrong"
    assert "finite differences" in report.suspect


@pytest.mark.parametrize(
    ("library", "name", "operation", "kernel"),
    first(
        2,
        [
            ("sklearn", "Matern", "gradient", "matern52"),
            ("gpytorch", "PolynomialKernel", "gram", "polynomial"),
            ("tinygp", "ExpSquared", "gram", "rbf"),
        ],
    ),
)
def test_sound_code_is_right(library, name, operation, kernel):
    dtype = "float64" if library == "sklearn" else "float32"
    checked(library, name, operation, kernel, dtype=dtype).require()


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("name", "operation"), [("SVC, precomputed", "svm"), ("SVC", "svm"), ("SVR", "svr")]
)
def test_a_weight_of_0_shifts_the_rows(name, operation):
    report = checked("sklearn", name, operation, "rbf", 11, weights=True)
    assert "rows of weight 0" in report.suspect
    # The two rows that count are free, with the coefficients ∓1/(1 − k(−1, 1)) and no bias.
    X, y, Z = np.array([[5.0], [-1], [1]]), np.array([1.0, -1, 1]), np.array([[2.0]])
    numbers = (10.0, 1e-9) if operation == "svm" else (10.0, 0.0, 1e-9)
    given = kmref.RBF(), X, y, Z, *numbers
    ours, theirs = (
        f(*given, weights=np.array([0.0, 1, 1]))
        for f in (report.subject.operation.own, report.subject.function)
    )
    alpha = 1 / (1 - mpmath.exp(-2))
    f = alpha * (mpmath.exp(-0.5) - mpmath.exp(-4.5))
    wrong, true = ("coef", [0, -alpha, alpha]) if "coef" in theirs else ("decision", [f])
    assert ours[wrong] == pytest.approx(np.array(true, float), rel=1e-14)
    assert np.abs(theirs[wrong] - ours[wrong]).max() > 0.5


@pytest.mark.calibration
def test_a_search_for_the_mode_that_stops_early():
    row = "sklearn", "GaussianProcessClassifier", "gp_classifier"
    assert checked(*row, 1e4 * kmref.RBF(1.0), 16).verdict == "wrong"
    checked(*row, "rbf").require()


@pytest.mark.calibration
def test_a_special_case_at_the_training_points():
    report = checked("gpytorch", "InducingPointKernel", "fitc", "rbf", 17)
    assert np.array_equal(report.failure.case["X"], report.failure.case["Z"])
