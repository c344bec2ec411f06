"""The one-class SVM of Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, in libsvm's scale.

Primal: minimise ½‖w‖² + νnb + Σᵢ max(0, −f(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise −½αᵀKα, with 0 ≤ α ≤ 1 and Σα = νn.

An outlier, where f < 0, has α = 1. So at most νn rows are outliers, and at least νn are support
vectors. With weights, α ≤ weight, and n is their sum.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.decomposition import minimise
from kmref.linalg.point import Point
from kmref.linalg.programme import Programme
from kmref.linalg.restarts import corner, refined
from kmref.linalg.rows import Rows
from kmref.methods import machine
from kmref.methods.labels import two_classes
from kmref.methods.machine import COARSEST, Dual, Separator
from kmref.methods.training import training
from kmref.runtime.arrays import F64, sealed

_LABELS, _ = two_classes([-1, 1], 2)


def one_class(K: Rows, weights: F64, total: float) -> Programme:
    """Minimise ½αᵀKα, with each α between 0 and its weight, and Σα = `total`."""
    n, zero = len(weights), np.zeros(len(weights))
    start = corner(K, np.ones(n), weights, total)
    return Programme(K, zero, zero, weights, start, np.arange(n), np.zeros(n, int))


@dataclass(frozen=True, eq=False)
class OneClassFit(Separator):
    """`coef` is α, and `bias` is minus libsvm's ρ. `predict` gives 1 inside and −1 outside."""

    nu: float
    share: ClassVar[float] = 0.5  # many rows lie on the boundary, where only the sign is sure


def fit_one_class(
    kernel: Kernel,
    X: ArrayLike,
    nu: float = 0.5,
    *,
    weights: ArrayLike | None = None,
    tolerance: float = 1e-10,
) -> OneClassFit:
    """A region f > 0 that leaves out at most a share `nu` of the rows of X, of shape (n, d).

    Rows on the boundary count as inside: the bias is raised by their rounding, or by what
    `tolerance` leaves them short. That bounds the relative duality gap, as in `fit_svm`. If w is 0,
    as for a linear kernel on centred data, or f is otherwise lost in rounding, it raises
    PrecisionError.
    """
    data, nu = training(kernel, X), machine.checked_nu(nu)
    box = machine.checked_box(1.0, weights, len(data.X))
    tolerance = machine.checked_tolerance(tolerance)
    total = nu * math.fsum(box.tolist())
    with np.errstate(all="ignore"):
        best = minimise(one_class(Rows(data.kernel, data.X), box, total), tolerance / 2)
        scale = _scale(best)
        if (better := refined(best, tolerance / 16 * scale)) is not best:
            best, scale = better, _scale(better)
        blur = best.resolution[best.a > 0].max(initial=0)
        past = min(max(tolerance / 16 * scale, 3 * blur), 512 * blur)
        bias = float(best.multipliers[0] + past - best.slope[best.a < box].min(initial=0))
        dual = Dual(zero := sealed(0 * box), zero, box, sums=(total,))
        a, errors, noise = map(sealed, (best.a, -(best.Qa + bias), best.noise))
        fit = OneClassFit(
            data.kernel, data.X, data.columns, a, bias, _LABELS, dual, errors, noise, nu
        )
        limit = max(COARSEST, tolerance)
        apart = blur < limit * scale or not np.ptp(data.X[box > 0], axis=0).any()
        if not (apart and bias < 0 and (best.is_sharp(tolerance) or fit.relative_gap <= limit)):
            remedy = "w may be 0; choose a kernel that suits the distances in X, such as an RBF"
            raise machine.unresolved(fit, "one-class SVM", "f", remedy)
    return fit


def _scale(best: Point) -> float:
    """The size of f: that of ⟨w, φ(x)⟩, or less if the points are close in feature space."""
    programme, mean = best.programme, best.unit
    spread = max(
        float(np.ptp(best.Qa[programme.high > 0])), float(best.a @ programme.K.norms**2) - mean
    )
    return min(mean, spread)
