"""Kernel PCA against mpmath, and its iterative path against a dense solver."""

import itertools

import mpmath
import numpy as np
import pytest

import kmref
from kmref.linalg import lanczos

X = np.random.default_rng(0).normal(size=(9, 2))
Z = np.random.default_rng(1).normal(size=(3, 2))


def dot(x, z):
    return mpmath.fdot(x, z)


def distance(x, z):
    return mpmath.norm([mpmath.mpf(a) - b for a, b in zip(x, z, strict=True)])


def in_mpmath(formula, X, Z, q):
    """The eigenvalues, the scores and the scores of Z, by the book and with the sign rule."""
    n = len(X)
    K, M = (
        mpmath.matrix([[formula(a, b) for b in X.tolist()] for a in A.tolist()]) for A in (X, Z)
    )
    H = mpmath.eye(n) - mpmath.ones(n) / n
    values, vectors = mpmath.eigsy(H * K * H)
    mu = [values[n - 1 - j] for j in range(n)]
    rows, scores, test_scores = (M - mpmath.ones(len(Z), n) * K / n) * H, [], []
    for j in range(q):
        u = vectors[:, n - 1 - j]
        u *= mpmath.sign(max(u, key=abs))
        scores.append([float(value) for value in u * mpmath.sqrt(mu[j])])
        test_scores.append([float(value) for value in rows * u / mpmath.sqrt(mu[j])])
    return mu, np.transpose(scores), np.transpose(test_scores)


@pytest.mark.parametrize(
    ("kernel", "formula", "offset"),
    [
        (kmref.RBF(2.0), lambda x, z: mpmath.exp(-(distance(x, z) ** 2) / 8), 0),
        (kmref.RBF(30.0), lambda x, z: mpmath.exp(-(distance(x, z) ** 2) / 1800), 0),
        (kmref.RBF(1e9), lambda x, z: mpmath.exp(-((distance(x, z) / 1e9) ** 2) / 2), 0),
        (kmref.Linear(), dot, 1e10),
        (1e-250 * kmref.Linear(), lambda x, z: dot(x, z) * 1e-250, 100),
        (kmref.Polynomial(3), lambda x, z: (dot(x, z) + 1) ** 3, 1e4),
        (kmref.Matern(0.5, 1e40), lambda x, z: mpmath.exp(-distance(x, z) / 1e40), 0),
        (
            3 * kmref.Linear() + kmref.Constant(1e30) + kmref.RBF(),
            lambda x, z: 3 * dot(x, z) + mpmath.exp(-(distance(x, z) ** 2) / 2),
            1e6,
        ),
    ],
)
def test_every_output_however_much_cancels(kernel, formula, offset):
    fit = kmref.fit_pca(kernel, X + offset, components=2)
    lower, upper = kmref.exact.pca_eigenvalues(kernel, X + offset, 9)
    with mpmath.workprec(400):
        mu, scores, test_scores = in_mpmath(formula, X + offset, Z + offset, 2)
    assert all(a <= true <= b for a, true, b in zip(lower, mu, upper, strict=True))
    assert np.all(upper - lower <= 1e-14 * upper[0])
    assert np.all((upper - lower)[:2] <= 3 * np.spacing(upper[:2]))
    assert np.abs(fit.eigenvalues - upper[:2]).max() <= fit.resolution <= 1e-13 * upper[0]
    assert fit.total_variance == pytest.approx(float(sum(mu)), rel=1e-14, abs=0)
    for got, true in (fit.scores, scores), (fit.transform(Z + offset), test_scores):
        np.testing.assert_allclose(got, true, rtol=0, atol=1e-13 * np.abs(true).max())


def test_enclosures_of_repeated_and_nearly_repeated_eigenvalues():
    for stretch in 0, 2.0**-50, 2.0**-46, 2.0**-40:
        scales = 1 + stretch * np.array([2, 1, 0])
        cube = np.array(list(itertools.product([-1, 1], repeat=3))) * scales
        lower, upper = kmref.exact.pca_eigenvalues(kmref.Linear(), cube, 4)
        with mpmath.workprec(200):
            true = [8 * mpmath.mpf(float(scale)) ** 2 for scale in scales] + [0]
        assert all(a <= t <= b <= a + 1e-13 for a, t, b in zip(lower, true, upper, strict=True))


def test_enclosures_across_batches():
    line = np.arange(100.0)
    lower, upper = kmref.exact.pca_eigenvalues(kmref.Linear(), line, 100)
    true = np.append(100 * (100**2 - 1) / 12, np.zeros(99))
    assert np.all((lower <= true) & (true <= upper) & (upper - lower < 1e-9))


CIRCLE = np.column_stack([f(np.arange(600) * 2 * np.pi / 600) for f in (np.cos, np.sin)])
CUBE = np.array(list(itertools.product([-1.0, 1.0], repeat=9)))
CLOUD = np.random.default_rng(2).normal(size=(600, 4))
HARD = {
    "ordinary": (kmref.RBF(1.5), CLOUD, 7),
    "pairs": (kmref.RBF(0.3), CIRCLE, 7),
    "nine copies": (kmref.RBF(3.0), CUBE, 11),
    "three copies": (kmref.RBF(3.0), CUBE * [2, 2, 2, 1, 0.9, 0.8, 0.7, 0.6, 0.5], 4),
    "near copies": (kmref.RBF(3.0), CUBE * (1 + 1e-13 * np.arange(9)), 10),
    "identity": (kmref.RBF(1e-3), CLOUD, 3),
    "low rank": (kmref.Linear(), CLOUD, 6),
    "tiny": (1e-270 * kmref.RBF(), CLOUD, 2),
    "huge": (1e270 * kmref.RBF(), CLOUD, 1),
    "zero": (kmref.RBF(), np.ones((600, 1)), 2),
    "no gap": (kmref.Laplacian(0.1), np.arange(600.0), 2),
}


@pytest.mark.parametrize("name", HARD)
def test_the_iterative_path_misses_nothing(name, monkeypatch):
    kernel, points, q = HARD[name]
    runs, solve = [], lanczos.centered_eigenpairs
    monkeypatch.setattr(
        lanczos, "centered_eigenpairs", lambda *a: runs.append(solve(*a)) or runs[-1]
    )
    fit, A = kmref.fit_pca(kernel, points, q), kmref.center(kernel(points))
    assert name == "near copies" or (runs[0] is None) == (name == "no gap")
    unit = np.abs(A).max() or 1.0
    A, mu, E = A / unit, fit.eigenvalues / unit, fit.scores / unit**0.5
    true = np.linalg.eigvalsh(A)[::-1][:q]
    close = {"rtol": 0, "atol": 3e-14 * true[0]}
    np.testing.assert_allclose(mu, true, **close)
    np.testing.assert_allclose(E.T @ E, np.diag(true), **close)
    np.testing.assert_allclose(A @ E, E * true, **close)
    np.testing.assert_allclose(fit.transform(points) / unit**0.5, E, **close)
    assert fit.total_variance / unit == pytest.approx(np.trace(A), rel=1e-13)


def test_components_past_the_rank_are_exactly_zero():
    fit = kmref.fit_pca(kmref.Linear(), X, components=9)
    assert fit.rank == 2 and not fit.eigenvalues[2:].any()
    assert not fit.scores[:, 2:].any() and not fit.transform(Z)[:, 2:].any()
    assert kmref.fit_pca(kmref.Linear(), X * [1, 3e-7], components=9).rank == 2


@pytest.mark.parametrize(("last", "first_sign"), [(1, 1), (1 + 1e-9, 1), (1.001, -1)])
def test_the_sign_rule_takes_the_first_of_equal_scores(last, first_sign):
    for points in np.array([-1, 0, last]), np.array([1, 0, -last]):
        assert np.sign(kmref.fit_pca(kmref.Linear(), points, 1).scores[0, 0]) == first_sign
