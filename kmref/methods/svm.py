"""The soft-margin support vector machine.

Primal: minimise ½‖w‖² + C Σᵢ max(0, 1 − yᵢf(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise Σα − ½αᵀQα, where Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with 0 ≤ α ≤ C and y·α = 0.
They meet at w = Σᵢ yᵢαᵢφ(xᵢ), and b is the multiplier of the equality.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg import kkt
from kmref.linalg.decomposition import minimise
from kmref.linalg.programme import Point, Programme
from kmref.linalg.rows import Rows
from kmref.linalg.sums import InBalls
from kmref.methods.classifier import Classifier
from kmref.methods.labels import two_classes
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, frozen
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError


def svm(K: Rows, y: F64, C: float, tolerance: float) -> Point:
    """The dual in a = yα: minimise ½aᵀKa − y·a, with each a between 0 and yC, and Σa = 0."""
    n = len(y)
    low, high = np.minimum(y * C, 0), np.maximum(y * C, 0)
    dual = Programme(K, -y, low, high, np.zeros(n), rows=np.arange(n), groups=np.zeros(n, int))
    return minimise(dual, tolerance)


@dataclass(frozen=True, eq=False)
class SVMFit(Classifier):
    """`coef` is yα, `y` holds the labels as ±1, and `margins` is yᵢf(xᵢ), one for each row.

    `rounding` estimates the rounding error of each margin.
    """

    C: float
    y: F64 = field(repr=False)
    margins: F64 = field(repr=False)
    rounding: F64 = field(repr=False)

    @property
    def alpha(self) -> F64:
        return np.abs(self.coef)

    @property
    def kkt_residuals(self) -> F64:
        """How far each margin is below 1 though α < C, or above 1 though α > 0."""
        return kkt.kkt_residuals(self.margins - 1, self.alpha < self.C, self.alpha > 0)

    @cached_property
    def dual_objective(self) -> float:
        """Σα − ½‖w‖²"""
        margins, rows = self.margins.copy(), self.support
        if self._objective_rounding and len(rows) <= _MOST_IN_BALLS:
            X, exactly = self.X[rows], InBalls(self.kernel, budget=math.inf)
            margins[rows] = self.y[rows] * exactly.sums(X, X, self.coef[rows], self.bias, 1.0)
        return self._dual(margins)

    @property
    def primal_objective(self) -> float:
        """½‖w‖² + C Σᵢ max(0, 1 − yᵢf(xᵢ))"""
        alpha = self.alpha
        return self.dual_objective + kkt.duality_gap(self.margins - 1, self.C - alpha, alpha)

    @property
    def duality_gap(self) -> float:
        """Primal less dual, with what rounding could hide. `exact.duality_gap` proves a bound."""
        alpha = self.alpha
        gap = kkt.duality_gap(self.margins - 1, self.C - alpha, alpha, self.rounding)
        return gap + (self._objective_rounding if len(self.support) > _MOST_IN_BALLS else 0)

    @property
    def relative_gap(self) -> float:
        """The duality gap over the dual objective."""
        return float(np.divide(self.duality_gap, self._dual(self.margins)))

    def _dual(self, margins: F64) -> float:
        # ‖w‖² = Σᵢ αᵢyᵢ(f(xᵢ) − b), and only rounding keeps y·α from 0.
        return float(self.alpha @ (1 - margins / 2) + self.bias * math.fsum(self.coef) / 2)

    @property
    def _objective_rounding(self) -> float:
        """What the margins' rounding could do to the dual, or 0 if that leaves it 11 digits."""
        error = float(self.alpha @ self.rounding) / 2
        return error if error > 1e-11 * self._dual(self.margins) else 0.0


_MOST_IN_BALLS = 1500  # support vectors, whose kernel values take a few seconds
_COARSEST = 1e-3  # rounding that moves a margin, or the relative gap, by more is refused


def fit_svm(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, C: float = 1.0, *, tolerance: float = 1e-10
) -> SVMFit:
    """Fit to any two labels, of which the larger counts as +1.

    The relative duality gap and the KKT residuals come under `tolerance`, or else as low as
    float64 can resolve. Where that is above 1e-3, the fit is refused.
    """
    data = training(kernel, X)
    labels, signs = two_classes(y, len(data.X))
    C, tolerance = validation.number(C, "C"), validation.number(tolerance, "tolerance")
    if not 1e-300 <= C <= 1e300:
        raise ValueError(f"C must be from 1e-300 to 1e300, not {C}")
    if tolerance >= 1:
        raise ValueError(f"tolerance is a relative gap and must be below 1, not {tolerance}")
    with np.errstate(all="ignore"):
        best = _past_rounding(svm(Rows(data.kernel, data.X), signs, C, tolerance), C, tolerance)
        bias, margins = _bias_and_margins(best, signs, C)
        per_row = map(frozen, (signs, margins, best.noise))
        fit = SVMFit(data.kernel, data.X, data.columns, frozen(best.a), bias, labels, C, *per_row)
        blur = (fit.rounding / np.maximum(np.abs(margins - 1), 1)).max()
        if not (blur <= (limit := max(_COARSEST, tolerance)) and 0 <= fit.relative_gap <= limit):
            raise PrecisionError(
                f"float64 cannot resolve this SVM: with C = {C:g} and kernel values up to "
                f"{kernel.diag(data.X).max():.1e}, rounding swamps the margins; "
                "lower C, or centre and rescale X"
            )
    return fit


def _past_rounding(best: Point, C: float, tolerance: float) -> Point:
    """A margin that rounding leaves short of 1 costs C, and one past 1 only α. So aim past."""
    dual, alpha = best.programme, np.abs(best.a)
    least = alpha @ best.noise / alpha.sum()
    if not (best.relative_gap(32) > tolerance and best.relative_gap() > 40 * least and least < 1):
        return best
    # Where the tolerance has room, also cover kernels that lose some hundreds of ulps.
    past = np.clip(tolerance / 8, 3 * best.resolution, 512 * best.resolution) * (alpha < C / 2)
    start = dual.tidied(best.a * (1 + past.min()))  # for a hard margin, that is the answer
    return minimise(replace(dual, p=dual.p * (1 + past), start=start), 1e-300)


def _bias_and_margins(best: Point, y: F64, C: float) -> tuple[float, F64]:
    """With every α at C, f may be as small as its rounding, and yet its sign makes the labels."""
    K, f, bias = best.programme.K, best.Qa, best.multipliers[0]
    rounding = UNIT_ROUNDOFF * C * K.norms.sum() * (K.norms + K.losses).max()
    if (best.a == C * y).all() and np.ptp(f) < 1e4 * rounding < 1e4 * _COARSEST:
        f = InBalls(K.kernel).sums(K.X, K.X, best.a, 0.0)
        bias = -(f[y > 0].max() + f[y < 0].min()) / 2
    return float(bias), y * (f + bias)


def svm_dual_matrix(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> F64:
    """Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with the two labels as ±1."""
    data = training(kernel, X)
    _, signs = two_classes(y, len(data.X))
    Q = data.kernel(data.X)
    Q *= signs
    Q *= signs[:, None]
    return Q
