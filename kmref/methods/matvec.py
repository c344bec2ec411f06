"""k(X, Z) @ v without the matrix, on this machine or on a cluster."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.kernel import require_kernel
from kmref.kernels.products import product
from kmref.methods.overflow import finite
from kmref.runtime import validation
from kmref.runtime.cluster import Workers
from kmref.runtime.memory import require_result

_TASK_SIDE = 2048  # rows and columns; a smaller block is not worth sending to a worker
_MOST_TASKS = 256


def matvec(
    kernel: Kernel, X: ArrayLike, Z: ArrayLike | None, v: ArrayLike, *, client: Any = None
) -> F64:
    """Multiply by a Gram matrix without storing it.

        result[i] = Σⱼ k(xᵢ, zⱼ) vⱼ

    Args:
        kernel: Any kernel.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). None means X, and halves the work.
        v: Of shape (m,) or (m, t).
        client: A `distributed.Client`, whose workers then take the blocks.

    Returns:
        k(X, Z) @ v, of shape (n,) or (n, t).

    Raises:
        PrecisionError: A sum overflows float64.

    Example:
        >>> kmref.matvec(kmref.Linear(), [1.0, 2.0], [1.0, 10.0], [3.0, 4.0])
        array([43., 86.])
    """
    kernel = require_kernel(kernel, X)
    left, right = kernel.point_pair(X, Z)
    weights = validation.real_array(v, "v")
    if weights.ndim not in (1, 2) or len(weights) != len(right):
        raise ValueError(
            f"v must have one number or one row for each of the {len(right)} rows of Z, "
            f"but its shape is {weights.shape}"
        )
    return multiplier(kernel, left, right, client)(weights)


def multiplier(kernel: Kernel, X: F64, Z: F64, client: Any) -> Callable[[F64], F64]:
    """The function v ↦ k(X, Z) @ v. A cluster gets the points once, for all of its calls."""
    if client is None:
        return lambda v: product(kernel, X, Z, v)
    workers = Workers(client)
    balls.require_defined(kernel, X, Z)  # a worker would count rows from the start of its block
    left = workers.send(X)
    shared = workers.send(kernel), left, left if Z is X else workers.send(Z)
    side = max(_TASK_SIDE, math.isqrt(len(X) * len(Z) // _MOST_TASKS))
    blocks = [
        (rows, columns)
        for rows in tiles.spans(len(X), side)
        for columns in tiles.spans(len(Z), max(side, side**2 // len(X)) if Z is not X else side)
    ]

    def multiply(v: F64) -> F64:
        require_result(len(X), v)
        result = np.zeros((len(X), *v.shape[1:]))
        terms = workers.map("kernel product", _term, (*shared, workers.send(v)), blocks)
        with np.errstate(all="ignore"):
            for (rows, _), term in zip(blocks, terms, strict=True):
                result[rows] += term
        return finite(result, f"a weighted sum of values of {kernel}", "v or the kernel")

    return multiply


def _term(kernel: Kernel, X: F64, Z: F64, v: F64, block: tiles.Tile) -> F64:
    rows, columns = block
    return product(kernel, X[rows], Z[columns], v[columns])
