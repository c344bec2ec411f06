"""The ν-SVM, SVR, the one-class SVM, weights and several classes, beside libsvm and by hand."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import kmref
from kmref import RBF, Linear, exact
from kmref.linalg import rows
from kmref.subjects.libraries.scikit_learn import svm_precomputed
from tests.test_classification_solvers import noisy

X, Y = noisy(40, 2)
FITS = {
    "svm": lambda X, **options: kmref.fit_svm(RBF(), X, Y, **options),
    "classes": lambda X, **options: kmref.fit_svm(RBF(), X, np.arange(40) % 3, **options),
    "nu_svm": lambda X, **options: kmref.fit_nu_svm(RBF(), X, Y, **options),
    "svr": lambda X, **options: kmref.fit_svr(RBF(), X, Y, **options),
    "one_class": lambda X, **options: kmref.fit_one_class(RBF(), X, **options),
}
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def same(ours, theirs):
    """libsvm keeps K in float32."""
    return ours == pytest.approx(theirs, abs=2e-4 * np.abs(theirs).max())


def test_the_published_871_of_899_digits():
    """scikit-learn's example "Recognizing hand-written digits"."""
    points, labels = datasets.load_digits(return_X_y=True)
    fit = kmref.fit_svm(RBF.from_gamma(0.001), points[:898], labels[:898])
    assert np.count_nonzero(fit.predict(points[898:]) == labels[898:]) == 871
    peer = SVC(gamma=0.001, tol=1e-8, decision_function_shape="ovo").fit(points[:898], labels[:898])
    assert same(fit.decision(points), peer.decision_function(points))
    assert fit.predict(points).tolist() == peer.predict(points).tolist()
    assert fit.support.tolist() == sorted(peer.support_)
    assert same(fit.bias, peer.intercept_)


@pytest.mark.parametrize("whole", [0, 1e5, 1e9], ids=["by rows", "by pairs", "at once"])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_machine_agrees_with_libsvm(weighted, whole, monkeypatch):
    monkeypatch.setattr(rows, "_WHOLE", whole)
    points, y = noisy(450 if whole != 1e5 else 90, 3)
    height, k = np.sin(2 * points[:, 0]) + y / 3 + 5, RBF.from_gamma(0.4)
    w = np.random.default_rng(1).choice([0, 0.1, 1, 2.5], len(y)) if weighted else None
    bands = np.array(list("cab"))[height.argsort().argsort() * 3 // len(y)]
    ovo = {"decision_function_shape": "ovo"}
    for ours, theirs, labels in [
        (kmref.fit_svm(k, points, y, 3, weights=w), SVC(C=3), y),
        (kmref.fit_svm(k, points, bands, 3, weights=w), SVC(C=3, **ovo), bands),
        (kmref.fit_nu_svm(k, points, y, 0.6, weights=w), NuSVC(nu=0.6), y),
        (kmref.fit_nu_svm(k, points, bands, 0.6, weights=w), NuSVC(nu=0.6, **ovo), bands),
        (kmref.fit_svr(k, points, height, 2, 0.2, weights=w), SVR(C=2, epsilon=0.2), height),
        (kmref.fit_one_class(k, points, 0.213, weights=w), OneClassSVM(nu=0.213), None),
    ]:
        theirs.set_params(gamma=0.4, tol=1e-7).fit(points, labels, sample_weight=w)
        assert ours.relative_gap <= 1e-10
        assert same(ours(points), getattr(theirs, "decision_function", theirs.predict)(points))


def test_a_weight_of_0_shifts_the_rows_in_sklearn_and_not_here():
    K = kmref.Precomputed(np.outer([5, -1, 1, 2], [5, -1, 1, 2]))
    fit = kmref.fit_svm(K, [0, 1, 2], [1, -1, 1], C=10, weights=[0, 1, 1])
    assert fit.decision([3]) == pytest.approx([2], rel=1e-14)
    assert fit.support.tolist() == [1, 2]
    facts = {"internal_dtype": "float32", "weights": True, "max_rows": 8}
    report = kmref.check(svm_precomputed, "linear", operation="svm", **facts)
    assert report.verdict == "wrong"
    assert "rows of weight 0" in report.suspect


def test_a_class_without_weight_is_missing():
    labels = np.arange(40) % 4
    assert kmref.fit_svm(RBF(), X, labels, weights=labels != 1).classes.tolist() == [0, 2, 3]
    two = kmref.fit_svm(RBF(), X, labels, weights=labels % 2)
    assert two(X) == pytest.approx(kmref.fit_svm(RBF(), X[1::2], labels[1::2])(X), abs=1e-12)
    with pytest.raises(ValueError, match=r"the weights leave only one class \(3\)"):
        kmref.fit_svm(RBF(), X, labels, weights=labels == 3)


def test_by_hand():
    svr = kmref.fit_svr(Linear(), [0.0, 1, 2], [0, 2, 4], C=10, epsilon=0.5)
    assert svr.predict([0, 2]) == pytest.approx([0.5, 3.5], rel=1e-14)
    assert (svr.dual_objective, svr.primal_objective) == pytest.approx((9 / 8, 9 / 8), rel=1e-14)
    one = kmref.fit_one_class(Linear(), [1.0, 2, 3, 4], nu=0.375)
    assert (*one.coef, one.bias) == pytest.approx([1, 0.5, 0, 0, -4], rel=1e-12)
    assert one.predict([1, 2, 3]).tolist() == [-1, 1, 1]
    nu = kmref.fit_nu_svm(Linear(), [1.0, 5, 9], ["no", "yes", "yes"], nu=0.5)
    assert (*nu.decision([1, 5]), nu.C) == pytest.approx([-1, 1, 1 / 6], rel=1e-14)


def test_svr_where_the_tube_holds_every_row():
    fit = kmref.fit_svr(RBF(), [0, 1, 2], [3, 4, 3.2], epsilon=5)
    assert (fit.predict([7]).tolist(), fit.support.size, fit.relative_gap) == ([3.5], 0, 0)
    assert exact.duality_gap(fit) < 1e-300
    assert kmref.fit_svr(RBF(), [0], [7], epsilon=0).predict([1]).tolist() == [7]


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-600, 0), (2.0**600, 0), (1, 2.0**40)])
def test_svr_follows_the_scale_and_offset_of_y(scale, offset):
    y = np.round(X[:, 0] * 64) / 64
    moved = kmref.fit_svr(RBF(), X, scale * y + offset, 3 * scale, scale / 8)
    assert moved.coef / scale == pytest.approx(kmref.fit_svr(RBF(), X, y, 3, 1 / 8).coef, abs=1e-12)


def test_an_outlier_in_y_counts_the_same_however_far_it_is():
    points, y = noisy(900, 2)
    near, far = (kmref.fit_svr(RBF(), points, np.append(y[1:], v)) for v in (1e3, 1e15))
    assert far.predict(points) == pytest.approx(near.predict(points), abs=1e-10)


def test_a_wide_kernel_still_finds_the_outliers():
    wide, wider = (kmref.fit_one_class(RBF(scale), X, 0.21) for scale in (1e3, 1e5))
    assert wide.support.tolist() == wider.support.tolist()


@pytest.mark.parametrize("tolerance", [1e-10, 0.1])
@pytest.mark.parametrize("name", ["nu_svm", "svr", "one_class"])
def test_the_certified_gap_covers_the_distance_to_the_optimum_in_mpmath(name, tolerance):
    fit, best = FITS[name](X[:, 0] * 9, tolerance=tolerance), FITS[name](X[:, 0] * 9)
    with mpmath.workprec(200):
        x, a = (np.array([mpmath.mpf(v) for v in values]) for values in (fit.X[:, 0], fit.coef))
        Ka = np.array([[mpmath.exp(-((p - q) ** 2) / 2) for q in x] for p in x]) @ a
        f = Ka + fit.bias
        losses = {
            "nu_svm": lambda: fit.C * np.maximum(1 - Y * f, 0).sum(),
            "svr": lambda: np.maximum(abs(Y - f) - 0.1, 0).sum(),
            "one_class": lambda: np.maximum(-f, 0).sum() + 20 * mpmath.mpf(fit.bias),
        }
        primal = float(a @ Ka / 2 + losses[name]())
    assert fit.primal_objective == pytest.approx(primal, rel=1e-12)
    assert fit.relative_gap <= tolerance
    gap, size = exact.duality_gap(fit), abs(primal)
    assert gap == pytest.approx(primal - fit.dual_objective, abs=1e-12 * size)
    assert name == "nu_svm" or primal - best.primal_objective <= gap + 1e-12 * size


@each_fit
def test_a_fit_is_frozen_and_keeps_to_its_columns(fit):
    frame = pd.DataFrame(X, columns=["a", "b"])
    found = fit(frame, weights=pd.Series(np.arange(40) % 5 + 1))
    assert pickle.loads(pickle.dumps(found)).predict(X).tolist() == found.predict(frame).tolist()
    assert len(found.predict(X[:0])) == len(found(X[:0])) == 0
    for each in found, *getattr(found, "machines", ()):
        arrays = [value for value in vars(each).values() if isinstance(value, np.ndarray)]
        assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(ValueError, match="columns"):
        found.predict(frame[["b", "a"]])
    assert 0 <= exact.duality_gap(found) <= 1e-10 * abs(found.dual_objective)


@each_fit
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (-np.ones(40), r"weights\[0\] is -1"),
        (np.zeros(40), "every weight is 0"),
        (np.ones(39), "length 39"),
        (np.full(40, np.nan), "NaN"),
        (np.full(40, 1e308), "rescale"),
    ],
)
def test_bad_weights(fit, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(X, weights=weights)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.fit_nu_svm(RBF(), X, np.arange(40) < 4, 0.3), "infeasible.*at most 0.2,"),
        (lambda: kmref.fit_nu_svm(Linear(), X, np.arange(40) % 2, 0.1), "margin.*raise nu"),
        (lambda: kmref.fit_one_class(RBF(), X, 1.5), "nu is a share"),
        (lambda: kmref.fit_one_class(RBF(), X, 0), "nu must be positive"),
        (lambda: kmref.fit_one_class(Linear(), X), "w may be 0"),
        (lambda: kmref.fit_one_class(RBF(1e9), X), "rounding swamps f"),
        (lambda: kmref.fit_svr(RBF(), X, Y, epsilon=-1), "epsilon must be 0 or more"),
        (lambda: kmref.fit_svr(RBF(), X, X), "one number per point"),
        (lambda: kmref.fit_svr(Linear(), X + 1e9, Y), "centre and rescale X"),
        (lambda: kmref.fit_svr(RBF(), [0, 1], [-1e308, 1e308]), "rescale y"),
        (lambda: kmref.fit_svm(RBF(), X, X[:, 0]), "use fit_svr"),
        (lambda: kmref.fit_svm(RBF(), *[np.arange(10**5)] * 2), "merge some of the classes"),
        (lambda: kmref.fit_perceptron(RBF(), X, np.arange(40) % 3), "3 classes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_labels_without_an_order_and_a_tied_vote():
    labels = ["b", 1, None.__class__, "b", 1, None.__class__]
    assert kmref.fit_svm(RBF(), [0, 9, 18] * 2, labels).predict([0, 9, 18]).tolist() == labels[:3]
    # Each f is exactly 0 here, so each pair votes for its second class.
    fit = kmref.fit_svm(Linear(), np.zeros(3), [5, 6, 7])
    assert (fit.pairs, fit.predict([0]).tolist()) == ([(5, 6), (5, 7), (6, 7)], [7])
