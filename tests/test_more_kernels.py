"""The kernels that are drawn on request: their edges, their domains and their definiteness."""

import math

import numpy as np
import pytest
from mpmath import mp
from scipy.spatial.distance import cdist, jaccard
from sklearn.metrics import pairwise

import kmref
from kmref import (
    RBF,
    ArcCosine,
    Brownian,
    ChiSquared,
    Constant,
    Cosine,
    Delta,
    Matern,
    PiecewisePolynomial,
    Polyharmonic,
    PoweredExponential,
    Sigmoid,
    Spherical,
    Tanimoto,
)
from kmref.arithmetic import dist
from kmref.cases.encoding import decode_kernel, encode
from kmref.cases.families import BUILT_IN
from kmref.laws import operations
from properties import formulas
from tests.own_kernels import kernel_of
from tests.zoo.book_kernels import SOUND

X = np.random.default_rng(0).normal(size=(12, 2))
Y = np.array([1.0, -1] * 6)


@pytest.mark.parametrize(
    ("kernel", "x", "z", "true"),
    [
        (PiecewisePolynomial(2), [0], [0.5], 0.171875),
        (PoweredExponential(0.1), [3], [3], 1),
        (Spherical(5), [0, 0], [3, 4], 0),
        (PiecewisePolynomial(0, 5), [0, 0], [3, 4], 0),
        (Cosine(4), [1e15], [1], 0),
        (Cosine((3, 6)), [1, 1], [0, 0], -1),
        (Tanimoto(), [0, 0], [0, 0], 1),
        (Tanimoto(), [0, 0], [1e-200, 0], 0),
        (ArcCosine(0), [0, 0], [1, 2], 0.5),
        (ArcCosine(1), [1, 2], [-2, -4], 0),
        (ArcCosine(2), [1, 2], [1, 2], 75),
        (ChiSquared(), [0, 2], [0, 2], 1),
        (Delta(), [0.0, 1], [-0.0, 1], 1),
        (Delta(), [0, 1], [5e-324, 1], 0),
        (Polyharmonic(2), [7], [7], 0),
        (Polyharmonic(4), [0], [1], 0),
        (Polyharmonic(5), [0], [2], -32),
    ],
    ids=str,
)
def test_exact_values(kernel, x, z, true):
    assert kmref.exact.gram(kernel, [x], [z]) == true
    assert kernel([x], [z]) == pytest.approx(true, rel=1e-15, abs=1e-30 * (true == 0))


def test_a_smooth_matern_is_not_yet_the_rbf():
    assert Matern(25)([0], [1]) == pytest.approx(0.59743, abs=1e-5)
    assert np.array_equal(Matern(math.inf, 2)(X), RBF(2)(X))


@pytest.mark.parametrize(
    ("kernel", "x", "z"),
    [
        (PoweredExponential(0.01), [0, 0], [1e-250, 1e-250]),
        (PoweredExponential(0.001), [0], [1e200]),
        (Spherical(), [0], [1 - 2.0**-40]),
        (PiecewisePolynomial(3), [0] * 1000, [2e-4] * 1000),
        (Cosine(0.3), [1.7e9] * 300, [1e-3] * 300),
        (Cosine(1), [1e9], [0.25 + 1e-13]),
        (Brownian(), [1e-200, 1e-200, 1e300], [1, 1, 1e301]),
        (Brownian(), [1e200, 1e200, 1e-300], [1e200, 1e200, 1]),
        (ChiSquared(1e170), [1e-170, 0], [3e-170, 0]),
        (ChiSquared(1e-300), [1.7e308], [1.6999e308]),
        (ChiSquared(), [1e16], [1e16 + 1e8]),
        (Tanimoto(), [1e-170, 2e-170], [3e-170, 1e-170]),
        (Tanimoto(), [1e170, 2e170], [3e170, 1e170]),
        (ArcCosine(0), [1e-170, 2e-170], [3e170, 1e170]),
        (ArcCosine(0), [1, 1], [1, 1 + 1e-9]),
        *((ArcCosine(q), [1, 3], [-1, -3 + 1e-11]) for q in range(3)),
        (Sigmoid(), [1e-100], [1e-100]),
        (Sigmoid(), [1e200, 1e200], [1e200, -2e200]),
        (Polyharmonic(1), [1e-200, 0], [0, 1e-200]),
        (Polyharmonic(1), [1e200, 0], [0, 1e200]),
        (Polyharmonic(2), [1.7e9], [1.7e9 + 1e-3]),
    ],
    ids=lambda argument: str(argument)[:30],
)
def test_where_the_books_formula_loses_its_digits(kernel, x, z):
    with mp.workprec(600):
        true = float(formulas.gram(kernel, [x], [z])[0, 0])
    assert kmref.exact.gram(kernel, [x], [z])[0, 0] == true != 0
    assert kernel([x, x], [z, z]) == pytest.approx(true, rel=4e-15, abs=0)


def test_other_libraries_agree():
    bits = np.random.default_rng(0).random((9, 70)) < 0.4
    np.testing.assert_allclose(Tanimoto()(bits), 1 - cdist(bits, bits, jaccard), rtol=1e-14)
    np.testing.assert_allclose(ChiSquared(0.7)(abs(X)), pairwise.chi2_kernel(abs(X), gamma=0.7))
    np.testing.assert_allclose(Sigmoid(0.7, -1)(X), pairwise.sigmoid_kernel(X, X, 0.7, -1))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Brownian()([1, -2]), "-2.0 in row 1, but coordinates must be at least 0"),
        (lambda: (RBF() * ChiSquared())([1], [-1]), "Z has -1.0"),
        (lambda: Spherical()(np.eye(4)), "4 columns, but needs at most 3"),
        (lambda: kmref.random_fourier(Spherical(), dims=4, features=2, rng=0), "at most 3"),
        (lambda: Cosine((1, 2, 3))(X), "2 columns but 3"),
        (lambda: PoweredExponential(2.1), "power must be"),
        (lambda: PoweredExponential(0), "power must be"),
        (lambda: PiecewisePolynomial(4), "order must be from 0 to 3"),
        (lambda: ArcCosine(3), "order must be from 0 to 2"),
        (lambda: Polyharmonic(6), "from 1 to 5"),
        (lambda: Matern(2000), "or inf"),
        (lambda: RBF(math.inf), "lengthscale"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("family", SOUND)
def test_text_json_and_the_audit(family):
    kernel = BUILT_IN[family].example
    assert kmref.parse_kernel(repr(kernel)) == decode_kernel(encode(kernel)) == kernel
    points = kernel.domain.folded(X / 2)
    K = SOUND[family](kernel, points, points)
    assert kmref.audit(K, kernel, points).verdict == "right"
    assert kmref.audit(K.astype(np.float32), kernel, points).verdict == "right"
    K[3, 3] += 1e-3
    assert kmref.audit(K, kernel, points).verdict == "wrong"


@pytest.mark.calibration
@pytest.mark.parametrize("family", SOUND)
def test_the_books_formula_is_right_in_float32_too(family):
    assert (report := kmref.check(SOUND[family], family, dtype="float32")).verdict == "right", (
        report
    )


@pytest.mark.parametrize(
    ("kernel", "dims"),
    [
        *((PiecewisePolynomial(q, 2), d) for q, d in ((0, 1), (0, 4), (1, 2), (2, 3), (3, 20))),
        *((Spherical(2), d) for d in (1, 3)),
        *((PoweredExponential(p, 2), 2) for p in (0.05, 1, 1.7)),
        (RBF(2) * Cosine((1, 3)) * Cosine(2), 2),
    ],
    ids=str,
)
def test_the_spectral_density_gives_the_kernel_back(kernel, dims):
    points = np.linspace(0, 2.2, 12)[:, None] ** 2 / 2 * np.ones(dims) / dims**0.5
    orthogonal = kernel.is_isotropic and dims == 3
    phi = kmref.random_fourier(kernel, dims=dims, features=2**17, rng=0, orthogonal=orthogonal)
    means = np.cos(points @ phi.frequencies.T).mean(axis=1)
    assert means == pytest.approx(kernel(points[:1], points)[0], abs=4 * (0.5 / 2**16) ** 0.5)


@pytest.mark.parametrize(
    ("kernel", "degree"),
    [
        (Brownian() * Delta(), -1),
        (Polyharmonic(1), 0),
        (2 * Polyharmonic(2) + RBF(), 1),
        (Constant(2) * Polyharmonic(3).on([0]).named("spline"), 1),
        (Polyharmonic(1) + Polyharmonic(5), 2),
        (kernel_of(lambda x, z, a: -(dist(x, z, 1) ** a), trend_degree=0), 0),
        (Polyharmonic(1) * RBF(), math.inf),
        (Polyharmonic(1) ** 2, math.inf),
        (Sigmoid() + RBF(), math.inf),
    ],
    ids=str,
)
def test_the_trend_that_makes_a_kernel_definite(kernel, degree):
    assert (kernel.trend_degree, kernel.is_definite) == (degree, degree < 0)


METHODS = {
    "fit_ridge": lambda k: kmref.fit_ridge(k, X, Y, ridge=1),
    "fit_ridge, constant": lambda k: kmref.fit_ridge(k, X, Y, ridge=1, trend="constant"),
    "fit_ridge_mean_loss": lambda k: kmref.fit_ridge_mean_loss(k, X, Y, alpha=1),
    "ridge_path": lambda k: kmref.ridge_path(k, X, Y, ridges=[1]),
    "fit_ridge_cg": lambda k: kmref.fit_ridge_cg(k, X, Y, ridge=1, rng=0),
    "fit_least_squares_classifier": lambda k: kmref.fit_least_squares_classifier(k, X, Y, ridge=1),
    "fit_gp": lambda k: kmref.fit_gp(k, X, Y, noise_variance=1),
    "tune_gp": lambda k: kmref.tune_gp(k, X, Y, noise_variance=1),
    "fit_sparse_gp": lambda k: kmref.fit_sparse_gp(k, X, Y, inducing=X[:3], noise_variance=1),
    "fit_gp_classifier": lambda k: kmref.fit_gp_classifier(k, X, Y),
    "sample_prior": lambda k: kmref.sample_prior(k, X, 1, rng=0),
    "fit_svm": lambda k: kmref.fit_svm(k, X, Y, C=1),
    "fit_nu_svm": lambda k: kmref.fit_nu_svm(k, X, Y, nu=0.5),
    "fit_svr": lambda k: kmref.fit_svr(k, X, Y, C=1, epsilon=0.1),
    "fit_one_class": lambda k: kmref.fit_one_class(k, X, nu=0.5),
    "fit_perceptron": lambda k: kmref.fit_perceptron(k, X, Y),
    "fit_pca": lambda k: kmref.fit_pca(k, X, 1),
    "preimage": lambda k: kmref.fit_pca(RBF(), X, 2).preimage(X, ridge=1, kernel=k),
    "nystrom": lambda k: kmref.nystrom(k, X, rank=2, rng=0),
    "mmd": lambda k: kmref.mmd(k, X, X + 1),
    "mmd_test": lambda k: kmref.mmd_test(k, X, X + 1, rng=0),
    "hsic": lambda k: kmref.hsic(RBF(), k, X, Y),
    "exact.fit_ridge": lambda k: kmref.exact.fit_ridge(k, X, Y, ridge=1),
    "exact.fit_gp": lambda k: kmref.exact.fit_gp(k, X, Y, noise_variance=1),
    "exact.pca_eigenvalues": lambda k: kmref.exact.pca_eigenvalues(k, X, 1),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_method_that_needs_definiteness_refuses_by_name(method):
    with pytest.raises(ValueError, match=r"Sigmoid\(.*\) is indefinite"):
        method(Sigmoid())
    with pytest.raises(ValueError, match=r'Polyharmonic\(order=2\) is only cond.*trend="linear"'):
        method(Polyharmonic(2))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_minus_the_distance_gives_the_energy_distance_and_the_distance_covariance(offset):
    A, B, k = X[:6] + offset, X[6:] + offset + 1, Polyharmonic(1)
    energy = 2 * cdist(A, B).mean() - cdist(A, A).mean() - cdist(B, B).mean()
    assert kmref.mmd(k, A, B, unbiased=False) == pytest.approx(energy, rel=1e-13)
    a, b = (kmref.center(cdist(P, P)) for P in (A, B))
    ratio = kmref.hsic(k, k, A, B, unbiased=False) / kmref.hsic(k, k, A, A, unbiased=False)
    assert ratio == pytest.approx(np.vdot(a, b) / np.vdot(a, a), rel=1e-13)
    assert kmref.mmd_test(k, A, B + 9, rng=0).p_value < 0.02


@pytest.mark.parametrize(
    "operation", [name for name, each in operations().items() if each.trend_degree < math.inf]
)
def test_the_checker_refuses_what_the_method_would(operation):
    with pytest.raises(ValueError, match=f"{operation}: Sigmoid.* is indefinite"):
        kmref.check(lambda *arguments: None, "sigmoid", operation=operation)
