"""The SVM at a gap of 1e-10 beside libsvm at its default tolerance, and the perceptron."""

from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.svm import SVC

import kmref
from benchmarks.harness import Row


def _data(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """A wavy boundary with overlapping classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, np.where(np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n) / 2 > 0, 1.0, -1.0)


def _problems() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for n, d in [(20, 2), (200, 5), (1000, 5), (4000, 2), (4000, 10), (4000, 50)]:
        yield f"n = {n:,}, d = {d}", *_data(n, d)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield "breast cancer, standardised", (X - X.mean(axis=0)) / X.std(axis=0), y
    X, y = datasets.load_digits(return_X_y=True)
    yield "digits, odd against even", (X - X.mean()) / X.std(), y % 2


def _svm(name: str, X: np.ndarray, y: np.ndarray, C: float) -> Row:
    kernel = kmref.RBF.from_gamma(gamma := 1 / X.shape[1])

    def differ(ours, theirs) -> float:
        return float(np.abs(ours.decision(X[:200]) - theirs.decision_function(X[:200])).max())

    return Row(
        f"SVM, {name}, C = {C:g}",
        lambda: kmref.fit_svm(kernel, X, y, C),
        {"libsvm": lambda: SVC(C=C, gamma=gamma).fit(X, y)},
        agreement=0.05,  # libsvm stops at a KKT violation of 1e-3
        differ=differ,
    )


def rows() -> Iterator[Row]:
    for problem in _problems():
        for C in (1, 100):
            yield _svm(*problem, C)
    X, y = _data(4000, 10)
    yield Row(
        "perceptron, n = 4,000, d = 10, 10 epochs",
        lambda: kmref.fit_perceptron(kmref.RBF.from_gamma(0.1), X, y, 10),
        {},
    )
