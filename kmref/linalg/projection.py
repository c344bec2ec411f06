"""L⁻¹k(S, X): the coordinates of each point in the span of the landmarks S, as a column.

Each thread takes a strip of points through the kernel and the solve, while it is in the cache.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsm

from kmref.arithmetic import F64
from kmref.kernels import tiles
from kmref.kernels.formula import Formula
from kmref.linalg.matrices import KernelMatrix
from kmref.runtime.threads import blas_for, parallel

_STRIP = 2**18  # entries
_WORTH_THREADS = 2**15
_LEAST_POINTS = 256
_LEAF = 32


def over_strips(work: Callable[[slice], None], points: int, rank: int) -> None:
    """BLAS's own threads stay asleep, since NumPy's and SciPy's would spin against each other."""
    if points * rank < _WORTH_THREADS:
        with blas_for(points * rank // 32):
            work(slice(points))
        return
    pairs = -(-points // (2 * max(_STRIP // rank, _LEAST_POINTS)))
    parallel(work, tiles.spans(points, -(-points // (2 * pairs))))


def kernel_strip(kernel: Formula, landmarks: F64, X: F64, rows: slice) -> F64:
    """k(landmarks, X[rows]) in C order. An error names its row in the whole of X."""
    return np.ascontiguousarray(tiles.block(kernel, landmarks, X[rows], (X, X)))


def divide(B: F64, L: F64) -> F64:
    """L⁻¹B in the place of B, which is in C order. An inverse would lose the small pivots.

    Halving turns most of the work into matrix products, which are faster and release the GIL.
    """
    if len(L) > _LEAF:
        top, rest = slice(len(L) // 2), slice(len(L) // 2, None)
        B[rest] -= L[rest, top] @ divide(B[top], L[top, top])
        divide(B[rest], L[rest, rest])
    elif B.size:
        dtrsm(1.0, L.T, B.T, side=1, overwrite_b=True)
    return B


def coordinates(kernel: Formula, landmarks: F64, L: F64, X: F64) -> F64:
    result = np.empty((len(landmarks), len(X)))

    def fill(rows: slice) -> None:
        result[:, rows] = divide(kernel_strip(kernel, landmarks, X, rows), L)

    if result.size:
        over_strips(fill, len(X), len(landmarks))
    return result


def solve_lower(L: F64, K: KernelMatrix[F64]) -> F64:
    """L⁻¹K, for a lower triangular L."""
    return coordinates(K.k.kernel, K.X, L, K.Z)


def copied(Ft: F64) -> F64:
    """Most of the time goes on touching fresh memory, which threads can share."""
    copy, strips = np.empty_like(Ft), tiles.spans(len(Ft), 2**20 // Ft.shape[1] + 1)
    parallel(lambda rows: np.copyto(copy[rows], Ft[rows]), strips)
    return copy
