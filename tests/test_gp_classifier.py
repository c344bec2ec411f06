"""The GP classifier: its values in mpmath, its integral, its labels and its refusals."""

import pickle

import mpmath
import numpy as np
import pytest
from scipy.special import expit

import kmref
from kmref import RBF, Linear, exact, fit_gp_classifier
from kmref.arithmetic import Ball
from kmref.arithmetic.ball import working_precision
from kmref.linalg.logistic import mean_logistic
from tests.test_sparse_gp import Indefinite

X, Y = np.array([-1.5, -0.25, -0.25, 0.5, 2.0]), np.array([-1, 1, -1, 1, 1])


def integral(mean, variance):
    """By quadrature, which is told where the integrand bends, and how large it is."""
    s = mpmath.sqrt(variance)
    peak = min(s, -mean / s) if mean < 0 else 0
    bends = {(x - mean) / s for x in (-9, 0, 9)} | {peak + t for t in (-14, -4, 0, 4, 14)}

    def f(t):
        return mpmath.npdf(t) / (1 + mpmath.exp(-mean - s * t))

    size = f(peak)
    return size * mpmath.quad(lambda t: f(t) / size, sorted(t for t in bends if abs(t - peak) < 15))


@mpmath.workdps(25)
@pytest.mark.parametrize(
    ("mean", "variance"), [(0.3, 1), (-30, 2), (-5, 1e-12), (-1, 1e4), (-200, 100), (1e6, 1e14)]
)
def test_the_integral_keeps_its_digits_in_the_tails_and_at_any_variance(mean, variance):
    given, true = np.array([[mean], [variance]], float), float(integral(mean, variance))
    assert mean_logistic(*given) == pytest.approx(true, rel=2e-15, abs=0)
    with working_precision(256):
        assert mean_logistic(*map(Ball.exact, given)).rounded() == true


@mpmath.workdps(60)
@pytest.mark.parametrize(("scale", "digits"), [(3.0, 13), (1e6, 6), (1e18, 6)])
def test_values(scale, digits):
    """Equal points with opposite labels make K singular, and then f = Ka cancels."""
    points = [*X.tolist(), 1.0]
    G = mpmath.matrix([[scale * mpmath.exp(-((x - z) ** 2) / 2) for z in points] for x in points])
    K, k, f = G[:5, :5], G[:5, 5], mpmath.zeros(5, 1)
    for _ in range(60):
        a = mpmath.matrix([y / (1 + mpmath.exp(y * t)) for y, t in zip(Y.tolist(), f, strict=True)])
        W = mpmath.diag([mpmath.sech(t / 2) ** 2 / 4 for t in f])
        f += mpmath.lu_solve(mpmath.eye(5) + K * W, K * a - f)
    likelihood = -sum(mpmath.log1p(mpmath.exp(-y * t)) for y, t in zip(Y.tolist(), f, strict=True))
    likelihood -= ((a.T * f)[0] + mpmath.log(mpmath.det(mpmath.eye(5) + K * W))) / 2
    mean, variance = (k.T * a)[0], scale - (k.T * mpmath.lu_solve(K + W**-1, k))[0]
    with mpmath.workdps(25):
        true = [float(value) for value in (*f, likelihood, integral(mean, variance))]

    def outputs(fit):
        return [*fit.mode, fit.log_marginal_likelihood, *fit.probability([1.0])]

    assert outputs(exact.fit_gp_classifier(scale * RBF(), X, Y)) == true
    fast = outputs(fit_gp_classifier(scale * RBF(), X, Y))
    np.testing.assert_allclose(fast, true, rtol=10.0**-digits, atol=10.0**-digits)


@pytest.mark.parametrize("kernel", [4 * RBF(), 1e5 * RBF(0.5), 1e4 * Linear()], ids=str)
def test_on_many_rows_the_iterative_steps_reach_the_mode(kernel):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 2))
    fit = fit_gp_classifier(kernel, points, points[:, 0] + 0.3 * rng.normal(size=300) > 0)
    np.testing.assert_allclose(fit.coef, fit.y * expit(-fit.y * fit.mode), rtol=0, atol=1e-9)
    np.testing.assert_allclose(fit.mean(points), fit.mode, rtol=0, atol=1e-7)


@pytest.mark.parametrize("fit_by", [fit_gp_classifier, exact.fit_gp_classifier])
def test_labels_come_back_as_they_were_however_far_the_point(fit_by):
    fit = fit_by(RBF(), [0, 3], ["yes", "no"])
    assert not fit.mode.flags.writeable
    fit = pickle.loads(pickle.dumps(fit))
    assert fit.classes.tolist() == ["no", "yes"]
    assert fit.predict([-60, 0, 3, 60]).tolist() == ["yes", "yes", "no", "no"]
    assert fit.probability([0]) > 0.5 == fit.probability([60])
    assert fit.probability([]).shape == (0,)


@pytest.mark.parametrize("fit_by", [fit_gp_classifier, exact.fit_gp_classifier])
def test_a_point_without_variance_and_a_mode_of_0(fit_by):
    fit = fit_by(Linear(), [0, 0, 1, 1], [0, 1, 0, 1])
    assert (fit.mode.tolist(), fit.probability([0, 2]).tolist()) == ([0] * 4, [0.5] * 2)
    assert fit.log_marginal_likelihood == pytest.approx(-np.log(16 * 1.5**0.5), rel=1e-15)


@pytest.mark.parametrize(
    ("kernel", "points", "labels", "message"),
    [
        (RBF(), X, [1] * 5, "only one class"),
        (RBF(), X, [0, 1, 2, 0, 1], "3 classes"),
        (RBF(), X, [0, 1, None, 0, 1], r"y\[2\] is missing"),
        (Indefinite(), X, Y, "not positive semidefinite"),
        (RBF(), np.arange(1e6), np.arange(10**6) % 2, "1,000,000 points would take"),
        (Linear(), 1e9 + np.arange(700), np.arange(700) % 3 > 0, "the mode.*Standardise"),
    ],
)
def test_refusals(kernel, points, labels, message):
    with pytest.raises(ValueError, match=message):
        fit_gp_classifier(kernel, points, labels)


def test_scikit_learn_agrees_but_for_its_approximation_of_the_integral():
    theirs = pytest.importorskip("sklearn.gaussian_process")
    model = theirs.GaussianProcessClassifier(9 * theirs.kernels.RBF(), optimizer=None)
    fit, z = kmref.fit_gp_classifier(9 * RBF(), X, Y), np.linspace(-3, 3, 9)[:, None]
    model.fit(X[:, None], Y)
    assert fit.log_marginal_likelihood == pytest.approx(model.log_marginal_likelihood_value_)
    assert 1e-5 < np.abs(model.predict_proba(z)[:, 1] - fit.probability(z)).max() < 1e-3
