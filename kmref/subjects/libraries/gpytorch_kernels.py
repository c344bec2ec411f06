"""GPyTorch: the rest of its kernels, and the reasons for those that have no row."""

import functools
from typing import Any

import numpy as np
import torch
from gpytorch import kernels as theirs
from gpytorch.constraints import Positive

from kmref import kernels
from kmref.arithmetic import F64
from kmref.gram.precomputed import Precomputed
from kmref.kernels import RBF, Cosine, Kernel
from kmref.subjects.libraries.adapter import Adapter, guarded
from kmref.subjects.libraries.formulas import Cylindrical
from kmref.subjects.libraries.gpytorch import converted, dtype_of, gram, made, prepared, tensor


def _matrix(model: Any, X: F64, Z: F64 | None) -> Any:
    points = [tensor(P) for P in (X, Z) if P is not None]
    with torch.no_grad():
        return model.to(dtype_of(X))(*points).to_dense()


def _holding(model: Any, X: F64, **values: Any) -> Any:
    """The model with these values, for a class that takes no constraint for them."""
    for name, value in values.items():
        raw = getattr(model.to(dtype_of(X)), f"raw_{name}")
        model.register_constraint(f"raw_{name}", Positive(transform=None))
        raw.data = torch.tensor(value, dtype=raw.dtype).expand(raw.shape).clone()
    return model


def _terms(k: Kernel) -> list[Any]:
    return [*_terms(k.left), *_terms(k.right)] if isinstance(k, kernels.Sum) else [k]


@guarded
def cosine(X: F64, Z: F64) -> Any:
    return _matrix(converted(Cosine(2.0), dtype_of(X)), X, Z)


@guarded
def arc(k: kernels.Periodic, X: F64, Z: F64 | None = None) -> Any:
    """An RBF of points on a circle of radius 1/ℓ, which they go round once in a period."""
    model = theirs.ArcKernel(theirs.RBFKernel())
    _holding(model.base_kernel, X, lengthscale=1.0)
    values = {"angle": 0.5, "lengthscale": k.period / 4, "radius": 1 / np.array(k.lengthscale)}
    return _matrix(_holding(model, X, **values), X, Z)


@guarded
def cylindrical(k: Cylindrical, X: F64, Z: F64 | None = None) -> Any:
    model = theirs.CylindricalKernel(3, converted(RBF(), dtype_of(X)))
    return _matrix(_holding(model, X, angular_weights=1.0, **k.arguments), X, Z)


@guarded
def spectral_mixture(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    """Each term is c·RBF(ℓ)·Cosine(p), whose spectrum has the mean 1/p and the scale 1/2πℓ."""
    terms = _terms(k)
    values = {
        "mixture_weights": [term.left.scale for term in terms],
        "mixture_scales": [[[0.5 / np.pi / term.left.kernel.lengthscale]] for term in terms],
        "mixture_means": [[[1 / term.right.period]] for term in terms],
    }
    return _matrix(_holding(theirs.SpectralMixtureKernel(len(terms)), X, **values), X, Z)


@guarded
def spectral_delta(k: kernels.Scaled, X: F64, Z: F64 | None = None) -> Any:
    """The mean of some cosines."""
    frequencies = 1 / np.array([term.period for term in _terms(k.kernel)])
    model = theirs.SpectralDeltaKernel(*frequencies.shape[::-1])
    return _matrix(_holding(model, X, Z=frequencies, lengthscale=1.0), X, Z)


_EACH = [RBF(1.3).on(column) for column in range(3)]
_ADDITIVE = _EACH[0] + _EACH[1] + _EACH[2]
_IN_PAIRS = _ADDITIVE + _EACH[0] * _EACH[1] + _EACH[0] * _EACH[2] + _EACH[1] * _EACH[2]


@guarded
def structured(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    """An RBF on each column: their product, their sum, or that plus their products in pairs."""
    base = converted(next(part for part in k.parts() if isinstance(part, RBF)), dtype_of(X))
    if k == _IN_PAIRS:
        model = _holding(theirs.NewtonGirardAdditiveKernel(base, 3, 2), X, outputscale=1.0)
        return _matrix(model, X, Z)
    kind = theirs.ProductStructureKernel if isinstance(k, RBF) else theirs.AdditiveStructureKernel
    return _matrix(kind(base, X.shape[1]), X, Z)


_FACTOR, _OWN_VARIANCE = [[1.0], [-0.5], [1.5]], [0.25, 1.0, 0.5]
_TASKS = Precomputed(np.outer(_FACTOR, _FACTOR) + np.diag(_OWN_VARIANCE))
_ONE_PART = _TASKS.on(0) * RBF(1.3).on([1, 2])


def _with_tasks(index: Any, X: F64) -> Any:
    index.covar_factor.data = torch.tensor(_FACTOR)
    return _holding(index, X, var=_OWN_VARIANCE)


@guarded
def index(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    return _matrix(_with_tasks(theirs.IndexKernel(3), X), X, Z)


@guarded
def multitask(k: Kernel, X: F64, Z: F64) -> Any:
    """It gives every task at every point. The first column picks one."""
    bases = [converted(term.right.kernel, dtype_of(X)) for term in _terms(k)]
    model = theirs.LCMKernel(bases, 3) if bases[1:] else theirs.MultitaskKernel(bases[0], 3)
    for each in getattr(model, "covar_module_list", [model]):
        _with_tasks(each.task_covar_module, X)
    rows, columns = (3 * np.arange(len(P)) + P[:, 0].astype(int) for P in (X, Z))
    return _matrix(model, X[:, 1:], Z[:, 1:])[rows][:, columns]


def _blocks(M: Any, X: F64, Z: F64 | None, stretch: float = 1.0) -> dict[str, Any]:
    """Each point has a run of rows: its value, and then its derivatives."""
    n, d = X.shape
    M = M.reshape(n, -1, len(X if Z is None else Z), len(M) // n).transpose(1, 2).double()
    slopes = slice(1, d + 1)
    return {"gradient": stretch * M[..., slopes, 0], "hessian": stretch**2 * M[..., slopes, slopes]}


@guarded
def with_gradients(k: Kernel, X: F64, Z: F64 | None = None) -> dict[str, Any]:
    if isinstance(k, kernels.Polynomial):
        model = made(theirs.PolynomialKernelGrad, dtype_of(X), {"offset": k.coef0}, power=k.degree)
        with torch.no_grad():
            return _blocks(model(*prepared(k, X, Z)[1:]).to_dense(), X, Z, k.gamma**0.5)
    kind = theirs.RBFKernelGrad if isinstance(k, RBF) else theirs.Matern52KernelGrad
    model = made(kind, dtype_of(X), {"lengthscale": k.arguments["lengthscale"]})
    return _blocks(_matrix(model, X, Z), X, Z)


@guarded
def with_curvatures(k: RBF, X: F64, Z: F64 | None = None) -> dict[str, Any]:
    """Its third and fourth derivatives are not judged."""
    return _blocks(_matrix(made(theirs.RBFKernelGradGrad, dtype_of(X), k.arguments), X, Z), X, Z)


_MIXTURE = 0.7 * RBF(1.3) * Cosine(0.9) + 1.5 * RBF(3.1) * Cosine(2.3)
_WAVES = 0.5 * (Cosine([0.9, 2.3]) + Cosine([1.7, 0.6]))
_TWO_PARTS = _ONE_PART + _TASKS.on(0) * RBF(0.4).on([1, 2])
_single = functools.partial(Adapter, dtype="float32")

ADAPTERS = [
    _single(
        "PiecewisePolynomialKernel",
        "gram",
        gram,
        ["piecewise_polynomial"],
        shown=[kernels.PiecewisePolynomial(q, 1.3) for q in range(4)],
    ),
    _single("CosineKernel", "gram", gram, ["cosine"], dims=1),
    _single("CosineKernel", "kernel", cosine, ["cosine"]),
    _single("ConstantKernel", "gram", gram, ["constant"]),
    _single("ScaleKernel", "gram", gram, shown=[2.5 * kernels.Linear()]),
    _single("active_dims", "gram", gram, shown=[kernels.Linear().on([2, 0])]),
    _single("ArcKernel", "gram", arc, ["periodic"]),
    Adapter("CylindricalKernel", "gram", cylindrical, shown=[Cylindrical(1.3, 0.7)]),
    _single("SpectralMixtureKernel", "gram", spectral_mixture, shown=[_MIXTURE], dims=1),
    _single("SpectralDeltaKernel", "gram", spectral_delta, shown=[_WAVES]),
    _single("ProductStructureKernel", "gram", structured, ["rbf"], dims=3, max_rows=70),
    _single("AdditiveStructureKernel", "gram", structured, shown=[_ADDITIVE], dims=3),
    _single("NewtonGirardAdditiveKernel", "gram", structured, shown=[_IN_PAIRS], dims=3),
    _single("IndexKernel", "gram", index, shown=[_TASKS]),
    _single("MultitaskKernel", "gram", multitask, shown=[_ONE_PART], dims=3, max_rows=600),
    _single("LCMKernel", "gram", multitask, shown=[_TWO_PARTS], dims=3, max_rows=600),
    _single("RBFKernelGrad", "input_derivatives", with_gradients, ["rbf"]),
    _single("Matern52KernelGrad", "input_derivatives", with_gradients, ["matern52"]),
    _single("PolynomialKernelGrad", "input_derivatives", with_gradients, ["polynomial"]),
    _single("RBFKernelGradGrad", "input_derivatives", with_curvatures, ["rbf"]),
]
LEFT_OUT = {
    "GaussianSymmetrizedKLKernel, DistributionalInputKernel": "take distributions, not points",
    "HammingIMQKernel": "takes sequences, as one-hot codes",
    "GridKernel": "stores another kernel's values on a grid",
    "GridInterpolationKernel": "interpolates another kernel, to no stated accuracy",
    "MultiDeviceKernel, keops": "compute other kernels on several GPUs, or with PyKeOps",
}
