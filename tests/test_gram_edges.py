"""The Gram tools at their edges: other formats, extreme scales, column order and the origin."""

import ml_dtypes
import numpy as np
import pytest
from mpmath import mp
from scipy.spatial.distance import pdist

import kmref
from kmref.gram.shifted import Shifted, for_centering
from properties import formulas

U = 2.0**-53


@pytest.mark.parametrize("left", [1, 2.0**-530, 2.0**-270, 2.0**270, 2.0**508])
@pytest.mark.parametrize("right", [1, 2.0**-530, 2.0**-270, 2.0**270, 2.0**508])
def test_cosines_ignore_the_scale_of_each_side(left, right):
    K = np.array([[4, -33], [12, 0]]) * (left * right)
    got = kmref.normalize(K, np.array([25, 169]) * left**2, np.array([1, 169]) * right**2)
    assert got.tolist() == [[4 / 5, -33 / 65], [12 / 13, 0]]


@pytest.mark.parametrize("scale", [0.125, 1, 4e153])
def test_distances_to_the_zero_vector_and_between_opposite_ones(scale):
    x, z = scale * np.array([0, 3, -3]), scale * np.array([0, 2])
    within, between = np.outer(x, x), np.outer(x, z)
    np.testing.assert_allclose(kmref.feature_distances(within), abs(x[:, None] - x), rtol=8 * U)
    got = kmref.feature_distances(between, x * x, z * z)
    np.testing.assert_allclose(got, abs(x[:, None] - z), rtol=16 * U)
    with pytest.raises(ValueError, match="0 has no direction"):
        kmref.normalize(within)


def test_distances_between_subnormal_entries():
    assert kmref.feature_distances([[2 * 5e-324]], [0], [0]) == 0


def test_no_rows():
    K, none, ones = np.zeros((0, 2)), np.zeros(0), np.ones(2)
    assert kmref.center(np.eye(2), K).shape == (0, 2)
    for tool in kmref.normalize, kmref.feature_distances:
        assert tool(K, none, ones).shape == tool(K.T, ones, none).T.shape == (0, 2)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
def test_each_format_has_its_own_allowance(dtype):
    info = ml_dtypes.finfo(dtype)
    u, least = float(info.eps) / 2, float(info.smallest_subnormal)
    for size, step in (1.0, 2 * u), (32 * least, least):
        near, far = (
            np.array([[size, size + k * step], [size + k * step, size]]) for k in (1, 1024)
        )
        assert kmref.psd_test(near.astype(dtype)).verdict == "rounding"
        assert kmref.psd_test(far.astype(dtype)).verdict == "indefinite"
    lopsided = np.array([[1, 0], [4 * u, 1]], dtype)
    assert kmref.spectrum(lopsided) == pytest.approx([1 + 2 * u, 1 - 2 * u], rel=0, abs=4 * U)
    assert kmref.feature_distances(np.array([[1 + 2 * u]], dtype), [1], [1]) == 0


def test_an_error_that_is_declared_explains_a_witness():
    K = [[1, 1 + 2.0**-22], [1 + 2.0**-22, 1]]
    assert kmref.psd_test(K).verdict == "indefinite"
    assert kmref.psd_test(K, entry_error=1e-6).verdict == "rounding"


@pytest.mark.parametrize("n", [2, 140, 1030])
def test_one_asymmetric_entry_is_found_anywhere(n):
    K = np.eye(n)
    K[n - 1, n - 2] = 0.5
    result = kmref.psd_test(K)
    assert (result.verdict, result.entry, bool(result)) == ("asymmetric", (n - 2, n - 1), False)


def test_a_witness_beside_an_empty_row():
    result = kmref.psd_test([[0, 0, 0], [0, 4, 8], [0, 8, 4]])
    assert result.witness * np.sign(result.witness[1]) == pytest.approx([0, 1, -1])
    assert (result.verdict, result.value) == ("indefinite", pytest.approx(-8))


def test_features_come_by_degree_and_then_by_their_number_of_variables():
    plane = kmref.polynomial_features(kmref.Polynomial(2, 1, 0), [[2, 3]])
    assert plane[0] == pytest.approx([4, 6 * 2**0.5, 9])
    x = np.arange(2.0, 10)
    products = np.outer(x, x)[np.triu_indices(8, 1)]
    got = kmref.polynomial_features(kmref.Polynomial(2), [x])
    assert got[0] == pytest.approx([1, *(2**0.5 * x), *(x * x), *(2**0.5 * products)])


def test_a_feature_in_range_whose_factor_underflows():
    got = kmref.polynomial_features(kmref.Polynomial(3, 1, 0), [[1e100, 1e-170]])
    np.testing.assert_allclose(got[0], [1e300, 3**0.5 * 1e30, 3**0.5 * 1e-240, 0], rtol=1e-14)


@pytest.mark.parametrize("sigmas", [0.0, 2.0])
def test_the_median_does_not_depend_on_the_guesses(sigmas, monkeypatch):
    monkeypatch.setattr("kmref.gram.heuristics._KEEP_ALL", 0)
    monkeypatch.setattr("kmref.gram.heuristics._SIGMAS", sigmas)
    rng = np.random.default_rng(0)
    for n in rng.integers(5, 12, 60):
        X = rng.permutation(14)[:n, None] * 1.0
        assert kmref.median_heuristic(X) == np.median(pdist(X))


@pytest.mark.parametrize(
    "kernel",
    [2 * kmref.RBF((3, 2)) + kmref.Linear() + kmref.Constant(5), kmref.Laplacian()],
    ids=str,
)
def test_a_shifted_kernel_measures_from_its_origin(kernel):
    X = np.random.default_rng(0).normal(size=(4, 2))
    with mp.workprec(200):
        K = np.array(formulas.gram(kernel, X, X).tolist())
        true = (K - K[:, :1] - K[:1] + K[0, 0]).astype(float)
    got = Shifted(kernel, tuple(X[0]), 1.0).in_float64(X[:, None], X[None])
    np.testing.assert_allclose(got, true, rtol=0, atol=1e-14)


def test_the_origin_is_the_row_nearest_the_median_of_each_column():
    X = np.array([[900.0, 0], [-9, 3], [0, 9], [5, -70], [1, 4], [-20, 8], [2, 1]])
    X += [1e9, -1e9]
    assert for_centering(kmref.Linear(), X).origin == tuple(X[4])


def test_the_iterative_eigensolver_repeats_itself():
    X = np.random.default_rng(0).normal(size=(200, 2))
    first, second = (kmref.fit_pca(kmref.RBF(), X, 2) for _ in range(2))
    assert np.array_equal(first.scores, second.scores)


def test_one_entry():
    assert (kmref.condition_number([[2]]), kmref.effective_dimension([[3]], 1)) == (1, 0.75)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_centring_works_in_float64(dtype):
    K = np.array([[100, 99, 0], [99, 101, 1], [0, 1, 7]])
    np.testing.assert_array_equal(kmref.center(K.astype(dtype)), kmref.center(K * 1.0), strict=True)


@pytest.mark.parametrize(("row_sum", "verdict"), [(4, "rounding"), (4000, "undecided")])
def test_a_small_negative_row_is_rounding_only_in_a_centred_matrix(row_sum, verdict):
    """Its rows sum to 0 but for the rounding of the largest entry."""
    result = kmref.psd_test([[1 + row_sum * U, -1, 0], [-1, 1 + row_sum * U, 0], [0, 0, -1e-20]])
    w = result.witness
    assert result.verdict == verdict
    assert result.value == pytest.approx(-1e-20 * w[2] ** 2, rel=1e-12, abs=0)


@pytest.mark.parametrize(("excess", "verdict"), [(4, "rounding"), (4000, "undecided")])
def test_small_rows_are_allowed_the_rounding_of_their_own_size(excess, verdict):
    K = np.diag([1e30, 1, 1])
    K[1, 2] = K[2, 1] = 1 + excess * U
    assert kmref.psd_test(K).verdict == verdict


def test_a_negative_direction_that_underflow_explains():
    assert kmref.psd_test(5e-324 * np.array([[10, 11], [11, 10]])).verdict == "rounding"


def test_an_empty_row_does_not_hide_an_indefinite_block():
    K = np.diag([1, 1, -1e-20, 0])
    K[0, 1] = K[1, 0] = 1.001
    assert kmref.psd_test(K).verdict == "indefinite"


def test_centring_a_matrix_that_is_minus_its_transpose():
    K, H = np.array([[0, 1, 4], [-1, 0, 9], [-4, -9, 0]]), np.eye(3) - 1 / 3
    np.testing.assert_allclose(kmref.center(K), H @ K @ H, rtol=0, atol=1e-14)


@pytest.mark.parametrize("squares", [(1.79e308, 9e306), (9e306, 1.79e308)])
def test_a_distance_whose_square_overflows_by_one_side(squares):
    got = kmref.feature_distances([[0]], squares[:1], squares[1:])
    assert got == pytest.approx(np.hypot(*np.sqrt(squares)), rel=4 * U)


def test_the_median_over_thousands_of_tiles(monkeypatch):
    monkeypatch.setattr("kmref.kernels.tiles._SIDE", 2)
    X = np.random.default_rng(0).normal(size=(100, 2))
    assert kmref.median_heuristic(X) == pytest.approx(np.median(pdist(X)), rel=4 * U)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_a_witness_and_its_allowance_at_any_scale(scale):
    """Each entry may be off by a share of the largest, which is negative here."""
    K = scale * np.array([[1, -8], [-8, 1]])
    result = kmref.psd_test(K, entry_error=1e-5)
    w = result.witness
    assert 1e-200 < -result.value < 1e200 and 1e-200 < w @ w < 1e200
    assert result.value == pytest.approx(w @ K @ w, rel=1e-14, abs=0)
    allowed = 8 * scale * np.abs(w).sum() ** 2 * 1e-5
    assert result.allowance == pytest.approx(allowed, rel=1e-6, abs=0)
