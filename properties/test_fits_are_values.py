"""A fit is a function of its data, and not of how they are labelled, stacked or stored."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmref
from kmref import RBF, Linear, exact
from kmref.testing import assert_close
from properties import fewer
from properties.test_singular import refuses

seeds, k = st.integers(0, 999), 2 * RBF((0.8, 1.5))


def on_features(k, X, y, ridge):
    return kmref.fit_feature_ridge(kmref.nystrom(k, X, rank=4, rng=0), X, y, ridge=ridge)


def regressors():
    """Each fit, and the name of its prediction."""
    return {
        "ridge": (partial(kmref.fit_ridge, ridge=0.3), "predict"),
        "certified ridge": (partial(exact.fit_ridge, ridge=0.3), "predict"),
        "gp": (partial(kmref.fit_gp, noise_variance=0.3, mean=1.0), "mean"),
        "certified gp": (partial(exact.fit_gp, noise_variance=0.3), "mean"),
        "iterative": (partial(kmref.fit_ridge_cg, ridge=0.3, rng=0, tol=1e-12), "predict"),
        "features": (partial(on_features, ridge=0.3), "predict"),
    }


def classifiers():
    return {
        "svm": kmref.fit_svm,
        "nu-svm": partial(kmref.fit_nu_svm, nu=0.5),
        "perceptron": kmref.fit_perceptron,
        "least squares": partial(kmref.fit_least_squares_classifier, ridge=0.3),
        "linear": lambda k, X, y: kmref.fit_linear_classifier(X, y),
        "gp": kmref.fit_gp_classifier,
        "certified gp": exact.fit_gp_classifier,
    }


@pytest.mark.parametrize("method", regressors())
@fewer(12)
@given(seed=seeds)
def test_each_column_of_targets_is_fitted_on_its_own(method, seed):
    (X, Y, Z), (fit, output) = (
        np.random.default_rng(seed).normal(size=(3, 7, 2)),
        regressors()[method],
    )
    together = getattr(pickle.loads(pickle.dumps(fit(k, X, Y))), output)(Z)
    alone = [getattr(fit(k, X, y), output)(Z) for y in Y.T]
    assert_close(together.T, alone, within=1e-9)


@pytest.mark.parametrize("method", classifiers())
@fewer(12)
@given(seed=seeds)
def test_a_classifier_is_indifferent_to_the_names_of_its_labels(method, seed):
    """As long as their order stays. The columns have names here, and may then not be exchanged."""
    (X, Z), fit = np.random.default_rng(seed).normal(size=(2, 8, 2)), classifiers()[method]
    y, names = np.arange(8) % 2, np.array(["cat", "dog"])
    frame, new = (pd.DataFrame(points, columns=["a", "b"]) for points in (X, Z))
    named = pickle.loads(pickle.dumps(fit(k, frame, names[y].tolist())))
    assert named.classes.tolist() == ["cat", "dog"]
    assert (named.predict(new) == names[fit(k, X, y).predict(Z)]).all()
    assert refuses(ValueError, named.predict, new[["b", "a"]])
    assert refuses(ValueError, fit, k, X, np.where(y, np.nan, 1.0))


@fewer(12)
@given(seeds)
def test_a_kernel_on_named_columns_follows_them_through_a_frame(seed):
    X = np.random.default_rng(seed).normal(size=(6, 3))
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    named = RBF(pd.Series({"c": 0.8, "a": 1.5})).on(["c", "a"]) + Linear().on(["b", "c"])
    plain = RBF((0.8, 1.5)).on([2, 0]) + Linear().on([1, 2])
    assert_close(named(frame), plain(X), within=0)
    fit, other = (kmref.fit_ridge(*each, X[:, 0], ridge=1) for each in ((named, frame), (plain, X)))
    assert_close(fit.predict(frame), other.predict(X), within=0)
    assert refuses(ValueError, named, frame[["a", "b"]])
