"""scikit-learn: its pairwise kernels, its GP kernels and the estimators that use them."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC, SVR, OneClassSVM

from kmref import kernels
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.subjects.libraries.adapter import (
    COMBINATION,
    HALF_INTEGER_MATERNS,
    Adapter,
    guarded,
)
from kmref.subjects.libraries.scikit_learn_spelling import converted, named


@guarded
def pairwise(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    name, parameters = named(k)
    return pairwise_kernels(X, Z, name, **parameters)


@guarded
def gram(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    return converted(k)(X, Z)


@guarded
def diag(k: Kernel, X: F64) -> Any:
    return converted(k).diag(X)


@guarded
def exp_sine_squared(X: F64, Z: F64) -> Any:
    return theirs.ExpSineSquared()(X, Z)


@guarded
def gradient(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    """It differentiates k(X, X) only, so Z is stacked under X. It sorts parameters by name."""
    _, G = converted(k)(X if Z is None else np.vstack([X, Z]), eval_gradient=True)
    G = np.moveaxis(G if Z is None else G[: len(X), len(X) :], -1, 0)
    return G[::-1] if isinstance(k, kernels.Periodic) else G


@guarded
def center(K: F64, K_test: F64) -> dict[str, Any]:
    model = KernelCenterer().fit(K)
    return {"train": model.transform(K), "test": model.transform(K_test)}


@guarded
def ridge(
    k: Kernel, X: F64, y: F64, Z: F64, ridge: float, weights: F64 | None = None
) -> dict[str, Any]:
    name, parameters = named(k)
    model = KernelRidge(ridge, kernel=name, **parameters).fit(X, y, weights)
    return {"coef": model.dual_coef_, "prediction": model.predict(Z)}


@guarded
def gp(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    """`alpha` is the whole noise variance: its default of 1e-10 is replaced, not added to."""
    return _posterior(GaussianProcessRegressor(converted(k), alpha=noise_variance), X, y, Z)


@guarded
def normalized_gp(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    model = GaussianProcessRegressor(converted(k), alpha=noise_variance, normalize_y=True)
    return _posterior(model, X, y, Z)


@guarded
def likelihood_gradient(k: Kernel, X: F64, y: F64, noise_variance: float) -> Any:
    prior = converted(k) + theirs.WhiteKernel(noise_variance)
    model = GaussianProcessRegressor(prior, alpha=0, optimizer=None).fit(X, y)
    return model.log_marginal_likelihood(prior.theta, eval_gradient=True)[1]


def _posterior(model: Any, X: F64, y: F64, Z: F64) -> dict[str, Any]:
    mean, deviation = model.set_params(optimizer=None).fit(X, y).predict(Z, return_std=True)
    return {
        "mean": mean,
        "variance": deviation**2,
        "covariance": model.predict(Z, return_cov=True)[1],
        "log_marginal_likelihood": model.log_marginal_likelihood_value_,
    }


@guarded
def gp_classifier(k: Kernel, X: F64, y: F64, Z: F64) -> dict[str, Any]:
    model = GaussianProcessClassifier(converted(k), optimizer=None).fit(X, y)
    mode = model.base_estimator_.f_cached
    return {"mode": mode, "log_marginal_likelihood": model.log_marginal_likelihood_value_}


@guarded
def gp_probability(k: Kernel, X: F64, y: F64, Z: F64) -> dict[str, Any]:
    """Apart from `gp_classifier`, since five error functions stand for the logistic here."""
    model = GaussianProcessClassifier(converted(k), optimizer=None).fit(X, y)
    return {"probability": model.predict_proba(Z)[:, 1]}


@guarded
def pca(k: Kernel, X: F64, Z: F64, components: int) -> dict[str, Any]:
    name, parameters = named(k)
    model = KernelPCA(components, kernel=name, random_state=0, **parameters)
    scores = model.fit_transform(X)
    return {"eigenvalues": model.eigenvalues_, "scores": scores, "test_scores": model.transform(Z)}


@guarded
def svm(
    k: Kernel, X: F64, y: F64, Z: F64, C: float, tol: float, weights: F64 | None = None
) -> dict[str, Any]:
    model = _libsvm(SVC(C=C, tol=tol, random_state=0), k, X, y, weights)
    return _dual(model, X) | {"decision": model.decision_function(Z)}


@guarded
def svm_precomputed(
    k: Kernel, X: F64, y: F64, Z: F64, C: float, tol: float, weights: F64 | None = None
) -> dict[str, Any]:
    model = SVC(C=C, tol=tol, kernel="precomputed", random_state=0).fit(k(X), y, weights)
    return {"bias": model.intercept_, "decision": model.decision_function(k(Z, X))}


@guarded
def svr(
    k: Kernel,
    X: F64,
    y: F64,
    Z: F64,
    C: float,
    epsilon: float,
    tol: float,
    weights: F64 | None = None,
) -> dict[str, Any]:
    model = _libsvm(SVR(C=C, epsilon=epsilon, tol=tol), k, X, y, weights)
    return _dual(model, X) | {"prediction": model.predict(Z)}


@guarded
def one_class(k: Kernel, X: F64, Z: F64, nu: float, tol: float) -> dict[str, Any]:
    model = _libsvm(OneClassSVM(nu=nu, tol=tol), k, X)
    return _dual(model, X) | {"decision": model.decision_function(Z)}


def _libsvm(model: Any, k: Kernel, X: F64, y: F64 | None = None, weights: F64 | None = None) -> Any:
    name, parameters = named(k)
    return model.set_params(kernel=name, **parameters).fit(X, y, sample_weight=weights)


def _dual(model: Any, X: F64) -> dict[str, Any]:
    coef = np.zeros(len(X))
    coef[model.support_] = model.dual_coef_[0]
    return {"coef": coef, "bias": model.intercept_}


@guarded
def nystrom(k: Kernel, X: F64, landmarks: F64) -> Any:
    name, parameters = named(k)
    model = Nystroem(name, n_components=len(landmarks), random_state=0, **parameters)
    Phi = model.fit(landmarks).transform(X)
    return Phi @ Phi.T


@guarded
def fourier(k: kernels.RBF, X: F64, features: int, seed: int) -> Any:
    return RBFSampler(gamma=k.gamma, n_components=features, random_state=seed).fit_transform(X)


_PAIRWISE = {
    "rbf_kernel": "rbf",
    "laplacian_kernel": "laplacian",
    "linear_kernel": "linear",
    "polynomial_kernel": "polynomial",
    "cosine_similarity": "cosine_similarity",
}
_NAMED = tuple(_PAIRWISE.values())
_MATERNS = (*HALF_INTEGER_MATERNS, "matern")
_STATIONARY = ("rbf", *_MATERNS, "rational_quadratic")
_DOTS = ("linear", "polynomial")
_ANY_COLUMNS = (*_STATIONARY, *_DOTS)
_GP = "GaussianProcessRegressor"
_TARGETS = {"targets": True}
_NORMALIZE_Y = {"standardizes": "population", **_TARGETS}
_SHOWN = "rbf", "linear", 1e4 * kernels.RBF(1.0)  # its tuning goes up to a variance of 1e5
_BY_ERF = {"accuracy": 1e-3}
_ALONE_OR_PARTS = _ANY_COLUMNS, _ANY_COLUMNS


def _stationary(operation: str, function: Any, **facts: Any) -> list[Adapter]:
    return [
        Adapter("RBF", operation, function, ["rbf"], **facts),
        Adapter("RBF", operation, function, ["rbf"], per_column=True, **facts),
        Adapter("Matern", operation, function, _MATERNS, **facts),
        Adapter(
            "Matern", operation, function, _MATERNS, (), ["matern52"], per_column=True, **facts
        ),
        Adapter("RationalQuadratic", operation, function, ["rational_quadratic"], **facts),
        Adapter("ExpSineSquared", operation, function, ["periodic"], dims=1, **facts),
    ]


def _machine(name: str, operation: str, function: Any, *, weights: bool = False) -> Adapter:
    """libsvm caches the kernel matrix in float32."""
    row = Adapter(name, operation, function, ("rbf", *_DOTS), shown=["rbf"], weights=weights)
    return replace(row, internal_dtype="float32")


ADAPTERS = [
    *(Adapter(name, "gram", pairwise, [kind], integers=True) for name, kind in _PAIRWISE.items()),
    *_stationary("gram", gram, integers=True),
    Adapter("DotProduct", "gram", gram, _DOTS),
    Adapter("DotProduct", "gram", gram, _DOTS, shown=["linear"], integers=True),
    Adapter("Sum, Product", "gram", gram, parts=_ANY_COLUMNS, shown=[COMBINATION]),
    *_stationary("diag", diag, integers=True),
    Adapter("DotProduct", "diag", diag, _DOTS),
    Adapter("Sum, Product", "diag", diag, parts=_ANY_COLUMNS, shown=[COMBINATION]),
    Adapter("ExpSineSquared", "kernel", exp_sine_squared, ["periodic"]),
    *_stationary("gradient", gradient),
    Adapter(
        "Sum, Product", "gradient", gradient, parts=(*_STATIONARY, "linear"), shown=[COMBINATION]
    ),
    Adapter("KernelCenterer", "center", center),
    Adapter("KernelRidge", "ridge", ridge, _NAMED, shown=["rbf", "laplacian"]),
    Adapter(_GP, "gp", gp, _ANY_COLUMNS, _ANY_COLUMNS, ["rbf"]),
    Adapter(
        "KernelRidge", "ridge", ridge, _NAMED, (), ["laplacian"], weights=True, declared=_TARGETS
    ),
    Adapter(_GP, "gp", normalized_gp, _ANY_COLUMNS, _ANY_COLUMNS, ["rbf"], declared=_NORMALIZE_Y),
    Adapter(_GP, "likelihood_gradient", likelihood_gradient, _STATIONARY, shown=["rbf"]),
    Adapter("GaussianProcessClassifier", "gp_classifier", gp_classifier, *_ALONE_OR_PARTS, _SHOWN),
    Adapter(
        "predict_proba",
        "gp_classifier",
        gp_probability,
        *_ALONE_OR_PARTS,
        ["rbf"],
        declared=_BY_ERF,
    ),
    Adapter("KernelPCA", "pca", pca, ("rbf", *_DOTS, "cosine_similarity"), shown=["rbf", "linear"]),
    _machine("SVC", "svm", svm),
    _machine("SVC", "svm", svm, weights=True),
    _machine("SVC, precomputed", "svm", svm_precomputed, weights=True),
    _machine("SVR", "svr", svr),
    _machine("SVR", "svr", svr, weights=True),
    _machine("OneClassSVM", "one_class", one_class),
    Adapter("Nystroem", "nystrom", nystrom, _NAMED, shown=["rbf", "laplacian", "linear"]),
    Adapter("RBFSampler", "fourier", fourier, ["rbf"]),
]
