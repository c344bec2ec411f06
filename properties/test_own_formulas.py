"""A user's formula means the same in each arithmetic. `language.py` holds some to try."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from kmref import exact, input_gradient, input_hessian, kernel_gradient
from kmref.testing import assert_close, rounding_of
from properties import fewer, formulas
from properties.language import FORMULAS, kernel_class, value

every_formula = pytest.mark.parametrize("name", FORMULAS)
parameters, seeds = st.sampled_from([1.3, 0.7, 2.9]), st.integers(0, 999)


def general_points(seed, rows=2):
    """They lie on no kink of any formula."""
    return np.random.default_rng(seed).normal(size=(rows, 3))


@every_formula
@fewer(12)
@given(a=parameters, seed=seeds)
def test_the_certified_value_of_a_formula_is_correctly_rounded(name, a, seed):
    X = general_points(seed, rows=4)
    with mp.workprec(120):
        true = [value(name, X[0], z, a) for z in X[1:]]
        formulas.assert_correctly_rounded(exact.gram(kernel_class(name)(a), X[:1], X[1:])[0], true)


@every_formula
@fewer(12)
@given(a=parameters, seed=seeds)
def test_a_formula_keeps_its_digits_even_where_it_cancels(name, a, seed):
    """It loses at most 6e-14 of √(k(x, x) k(z, z)) or of its own size, and 6e-11 of itself.

    The points lie close together, near the origin, or far from it.
    """
    x, z = general_points(seed)
    X = np.array([x, z, x + 1e-7 * z, 1e-6 * x, 1e-6 * z, 1e-40 * x, x + 300, z + 300])
    k = kernel_class(name)(a)
    K, true = k(X), exact.gram(k, X)
    lengths = np.sqrt(abs(true.diagonal()))
    promised = 6e-14 * np.maximum(np.outer(lengths, lengths), abs(true))
    promised = np.where(K == 0, promised, np.minimum(promised, 6e-11 * abs(true)))
    assert_close(K, true, within=promised + 1e-300)
    assert_close(K, true, within=rounding_of(k, X))


@every_formula
@fewer(25)
@given(a=parameters, seed=seeds)
def test_the_derivatives_of_a_formula_are_the_limits_of_differences(name, a, seed):
    """By log a, and along any directions u for x and v for z."""
    k, (x, z, u, v) = kernel_class(name)(a), general_points(seed, rows=4)
    with mp.workprec(200):
        h = mp.mpf(2) ** -60

        def at(s=0, t=0, log_a=0):
            return value(name, x + u * (s * h), z + v * (t * h), a * mp.exp(log_a * h))

        by_a, by_x = (at(log_a=1) - at(log_a=-1)) / (2 * h), (at(1) - at(-1)) / (2 * h)
        by_both = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / (2 * h) ** 2
        within = 1e-11 * float(abs(at()) + abs(by_a) + abs(by_x) + abs(by_both))
    assert_close(kernel_gradient(k, [x], [z])[0].item(), by_a, within=within)
    for gradient in input_gradient, exact.input_gradient:
        assert_close(gradient(k, [x], [z])[0, 0] @ u, by_x, within=within)
    assert_close(u @ input_hessian(k, [x], [z])[0, 0] @ v, by_both, within=within)


@fewer(2)
@given(st.sampled_from(list(FORMULAS)), parameters, seeds)
def test_a_formula_has_its_slope_where_the_points_are_close_or_tiny(name, a, seed):
    """Where the value is redone in high precision, its derivative by log a is too."""
    k, (x, z) = kernel_class(name)(a), general_points(seed)
    for pair in (x, x + 1e-7 * z), (1e-6 * x, 1e-6 * z):
        with mp.workprec(300):
            up, here, down = (value(name, *pair, a * mp.exp(h)) for h in (2.0**-70, 0, -(2.0**-70)))
            true = (up - down) * 2.0**69
        got = kernel_gradient(k, *np.array(pair)[:, None])[0].item()
        assert_close(got, true, within=1e-8 * (abs(true) + abs(here)))
