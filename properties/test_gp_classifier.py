"""GP classification by Laplace's approximation, with σ(f) = 1/(1 + e⁻ᶠ) and labels y = ±1."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, log_expit

from kmref import RBF, exact, fit_gp_classifier
from kmref.strategies import GENTLE, classifications, values
from kmref.testing import U, assert_at_most, assert_close
from properties import fewer


@st.composite
def scaled(draw, problems, most):
    """The SVM's C serves as the kernel's scale."""
    k, X, y, C = draw(problems)
    assume(1e-9 <= C * k.diag(X).max() <= most)
    return C * k, X, y


labelled = scaled(classifications(regime=GENTLE, max_rows=7), most=1e3)


def rounding(k, X):
    """Of f = Ka, where no coefficient is above 1, and of what W and K then make of it."""
    size = abs(k(X)).sum(axis=1).max()
    return 256 * U * size * (1 + size)


@given(labelled)
def test_the_mode_is_stationary(data):
    """f = K∇log p(y | f), where the gradient is yσ(−yf)."""
    k, X, y = data
    f = fit_gp_classifier(k, X, y).mode
    assert_close(f, k(X) @ (y * expit(-y * f)), within=rounding(k, X))


@given(labelled, st.data())
def test_the_mode_is_kernel_logistic_regression(data, more):
    """No other coefficients have a smaller ½aᵀKa − Σ log σ(yᵢ(Ka)ᵢ)."""
    k, X, y = data
    K, a, step = k(X), fit_gp_classifier(k, X, y).coef, more.draw(values(len(y)))

    def loss(a):
        return a @ K @ a / 2 - log_expit(y * (K @ a)).sum()

    for other in a + 1e-4 * np.tanh(step), a * 0.9999, a * 1.0001:
        assert_at_most(loss(a), loss(other), within=len(y) * (rounding(k, X) + 8 * U))


@given(labelled)
def test_exchanging_the_labels_negates_the_latent_function(data):
    k, X, y = data
    fit, other = fit_gp_classifier(k, X, y), fit_gp_classifier(k, X, -y)
    assert_close(other.mode, -fit.mode, within=0)
    assert_close(other.log_marginal_likelihood, fit.log_marginal_likelihood, within=0)
    assert_close(other.probability(X), 1 - fit.probability(X), within=U)


@given(labelled)
def test_the_probability_is_the_mean_of_the_logistic(data):
    """∫σ(f) N(f | mean, variance) df, which lies between ½ and σ(mean)."""
    k, X, y = data
    fit, z = fit_gp_classifier(k, X, y), X[:1]
    (mean,), (deviation,), (p,) = fit.mean(z), np.sqrt(fit.variance(z)), fit.probability(z)
    integral, error = quad(
        lambda t: expit(mean + deviation * t) * np.exp(-t * t / 2), -9, 9, epsabs=1e-12, epsrel=0
    )
    assert_close(p, integral / np.sqrt(2 * np.pi), within=error + 16 * U)
    assert_at_most(abs(p - 0.5), abs(expit(mean) - 0.5), within=16 * U)


@given(scaled(classifications(max_rows=7), most=1e10))
def test_a_small_classifier_keeps_five_digits_at_any_scale(data):
    k, X, y = data
    fast, true = fit_gp_classifier(k, X, y), exact.fit_gp_classifier(k, X, y)
    likelihood = true.log_marginal_likelihood
    assert_close(fast.mode, true.mode, within=1e-5 * np.maximum(abs(true.mode), 1))
    assert_close(fast.log_marginal_likelihood, likelihood, within=1e-5 * abs(likelihood))
    assert_close(fast.probability(X[:1]), true.probability(X[:1]), within=1e-5)


@fewer(5)
@given(st.sampled_from([1e2, 1e8, 1e11, 1e14]), st.integers(0, 999))
def test_the_latent_mean_and_variance_keep_five_digits_at_any_amplitude(scale, seed):
    """Also so far away that the mean underflows, where the nearest label is still the likelier."""
    x, y, k = np.sort(np.random.default_rng(seed).normal(size=6)), np.arange(6) % 2, scale * RBF()
    fast, true, Z = fit_gp_classifier(k, x, y), exact.fit_gp_classifier(k, x, y), [0.3, 4.0]
    assert_close(fast.mean(Z), true.mean(Z), within=1e-5 * np.maximum(abs(true.mean(Z)), 1))
    assert_close(fast.variance(Z), true.variance(Z), within=1e-5 * true.variance(Z))
    assert_close(fast.predict([-1e5, 1e5]), [0, 1], within=0)
