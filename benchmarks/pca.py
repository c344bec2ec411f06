"""Kernel PCA beside the faster of scikit-learn's solvers, and the permutation tests."""

import functools
import time
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.decomposition import KernelPCA

import kmref
from benchmarks.harness import Row, relative_difference

AGREEMENT = 1e-4


def _fastest_solver(X: np.ndarray, gamma: float, components: int) -> Callable[[], object]:
    def fit(solver: str) -> object:
        model = KernelPCA(
            components, kernel="rbf", gamma=gamma, eigen_solver=solver, random_state=0
        )
        model.fit_transform(X)
        return model.eigenvalues_

    def seconds(solver: str) -> float:
        start = time.perf_counter()
        fit(solver)
        return time.perf_counter() - start

    @functools.cache
    def fastest() -> str:
        solvers = ["arpack", "randomized"] + ["dense"] * (len(X) <= 1000)
        true = fit("arpack")  # the randomized solver is approximate, and may be too far off
        solvers = [s for s in solvers if relative_difference(true, fit(s)) <= AGREEMENT / 2]
        return min(solvers, key=lambda s: min(seconds(s) for _ in range(1 + 4 * (len(X) <= 1000))))

    return lambda: fit(fastest())


def _preimages(X: np.ndarray) -> Row:
    def ours() -> object:
        fit = kmref.fit_pca(kmref.RBF.from_gamma(0.1), X, 5)
        return fit.preimage(fit.scores, ridge=0.1)

    def theirs() -> object:
        options = {"kernel": "rbf", "gamma": 0.1, "eigen_solver": "arpack", "random_state": 0}
        model = KernelPCA(5, alpha=0.1, fit_inverse_transform=True, **options)
        return model.inverse_transform(model.fit_transform(X))

    name = f"kernel PCA and its pre-images, n = {len(X):,}"
    return Row(name, ours, {"scikit-learn": theirs}, agreement=AGREEMENT)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    shapes = [(20, 3, 2), (200, 10, 5), (500, 10, 5), (1000, 10, 10)]
    for n, d, q in [*shapes, (4000, 3, 2), (4000, 20, 10), (4000, 20, 50)]:
        X, k = rng.normal(size=(n, d)), kmref.RBF(d**0.5)
        yield Row(
            f"kernel PCA, n = {n:,}, d = {d}, {q} components",
            lambda k=k, X=X, q=q: kmref.fit_pca(k, X, components=q).eigenvalues,
            {"scikit-learn": _fastest_solver(X, k.gamma, q)},
            agreement=AGREEMENT,
        )
    for n in (200, 1500):
        yield _preimages(np.random.default_rng(n).normal(size=(n, 10)))
    k, X, Z = kmref.RBF(), rng.normal(size=(1000, 5)), rng.normal(size=(1000, 5))
    yield Row(
        "certified eigenvalues, n = 200", lambda: kmref.exact.pca_eigenvalues(k, X[:200], 5), {}
    )
    yield Row("MMD test, 1,000 + 1,000 points", lambda: kmref.mmd_test(k, X, Z, rng=0), {})
    for d in (1, 5):
        yield Row(
            f"HSIC test, n = 1,000, d = {d}",
            lambda d=d: kmref.hsic_test(k, k, X[:, :d], Z[:, :d], rng=0),
            {},
        )
