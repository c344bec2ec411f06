"""Squared distances from matrix products, where that is as accurate as subtracting.

‖a‖² + ‖b‖² − 2a·b is many times faster than subtracting in high dimension, but its error is
relative to the norms, not to the result. So the points are centred, and each entry that is small
beside its norms is computed again directly. A function gives None if those are too many.
"""

import numpy as np

from kmref.runtime.arrays import F64, Index, Mask

_COLUMNS_PER_SUM = 128  # fewer than for a direct sum, as the subtraction magnifies their error
_SAMPLE = 32  # rows
_MOST_CLUSTERS = 16
_SPLIT_FLOOR = 2.0**-16  # of the largest norm: the split expansion is accurate above it


def by_expansion(X: F64, Z: F64, lengthscale: F64) -> F64 | None:
    """‖(x − z)/ℓ‖² for all pairs, from one matrix product."""
    centre = _centre(X)
    if not _few(_centred(_sample(X), _sample(Z[1:]), centre, lengthscale)[1]):
        return None
    return _mended(*_centred(X, Z, centre, lengthscale), X, Z, lengthscale)


def clusters(X: F64, lengthscale: F64) -> list[Index]:
    """The rows of each cluster, if X falls into a few clear ones. Each can have its own centre."""
    centre, some = _centre(X), _sample(X)
    close = _centred(some, some, centre, lengthscale)[1]
    first = close.argmax(axis=0)
    leaders = some[np.unique(first)]
    strays = np.count_nonzero(close != (first[:, None] == first))
    if not 1 < len(leaders) <= _MOST_CLUSTERS or strays > len(some) // 2:
        return []
    nearest = _centred(leaders, X, centre, lengthscale)[0].argmin(axis=0)
    found = [np.flatnonzero(nearest == label) for label in np.unique(nearest)]
    return found if len(found) > 1 else []


def by_split_expansion(X: F64, Z: F64, lengthscale: F64) -> F64 | None:
    """The expansion with 22 more bits, at three times the arithmetic.

    Each scaled point is split into a head on a coarse grid and a small tail. The heads have so
    few bits that their expansion is exact, and the terms with a tail are too small to cancel.
    """
    centre, inverse = _centre(X), 1 / lengthscale
    largest = np.max([np.vecdot(A := (P - centre) * inverse, A).max() for P in (X, Z)])
    sample = _centred(_sample(X), _sample(Z[1:]), centre, lengthscale)[0]
    if not 1e-100 < largest < 1e100 or not _few(sample < _SPLIT_FLOOR * largest):
        return None
    grid = 2.0 ** (np.frexp(np.sqrt(largest))[1] - 24)
    (A, S), (B, T) = _split(X, centre, inverse, grid), _split(Z, centre, inverse, grid)
    result = _expand(A, B, np.vecdot(A, A), np.vecdot(B, B))[0]
    tails = np.vecdot(S, 2 * A + S), np.vecdot(T, 2 * B + T)
    result += _expand(np.hstack([A, S]), np.hstack([T, B + T]), *tails)[0]
    return _mended(result, result < _SPLIT_FLOOR * largest, X, Z, lengthscale)


def _sample(X: F64) -> F64:
    return X[:: len(X) // _SAMPLE + 1]


def _centre(X: F64) -> F64:
    """About the mean, and exactly the point if all are equal."""
    centre: F64 = X[0] + np.add.reduce(steps := _sample(X) - X[0]) / len(steps)
    return centre


def _centred(X: F64, Z: F64, centre: F64, lengthscale: F64) -> tuple[F64, Mask]:
    """The expansion about `centre`, and the entries that it leaves in doubt."""
    inverse = 1 / lengthscale
    weight = 1.0 if inverse.ndim else float(inverse * inverse)

    def moved(points: F64) -> tuple[F64, F64]:
        A = points - centre
        if inverse.ndim:
            A *= inverse
        return A, weight * np.vecdot(A, A)

    # BLAS halves its work on AAᵀ, which repays filling in the other half if the rows are long.
    A, a = moved(X)
    B, b = (A, a) if Z is X and X.shape[1] > 64 else moved(Z)
    result, norms = _expand(A, B, a, b, weight)
    norms *= 1 / 3
    in_range = 1e-100 < a.max() + b.max() < 1e100
    return result, result < norms if in_range else np.ones(result.shape, dtype=bool)


def _few(doubtful: Mask) -> bool:
    """Whether these entries are few enough to redo one by one."""
    return bool(np.count_nonzero(doubtful) <= doubtful.size / 16)


def _mended(result: F64, doubtful: Mask, X: F64, Z: F64, lengthscale: F64) -> F64 | None:
    if not _few(doubtful):
        return None
    places, batch = np.flatnonzero(doubtful), 2**15 // X.shape[1] + 1
    for start in range(0, len(places), batch):
        rows, columns = np.divmod(places[start : start + batch], len(Z))
        steps = X.take(rows, axis=0)
        steps -= Z.take(columns, axis=0)
        steps /= lengthscale
        result[rows, columns] = np.square(steps, out=steps).sum(axis=1)
    return result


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


def _split(X: F64, centre: F64, inverse: F64, grid: float) -> tuple[F64, F64]:
    """(X − centre)·inverse as head + tail. A scalar `inverse` needs the same care as a vector."""
    step = np.ldexp(grid, -np.frexp(inverse)[1])  # the grid in the units of X
    coarse = np.rint(X / step) * step
    near, far = coarse - np.rint(centre / step) * step, X - coarse  # both exact
    short = np.ldexp(np.rint(np.ldexp(np.frexp(inverse)[0], 24)), np.frexp(inverse)[1] - 24)
    product = near * short  # exact, with at most 26 + 24 bits
    head = np.rint(product / grid) * grid
    return head, (product - head) + near * (inverse - short) + far * inverse
