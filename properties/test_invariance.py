"""A kernel has the invariances that it claims."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from kmref.strategies import GENTLE, families, kernels_with_points
from kmref.testing import assert_close, rounding_of

stationary = (*families(lambda k: k.is_stationary), "expression")
isotropic = (*families(lambda k: k.is_isotropic), "expression")


def on_a_grid(X):
    """Multiples of 1/1024, which the moves below do not round."""
    return np.round(1024 * X) / 1024


@given(kernels_with_points(stationary, regime=GENTLE, extremes=True), st.integers(0, 36))
def test_a_stationary_kernel_is_unchanged_when_all_points_move_together(sample, power):
    k, X = sample[0], on_a_grid(sample[1])
    assume(k.is_stationary)
    moved = X + 2.0**power * np.arange(1, X.shape[1] + 1)
    assert_close(k(moved), k(X), within=rounding_of(k, X) + rounding_of(k, moved))


@given(kernels_with_points(isotropic, regime=GENTLE, dims=4), st.permutations(range(4)))
def test_an_isotropic_kernel_is_unchanged_when_all_points_turn_together(sample, order):
    """Half of a 4 × 4 Hadamard matrix is orthogonal, and mixes every column with every other."""
    k, X = sample[0], on_a_grid(sample[1])
    assume(k.is_isotropic)
    turned = X @ hadamard(4)[order] / 2
    assert_close(k(turned), k(X), within=rounding_of(k, X) + rounding_of(k, turned))
