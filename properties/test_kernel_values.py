"""A kernel's values are those of the book's formula, which `formulas.py` states again in mpmath."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from kmref import Matern, exact
from kmref.strategies import GENTLE, REGIMES, families, kernels_with_points
from kmref.testing import assert_at_most, assert_close, rounding_of
from properties import fewer, formulas

EVERY = (*families(), "expression")
STATIONARY = families(lambda k: k.is_stationary and k.is_definite)


@pytest.mark.parametrize("family", EVERY)
@fewer(2)
@given(data=st.data())
def test_a_certified_value_is_the_formula_correctly_rounded(family, data):
    k, X = data.draw(kernels_with_points([family], min_rows=2, max_rows=2, extremes=True))
    with mp.workprec(3000):
        formulas.assert_correctly_rounded(exact.gram(k, X[:1], X)[0], formulas.gram(k, X[:1], X))


@given(kernels_with_points(EVERY, max_rows=4, extremes=True))
def test_a_float64_value_is_within_its_own_rounding_bound(sample):
    k, X = sample
    assert_close(k(X), exact.gram(k, X), within=rounding_of(k, X))


@given(kernels_with_points(EVERY, extremes=True))
def test_the_matrix_is_exactly_symmetric_and_diag_is_its_diagonal(sample):
    k, X = sample
    assert_close(k(X), k(X).T, within=0)
    assert_close(k.diag(X), k(X).diagonal(), within=2 * rounding_of(k, X).diagonal())


@pytest.mark.parametrize("family", EVERY)
@fewer(5)
@given(data=st.data())
def test_each_family_is_within_its_bound_which_keeps_twelve_digits(family, data):
    """At everyday points, beside the largest value. A bound that allowed more would be no use."""
    k, X = data.draw(kernels_with_points([family], regime=GENTLE, min_rows=3, max_rows=4))
    true, bound = exact.gram(k, X), rounding_of(k, X)
    assert_close(k(X), true, within=bound)
    assert_at_most(bound, 1e-12 * max(abs(true).max(), 1))


def assert_keeps_its_digits(K, k, X):
    by_bessel = isinstance(k, Matern) and k.nu not in (0.5, 1.5, 2.5)
    promised = (1e-13 if by_bessel else 4e-15) * K.max()
    assert_close(K, exact.gram(k, X), within=np.minimum(promised, rounding_of(k, X)))


@pytest.mark.parametrize("regime", REGIMES)
@fewer(2)
@given(data=st.data())
def test_a_stationary_kernel_keeps_its_digits_in_every_regime(regime, data):
    """It is within 4e-15 of the truth, or 1e-13 where Matérn needs a Bessel function."""
    samples = kernels_with_points(STATIONARY, regime=regime, min_rows=2, max_rows=4, extremes=True)
    k, X = data.draw(samples)
    assert_keeps_its_digits(k(X), k, X)


@pytest.mark.parametrize("dims", [20, 40, 300, 1000])
@fewer(5)
@given(data=st.data())
def test_a_large_matrix_keeps_them_too(dims, data):
    """It is cut into tiles, and its distances may come from a matrix product."""
    kernels = families(lambda k: k.has_spectrum and k.domain.most_columns >= dims)
    k, X = data.draw(kernels_with_points(kernels, min_rows=330, max_rows=330, dims=dims))
    X[-1] = X[0] + 1e-6 * (X[1] - X[0])
    K, some = k(X), [0, 1, 165, 328, 329]
    assert_close(K, K.T, within=0)
    assert_keeps_its_digits(K[some][:, some], k, X[some])
