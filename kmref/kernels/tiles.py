"""The driver: evaluate any formula in float64, by tiles that fit the cache, on threads.

These functions take points that are already validated. A formula gives NaN or infinity where
float64 runs out of range, and the driver computes those entries in balls instead.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import squareform

from kmref.arithmetic import F64
from kmref.arithmetic.ball import working_precision
from kmref.kernels import balls
from kmref.kernels.formula import Formula
from kmref.runtime.arrays import Index, Mask
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite

Tile: TypeAlias = tuple[slice, slice]

# Just under powers of two, at which the columns of a tile would evict each other from the cache.
_SIDE = 255
_WIDE_SIDE = 511  # it misses the cache, but prepares points and waits for the GIL less often
_UNTHREADED = 384  # up to this side, a thread costs a symmetric matrix more than it saves
_STRIP = 80
_REPAIR_BATCH = 1024

# glibc returns freed memory to the system, to be faulted in again for the next tile, until it has
# seen one large block freed. This block is never touched, and it halves the time of a wide tile.
np.empty(30 * 2**20, dtype=np.uint8)


def spans(length: int, most: int) -> list[slice]:
    """range(length) in nearly equal pieces of at most `most`."""
    count = -(-length // most)
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def layout(n: int, m: int, dims: int, *, symmetric: bool = False) -> list[Tile]:
    """Tiles that cover an n × m matrix, or its upper triangle. Diagonal tiles are square.

    Tiles that follow each other share no rows, or threads would wait on the same fresh pages.
    """
    side = _WIDE_SIDE if n * m > (3 if dims > 10 else 8) * _WIDE_SIDE**2 else _SIDE
    if symmetric:  # the tiles on the diagonal are the quickest, and even out the threads at the end
        pieces = spans(n, side)
        gaps = reversed(range(len(pieces)))
        return [tile for gap in gaps for tile in zip(pieces, pieces[gap:], strict=False)]
    longest = max(side, 2**20 // dims)  # a thin matrix gets long tiles
    height, width = (min(max(side, side**2 // max(other, 1)), longest) for other in (m, n))
    down, across = spans(n, height), spans(m, width)
    if len(down) * len(across) in (3, 5, 7, 9) and n > 64:  # one thread would finish alone
        down = spans(n, -(-n // (len(down) + 1)))
    return [(rows, columns) for columns in across for rows in down]


@np.errstate(all="ignore")
def _evaluate(kernel: Formula, x: F64, z: Any, shape: tuple[int, ...]) -> F64:
    values = kernel.in_float64(x, z)
    return values if getattr(values, "shape", ()) == shape else np.full(shape, values, float)


def block(kernel: Formula, X: F64, Z: F64, whole: tuple[F64, F64] | None = None) -> F64:
    """k(X, Z) in one piece, on this thread. An error counts its rows in `whole`, if given."""
    K = _evaluate(kernel, X[:, None], Z[None], (len(X), len(Z)))
    if not all_finite(K):
        balls.require_defined(kernel, *(whole or (X, Z)))
        failed = np.flatnonzero(~np.isfinite(K))
        for batch in spans(len(failed), _REPAIR_BATCH):
            rows, columns = np.divmod(failed[batch], len(Z))
            K[rows, columns] = balls.nearest_pairs(kernel, X[rows], Z[columns])
    return K


def pairs(kernel: Formula, X: F64, Z: F64) -> F64:
    """The vector k(X[i], Z[i])."""
    kernel.require_columns(X.shape[1])
    if Z is X and len(X) > 1 and kernel.is_radial:
        return np.full(len(X), pairs(kernel, X[:1], X[:1])[0])
    result = np.empty(len(X))
    for rows in spans(len(X), max(_SIDE**2 // X.shape[1], 1)):
        shape = rows.stop - rows.start, 1
        result[rows] = _evaluate(kernel, X[rows, None], Z[rows, None], shape)[:, 0]
    if not all_finite(result):
        balls.require_defined(kernel, X, Z)
        failed = np.flatnonzero(~np.isfinite(result))
        for batch in spans(len(failed), _REPAIR_BATCH):
            result[failed[batch]] = balls.nearest_pairs(kernel, X[failed[batch]], Z[failed[batch]])
    return result


def rows_of_zero_norm(kernel: Formula, X: F64) -> list[int]:
    """The rows at which k(x, x) is exactly 0, not merely too small for float64."""
    small = np.flatnonzero(~(_evaluate(kernel, X[:, None], X[:, None], (len(X), 1)) > 0))
    with working_precision(balls.PRECISIONS[0]):
        norms = balls.pairs(kernel, X[small], X[small]).entries
    return [int(row) for row, norm in zip(small, norms, strict=True) if norm.is_zero()]


@functools.lru_cache(maxsize=16)
def below_diagonal(n: int) -> Mask:
    return np.tri(n, k=-1, dtype=bool)


@functools.lru_cache(maxsize=16)
def _mirror_places(n: int) -> Index:
    places = np.arange(n * n).reshape(n, n)
    return np.minimum(places, places.T)


def mirrored(K: F64) -> F64:
    """A square tile with its upper triangle copied over the lower."""
    if len(K) <= _STRIP:
        return K.take(_mirror_places(len(K)))
    return np.where(below_diagonal(len(K)), K.T, K)


def _by_strips(tile: Callable[[F64, F64], F64], X: F64) -> F64:
    """tile(X, X), exactly symmetric. Working in strips skips most of the lower triangle."""
    if len(X) <= _STRIP or X.shape[1] > 32:
        return mirrored(tile(X, X))
    K = np.empty((len(X), len(X)))
    for rows in spans(len(X), max(_STRIP, len(X) // 6 + 1)):
        strip = tile(X[rows], X[rows.start :])
        K[rows.start :, rows], K[rows, rows.start :] = strip.T, strip
        K[rows, rows] = mirrored(strip[:, : len(strip)])
    return K


def symmetric_block(kernel: Formula, X: F64, whole: tuple[F64, F64]) -> F64:
    """k(X, X) in one piece and exactly symmetric. A radial kernel sees each pair only once."""
    if (n := len(X)) <= _STRIP:
        return mirrored(block(kernel, X, X, whole))
    if kernel.is_radial:
        values = _evaluate(kernel, X, None, (n * (n - 1) // 2 + 1,))
        if all_finite(values):
            K = squareform(values[:-1])
            K.flat[:: n + 1] = values[-1]
            return K
    return _by_strips(lambda x, z: block(kernel, x, z, whole), X)


def assemble(
    tile: Callable[[F64, F64], F64],
    X: F64,
    Z: F64,
    square: Callable[[F64], F64] | None = None,
    *,
    mirror: bool = True,
) -> F64:
    """The matrix whose tiles are `tile(X[rows], Z[columns])`.

    If Z is X it is symmetric, and `square(X[rows])` may give the tiles on its diagonal.
    """
    square = square or functools.partial(_by_strips, tile)
    if Z is X and 0 < len(X) <= _UNTHREADED:
        return square(X)
    require_memory(8 * len(X) * len(Z), f"a {len(X):,} × {len(Z):,} matrix")
    if len(jobs := layout(len(X), len(Z), X.shape[1], symmetric=Z is X)) == 1:
        return tile(X, Z)
    K = (np.empty if mirror else np.zeros)((len(X), len(Z)))

    def fill(where: Tile) -> None:
        rows, columns = where
        if Z is X and rows == columns:
            K[rows, rows] = square(X[rows])
            return
        K[rows, columns] = values = tile(X[rows], Z[columns])
        if Z is X and mirror:
            K[columns, rows] = values.T

    parallel(fill, jobs)
    return K


def matrix(kernel: Formula, X: F64, Z: F64, *, mirror: bool = True) -> F64:
    """k(X, Z). If Z is X, one triangle is computed; without `mirror` only the upper is valid."""
    if kernel.column_counts:
        kernel.require_columns(X.shape[1])
    if X.size + Z.size <= 2**14 and len(X) * len(Z) <= 2**16:
        return symmetric_block(kernel, X, (X, X)) if Z is X else block(kernel, X, Z)
    tile = functools.partial(block, kernel, whole=(X, Z))
    return assemble(tile, X, Z, lambda x: symmetric_block(kernel, x, (X, X)), mirror=mirror)
