"""Correctly rounded Gram matrices."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.exact.ties import break_tie
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.kernel import require_kernel
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_SIDE = 64
_COORDINATES_PER_TILE = 2**17


def gram(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The Gram matrix, with each entry the double nearest to its true value.

        K[i, j] = k(xᵢ, zⱼ)

    The kernel's formula runs on intervals that are proved to hold the true value, with more and
    more bits, until both ends of each round to the same double. It is far slower than `k(X, Z)`.

    Args:
        kernel: Any kernel. "True" is for its parameters and the points as the doubles they are.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.

    Returns:
        K, of shape (n, m).

    Raises:
        PrecisionError: An entry overflows float64, or 16,384 bits cannot decide how it rounds.

    Example:
        >>> kmref.exact.gram(kmref.RBF(), [1e8], [1e8 + 1]).item()  # exp(−1/2)
        0.6065306597126334
    """
    kernel = require_kernel(kernel, X)
    left, right = kernel.point_pair(X, Z)
    balls.require_defined(kernel, left, right)
    n, m = len(left), len(right)
    require_memory(8 * n * m, f"a {n:,} × {m:,} matrix")
    K = np.empty((n, m))
    side = max(min(_SIDE, int((_COORDINATES_PER_TILE / left.shape[1]) ** 0.5)), 1)
    if right is left:
        side = min(side, max(n // 6, 8))  # a diagonal tile is computed whole, so keep them few
    with progress("certified Gram matrix", n) as done:
        for rows in tiles.spans(n, side):
            for columns in tiles.spans(m, side):
                if right is left and columns.start < rows.start:
                    K[rows, columns] = K[columns, rows].T
                else:
                    K[rows, columns] = _block(kernel, left[rows], right[columns])
            done(rows.stop)
    return K


def diag(kernel: Kernel, X: ArrayLike) -> F64:
    """The diagonal of `gram`, correctly rounded, without the rest of the matrix.

        result[i] = k(xᵢ, xᵢ)

    Args:
        kernel: Any kernel.
        X: Points, of shape (n, d).

    Returns:
        The values, of shape (n,).

    Raises:
        PrecisionError: An entry overflows float64, or 16,384 bits cannot decide how it rounds.

    Example:
        >>> kmref.exact.diag(kmref.Linear(), [[3.0, 4.0]])
        array([25.])
    """
    kernel = require_kernel(kernel, X)
    points = kernel.points(X)
    balls.require_defined(kernel, points, points)
    parts = [_pairs(kernel, points[s], points[s]) for s in tiles.spans(len(points), _SIDE)]
    return np.concatenate([np.empty(0), *parts])


def _pairs(kernel: Kernel, X: F64, Z: F64) -> F64:
    return balls.rounded_pairs(kernel, X, Z, functools.partial(break_tie, kernel))


def _block(kernel: Kernel, X: F64, Z: F64) -> F64:
    with working_precision(PRECISIONS[0]):
        K = balls.block(kernel, X, Z).rounded()
    balls.require_in_range(kernel, K)
    rows, columns = np.nonzero(np.isnan(K))
    K[rows, columns] = _pairs(kernel, X[rows], Z[columns])
    return K
