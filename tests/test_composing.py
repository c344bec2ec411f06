"""Kernels on some columns, named kernels and precomputed ones."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, Linear, Matern, Periodic, Precomputed
from kmref.cases.encoding import decode_kernel, dumps

RNG = np.random.default_rng(1)
X = RNG.normal(size=(9, 3))
FRAME = pd.DataFrame(X, columns=["t", "u", "v"])
B = np.array([[2.0, 0.6], [0.6, 1.0]])
MIXED = RBF([0.5, 2.0]).on([2, 0]) * Periodic(1.3).on(1).named("season") + Linear().on(1)
TWO_OUTPUTS = Precomputed(B).on(1) * Matern(2.5, 0.7).on(0)


def test_each_part_reads_its_own_columns():
    expected = RBF([0.5, 2.0])(X[:, [2, 0]]) * Periodic(1.3)(X[:, 1]) + np.outer(X[:, 1], X[:, 1])
    np.testing.assert_allclose(MIXED(X), expected, rtol=1e-14, atol=1e-15)
    nested = (RBF().on("v") * Linear().on(0)).on(["t", "v"])
    np.testing.assert_allclose(nested(FRAME), RBF()(X[:, 2]) * Linear()(X[:, 0]), rtol=1e-14)


def test_what_is_known_of_a_kernel_carries_over():
    assert MIXED.is_known_psd and not MIXED.is_stationary and not RBF().on(0).is_isotropic
    assert RBF().on(0).is_stationary and Linear().on([0, 2]).feature_dimension(50) == 2
    assert not Precomputed(B).is_known_psd and not TWO_OUTPUTS.is_known_psd


@pytest.mark.parametrize("kernel", [MIXED, TWO_OUTPUTS, (2 * RBF()).on("t") ** 2], ids=repr)
def test_text_json_and_pickle_keep_a_kernel(kernel):
    assert kmref.parse_kernel(repr(kernel)) == kernel
    assert decode_kernel(json.loads(dumps(kernel))) == kernel
    assert hash(pickle.loads(pickle.dumps(kernel))) == hash(kernel)


def test_names_follow_a_frame_whose_columns_moved():
    kernel, moved = RBF([0.5, 2.0]).on(["v", "t"]), FRAME[["v", "u", "t"]]
    fit = kmref.fit_ridge(kernel, FRAME, X[:, 1], ridge=0.1)
    assert np.array_equal(fit.kernel(moved), kernel(FRAME)) and repr(fit.kernel) == repr(kernel)
    assert np.array_equal(fit.predict(X), fit.predict(FRAME))
    phi = kmref.random_fourier(fit.kernel, dims=3, features=8, rng=0)
    with pytest.raises(ValueError, match="in a new order"):
        phi(moved)


def test_fourier_features_of_a_kernel_on_columns():
    kernel = RBF([0.5, 2.0]).on([2, 0]) * Matern(1.5).on(0).named("a") + RBF().on(1)
    features = kmref.random_fourier(kernel, dims=3, features=40_000, rng=0)(X)
    assert np.abs(features @ features.T - kernel(X)).max() < 0.05


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RBF().on([]), "at least one column"),
        (lambda: RBF().on([0, 0]), "each once"),
        (lambda: RBF().on([0, "t"]), "all positions"),
        (lambda: RBF().on([True, False]), "all positions"),
        (lambda: RBF([1, 2]).on(0), "1 columns but 2 lengthscales"),
        (lambda: RBF(pd.Series({"t": 1.0, "u": 2.0})).on(["u", "t"]), "parameters are for"),
        (lambda: RBF().on(3)(X), "needs at least 4"),
        (lambda: RBF().on("t")(X), "by name: pass a data frame"),
        (lambda: RBF().on("w")(FRAME), "no column named 'w'"),
        (lambda: kmref.random_fourier(RBF().on("t"), dims=3, features=2, rng=0), "for_columns"),
        (lambda: kmref.CosineSimilarity().on(0)([[0.0, 1.0]]), "zero vector"),
        (lambda: RBF().named("a.b"), "one word"),
        (lambda: RBF().named("a") + RBF(2).named("a"), "two parameters are named a.lengthscale"),
        (lambda: RBF() + RBF(2).named("left"), "two parameters are named left.lengthscale"),
        (lambda: Precomputed(np.ones((2, 3))), "square"),
        (lambda: Precomputed([[1, 0.5], [0.4, 1]]), "not symmetric"),
        (lambda: Precomputed([[np.nan]]), "NaN"),
        (lambda: Precomputed(B)([0, 2]), "at most 1"),
        (lambda: Precomputed(B)([-1]), "at least 0"),
        (lambda: Precomputed(B)([0.5]), "whole numbers"),
        (lambda: Precomputed(B)(B), "has 2 columns"),
        (lambda: Precomputed(B).on([0, 1]), "at most 1"),
        (lambda: TWO_OUTPUTS([[0.5, 0.5]]), r"whole numbers in the columns \[1\]"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_name_holds_wherever_the_kernel_stands():
    season = Periodic(1.3, 0.8).named("season")
    kernel = RBF(3.0) + 2 * (season * Linear()).normalized()
    assert list(kernel.parameters) == [
        *("left.lengthscale", "right.scale", "season.period", "season.lengthscale")
    ]
    changed = kernel.with_parameters({"season.period": 2.0})
    assert changed == RBF(3.0) + 2 * (Periodic(2.0, 0.8).named("season") * Linear()).normalized()
    plain = RBF(3.0) + 2 * (Periodic(1.3, 0.8) * Linear()).normalized()
    assert np.array_equal(kmref.kernel_gradient(kernel, X), kmref.kernel_gradient(plain, X))
    fit = kmref.fit_gp(kernel, X, X[:, 0], noise_variance=0.1)
    assert list(kmref.likelihood_gradient(fit)) == [*kernel.parameters, "noise_variance"]


def test_tuning_finds_a_named_period_on_a_named_column_of_its_own_scale():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"depth": rng.uniform(0, 1e4, 60), "day": rng.uniform(0, 30, 60)})
    y = np.sin(2 * np.pi * frame["day"] / 7) + frame["depth"] / 1e4 + rng.normal(0, 0.05, 60)
    kernel = Periodic(3.0).on("day").named("season") + RBF([1.0]).on("depth").named("trend")
    fit = kmref.tune_gp(kernel, frame, y, noise_variance=0.1, bounds={"season.period": (2, 10)})
    assert fit.kernel.parameters["season.period"] == pytest.approx(7, rel=0.01)
    assert fit.kernel.parameters["trend.lengthscale[0]"] > 3e3


def test_a_matrix_is_copied_and_knows_whether_it_is_definite():
    K = B.copy()
    kernel = Precomputed(K)
    K[0, 0] = 5
    assert kernel([1, 0], [0]).tolist() == [[0.6], [2.0]] and kernel.is_definite
    assert not (Precomputed([[1, 2], [2, 1]]) * RBF()).is_definite
    assert Precomputed((X @ X.T).astype(np.float32)).is_definite
    assert repr(Precomputed(np.eye(1000))) == "Precomputed(<1,000 × 1,000 matrix>)"


def test_the_checker_draws_for_each_column_and_sees_a_swap():
    def mine(kernel, X, Z, column=0):
        outputs = B[np.ix_(X[:, 1].astype(int), Z[:, 1].astype(int))]
        return outputs * Matern(2.5, 0.7)(X[:, column], Z[:, column])

    assert kmref.check(mine, TWO_OUTPUTS, max_rows=8).verdict == "right"
    assert kmref.check(lambda k, X, Z: mine(k, X, Z, 1), TWO_OUTPUTS).verdict == "wrong"


@pytest.mark.calibration
def test_the_checker_judges_gradients_on_columns():
    report = kmref.check(kmref.kernel_gradient, MIXED, operation="gradient", dims=3, max_rows=8)
    assert report.verdict == "right"


def test_a_second_name_replaces_the_first():
    assert list(RBF().named("a").named("b").parameters) == ["b.lengthscale"]
