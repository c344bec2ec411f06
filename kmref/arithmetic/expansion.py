"""Squared distances from matrix products, where that is as accurate as subtracting.

‖a‖² + ‖b‖² − 2a·b is many times faster than subtracting in high dimension, but its error is
relative to the norms, not to the result. So the points are centred, and each entry that is small
beside its norms is handed back to be computed directly.
"""

import numpy as np

from kmref.runtime.arrays import F64, Index, Mask

_COLUMNS_PER_SUM = 128  # fewer than for a direct sum, as the subtraction magnifies their error
_SAMPLE = slice(None, None, 16)


def by_expansion(X: F64, Z: F64, lengthscale: F64) -> tuple[F64, Index] | None:
    """‖(x − z)/ℓ‖² for all pairs and the flat indices to redo, or None if that is too many."""
    some = np.concatenate([X[_SAMPLE], Z[_SAMPLE]])
    centre, inverse = np.add.reduce(some) / len(some), 1 / lengthscale
    A, B = X - centre, Z - centre
    if inverse.ndim:
        A *= inverse
        B *= inverse
    weight = 1.0 if inverse.ndim else float(inverse * inverse)
    a, b = weight * np.vecdot(A, A), weight * np.vecdot(B, B)
    if not 1e-100 < (largest := float(np.maximum(a.max(), b.max()))) < 1e100:
        return None
    sample = _expand(A[_SAMPLE], B, a[_SAMPLE], b, weight)[0] if X.shape[1] >= 32 else None
    if sample is None or _few(sample < (a[_SAMPLE, None] + b) / 3):
        result, norms = _expand(A, B, a, b, weight)
        norms *= 1 / 3
        doubtful = result < norms
    elif _few(sample < 2.0**-16 * largest):
        result = _expand_split(X, Z, centre, inverse, largest)
        doubtful = result < 2.0**-16 * largest
    else:
        return None
    return (result, np.flatnonzero(doubtful)) if _few(doubtful) else None


def _few(doubtful: Mask) -> bool:
    """Whether these entries are few enough to redo one by one."""
    return bool(np.count_nonzero(doubtful) <= doubtful.size / 20)


def _expand(A: F64, B: F64, a: F64, b: F64, weight: float = 1.0) -> tuple[F64, F64]:
    """aᵢ + bⱼ − 2w Aᵢ·Bⱼ, and aᵢ + bⱼ."""
    d = A.shape[1]
    width = -(-d // -(-d // _COLUMNS_PER_SUM))
    result: F64 = A[:, :width] @ B[:, :width].T
    spare = np.empty_like(result)
    for start in range(width, d, width):
        result += np.matmul(A[:, start : start + width], B[:, start : start + width].T, out=spare)
    result *= -2 * weight
    result += np.add(a[:, None], b, out=spare)
    return result, spare


def _expand_split(X: F64, Z: F64, centre: F64, inverse: F64, largest: float) -> F64:
    """The expansion with 22 more bits, for clustered points, at three times the arithmetic.

    Each scaled point is split into a head on a coarse grid and a small tail. The heads have so
    few bits that their expansion is exact, and the terms with a tail are too small to cancel.
    """
    grid = 2.0 ** (np.frexp(np.sqrt(largest))[1] - 24)
    (A, S), (B, T) = _split(X, centre, inverse, grid), _split(Z, centre, inverse, grid)
    heads = _expand(A, B, np.vecdot(A, A), np.vecdot(B, B))[0]
    tails = np.vecdot(S, 2 * A + S), np.vecdot(T, 2 * B + T)
    heads += _expand(np.hstack([A, S]), np.hstack([T, B + T]), *tails)[0]
    return heads


def _split(X: F64, centre: F64, inverse: F64, grid: float) -> tuple[F64, F64]:
    """(X − centre)·inverse as head + tail. A scalar `inverse` needs the same care as a vector."""
    step = np.ldexp(grid, -np.frexp(inverse)[1])  # the grid in the units of X
    coarse = np.rint(X / step) * step
    near, far = coarse - np.rint(centre / step) * step, X - coarse  # both exact
    short = np.ldexp(np.rint(np.ldexp(np.frexp(inverse)[0], 24)), np.frexp(inverse)[1] - 24)
    product = near * short  # exact, with at most 26 + 24 bits
    head = np.rint(product / grid) * grid
    return head, (product - head) + near * (inverse - short) + far * inverse
