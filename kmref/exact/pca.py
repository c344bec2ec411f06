"""Proved enclosures of the eigenvalues of kernel PCA."""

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
    """Intervals that are proved to hold the leading eigenvalues of HKH, however much cancels."""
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
