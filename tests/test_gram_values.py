"""The Gram tools against rational arithmetic, mpmath and SciPy."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import kmref
from kmref.gram import quadratic

U = 2.0**-53
rational = np.frompyfunc(Fraction, 1, 1)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def exactly_centred(K, M):
    K, M, n = rational(K), rational(M), len(K)
    return (M - M.sum(1)[:, None] / n - K.sum(0) / n + K.sum() / n**2).astype(float)


@pytest.mark.parametrize("offset", [0, 40, 1e4, -1e12])
@pytest.mark.parametrize("scale", [1, 1e-200, 1e295])
@pytest.mark.parametrize("symmetric", [True, False])
def test_centring_is_accurate_relative_to_what_is_left(offset, scale, symmetric):
    rng = np.random.default_rng(0)
    noise, shifts = rng.normal(size=(13, 9)), offset * rng.uniform(0.5, 1, 13)
    whole = (noise + (shifts[:, None] + shifts[:9])) * scale
    K, M = whole[:9] + symmetric * whole[:9].T, whole[9:] * (1 + symmetric)
    for got, true in (
        (kmref.center(K), exactly_centred(K, K)),
        (kmref.center(K, M), exactly_centred(K, M)),
    ):
        assert np.abs(got - true).max() <= 16 * U * np.abs(true).max()
    assert np.array_equal(kmref.center(K), kmref.center(K).T) == symmetric


@pytest.mark.parametrize("offset", [0, 2**22])
def test_large_centring_equals_centring_the_features(offset):
    features = np.random.default_rng(1).integers(-9, 9, (1100, 2)).astype(float)
    moved, K = features - features.mean(0), (features + offset) @ (features + offset).T
    centred = kmref.center(K)
    assert np.array_equal(centred, centred.T)
    np.testing.assert_allclose(centred, moved @ moved.T, rtol=0, atol=1e-12)
    np.testing.assert_allclose(kmref.center(K, K[::-1]), centred[::-1], rtol=0, atol=1e-12)
    K[1090, 700] += 1100**2  # one stray entry, in a far tile
    assert kmref.center(K)[1090, 0] - centred[1090, 0] == pytest.approx(-1099)
    assert kmref.center(K)[0, 1090] - centred[0, 1090] == pytest.approx(1)


@pytest.mark.parametrize("scale", [1, 2.0**-537, 2.0**508])
def test_cosines_and_distances_between_two_sets(scale):
    x, z = np.array([[3.0, 4], [-5, 12]]), np.array([[0.0, 1], [5, -12], [3, 4]])
    given = (x @ z.T * scale**2, np.vecdot(x, x) * scale**2, np.vecdot(z, z) * scale**2)
    cosines = [[4 / 5, -33 / 65, 1], [12 / 13, -1, 33 / 65]]
    assert kmref.normalize(*given).tolist() == cosines
    distances = np.linalg.norm(x[:, None] - z, axis=-1) * scale
    np.testing.assert_allclose(kmref.feature_distances(*given), distances, rtol=2 * U)


def test_only_rounding_is_lifted_to_a_distance_of_zero():
    assert kmref.feature_distances([[3 + 8 * U]], [3], [3]) == 0
    with pytest.raises(ValueError, match="rounding does not explain"):
        kmref.feature_distances([[3 + 1e-12]], [3], [3])


def test_asymmetry_is_averaged_only_within_rounding():
    assert kmref.spectrum([[0, 1], [1 - 32 * U, 0]])[0] == pytest.approx(1 - 16 * U, abs=4 * U)
    assert kmref.psd_test([[1, 0], [4 * U, 1]]).verdict == "definite"
    assert kmref.psd_test([[1, 0, 0], [0, 1, 0], [0, 1e-12, 1]]).entry == (1, 2)


def test_spectral_quantities_of_known_eigenvalues():
    assert kmref.spectrum([[1, 2], [2, 1]]).tolist() == [3, -1]
    assert kmref.condition_number(np.diag([1, 2e-14])) == pytest.approx(5e13)
    assert kmref.condition_number(np.diag([1e308, 0]), 1e308) == 2
    assert kmref.effective_dimension(np.diag([3, 1, 0]), 1) == pytest.approx(1.25, rel=4 * U)
    assert kmref.effective_dimension(np.diag([1, 0]), 2e-14) == pytest.approx(1)
    assert kmref.effective_dimension(np.zeros((2, 2)), 1) == 0
    for K in np.diag([1, 1e-14]), np.diag([1, -1e-14]), np.diag([1, 4e-7]).astype(np.float32):
        with pytest.raises(kmref.PrecisionError, match="lost in rounding"):
            kmref.condition_number(K)
    with pytest.raises(ValueError, match="not positive semidefinite"):
        kmref.condition_number(np.diag([1, -2e-14]), 1)
    with pytest.raises(kmref.PrecisionError, match="could move"):
        kmref.effective_dimension(np.diag([1, 0, 0, 0]), 3e-14)


@given(seeds, st.integers(1, 9))
def test_the_enclosure_holds_the_exact_form(rng, n):
    S = rng.uniform(-1, 1, (n, n)) * 2.0 ** -rng.integers(0, 150, (n, n))
    v = quadratic.shortened(rng.normal(size=n))
    low, high = quadratic.enclose(S, v)
    assert low <= rational(v) @ rational(S) @ rational(v) <= high <= low + Fraction(n * n, 2**127)


@pytest.mark.parametrize("grading", [0, 30, 490])
def test_a_dent_in_the_ninth_digit_is_not_accepted_however_the_rows_are_scaled(grading):
    for rng in map(np.random.default_rng, range(10)):
        features, w = rng.normal(size=(6, 3)), rng.normal(size=6)
        scales = 2.0 ** rng.integers(-grading, grading + 1, 6)
        K = (features @ features.T - 1e-9 * np.outer(w, w)) * np.outer(scales, scales)
        assert not kmref.psd_test(K)


@pytest.mark.parametrize(
    ("K", "verdict"),
    [
        (np.eye(3), "definite"),
        (np.diag([1e300, 1e-300]), "definite"),
        ([[1, 1], [1, 1 + 1e-13]], "definite"),
        ([[1, 1], [1, 1 + 8 * U]], "semidefinite"),
        (np.zeros((2, 2)), "semidefinite"),
        ([[1, 1 + 4 * U], [1 + 4 * U, 1]], "rounding"),
        ([[1, 1 + 1e-13], [1 + 1e-13, 1]], "indefinite"),
        (np.float32([[1, 1 + 4 * 2**-24], [1 + 4 * 2**-24, 1]]), "rounding"),
        (np.float16([[1, 1 + 2 * 2**-11], [1 + 2 * 2**-11, 1]]), "rounding"),
        (np.float16([[1, 1.02], [1.02, 1]]), "indefinite"),
        ([[5e-324, 1e-323], [1e-323, 5e-324]], "rounding"),
        (np.diag([1, -1e-20]), "undecided"),
        ([[1, -1, 0], [-1, 1, 0], [0, 0, -1e-20]], "rounding"),
        ([[1, 1.001, 0], [1.001, 1, 0], [0, 0, -1e-20]], "indefinite"),
        ([[-1e-300]], "indefinite"),
    ],
)
def test_psd_verdicts(K, verdict):
    result = kmref.psd_test(K)
    assert result.verdict == verdict
    assert bool(result) == (verdict not in ("undecided", "indefinite"))


def test_a_witness_in_a_large_matrix():
    features = np.random.default_rng(2).integers(-9, 9, (300, 3))
    K = features @ features.T - 1e-8 * np.eye(300)
    result = kmref.psd_test(K)
    w = rational(result.witness)
    form = ((w @ features.astype(object)) ** 2).sum() + w**2 @ rational(
        K.diagonal() - (features**2).sum(1)
    )
    assert result.verdict == "indefinite" and result.value == pytest.approx(float(form), rel=1e-14)


@pytest.mark.parametrize(("d", "q"), [(1, 0), (1, 1), (3, 1), (2, 3), (5, 4), (40, 2), (1, 30)])
@pytest.mark.parametrize("c", [0.0, 1.7])
def test_features_are_the_weighted_monomials(d, q, c):
    X = np.random.default_rng(3).uniform(0.5, 2, (170, d))
    got = kmref.polynomial_features(kmref.Polynomial(q, 0.3, c), X)
    t = np.column_stack([np.full((170, int(c > 0)), c**0.5), 0.3**0.5 * X])
    columns = []
    for choice in itertools.combinations_with_replacement(range(t.shape[1]), q):
        ways = math.factorial(q) / math.prod(math.factorial(choice.count(j)) for j in set(choice))
        columns.append(ways**0.5 * t[:, choice].prod(axis=1))
    np.testing.assert_allclose(np.sort(got), np.sort(np.transpose(columns)), rtol=8 * (q + 1) * U)


def test_features_whose_factors_are_out_of_range():
    kernel, X = kmref.Polynomial(3000, 1.0, 0.5), [0.7, 0.71]
    features = kmref.polynomial_features(kernel, X)
    np.testing.assert_allclose(features @ features.T, kmref.exact.gram(kernel, X), rtol=3e-12)


@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 2), (5, 3), (300, 2), (402, 1), (700, 40)])
@pytest.mark.parametrize("scale", [1, 2.0**-560, 2.0**560])
def test_the_median_distance(n, d, scale):
    rng = np.random.default_rng(n)
    for X in rng.normal(size=(n, d)) + 1e9, np.argsort(rng.random((n, d)), axis=0) % 4 * 1.0:
        true = np.median(pdist(X))
        assert kmref.median_heuristic(X * scale) / scale == pytest.approx(true, rel=1e-14)


def test_a_median_between_two_runs_of_ties():
    X = np.repeat([0.0, 1.0], [231, 210])  # exactly half of the pairs are equal
    assert kmref.median_heuristic(X) == np.median(pdist(X[:, None])) == 0.5


def test_bytes():
    assert kmref.gram_bytes(3) == np.empty((3, 3)).nbytes
    assert kmref.gram_bytes(3, 5, "float32") == np.empty((3, 5), np.float32).nbytes
    assert kmref.gram_bytes(np.int32(10**6), dtype="bfloat16") == 2 * 10**12
    assert kmref.gram_bytes(0) == kmref.gram_bytes(4, 0) == 0


def test_centring_keeps_its_digits_where_seven_eighths_cancel():
    for rng in map(np.random.default_rng, range(200)):
        K = kmref.RBF(5.0)(rng.normal(size=(7, 2)))
        true = exactly_centred(K, K)
        assert np.abs(kmref.center(K) - true).max() <= 1e-15 * np.abs(true).max()
