"""The linear system of the free coefficients, by one Cholesky factor while they change little.

The step s and the bias b that bring each free row to its margin solve

    K s + b1 = r,    Σs = −Σa.

With K[base, base] = LLᵀ, all else is a border: the bias, the step of each row that has since become
free, and a multiplier that holds s at 0 for each that no longer is.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dgemm, dgemv, dtrsm, dtrsv
from scipy.linalg.lapack import dgesv, dpotrf

from kmref.runtime.arrays import F64, Index, Mask
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for


def require_room(size: int) -> None:
    remedy = "fit a sample of the rows, or widen the kernel"
    require_memory(24 * size**2, f"an SVM with {size:,} free support vectors", remedy)


class Factor:
    """`block(rows, columns)` gives a part of K as a new array."""

    def __init__(self, block: Callable[[Index, Index], F64], free: Mask) -> None:
        self.block, self.was_free, self.base = block, free, free.nonzero()[0]
        require_room(len(self.base))
        M = block(self.base, self.base)
        with blas_for(len(M)):
            self.L, failed = dpotrf(M.T, lower=1, clean=0, overwrite_a=1)
        self.definite = not failed

    def serves(self, free: Mask) -> bool:
        """Whether a border costs less than a new factor."""
        return bool(np.count_nonzero(free != self.was_free) <= max(len(self.base) - 200, 0) / 6)

    def solve(self, free: Mask, residual: F64, total: float) -> tuple[F64, float]:
        """s, with an entry for every row, and b. `total` is Σa."""
        base, step = self.base, np.zeros(len(free))
        g = dtrsv(self.L, residual[base], lower=1)
        new, gone = (free > self.was_free).nonzero()[0], (~free[base]).nonzero()[0]
        if not len(new) + len(gone):
            ones = dtrsv(self.L, np.ones(len(base)), lower=1)
            bias = float((ones @ g + total) / (ones @ ones))
            step[base] = dtrsv(self.L, g - bias * ones, lower=1, trans=1)
            return step, bias
        border, corner = self._border(new, gone)
        right = np.concatenate([[-total], residual[new], np.zeros(len(gone))])
        with blas_for(len(base)):
            V = dtrsm(1.0, self.L, border.T, lower=1, overwrite_b=1)
            schur = corner - dgemm(1.0, V, V, trans_a=1)
            t = dgesv(schur, right - dgemv(1.0, V, g, trans=1))[2]
            step[base] = dtrsv(self.L, g - dgemv(1.0, V, t), lower=1, trans=1)
        step[new] = t[1 : 1 + len(new)]
        return np.where(free, step, 0), t[0]

    def _border(self, new: Index, gone: Index) -> tuple[F64, F64]:
        """B and D of the symmetric system [[K, Bᵀ], [B, D]]."""
        size, joined = 1 + len(new) + len(gone), slice(1, 1 + len(new))
        B, D = np.zeros((size, len(self.base))), np.zeros((size, size))
        B[0] = D[0, joined] = D[joined, 0] = 1.0
        B[joined], D[joined, joined] = self.block(new, self.base), self.block(new, new)
        B[np.arange(joined.stop, size), gone] = 1.0
        return B, D
