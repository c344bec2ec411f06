"""A kernel has the invariances that it claims."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from kmref import RBF
from kmref.kernels.units import by_amplitude, by_length
from kmref.strategies import GENTLE, families, kernels, kernels_with_points
from kmref.testing import assert_close, rounding_of
from properties import fewer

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


@pytest.mark.parametrize("family", families())
@fewer(25)
@given(data=st.data(), seed=st.integers(0, 999))
def test_a_family_claims_each_invariance_that_it_has(family, data, seed):
    """So no law is skipped for want of a claim.

    A claim is read from the formula's steps, and those of a delta or of erf layers hide that
    turning the points changes nothing.
    """
    k, X = data.draw(kernels(family)), np.random.default_rng(seed).uniform(1, 1.5, (4, 2))
    turned = X @ np.array([[0.96, 0.28], [-0.28, 0.96]])
    shifts, turns = (np.allclose(k(moved), k(X), rtol=1e-9) for moved in (X + 0.3, turned))
    assert k.is_stationary == shifts
    assert k.is_isotropic == turns or family == "delta" or "erf" in repr(k)


def rescaled(k, scaling, c):
    return k.with_parameters({n: v * c ** scaling.exponents[n] for n, v in k.parameters.items()})


def assert_has_its_units(k, seed):
    X = np.random.default_rng(seed).uniform(0.1, 0.6, (3, 2))
    for scaling, points in (by_length(k), 4 * X), (by_amplitude(k), X):
        if scaling.degree is not None:
            true = 4**scaling.degree * k(X)
            assert_close(rescaled(k, scaling, 4)(points), true, within=1e-12 * abs(true).max())


@pytest.mark.parametrize("family", (*families(), "expression"))
@fewer(12)
@given(data=st.data(), seed=st.integers(0, 999))
def test_a_change_of_units_changes_each_parameter_by_its_own_power(family, data, seed):
    """Dimensional analysis of the formula finds those powers, and that of the kernel's value."""
    k = data.draw(kernels(family))
    assert_has_its_units(k, seed)
    assert_has_its_units(3 * k + 2 * RBF(0.7), seed)
    for name, power in by_length(k).exponents.items():
        assert power == 1 or name != "lengthscale" or family == "periodic"
    assert by_amplitude(3 * k + 2 * RBF()).degree == 1
