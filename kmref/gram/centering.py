"""Move the origin of feature space to the mean of the training points."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite

_WORTH_THREADS = 2**19  # entries
_HEADROOM = 2.0**64


def center(K: ArrayLike, K_test: ArrayLike | None = None) -> F64:
    """HKH for H = I − 11ᵀ/n, in O(n²). A symmetric K gives an exactly symmetric result.

    With `K_test` = k(Z, X), it gives those rows instead, centred by the training means.
    """
    train = matrices.square(K)
    rows = train if K_test is None else matrices.matrix(K_test, "K_test")
    if rows.shape[1] != len(train):
        raise ValueError(
            f"K_test has {rows.shape[1]} columns but K has {len(train)}; "
            "K_test is k(Z, X), with one column for each training point"
        )
    require_memory(rows.nbytes, f"a centred {len(rows):,} × {len(train):,} matrix")
    with np.errstate(all="ignore"):
        return _centered(train, rows, rows is train and matrices.is_symmetric(train))


def _centered(K: F64, M: F64, symmetric: bool, *, again: bool = True) -> F64:
    """M[i, j] − (mean of row i of M) − (mean of column j of K) + (mean of K)"""
    rows = _row_means(M)
    columns = rows if symmetric else _row_means(K.T)
    half = columns.sum() / (2 * len(K))  # half each, so that a symmetric K stays symmetric
    a, b = rows - half, columns - half
    size = np.maximum(np.abs(a).max(initial=0), np.abs(b).max())
    if not size < 1e290:
        return _with_headroom(K, M, symmetric)
    if again and np.abs(M.diagonal() - a[: len(K)] - b[: len(M)]).max(initial=0) < size / 4:
        # Most of K cancels, and the rounding of the means would swamp what is left. Centring
        # ignores any a[i] + b[j], so take away one that needs no rounding, then centre the rest.
        grid = 4 * np.ldexp(1.0, np.frexp(np.abs(b).max())[1])
        a, b = (a + grid) - grid, (b + grid) - grid
        rest = _minus(M, a, b)
        return _centered(rest if M is K else _minus(K, b, b), rest, symmetric, again=False)
    return _minus(M, a, b, None if again else M)


def _with_headroom(K: F64, M: F64, symmetric: bool) -> F64:
    smaller = K / _HEADROOM
    result = _HEADROOM * _centered(smaller, smaller if M is K else M / _HEADROOM, symmetric)
    if not all_finite(result):
        raise PrecisionError("the centred matrix overflows float64; rescale K")
    return result


def _by_strips(M: F64, work: Callable[[slice], object]) -> None:
    if M.size < _WORTH_THREADS:
        work(slice(None))
    else:
        parallel(np.errstate(all="ignore")(work), matrices.strips(M))


def _row_means(M: F64) -> F64:
    sums = np.empty(len(M))
    if M.flags.c_contiguous:
        _by_strips(M, lambda rows: M[rows].sum(axis=1, out=sums[rows]))
    else:
        M.sum(axis=1, out=sums)
    sums /= M.shape[1]
    return sums


def _minus(M: F64, a: F64, b: F64, out: F64 | None = None) -> F64:
    """M[i, j] − (a[i] + b[j])"""
    result = np.empty(M.shape) if out is None else out
    _by_strips(M, lambda rows: np.subtract(M[rows], a[rows, None] + b, out=result[rows]))
    return result
