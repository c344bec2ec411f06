"""GPyTorch: its kernels, its exact GP and its two approximate kernels.

A model takes the dtype of the points, and torch's default dtype is never touched.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels as theirs

from kmref import kernels
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.subjects.libraries.adapter import (
    COMBINATION,
    HALF_INTEGER_MATERNS,
    Adapter,
    combined,
    guarded,
)


def tensor(values: F64) -> Any:
    return torch.from_numpy(np.array(values, order="C"))


def dtype_of(X: F64) -> Any:
    return torch.float32 if X.dtype == np.float32 else torch.float64


def made(kind: Any, dtype: Any, values: dict[str, Any], **options: Any) -> Any:
    """A module that holds these values, rounded once.

    A Python float would be rounded to float32 even in a double model. The default constraint
    stores softplus⁻¹ of a value, which reads back as a slightly different one.
    """
    plain = {f"{name}_constraint": gpytorch.constraints.Positive(transform=None) for name in values}
    module = kind(**plain, **options).to(dtype)
    for name, value in values.items():
        setattr(module, name, torch.tensor(value, dtype=dtype))
    return module


def converted(k: Kernel, dtype: Any) -> Any:
    """A kernel as GPyTorch spells it."""
    values = dict(k.arguments)
    options = {"ard_num_dims": max(k.column_counts)} if k.column_counts else {}
    match k:
        case kernels.RBF():
            return made(theirs.RBFKernel, dtype, values, **options)
        case kernels.Matern(nu=0.5 | 1.5 | 2.5):
            return made(theirs.MaternKernel, dtype, values, nu=values.pop("nu"), **options)
        case kernels.RationalQuadratic():
            return made(theirs.RQKernel, dtype, values, **options)
        case kernels.Periodic():  # its "lengthscale" is ℓ²
            values = {"period_length": k.period, "lengthscale": np.square(k.lengthscale)}
            return made(theirs.PeriodicKernel, dtype, values, **options)
        case kernels.PiecewisePolynomial():
            kind = theirs.PiecewisePolynomialKernel
            return made(kind, dtype, values, q=values.pop("order"), **options)
        case kernels.Cosine():  # the same on a line only, and its "period" is half of one
            return made(theirs.CosineKernel, dtype, {"period_length": np.divide(k.period, 2)})
        case kernels.On():
            model = converted(k.kernel, dtype)
            model.active_dims = torch.tensor(k.columns)
            return model
        case kernels.Linear():
            return made(theirs.LinearKernel, dtype, {"variance": 1.0})
        case kernels.Constant():
            return made(theirs.ConstantKernel, dtype, {"constant": k.value})
        case kernels.Scaled():
            inner = converted(k.kernel, dtype)
            return made(theirs.ScaleKernel, dtype, {"outputscale": k.scale}, base_kernel=inner)
    return combined(k, lambda part: converted(part, dtype), "gpytorch.kernels")


def prepared(k: Kernel, *sets: F64 | None) -> list[Any]:
    """The kernel, and a tensor for each set of points that is given."""
    given = [points for points in sets if points is not None]
    dtype = dtype_of(given[0])
    if not isinstance(k, kernels.Polynomial):
        return [converted(k, dtype), *map(tensor, given)]
    # It has no γ, so the points are scaled, in float64.
    model = made(theirs.PolynomialKernel, dtype, {"offset": k.coef0}, power=k.degree)
    return [model, *((tensor(points).double() * k.gamma**0.5).to(dtype) for points in given)]


@contextmanager
def _seeded(seed: int = 0) -> Iterator[None]:
    """Fix torch's random numbers, and leave its generator as it was."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        yield


@guarded
def gram(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    model, *points = prepared(k, X, Z)
    with torch.no_grad():
        return model(*points).to_dense()


@guarded
def diag(k: Kernel, X: F64) -> Any:
    model, points = prepared(k, X)
    with torch.no_grad():
        return model(points, diag=True)


@guarded
def matvec(k: Kernel, X: F64, Z: F64, v: F64) -> Any:
    model, *points = prepared(k, X, Z)
    with torch.no_grad():
        return model(*points) @ tensor(v)


@guarded
def gradient(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    """One backward pass for each entry, since its hand-written derivatives have no forward mode."""
    model, *points = prepared(k, X, Z)
    K = model(*points).to_dense()
    names = [name for name in ("alpha", "period_length", "lengthscale") if hasattr(model, name)]
    held = [getattr(model, f"raw_{name}") for name in names]
    entries = torch.eye(K.numel(), dtype=K.dtype)
    slopes = torch.autograd.grad(K.reshape(-1), held, entries, is_grads_batched=True)
    by_logs = [(g.double() * v.detach()).flatten(1) for g, v in zip(slopes, held, strict=True)]
    if isinstance(k, kernels.Periodic):  # it holds a period for each column, and ℓ²
        by_logs = [by_logs[0].sum(1, keepdim=True), 2 * by_logs[1]]
    return torch.cat(by_logs, 1).T.reshape(-1, *K.shape)


class _Model(gpytorch.models.ExactGP):  # type: ignore[misc]
    def forward(self, points: Any) -> Any:
        zeros = points.new_zeros(len(points))
        return gpytorch.distributions.MultivariateNormal(zeros, self.covar_module(points))


def _likelihood(X: F64, noise: float) -> Any:
    """The default constraint refuses a noise variance under 1e-4, and says to lower the bound."""
    return made(gpytorch.likelihoods.GaussianLikelihood, dtype_of(X), {"noise": noise})


def _fitted(k: Kernel, X: F64, y: F64, Z: F64, noise: float) -> tuple[Any, Any]:
    kernel, train, test = prepared(k, X, Z)
    model = _Model(train, tensor(y), _likelihood(X, noise))
    model.covar_module = kernel
    return model, test


@guarded
def gp(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    model, test = _fitted(k, X, y, Z, noise_variance)
    with _seeded():
        posterior = model.eval()(test)
        return {"mean": posterior.mean, "covariance": posterior.covariance_matrix}


@guarded
def gp_variance(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    """Apart from `gp`, because the floor on variances would hide everything else."""
    model, test = _fitted(k, X, y, Z, noise_variance)
    with _seeded():
        return {"variance": model.eval()(test).variance}


@guarded
def gp_likelihood(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    return {"log_marginal_likelihood": _objective(_fitted(k, X, y, Z, noise_variance)[0])}


def _objective(model: Any) -> float:
    """It is divided by n."""
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    with _seeded():
        mean = objective(model(*model.train_inputs), model.train_targets)
    return float(mean) * len(model.train_targets)


def _sparse(k: Kernel, X: F64, y: F64, Z: F64, S: F64, noise: float) -> tuple[Any, Any]:
    model, test = _fitted(k, X, y, Z, noise)
    base, inducing = prepared(k, S)
    model.covar_module = theirs.InducingPointKernel(base, inducing, model.likelihood)
    return model, test


@guarded
def sparse_bound(k: Kernel, X: F64, y: F64, Z: F64, inducing: F64, noise_variance: float) -> Any:
    model, _ = _sparse(k, X, y, Z, inducing, noise_variance)
    return {"objective": _objective(model)}


@guarded
def sparse_gp(k: Kernel, X: F64, y: F64, Z: F64, inducing: F64, noise_variance: float) -> Any:
    """Its covariance takes the test points to be independent given f(S), which is another model."""
    model, test = _sparse(k, X, y, Z, inducing, noise_variance)
    with _seeded():
        posterior = model.eval()(test)
        return {"mean": posterior.mean, "variance": posterior.covariance_matrix.diagonal()}


@guarded
def nystrom(k: Kernel, X: F64, landmarks: F64) -> Any:
    """In training mode, since evaluation mode also corrects the diagonal."""
    base, points, inducing = prepared(k, X, landmarks)
    with torch.no_grad():
        return theirs.InducingPointKernel(base, inducing, _likelihood(X, 1.0))(points).to_dense()


@guarded
def fourier(k: kernels.RBF, X: F64, features: int, seed: int) -> Any:
    """Each sample gives a cosine and a sine."""
    model = made(theirs.RFFKernel, dtype_of(X), dict(k.arguments), num_samples=(features + 1) // 2)
    with _seeded(seed):
        return model(tensor(X)).evaluate_kernel().root.to_dense()


_STATIONARY = {
    "RBFKernel": ("rbf",),
    "MaternKernel": HALF_INTEGER_MATERNS,
    "RQKernel": ("rational_quadratic",),
    "PeriodicKernel": ("periodic",),
}
_KERNELS = _STATIONARY | {"LinearKernel": ("linear",), "PolynomialKernel": ("polynomial",)}
_ALL = tuple(kind for kinds in _KERNELS.values() for kind in kinds)
_PARTS = tuple(kind for kind in _ALL if kind != "polynomial")
_SINGLE: dict[str, Any] = {"dtype": "float32"}  # torch's default
_BOTH: tuple[dict[str, Any], ...] = (_SINGLE, {})

ADAPTERS = [
    *(Adapter(name, "gram", gram, of, **facts) for name, of in _KERNELS.items() for facts in _BOTH),
    *(
        Adapter(name, "gram", gram, of, shown=of[-1:], per_column=True, **_SINGLE)
        for name, of in _STATIONARY.items()
    ),
    Adapter("LinearKernel", "gram", gram, ["linear"], integers=True),
    Adapter("Additive, Product", "gram", gram, parts=_PARTS, shown=[COMBINATION], **_SINGLE),
    *(Adapter(name, "diag", diag, of, **_SINGLE) for name, of in _KERNELS.items()),
    *(
        Adapter(name, "gradient", gradient, of, max_rows=27, **_SINGLE)
        for name, of in _STATIONARY.items()
    ),
    Adapter("RBFKernel", "gradient", gradient, ["rbf"], per_column=True, max_rows=27, **_SINGLE),
    Adapter("kernel(X, Z) @ v", "matvec", matvec, _ALL, _PARTS, ["rbf"], **_SINGLE),
    # The linear kernel has a solver of its own.
    *(Adapter("ExactGP", "gp", gp, _ALL, _PARTS, ["rbf", "linear"], **facts) for facts in _BOTH),
    Adapter("ExactGP variance", "gp", gp_variance, _ALL, _PARTS, ["rbf"]),
    Adapter("ExactMarginalLogLikelihood", "gp", gp_likelihood, _ALL, _PARTS, ["rbf"]),
    Adapter("InducingPointKernel", "sparse_gp", sparse_bound, _ALL, _PARTS, ["rbf"]),
    # Its predictions add diag(K − Q) to the noise, as FITC does.
    Adapter("InducingPointKernel", "fitc", sparse_gp, _ALL, _PARTS, ["rbf"]),
    Adapter("InducingPointKernel", "nystrom", nystrom, _ALL, _PARTS, ["rbf"], **_SINGLE),
    Adapter("RFFKernel", "fourier", fourier, ["rbf"], **_SINGLE),
]
