"""Support vector regression, with Vapnik's ε-insensitive loss.

Primal: minimise ½‖w‖² + Σᵢ Cᵢ max(0, |yᵢ − f(xᵢ)| − ε), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise y·a − εΣ|a| − ½aᵀKa, with |aᵢ| ≤ Cᵢ and Σa = 0.
They meet at w = Σᵢ aᵢφ(xᵢ), and b is the multiplier of the equality. Cᵢ is C times a weight.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.kernels.products import product
from kmref.linalg.decomposition import minimise
from kmref.linalg.programme import Programme
from kmref.linalg.restarts import past_rounding, refined
from kmref.linalg.rows import Rows
from kmref.methods import machine
from kmref.methods.machine import COARSEST, Dual, Machine
from kmref.methods.record import record
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, sealed


def svr(K: Rows, y: F64, C: F64, epsilon: float) -> Programme:
    """Each a is split into a part from 0 to C and one from −C to 0, on which |a| is linear."""
    n, zero = len(y), np.zeros(len(y))
    p = np.concatenate([epsilon - y, -epsilon - y])
    low, high = np.concatenate([zero, -C]), np.concatenate([C, zero])
    rows, groups = np.arange(2 * n) % n, np.zeros(2 * n, int)
    return Programme(K, p, low, high, np.zeros(2 * n), rows, groups)


@record("kernel", "X", "C", "epsilon", "support", "relative_gap")
class SVRFit(Machine):
    """A fitted support vector regression, from `fit_svr`.

        f(z) = Σ aᵢ k(xᵢ, z) + bias
        primal = ½‖w‖² + Σ Cᵢ max(0, |yᵢ − f(xᵢ)| − ε),  dual = y·a − εΣ|a| − ½‖w‖²

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        C: The cost of a unit of loss. Cᵢ is C times the weight of row i.
        coef: a = α − α*, of shape (n,), from −Cᵢ to Cᵢ. It is 0 inside the tube |y − f| < ε.
        bias: b.
        errors: yᵢ − f(xᵢ), of shape (n,).
        rounding: An estimate of the rounding error in each f(xᵢ).
        dual: The targets and the box of the problem, for `kmref.exact.duality_gap`.

    Example:
        >>> fit = kmref.fit_svr(kmref.Linear(), [0, 1, 2], [0.0, 1.25, 2.0], epsilon=0.5)
        >>> fit.errors, fit.support
        (array([-0.5 ,  0.25,  0.5 ]), array([0, 2]))
    """

    C: float

    @property
    def y(self) -> F64:
        """A read-only copy of the targets, of shape (n,)."""
        return self.dual.targets

    @property
    def epsilon(self) -> float:
        """ε, the half-width of the tube inside which an error costs nothing."""
        return self.dual.epsilon

    def predict(self, Z: ArrayLike) -> F64:
        """f(z) = Σᵢ coefᵢ k(xᵢ, z) + bias at each row of Z, of shape (m,)."""
        rows = self.support
        return product(self.kernel, self.points(Z), self.X[rows], self.coef[rows]) + self.bias

    __call__ = predict


def fit_svr(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    C: float = 1.0,
    epsilon: float = 0.1,
    *,
    weights: ArrayLike | None = None,
    tolerance: float = 1e-10,
) -> SVRFit:
    """Fit support vector regression, in which an error under ε costs nothing.

        minimise ½‖w‖² + C Σ weightᵢ max(0, |yᵢ − f(xᵢ)| − ε),  where f(x) = ⟨w, φ(x)⟩ + b

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,).
        C: The cost of the sum of the losses, from 1e-300 to 1e300.
        epsilon: ε, from 0 up, in the units of y.
        weights: As for `fit_svm`.
        tolerance: The relative duality gap comes under this, and the KKT residuals under this share
            of y's spread, or else as low as float64 can resolve.

    Returns:
        An `SVRFit`.

    Raises:
        PrecisionError: f would keep under three digits of y's spread. Lower C, or rescale X.

    Example:
        The flattest line within 1/2 of these points is f(z) = z/2 + 1/2.

        >>> fit = kmref.fit_svr(kmref.Linear(), [0, 1, 2], [0.0, 1.0, 2.0], epsilon=0.5)
        >>> fit.predict([0.0, 4.0])
        array([0.5, 2.5])
    """
    data, C = training(kernel, X), validation.number(C, "C")
    y, box = targets(y, len(data.X)), machine.checked_box(C, weights, len(data.X))
    epsilon, level = validation.number(epsilon, "epsilon", zero=True), _middle(y[box > 0])
    dual = Dual(y, sealed(-box), box, epsilon, level=level)
    with np.errstate(all="ignore"):
        return _fitted(data, dual, C, machine.checked_tolerance(tolerance))


def _middle(values: F64) -> float:
    """A median that is one of the values, or 0 if there are none."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0


def _fitted(data: Training, dual: Dual, C: float, tolerance: float) -> SVRFit:
    """The solver sees y about its median, in units of a power of two near its largest distance."""
    counts, y = dual.high > 0, np.where(dual.high > 0, dual.targets - dual.level, 0)
    farthest, typical = float(np.abs(y).max()), _middle(np.abs(y[y != 0]))
    unit = math.ldexp(0.5, math.frexp(farthest)[1])
    if not (farthest < math.inf and dual.high.max() / unit >= 1e-300):
        raise ValueError(f"y spreads over {farthest:g}, too far for C = {C:g}; rescale y")
    # Now |y| < 2, so any tube wider than 4 gives the same fit.
    box, epsilon = np.minimum(dual.high / unit, 1e300), min(dual.epsilon / unit, 4.0)
    best = minimise(svr(Rows(data.kernel, data.X), y / unit, box, epsilon), tolerance)
    best = refined(best, tolerance * typical / unit)  # an outlier must not loosen the rest
    if not best.is_sharp(tolerance):
        best = past_rounding(best, tolerance, epsilon)
    n, bias = len(y), dual.level + unit * float(best.multipliers[0])
    a = sealed(unit * (best.a[:n] + best.a[n:]))
    Ka, noise = unit * best.Qa[:n], unit * best.noise[:n]
    errors, rounding = sealed(dual.targets - bias - Ka), sealed(noise + UNIT_ROUNDOFF * abs(bias))
    fit = SVRFit(data.kernel, data.X, data.columns, a, bias, dual, errors, rounding, C)
    # Rounding and the solver's residual must leave each f(xᵢ) three digits of the spread of y.
    spread = max(typical, min(np.abs(Ka + (bias - dual.level))[counts].max(), farthest)) or unit
    blur = (noise + unit * np.maximum(best.residuals[:n], best.residuals[n:]))[counts]
    allowed = max(COARSEST, 4 * tolerance) * np.maximum(spread, np.abs(errors[counts]))
    if not (blur <= allowed).all():
        raise machine.unresolved(fit, "SVR", "the fit", "lower C, or centre and rescale X")
    return fit
