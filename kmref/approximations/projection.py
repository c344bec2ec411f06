"""L⁻¹k(S, X): the coordinates of each point in the span of the landmarks S, as a column.

Each thread takes a strip of points through the kernel and the solve, while it is in the cache.
"""

import numpy as np
from scipy.linalg.blas import dtrsm

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.runtime.threads import parallel

_STRIP = 2**18  # entries
_LEAST_POINTS = 256
_LEAF = 32


def strips(points: int, rank: int) -> list[slice]:
    """Two at least, unless the job is tiny: one alone would wake BLAS's own threads, and
    NumPy's and SciPy's would then spin against each other.
    """
    most = max(_STRIP // max(rank, 1), _LEAST_POINTS)
    return tiles.spans(points, most if points * rank < 1024 else min(most, (points + 1) // 2))


def kernel_strip(kernel: Kernel, landmarks: F64, X: F64, rows: slice) -> F64:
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


def coordinates(kernel: Kernel, landmarks: F64, L: F64, X: F64) -> F64:
    result = np.empty((len(landmarks), len(X)))

    def fill(rows: slice) -> None:
        result[:, rows] = divide(kernel_strip(kernel, landmarks, X, rows), L)

    parallel(fill, strips(len(X), len(landmarks)) if len(landmarks) else [])
    return result
