"""The slope of a Gaussian process's log marginal likelihood, by the log of each parameter."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from kmref import fit_gp, kernel_gradient, likelihood_gradient
from kmref.strategies import GENTLE, regressions
from kmref.testing import assert_close, rounding_of_solve
from properties import fewer, formulas

REGIMES = (*GENTLE, "offset", "tiny_scale", "huge_scale")
uneven = st.sampled_from([1, 30])


def gradient_and_error(k, X, y, noise):
    """A derivative of the kernel is taken to round 16 times as badly as its value: calibrated."""
    gradient = likelihood_gradient(fit_gp(k, X, y, noise_variance=noise))
    inverse, E = np.linalg.inv(k(X) + np.diag(noise)), rounding_of_solve(k, X, noise)
    a, inverse = abs(inverse @ y), abs(inverse)
    moved = inverse @ E @ (inverse + 2 * np.outer(a, a))  # the error of aaᵀ − A⁻¹
    slopes = abs(np.array([*kernel_gradient(k, X), np.diag(noise)]))
    error = (moved * slopes + 16 * (inverse + np.outer(a, a)) * E).sum(axis=(1, 2))
    return [gradient[name] for name in (*k.parameters, "noise_variance")], error


@given(regressions(regime=REGIMES, least_ridge=1e-5), uneven)
def test_the_gradient_is_half_a_trace(problem, ratio):
    """∂/∂θ = ½ tr (aaᵀ − A⁻¹) ∂A/∂θ, for A = K + diag(noise) and a = A⁻¹y."""
    k, X, y, _, level = problem
    noise = level * np.geomspace(1, ratio, len(X))
    inverse = np.linalg.inv(k(X) + np.diag(noise))
    weights = np.outer(inverse @ y, inverse @ y) - inverse
    traces = [np.sum(weights * slope) / 2 for slope in (*kernel_gradient(k, X), np.diag(noise))]
    gradient, error = gradient_and_error(k, X, y, noise)
    assert_close(gradient, traces, within=error)


def log_likelihood(k, X, y, noise):
    """In mpmath, and without its constant."""
    A = formulas.gram(k, X, X) + mp.diag(noise)
    return -(mp.fdot(y, mp.lu_solve(A, y)) + mp.log(mp.det(A))) / 2


@fewer(2)
@given(regressions(regime=REGIMES, max_rows=3, dims=2, least_ridge=1e-5))
def test_the_gradient_is_the_limit_of_differences(problem):
    k, X, y, _, level = problem
    noise = np.full(len(X), level)

    def slope(value, at):
        up, down = value * (1 + 2.0**-45), value * (1 - 2.0**-45)
        return (at(up) - at(down)) / mp.log(mp.mpf(up) / down) if value else 0

    with mp.workprec(1200):
        slopes = [
            slope(
                value,
                lambda v, name=name: log_likelihood(k.with_parameters({name: v}), X, y, noise),
            )
            for name, value in k.parameters.items()
        ]
        slopes.append(slope(level, lambda v: log_likelihood(k, X, y, [v] * len(X))))
    gradient, error = gradient_and_error(k, X, y, noise)
    assert_close(gradient, slopes, within=error)
