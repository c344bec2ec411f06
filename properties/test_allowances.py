"""The checker's allowances cover what sound code does to a kernel's values, and not much more."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmref import exact
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.kernels.bounds import matrix_bound
from kmref.strategies import families, kernels
from kmref.testing import assert_at_most, assert_close
from properties import fewer
from properties.language import FORMULAS, kernel_class

U32 = 2.0**-24


def assert_covers_float32(k, seed, offset):
    """The worst case of rounding each coordinate is found by trying some signs."""
    rng = np.random.default_rng(seed)
    X, Z = rng.uniform(0.1, 0.6, (2, 3, 2)) + offset
    forward, backward, unstable = (
        matrix_bound(k, X, Z, Rounding(U32, U32, 2.0**-126, tier)) for tier in Tier
    )
    true = exact.gram(k, X, Z)
    assert_close(true.astype(np.float32), true, within=forward)
    for signs in rng.choice([-1, 1], (4, 2, 1, 2)):
        moved = exact.gram(k, X * (1 + U32 * signs[0]), Z * (1 + U32 * signs[1]))
        assert_close(moved, true, within=backward)
    assert_at_most(backward, unstable)
    if not offset:
        assert_at_most([forward, backward], 1e-3 * max(abs(true).max(), 1))


@pytest.mark.parametrize("family", (*families(), "expression"))
@fewer(8)
@given(data=st.data(), seed=st.integers(0, 999), offset=st.sampled_from([0, 3]))
def test_the_allowance_of_a_family_covers_rounded_inputs(family, data, seed, offset):
    """In float32. Near the origin it still leaves three digits to judge by."""
    assert_covers_float32(data.draw(kernels(family)), seed, offset)


@pytest.mark.parametrize("name", FORMULAS)
@fewer(12)
@given(seed=st.integers(0, 999), offset=st.sampled_from([0, 3]))
def test_the_allowance_of_a_users_formula_covers_rounded_inputs(name, seed, offset):
    assert_covers_float32(kernel_class(name)(1.3), seed, offset)
