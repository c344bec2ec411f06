"""The Gram tools beside their nearest equivalents in scikit-learn."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import KernelCenterer, PolynomialFeatures

import kmref
from benchmarks.harness import Row


def _median_distance(X: np.ndarray) -> float:
    return np.median(pairwise_distances(X)[~np.tri(len(X), dtype=bool)])


def _weighted_monomials(X: np.ndarray, degree: int) -> np.ndarray:
    from scipy.special import factorial

    model = PolynomialFeatures(degree).fit(X)
    powers = np.column_stack([model.powers_, degree - model.powers_.sum(axis=1)])
    return model.transform(X) * np.sqrt(factorial(degree) / factorial(powers).prod(axis=1))


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for n in (20, 4000):
        X = rng.normal(size=(n, 20))
        K, rows = kmref.RBF(4.0)(X), kmref.RBF(4.0)(X[: n // 2] + 0.1, X)
        yield Row(
            f"centre, n = {n:,}",
            lambda K=K: kmref.center(K),
            {"scikit-learn": lambda K=K: KernelCenterer().fit_transform(K)},
        )
        yield Row(
            f"centre {n // 2:,} test rows, n = {n:,}",
            lambda K=K, rows=rows: kmref.center(K, rows),
            {"scikit-learn": lambda K=K, rows=rows: KernelCenterer().fit(K).transform(rows)},
        )
        yield Row(
            f"median heuristic, n = {n:,}, d = 20",
            lambda X=X: kmref.median_heuristic(X),
            {"scikit-learn": lambda X=X: _median_distance(X)},
        )
        yield Row(
            f"cubic features, n = {n:,}, d = 20",
            lambda X=X: kmref.polynomial_features(kmref.Polynomial(3), X),
            {"scikit-learn": lambda X=X: _weighted_monomials(X, 3)},
            differ=lambda ours, theirs: np.abs(np.sort(ours) - np.sort(theirs)).max(),
        )
    for name, d in (("definite", 20), ("singular", 2)):
        K = kmref.RBF(4.0)(rng.normal(size=(1000, d)))
        yield Row(f"PSD test, {name}, n = 1,000", lambda K=K: kmref.psd_test(K), {})
