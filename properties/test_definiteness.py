"""Each family is as definite as it says, in its own domain."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.linalg import null_space

from kmref.strategies import GENTLE, families, kernels_with_points
from kmref.testing import U, assert_psd, rounding_of
from properties import fewer


@pytest.mark.parametrize("family", families(lambda k: k.is_definite and not k.drawn_by_default))
@fewer(4)
@given(data=st.data())
def test_a_kernel_is_psd_throughout_its_domain(family, data):
    k, X = data.draw(kernels_with_points([family], min_rows=4, max_rows=12, extremes=True))
    assert_psd(k(X), within=rounding_of(k, X))


@given(kernels_with_points(["polyharmonic"], regime=GENTLE, min_rows=8, max_rows=12, dims=2))
def test_a_conditionally_definite_kernel_is_psd_beyond_its_trend(sample):
    """wᵀKw ≥ 0 if Σ wᵢp(xᵢ) = 0 for each polynomial p up to its `trend_degree` (Micchelli)."""
    k, X = sample
    powers = [(a, b) for a in range(3) for b in range(3) if a + b <= k.trend_degree]
    P = np.array([np.prod(X**pair, axis=1) for pair in powers])
    assume((condition := np.linalg.cond(P)) < 1e4)
    W, K = null_space(P), k(X)
    within = rounding_of(k, X) + 8 * len(X) * U * condition * np.linalg.norm(K)
    assert_psd(W.T @ K @ W, within=abs(W.T) @ within @ abs(W))
