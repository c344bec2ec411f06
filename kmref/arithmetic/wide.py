"""Squared distances between points of many columns, from a matrix product.

‖a‖² + ‖b‖² − 2a·b is quicker than subtracting, but its error is relative to the norms and not to
the result. So the points are centred, and each entry that is small beside its norms is computed
again by subtracting. Where those entries are many, as in clusters, the product is of no use.
"""

import numpy as np

from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled, muladd

_COLUMNS_PER_SUM = 128  # fewer than for a direct sum, as the subtraction magnifies their error
_SAMPLE = 24  # rows
_MOST_REDONE = 1 / 24  # of the entries


def pays(n: int, m: int, d: int) -> bool:
    """Whether the product saves more than it costs to try it on a sample."""
    return (d - 32) * (n * m + 8 * (n + m)) > 4_000_000


def squares(X: F64, Z: F64, lengthscale: F64) -> F64 | None:
    """‖(x − z)/ℓ‖² for all pairs, or None if too many entries would cancel."""
    inverse = np.ones(X.shape[1]) / lengthscale
    if not inverse.min() > 1e-150:  # x − z could overflow where the distance does not
        return None
    some, others = X[:: len(X) // _SAMPLE + 1], Z[1 :: len(Z) // _SAMPLE + 1]
    centre = X[0] + (some - X[0]).mean(axis=0)  # exactly the point, if all are equal
    if _about(centre, some, others, inverse) is None:
        return None
    return _about(centre, X, Z, inverse)


def _about(centre: F64, X: F64, Z: F64, inverse: F64) -> F64 | None:
    A, B = np.empty(X.shape), np.empty(Z.shape)
    _move(X, centre, inverse, A)
    _move(Z, centre, inverse, B)
    pieces = -(-X.shape[1] // _COLUMNS_PER_SUM)
    (A0, *As), (B0, *Bs) = np.array_split(A, pieces, axis=1), np.array_split(B.T, pieces)
    result: F64 = A0 @ B0
    spare = np.empty_like(result)
    for left, right in zip(As, Bs, strict=True):
        result += np.matmul(left, right, out=spare)
    return result if _expand(np.vecdot(A, A), np.vecdot(B, B), X, Z, inverse, result) else None


@compiled
def _move(X: F64, centre: F64, inverse: F64, out: Written[F64]) -> None:
    for i in range(len(X)):
        for k in range(len(centre)):
            out[i, k] = (X[i, k] - centre[k]) * inverse[k]


@compiled
def _expand(a: F64, b: F64, X: F64, Z: F64, inverse: F64, products: Written[F64]) -> bool:
    """Turn the products into squared distances, or give up and say so."""
    allowed = _MOST_REDONE * products.size
    for i in range(len(a)):
        cancelled = 0
        for j in range(len(b)):
            norms = a[i] + b[j]
            square = muladd(-2, products[i, j], norms)
            sound = (3 * square >= norms) & (norms > 1e-200) & (norms < 1e200)
            products[i, j] = square if sound else -1
            cancelled += not sound
        allowed -= cancelled
        if allowed < 0:
            return False
        for j in range(len(b) if cancelled else 0):
            if products[i, j] < 0:
                products[i, j] = _subtracted(X[i], Z[j], inverse)
    return True


def _subtracted(x: F64, z: F64, inverse: F64) -> float:
    """In short sums, whose rounding errors stay small even if they line up."""
    total = 0.0
    for start in range(0, len(x), 16):
        part = 0.0
        for k in range(start, min(start + 16, len(x))):
            step = (x[k] - z[k]) * inverse[k]
            part = muladd(step, step, part)
        total += part
    return total
