"""By Bochner's theorem a stationary kernel is a mean of waves, and D random waves estimate it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import norm, solve

from kmref import fit_feature_ridge, random_fourier
from kmref.strategies import GENTLE, families, kernels, kernels_with_points, regressions
from kmref.testing import U, assert_close, rounding_of
from properties import fewer

KERNELS = families(lambda k: k.has_spectrum)
REGIMES = (*GENTLE, "offset", "far_clusters", "timestamps", "tiny_scale", "huge_scale")
samples = kernels_with_points(KERNELS, regime=REGIMES, max_rows=4, extremes=True)
seeds = st.integers(0, 2**32)


def hoeffding(K, waves):
    """The mean of so many terms in ±k(0) strays farther in some entry once in 10¹² draws."""
    return K[0, 0] * np.sqrt(2 * np.log(2 * K.size / 1e-12) / waves)


@given(samples, st.sampled_from([2**15, 2**12, 2**9]), seeds)
def test_fourier_features_converge_to_the_kernel(sample, count, seed):
    """The error falls as 1/√D. A cosine and a sine together give one term, cos ω·(x − z)."""
    k, X = sample
    features = random_fourier(k, dims=X.shape[1], features=count, rng=seed)(X)
    assert_close(features @ features.T, k(X), within=hoeffding(k(X), count / 2))


@given(samples, st.sampled_from([2**15, 2**12, 2**9]), seeds)
def test_cosines_with_random_phases_converge_too(sample, count, seed):
    """Each gives one term, 2 cos(ω·x + b) cos(ω·z + b), of twice the range."""
    k, X = sample
    features = random_fourier(k, dims=X.shape[1], features=count, rng=seed, form="phase")(X)
    assert_close(features @ features.T, k(X), within=2 * hoeffding(k(X), count))


@given(samples, st.integers(1, 20), seeds)
def test_cosines_and_sines_give_the_diagonal_exactly(sample, pairs, seed):
    """cos² + sin² = 1"""
    k, X = sample
    features = random_fourier(k, dims=X.shape[1], features=2 * pairs, rng=seed)(X)
    within = (2 * pairs + 16) * U * k.diag(X) + rounding_of(k, X).diagonal()
    assert_close(np.vecdot(features, features), k.diag(X), within=within)


@given(regressions(KERNELS, regime=GENTLE, max_rows=4, dims=2, least_ridge=1), seeds)
def test_ridge_on_fourier_features_converges_to_kernel_ridge(problem, seed):
    """The fitted values are y − λ(K + λI)⁻¹y, so an error E in K moves them by ‖Ea‖ at most."""
    k, X, y, _, ridge = problem
    K, phi = k(X), random_fourier(k, dims=2, features=2**17, rng=seed)
    a = solve(K + ridge * np.eye(len(X)), y)
    within = norm(np.full(K.shape, hoeffding(K, 2**16)) @ abs(a))
    assert_close(fit_feature_ridge(phi, X, y, ridge=ridge).predict(X), K @ a, within=within)


COMBINED = {
    "sum": lambda a, b: 3 * a + b,
    "product": lambda a, b: a * (2 * b),
    "columns": lambda a, b: a.on(1).named("part") * b,
}


@pytest.mark.parametrize("way", COMBINED)
@fewer(8)
@given(a=kernels(*KERNELS), b=kernels(*KERNELS), seed=seeds)
def test_spectra_mix_as_kernels_add_and_convolve_as_they_multiply(way, a, b, seed):
    k, X = COMBINED[way](a, b), np.random.default_rng(seed).normal(0, 0.4, (6, 2))
    features = random_fourier(k, dims=2, features=2**15, rng=seed)(X)
    assert_close(features @ features.T, k(X), within=hoeffding(k(X), 2**14))


@pytest.mark.parametrize("family", KERNELS)
@fewer(8)
@given(data=st.data(), dims=st.sampled_from([3, 1, 2]), seed=seeds)
def test_each_kernel_is_the_mean_of_the_waves_of_its_own_spectrum(family, data, dims, seed):
    """Along a line through the near and the far range of the kernel."""
    k, X = data.draw(kernels(family)), np.outer([0, 0.1, 0.3, 0.7, 1.5], np.ones(dims))
    features = random_fourier(k, dims=dims, features=2**16, rng=seed)(X)
    assert_close(features @ features.T, k(X), within=hoeffding(k(X), 2**15))
