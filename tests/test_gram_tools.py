"""Known values and refusals of the Gram tools."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.preprocessing import KernelCenterer

import kmref
from kmref.gram import heuristics

RINGS = json.loads((Path(__file__).parent / "data/worked_examples.json").read_text())["rings"]
CLOUD = np.random.default_rng(0).normal(size=(40, 3))
LINE = np.array([-1.0, 0.0, 1.0])
NEGATIVE_DISTANCE = -(np.subtract.outer(LINE, LINE) ** 2)


def exact_form(K, w):
    w = [Fraction(value) for value in w.tolist()]
    rows = zip(w, np.asarray(K, float).tolist(), strict=True)
    return sum(a * Fraction(k) * b for a, row in rows for k, b in zip(row, w, strict=True))


def test_normalising_has_no_floor():
    assert kmref.normalize([[1e-14]]) == 1


@pytest.mark.parametrize("scale", [1.0, 1e-9, 1e-170, 1e300, 1e-320])
def test_negative_distance_is_rejected_at_any_scale(scale):
    result = kmref.psd_test(NEGATIVE_DISTANCE * scale)
    assert not result and result.verdict == "indefinite"
    assert exact_form(NEGATIVE_DISTANCE * scale, result.witness) < 0 and result.value < 0


def test_asymmetry_is_not_averaged_away():
    result = kmref.psd_test([[1, 100], [-100, 1]])
    assert not result and (result.verdict, result.entry) == ("asymmetric", (0, 1))
    assert "not symmetric" in str(result)


@pytest.mark.parametrize(
    ("large", "dtype"), [(1e6, "float32"), (1e18, "float64"), (1e300, "float64"), (6e4, "float16")]
)
def test_one_large_row_excuses_no_asymmetry_in_the_others(large, dtype):
    K = np.array([[large, 0, 0], [0, 1, 1], [0, -1, 1]], dtype)
    result = kmref.psd_test(K)
    assert (result.verdict, result.entry) == ("asymmetric", (1, 2))
    for tool in TOOLS[1:-1]:
        with pytest.raises(ValueError, match=r"not symmetric: K\[1, 2\]"):
            tool(K)
    assert kmref.psd_test(K, entry_error=1e-3)  # which is stated against the largest entry
    K[1, 1] = K[2, 2] = 0
    assert kmref.psd_test(K).verdict == "asymmetric"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_sound_code_is_not_called_asymmetric(dtype):
    """Rows of many sizes, and a centred matrix with a point at the mean, rounded lopsidedly."""
    X = (CLOUD * np.logspace(-8, 8, 40)[:, None]).astype(dtype)
    x, H = np.linspace(0.1, 0.7, 9, dtype=dtype), (np.eye(9) - 1 / 9).astype(dtype)
    for K in (X * 3) @ (X / 7).T, H @ np.outer(x, x) @ H:
        assert (K != K.T).any()
        assert kmref.psd_test(K)
        assert kmref.spectrum(K)[0] > 0


@pytest.mark.parametrize("wrap", [pd.DataFrame, lambda K: K.astype(">f4"), list])
def test_float32_is_judged_as_float32_however_it_comes(wrap):
    K = kmref.RBF(3.0)(CLOUD[:, 0]).astype("float32")
    assert not kmref.psd_test(K.astype(float))
    assert kmref.psd_test(wrap(K)).verdict == "rounding"
    assert kmref.condition_number(wrap(K), 1) == kmref.condition_number(K, 1)


def test_tensors_in_bfloat16_or_with_gradients():
    torch = pytest.importorskip("torch")
    K = torch.tensor(kmref.RBF(3.0)(CLOUD[:, 0]), requires_grad=True)
    assert kmref.psd_test(K) and kmref.psd_test(K.bfloat16()).verdict == "rounding"
    assert kmref.psd_test(-K.bfloat16()).verdict == "indefinite"


def test_the_diagonals_of_a_cross_matrix_bring_their_own_rounding():
    assert kmref.feature_distances([[1 + 1e-8]], np.float32([1]), [1]) == 0


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_rounding_is_judged_in_the_dtype_of_the_matrix(dtype):
    K = np.array([[1, 1], [1, 1 - 4 * np.finfo(dtype).eps]], dtype)
    result = kmref.psd_test(K)
    assert result and result.verdict == "rounding" and exact_form(K, result.witness) < 0
    assert kmref.psd_test(K, entry_error=0).verdict == "indefinite"
    assert bool(kmref.psd_test(K.astype(float))) == (dtype == "float64")


def test_a_point_at_the_mean_does_not_make_a_centred_matrix_indefinite():
    for n in range(3, 40, 2):
        assert kmref.psd_test(kmref.center(kmref.Linear()(np.linspace(0.1, 0.7, n))))


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (kmref.Linear(), "linear"),
        (kmref.Polynomial(3), "polynomial_degree_3"),
        (kmref.RBF.from_gamma(1.5), "rbf_gamma_1.5"),
    ],
)
def test_largest_eigenvalues_of_the_rings(kernel, name):
    largest = kmref.spectrum(kernel(RINGS["X"]))[0]
    assert largest == pytest.approx(RINGS["largest_eigenvalue"][name], rel=1e-13)


def test_centring_agrees_with_scikit_learn():
    K, rows = kmref.RBF()(CLOUD), kmref.RBF()(CLOUD[:7] + 1, CLOUD)
    theirs = KernelCenterer().fit(K)
    np.testing.assert_allclose(kmref.center(K), theirs.transform(K), atol=1e-15)
    np.testing.assert_allclose(kmref.center(K, rows), theirs.transform(rows), atol=1e-15)
    assert kmref.center(K, np.empty((0, 40))).shape == (0, 40)


def test_the_textbook_feature_map():
    features = kmref.polynomial_features(kmref.Polynomial(2, coef0=0), [[2, 3]])
    np.testing.assert_allclose(features, [[4, 6 * math.sqrt(2), 9]], rtol=1e-15)


def test_a_missed_guess_does_not_change_the_median(monkeypatch):
    X = np.random.default_rng(1).normal(size=(450, 2))
    for guess in [(0.0, 0.1), (50.0, 60.0)]:
        monkeypatch.setattr(heuristics, "_guesses", lambda *_, guess=guess: guess)
        assert kmref.median_heuristic(X) == pytest.approx(np.median(pdist(X)), rel=1e-15)


TOOLS = [
    kmref.center,
    kmref.normalize,
    kmref.feature_distances,
    kmref.spectrum,
    kmref.condition_number,
    lambda K: kmref.effective_dimension(K, 1.0),
    lambda K: kmref.psd_test(K).verdict,
]


@pytest.mark.parametrize("tool", TOOLS)
def test_lists_integers_and_frames_work_and_nothing_is_changed(tool):
    K = np.array([[200, 100], [100, 250]], np.uint8)
    values = K.astype(float)
    values.flags.writeable = False
    for given in (K, K.tolist(), pd.DataFrame(K), np.asfortranarray(values)):
        np.testing.assert_array_equal(tool(given), tool(values))


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "K", [[[1, np.nan], [0, 1]], np.ones((2, 3)), np.ones(3), np.ones((0, 0)), [[1j]], kmref.RBF()]
)
def test_bad_matrices_are_named(tool, K):
    with pytest.raises((ValueError, TypeError), match="K"):
        tool(K)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.center(np.eye(3), np.ones((3, 2))), "K_test has 2 columns"),
        (lambda: kmref.center(np.outer([1, -1, -1], [1, -1, -1]) * 1.7e308), "overflows"),
        (lambda: kmref.normalize([[1, 0], [0, 0]]), r"diag\(K\)\[1\] is 0"),
        (lambda: kmref.normalize(kmref.RBF()(CLOUD[:3], CLOUD[3:6])), "pass left="),
        (lambda: kmref.normalize(np.eye(2), [1, 1]), "both"),
        (lambda: kmref.normalize(np.eye(2), [1, 1], [1]), "right must have the shape"),
        (lambda: kmref.normalize([[1e300]], [1e-300], [1e-300]), "overflows"),
        (lambda: kmref.feature_distances([[1, 2], [2, 1]]), "not a Gram matrix"),
        (lambda: kmref.feature_distances([[-1]]), "negative"),
        (lambda: kmref.spectrum([[1, 100], [-100, 1]]), "not symmetric"),
        (lambda: kmref.spectrum(np.full((3, 3), 1e308)), "overflows"),
        (lambda: kmref.condition_number(np.ones((3, 3))), r"at least \de\+14"),
        (lambda: kmref.condition_number(np.zeros((3, 3))), "lost in rounding"),
        (lambda: kmref.condition_number(np.eye(3), -1), "ridge must be"),
        (lambda: kmref.condition_number(NEGATIVE_DISTANCE, 10), "not positive semidefinite"),
        (lambda: kmref.effective_dimension(np.ones((99, 99)), 1e-11), "rounding could move"),
        (lambda: kmref.psd_test(np.eye(2), entry_error=-1), "entry_error"),
        (lambda: kmref.gram_bytes(2.5), "whole number"),
        (lambda: kmref.gram_bytes(2, dtype=str), "floating-point"),
        (lambda: kmref.median_heuristic([[1, 2]]), "at least 2"),
        (lambda: kmref.median_heuristic([0, 0, 0, 0, 0, 1]), "median distance is 0"),
        (lambda: kmref.median_heuristic([-1.7e308, 1.7e308]), "overflow"),
        (lambda: kmref.polynomial_features(kmref.RBF(), CLOUD), "Polynomial"),
        (lambda: kmref.polynomial_features(kmref.Polynomial(3), [1e200]), "overflow"),
        (lambda: kmref.polynomial_features(kmref.Polynomial(9), np.ones((2, 999))), "GB"),
        (lambda: kmref.polynomial_features(kmref.Polynomial(999), np.ones((2, 999))), "1e37"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
