"""The operations whose outputs are unique and have a correctly rounded value."""

from collections.abc import Callable
from typing import Any

from kmref import exact
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.operations.gp.laws import outputs_of


def _ridge(kernel: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, Any]:
    fit = exact.fit_ridge(kernel, X, y, ridge=ridge)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


def _gp(kernel: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, Any]:
    return outputs_of(exact.fit_gp(kernel, X, y, noise_variance=noise_variance), Z)


TRUTHS: dict[str, Callable[..., dict[str, Any]]] = {
    "gram": lambda kernel, X, Z: {"K": exact.gram(kernel, X, Z)},
    "diag": lambda kernel, X: {"diagonal": exact.diag(kernel, X)},
    "ridge": _ridge,
    "gp": _gp,
}
