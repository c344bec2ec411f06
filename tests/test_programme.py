"""The one solver on the programmes of libsvm's other machines."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import kmref
from kmref.linalg.decomposition import minimise
from kmref.linalg.programme import Programme
from kmref.linalg.rows import Rows
from tests.test_classification_solvers import noisy

pytestmark = pytest.mark.parametrize(
    ("n", "kernel", "options"),
    [
        (40, kmref.RBF.from_gamma(0.4), {"gamma": 0.4}),
        (500, kmref.RBF.from_gamma(0.4), {"gamma": 0.4}),
        (450, kmref.Polynomial(2, 0.3), {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}),
    ],
    ids=["all at once", "working sets", "singular"],
)


@pytest.fixture(autouse=True)
def _rows_on_demand(monkeypatch):
    monkeypatch.setattr("kmref.linalg.rows._WHOLE", 1e6)


def solved(kernel, X, p, low, high, start=0.0, groups=0):
    """The optimum, once it is seen to be feasible and to have closed its gap."""
    n = max(np.size(p), len(X))
    p, low, high, start, groups = (
        np.array(np.broadcast_to(v, n)) for v in (p, low, high, start, groups)
    )
    rows = np.arange(n) % len(X)
    best = minimise(Programme(Rows(kernel, X), p, low, high, start, rows, groups), 1e-10)
    assert np.all((low <= best.a) & (best.a <= high))
    assert np.bincount(groups, best.a) == pytest.approx(np.bincount(groups, start), abs=1e-12)
    assert best.Qa == pytest.approx(kernel(X[rows]) @ best.a, abs=1e-11)
    assert best.relative_gap() <= 1e-10
    return best


def same(ours, theirs):
    """libsvm keeps K in float32."""
    return ours == pytest.approx(theirs, abs=2e-4 * np.abs(theirs).max())


def test_weighted_svm(n, kernel, options):
    X, y = noisy(n, 3)
    weights = np.random.default_rng(1).choice([0, 0.1, 1, 2.5], n)
    best = solved(kernel, X, -y, np.minimum(y * weights, 0), np.maximum(y * weights, 0))
    peer = SVC(tol=1e-7, **options).fit(X, y, sample_weight=weights)
    assert same(best.Qa + best.multipliers[0], peer.decision_function(X))


def test_svr(n, kernel, options):
    X, _ = noisy(n, 3)
    y, side = np.sin(2 * X[:, 0]) + X[:, 1] + 5, np.repeat([1.0, -1.0], n)
    best = solved(kernel, X, 0.1 * side - np.tile(y, 2), np.minimum(side, 0), np.maximum(side, 0))
    peer = SVR(epsilon=0.1, tol=1e-7, **options).fit(X, y)
    assert same(best.Qa[:n] + best.multipliers[0], peer.predict(X))


def filled(total, members):
    """1 for the first members, until that adds up to `total`."""
    return np.clip(total - (members.cumsum() - 1), 0, 1) * members


def test_nu_svm(n, kernel, options):
    X, y = noisy(n, 3)
    start = filled(0.61 * n / 2, y > 0) - filled(0.61 * n / 2, y < 0)
    best = solved(kernel, X, 0.0, np.minimum(y, 0), np.maximum(y, 0), start, 1 * (y > 0))
    margin, bias = (best.multipliers[0] - best.multipliers[1]) / 2, best.multipliers.mean()
    peer = NuSVC(nu=0.61, tol=1e-7, **options).fit(X, y)
    assert same((best.Qa + bias) / margin, peer.decision_function(X))


def test_nu_svr_has_two_groups_that_share_their_rows(n, kernel, options):
    X, _ = noisy(n, 3)
    y, side = np.sin(2 * X[:, 0]) + X[:, 1], np.repeat([1.0, -1.0], n)
    start = filled(0.33 * n / 2, side > 0) - filled(0.33 * n / 2, side < 0)
    box = np.minimum(side, 0), np.maximum(side, 0)
    best = solved(kernel, X, -np.tile(y, 2), *box, start, 1 * (side > 0))
    peer = NuSVR(nu=0.33, tol=1e-7, **options).fit(X, y)
    assert same(best.Qa[:n] + best.multipliers.mean(), peer.predict(X))


def test_one_class_svm(n, kernel, options):
    X = noisy(n, 3)[0] + 2
    best = solved(kernel, X, 0.0, 0.0, 1.0, filled(0.213 * n, np.ones(n, bool)))
    peer = OneClassSVM(nu=0.213, tol=1e-7, **options).fit(X)
    assert same(best.Qa + best.multipliers[0], peer.decision_function(X))
