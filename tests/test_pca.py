"""Kernel PCA, MMD and HSIC on real data, and their refusals."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import KernelPCA

import kmref
from kmref.arithmetic import sqdist

RINGS = json.loads((Path(__file__).parent / "data/worked_examples.json").read_text())["rings"]
RBF, COSINE = kmref.RBF(), kmref.CosineSimilarity()
X = np.random.default_rng(0).normal(size=(8, 2))
FRAME = pd.DataFrame(X, columns=["a", "b"])
MANY = np.arange(2e6)


@dataclasses.dataclass(frozen=True)
class SquaredDistance(kmref.Kernel):
    lengthscale: float = 1.0

    @staticmethod
    def formula(x, z, lengthscale):
        return sqdist(x, z, lengthscale)


def test_the_rings():
    kernel, true = kmref.RBF.from_gamma(RINGS["pca"]["gamma"]), RINGS["pca"]["eigenvalues"]
    fit = kmref.fit_pca(kernel, RINGS["X"], components=5)
    for found in fit.eigenvalues, *kmref.exact.pca_eigenvalues(kernel, RINGS["X"], 5):
        np.testing.assert_allclose(found, true, rtol=1e-14)


def test_digits_agree_with_scikit_learn_signs_included():
    digits, new = np.split(load_digits().data, [1500])
    fit = kmref.fit_pca(kmref.RBF.from_gamma(1e-3), digits, components=10)
    theirs = KernelPCA(10, kernel="rbf", gamma=1e-3, eigen_solver="arpack", random_state=0)
    np.testing.assert_allclose(fit.scores, theirs.fit_transform(digits), atol=1e-12)
    np.testing.assert_allclose(fit.eigenvalues, theirs.eigenvalues_, rtol=1e-13)
    np.testing.assert_allclose(fit.transform(new), theirs.transform(new), atol=1e-12)


@pytest.mark.parametrize("kernel", [RBF, kmref.Matern(1.5, 1e6)])
def test_a_fit_is_a_frozen_value_with_its_own_data(kernel):
    points = X.copy()
    fit = kmref.fit_pca(kernel, points, components=2)
    before = fit.transform(X)
    points[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).transform(X), before)
    assert fit.kernel == kernel and fit.transform(X[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match="read-only"):
        fit.scores[0] = 0


def test_one_point_has_no_variance():
    fit = kmref.fit_pca(RBF, [[1, 2]], components=1)
    assert fit.eigenvalues == fit.scores == fit.transform([[3, 4]]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.fit_pca(RBF, X, components=9), "only 8 rows"),
        (lambda: kmref.fit_pca(RBF, X, components=0), "components"),
        (lambda: kmref.fit_pca(RBF, X[:0], components=1), "no rows"),
        (lambda: kmref.fit_pca("rbf", X, components=1), "kernel"),
        (lambda: kmref.fit_pca(RBF, FRAME, 1).transform(FRAME[["b", "a"]]), "columns"),
        (lambda: kmref.fit_pca(kmref.Linear(), X * 1e-170, 1), "underflow"),
        (lambda: kmref.fit_pca(kmref.Linear(), X * 1e152, 1), "overflow"),
        (lambda: kmref.fit_pca(COSINE, [[1, 2], [0, 0]], 1), "row 1 is a zero vector"),
        (lambda: kmref.fit_pca(SquaredDistance(), X, 1), "not positive semidefinite"),
        (lambda: kmref.fit_pca(RBF, MANY, 2), "GB"),
        (lambda: kmref.exact.pca_eigenvalues(RBF, X, 9), "only 8 rows"),
        (lambda: kmref.exact.pca_eigenvalues(RBF, MANY, 1), "GB"),
        (lambda: kmref.exact.pca_eigenvalues(kmref.Linear(), X * 1e170, 1), "overflows"),
        (lambda: kmref.mmd(RBF, X, X[:1], unbiased=True), "at least 2 rows in Z"),
        (lambda: kmref.mmd(RBF, X[:0], X), "in X"),
        (lambda: kmref.mmd(RBF, X, X[:, 0]), "columns"),
        (lambda: kmref.mmd(COSINE, X, [[0, 0]]), "Z: row 0"),
        (lambda: kmref.mmd_test(RBF, X, X, rng=None), "rng"),
        (lambda: kmref.mmd_test(RBF, X, X, rng=0, permutations=0), "permutations"),
        (lambda: kmref.mmd_test(RBF, MANY, MANY, rng=0), "GB"),
        (lambda: kmref.hsic(RBF, RBF, X, X[1:]), "paired"),
        (lambda: kmref.hsic(RBF, RBF, X[:3], X[:3], unbiased=True), "at least 4"),
        (lambda: kmref.hsic(RBF, COSINE, X, 0 * X), "Y: row 0"),
        (lambda: kmref.hsic(RBF, None, X, X), "kernel_y"),
        (lambda: kmref.hsic(1e-200 * RBF, 1e-200 * RBF, X, X), "range"),
        (lambda: kmref.hsic_test(RBF, RBF, MANY, MANY, rng=0), "GB"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (kmref.RBF.from_gamma(0.3), {"kernel": "rbf", "gamma": 0.3}),
        (kmref.Polynomial(2, 0.5), {"kernel": "poly", "degree": 2, "gamma": 0.5}),
        (kmref.Linear(), {}),
    ],
)
def test_preimages_agree_with_sklearn(kernel, options):
    X, Z = np.random.default_rng(0).normal(size=(2, 50, 4)) + 1
    fit = kmref.fit_pca(kernel, X, 3)
    peer = KernelPCA(3, alpha=0.1, fit_inverse_transform=True, **options).fit(X)
    true = peer.inverse_transform(peer.transform(Z))
    assert fit.preimage(fit.transform(Z), ridge=0.1) == pytest.approx(true, abs=1e-9)


def test_preimages_need_scores_and_a_kernel_that_suits_them():
    X = np.random.default_rng(0).normal(size=(20, 2))
    for kernel in kmref.RBF((1.0, 2.0)), kmref.RBF().on([1]):
        fit = kmref.fit_pca(kernel, X, 2)
        with pytest.raises(ValueError, match="pass a kernel="):
            fit.preimage(fit.scores, ridge=1)
        assert fit.preimage(fit.scores[:3], ridge=1, kernel=kmref.RBF()).shape == (3, 2)
    with pytest.raises(ValueError, match="scores has 1 columns but the fit has 2"):
        fit.preimage([1.0, 2.0], ridge=1)
