"""Ridge on features: (ΦᵀΦ + λI)w = Φᵀy, which is kernel ridge for the kernel φ(x)·φ(z)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels.tiles import spans
from kmref.linalg.float64 import CONDITION_LIMIT, Cholesky, require_representable
from kmref.methods.feature_map import FeatureMap
from kmref.methods.overflow import finite
from kmref.methods.record import record
from kmref.methods.training import targets
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.cluster import Workers
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory, require_result

_TASK = 2**25  # entries of Φ; each task returns a square matrix, so it should not be small


def moments(phi: FeatureMap, X: F64, y: F64, task: slice) -> tuple[F64, F64]:
    """ΦᵀΦ and Φᵀy are sums over the rows, so Φ is never held whole. These are the `task`'s."""
    X, y = X[task], y[task]
    gram, moment = np.zeros((phi.features, phi.features)), np.zeros((phi.features, *y.shape[1:]))
    for rows in phi.row_blocks(len(X)):
        Phi = phi.block(X[rows])
        gram += Phi.T @ Phi
        moment += Phi.T @ y[rows]
    return gram, moment


@record("feature_map", "ridge", "weights")
class FeatureRidgeFit:
    """A ridge regression on D features, from `fit_feature_ridge`.

        f(z) = φ(z)·w

    Attributes:
        feature_map: φ.
        weights: w, of shape (D,), or (D, t) for t targets.
        ridge: λ.

    Example:
        >>> phi = kmref.nystrom(kmref.Linear(), [1.0, 2.0], landmarks=[1.0])  # φ(x) = x
        >>> kmref.fit_feature_ridge(phi, [1.0, 2.0], [1.0, 2.0], ridge=5.0).weights
        array([0.5])
    """

    feature_map: FeatureMap
    weights: F64
    ridge: float

    def predict(self, Z: ArrayLike) -> F64:
        """φ(z)·w at each row of Z, of shape (m,) or (m, t)."""
        phi, points = self.feature_map, self.feature_map.points(Z, "Z")
        require_result(len(points), self.weights)
        result = np.empty((len(points), *self.weights.shape[1:]))
        with np.errstate(all="ignore"):
            for rows in phi.row_blocks(len(points)):
                result[rows] = phi.block(points[rows]) @ self.weights
        return finite(result, "a prediction", "y")


def fit_feature_ridge(
    feature_map: FeatureMap, X: ArrayLike, y: ArrayLike, *, ridge: float, client: Any = None
) -> FeatureRidgeFit:
    """Fit ridge regression on D features, which is kernel ridge for the kernel φ(x)·φ(z).

        minimise ‖y − Φw‖² + λ‖w‖²,  so  (ΦᵀΦ + λI)w = Φᵀy

    It takes nD² steps, and holds a D × D matrix and only a block of Φ at a time.

    Args:
        feature_map: φ, from `nystrom` or `random_fourier`.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,), or (n, t) for t of them at once.
        ridge: λ, from 0 up.
        client: A `distributed.Client`, whose workers then take the blocks.

    Returns:
        A `FeatureRidgeFit`.

    Raises:
        PrecisionError: The condition number is over about 1e13. Raise λ, or use fewer features.
        TooLargeError: There are too many features for the memory.

    Example:
        >>> x = np.linspace(0, 3, 50)
        >>> phi = kmref.nystrom(kmref.RBF(), x, rank=10, rng=0)
        >>> kmref.fit_feature_ridge(phi, x, np.sin(x), ridge=1e-6).predict([np.pi / 2]).round(2)
        array([1.])
    """
    if not isinstance(feature_map, FeatureMap):
        raise TypeError(
            f"feature_map must come from nystrom or random_fourier, not {feature_map!r:.60}"
        )
    phi = replace(feature_map, columns=feature_map.columns or validation.column_names(X))
    points, workers = phi.points(X), Workers(client)
    if not len(points):
        raise ValueError("X has no rows; a fit needs at least one point")
    values = targets(y, len(points), many=True)
    ridge = validation.number(ridge, "ridge", zero=True)
    size = 24 * phi.features * min(len(points), phi.features)
    require_memory(size, f"ridge on {phi.features:,} features", "use fewer features")

    if not phi.features:  # the Nyström map of a kernel that is 0
        return FeatureRidgeFit(phi, frozen(values[:0]), ridge)
    with np.errstate(all="ignore"):
        if len(points) < phi.features:  # the same w, from the smaller system
            Phi = phi.block(points)
            weights = Phi.T @ require_representable(_solve(Phi @ Phi.T, ridge, values), values)
        else:
            gram, moment = _streamed(workers, phi, points, values)
            weights = require_representable(_solve(gram, ridge, moment), moment)
    return FeatureRidgeFit(phi, frozen(weights), ridge)


def _streamed(workers: Workers, phi: FeatureMap, X: F64, y: F64) -> tuple[F64, F64]:
    tasks = spans(len(X), max(_TASK // phi.features, 4 * phi.features))
    shared = [workers.send(value) for value in (phi, X, y)]
    parts = workers.map("ridge on features", moments, shared, tasks)
    gram, moment = map(np.array, next(parts))
    for more_gram, more_moment in parts:
        gram += more_gram
        moment += more_moment
    return gram, moment


def _solve(gram: F64, ridge: float, right: F64) -> F64:
    A = Cholesky.attempt(gram, ridge)
    if A is None or A.condition_bound > CONDITION_LIMIT:
        raise PrecisionError(
            "float64 cannot solve this system: ΦᵀΦ + ridge·I is singular to working precision, "
            "or out of range. Use a larger ridge, or fewer features"
        )
    return A.solve(right)
