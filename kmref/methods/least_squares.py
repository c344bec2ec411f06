"""Least-squares classification: regress on ±1, and take the sign."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import F64
from kmref.kernels import Kernel, Linear
from kmref.linalg.float64 import CONDITION_LIMIT
from kmref.methods.labels import Labels, two_classes
from kmref.methods.ridge import RidgeFit, checked_ridge, solve_ridge
from kmref.methods.training import Training, training
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.validation import all_finite


@dataclass(frozen=True, eq=False)
class LeastSquaresClassifier:
    """`regression` is the ridge fit to −1 for the first of `classes` and +1 for the second."""

    regression: RidgeFit
    labels: Labels

    @property
    def classes(self) -> NDArray[Any]:
        return self.labels.classes

    @property
    def coef(self) -> F64:
        return self.regression.coef

    def decision(self, Z: ArrayLike) -> F64:
        return self.regression.predict(Z)

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """The second class where the decision is above 0, and otherwise the first."""
        return self.labels.of(self.decision(Z))


def fit_least_squares_classifier(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float
) -> LeastSquaresClassifier:
    """Kernel ridge regression on two labels as ±1. There is no bias."""
    data = training(kernel, X)
    labels, signs = two_classes(y, len(data.X))
    return LeastSquaresClassifier(solve_ridge(data, frozen(signs), checked_ridge(ridge)), labels)


@dataclass(frozen=True, eq=False)
class LinearClassifier:
    """The decision w·z + b, held as w·(z − centre) + level so that an offset cannot cancel it."""

    data: Training = field(repr=False)
    labels: Labels
    weights: F64
    centre: F64 = field(repr=False)
    level: float = field(repr=False)
    condition: float = field(repr=False)

    @property
    def classes(self) -> NDArray[Any]:
        return self.labels.classes

    @property
    def bias(self) -> float:
        return self.level - float(self.centre @ self.weights)

    def decision(self, Z: ArrayLike) -> F64:
        with np.errstate(all="ignore"):
            scores = (self.data.points(Z) - self.centre) @ self.weights + self.level
        return _in_range(scores)

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """The second class where the decision is above 0, and otherwise the first."""
        return self.labels.of(self.decision(Z))


def fit_linear_classifier(X: ArrayLike, y: ArrayLike) -> LinearClassifier:
    """The baseline: minimise Σ (w·xᵢ + b − yᵢ)² for two labels as ±1, with no penalty.

    Where columns are dependent, w is the shortest solution in units of each column's spread.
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


def _in_range(values: F64) -> F64:
    if not all_finite(values):
        raise PrecisionError("the linear classifier overflows float64; rescale the points")
    return values
