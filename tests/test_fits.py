"""What every fit keeps, and the branches of the methods that ordinary data does not reach."""

from dataclasses import dataclass, is_dataclass

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, Linear, Matern
from kmref.arithmetic import dot

X = np.random.default_rng(0).normal(size=(12, 2))
Y = np.sign(X[:, 0])


@dataclass(frozen=True)
class Indefinite(kmref.Kernel):
    @staticmethod
    def formula(x, z):
        return dot(x, z) - dot(x, z) ** 2 / 100


PREDICTORS = {
    "ridge": lambda X: kmref.fit_ridge(RBF(), X, Y, ridge=1).predict,
    "path": lambda X: kmref.ridge_path(RBF(), X, Y, ridges=[1]).predict,
    "gp": lambda X: kmref.fit_gp(RBF(), X, Y, noise_variance=1).variance,
    "svm": lambda X: kmref.fit_svm(RBF(), X, Y).decision,
    "perceptron": lambda X: kmref.fit_perceptron(RBF(), X, Y).decision,
    "pca": lambda X: kmref.fit_pca(RBF(), X, 2).transform,
    "nystrom": lambda X: kmref.nystrom(RBF(), X, rank=3, rng=0),
    "features": lambda X: (
        kmref.fit_feature_ridge(
            kmref.random_fourier(RBF(), dims=2, features=4, rng=0), X, Y, ridge=1
        ).predict
    ),
}


@pytest.mark.parametrize("name", PREDICTORS)
def test_named_columns_are_never_read_in_another_order(name):
    table = pd.DataFrame(X, columns=["a", "b"])
    predict = PREDICTORS[name](table)
    np.testing.assert_allclose(predict(table), PREDICTORS[name](X)(X), rtol=0, atol=1e-12)
    with pytest.raises(ValueError, match="has the columns"):
        predict(table[["b", "a"]])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["a", 1, "a"], ["a", 1]), ([1, "a", 1], [1, "a"]), ((2.5, 1, 2.5), [1, 2.5])],
)
def test_labels_of_mixed_types_come_back_as_they_were(labels, classes):
    fit = kmref.fit_perceptron(RBF(), [0, 9, 18], labels)
    assert fit.classes.tolist() == classes
    assert fit.predict([0, 9, 18]).tolist() == list(labels)
    assert fit.counts.dtype == fit.mistakes.dtype == np.intp
    assert not any(a.flags.writeable for a in (fit.counts, fit.mistakes, fit.classes))


def test_the_tests_are_biased_by_default():
    assert kmref.hsic_test(RBF(), RBF(), X, Y, rng=0).statistic == pytest.approx(
        kmref.hsic(RBF(), RBF(), X, Y, unbiased=False)
    )
    assert kmref.mmd_test(RBF(), X, X + 1, rng=0).statistic == pytest.approx(
        kmref.mmd(RBF(), X, X + 1, unbiased=False)
    )


def test_a_factor_that_misses_part_of_the_matrix_is_not_used():
    A, B = np.random.default_rng(0).normal(size=(2, 110, 1))
    result = kmref.hsic_test(Indefinite(), Linear(), A, B, rng=0, permutations=1)
    shuffled = np.random.default_rng(0).permuted(B[:, 0])
    assert result.null[0] == pytest.approx(kmref.hsic(Indefinite(), Linear(), A, shuffled))


def test_the_variance_of_a_nested_multiple():
    phi = kmref.random_fourier(3 * (2 * RBF() + 5 * RBF(2.0)), dims=2, features=8, rng=0)
    np.testing.assert_allclose(np.square(phi(X)).sum(axis=1), 21, rtol=1e-14)


@pytest.mark.parametrize(
    "kernel", [Matern(0.01, 8), RBF() + 2 * Matern(0.01, 8), Matern(0.01, 8) * RBF()], ids=str
)
def test_a_gap_that_capped_frequencies_cannot_resolve_is_refused(kernel):
    phi = kmref.random_fourier(kernel, dims=1, features=400, rng=0)
    assert phi([0, 9e-29]).shape == (2, 400)
    with pytest.raises(kmref.PrecisionError, match="so near 0"):
        phi([0, 7e-29])


def test_a_preconditioner_of_full_rank_solves_in_one_step():
    points = np.linspace(0, 1, 300)
    fit = kmref.fit_ridge_cg(Matern(0.5), points, points, ridge=100, rng=0, rank=300, tol=1e-12)
    assert fit.iterations == 1
    assert fit.objective == pytest.approx(100 * points @ fit.coef)


def test_a_linear_classifier_on_constant_points_is_the_mean_label():
    fit = kmref.fit_linear_classifier([3, 3, 3, 3], [0, 1, 1, 1])
    assert (fit.weights.tolist(), fit.bias, fit.condition) == ([0], 0.5, 1)


def test_a_kernel_that_is_0_has_no_features():
    phi = kmref.nystrom(kmref.Constant(0), X, rank=3, rng=0)
    assert (phi.rank, phi.error, phi.trace_error, phi(X + 1).shape) == (0, 0, 0, (12, 0))
    assert kmref.fit_feature_ridge(phi, X, Y, ridge=1).predict(X).tolist() == [0] * 12


def test_targets_of_0():
    assert not kmref.fit_gp(RBF(), X, 0 * Y, noise_variance=1).mean(X).any()
    assert not kmref.fit_ridge(RBF(), X, 0 * Y, ridge=1).predict(X).any()
    assert not kmref.ridge_path(RBF(), X, 0 * Y, ridges=[1, 2]).loo_error.any()


def test_one_target_gives_plain_numbers_and_labels_keep_their_type():
    fit = kmref.fit_ridge(RBF(), X, Y, ridge=1)
    assert type(fit.rkhs_norm) is type(fit.objective) is float
    assert kmref.fit_svm(RBF(), [0, 1], [3, 4]).predict([0]).dtype == int


def test_a_path_on_many_points():
    x = np.linspace(-1, 1, 400)
    path = kmref.ridge_path(Linear(), x, 3 * x, ridges=[2])
    np.testing.assert_allclose(path.coef[0], 3 * x / (x @ x + 2), rtol=0, atol=1e-13)


@pytest.mark.parametrize("memory", [10**6, 10**11])
def test_a_perceptron_on_more_rows_than_are_sure_to_fit(memory, monkeypatch):
    monkeypatch.setattr("kmref.linalg.rows.available_memory", lambda: memory)
    x = np.linspace(1, 2, 2100) * np.tile([1, -1], 1050)
    assert kmref.fit_perceptron(Linear(), x, x > 0, epochs=2).mistakes.tolist() == [1, 0]


def test_a_permutation_test_on_many_points():
    x, z = np.random.default_rng(0).normal(size=(2, 520))
    result = kmref.mmd_test(Linear(), x, z, rng=0, permutations=2)
    assert result.statistic == pytest.approx((x.mean() - z.mean()) ** 2, rel=1e-10)


def test_hsic_where_only_one_side_has_low_rank():
    A, B = np.random.default_rng(0).normal(size=(2, 110, 3))
    for kernels in (Linear(), RBF()), (RBF(), Linear()):
        result = kmref.hsic_test(*kernels, A, B, rng=0, permutations=1)
        shuffled = B[np.random.default_rng(0).permuted(np.arange(110))]
        assert result.null[0] == pytest.approx(kmref.hsic(*kernels, A, shuffled), rel=1e-12)


def test_maps_and_fits_keep_what_they_were_given():
    assert kmref.random_fourier(RBF(3), dims=1, features=2, rng=0).kernel == RBF(3)
    empty = kmref.nystrom(Linear(), [0, 0], rank=1, rng=0)
    assert kmref.fit_feature_ridge(empty, [0, 0], [1, 2], ridge=3).ridge == 3


def test_iterations_stop_at_their_limits():
    X = np.linspace(0, 9, 20)
    with pytest.raises(kmref.ConvergenceError, match=r"after 3 iterations.*max_iterations"):
        kmref.fit_ridge_cg(RBF(), X, X, ridge=1e-3, rng=0, rank=0, max_iterations=3)
    with pytest.raises(kmref.ConvergenceError, match="max_evaluations=3"):
        kmref.tune_gp(RBF(), X, X, noise_variance=1, max_evaluations=3)


MANY = np.random.default_rng(0).normal(size=(30, 2))
SHOWN = {
    "noise_variance=<12 values>": lambda: kmref.fit_gp(RBF(), X, Y, noise_variance=1 + Y * Y),
    "ridge=0.3333, trend='linear')": lambda: kmref.fit_ridge(
        RBF(), X, Y, ridge=1 / 3, trend="linear"
    ),
    "X=<30x2 array>, classes=[0, 1, 2])": lambda: kmref.fit_svm(RBF(), MANY, np.arange(30) % 3),
    "..., dims=500": lambda: kmref.random_fourier(RBF([1.5] * 500), dims=500, features=2, rng=0),
}


@pytest.mark.parametrize("part", SHOWN)
def test_a_fit_displays_as_one_short_line(part):
    text = repr(SHOWN[part]())
    assert part in text and len(text) < 250 and "\n" not in text


def test_no_result_is_left_to_display_its_arrays():
    public = [getattr(kmref, name) for name in kmref.__all__]
    ours = [each for each in public if is_dataclass(each) and ".methods." in each.__module__]
    plain = [each for each in ours if not each.__repr__.__qualname__.startswith("record.")]
    assert plain == [kmref.Network]  # it holds only its settings


def test_displaying_a_fit_computes_nothing_and_so_cannot_be_refused():
    fit = kmref.fit_ridge(Linear(), [1.0], [1e200], ridge=1)
    assert repr(fit) == "RidgeFit(kernel=Linear(), X=<1x1 array>, ridge=1)"
    with pytest.raises(kmref.PrecisionError, match="overflows"):
        _ = fit.objective


@pytest.mark.parametrize("landmarks", ["pivoted", "uniform"])
def test_nystrom_refuses_a_kernel_whose_residuals_are_negative(landmarks):
    """Its `error` would be negative, and no bound."""
    with pytest.raises(ValueError, match=r"not positive semidefinite.*negative at row"):
        kmref.nystrom(Indefinite(), 20 * X, rank=5, rng=0, landmarks=landmarks)


def test_the_map_back_from_scores_can_be_kept():
    fit = kmref.fit_pca(RBF(), X, 3)
    S, new = fit.scores, fit.transform(X + 1)
    wanted = RBF()(new, S) @ np.linalg.solve(RBF()(S) + np.eye(12) / 2, X)
    np.testing.assert_allclose(fit.inverse(ridge=0.5).predict(new), wanted, atol=1e-12)
