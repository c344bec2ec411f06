"""A kernel on named columns, and a precomputed one, give what the plain kernel gives."""

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, Precomputed, exact

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(20, 3)), columns=["a", "b", "c"])
Y = np.sin(2 * FRAME["a"].to_numpy()[:14]) + FRAME["c"].to_numpy()[:14]
SIGNS = np.where(np.median(Y) < Y, 1, -1)
PLAIN, POINTS = 2 * RBF([0.9, 1.7]), FRAME[["c", "a"]].to_numpy()

METHODS = {
    "call": lambda k, X, Z: k(X, Z),
    "diag": lambda k, X, Z: k.diag(X),
    "exact.gram": lambda k, X, Z: exact.gram(k, X, Z),
    "exact.diag": lambda k, X, Z: exact.diag(k, X),
    "exact.fit_ridge": lambda k, X, Z: exact.fit_ridge(k, X, Y, ridge=0.1).predict(Z),
    "exact.fit_gp": lambda k, X, Z: exact.fit_gp(k, X, Y, noise_variance=0.1).variance(Z),
    "exact.pca_eigenvalues": lambda k, X, Z: exact.pca_eigenvalues(k, X, 2).lower,
    "fit_ridge": lambda k, X, Z: kmref.fit_ridge(k, X, Y, ridge=0.1).predict(Z),
    "fit_ridge_cg": lambda k, X, Z: kmref.fit_ridge_cg(k, X, Y, ridge=1, rng=0).predict(Z),
    "ridge_path": lambda k, X, Z: kmref.ridge_path(k, X, Y, ridges=[0.1, 1]).coef,
    "fit_gp": lambda k, X, Z: kmref.fit_gp(k, X, Y, noise_variance=0.1).covariance(Z),
    "likelihood_gradient": lambda k, X, Z: kmref.likelihood_gradient(
        kmref.fit_gp(k, X, Y, noise_variance=0.1)
    )["noise_variance"],
    "tune_gp": lambda k, X, Z: kmref.tune_gp(
        k, X, Y, noise_variance=0.1, fixed=[*k.parameters, "noise_variance"]
    ).mean(Z),
    "fit_sparse_gp": lambda k, X, Z: kmref.fit_sparse_gp(
        k, X, Y, inducing=X[:5], noise_variance=0.1
    ).variance(Z),
    "fit_gp_classifier": lambda k, X, Z: kmref.fit_gp_classifier(k, X, SIGNS).probability(Z),
    "exact.fit_gp_classifier": lambda k, X, Z: exact.fit_gp_classifier(k, X, SIGNS).mode,
    "sample_prior": lambda k, X, Z: kmref.sample_prior(k, X, rng=0),
    "fit_svm": lambda k, X, Z: kmref.fit_svm(k, X, SIGNS).decision(Z),
    "fit_nu_svm": lambda k, X, Z: kmref.fit_nu_svm(k, X, SIGNS, nu=0.5).decision(Z),
    "fit_svr": lambda k, X, Z: kmref.fit_svr(k, X, Y, C=1, epsilon=0.1).predict(Z),
    "fit_one_class": lambda k, X, Z: kmref.fit_one_class(k, X, nu=0.5).decision(Z),
    "three_classes": lambda k, X, Z: kmref.fit_svm(k, X, np.arange(14) % 3).predict(Z),
    "exact.fit_sparse_gp": lambda k, X, Z: exact.fit_sparse_gp(
        k, X, Y, inducing=X[:4], noise_variance=0.1
    ).mean(Z),
    "kriging": lambda k, X, Z: kmref.fit_gp(k, X, Y, noise_variance=0.1, trend="constant").mean(Z),
    "svm_dual_matrix": lambda k, X, Z: kmref.svm_dual_matrix(k, X, SIGNS),
    "fit_perceptron": lambda k, X, Z: kmref.fit_perceptron(k, X, SIGNS).decision(Z),
    "fit_least_squares_classifier": lambda k, X, Z: kmref.fit_least_squares_classifier(
        k, X, SIGNS, ridge=0.1
    ).decision(Z),
    "fit_pca": lambda k, X, Z: np.abs(kmref.fit_pca(k, X, 2).transform(Z)),
    "nystrom": lambda k, X, Z: kmref.nystrom(k, X, rank=5, rng=0)(Z),
    "matvec": lambda k, X, Z: kmref.matvec(k, Z, X, Y),
    "mmd": lambda k, X, Z: kmref.mmd(k, X, Z),
    "mmd_test": lambda k, X, Z: kmref.mmd_test(k, X, Z, rng=0, permutations=19).statistic,
    "hsic": lambda k, X, Z: kmref.hsic(k, k, X[:6], Z),
    "audit": lambda k, X, Z: kmref.audit(k(X), k, X).verdict == "right",
}
FORMS = {
    "names": (PLAIN.on(["c", "a"]).named("part"), FRAME),
    "positions": (PLAIN.on([-1, 0]), FRAME.to_numpy()),
    "precomputed": (Precomputed(PLAIN(POINTS)), np.arange(20)),
}


@pytest.mark.parametrize("method", METHODS)
def test_each_form_of_a_kernel_gives_the_same(method):
    expected = METHODS[method](PLAIN, POINTS[:14], POINTS[14:])
    for form, (kernel, points) in FORMS.items():
        got = METHODS[method](kernel, points[:14], points[14:])
        np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9, err_msg=form)


@pytest.mark.parametrize("method", ["exact.gram", "fit_ridge", "fit_svm", "mmd", "hsic", "matvec"])
@pytest.mark.parametrize("given", [np.eye(14), lambda X, Z: X @ Z.T, [[1.0]]], ids=type)
def test_a_matrix_or_a_function_is_pointed_to_precomputed(method, given):
    with pytest.raises(TypeError, match=r"kmref\.Precomputed\(K\)"):
        METHODS[method](given, POINTS[:14], POINTS[14:])
