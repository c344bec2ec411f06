"""The soft-margin support vector machine.

Primal: minimise ½‖w‖² + Σᵢ Cᵢ max(0, 1 − yᵢf(xᵢ)), where f(x) = ⟨w, φ(x)⟩ + b.
Dual:   maximise Σα − ½αᵀQα, where Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ), with 0 ≤ αᵢ ≤ Cᵢ and y·α = 0.
They meet at w = Σᵢ yᵢαᵢφ(xᵢ), and b is the multiplier of the equality. Cᵢ is C times a weight.
"""

from __future__ import annotations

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
from kmref.methods.record import record
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, sealed


def svm(K: Rows, y: F64, C: F64) -> Programme:
    """The dual in a = yα: minimise ½aᵀKa − y·a, with each a between 0 and yC, and Σa = 0."""
    n = len(y)
    low, high = np.minimum(y * C, 0), np.maximum(y * C, 0)
    return Programme(K, -y, low, high, np.zeros(n), rows=np.arange(n), groups=np.zeros(n, int))


@record("kernel", "X", "C", "classes", "support", "relative_gap")
class SVMFit(Separator):
    """A support vector machine for two classes, from `fit_svm` or `fit_nu_svm`.

        f(z) = Σ coefᵢ k(xᵢ, z) + bias,  coef = yα
        primal = ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢf(xᵢ)),  dual = Σα − ½‖w‖²

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        C: The cost of a unit of hinge loss. Cᵢ is C times the weight of row i.
        coef: yα, of shape (n,). With a singular K it is one of many, which all give the same w.
        bias: b. If no α is strictly inside its box, it is the middle of its optimal range.
        margins: yᵢf(xᵢ), of shape (n,).
        errors: yᵢ − f(xᵢ), of shape (n,).
        rounding: An estimate of the rounding error in each f(xᵢ).
        dual: The targets and the box of the problem, for `kmref.exact.duality_gap`.
        labels: The map between `classes` and ±1.

    Example:
        >>> fit = kmref.fit_svm(kmref.Linear(), [0.0, 2.0, 5.0], ["no", "yes", "yes"])
        >>> fit.alpha, fit.support, fit.margins
        (array([0.5, 0.5, 0. ]), array([0, 1]), array([1., 1., 4.]))
        >>> round(fit.dual_objective, 4), fit.relative_gap <= 1e-10
        (0.5, True)
    """

    C: float
    margins: F64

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
) -> SVMFit | Any:  # Any is a OneAgainstOne: typed code with two classes need not rule that out
    """Fit a soft-margin support vector machine.

        minimise ½‖w‖² + C Σ weightᵢ max(0, 1 − yᵢf(xᵢ)),  where f(x) = ⟨w, φ(x)⟩ + b

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: A label of any type for each point. Of two labels, the larger counts as +1.
        C: The cost of the sum of the hinge losses (not their mean), from 1e-300 to 1e300.
        weights: Of shape (n,), from 0 up; by default all 1. A weight of 2 is a repeated row, and a
            weight of 0 a missing one.
        tolerance: The relative duality gap and the KKT residuals come under this, or else as low as
            float64 can resolve.

    Returns:
        An `SVMFit`. For three or more classes, a `OneAgainstOne` with a machine for each pair.

    Raises:
        ValueError: Only one class has any weight, a label is missing, or a weight is negative.
        PrecisionError: Rounding leaves the margins under three digits. Lower C, or rescale X.
        ConvergenceError: The solver stalls, as it does if your own kernel is not semidefinite.

    Example:
        The widest margin between 0 and 2 is that of f(z) = z − 1.

        >>> fit = kmref.fit_svm(kmref.Linear(), [0.0, 2.0, 5.0], ["no", "yes", "yes"])
        >>> fit.decision([0.5, 3.0]), fit.predict([0.5, 3.0]).tolist()
        (array([-0.5,  2. ]), ['no', 'yes'])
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
    """The fit whose values at the training points are Ka + b, to within `noise`."""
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
    """Ka and b.

    With every α at C, f may be as small as its rounding, and yet its sign makes the labels. Then Ka
    is summed in balls, and b is the middle of its optimal range.
    """
    K, f, side = pair.K, best.Qa, pair.y * pair.box
    if (best.a == side).all():
        rounding = UNIT_ROUNDOFF * (pair.box @ K.norms) * (K.norms + K.losses)[side != 0].max()
        if np.ptp(f[side != 0]) < 1e4 * rounding < 1e4 * COARSEST:
            f = InBalls(K.kernel).sums(K.X, K.X, best.a, 0.0)
            return f, float(-(f[side > 0].max() + f[side < 0].min()) / 2)
    return f, float(best.multipliers[0])


def svm_dual_matrix(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> F64:
    """The matrix of the SVM's dual, to give to a quadratic programming solver of your own.

        Qᵢⱼ = yᵢyⱼk(xᵢ, xⱼ)

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: One of two labels for each point, of any type. They count as ±1.

    Returns:
        Q, of shape (n, n).

    Raises:
        ValueError: y does not hold exactly two classes, or a label is missing.

    Example:
        >>> kmref.svm_dual_matrix(kmref.Linear(), [1.0, 2.0], ["no", "yes"])
        array([[ 1., -2.],
               [-2.,  4.]])
    """
    data = training(kernel, X)
    _, signs = two_classes(y, len(data.X))
    Q = data.kernel(data.X)
    Q *= signs
    Q *= signs[:, None]
    return Q
