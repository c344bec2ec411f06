"""Ridge regression and Gaussian processes, stated again in mpmath and in plain NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mpmath import mp, mpf

import kmref
from kmref import RBF, Linear, Matern, Periodic, Polynomial, exact
from kmref.cases.geometries import GENTLE
from kmref.strategies import kernels_with_points
from properties import formulas

SUM = 2 * RBF((1.3, 0.8)) + 0.5 * Periodic(1.7, 0.9) * kmref.RationalQuadratic(2.5, 2.0)
with mp.workprec(300):
    QUANTILE = mp.sqrt(2) * mp.erfinv(mpf(0.9))


def data(n, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sin(X.sum(axis=1)) + 0.1 * rng.normal(size=n)


def doubles(matrix):
    return np.array(matrix.tolist(), dtype=float)


def truth(kernel, X, y, Z, noise, bits=400):
    """Every output, from the book's formulas."""
    X, Z = (np.reshape(points, (len(points), -1)) for points in (X, Z))
    with mp.workprec(bits):
        K, cross = formulas.gram(kernel, X, X), formulas.gram(kernel, Z, X)
        noises, y = np.broadcast_to(noise, len(X)).tolist(), mp.matrix(np.asarray(y).tolist())
        A = K + mp.diag(noises)
        inverse = A**-1
        a = inverse * y
        C = formulas.gram(kernel, Z, Z) - cross * inverse * cross.T
        square, mean = (a.T * K * a)[0], cross * a
        objective = mp.norm(y - K * a) ** 2 + noises[0] * square
        deviations = [mp.sqrt(abs(C[i, i] + noises[0])) for i in range(len(Z))]
        reach = mp.matrix(deviations) * QUANTILE
        return {
            "coef": doubles(a)[:, 0],
            "mean": doubles(mean)[:, 0],
            "variance": doubles(C).diagonal(),
            "covariance": doubles(C),
            "likelihood": float(-((y.T * a)[0] + mp.log(mp.det(2 * mp.pi * A))) / 2),
            "interval": np.hstack([doubles(mean - reach), doubles(mean + reach)]).T,
            "norm": float(mp.sqrt(abs(square))),
            "objective": float(objective),
            "mean_loss": float(objective / len(X)),
        }


def outputs(tier, kernel, X, y, Z, noise):
    gp = tier.fit_gp(kernel, X, y, noise_variance=noise)
    ridge = tier.fit_ridge(kernel, X, y, ridge=noise)
    assert np.array_equal(gp.coef, ridge.coef)
    assert np.array_equal(gp.mean(Z), ridge.predict(Z))
    return {
        "coef": gp.coef,
        "mean": gp.mean(Z),
        "variance": gp.variance(Z),
        "covariance": gp.covariance(Z),
        "likelihood": gp.log_marginal_likelihood,
        "interval": np.array(gp.interval(Z, 0.9)),
        "norm": ridge.rkhs_norm,
        "objective": ridge.objective,
        "mean_loss": ridge.mean_loss_objective,
    }


def assert_same(got, true):
    for name, value in got.items():
        np.testing.assert_array_equal(value, true[name], err_msg=name)


@given(
    st.sampled_from([*(each.name for each in GENTLE), "near_duplicates", "offset"]).flatmap(
        lambda regime: kernels_with_points(["rbf", "laplacian", "periodic"], regime=regime)
    ),
    st.sampled_from([0.3, 1e-7, 1e-13, 1e-30]),
)
def test_certified_fits_are_correctly_rounded(sample, noise):
    kernel, points = sample
    assume(len(points) > 2)
    X, Z, y = points[2:], points[:3], data(len(points) - 2)[1]
    assert_same(outputs(exact, kernel, X, y, Z, noise), truth(kernel, X, y, Z, noise, 700))


@pytest.mark.parametrize("kernel", [SUM, Polynomial(3, 0.7, 0.4), Matern(1.3)], ids=repr)
def test_both_tiers_against_mpmath(kernel):
    X, y = data(9)
    problem = kernel, X[:6], y[:6], X[4:], 0.05
    true = truth(*problem, bits=200)
    assert_same(outputs(exact, *problem), true)
    for name, value in outputs(kmref, *problem).items():
        np.testing.assert_allclose(value, true[name], rtol=1e-10, atol=1e-13, err_msg=name)


@pytest.mark.parametrize("noise", [0.1, 1e-11])
def test_certified_fits_by_refinement(noise):
    X, y = data(28, 1)
    problem = RBF(), X[:26], y[:26], X[25:], noise
    assert_same(outputs(exact, *problem), truth(*problem, bits=300))


@pytest.mark.parametrize("size", [1e-150, 1e150])
@pytest.mark.parametrize("target", [1e-75, 1.0, 1e75])
def test_scale_costs_no_digits(size, target):
    X, y = data(8)
    problem = size * RBF(1e-100), X[:5] * 1e-100, y[:5] * target, X[4:] * 1e-100, size / 10
    true = truth(*problem)
    assert_same(outputs(exact, *problem), true)
    for name, value in outputs(kmref, *problem).items():
        np.testing.assert_allclose(value, true[name], rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("noise", [0.0, 1e-300, 1e-20, [0, 1e-30, 1e-9, 0.3]], ids=str)
def test_a_variance_far_below_the_prior_keeps_its_digits(noise):
    X, y, kernel = np.array([0.0, 1.0, 2.5, 4.0]), [1.0, -1.0, 2.0, 0.5], 3 * RBF(0.9)
    Z = np.array([0.5, -0.0, 1e-9, 1.0, 2.5, np.nextafter(1, 2), 4.0, 1e-40])
    true = truth(kernel, X, y, Z, noise, 2400)
    fit = kmref.fit_gp(kernel, X, y, noise_variance=noise)
    np.testing.assert_allclose(fit.variance(Z), true["variance"], rtol=1e-13)
    C, deviation = fit.covariance(Z), np.sqrt(true["variance"])
    assert (abs(C - true["covariance"]) <= 1e-13 * np.outer(deviation, deviation)).all()
    assert np.array_equal(C, C.T)
    certified = exact.fit_gp(kernel, X, y, noise_variance=noise)
    assert_same({"variance": certified.variance(Z), "covariance": certified.covariance(Z)}, true)


def test_a_variance_that_cancels_away_from_the_training_points():
    fit = kmref.fit_gp(Linear(), [1e8], [1.0], noise_variance=0.01)
    np.testing.assert_allclose(fit.variance([2e8, 0, -1e8]), [0.04, 0, 0.01], rtol=1e-15)
    determined = kmref.fit_gp(Linear(), [[1, 0.3], [0.7, 2]], [1, 2], noise_variance=0)
    assert not determined.covariance([[0.1, 0.2], [5, 7]]).any()


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("ridge", [1e3, 1e-4, 1e-8])
def test_the_norm_survives_cancellation(n, ridge):
    X, y = data(n)
    Y = np.column_stack([y, 0 * y, X @ [1, 2]])
    w = np.linalg.solve(X.T @ X + ridge * np.eye(2), X.T @ Y)
    fit = kmref.fit_ridge(Linear(), X, Y, ridge=ridge)
    allowed = 1e-13 + 1e-15 * fit.condition + (1e-15 * fit.condition**2 if n > 256 else 0)
    np.testing.assert_allclose(fit.rkhs_norm, np.linalg.norm(w, axis=0), rtol=min(allowed, 1e-4))


@pytest.mark.parametrize("noise", [1.0, 1e-5, 1e-11])
def test_condition_estimates(noise):
    X, y = data(30, 1)
    kernel = RBF() * Polynomial(1)
    A = kernel(X) + noise * np.eye(30)
    scaled = np.linalg.cond(A / np.sqrt(np.outer(A.diagonal(), A.diagonal())))
    for tier in (kmref, exact):
        assert 0.6 < tier.fit_ridge(kernel, X, y, ridge=noise).condition / scaled < 1.01
        assert 0.6 < tier.fit_gp(kernel, X, y, noise_variance=noise).condition / scaled < 1.01
    path = kmref.ridge_path(kernel, X, y, ridges=[100 * noise])
    assert path.conditions == pytest.approx([np.linalg.cond(A + 99 * noise * np.eye(30))], rel=0.01)


def test_a_path_marks_the_ridges_past_a_condition_number_of_1e13():
    path = kmref.ridge_path(RBF(), [0, 0], [1, -1], ridges=[1, 2.5e-13, 1.6e-13])  # it is 2/ridge
    np.testing.assert_allclose(path.coef[:2], [[1, -1], [4e12, -4e12]], rtol=2e-3)
    assert path.solved.tolist() == [True, True, False]
    assert path.fit(2).coef.tolist() == [1 / 1.6e-13, -1 / 1.6e-13]
    with pytest.raises(kmref.PrecisionError, match=r"Standardise.*kmref\.exact"):
        kmref.ridge_path(RBF(), [0, 0], [1, -1], ridges=[0, 1.6e-13])


def test_a_kernel_that_rounds_coarsely_is_trusted_less():
    X, y = data(40, 1)
    X, kernel = 25 + 0.3 * X, kmref.ExpDot()
    noise = 1e-11 * kernel.diag(X)
    fits = (tier.fit_gp(kernel, X, y, noise_variance=noise) for tier in (kmref, exact))
    np.testing.assert_allclose(*(fit.coef for fit in fits), rtol=1e-15)
    fits = (tier.fit_gp(kernel, X[:2], y[:2], noise_variance=0) for tier in (kmref, exact))
    np.testing.assert_allclose(*(fit.variance(X[0] + 1e-5) for fit in fits), rtol=1e-3)


def test_large_fits_against_plain_numpy():
    X, y = data(1100)
    X, Z, y, noise = X[:600], X[550:], y[:600], np.linspace(0.05, 0.2, 600)
    A, cross = SUM(X) + np.diag(noise), SUM(Z, X)
    inverse = np.linalg.inv(A)
    a, C = inverse @ y, SUM(Z) - cross @ inverse @ cross.T
    fit = kmref.fit_gp(SUM, X, y, noise_variance=noise)
    np.testing.assert_allclose(fit.mean(Z), cross @ a, atol=1e-9)
    np.testing.assert_allclose(fit.covariance(Z), C, atol=1e-9)
    np.testing.assert_allclose(fit.variance(Z), C.diagonal(), atol=1e-9)
    likelihood = -(y @ a + np.linalg.slogdet(2 * np.pi * A)[1]) / 2
    assert fit.log_marginal_likelihood == pytest.approx(likelihood, rel=1e-11)
    G = np.concatenate([kmref.kernel_gradient(SUM, X), [np.diag(noise)]])
    gradient = kmref.likelihood_gradient(fit)
    assert list(gradient) == [*SUM.parameters, "noise_variance"]
    true = np.tensordot(G, np.outer(a, a) - inverse) / 2
    np.testing.assert_allclose(list(gradient.values()), true, rtol=1e-8)


def test_many_test_points_are_taken_in_batches(monkeypatch):
    monkeypatch.setattr("kmref.methods.gp_variance._ENTRIES_AT_ONCE", 1)
    Z = np.linspace(-1, 1e-9, 2500)
    variance = kmref.fit_gp(RBF(), [0.0], [1.0], noise_variance=0).variance(Z)
    np.testing.assert_allclose(variance, -np.expm1(-Z * Z), rtol=1e-8)


def test_intervals_with_other_noise():
    X, y = data(6)
    for tier in (kmref, exact):
        fit = tier.fit_gp(SUM, X[:4], y[:4], noise_variance=[0.1, 0.2, 0.3, 0.4])
        mean, variance = fit.mean(X[4:]), fit.variance(X[4:])
        reach = 1.959963984540054 * np.sqrt(variance + np.array([0, 0.7]))
        ends = fit.interval(X[4:], noise_variance=[0, 0.7])
        np.testing.assert_allclose(ends, [mean - reach, mean + reach], rtol=1e-14)


def test_samples_have_the_right_moments():
    X, y = data(7)
    fit, count = kmref.fit_gp(SUM, X[:3], y[:3], noise_variance=[0, 1e-20, 0.1]), 40_000
    certified = exact.fit_gp(SUM, X[:3], y[:3], noise_variance=fit.noise_variance)
    posterior = X[1:], fit.mean(X[1:]), fit.covariance(X[1:])
    for sample, (Z, mean, C) in [
        (fit.sample, posterior),
        (certified.sample, posterior),
        (lambda *args, rng: kmref.sample_prior(SUM, *args, rng=rng), (X, 0, SUM(X))),
    ]:
        deviation = np.sqrt(C.diagonal())
        standard = (sample(Z, count, rng=1) - mean) / deviation
        assert abs(standard.mean(axis=0)).max() < 5 / count**0.5
        correlation = C / np.outer(deviation, deviation)
        assert abs(standard.T @ standard / count - correlation).max() < 7 / count**0.5
    assert (fit.sample(X, 5, rng=0)[:, 0] == fit.mean(X)[0]).all()
    assert fit.sample(X, rng=0).shape == kmref.sample_prior(SUM, X, rng=0).shape == (1, 7)


def test_samples_of_a_singular_prior_have_no_jitter():
    x = np.linspace(-1, 1, 51)
    lines = kmref.sample_prior(Linear(), x, 3, rng=0)
    assert np.abs(lines - lines[:, -1:] * x).max() <= 1e-14 < np.abs(lines).max()
    close = kmref.sample_prior(RBF(), [0, 1e-6], 2000, rng=0)
    assert np.diff(close).std() == pytest.approx(1e-6, rel=0.1)


def test_the_path_holds_the_separate_fits():
    X, y = data(25)
    ridges = [10.0, 0.02, 1e-7, 1.0]
    for targets in (y, np.column_stack([y, X[:, 0]])):
        path = kmref.ridge_path(RBF(), X, targets, ridges=ridges)
        for index, ridge in enumerate(ridges):
            fit = kmref.fit_ridge(RBF(), X, targets, ridge=ridge)
            np.testing.assert_allclose(path.predict(X[:3] + 1)[index], fit.predict(X[:3] + 1), 1e-6)
            np.testing.assert_allclose(path.fit(index).objective, fit.objective, rtol=1e-6)
        assert path.best.ridge == ridges[np.argmin(path.loo_error)] == 0.02
    assert kmref.ridge_path(RBF(), X, y * 1e-200, ridges=ridges).best.ridge == 0.02


def test_leave_one_out_at_a_vanishing_ridge():
    X, y = np.arange(6.0), data(6)[1]
    path = kmref.ridge_path(RBF(), X, y, ridges=[0, 1e-18])
    for i in range(6):
        without = truth(RBF(), np.delete(X, i), np.delete(y, i), X[i : i + 1], 0)["mean"][0]
        np.testing.assert_allclose(path.loo_residuals[:, i], y[i] - without, rtol=1e-11)


def test_least_squares_classifiers():
    X, y = data(30)
    names, signs = np.where(y > 0.2, "up", "down"), np.where(y > 0.2, 1, -1)
    fit = kmref.fit_least_squares_classifier(RBF(), X, names, ridge=0.3)
    np.testing.assert_allclose((RBF()(X) + 0.3 * np.eye(30)) @ fit.coef, signs, rtol=1e-12)
    np.testing.assert_allclose(fit.decision(X), signs - 0.3 * fit.coef, rtol=1e-11)
    assert (fit.predict(X) == np.where(fit.decision(X) > 0, "up", "down")).all()

    X = np.round(X * 64) / 64
    design = np.column_stack([X, np.ones(30)])
    solution = np.linalg.solve(design.T @ design, design.T @ signs)
    line = kmref.fit_linear_classifier(X, names)
    np.testing.assert_allclose([*line.weights, line.bias], solution, rtol=1e-12)
    assert (line.predict(X) == np.where(design @ solution > 0, "up", "down")).all()
    assert list(line.classes) == list(fit.classes) == ["down", "up"]
    assert line.condition == pytest.approx(np.linalg.cond((X - X.mean(0)) / np.ptp(X, axis=0)))
    awkward = np.column_stack([X[:, 0] + 1e12, X[:, 1] * 1e-200, X[:, 0], np.full(30, 7.0)])
    decision = kmref.fit_linear_classifier(awkward, names).decision(awkward)
    np.testing.assert_allclose(decision, design @ solution, atol=1e-13)
