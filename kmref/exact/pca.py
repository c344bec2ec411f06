"""Proved enclosures of the eigenvalues of kernel PCA."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.arithmetic.ball import at_rising_precision
from kmref.kernels import Kernel, balls
from kmref.linalg.balls import BallGram
from kmref.methods.pca import Components, component_count
from kmref.methods.training import training
from kmref.runtime.memory import require_memory

_BYTES_PER_ENTRY = 400


class Enclosures(NamedTuple):
    """lower[i] ≤ the i-th largest eigenvalue ≤ upper[i]"""

    lower: F64
    upper: F64


def pca_eigenvalues(kernel: Kernel, X: ArrayLike, components: int) -> Enclosures:
    """Intervals that are proved to hold the leading eigenvalues of kernel PCA.

        lower[i] ≤ μᵢ ≤ upper[i],  for the i-th largest eigenvalue μᵢ of HKH

    An isolated eigenvalue is enclosed to about two roundings, however much the centring cancels,
    and a repeated or zero one to about 1e-14·μ₁. It takes n³ operations on long numbers.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        components: How many eigenvalues, from 1 to n.

    Returns:
        The named tuple (`lower`, `upper`), each of shape (components,).

    Raises:
        TooLargeError: The 400n² bytes would not fit in memory.

    Example:
        >>> lower, upper = kmref.exact.pca_eigenvalues(kmref.Linear(), [0.0, 1.0, 5.0], 1)
        >>> 14 - 1e-13 < lower.item() <= 14 <= upper.item() < 14 + 1e-13
        True
    """
    data = training(kernel, X)
    kernel, points = data.kernel, data.X
    n, count = len(points), component_count(components, len(points))
    require_memory(_BYTES_PER_ENTRY * n * n, f"certifying {n:,} points", "use kmref.fit_pca")
    balls.require_defined(kernel, points, points)

    def attempt() -> Enclosures | None:
        mu = Components(BallGram(kernel), points, count).pairs.mu
        if not all(ball.is_finite() for ball in mu.entries):
            return None
        lower, upper = mu.map(arb.lower).midpoint(), mu.map(arb.upper).midpoint()
        balls.require_in_range(kernel, upper)
        return Enclosures(np.nextafter(lower, -np.inf), np.nextafter(upper, np.inf))

    return at_rising_precision(attempt, f"{kernel} has no finite value on some pair of rows of X")
