"""Move the origin of feature space to the mean of the training points."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.kernels import tiles
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite, real_array

T = TypeVar("T")

_WORTH_THREADS = 2**19  # entries
_HEADROOM = 2.0**64


def center(K: ArrayLike, K_test: ArrayLike | None = None) -> F64:
    """HKH for H = I − 11ᵀ/n, in O(n²). A symmetric K gives an exactly symmetric result.

    With `K_test` = k(Z, X), it gives those rows instead, centred by the training means.
    """
    # NaN and infinity will show in the means, which saves a pass over the matrix.
    train = matrices.square(K, check_finite=False)
    rows = train if K_test is None else matrices.matrix(K_test, "K_test", check_finite=False)
    if rows.shape[1] != len(train):
        raise ValueError(
            f"K_test has {rows.shape[1]} columns but K has {len(train)}; "
            "K_test is k(Z, X), with one column for each training point"
        )
    require_memory(rows.nbytes, f"a centred {len(rows):,} × {len(train):,} matrix")
    with np.errstate(all="ignore"):
        return _centered(train, rows)


def _centered(K: F64, M: F64, *, again: bool = True) -> F64:
    """M[i, j] − (mean of row i of M) − (mean of column j of K) + (mean of K)"""
    rows, columns = _means(K, M)
    half = columns.sum() / (2 * len(K))  # half each, so that a symmetric K stays symmetric
    a, b = rows - half, columns - half
    size = np.maximum(np.abs(a).max(initial=0), np.abs(b).max())
    if not size < 1e290:
        return _with_headroom(K, M)
    if again and np.abs(M.diagonal() - a[: len(K)] - b[: len(M)]).max(initial=0) < size / 4:
        # Most of K cancels, and the rounding of the means would swamp what is left. Centring
        # ignores any a[i] + b[j], so take away one that needs no rounding, then centre the rest.
        grid = 4 * np.ldexp(1.0, np.frexp(np.abs(b).max())[1])
        a, b = (a + grid) - grid, (b + grid) - grid
        rest = _minus(M, a, b)
        return _centered(rest if M is K else _minus(K, b, b), rest, again=False)
    return _minus(M, a, b, None if again else M)


def _with_headroom(K: F64, M: F64) -> F64:
    smaller = real_array(K, "K") / _HEADROOM
    rows = smaller if M is K else real_array(M, "K_test") / _HEADROOM
    if not all_finite(result := _HEADROOM * _centered(smaller, rows)):
        raise PrecisionError("the centred matrix overflows float64; rescale K")
    return result


def _by_strips(M: F64, work: Callable[[slice], T]) -> list[T]:
    if M.size < _WORTH_THREADS:
        return [work(rows) for rows in matrices.strips(M) or [slice(0)]]
    return parallel(np.errstate(all="ignore")(work), matrices.strips(M))


def _means(K: F64, M: F64) -> tuple[F64, F64]:
    """The row means of M and the column means of K. For a symmetric M = K they are one array."""
    n = len(K)
    rows = np.concatenate(_by_strips(M, lambda part: M[part].sum(axis=1))) / n
    columns = np.sum(parallel(_column_sums, [K[part] for part in tiles.spans(n, 512)]), axis=0) / n
    if M is K:
        same = np.all(np.abs(rows - columns) <= 8 * UNIT_ROUNDOFF * np.abs(rows))
        return rows, rows if same or matrices.is_symmetric(K) else columns
    return rows, columns


@np.errstate(all="ignore")
def _column_sums(M: F64) -> F64:
    """Short sums of short sums, which round less than one long one."""
    sums: F64 = np.sum(
        [np.ones(len(M[part])) @ M[part] for part in tiles.spans(len(M), 32)], axis=0
    )
    return sums


def _minus(M: F64, a: F64, b: F64, out: F64 | None = None) -> F64:
    """M[i, j] − (a[i] + b[j])"""
    result = np.empty(M.shape) if out is None else out
    _by_strips(M, lambda rows: np.subtract(M[rows], a[rows, None] + b, out=result[rows]))
    return result
