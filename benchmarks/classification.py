"""The SVMs at a gap of 1e-10 beside libsvm at its default tolerance, and the perceptron."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn import datasets
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import kmref
from benchmarks.harness import Row

_AGREEMENT = 0.05  # libsvm stops at a KKT violation of 1e-3


def _wave(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n) / 2


def _data(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """A wavy boundary with overlapping classes."""
    X, height = _wave(n, d)
    return X, np.where(height > 0, 1.0, -1.0)


def _bands(n: int, d: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    X, height = _wave(n, d)
    return X, height.argsort().argsort() * classes // n


def _real(name: str) -> tuple[np.ndarray, np.ndarray]:
    """One of scikit-learn's sets, with standardised columns. The pixels of digits share a scale."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    axis = None if name == "digits" else 0
    return (X - X.mean(axis=axis)) / X.std(axis=axis), y


def _problems() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for n, d in [(20, 2), (200, 5), (1000, 5), (4000, 2), (4000, 10), (4000, 50)]:
        yield f"n = {n:,}, d = {d}", *_data(n, d)
    yield "breast cancer, standardised", *_real("breast_cancer")
    X, y = _real("digits")
    yield "digits, odd against even", X, y % 2


def _row(name: str, ours: Callable, theirs: type, X: np.ndarray, *y: np.ndarray, **options) -> Row:
    """An RBF with γ = 1/d. `options` are spelt alike on both sides, but for the weights."""
    kernel, weights = kmref.RBF.from_gamma(gamma := 1 / X.shape[1]), options.pop("weights", None)
    shape = {"decision_function_shape": "ovo"} if theirs in (SVC, NuSVC) else {}

    def differ(fit, peer) -> float:
        values = getattr(peer, "decision_function", peer.predict)(X[:200])
        return float(np.abs(fit(X[:200]) - values).max())

    return Row(
        ", ".join([name, *(f"{key} = {value:g}" for key, value in options.items())]),
        lambda: ours(kernel, X, *y, weights=weights, **options),
        {
            "libsvm": lambda: theirs(gamma=gamma, **options, **shape).fit(
                X, *y, sample_weight=weights
            )
        },
        agreement=_AGREEMENT,
        differ=differ,
    )


def _classifiers() -> Iterator[Row]:
    for name, X, y in _problems():
        for C in (1, 100):
            yield _row(f"SVM, {name}", kmref.fit_svm, SVC, X, y, C=C)
    for name, (X, y) in {"wine": _real("wine"), "n = 2,500, d = 10": _data(2500, 10)}.items():
        weights = np.random.default_rng(1).uniform(0.1, 3, len(X))
        yield _row(f"weighted SVM, {name}", kmref.fit_svm, SVC, X, y, C=3, weights=weights)
    for name, (X, y) in {
        "iris": _real("iris"),
        "digits": _real("digits"),
        "half of the digits": [each[:898] for each in _real("digits")],
        "5 bands, n = 500, d = 5": _bands(500, 5, 5),
        "4 bands, n = 3,000, d = 10": _bands(3000, 10, 4),
        "26 bands, n = 1,000, d = 5": _bands(1000, 5, 26),
    }.items():
        yield _row(f"multi-class SVM, {name}", kmref.fit_svm, SVC, X, y, C=3)
    for name, (X, y), nu in [
        ("n = 200, d = 5", _data(200, 5), 0.5),
        ("n = 3,000, d = 10", _data(3000, 10), 0.5),
        ("breast cancer", _real("breast_cancer"), 0.1),
        ("digits, 10 classes", _real("digits"), 0.2),
    ]:
        yield _row(f"ν-SVM, {name}", kmref.fit_nu_svm, NuSVC, X, y, nu=nu)


def _others() -> Iterator[Row]:
    X, y = _real("diabetes")
    for name, data, C in [
        ("n = 200, d = 5", _wave(200, 5), 1),
        ("n = 1,000, d = 5", _wave(1000, 5), 10),
        ("n = 3,000, d = 10", _wave(3000, 10), 1),
        ("diabetes", (X, y / y.std()), 1),
    ]:
        yield _row(f"SVR, {name}", kmref.fit_svr, SVR, *data, C=C, epsilon=0.1)
    for name, (X, _), nu in [
        ("n = 200, d = 5", _wave(200, 5), 0.1),
        ("n = 3,000, d = 10", _wave(3000, 10), 0.5),
        ("breast cancer", _real("breast_cancer"), 0.1),
        ("digits", _real("digits"), 0.05),
    ]:
        yield _row(f"one-class SVM, {name}", kmref.fit_one_class, OneClassSVM, X, nu=nu)


def rows() -> Iterator[Row]:
    yield from _classifiers()
    yield from _others()
    X, y = datasets.load_digits(return_X_y=True)
    ours = kmref.fit_svm(kmref.RBF.from_gamma(0.001), X[:898], y[:898])
    theirs = SVC(gamma=0.001).fit(X[:898], y[:898])
    yield Row(
        "multi-class SVM, predicting 899 digits",
        lambda: ours.predict(X[898:]),
        {"libsvm": lambda: theirs.predict(X[898:])},
    )
    points, labels = _data(4000, 10)
    yield Row(
        "perceptron, n = 4,000, d = 10, 10 epochs",
        lambda: kmref.fit_perceptron(kmref.RBF.from_gamma(0.1), points, labels, 10),
        {},
    )
