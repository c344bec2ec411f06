"""The one-class SVM of Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, in libsvm's scale.

Primal: minimise ½‖w‖² + νnb + Σᵢ max(0, −f(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise −½αᵀKα, with 0 ≤ α ≤ 1 and Σα = νn.

An outlier, where f < 0, has α = 1. So at most νn rows are outliers, and at least νn are support
vectors. With weights, α ≤ weight, and n is their sum.
"""

from __future__ import annotations

import math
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
from kmref.methods.record import record
from kmref.methods.training import training
from kmref.runtime.arrays import F64, sealed

_LABELS, _ = two_classes([-1, 1], 2)


def one_class(K: Rows, weights: F64, total: float) -> Programme:
    """Minimise ½αᵀKα, with each α between 0 and its weight, and Σα = `total`."""
    n, zero = len(weights), np.zeros(len(weights))
    start = corner(K, np.ones(n), weights, total)
    return Programme(K, zero, zero, weights, start, np.arange(n), np.zeros(n, int))


@record("kernel", "X", "nu", "support", "relative_gap")
class OneClassFit(Separator):
    """The region f > 0, from `fit_one_class`. `predict` gives 1 inside it, and −1 for an outlier.

        f(z) = Σ αᵢ k(xᵢ, z) + bias
        primal = ½‖w‖² + νn·bias + Σ weightᵢ max(0, −f(xᵢ)),  dual = −½‖w‖²

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        nu: ν.
        coef: α, of shape (n,). It sums to νn.
        bias: Minus libsvm's ρ.
        errors: −f(xᵢ), of shape (n,).
        rounding: An estimate of the rounding error in each f(xᵢ).
        dual: The box of the problem, for `kmref.exact.duality_gap`.
        labels: The map between `classes` and ±1.

    Example:
        With the linear kernel, the region is the half-line from the point nearest to 0.

        >>> fit = kmref.fit_one_class(kmref.Linear(), [2.0, 3.0], nu=0.25)
        >>> fit.coef, round(fit.bias, 4), fit.decision([1.0, 5.0])
        (array([0.5, 0. ]), -2.0, array([-1.,  3.]))
    """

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
    """Fit a one-class SVM: a region f > 0 that leaves out at most a share ν of the points.

        minimise ½αᵀKα,  with 0 ≤ αᵢ ≤ weightᵢ and Σα = νn,  where n is the sum of the weights

    At least a share ν of the points are support vectors. Those on the boundary count as inside: the
    bias is raised by their rounding, or by what `tolerance` leaves them short.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        nu: ν, above 0 and up to 1.
        weights: As for `fit_svm`. Shares are then by weight.
        tolerance: The relative duality gap comes under this, or else as low as float64 can resolve.

    Returns:
        A `OneClassFit`.

    Raises:
        PrecisionError: f is lost in rounding. That happens if w is 0, as for a linear kernel on
            centred points, or if the kernel is too wide to tell the points apart.

    Example:
        >>> fit = kmref.fit_one_class(kmref.RBF(2.0), [-1.0, 0.0, 1.0], nu=0.5)
        >>> fit.predict([0.5, 10.0])
        array([ 1, -1])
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
        # Raise the bias until every row with α under its bound is inside, by more than rounding.
        past = min(max(tolerance / 16 * scale, 3 * blur), 512 * blur)
        bias = float(best.multipliers[0] + past - best.slope[best.a < box].min(initial=0))
        zero = sealed(0 * box)
        dual = Dual(zero, zero, box, sums=(total,))
        a, errors, noise = map(sealed, (best.a, -(best.Qa + bias), best.noise))
        fit = OneClassFit(
            data.kernel, data.X, data.columns, a, bias, _LABELS, dual, errors, noise, nu
        )
        limit = max(COARSEST, tolerance)
        # f must stand out from its rounding, unless all the points are one and the same.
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
