"""Means, trends, weights and several targets, beside one bordered solve in mpmath."""

import pickle
from itertools import combinations_with_replacement

import numpy as np
import pytest
from mpmath import mp, mpf

import kmref
from kmref import RBF, Matern, Polyharmonic, PrecisionError, exact
from properties import formulas

DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}
both_tiers = pytest.mark.parametrize("tier", [kmref, exact], ids=["float64", "exact"])


def data(n, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 3, d))
    return X[:n], np.sin(X[:n].sum(axis=1)) + 0.1 * rng.normal(size=n), X[n - 1 :]


def doubles(matrix):
    return np.array(matrix.tolist(), dtype=float)


def monomials(X, trend):
    terms = list(combinations_with_replacement(range(X.shape[1] + 1), DEGREES[trend]))
    return [[mp.fprod(mpf([1.0, *x][i]) for i in term) for term in terms] for x in X.tolist()]


@mp.workprec(700)
def truth(kernel, X, y, Z, ridge, trend, weights=None):
    n, P, H = len(X), monomials(X, trend), mp.matrix(monomials(Z, trend))
    p, K, w = H.cols, formulas.gram(kernel, X, X), np.ones(n) if weights is None else weights
    matrix, sides = mp.zeros(n + p), mp.zeros(n + p, len(Z))
    matrix[:n, :n] = K + mp.diag([mpf(ridge) / float(each) for each in w])
    matrix[:n, n:], matrix[n:, :n] = mp.matrix(P), mp.matrix(P).T
    sides[:n, :], sides[n:, :] = formulas.gram(kernel, X, Z), H.T
    inverse = matrix**-1
    solution = inverse * mp.matrix([*y.tolist(), *[0] * p])
    a, b, y = solution[:n, 0], solution[n:, 0], mp.matrix(y.tolist())
    square, misses = (a.T * K * a)[0], y - K * a - mp.matrix(P) * b
    logarithms = mp.log(abs(mp.det(matrix))) + (n - p) * mp.log(2 * mp.pi)
    return {
        "coef": doubles(a)[:, 0],
        "mean": doubles(sides.T * solution)[:, 0],
        "trend": doubles(H * b)[:, 0],
        "covariance": doubles(formulas.gram(kernel, Z, Z) - sides.T * inverse * sides),
        "likelihood": float(-((y.T * a)[0] + logarithms) / 2),
        "norm": float(mp.sqrt(abs(square))),
        "objective": float(
            mp.fsum(float(c) * e**2 for c, e in zip(w, misses, strict=True)) + ridge * square
        ),
    }


def outputs(tier, kernel, X, y, Z, ridge, trend):
    gp = tier.fit_gp(kernel, X, y, noise_variance=ridge, trend=trend)
    fit = tier.fit_ridge(kernel, X, y, ridge=ridge, trend=trend)
    np.testing.assert_array_equal(gp.mean(Z), fit.predict(Z))
    np.testing.assert_allclose(gp.variance(Z), gp.covariance(Z).diagonal(), rtol=1e-6)
    return {
        "coef": gp.coef,
        "mean": gp.mean(Z),
        "trend": fit.trend_at(Z),
        "covariance": gp.covariance(Z),
        "likelihood": gp.log_marginal_likelihood,
        "norm": fit.rkhs_norm,
        "objective": fit.objective,
    }


def assert_agree(got, true, digits):
    for name, value in got.items():
        slack = 10.0**-digits * np.abs(true[name]).max() + 1e-150
        np.testing.assert_allclose(value, true[name], rtol=0, atol=slack, err_msg=name)


MODELS = [
    (2 * RBF(0.8), 0.01, "constant"),
    (Matern(1.5), 0.0, "linear"),
    (kmref.Linear(), 0.3, "quadratic"),
    (Polyharmonic(1), 0.0, "constant"),
    (Polyharmonic(2), 0.0, "linear"),
    (3 * Polyharmonic(3) + RBF(), 0.1, "linear"),
    (Polyharmonic(5), 1e-3, "quadratic"),
]


@pytest.mark.parametrize(("kernel", "ridge", "trend"), MODELS, ids=str)
def test_every_output_is_that_of_the_bordered_system(kernel, ridge, trend):
    X, y, Z = data(9)
    true = truth(kernel, X, y, Z, ridge, trend)
    certified = outputs(exact, kernel, X, y, Z, ridge, trend)
    assert_agree(certified, true, 40 if "Matern" not in str(kernel) else 15)
    if kernel != kmref.Linear():  # the trend leaves it nothing, so its norm is 0
        assert_agree(outputs(kmref, kernel, X, y, Z, ridge, trend), true, 11)


HARD_POINTS = {
    "map coordinates": lambda X: (X * 100 + [5e5, 6e6], RBF(100.0)),
    "timestamps beside microns": lambda X: (X * [60, 1e-6] + [1.7e9, 0], RBF((60.0, 1e-6))),
    "tiny": lambda X: (X * 1e-150, RBF(1e-150)),
    "huge": lambda X: (X * 1e150, RBF(1e150)),
    "an outlier": lambda X: (X + 1e9 * (np.arange(len(X)) == 2)[:, None], RBF()),
    "two far clusters": lambda X: (X + 1e5 * (np.arange(len(X)) % 2)[:, None], RBF()),
    "nearly on a line": lambda X: (X @ [[1, 1], [0, 1e-5]], RBF()),
}


@pytest.mark.parametrize("trend", ["linear", "quadratic"])
@pytest.mark.parametrize("kind", HARD_POINTS)
def test_the_place_of_the_points_costs_no_digits(kind, trend):
    X, y, Z = data(10)
    points, kernel = HARD_POINTS[kind](np.vstack([X, Z]))
    given = kernel, points[:10], y, points[10:], 0.01, trend
    assert_agree(outputs(kmref, *given), outputs(exact, *given), 11)


def test_a_steep_trend_in_y_costs_the_coefficients_no_digits():
    X, y, Z = data(10)
    given = RBF(), X, y + 1e12 * (3 + X[:, 0]), Z, 0.01, "linear"
    assert_agree(outputs(kmref, *given), truth(*given), 12)


def test_a_large_known_mean_is_subtracted_exactly():
    fit = exact.fit_gp(RBF(), [0.0], [0.1], noise_variance=0, mean=1e20)
    assert fit.mean([0.0, 100.0]).tolist() == [0.1, 1e20]
    assert kmref.fit_gp(RBF(), [0.0], [0.1], noise_variance=0, mean=1e20).mean([0.0]) == 0.1


@both_tiers
def test_weights_divide_the_ridge_without_rounding(tier):
    X, y, Z = data(9)
    weights = np.array([3, 1e-30, 0.1, 7, 1e12, 1, 1 / 3, 2, 5])
    fit = tier.fit_ridge(RBF(), X, y, ridge=0.1, trend="linear", weights=weights)
    got = {"coef": fit.coef, "mean": fit.predict(Z), "objective": fit.objective}
    assert_agree(got, truth(RBF(), X, y, Z, 0.1, "linear", weights), 40 if tier is exact else 12)
    assert fit.mean_loss_objective == pytest.approx(fit.objective / weights.sum(), rel=1e-15)


@both_tiers
def test_a_spline_on_as_many_points_as_terms_is_its_trend(tier):
    """On one point, even a cubic needs no more than a constant."""
    fit = tier.fit_ridge(Polyharmonic(3), [0.5], [0.3], ridge=0, trend="constant")
    assert (fit.predict([0.5, 7.0]).tolist(), fit.coef, fit.rkhs_norm) == ([0.3, 0.3], 0, 0)
    gp = tier.fit_gp(Polyharmonic(3), [0, 1], [1, 3], noise_variance=0, trend="linear")
    contrast = np.array([1, -2, 1])  # f(2) less its prediction
    variance = contrast @ Polyharmonic(3)([0, 1, 2]) @ contrast
    assert (gp.mean([2.0]), gp.variance([2.0, 1.0]).tolist()) == (5, [variance, 0])


def test_a_cubic_spline_on_a_line_is_the_natural_one_however_close_its_knots():
    from scipy.interpolate import CubicSpline

    x = np.sort(np.random.default_rng(0).random(60) ** 4)
    z, y = np.linspace(x[0], x[-1], 50), np.sin(6 * x)
    fit = kmref.fit_ridge(Polyharmonic(3), x, y, ridge=0, trend="linear")
    np.testing.assert_allclose(fit.predict(z), CubicSpline(x, y, bc_type="natural")(z), atol=1e-10)


def test_a_tie_with_a_trend_is_settled_in_fractions():
    y = [1.0, 1 + 2.0**-52, 1 + 2.0**-52]
    fit = exact.fit_ridge(kmref.Linear(), [0, 3, 6], y, ridge=1, trend="quadratic")
    line = exact.fit_ridge(kmref.Linear(), [0, 6], y[:2], ridge=1, trend="linear")
    assert (line.predict([3.0]), fit.predict([3.0])) == (1.0, y[1])


@both_tiers
@pytest.mark.parametrize("model", [{"mean": [1.0, -2.0]}, {"trend": "linear"}], ids=str)
def test_several_targets_are_fitted_as_if_one_at_a_time(tier, model):
    X, y, Z = data(7)
    Y = np.column_stack([y, 100 * y**2])
    both = pickle.loads(pickle.dumps(tier.fit_gp(RBF(), X, Y, noise_variance=0.1, **model)))
    each = [
        tier.fit_gp(RBF(), X, Y[:, j], noise_variance=0.1, **model | {"mean": mean})
        for j, mean in enumerate(model.get("mean", [0, 0]))
    ]
    for output in "mean", "trend_at", "interval":
        apart = np.stack([getattr(fit, output)(Z) for fit in each], axis=-1)
        np.testing.assert_allclose(getattr(both, output)(Z), apart, rtol=1e-12)
    np.testing.assert_array_equal(both.variance(Z), each[0].variance(Z))
    total = sum(fit.log_marginal_likelihood for fit in each)
    assert both.log_marginal_likelihood == pytest.approx(total, rel=1e-13)
    joint, *parts = (np.array([*kmref.likelihood_gradient(f).values()]) for f in (both, *each))
    np.testing.assert_allclose(joint, sum(parts), rtol=1e-11)
    draws = both.sample(Z[1:2], 4000, rng=0)[:, 0] - both.mean(Z[1:2])
    np.testing.assert_allclose(np.cov(draws.T) / both.variance(Z[1:2]), np.eye(2), atol=0.1)
    assert both.interval(Z[:0])[0].shape == (0, 2)


@pytest.mark.parametrize("kernel", [1.5 * RBF(0.7), 0.5 * Polyharmonic(2)], ids=str)
def test_the_gradient_is_that_of_the_restricted_likelihood(kernel):
    X, y, _ = data(9)

    def likelihood(name, factor):
        values = kernel.parameters | {"noise_variance": 0.1}
        values[name] *= factor
        noise = values.pop("noise_variance")
        moved = kernel.with_parameters(values)
        return kmref.fit_gp(moved, X, y, noise_variance=noise, trend="linear")

    for name, slope in kmref.likelihood_gradient(likelihood("scale", 1)).items():
        up, down = (likelihood(name, np.exp(h)).log_marginal_likelihood for h in (1e-5, -1e-5))
        assert slope == pytest.approx((up - down) / 2e-5, rel=1e-7)


@pytest.mark.parametrize("kernel", [1.0 * RBF(), 1.0 * Polyharmonic(3)], ids=str)
def test_tuning_ignores_what_the_trend_absorbs(kernel):
    X, y, _ = data(30, 1)
    plain = kmref.tune_gp(kernel, X, y, noise_variance=1, trend="linear")
    moved = kmref.tune_gp(
        kernel, 1e3 * X + 1e9, y + 1e6 * X[:, 0], noise_variance=1, trend="linear"
    )
    assert plain.trend == "linear" and not (plain.at_edge or plain.flat)
    assert np.abs([*kmref.likelihood_gradient(plain).values()]).max() < 1e-2
    assert 0.004 < plain.noise_variance < 0.025
    assert moved.noise_variance == pytest.approx(plain.noise_variance, rel=1e-2)


def test_tuning_with_a_known_mean_and_several_targets():
    X, y, _ = data(30, 1)
    plain = kmref.tune_gp(1.0 * RBF(), X, y, noise_variance=1)
    Y = np.column_stack([y + 500, 3 - y])
    both = kmref.tune_gp(1.0 * RBF(), X, Y, noise_variance=1, mean=[500, 3])
    assert both.kernel.parameters == pytest.approx(plain.kernel.parameters, rel=1e-2)
    assert both.mean([1e3]).tolist() == [[500, 3]]


LINE = np.outer([0.0, 1, 2, 3], [1, 2])
CIRCLE = [[3, 4], [-3, 4], [5, 0], [0, -5], [4, 3], [-4, -3], [0, 5]]


@both_tiers
@pytest.mark.parametrize(
    ("kernel", "X", "options", "message"),
    [
        (RBF(), LINE, {"trend": "cubic"}, "trend must be None, 'constant'"),
        (RBF(), LINE, {"trend": 1}, "trend must be None, 'constant'"),
        (RBF(), LINE, {"trend": "linear"}, "cannot determine a linear trend: .* one hyperplane"),
        (RBF(), CIRCLE, {"trend": "quadratic"}, "cannot determine a quadratic .* one quadric"),
        (RBF(), LINE, {"trend": "quadratic"}, "it has 6 terms, and they are 4"),
        (RBF(), np.ones((3, 10**4)), {"trend": "quadratic"}, "50,015,001 terms"),
        (RBF(), [0, 1, 2], {"trend": "linear", "weights": [0, 1, 0]}, "2 terms, and they are 1"),
        (RBF(), [0, 1], {"weights": [1, -1]}, r"weights\[1\] is -1"),
        (RBF(), [0, 1], {"weights": [0, 0]}, "every weight is 0"),
        (RBF(), [0, 1], {"weights": [1]}, "weights has length 1"),
        (Polyharmonic(2), [0, 1, 2], {}, "conditionally positive definite"),
        (Polyharmonic(3), [0, 1, 2], {"trend": "constant"}, 'trend="linear"'),
        (kmref.Sigmoid(), [0, 1, 2], {"trend": "linear"}, "indefinite"),
        (Polyharmonic(2), [0, 1, 1, 2], {"trend": "linear", "ridge": 0}, "truly singular"),
    ],
)
def test_refusals(tier, kernel, X, options, message):
    with pytest.raises(ValueError, match=message):
        tier.fit_ridge(kernel, X, np.arange(len(X)), **{"ridge": 0.1} | options)


def test_points_on_a_line_but_for_rounding_determine_no_trend_in_float64():
    x = np.arange(5.0)
    given = RBF(), np.column_stack([x, 0.1 * x + 0.3]), x
    with pytest.raises(PrecisionError, match="to working precision"):
        kmref.fit_gp(*given, noise_variance=1, trend="linear")
    assert exact.fit_gp(*given, noise_variance=1, trend="linear").mean(given[1][2:3]) == 2


def test_bad_means_and_too_few_points_to_tune():
    given = RBF(), [0, 1], [1, 2]
    for mean, error in ([1, 2], ValueError), ("constant", TypeError), (np.sin, TypeError):
        with pytest.raises(error, match=r"mean must be .* trend="):
            kmref.fit_gp(*given, noise_variance=1, mean=mean)
    with pytest.raises(ValueError, match="nothing to tune"):
        kmref.tune_gp(*given, noise_variance=1, trend="linear")
    with pytest.raises(ValueError, match="conditionally positive definite"):
        kmref.fit_gp(Polyharmonic(3), [0], [1], noise_variance=1, trend="constant")
