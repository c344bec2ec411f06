"""Least-squares classification: regress on ±1, and take the sign."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, Linear
from kmref.linalg.float64 import CONDITION_LIMIT
from kmref.methods.labels import BySign, Labels, two_classes
from kmref.methods.overflow import finite
from kmref.methods.record import record
from kmref.methods.ridge import RidgeFit, checked_ridge, solve_ridge
from kmref.methods.training import Training, training
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError

_in_range = partial(finite, what="the linear classifier", inputs="the points")


@record("regression", "classes")
class LeastSquaresClassifier(BySign):
    """The sign of a ridge regression, from `fit_least_squares_classifier`.

    Attributes:
        regression: The `RidgeFit` to −1 for the first of `classes`, and +1 for the second.
        labels: The map between `classes` and ±1.

    Example:
        >>> fit = kmref.fit_least_squares_classifier(kmref.RBF(), [0, 99], ["b", "a"], ridge=1)
        >>> fit.classes.tolist(), fit.regression.y, fit.coef
        (['a', 'b'], array([ 1., -1.]), array([ 0.5, -0.5]))
    """

    regression: RidgeFit
    labels: Labels

    @property
    def coef(self) -> F64:
        """a = (K + λI)⁻¹y, of shape (n,)."""
        return self.regression.coef

    def decision(self, Z: ArrayLike) -> F64:
        """f(z) = k(z, X)·a at each row of Z, of shape (m,)."""
        return self.regression.predict(Z)


def fit_least_squares_classifier(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float
) -> LeastSquaresClassifier:
    """Classify by kernel ridge regression on two labels as ±1.

        (K + λI)a = y,  and z gets the sign of f(z) = k(z, X)·a

    There is no bias. It refuses what `fit_ridge` does.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: One of two labels for each point, of any type. The larger counts as +1.
        ridge: λ, from 0 up.

    Returns:
        A `LeastSquaresClassifier`.

    Raises:
        ValueError: y does not hold exactly two classes, or a label is missing.

    Example:
        >>> fit = kmref.fit_least_squares_classifier(kmref.Linear(), [-1, 1], [0, 1], ridge=2)
        >>> fit.decision([-4.0, 1.0]), fit.predict([-4.0, 1.0])
        (array([-2. ,  0.5]), array([0, 1]))
    """
    data = training(kernel, X)
    labels, signs = two_classes(y, len(data.X))
    return LeastSquaresClassifier(solve_ridge(data, frozen(signs), checked_ridge(ridge)), labels)


@record("weights", "bias", "classes")
class LinearClassifier(BySign):
    """A hyperplane between two classes, from `fit_linear_classifier`.

        f(z) = w·z + b = w·(z − centre) + level

    It computes the second form, in which an offset in the data cannot cancel.

    Attributes:
        weights: w, of shape (d,).
        centre: The first training point.
        level: f at the centre.
        condition: The condition number of X, centred and with each column divided by its range.
        data: The training points, whose columns new points must have.
        labels: The map between `classes` and ±1.

    Example:
        >>> kmref.fit_linear_classifier([1.0, 5.0], ["no", "yes"])
        LinearClassifier(weights=[0.5], bias=-1.5, classes=['no', 'yes'])
    """

    data: Training
    labels: Labels
    weights: F64
    centre: F64
    level: float
    condition: float

    @property
    def bias(self) -> float:
        """b, the decision at the origin."""
        return self.level - float(self.centre @ self.weights)

    def decision(self, Z: ArrayLike) -> F64:
        """f(z) = w·z + b at each row of Z, of shape (m,)."""
        with np.errstate(all="ignore"):
            scores = (self.data.points(Z) - self.centre) @ self.weights + self.level
        return _in_range(scores)


def fit_linear_classifier(X: ArrayLike, y: ArrayLike) -> LinearClassifier:
    """Classify by linear least squares, with no kernel and no penalty: a baseline to beat.

        minimise Σ (w·xᵢ + b − yᵢ)²,  for y = ±1

    Where columns are dependent, w is the shortest solution, in units of each column's range.

    Args:
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: One of two labels for each point, of any type. The larger counts as +1.

    Returns:
        A `LinearClassifier`.

    Raises:
        ValueError: y does not hold exactly two classes, or a label is missing.
        PrecisionError: The columns are nearly dependent, but not to working precision.

    Example:
        >>> fit = kmref.fit_linear_classifier([1.0, 5.0], ["no", "yes"])
        >>> fit.decision([1.0, 4.0]), fit.predict([1.0, 4.0]).tolist()
        (array([-1. ,  0.5]), ['no', 'yes'])
    """
    data = training(Linear(), X)
    labels, signs = two_classes(y, len(data.X))
    with np.errstate(all="ignore"):
        centre = data.X[0]  # a point of the data, so that an offset subtracts exactly
        moved = _in_range(data.X - centre)
        spread = _in_range(np.ptp(moved, axis=0))
        spread[spread == 0] = 1
        mean = (scaled := moved / spread).mean(axis=0)
        w, _, rank, singular = np.linalg.lstsq(scaled - mean, signs - signs.mean())
        weights = _in_range(w / spread)
    condition = float(singular[0] / singular[rank - 1]) if rank else 1.0
    if condition > CONDITION_LIMIT:
        raise PrecisionError(
            f"the columns of X are nearly dependent (condition number {condition:.0e}); drop one"
        )
    level = float(signs.mean() - mean @ w)
    return LinearClassifier(data, labels, frozen(weights), centre, level, condition)
