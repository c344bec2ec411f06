"""Move the origin of feature space to the mean of the training points."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.kernels import tiles
from kmref.linalg import M, total, with_diagonal
from kmref.linalg.matrices import Matrix, computed
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite, real_array

T = TypeVar("T")

_WORTH_THREADS = 2**19  # entries
_HEADROOM = 2.0**64


def center(K: ArrayLike, K_test: ArrayLike | None = None) -> F64:
    """The Gram matrix of the feature vectors, once their training mean is taken away.

        HKH,  H = I − 11ᵀ/n

    It takes O(n²), and keeps its digits even where nearly all of K cancels. A symmetric K gives an
    exactly symmetric result.

    Args:
        K: k(X), of shape (n, n).
        K_test: k(Z, X), of shape (m, n), to centre by the means of K.

    Returns:
        HKH, of shape (n, n). With `K_test`, the rows (K_test − 11ᵀK/n)H, of shape (m, n).

    Raises:
        ValueError: A matrix is not finite, or has another shape.
        PrecisionError: The result overflows float64.

    Example:
        >>> kmref.center(kmref.Linear()([1.0, 3.0]))  # as for the points −1 and 1
        array([[ 1., -1.],
               [-1.,  1.]])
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


def centered(K: Matrix[M]) -> M:
    """HKH for a symmetric K, in any arithmetic."""
    dense = computed(K)
    if isinstance(dense, np.ndarray):
        return center(dense)
    means = total(dense) / len(dense)
    shift = means - total(means) / (2 * len(dense))
    return dense - shift[:, None] - shift[None]


def u_centered(K: Matrix[M]) -> M:
    """K[i, j] − a[i] − a[j] off the diagonal and 0 on it, with the a that makes rows sum to 0.

    This is Székely and Rizzo's U-centring. It is HKH for the one diagonal that centring takes to 0.
    """
    hollow = with_diagonal(K, 0)
    sums = total(hollow) / (len(hollow) - 2)
    return centered(with_diagonal(hollow, 2 * sums - total(sums) / (len(hollow) - 1)))


def _centered(K: F64, B: F64, *, again: bool = True) -> F64:
    """B[i, j] − (mean of row i of B) − (mean of column j of K) + (mean of K)"""
    rows, columns = _means(K, B)
    half = columns.sum() / (2 * len(K))  # half each, so that a symmetric K stays symmetric
    a, b = rows - half, columns - half
    size = np.maximum(np.abs(a).max(initial=0), np.abs(b).max())
    if not size < 1e290:
        return _with_headroom(K, B)
    if again and np.abs(B.diagonal() - a[: len(K)] - b[: len(B)]).max(initial=0) < size:
        # Most of K cancels, and the rounding of the means would swamp what is left. Centring
        # ignores any a[i] + b[j], so take away one that needs no rounding, then centre the rest.
        grid = 4 * np.ldexp(1.0, np.frexp(np.abs(b).max())[1])
        a, b = (a + grid) - grid, (b + grid) - grid
        rest = _minus(B, a, b)
        return _centered(rest if B is K else _minus(K, b, b), rest, again=False)
    return _minus(B, a, b, None if again else B)


def _with_headroom(K: F64, B: F64) -> F64:
    """The same for entries so large that their sums overflow."""
    smaller = real_array(K, "K") / _HEADROOM
    rows = smaller if B is K else real_array(B, "K_test") / _HEADROOM
    if not all_finite(result := _HEADROOM * _centered(smaller, rows)):
        raise PrecisionError("the centred matrix overflows float64; rescale K")
    return result


def _by_strips(B: F64, work: Callable[[slice], T]) -> list[T]:
    if B.size < _WORTH_THREADS:
        return [work(rows) for rows in matrices.strips(B) or [slice(0)]]
    return parallel(np.errstate(all="ignore")(work), matrices.strips(B))


def _means(K: F64, B: F64) -> tuple[F64, F64]:
    """The row means of B and the column means of K. For a symmetric B = K they are one array."""
    n = len(K)
    rows = np.concatenate(_by_strips(B, lambda part: B[part].sum(axis=1))) / n
    columns = np.sum(parallel(_column_sums, [K[part] for part in tiles.spans(n, 512)]), axis=0) / n
    if B is K:
        same = np.all(np.abs(rows - columns) <= 8 * UNIT_ROUNDOFF * np.abs(rows))
        return rows, rows if same or matrices.is_symmetric(K) else columns
    return rows, columns


@np.errstate(all="ignore")
def _column_sums(B: F64) -> F64:
    """Short sums of short sums, which round less than one long one."""
    sums: F64 = np.sum(
        [np.ones(len(B[part])) @ B[part] for part in tiles.spans(len(B), 32)], axis=0
    )
    return sums


def _minus(B: F64, a: F64, b: F64, out: F64 | None = None) -> F64:
    """B[i, j] − (a[i] + b[j])"""
    result = np.empty(B.shape) if out is None else out
    _by_strips(B, lambda rows: np.subtract(B[rows], a[rows, None] + b, out=result[rows]))
    return result
