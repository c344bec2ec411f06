"""Independent statements of the approximations: in mpmath, or with explicit matrices."""

import itertools
import math
from collections import Counter

import mpmath
import numpy as np
import pytest
from scipy import stats

import kmref
from kmref.linalg import pivoting, projection
from kmref.methods import feature_map, feature_ridge
from kmref.methods import nystrom as nystrom_module

FALSE_ALARM = 1e-9
LENGTHS = (0.6, 1.7, 1.1)
RADIAL = [
    kmref.RBF(LENGTHS),
    kmref.Matern(0.02, 1.3),
    kmref.Matern(1.5, LENGTHS),
    2.5 * kmref.RationalQuadratic(0.7, LENGTHS),
    kmref.RationalQuadratic(1e-3, 1e-120),
    3 * kmref.RBF(0.5) + 0.5 * kmref.Matern(2.5, 4.0),
    (2 * kmref.RBF(2.0)) * (3 * kmref.Matern(0.5, 1.5)),
]


def cloud(n, d=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def assert_concentrated(kernel, X, features=2**17, run=1, **options):
    """Hoeffding's bound, for terms in ±k(0) or ±2k(0) that are independent from run to run."""
    Phi = kmref.random_fourier(kernel, dims=X.shape[1], features=features, rng=1, **options)(X)
    K, (size, terms) = kernel(X), (2, features) if options.get("form") else (1, features / 2)
    bound = size * math.sqrt(2 * run * math.log(2 * K.size / FALSE_ALARM) / terms)
    assert np.abs(Phi @ Phi.T - K).max() <= bound * K[0, 0]


@pytest.mark.parametrize("kernel", [*RADIAL, 0.3 * kmref.Laplacian(LENGTHS)], ids=str)
@pytest.mark.parametrize("options", [{}, {"form": "phase"}], ids=["pairs", "phase"])
def test_fourier_features_concentrate_on_the_kernel(kernel, options):
    assert_concentrated(kernel, cloud(6) / 2, **options)


@pytest.mark.parametrize("kernel", RADIAL, ids=str)
def test_orthogonal_frequencies_concentrate_on_the_kernel(kernel):
    assert_concentrated(kernel, cloud(6) / 2, run=3, orthogonal=True)


@pytest.mark.parametrize("kernel", [kmref.RBF(), kmref.Laplacian(), kmref.Matern(0.01)], ids=str)
def test_a_huge_column_does_not_swamp_a_small_one(kernel):
    X = np.column_stack([[2.0**70] * 3 + [2.0**71, 0], [0, 0.5, 1, 1, 1]])
    assert_concentrated(kernel, X, features=2**15)


@pytest.mark.parametrize(
    ("kernel", "quantity", "distribution"),
    [
        (kmref.RBF(2.0), lambda w: 2 * w, stats.norm()),
        (kmref.Laplacian(2.0), lambda w: 2 * w, stats.cauchy()),
        (kmref.Matern(0.3, 2.0), lambda w: 2 * w, stats.t(0.6)),
        (kmref.RationalQuadratic(1.0, 2.0), lambda w: 2 * w, stats.laplace(scale=0.5**0.5)),
    ],
)
@pytest.mark.parametrize("orthogonal", [False, True])
def test_frequencies_and_phases_have_their_distributions(
    kernel, quantity, distribution, orthogonal
):
    orthogonal &= not isinstance(kernel, kmref.Laplacian)
    phi = kmref.random_fourier(kernel, dims=2, features=2**18, rng=0, orthogonal=orthogonal)
    assert stats.kstest(quantity(phi.frequencies[::2, 0]), distribution.cdf).pvalue > FALSE_ALARM
    assert stats.kstest(phi.phases, stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("dims", "count"), [(4, 10), (50, 3)])
def test_orthogonal_frequencies_are_at_right_angles(dims, count):
    options = {"features": count, "rng": 0, "form": "phase", "orthogonal": True}
    omega = kmref.random_fourier(kmref.Matern(1.5), dims=dims, **options).frequencies
    assert omega.shape == (count, dims)
    for start in range(0, count, dims):
        products = omega[start : start + dims] @ omega[start : start + dims].T
        assert np.abs(products - np.diag(products.diagonal())).max() < 1e-14 * products.max()


@pytest.mark.parametrize(
    ("kernel", "spread", "offset", "error"),
    [
        (kmref.RBF(), 1, 0, 4e-15),
        (kmref.RBF(), 1, 1.7e9, 1e-14),
        (kmref.RBF(), 3e3, 0, 3e-11),
        (kmref.RBF(), 1e7, 0, 3e-11),
        (kmref.RBF(), 1e18, 1e19, 3e-11),
        (kmref.RBF(1e-170), 1e-170, 1e-160, 1e-14),
        (kmref.Matern(0.2), 1, 0, 3e-11),
        (kmref.Matern(0.01), 1, 5, 3e-11),
    ],
)
@pytest.mark.parametrize(
    ("n", "features", "form"), [(3, 9, "pairs"), (40, 201, "phase"), (270, 4201, "pairs")]
)
def test_fourier_features_are_the_waves(kernel, spread, offset, error, n, features, form):
    X, rng = cloud(n, 2) * spread + offset, np.random.default_rng(0)
    phi = kmref.random_fourier(4 * kernel, dims=2, features=features, rng=0, form=form)
    Phi, count = phi(X), len(phi.frequencies)
    assert Phi.shape == (n, features) == (n, phi.features)
    assert count == (features if form == "phase" else (features + 1) // 2)
    assert phi.amplitude == pytest.approx(math.sqrt(8 / features), rel=1e-15)
    entries = [(0, 0), (n - 1, features - 1), *rng.integers((n, features), size=(60, 2))]
    with mpmath.workprec(500):
        for i, j in entries:
            angle = mpmath.fdot(X[i], phi.frequencies[j % count]) + phi.phases[j % count]
            wave = mpmath.cos(angle) if j < count else mpmath.sin(angle)
            assert abs(Phi[i, j] / phi.amplitude - wave) < error


def test_pairs_have_an_exact_diagonal_and_no_drift_between_table_entries():
    Phi = kmref.random_fourier(kmref.RBF(), dims=1, features=2, rng=0)(np.arange(40_000) / 100)
    assert np.abs(np.square(Phi).sum(axis=1) - 1).max() < 1e-15


@pytest.fixture(params=["stored", "streamed"])
def storage(request, monkeypatch):
    """Small blocks and batches, so that a small case takes the paths of a large one."""
    monkeypatch.setattr(feature_map, "_BLOCK", 64)
    for name in ("_STRIP", "_WORTH_THREADS", "_LEAST_POINTS", "_LEAF"):
        monkeypatch.setattr(projection, name, 7)
    monkeypatch.setattr(pivoting, "_BATCH", 5)
    monkeypatch.setattr(pivoting, "_STREAMED_BATCH", 5)
    monkeypatch.setattr(feature_ridge, "_TASK", 1)
    if request.param == "streamed":
        monkeypatch.setattr(nystrom_module, "_KEPT", 0)


@pytest.mark.parametrize("landmarks", ["pivoted", "uniform", "given"])
def test_nystrom_is_the_projection_on_its_landmarks(storage, landmarks):
    kernel, X, Z = 3 * kmref.Matern(1.5) + kmref.Linear(), cloud(40), cloud(30, seed=1)
    if landmarks == "given":
        phi = kmref.nystrom(kernel, X, landmarks=Z[:12])
        assert np.array_equal(phi.landmarks, Z[:12])
    else:
        phi = kmref.nystrom(kernel, X, rank=12, rng=0, landmarks=landmarks)
        assert len({tuple(s) for s in phi.landmarks} & {tuple(x) for x in X}) == 12
    L = np.linalg.cholesky(kernel(phi.landmarks))
    assert phi.rank == phi.features == 12
    assert np.abs(phi.factor - L).max() < 1e-12
    for points in (Z, X):
        Phi = np.linalg.solve(L, kernel(phi.landmarks, points)).T
        residual = kernel.diag(points) - np.square(Phi).sum(axis=1)
        assert np.abs(phi(points) - Phi).max() < 1e-12
        assert np.abs(phi.residual(points) - residual).max() < 1e-12
    assert phi.trace_error == pytest.approx(residual.sum(), rel=1e-12)
    assert phi.error == pytest.approx(residual.sum() / kernel.diag(X).sum(), rel=1e-12)


@pytest.mark.parametrize("X", [[0.0, 0.4, 1.5], [3.0, 3.3, 0.0]])
def test_pivots_are_drawn_in_proportion_to_the_residual(X):
    kernel, draws = kmref.RBF() * kmref.Polynomial(1), 800
    K, rng = kernel(X), np.random.default_rng(0)
    seen = Counter(
        tuple(map(X.index, kmref.nystrom(kernel, X, rank=2, rng=rng).landmarks[:, 0]))
        for _ in range(draws)
    )
    for i, j in itertools.permutations(range(3), 2):
        residual = K.diagonal() - K[i] ** 2 / K[i, i]
        chance = K[i, i] / K.trace() * residual[j] / residual.sum()
        assert stats.binomtest(seen[i, j], draws, chance).pvalue > FALSE_ALARM / 6


def test_pivoting_finds_small_clusters(storage):
    X = cloud(600, 2) / 20 + 9 * np.repeat(np.arange(4), [594, 2, 2, 2])[:, None]
    pivoted, uniform = (
        kmref.nystrom(kmref.RBF(), X, rank=40, rng=0, landmarks=how)
        for how in ("pivoted", "uniform")
    )
    assert pivoted.error < 1e-10
    assert uniform.error > 1e-3


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e290])
@pytest.mark.parametrize("landmarks", ["pivoted", "uniform"])
def test_the_rank_runs_out_at_any_scale(storage, scale, landmarks):
    kernel, X = scale * kmref.Polynomial(2), np.repeat(cloud(20, 2), 2, axis=0)
    phi = kmref.nystrom(kernel, X, rank=40, rng=0, landmarks=landmarks)
    assert 6 <= phi.rank <= 12  # the true rank, and a few pivots that mend its rounding
    assert 0 < phi.error < 1e-12


def test_one_huge_point_does_not_coarsen_the_others():
    kernel, X = kmref.ExpDot(0.4), np.append(np.linspace(-1, 1, 20), 29)
    residual = kmref.nystrom(kernel, X, rank=21, rng=0).residual(X)
    assert np.abs(residual[:-1]).max() < 1e-13


@pytest.mark.parametrize("n", [5, 70])
@pytest.mark.parametrize("targets", [(), (2,)])
def test_feature_ridge_is_kernel_ridge_on_the_features(storage, n, targets):
    kernel, X, Z = kmref.RBF(1.5), cloud(n), cloud(20, seed=1)
    y = np.random.default_rng(2).normal(size=(n, *targets))
    fourier = kmref.random_fourier(kernel, dims=3, features=8, rng=0)
    for phi in (fourier, kmref.nystrom(kernel, Z, rank=8, rng=0)):
        fit = kmref.fit_feature_ridge(phi, X, y, ridge=0.3)
        weights = phi(X).T @ np.linalg.solve(phi(X) @ phi(X).T + 0.3 * np.eye(n), y)
        assert fit.ridge == 0.3
        np.testing.assert_allclose(fit.weights, weights, rtol=0, atol=1e-12)
        np.testing.assert_allclose(fit.predict(Z), phi(Z) @ weights, rtol=0, atol=1e-12)


def test_conjugate_gradients_end_after_as_many_steps_as_there_are_eigenvalues():
    X, y = cloud(50, 2), cloud(50, 1, seed=1)[:, 0]
    steps = [
        kmref.fit_ridge_cg(kmref.Linear(), X, y, ridge=2.0, rng=0, rank=rank).iterations
        for rank in (0, 2, None)
    ]
    assert steps == [3, 1, 1]


def test_conjugate_gradients_solve_each_column_at_its_own_scale():
    kernel, X = kmref.Matern(1.5, 2.0), cloud(400)
    scales = np.array([1e-200, 0, 1e200])
    y = cloud(400, seed=1)
    fit = kmref.fit_ridge_cg(kernel, X, y * scales, ridge=0.1, rng=0, tol=1e-10)
    A, a = kernel(X) + 0.1 * np.eye(400), fit.coef[:, ::2] / scales[::2]
    residuals = np.linalg.norm(y[:, ::2] - A @ a, axis=0) / np.linalg.norm(y[:, ::2], axis=0)
    assert fit.relative_residual == pytest.approx(residuals.max(), rel=0.01, abs=0)
    assert fit.relative_residual <= 1e-10
    assert fit.iterations <= 15
    assert not fit.coef[:, 1].any()
    assert (fit.ridge, fit.kernel) == (0.1, kernel)


def test_matvec_takes_a_matrix_and_one_set_of_points():
    kernel, X, V = kmref.RBF(LENGTHS), cloud(600), cloud(600, 2, seed=1)
    np.testing.assert_allclose(kmref.matvec(kernel, X, None, V), kernel(X) @ V, atol=1e-12, rtol=0)


def test_conjugate_gradients_do_not_solve_a_matrix_that_rounding_made():
    """K rounds to all ones, for which the residual of a = y/λ is 0. The true a is 50 times less."""
    with pytest.raises((kmref.PrecisionError, kmref.ConvergenceError), match="raise tol or ridge"):
        kmref.fit_ridge_cg(kmref.RBF(), [0, 1e-9], [1, -1], ridge=1e-20, rng=0, rank=0)


def test_a_residual_is_never_negative():
    phi = kmref.nystrom(kmref.RBF(3.0), cloud(200), rank=200, rng=0)
    assert phi.residual(phi.landmarks).min() > 0 and phi.residual(cloud(200)[:0]).shape == (0,)
    assert phi.residual(cloud(200)).sum() == pytest.approx(phi.trace_error, rel=0.01, abs=0)
