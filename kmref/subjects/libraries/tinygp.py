"""tinygp: its kernels and its Gaussian process.

JAX works in float64 for the length of a call whose points are not float32. It compiles once for
each shape, so arrays are padded to a few: columns with zeros, and rows with copies of the last.
tinygp maps its formulas over single points, so no value changes. Training rows are never padded.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.experimental
import numpy as np
import tinygp
from tinygp import kernels as theirs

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

_MATERNS = {0.5: theirs.Exp, 1.5: theirs.Matern32, 2.5: theirs.Matern52}


def _length(count: int) -> int:
    return next((size for size in (8, 72) if count <= size), -(-count // 264) * 264)


def _wide(X: F64, mode: Any = "constant") -> F64:
    extra = _length(X.shape[-1]) - X.shape[-1]
    return np.pad(X, [(0, 0)] * (X.ndim - 1) + [(0, extra)], mode)


def padded(X: F64) -> F64:
    return np.pad(_wide(X), [(0, _length(len(X)) - len(X)), (0, 0)], "edge")


def converted(k: Kernel, *, euclidean: bool = True) -> Any:
    """A kernel as tinygp spells it. Its default distance is L1, except in `ExpSquared`."""
    metric = {"distance": theirs.L2Distance()} if euclidean else {}
    if isinstance(lengths := k.arguments.get("lengthscale"), tuple):
        unit = type(k)(**{**k.arguments, "lengthscale": 1.0})
        inner = converted(unit, euclidean=euclidean)
        return tinygp.transforms.Linear(_wide(1 / np.array(lengths), "edge"), inner)
    match k:
        case kernels.RBF():
            return theirs.ExpSquared(k.lengthscale)
        case kernels.Laplacian():
            return theirs.Exp(k.lengthscale)
        case kernels.Matern(nu=0.5 | 1.5 | 2.5):
            return _MATERNS[k.nu](k.lengthscale, **metric)
        case kernels.RationalQuadratic():
            return theirs.RationalQuadratic(k.lengthscale, alpha=k.alpha, **metric)
        case kernels.Periodic(lengthscale=float(length)):  # the same on a line only
            return theirs.ExpSineSquared(k.period, gamma=2 / length**2)
        case kernels.Cosine():  # the same on a line only
            return theirs.Cosine(k.period)
        case kernels.Linear():
            return theirs.DotProduct()
        case kernels.Polynomial():  # it divides both points by its scale, and squares its offset
            return theirs.Polynomial(float(k.degree), k.gamma**-0.5, k.coef0**0.5)
        case kernels.Constant():
            return theirs.Constant(k.value)
    return combined(k, converted, "tinygp.kernels")


def _enable_x64(wanted: bool) -> Any:
    """JAX made it public in version 0.8."""
    return (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(wanted)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(model, X, ...)` under `jax.jit`, in the precision of X, returning NumPy arrays."""
    jitted = jax.jit(function)

    def call(model: Any, X: F64, *others: Any) -> Any:
        with _enable_x64(X.dtype != np.float32):
            return jax.device_get(jitted(model, X, *others))

    return call


jitted_call = compiled(lambda model, *points: model(*points))
_matmul = compiled(lambda model, X, Z, v: model.matmul(X, Z, v))


def matrix(model: Any, X: F64, Z: F64) -> Any:
    return jitted_call(model, padded(X), padded(Z))[: len(X), : len(Z)]


@guarded
def gram(k: Kernel, X: F64, Z: F64) -> Any:
    """With the default distance. Z is always passed, as `model(X)` is the diagonal."""
    return matrix(converted(k, euclidean=False), X, Z)


@guarded
def euclidean_gram(k: Kernel, X: F64, Z: F64) -> Any:
    return matrix(converted(k), X, Z)


@guarded
def diag(k: Kernel, X: F64) -> Any:
    return jitted_call(converted(k), padded(X))[: len(X)]


@guarded
def matern32(X: F64, Z: F64) -> Any:
    return matrix(theirs.Matern32(1.0), X, Z)


@guarded
def matern52(X: F64, Z: F64) -> Any:
    return matrix(theirs.Matern52(1.0), X, Z)


@guarded
def exp_sine_squared(X: F64, Z: F64) -> Any:
    return matrix(theirs.ExpSineSquared(1.0, gamma=2.0), X, Z)


@guarded
def matvec(k: Kernel, X: F64, Z: F64, v: F64) -> Any:
    return _matmul(converted(k), padded(X), padded(Z), _wide(v))[: len(X)]


# For each parameter of kmref, the field that holds it and the power to which it is raised there.
_FIELDS = {
    "lengthscale": ("scale", 1.0),
    "alpha": ("alpha", 1.0),
    "period": ("scale", 1.0),
    "gamma": ("scale", -0.5),
    "coef0": ("sigma", 0.5),
}


@compiled
def _slope(model: Any, X: F64, Z: F64, way: dict[str, float]) -> Any:
    """The derivative along some fields. The others stay constants, as 0·log(−1) would be NaN."""
    start = {field: getattr(model, field) for field in way}
    return jax.jvp(lambda fields: replace(model, **fields)(X, Z), [start], [way])[1]


@guarded
def gradient(k: Kernel, X: F64, Z: F64) -> Any:
    model, points = converted(k), (padded(X), padded(Z))
    fields = _FIELDS | ({"lengthscale": ("gamma", -2.0)} if isinstance(k, kernels.Periodic) else {})
    held = [fields[name] for name in k.parameters]
    ways = [{field: power * getattr(model, field)} for field, power in held]
    return np.array([_slope(model, *points, way)[: len(X), : len(Z)] for way in ways])


@compiled
def _posterior(model: Any, X: F64, y: F64, Z: F64, noise: float, added: float | None) -> Any:
    likelihood, found = tinygp.GaussianProcess(model, X, diag=noise).condition(y, Z, diag=added)
    return found.loc, found.variance, found.covariance, likelihood


def _gp(k: Kernel, X: F64, y: F64, Z: F64, noise: float, added: float | None) -> dict[str, Any]:
    outputs = _posterior(converted(k), _wide(X), y, padded(Z), noise, added)
    mean, variance, covariance, likelihood = outputs
    return {
        "mean": mean[: len(Z)],
        "variance": variance[: len(Z)],
        "covariance": covariance[: len(Z), : len(Z)],
        "log_marginal_likelihood": likelihood,
    }


@guarded
def gp(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    return _gp(k, X, y, Z, noise_variance, None)


@guarded
def gp_without_jitter(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    return _gp(k, X, y, Z, noise_variance, 0.0)


_EUCLIDEAN = {
    "Exp": "matern12",
    "Matern32": "matern32",
    "Matern52": "matern52",
    "RationalQuadratic": "rational_quadratic",
}
_DEFAULT = {
    "ExpSquared": "rbf",
    "Exp": "laplacian",
    "DotProduct": "linear",
    "Polynomial": "polynomial",
}
# Each kernel with the arguments and the facts that make it kmref's.
_KERNELS: list[tuple[str, str, dict[str, Any]]] = [
    *((name, kind, {}) for name, kind in _DEFAULT.items()),
    *((f"{name}, L2", kind, {}) for name, kind in _EUCLIDEAN.items()),
    ("ExpSineSquared", "periodic", {"dims": 1}),
]
_ANY_COLUMNS = (*_DEFAULT.values(), *_EUCLIDEAN.values())
_RADIAL = ("rbf", "laplacian", *HALF_INTEGER_MATERNS, "rational_quadratic")
_SINGLE: dict[str, Any] = {"dtype": "float32"}  # JAX's default
_BOTH: tuple[dict[str, Any], ...] = (_SINGLE, {})

ADAPTERS = [
    *(
        Adapter(name, "gram", euclidean_gram, [kind], **facts, **dtype)
        for name, kind, facts in _KERNELS
        for dtype in _BOTH
    ),
    Adapter("Matern32", "gram", gram, ["matern32"], dims=1, **_SINGLE),
    Adapter("Matern52", "gram", gram, ["matern52"], dims=1, **_SINGLE),
    # Its docstring gives the Euclidean distance, so it is held to that in any number of columns.
    Adapter("RationalQuadratic", "gram", gram, ["rational_quadratic"], **_SINGLE),
    Adapter("ExpSquared", "gram", gram, ["rbf"], integers=True),
    Adapter("DotProduct", "gram", gram, ["linear"], integers=True),
    Adapter(
        "transforms.Linear",
        "gram",
        euclidean_gram,
        _RADIAL,
        (),
        ["rbf"],
        per_column=True,
        **_SINGLE,
    ),
    Adapter("Sum, Product", "gram", euclidean_gram, (), _ANY_COLUMNS, [COMBINATION], **_SINGLE),
    *(Adapter(name, "diag", diag, [kind], **facts, **_SINGLE) for name, kind, facts in _KERNELS),
    Adapter("Matern32", "kernel", matern32, ["matern32"], **_SINGLE),
    Adapter("Matern52", "kernel", matern52, ["matern52"], **_SINGLE),
    Adapter("ExpSineSquared", "kernel", exp_sine_squared, ["periodic"], **_SINGLE),
    *(
        Adapter(name, "gradient", gradient, [kind], **facts, **_SINGLE)
        for name, kind, facts in _KERNELS
        if kind != "linear"
    ),
    Adapter("Kernel.matmul", "matvec", matvec, _ANY_COLUMNS, _ANY_COLUMNS, ["rbf"], **_SINGLE),
    *(
        Adapter("GaussianProcess", "gp", gp, _ANY_COLUMNS, _ANY_COLUMNS, ["rbf"], **dtype)
        for dtype in _BOTH
    ),
    Adapter("condition(diag=0)", "gp", gp_without_jitter, _ANY_COLUMNS, _ANY_COLUMNS, ["rbf"]),
]
