"""The driver: evaluate any formula in float64, by tiles that fit the cache, on threads.

These functions take points that are already validated. A formula gives NaN or infinity where
float64 runs out of range, and the driver computes those entries in balls instead.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import balls
from kmref.kernels.formula import Formula
from kmref.runtime.compiled import Written, compiled
from kmref.runtime.memory import keep_freed_memory, require_memory
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite

Tile: TypeAlias = tuple[slice, slice]
TileFunction: TypeAlias = Callable[[F64, F64], F64]

# Just under powers of two, at which the columns of a tile would evict each other from the cache.
_SIDE = 255
_WIDE_SIDE = 511  # it misses the cache, but prepares points and waits for the GIL less often
_STRIP = 80
_REPAIR_BATCH = 1024


def spans(length: int, most: int) -> list[slice]:
    """range(length) in nearly equal pieces of at most `most`."""
    count = -(-length // most)
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


def layout(n: int, m: int, dims: int, *, symmetric: bool = False) -> list[Tile]:
    """Tiles that cover an n × m matrix, or its upper triangle. Diagonal tiles are square.

    Tiles that follow each other share no rows, or threads would wait on the same fresh pages.
    """
    side = _WIDE_SIDE if n * m > _WIDE_SIDE**2 else _SIDE
    if symmetric:  # the tiles on the diagonal are the quickest, and even out the threads at the end
        pieces = spans(n, side)
        gaps = reversed(range(len(pieces)))
        return [tile for gap in gaps for tile in zip(pieces, pieces[gap:], strict=False)]
    # Flat tiles write to memory in long runs. Square ones prepare each point less often.
    longest = max(side, 2**20 // dims)
    width = min(side**2 // max(min(n, side, 64 + 2 * dims), 1), longest)
    across = spans(m, width)
    down = spans(n, min(side**2 // across[0].stop, longest)) if m else []
    if len(down) * len(across) in (3, 5, 7, 9) and n > 64:  # one thread would finish alone
        down = spans(n, -(-n // (len(down) + 1)))
    return [(rows, columns) for columns in across for rows in down]


@np.errstate(all="ignore")
def _evaluate(kernel: Formula, x: F64, z: F64, shape: tuple[int, ...]) -> F64:
    keep_freed_memory()
    values = kernel.in_float64(x, z)
    return values if getattr(values, "shape", ()) == shape else np.full(shape, values, float)


def unrepaired(kernel: Formula, X: F64, Z: F64) -> F64:
    """k(X, Z) in float64 alone, with NaN or infinity for each entry that needs balls."""
    return _evaluate(kernel, X[:, None], Z[None], (len(X), len(Z)))


def block(kernel: Formula, X: F64, Z: F64, whole: tuple[F64, F64] | None = None) -> F64:
    """k(X, Z) in one piece, on this thread. An error numbers its rows as `whole` does."""
    K = unrepaired(kernel, X, Z)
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
    if Z is X and len(X) and kernel.is_stationary:  # one number, which fits ask for again and again
        if (d := X.shape[1]) not in kernel.known_diagonals:
            kernel.known_diagonals[d] = pairs(kernel, np.zeros((1, d)), np.zeros((1, d)))[0]
        return np.full(len(X), kernel.known_diagonals[d])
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
    with working_precision(PRECISIONS[0]):
        norms = balls.pairs(kernel, X[small], X[small]).entries
    return [int(row) for row, norm in zip(small, norms, strict=True) if norm.is_zero()]


@compiled
def place(values: F64, K: Written[F64], top: int, left: int, mirror: bool) -> bool:
    """Copy a tile into K, and say whether it is finite.

    With `mirror`, what lands above the diagonal of K is copied below it too.
    """
    (n, m), finite = values.shape, True
    for i in range(n):
        row = K[top + i, left:]
        for j in range(m):
            row[j] = values[i, j]
            finite &= abs(values[i, j]) < np.inf
    for j in range(m if mirror else 0):
        row = K[left + j, top:]
        for i in range(min(n, left + j - top)):
            row[i] = values[i, j]
    return finite


def _one_tile(X: F64, Z: F64) -> bool:
    """Whether starting a thread would cost more than it saves."""
    return len(X) * len(Z) <= (_WIDE_SIDE if Z is X else 384) ** 2 and X.size + Z.size <= 2**16


def _strips(rows: slice) -> list[Tile]:
    """A tile on the diagonal as flat pieces that skip most of its lower triangle."""
    start, side = rows.start, rows.stop - rows.start
    pieces = spans(side, max(_STRIP, side // 4 + 1))
    return [
        (slice(start + p.start, start + p.stop), slice(start + p.start, rows.stop)) for p in pieces
    ]


def assemble(
    tile: TileFunction, X: F64, Z: F64, *, mirror: bool = True, careful: TileFunction | None = None
) -> F64:
    """The matrix whose tiles are `tile(X[rows], Z[columns])`. If Z is X it is exactly symmetric.

    A tile that is not finite is computed again by `careful`, on the caller's thread.
    """
    require_memory(8 * len(X) * len(Z), f"a {len(X):,} × {len(Z):,} matrix")
    K = (np.empty if mirror else np.zeros)((len(X), len(Z)))

    def fill(where: Tile, tile: TileFunction = tile) -> bool:
        diagonal, finite = Z is X and where[0] == where[1], True
        for rows, columns in _strips(where[0]) if diagonal else [where]:
            both = diagonal or (Z is X and mirror)
            finite &= place(tile(X[rows], Z[columns]), K, rows.start, columns.start, both)
        return finite

    whole = slice(0, len(X)), slice(0, len(Z))
    jobs = [whole] if _one_tile(X, Z) else layout(*K.shape, X.shape[1], symmetric=Z is X)
    for where, finite in zip(jobs, parallel(fill, jobs), strict=True):
        if careful and not finite:
            fill(where, careful)
    return K


def matrix(kernel: Formula, X: F64, Z: F64, *, mirror: bool = True) -> F64:
    """k(X, Z). If Z is X, one triangle is computed; without `mirror` only the upper is valid."""
    kernel.require_columns(X.shape[1])
    if Z is not X and _one_tile(X, Z):
        return block(kernel, X, Z)
    quick, careful = partial(unrepaired, kernel), partial(block, kernel, whole=(X, Z))
    return assemble(quick, X, Z, mirror=mirror, careful=careful)
