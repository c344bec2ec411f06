"""Each estimator beside its namesake in scikit-learn, from a new object through fit to output."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn import decomposition, gaussian_process, kernel_approximation, kernel_ridge, svm
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.gaussian_process import kernels
from sklearn.model_selection import GridSearchCV

import kmref
from benchmarks.harness import Row
from kmref import estimators

_DIMS = 10
_LIBSVM = 0.05  # it stops at a KKT violation of 1e-3
_KERNEL = kmref.RBF.from_gamma(_GAMMA := 1 / _DIMS)
_THEIR_KERNEL = kernels.RBF(_KERNEL.lengthscale)


def _products(model, Z: np.ndarray) -> np.ndarray:
    """Features differ between the two sides, and their inner products estimate one matrix."""
    some = model.transform(Z)[:20]
    return some @ some.T


def _rows_of(n: int, features: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(2, n, _DIMS))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n) / 2

    def row(ours, theirs, target, output: Callable, agreement: float = 1e-9) -> Row:
        peer = "libsvm" if type(theirs).__module__.startswith("sklearn.svm") else "scikit-learn"
        return Row(
            f"estimators.{type(ours).__name__}, n = {n:,}",
            lambda: output(clone(ours).fit(X, target), Z),
            {peer: lambda: output(clone(theirs).fit(X, target), Z)},
            agreement=agreement,
        )

    yield row(
        estimators.KernelRidge(_KERNEL),
        kernel_ridge.KernelRidge(kernel="rbf", gamma=_GAMMA),
        y,
        lambda model, Z: model.predict(Z),
    )
    yield row(
        estimators.GaussianProcessRegressor(_KERNEL, noise_variance=0.1),
        gaussian_process.GaussianProcessRegressor(_THEIR_KERNEL, alpha=0.1, optimizer=None),
        y,
        lambda model, Z: model.predict(Z, return_std=True),
    )
    yield row(
        estimators.GaussianProcessClassifier(_KERNEL),
        gaussian_process.GaussianProcessClassifier(_THEIR_KERNEL, optimizer=None),
        y > 0,
        lambda model, Z: model.predict_proba(Z),
        1e-3,  # it approximates the logistic by five error functions
    )
    for name, target, output in [
        ("SVC", y > 0, lambda model, Z: model.decision_function(Z)),
        ("SVR", y, lambda model, Z: model.predict(Z)),
        ("OneClassSVM", None, lambda model, Z: model.decision_function(Z)),
    ]:
        ours, theirs = getattr(estimators, name)(_KERNEL), getattr(svm, name)(gamma=_GAMMA)
        yield row(ours, theirs, target, output, _LIBSVM)
    yield row(
        estimators.KernelPCA(_KERNEL, n_components=5),
        decomposition.KernelPCA(5, kernel="rbf", gamma=_GAMMA, random_state=0),
        None,
        lambda model, Z: model.transform(Z),
        1e-6,
    )
    options = {"n_components": features, "random_state": 0}
    nystroem = row(
        estimators.Nystroem(_KERNEL, **options),
        kernel_approximation.Nystroem(gamma=_GAMMA, **options),
        None,
        lambda model, Z: model.transform(Z),
    )
    # Each side draws its own landmarks, so they agree only on the share of the trace they keep.
    yield replace(nystroem, differ=lambda A, B: 1 - np.vdot(A, A) / np.vdot(B, B), agreement=0.05)
    yield row(
        estimators.RandomFourier(_KERNEL, **options),
        kernel_approximation.RBFSampler(gamma=_GAMMA, **options),
        None,
        _products,
        6 / features**0.5,
    )


def _search() -> Row:
    X, y = (each[:898] for each in load_digits(return_X_y=True))
    lengths = np.array([10.0, 30.0, 90.0])

    def scores(model, grid: dict) -> np.ndarray:
        return GridSearchCV(model, grid, cv=3).fit(X, y).cv_results_["mean_test_score"]

    return Row(
        "estimators.SVC, a grid search on 898 digits",
        lambda: scores(estimators.SVC(C=10), {"kernel__lengthscale": lengths}),
        {"libsvm": lambda: scores(svm.SVC(C=10), {"gamma": 0.5 / lengths**2})},
        agreement=0.01,
    )


def rows() -> Iterator[Row]:
    yield from _rows_of(100, features=100)
    yield from _rows_of(3000, features=500)
    yield _search()
