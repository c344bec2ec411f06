"""The soft-margin support vector machine.

Primal: minimise ½‖w‖² + Σᵢ Cᵢ max(0, 1 − yᵢf(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise Σα − ½αᵀQα, where Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with 0 ≤ αᵢ ≤ Cᵢ and y·α = 0.
They meet at w = Σᵢ yᵢαᵢφ(xᵢ), and b is the multiplier of the equality. Cᵢ is C times a weight.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.decomposition import minimise
from kmref.linalg.point import Point
from kmref.linalg.programme import Programme
from kmref.linalg.restarts import past_rounding
from kmref.linalg.rows import Rows
from kmref.linalg.sums import InBalls
from kmref.methods import machine
from kmref.methods.labels import two_classes
from kmref.methods.machine import COARSEST, Dual, Separator
from kmref.methods.one_against_one import Pair, classified
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, sealed


def svm(K: Rows, y: F64, C: F64) -> Programme:
    """The dual in a = yα: minimise ½aᵀKa − y·a, with each a between 0 and yC, and Σa = 0."""
    n = len(y)
    low, high = np.minimum(y * C, 0), np.maximum(y * C, 0)
    return Programme(K, -y, low, high, np.zeros(n), rows=np.arange(n), groups=np.zeros(n, int))


@dataclass(frozen=True, eq=False)
class SVMFit(Separator):
    """`coef` is yα, and `margins` is yᵢf(xᵢ), one for each row."""

    C: float
    margins: F64 = field(repr=False)

    @property
    def y(self) -> F64:
        """The labels as ±1."""
        return self.dual.targets


def fit_svm(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    C: float = 1.0,
    *,
    weights: ArrayLike | None = None,
    tolerance: float = 1e-10,
) -> SVMFit | Any:  # or a OneAgainstOne, which only its own users should have to narrow to
    """Minimise ½‖w‖² + C Σᵢ weightᵢ·max(0, 1 − yᵢf(xᵢ)), for X of shape (n, d) and n labels y.

    Of two labels, the larger counts as +1. Three or more go one against one. A row of weight 0 is
    as good as missing, and so is a class that has no other. Negative weights, missing labels and
    a single class raise ValueError.

    The relative duality gap and the KKT residuals come under `tolerance`, or else as low as
    float64 can resolve. Where that is above 1e-3, it raises PrecisionError.
    """
    data, C = training(kernel, X), validation.number(C, "C")
    box = machine.checked_box(C, weights, len(data.X))
    tolerance = machine.checked_tolerance(tolerance)
    return classified(data, y, box, partial(_fit_pair, C, tolerance))


def _fit_pair(C: float, tolerance: float, pair: Pair) -> SVMFit:
    best = minimise(svm(pair.K, pair.y, pair.box), tolerance)
    if not (sharp := best.is_sharp(tolerance)):
        best = past_rounding(best, tolerance)
    dual = Dual(pair.y, sealed(best.programme.low), sealed(best.programme.high))
    fit = separating(pair, dual, C, best.a, *_sums_and_bias(best, pair), best.noise)
    if not (sharp or is_resolved(fit, tolerance)):
        raise machine.unresolved(fit, "SVM", "the margins", "lower C, or centre and rescale X")
    return fit


def separating(pair: Pair, dual: Dual, C: float, a: F64, Ka: F64, b: float, noise: F64) -> SVMFit:
    data, f = pair.data, Ka + b
    a, errors, noise, margins = map(sealed, (a, pair.y - f, noise, pair.y * f))
    return SVMFit(
        data.kernel, data.X, data.columns, a, b, pair.labels, dual, errors, noise, C, margins
    )


def is_resolved(fit: SVMFit, tolerance: float) -> bool:
    """Whether the margins of the rows that count, and the objective, have three digits."""
    blur = (fit.rounding / np.maximum(np.abs(fit.errors), 1))[fit.dual.low < fit.dual.high].max()
    limit = max(COARSEST, tolerance)
    return bool(blur <= limit and fit.coef.any() and fit.relative_gap <= limit)


def _sums_and_bias(best: Point, pair: Pair) -> tuple[F64, float]:
    """With every α at C, f may be as small as its rounding, and yet its sign makes the labels."""
    K, f, side = pair.K, best.Qa, pair.y * pair.box
    if (best.a == side).all():
        rounding = UNIT_ROUNDOFF * (pair.box @ K.norms) * (K.norms + K.losses)[side != 0].max()
        if np.ptp(f[side != 0]) < 1e4 * rounding < 1e4 * COARSEST:
            f = InBalls(K.kernel).sums(K.X, K.X, best.a, 0.0)
            return f, float(-(f[side > 0].max() + f[side < 0].min()) / 2)
    return f, float(best.multipliers[0])


def svm_dual_matrix(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> F64:
    """Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with the two labels as ±1."""
    data = training(kernel, X)
    _, signs = two_classes(y, len(data.X))
    Q = data.kernel(data.X)
    Q *= signs
    Q *= signs[:, None]
    return Q
