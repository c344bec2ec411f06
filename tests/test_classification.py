"""Real data, refusals and the manners of the SVM and the perceptron."""

import json
import pickle
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import Perceptron
from sklearn.svm import SVC

import kmref
from kmref.arithmetic import sqdist
from kmref.linalg import decomposition, rows

FITS = pytest.mark.parametrize("fit", [kmref.fit_svm, kmref.fit_perceptron])
X, y = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]]), np.array([0, 0, 1, 1])


def real_data(name):
    points, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    if name == "digits":
        return points / 16, labels % 2
    return (points - points.mean(0)) / points.std(0), labels


def test_the_worked_perceptron():
    rings = json.loads((Path(__file__).parent / "data/worked_examples.json").read_text())["rings"]
    want = rings["perceptron"]
    kernel = kmref.RBF.from_gamma(want["gamma"])
    fit = kmref.fit_perceptron(kernel, rings["X"], rings["y"], want["epochs"])
    assert fit.mistakes.tolist() == want["mistakes"]
    assert np.repeat(np.arange(len(fit.counts)), fit.counts).tolist() == want["rows_with_count_1"]
    assert fit.predict(rings["X"]).tolist() == rings["y"]


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
@pytest.mark.parametrize(("family", "C"), [("rbf", 1), ("rbf", 100), ("linear", 0.1)])
def test_the_svm_agrees_with_libsvm(name, family, C):
    points, labels = real_data(name)
    kernel = kmref.RBF.from_gamma(0.05) if family == "rbf" else kmref.Linear()
    fit = kmref.fit_svm(kernel, points[50:], labels[50:], C)
    peer = SVC(C=C, kernel=family, gamma=0.05, tol=1e-8).fit(points[50:], labels[50:])
    assert fit.relative_gap <= 1e-10
    assert fit.support.tolist() == sorted(peer.support_)
    assert fit.decision(points) == pytest.approx(peer.decision_function(points), abs=1e-4)
    assert fit.predict(points).tolist() == peer.predict(points).tolist()


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
def test_the_perceptron_agrees_with_sklearn(name):
    points, labels = real_data(name)
    peer = Perceptron(fit_intercept=False, shuffle=False, tol=None, max_iter=5).fit(points, labels)
    fit = kmref.fit_perceptron(kmref.Linear(), points, labels, 5)
    assert fit.decision(points) == pytest.approx(peer.decision_function(points), abs=1e-9)


def test_unscaled_columns_give_what_float64_can_resolve():
    fit = kmref.fit_svm(kmref.Linear(), *datasets.load_breast_cancer(return_X_y=True), C=1)
    assert fit.relative_gap < 1e-6


@pytest.mark.parametrize("kernel", [kmref.RBF(), kmref.Linear(), kmref.Constant(0)], ids=str)
def test_one_point_with_both_labels(kernel):
    fit = kmref.fit_svm(kernel, np.ones((7, 2)), [1, 1, 1, 1, 1, 0, 0], C=1e3)
    assert (fit.dual_objective, fit.bias) == pytest.approx((4e3, 1))


@FITS
def test_a_fit_keeps_its_own_frozen_data(fit):
    points = X.copy()
    found = fit(kmref.RBF(), points, y)
    before = found.decision(X)
    points[:] = 0
    assert pickle.loads(pickle.dumps(found)).decision(X).tolist() == before.tolist()
    arrays = [value for value in vars(found).values() if isinstance(value, np.ndarray)]
    assert not any(array.flags.writeable for array in arrays)
    assert found.decision(np.empty((0, 2))).shape == (0,)


@FITS
def test_frames(fit):
    frame = pd.DataFrame(X, columns=["a", "b"])
    found = fit(kmref.RBF(), frame, pd.Series(list("xxyy")))
    assert found.predict(frame).tolist() == list("xxyy")
    with pytest.raises(ValueError, match="columns"):
        found.predict(frame[["b", "a"]])


@FITS
@pytest.mark.parametrize(
    ("points", "labels", "message"),
    [
        (X, [1, 1, 1, 1], "one class"),
        (X, [0, 1, np.nan, 0], r"y\[2\] is missing"),
        (X, [0, 1], "length 2"),
        (X[:0], [], "no rows"),
    ],
)
def test_bad_data(fit, points, labels, message):
    with pytest.raises(ValueError, match=message):
        fit(kmref.RBF(), points, labels)


@pytest.mark.parametrize(
    ("fit", "name", "values"),
    [
        (kmref.fit_svm, "C", [0, -1, np.inf, np.nan, 1e301]),
        (kmref.fit_svm, "tolerance", [0, 1]),
        (kmref.fit_perceptron, "epochs", [0, 2.5, 10**15]),
    ],
)
def test_bad_options(fit, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            fit(kmref.RBF(), X, y, **{name: value})


@pytest.mark.parametrize(("offset", "C"), [(1e9, 1), (0, 1e18), (0, 1e300)])
def test_margins_lost_in_rounding_are_refused(offset, C):
    with pytest.raises(kmref.PrecisionError, match="lower C, or centre"):
        kmref.fit_svm(kmref.Linear(), np.arange(6.0) / 7 + offset, [0, 1, 0, 1, 0, 1], C)


def test_a_hard_margin_between_points_at_0_is_refused():
    with pytest.raises(kmref.PrecisionError, match="lower C"):
        kmref.fit_svm(kmref.Linear(), [0, 0, -1, -3], [1, 0, 1, 0], C=1e60)


def test_a_solver_that_only_creeps_raises(monkeypatch):
    monkeypatch.setattr(rows, "_WHOLE", 0)
    monkeypatch.setattr(decomposition, "_solved_for", lambda point, *_: point.a + (y - 0.5) * 1e-9)
    with pytest.raises(kmref.ConvergenceError, match="KKT"):
        kmref.fit_svm(kmref.RBF(), X, y)


def test_a_solver_that_cannot_move_is_refused(monkeypatch):
    monkeypatch.setattr(rows, "_WHOLE", 0)
    monkeypatch.setattr(decomposition, "_solved_for", lambda point, *_: point.a)
    with pytest.raises(kmref.PrecisionError, match="cannot resolve"):
        kmref.fit_svm(kmref.RBF(), X, y)


def test_too_many_free_support_vectors_are_refused(monkeypatch):
    monkeypatch.setattr("kmref.runtime.memory.available_memory", lambda: 10**7)
    with pytest.raises(kmref.TooLargeError, match="widen the kernel"):
        kmref.fit_svm(kmref.RBF(0.01), np.arange(2000), np.arange(2000) % 3 == 0, C=10)


def test_a_formula_with_negative_curvature_is_refused():
    @dataclass(frozen=True)
    class Plateau(kmref.Kernel):
        lengthscale: float = 1.0

        @staticmethod
        def formula(x, z, lengthscale):
            return 1 / (1 + sqdist(x, z, lengthscale) ** 8)

    rng = np.random.default_rng(0)
    with pytest.raises(kmref.ConvergenceError, match="positive semidefinite"):
        kmref.fit_svm(Plateau(), rng.normal(size=(200, 3)), rng.random(200) < 0.5, C=1e3)


def test_a_users_kernel_of_low_rank_is_not_taken_for_indefinite():
    class Mine(kmref.Linear):
        pass

    points = np.random.default_rng(0).normal(size=(300, 2)) * [1, 1e3]
    assert kmref.fit_svm(Mine(), points, points[:, 0] > 0).relative_gap < 1e-6


def test_a_perceptron_without_signs_is_refused():
    with pytest.raises(kmref.PrecisionError, match="underflows"):
        kmref.fit_perceptron(kmref.Linear(), X * 1e-170, y)
    assert kmref.fit_perceptron(kmref.Linear(), 0 * X, y, 2).mistakes.tolist() == [4, 4]


def test_many_rows_do_not_need_the_matrix(monkeypatch):
    monkeypatch.setattr("kmref.linalg.rows._MOST_BYTES", 2**23)
    points = np.random.default_rng(0).normal(size=(30_000, 2))
    points[:, 0] += np.sign(points[:, 0]) / 2
    tracemalloc.start()
    fit = kmref.fit_svm(kmref.RBF(2.0), points, points[:, 0] > 0, C=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.relative_gap <= 1e-10
    assert peak < 4e7


def test_the_certificate_covers_coefficients_that_are_not_feasible():
    fit = kmref.fit_svm(kmref.Linear(), [-1.0, 1.0], [0, 1], C=0.25)
    for coef, primal in [([-0.5, 0.5], 0.5), ([0.0, 0.25], 0.40625), ([0.0, 0.0], 0.5)]:
        gap = kmref.exact.duality_gap(replace(fit, coef=np.array(coef)))
        assert primal - fit.dual_objective <= gap <= primal + 1e-15
    with pytest.raises(TypeError, match="fit_svm"):
        kmref.exact.duality_gap(kmref.fit_perceptron(kmref.Linear(), X, y))


def test_the_reported_gap_does_not_hide_rounding():
    X = 1e6 + np.random.default_rng(0).normal(size=(12, 2))
    for C in (0.1, 1, 10):
        fit = kmref.fit_svm(kmref.Linear(), X / 10, np.arange(12) % 2, C)
        assert kmref.exact.duality_gap(fit) <= 8 * fit.duality_gap + 1e-30 * fit.dual_objective
