"""The adapters in examples/. Each verdict is confirmed in mpmath, with no help from kmref."""

import ast
import math
import runpy
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

import kmref
from kmref import RBF, Matern

EXAMPLES = Path(__file__).parents[1] / "examples"
pytestmark = pytest.mark.search
LIBRARIES = "GPy", "george", "gstools", "libsvm"
X = np.array([[0.0, 0.25], [1.0, -0.5], [-0.75, 2.0], [0.5, 0.5]])
Y, Z = np.array([1.0, -1.0, -1.0, 1.0]), np.array([[0.25, 0.0], [3.0, 1.0]])


def adapter(library, operation):
    pytest.importorskip(library)
    return runpy.run_path(EXAMPLES / f"with_{library.lower()}.py")[operation]


@pytest.fixture(autouse=True)
def fifty_digits():
    with mp.workdps(50):
        yield


def value(kernel, x, z, stretch=1):
    r = mp.norm(mp.matrix(x) - mp.matrix(z)) / kernel.lengthscale / stretch
    if isinstance(kernel, RBF) or not r:
        return mp.exp(-r * r / 2)
    nu = mp.mpf(kernel.nu)
    s = mp.sqrt(2 * nu) * r
    return 2 * (s / 2) ** nu * mp.besselk(nu, s) / mp.gamma(nu)


def gram(kernel, X, Z, stretch=1):
    return mp.matrix([[value(kernel, x, z, stretch) for z in Z] for x in X])


def gradient(kernel, X, Z):
    step = mp.mpf("1e-20")
    return [(gram(kernel, X, Z, 1 + step) - gram(kernel, X, Z, 1 - step)) / (2 * step)]


def gp(kernel, X, y, Z, noise):
    inverse, cross = (gram(kernel, X, X) + noise * mp.eye(len(X))) ** -1, gram(kernel, Z, X)
    explained = cross * inverse * cross.T
    variance = [1 - explained[j, j] for j in range(len(Z))]
    return {"mean": cross * inverse * mp.matrix(y), "variance": variance}


def flat(values):
    return np.array([[*each] if isinstance(each, mp.matrix) else each for each in values], float)


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_adapter_is_short(library):
    text = (EXAMPLES / f"with_{library.lower()}.py").read_text()
    code = text.splitlines()[ast.parse(text).body[0].end_lineno :]
    assert sum(bool(line.strip()) for line in code) <= 15


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("library", "operation", "kernels", "facts"),
    [
        ("GPy", "gram", "matern12,matern32,matern52", {"per_column": True}),
        ("GPy", "gp", "matern52", {"jitter": 1e-8}),
        ("GPy", "gradient", "matern52", {}),
        ("george", "gram", ["rbf,matern12,matern32,matern52", RBF(31536000.0)], {}),
        ("george", "gp", "matern32", {"jitter": 1.25e-12}),
        ("george", "gradient", "rbf,matern32", {"per_column": True}),
        ("gstools", "gram", "matern,matern32,rbf", {"ranges": {"nu": (0.2, 5)}}),
    ],
)
def test_right(library, operation, kernels, facts):
    theirs, kernel = adapter(library, operation), Matern(nu=2.5, lengthscale=1.3)
    kmref.check(theirs, kernels, operation=operation, **facts).require()
    if operation == "gp":
        got, true = theirs(kernel, X, Y, Z, 0.01), gp(kernel, X, Y, Z, 0.01 + facts["jitter"])
        pairs = [(got[name], true[name]) for name in true]
    else:
        true = {"gram": gram, "gradient": gradient}[operation](kernel, X, Z)
        pairs = [(theirs(kernel, X, Z), true)]
    for got, true in pairs:
        np.testing.assert_allclose(np.ravel(got), flat(true).ravel(), rtol=1e-13)


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("library", "operation", "kernel", "facts", "verdict", "errors"),
    [
        ("GPy", "gram", "rbf", {}, "unstable", (1e-163, 1e-161)),
        ("gstools", "gram", "matern", {"ranges": {"nu": (0.2, 30)}}, "wrong", (1e-9, 1.01)),
        ("gstools", "gp", "matern32", {"dims": 2, "max_rows": 300}, "unstable", (1e-13, 1)),
    ],
)
def test_a_finding_is_true(library, operation, kernel, facts, verdict, errors):
    theirs = adapter(library, operation)
    report = kmref.check(theirs, kernel, operation=operation, **facts)
    assert report.verdict == verdict
    for failure in (finding.failure for finding in report.findings):
        call, output = failure.case.completed.values(), failure.comparison.output
        true = gp(*call)[output] if operation == "gp" else gram(*call)
        got = theirs(*call)[output] if operation == "gp" else theirs(*call)
        error = np.abs(np.ravel(got) - flat(true)).reshape(got.shape)[failure.index]
        assert max(errors[0], failure.entry()[2]) < error < errors[1]


@pytest.mark.calibration
@pytest.mark.parametrize(("nu", "r", "got"), [(25, 1.0, math.exp(-0.5)), (20, 1e-15, 0.0)])
def test_gstools_leaves_the_matern_at_large_orders(nu, r, got):
    kernel, x, z = Matern(nu=nu), np.zeros((1, 1)), np.array([[r]])
    assert adapter("gstools", "gram")(kernel, x, z)[0, 0] == pytest.approx(got, rel=1e-15)
    assert abs(value(kernel, *x, *z) - got) > 0.009


@pytest.mark.calibration
def test_libsvm_is_right():
    theirs, kernel, C = adapter("libsvm", "svm"), RBF(1.3), 1000.0
    kmref.check(theirs, "rbf", operation="svm", internal_dtype="float32").require()
    got = theirs(kernel, X[:2], Y[:2], Z, C, 1e-9)
    alpha = 1 / (1 - value(kernel, *X[:2]))  # two points, both on the margin
    decision = gram(kernel, Z, X[:2]) * mp.matrix([alpha, -alpha])
    np.testing.assert_allclose(got["coef"], [float(alpha), -float(alpha)], rtol=1e-6)
    np.testing.assert_allclose(got["decision"], flat(decision), atol=1e-6)


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("operation", "facts"),
    [
        ("sparse_gp", {"jitter": 1e-8, "ranges": {"noise_variance": (1e-8, None)}}),
        ("fitc", {"jitter": 1e-6}),
    ],
)
def test_the_variances_of_gpys_sparse_gps_are_unstable(operation, facts):
    pytest.importorskip("GPy")
    theirs = runpy.run_path(EXAMPLES / "with_gpy_sparse.py")[operation]
    report = kmref.check(theirs, "matern52", operation=operation, **facts)
    assert (report.verdict, report.failure.comparison.output) == ("unstable", "variance")
