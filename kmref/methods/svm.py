"""The soft-margin support vector machine.

Primal: minimise ½‖w‖² + C Σᵢ max(0, 1 − yᵢf(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise Σα − ½αᵀQα, where Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with 0 ≤ α ≤ C and y·α = 0.
They meet at w = Σᵢ yᵢαᵢφ(xᵢ).
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.methods.classifier import Classifier
from kmref.methods.labels import two_classes
from kmref.methods.svm_solver.dual import gap
from kmref.methods.svm_solver.solve import solve
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, frozen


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
    def dual_objective(self) -> float:
        """Σα − ½αᵀQα"""
        Q_alpha = self.margins - self.y * self.bias
        return float(self.alpha.sum() - self.alpha @ Q_alpha / 2)

    @property
    def primal_objective(self) -> float:
        """½‖w‖² + C Σᵢ max(0, 1 − yᵢf(xᵢ))"""
        return self.dual_objective + gap(self.alpha, self.margins, self.C)

    @property
    def duality_gap(self) -> float:
        """Primal less dual, with what rounding could hide. `exact.duality_gap` proves a bound."""
        return gap(self.alpha, self.margins, self.C, self.rounding)

    @property
    def relative_gap(self) -> float:
        return self.duality_gap / self.dual_objective

    @property
    def kkt_residuals(self) -> F64:
        """How far each margin is below 1 though α < C, or above 1 though α > 0."""
        short = np.where(self.alpha < self.C, 1 - self.margins, 0)
        past = np.where(self.alpha > 0, self.margins - 1, 0)
        return np.maximum(short, past)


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
    coef, bias, K_coef, rounding = solve(kernel, data.X, signs, C, tolerance)
    per_row = map(frozen, (signs, signs * (K_coef + bias), rounding))
    return SVMFit(kernel, data.X, data.columns, frozen(coef), bias, labels, C, *per_row)


def svm_dual_matrix(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> F64:
    """Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with the two labels as ±1."""
    data = training(kernel, X)
    _, signs = two_classes(y, len(data.X))
    Q = kernel(data.X)
    Q *= signs
    Q *= signs[:, None]
    return Q
