"""tinygp: the rest of its kernels, and the reasons for those that have no row."""

from typing import Any

import jax
import numpy as np
import tinygp
from tinygp.kernels import quasisep

from kmref import kernels
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.subjects.libraries.adapter import Adapter, guarded
from kmref.subjects.libraries.formulas import Celerite, Oscillator
from kmref.subjects.libraries.tinygp import compiled, converted, gram, jitted_call, matrix, padded

_MATERNS = {0.5: quasisep.Exp, 1.5: quasisep.Matern32, 2.5: quasisep.Matern52}


@guarded
def cosine(X: F64, Z: F64) -> Any:
    return matrix(tinygp.kernels.Cosine(1.0), X, Z)


@guarded
def quasiseparable(k: Any, X: F64, Z: F64) -> Any:
    """Its points are single numbers."""
    model: Any
    if isinstance(k, kernels.Matern):
        model = _MATERNS[k.nu](k.lengthscale, sigma=1.0)
    elif isinstance(k, Oscillator):
        model = quasisep.SHO(k.omega, k.quality, sigma=1.0)
    elif isinstance(k, Celerite):
        model = quasisep.Celerite(**k.arguments)
    else:
        model = quasisep.Cosine(k.period, sigma=1.0)
    return jitted_call(model, padded(X)[:, 0], padded(Z)[:, 0])[: len(X), : len(Z)]


@guarded
def transformed(k: Any, X: F64, Z: F64) -> Any:
    if isinstance(k, kernels.On):
        return matrix(tinygp.transforms.Subspace(k.columns[0], converted(k.kernel)), X, Z)  # type: ignore[index]
    lengths = np.pad(k.lengthscale, (0, padded(X).shape[1] - X.shape[1]), "edge")
    return matrix(tinygp.transforms.Cholesky(lengths, tinygp.kernels.ExpSquared()), X, Z)


@compiled
def _slopes(model: Any, X: F64, Z: F64) -> Any:
    """As its tutorial on derivative observations takes them."""
    gradient = jax.grad(model.evaluate)
    each = gradient, jax.jacfwd(gradient, argnums=1)
    return [jax.vmap(jax.vmap(one, (None, 0)), (0, None))(X, Z) for one in each]


@guarded
def input_derivatives(k: Kernel, X: F64, Z: F64) -> dict[str, Any]:
    """Only rows are padded, as the result has d² numbers for each pair."""
    (n, d), m = X.shape, len(Z)
    G, H = _slopes(converted(k), padded(X)[:, :d], padded(Z)[:, :d])
    return {"gradient": G[:n, :m], "hessian": H[:n, :m]}


_SINGLE: dict[str, Any] = {"dtype": "float32"}
_LINE: dict[str, Any] = {"dims": 1, "max_rows": 72, **_SINGLE}
_FEW: dict[str, Any] = {"dims": 2, "max_rows": 8}
_OSCILLATORS = [Oscillator(1.3, quality) for quality in (2.0, 0.5, 0.2)]

ADAPTERS = [
    Adapter("Cosine", "gram", gram, ["cosine"], dims=1, **_SINGLE),
    Adapter("Cosine", "kernel", cosine, ["cosine"], **_SINGLE),
    Adapter("Constant", "gram", gram, ["constant"], **_SINGLE),
    Adapter("transforms.Subspace", "gram", transformed, shown=[kernels.RBF(1.3).on(1)], **_SINGLE),
    Adapter("transforms.Cholesky", "gram", transformed, ["rbf"], per_column=True, **_SINGLE),
    Adapter("quasisep.Exp", "gram", quasiseparable, ["matern12"], **_LINE),
    Adapter("quasisep.Matern32", "gram", quasiseparable, ["matern32"], **_LINE),
    Adapter("quasisep.Matern52", "gram", quasiseparable, ["matern52"], **_LINE),
    Adapter("quasisep.Cosine", "gram", quasiseparable, ["cosine"], **_LINE),
    Adapter("quasisep.SHO", "gram", quasiseparable, shown=_OSCILLATORS, **_LINE),
    Adapter(
        "quasisep.Celerite", "gram", quasiseparable, shown=[Celerite(1.3, 0.4, 0.7, 2.0)], **_LINE
    ),
    Adapter("ExpSquared", "input_derivatives", input_derivatives, ["rbf"], **_FEW),
    Adapter("Matern52, L2", "input_derivatives", input_derivatives, ["matern52"], **_FEW),
]
LEFT_OUT = {
    "quasisep.CARMA": "is a sum of Celerite terms, at roots of a polynomial that have no formula",
    "quasisep.Sum, quasisep.Product, quasisep.Scale, quasisep.Wrapper": "only hold other kernels",
    "Custom, transforms.Transform": "run a function of yours, which kmref.check can judge",
    "Conditioned": "is a posterior covariance, which the rows of GaussianProcess judge",
}
