"""SciPy: `RBFInterpolator`, whose `smoothing` is the ridge and whose `degree` is the trend's."""

from typing import Any

from scipy.interpolate import RBFInterpolator

from kmref import kernels
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws.answers import UsageError
from kmref.subjects.libraries.adapter import Adapter, guarded

_SPLINES = {1: "linear", 2: "thin_plate_spline", 3: "cubic", 5: "quintic"}


def converted(k: Kernel) -> dict[str, Any]:
    """A kernel as `RBFInterpolator` spells it."""
    match k:
        case kernels.RBF(lengthscale=float(length)):
            return {"kernel": "gaussian", "epsilon": 0.5**0.5 / length}
        case kernels.Polyharmonic(order=order):
            if order not in _SPLINES:
                raise NotImplementedError(f"it has no spline of order {order}")
            return {"kernel": _SPLINES[order]}
    raise UsageError(f"RBFInterpolator has no {k}")


def _predicted(degree: int, k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, Any]:
    if k.trend_degree > degree:
        raise NotImplementedError("it warns that this degree is too low")
    return {"prediction": RBFInterpolator(X, y, smoothing=ridge, degree=degree, **converted(k))(Z)}


@guarded
def with_constant(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, Any]:
    return _predicted(0, k, X, y, Z, ridge)


@guarded
def with_linear(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, Any]:
    return _predicted(1, k, X, y, Z, ridge)


@guarded
def with_quadratic(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, Any]:
    return _predicted(2, k, X, y, Z, ridge)


def _row(function: Any, trend: str, *shown: str | Kernel, **facts: Any) -> Adapter:
    declared = {"trend": trend, "targets": True, **facts}
    families = "rbf", "polyharmonic"
    return Adapter("RBFInterpolator", "ridge", function, families, (), shown, declared=declared)


_ORDER = kernels.Polyharmonic
ADAPTERS = [  # each kernel with its default degree
    _row(with_constant, "constant", "rbf", _ORDER(1)),
    _row(with_linear, "linear", _ORDER(2), _ORDER(3)),
    _row(with_linear, "linear", _ORDER(2), ranges={"ridge": (0, 0)}),
    _row(with_quadratic, "quadratic", _ORDER(5)),
]
