"""The estimators keep scikit-learn's rules: its checks, parameters, frames and searches."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import kernels
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

import kmref
from kmref import RBF, Linear, Matern, Periodic, Precomputed, estimators
from kmref.estimators import SVC, KernelPCA, KernelRidge, Nystroem, RandomFourier
from tests.peak import with_peak

KINDS = [getattr(estimators, name) for name in estimators.__all__]
TRANSFORMERS = [KernelPCA, Nystroem, RandomFourier]
X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.sin(2 * X[:, 1])
LABELS = (Y > 0).astype(int)
FRAME = pd.DataFrame(X, columns=["height", "age", "weight"])

each = pytest.mark.parametrize("kind", KINDS)


def seeded(kind, kernel):
    model = kind(kernel)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def output(model, points):
    names = "transform", "predict_proba", "decision_function", "predict"
    return next(getattr(model, name) for name in names if hasattr(model, name))(points)


@each
def test_scikit_learns_checks_pass(kind):
    results = checks.check_estimator(kind(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 40
    checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.calibration
@pytest.mark.parametrize(
    "model",
    [
        KernelRidge(2.0 * Matern(1.5) + Linear(), trend="constant"),
        estimators.GaussianProcessRegressor(1.0 * RBF(), tune=True, normalize_y=True),
        estimators.GaussianProcessClassifier(1.0 * RBF(), tune=True),
        SVC(Matern(2.5).named("smooth"), C=10.0),
        KernelPCA(Linear(), n_components=2),
        Nystroem(landmarks="uniform"),
        RandomFourier(Matern(1.5), form="phase", orthogonal=True),
    ],
    ids=repr,
)
def test_they_pass_with_other_arguments(model):
    assert checks.check_estimator(model, on_skip=None)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("kind", TRANSFORMERS)
def test_a_transformer_names_its_output(kind):
    for check in (
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
    ):
        check(kind.__name__, kind())
    frame = FRAME.set_index(np.arange(100, 140))
    found = kind(n_components=2).set_output(transform="pandas").fit_transform(frame)
    assert list(found.columns) == [f"{kind.__name__.lower()}{k}" for k in (0, 1)]
    assert found.index.equals(frame.index)


@each
def test_a_kernel_finds_its_columns_by_name(kind):
    named = seeded(kind, RBF(0.7).on(["age"])).fit(FRAME, LABELS)
    expected = output(seeded(kind, RBF(0.7).on([1])).fit(X, LABELS), X)
    assert np.array_equal(output(named, FRAME), expected)
    assert np.allclose(output(pickle.loads(pickle.dumps(named)), FRAME), expected, atol=1e-6)
    assert named.kernel == RBF(0.7).on(["age"])
    with pytest.raises(ValueError, match="same order"):
        output(named, FRAME[["age", "height", "weight"]])
    with pytest.raises(ValueError, match="by name"):
        clone(named).fit(X, LABELS)


@each
def test_lengthscales_for_other_columns_are_refused(kind):
    lengths = pd.Series({"age": 1.0, "height": 2.0, "weight": 3.0})
    with pytest.raises(ValueError, match="same order"):
        kind(RBF(lengths)).fit(FRAME, LABELS)
    assert len(output(kind(RBF(lengths[FRAME.columns])).fit(FRAME, LABELS), FRAME)) == 40


def test_landmarks_with_other_columns_are_refused():
    with pytest.raises(ValueError, match="landmarks has the columns"):
        Nystroem(landmarks=FRAME.iloc[:3, ::-1]).fit(FRAME)
    assert np.array_equal(Nystroem(landmarks=FRAME[:1]).fit(FRAME).components_, X[:1])


def test_every_field_of_a_kernel_is_a_parameter():
    kernel = 2.0 * Matern(1.5, [1.0, 2.0]).on([0, 1]) + Periodic(7.0).on("day").named("week") ** 2
    fields = {k: v for k, v in KernelRidge(kernel).get_params().items() if "__" in k}
    assert fields == {
        "kernel__left__scale": 2.0,
        "kernel__left__kernel__nu": 1.5,
        "kernel__left__kernel__lengthscale": (1.0, 2.0),
        "kernel__week__period": 7.0,
        "kernel__week__lengthscale": 1.0,
        "kernel__right__exponent": 2,
    }
    model = KernelRidge(kernel)
    assert model.set_params(**model.get_params()).kernel is kernel
    model.set_params(kernel__nu=0.5, kernel__kernel__lengthscale=3, kernel__week__period=5.0)
    assert model.kernel == (
        2.0 * Matern(0.5, 3.0).on([0, 1]) + Periodic(5.0).on("day").named("week") ** 2
    )
    assert kernel.parameters["week.period"] == 7.0


def test_a_field_is_set_on_the_kernel_that_comes_with_it():
    model = KernelRidge().set_params(kernel__nu=0.5, kernel=Matern(2.5), alpha=3.0)
    assert repr(model) == "KernelRidge(alpha=3.0, kernel=Matern(nu=0.5, lengthscale=1.0))"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel__lengthscale": 2.0}, "could be any of .*left__lengthscale.*right__lengthscale"),
        ({"kernel__scale": 2.0}, "Invalid parameter 'kernel__scale'.*kernel__right__nu"),
        ({"kernel__nu": 0.5, "kernel__right__nu": 1.5}, "name the same parameter"),
        ({"kernel__left__lengthscale": -1.0}, "lengthscale must be positive"),
        ({"kernel__nu": 0.5, "gamma": 1.0}, "Invalid parameter 'gamma'"),
    ],
)
def test_a_wrong_parameter_is_refused_and_changes_nothing(changes, message):
    model = KernelRidge(kernel := RBF() + Matern(2.5))
    with pytest.raises(ValueError, match=message):
        model.set_params(**changes)
    assert model.kernel is kernel


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (KernelRidge("rbf"), TypeError, "kernel must be a kmref kernel"),
        (KernelRidge(kernels.RBF()), TypeError, "kernel is scikit-learn's RBF"),
        (SVC("precomputed"), TypeError, "kmref.Precomputed"),
        (KernelRidge(alpha=-1), ValueError, "alpha must be 0 or more"),
        (SVC(tol=0), ValueError, "tol"),
        (SVC(decision_function_shape="ova"), ValueError, "'ovr' or 'ovo'"),
        (KernelPCA(n_components=0.5), ValueError, "n_components must be a whole number"),
        (Nystroem(n_components=0), ValueError, "n_components must be a whole number"),
        (Nystroem(random_state=-1), ValueError, "random_state must be a whole number"),
        (RandomFourier(Linear()), ValueError, "no spectral density"),
    ],
    ids=repr,
)
def test_a_wrong_argument_is_named(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(X, LABELS)


@pytest.mark.parametrize("kind", [SVC, estimators.GaussianProcessClassifier])
def test_one_class_is_too_few(kind):
    with pytest.raises(ValueError, match=r"only one class .* needs two or more"):
        kind().fit(X, 0 * LABELS)


def test_a_fit_that_fails_leaves_no_earlier_one():
    model = KernelRidge().fit(FRAME, Y)
    with pytest.raises(ValueError, match=r"X\[0, 0\] is NaN"):
        model.fit(FRAME.iloc[:, ::-1] * np.nan, Y)
    with pytest.raises(NotFittedError):
        model.predict(FRAME.iloc[:, ::-1])


def test_an_integer_is_never_rounded():
    with pytest.raises(ValueError, match="cannot hold exactly"):
        KernelRidge().fit(np.array([[2**53 + 1], [0]]), [0.0, 1.0])


@pytest.mark.parametrize(
    ("kernel", "name", "jobs"),
    [
        (RBF, "lengthscale", None),
        (lambda length: 2.0 * RBF(length) + Linear(), "lengthscale", None),
        (lambda length: RBF(length).on("age").named("a") * RBF(9.0), "a__lengthscale", 2),
    ],
)
def test_a_search_over_lengthscales_scores_each_as_its_own_model(kernel, name, jobs):
    def pipeline(length):
        scaler = StandardScaler().set_output(transform="pandas")
        return make_pipeline(scaler, KernelRidge(kernel(length), alpha=0.01))

    lengths = [0.01, 1.0, 100.0]
    grid = {f"kernelridge__kernel__{name}": lengths}
    search = GridSearchCV(pipeline(5.0), grid, cv=2, n_jobs=jobs, error_score="raise")
    scores = search.fit(FRAME, Y).cv_results_["mean_test_score"]
    assert np.allclose(
        scores, [cross_val_score(pipeline(v), FRAME, Y, cv=2).mean() for v in lengths]
    )
    assert search.best_estimator_[-1].fit_.kernel.parameters == kernel(1.0).parameters


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not RandomFourier])
def test_a_precomputed_matrix_gives_what_its_kernel_does(kind):
    rows = np.arange(40)[:, None]
    found = output(seeded(kind, Precomputed(RBF()(X))).fit(rows[:30], LABELS[:30]), rows[30:])
    assert np.allclose(found, output(seeded(kind, RBF()).fit(X[:30], LABELS[:30]), X[30:]))


def test_a_precomputed_matrix_is_split_by_row_numbers_and_never_copied():
    kernel = 1.0 * Precomputed(RBF()(X))
    found = cross_val_score(SVC(kernel), np.arange(40)[:, None], LABELS)
    assert np.array_equal(found, cross_val_score(SVC(), X, LABELS))
    assert clone(SVC(kernel)).set_params(kernel__scale=2.0).kernel.kernel is kernel.kernel


@pytest.mark.parametrize("kind", [Nystroem, RandomFourier])
def test_random_state_takes_each_source(kind):
    def features(source):
        return kind(n_components=4, random_state=source).fit_transform(X)

    assert np.array_equal(features(3), features(np.random.default_rng(3)))
    assert np.array_equal(features(np.random.RandomState(3)), features(np.random.RandomState(3)))
    assert not np.array_equal(features(3), features(4))
    assert not np.array_equal(features(None), features(None))


def test_features_before_a_linear_model_give_kernel_ridge():
    exact = KernelRidge(alpha=0.1).fit(X, Y).predict(X + 0.1)
    for features, within in (Nystroem(), 1e-9), (RandomFourier(n_components=20_000), 0.05):
        model = make_pipeline(features.set_params(random_state=0), Ridge(0.1, fit_intercept=False))
        assert np.allclose(model.fit(X, Y).predict(X + 0.1), exact, rtol=0, atol=within)


def test_the_wrapper_keeps_no_second_copy_of_the_points():
    wide, y = np.random.default_rng(0).normal(size=(20, 10_000)), Y[:20]
    _, plain = with_peak(lambda: kmref.fit_ridge(RBF(100.0), wide, y, ridge=1).predict(wide))
    _, wrapped = with_peak(lambda: KernelRidge(RBF(100.0)).fit(wide, y).predict(wide))
    assert wrapped < plain + wide.nbytes / 10


WITHOUT_SCIKIT_LEARN = """
import pydoc, sys
sys.modules["sklearn"] = None
import kmref
from kmref import *
assert "fit_ridge" in pydoc.render_doc(kmref) and "SVC" in dir(estimators)
estimators.SVC
"""


def test_without_scikit_learn_only_an_estimator_is_refused():
    done = subprocess.run([sys.executable, "-c", WITHOUT_SCIKIT_LEARN], capture_output=True)
    assert done.stderr.decode().splitlines()[-1] == (
        "ImportError: kmref.estimators.SVC needs scikit-learn 1.6 or later: "
        'pip install "scikit-learn>=1.6"'
    )
