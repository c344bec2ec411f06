"""The strategies shrink to small round points, and still reach the inputs that find faults."""

import random

import hypothesis
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import kmref
from kmref import RBF, strategies
from kmref.cases.geometries import GEOMETRIES
from kmref.testing import assert_close, assert_psd, in_range, rounding_of
from properties.conftest import EXAMPLES, runs


def least(strategy, condition, seed):
    phases = [Phase.generate, Phase.shrink]
    options = settings(max_examples=200, phases=phases, derandomize=False)
    return hypothesis.find(strategy, condition, settings=options, random=random.Random(seed))


def is_small_and_round(array):
    return np.abs(array).max() <= 4 and np.array_equal(array, np.round(4 * array) / 4)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_for_a_small_entry_ends_at_two_small_round_points(seed):
    X = least(strategies.point_sets(), lambda X: len(X) > 1 and RBF()(X)[0, 1] < 0.5, seed)
    assert X.shape == (2, 1) and is_small_and_round(X)
    samples = strategies.kernels_with_points(["rbf"], min_rows=2, extremes=True)
    _, X = least(samples, lambda sample: sample[0](sample[1])[0, 1] < 0.5, seed)
    assert X.shape == (2, 1) and is_small_and_round(X)


def test_a_whole_problem_shrinks_too():
    problem = least(strategies.regressions(), lambda p: p.y.max() > 0.6, 0)
    assert problem.X.shape == (2, 1) and problem.ridge == 1
    assert all(map(is_small_and_round, (problem.X, problem.y, problem.Z)))


def examples(strategy):
    """What a law meets in the quick profile."""
    met = []

    @given(strategy)
    def law(example):
        met.append(example)

    for run in runs(law):
        run()
    return met


@pytest.fixture(scope="module")
def point_sets():
    return examples(strategies.point_sets(min_rows=4))


def gaps(X):
    return distances[distances > 0] if (distances := pdist(X)).any() else np.array([np.nan])


HARD = {
    "offset": lambda X: np.abs(X).min() > 1e3 * gaps(X).max(),
    "far clusters": lambda X: gaps(X).max() > 1e3 * np.quantile(gaps(X), 0.2),
    "near-duplicates": lambda X: gaps(X).min() < 1e-4 * np.median(gaps(X)),
    "duplicates": lambda X: 1 < len(np.unique(X, axis=0)) < len(X),
    "tiny scale": lambda X: gaps(X).max() < 1e-8,
    "huge scale": lambda X: gaps(X).min() > 1e8,
    "many columns": lambda X: X.shape[1] > 32 and X.any(),
    "full mantissas": lambda X: (np.frexp(X)[0] % 2.0**-40).any(),
}


@pytest.mark.parametrize("kind", HARD)
def test_the_quick_profile_reaches_each_hard_kind_of_points(kind, point_sets):
    assert any(map(HARD[kind], point_sets))


def breaks(assertion, *arguments, **named):
    try:
        assertion(*arguments, **named)
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize(
    "profile",
    [lambda r: np.exp(-2 * np.sin(np.pi * r) ** 2), lambda r: np.exp(-(r**3))],
    ids=["periodic in the Euclidean distance", "a power above 2"],
)
def test_most_short_runs_expose_an_indefinite_kernel(profile):
    """A law gets several such runs. Which of them fail is a matter of the seed."""

    @settings(phases=[Phase.generate], max_examples=EXAMPLES)
    @given(strategies.point_sets(min_rows=4))
    def law(X):
        if np.abs(X).max() < 1e11:
            assert_psd(profile(np.linalg.norm(X[:, None] - X, axis=2)), within=1e-4)

    assert sum(breaks(run) for run in runs(law, 20)) > 10


@pytest.mark.parametrize("centred", [False, True])
def test_the_quick_profile_exposes_the_expanded_rbf(centred):
    def expanded(k, X):
        X = (X - centred * X.mean(axis=0)) / k.lengthscale
        halves = np.vecdot(X, X) / 2
        return np.exp(np.minimum(X @ X.T - halves[:, None] - halves, 0))

    samples = examples(strategies.kernels_with_points(["rbf"]))
    assert any(np.abs(expanded(k, X) - k(X)).max() > 1e-3 for k, X in samples)


def test_the_regimes_are_those_of_the_checker():
    assert set(strategies.REGIMES) == set(GEOMETRIES)


@settings(max_examples=4 * settings().max_examples)
@given(strategies.regimes(), st.sampled_from(["float64", "float32", "bfloat16"]), st.data())
def test_points_are_finite_values_of_their_dtype_at_which_the_kernel_is_defined(
    regime, dtype, data
):
    samples = strategies.kernels_with_points(regime=regime, max_rows=3, dims=2, dtype=dtype)
    kernel, X = data.draw(samples)
    assert X.dtype == ("float64" if dtype == "float64" else "float32")
    assert X.shape[1] == 2 and 1 <= len(X) <= 3
    assert np.abs(kernel(X)).max() <= np.finfo(X.dtype).max
    assert dtype != "bfloat16" or not (X.view(np.uint32) & 0xFFFF).any()


@given(strategies.kernels_with_points([RBF((1, 2, 3, 4))], min_rows=30, max_rows=40))
def test_a_given_kernel_is_kept_and_sets_the_columns(sample):
    kernel, X = sample
    assert kernel == RBF((1, 2, 3, 4)) and X.shape[1] == 4 and 30 <= len(X) <= 40


@given(strategies.classifications())
def test_both_labels_occur(problem):
    assert set(problem.y) == {-1, 1} and len(problem.y) == len(problem.X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: strategies.point_sets("ofset"), "unknown regime 'ofset'"),
        (lambda: strategies.regressions(regime=["offset", "far"]), "unknown regime 'far'"),
        (lambda: strategies.kernels_with_points(["gauss"]), "unknown kernel family 'gauss'"),
        (lambda: strategies.point_sets(min_rows=9), "min_rows ≤ max_rows"),
        (lambda: strategies.point_sets(dims=0), "dims"),
        (lambda: strategies.kernels_with_points([]), "at least one"),
        (lambda: strategies.regressions(least_ridge=0), "least_ridge"),
        (lambda: strategies.values(3, 0), "columns"),
    ],
)
def test_a_bad_argument_is_named_at_once(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("nu", [0.05, 0.8, 1.0, 3.5])
def test_the_bound_of_a_rough_kernel_says_something_at_distance_zero(nu):
    assert rounding_of(kmref.Matern(nu), [0.0, 1.0]).max() < 1e-12


def test_closeness_names_the_worst_entry_and_never_passes_nan_or_another_shape():
    with pytest.raises(AssertionError, match=r"2.5 = 2.0 fails at \[1\], the worst of 2"):
        assert_close([1.2, 2.5], [1, 2], within=0.1)
    assert breaks(assert_close, [np.nan], [1], within=np.inf)
    assert breaks(assert_close, [[1], [1]], [1, 1], within=1)
    with pytest.raises(ValueError, match="within must be 0 or more"):
        assert_close(1, 1, within=np.nan)


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_psd_is_judged_on_the_scale_of_each_row(scale):
    K = scale * np.array([[1e6, 0, 0], [0, 1e-6, 1.001e-6], [0, 1.001e-6, 1e-6]])
    assert breaks(assert_psd, K, within=1e-4 * K)
    assert not breaks(assert_psd, K, within=1e-3 * K)
    assert breaks(assert_psd, scale * np.array([[1, 1], [-1, 1]]), within=scale / 10)


def test_a_failing_example_shows_a_kernel_as_it_is_written():
    @given(st.just(RBF), st.just(2 * RBF(1.5)))
    def law(kind, kernel):
        raise AssertionError

    with pytest.raises(AssertionError) as caught:
        law()
    assert "kernel=2.0 * RBF(lengthscale=1.5)," in "".join(caught.value.__notes__)


def test_in_range():
    assert in_range(kmref.ExpDot(), [[3.0]]) and not in_range(kmref.ExpDot(), [[30.0]])
    assert not in_range(kmref.CosineSimilarity(), [[0.0]])
