"""Nyström's features Φ project each point on a few landmarks, so ΦΦᵀ approaches K from below."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from kmref import Matern, nystrom
from kmref.strategies import kernels_with_points
from kmref.testing import U, assert_at_most, assert_close, assert_psd, rounding_of
from properties import fewer

samples = kernels_with_points(min_rows=2, max_rows=28, extremes=True)
ranks, seeds = st.integers(1, 24), st.integers(0, 999)
choices = st.sampled_from(["pivoted", "uniform"])
LARGE = Matern(2.5, 3.0), np.random.default_rng(0).normal(size=(400, 2))


def factor_error(k, X):
    """The backward error of Cholesky's method on K, when each pivot is rounded up by its own."""
    B = rounding_of(k, X)
    roots = np.sqrt(B.diagonal() + (len(X) + 16) * U * k.diag(X))
    return 2 * (B + np.outer(roots, roots))


@given(samples, ranks, choices, seeds)
@example(LARGE, 300, "pivoted", 0)
def test_what_the_features_miss_is_psd_at_new_points_too(sample, rank, landmarks, seed):
    """K − ΦΦᵀ is the Gram matrix of the parts that the landmarks do not span."""
    k, X = sample
    training = X[: 1 + len(X) * 2 // 3]
    features = nystrom(k, training, rank=rank, rng=seed, landmarks=landmarks)(X)
    assert_psd(k(X) - features @ features.T, within=factor_error(k, X))


@given(samples, ranks, choices, seeds)
@example(LARGE, 300, "uniform", 0)
def test_the_reported_error_is_the_trace_of_what_is_missed_and_never_less(
    sample, rank, landmarks, seed
):
    k, X = sample
    phi = nystrom(k, X, rank=rank, rng=seed, landmarks=landmarks)
    missed = np.sum(k.diag(X) - np.square(phi(X)).sum(axis=1))
    assert_at_most(missed, phi.trace_error)
    assert_at_most(phi.trace_error, missed, within=2 * factor_error(k, X).trace())


@given(samples, choices, seeds)
@example(LARGE, "pivoted", 0)
def test_at_full_rank_nothing_is_missed(sample, landmarks, seed):
    """ΦΦᵀ = K. A landmark is left out only if its residual is within a few times its error."""
    k, X = sample
    features = nystrom(k, X, rank=len(X), rng=seed, landmarks=landmarks)(X)
    assert_close(features @ features.T, k(X), within=10 * factor_error(k, X))


@fewer(3)
@given(samples, seeds)
def test_given_landmarks_are_reproduced_exactly(sample, seed):
    """φ(s)·φ(x) = k(s, x), since the projection leaves a landmark where it is."""
    k, X = sample
    rows = np.random.default_rng(seed).permutation(len(X))[:3]
    features = nystrom(k, X, landmarks=X[rows])(X)
    far = np.sqrt(10 * factor_error(k, X).diagonal()[rows])[:, None] * np.sqrt(k.diag(X))
    assert_close(features[rows] @ features.T, k(X)[rows], within=far + factor_error(k, X)[rows])
