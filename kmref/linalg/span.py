"""The span of some points in feature space, and sums over many rows in its coordinates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from kmref.arithmetic import F64
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.linalg.float64 import SMALLEST, Cholesky, Float64Gram, coarseness
from kmref.linalg.matrices import M, Matrix
from kmref.linalg.projection import divide
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress
from kmref.runtime.threads import blas_for, parallel

_BLOCK = 2**17  # entries, which stay in the cache
_LEAST_ROWS = 512
_PENDING = 2**23  # numbers in the results that wait to be added
_RESOLVED = 1 / 4  # rounding may move the factored matrix by this share, in any direction


def blocks(rows: int, width: int) -> list[slice]:
    return tiles.spans(rows, max(_BLOCK // width, _LEAST_ROWS))


def summed(terms: Callable[[slice], Sequence[M]], rows: int, width: int, title: str) -> list[M]:
    """The sum of each of the `terms` over blocks of rows, in an order that no thread changes."""
    jobs, totals, quietly = blocks(rows, width), list[M](), np.errstate(all="ignore")(terms)
    with progress(title, len(jobs)) as done:
        for batch in tiles.spans(len(jobs), min(max(_PENDING // width**2, 4), 16)):
            for found in parallel(quietly, jobs[batch]):
                totals = [a + b for a, b in zip(totals, found, strict=False)] or list(found)
            done(batch.stop)
    return totals


@dataclass(frozen=True, eq=False)
class _ByHalves(Cholesky):
    """Its solves let other threads run, and LAPACK's do not."""

    def whiten(self, B: Matrix[F64]) -> F64:
        right = B.copy() if isinstance(B, np.ndarray) else np.ascontiguousarray(B.computed())
        return divide(right, self.L)


class Span:
    """The `basis` that float64 can resolve among the points S, and the factor `L` of k(basis).

    Cholesky's method pivots on the point that is farthest from the span so far, and stops where
    `roundoff`, the relative error of a kernel value, would swamp a pivot. So no condition number
    is refused here, and the caller must judge what is lost.

    `points` is S without what provably adds nothing, and the basis is `complete` if it is all of
    those. `whitener` is L⁻¹D, where D² is the diagonal of k(basis).
    """

    def __init__(self, kernel: Kernel, S: F64) -> None:
        self.kernel, self.k = kernel, Float64Gram(kernel)
        S = S[np.sort(np.unique(_as_bytes(S), return_index=True)[1])]
        K = tiles.matrix(kernel, S, S)
        if K.diagonal().min() <= SMALLEST:
            S, K = _without_zeros(kernel, S, K)
        if np.count_nonzero(same := K.diagonal() == K) > len(S):
            S, K = _without_twins(kernel, S, K, same.argmax(axis=0))
        D, self.roundoff = np.sqrt(K.diagonal()), 4 * UNIT_ROUNDOFF * coarseness(kernel, S)
        with blas_for(len(S)):
            L, order, rank, _ = lapack.dpstrf((K / D / D[:, None]).T, self.roundoff, lower=1)
            T = lapack.dtrtri(L := np.tril(L[:rank, :rank]), lower=1)[0]
        rank = np.count_nonzero(self.roundoff * np.square(T).sum(axis=1).cumsum() <= _RESOLVED)
        kept = order[:rank] - 1
        self.basis, self.whitener, self.D = S[kept], T[:rank, :rank], D[kept]
        self.complete = rank == len(S) or rank == kernel.feature_dimension(S.shape[1])
        self.points = self.basis if self.complete else S[order - 1]
        self.L = _ByHalves(np.asfortranarray(L[:rank, :rank] * D[kept, None]), self.D**2, 0)
        if not (self.complete or kernel.is_known_psd):
            V = self.L.whiten(K[kept]) / D
            if np.abs(K / D / D[:, None] - V.T @ V).max() > self.roundoff**0.5:
                raise ValueError(f"{kernel} is not positive semidefinite on the inducing points")

    @property
    def is_crowded(self) -> bool:
        """Whether factoring k(S) in float64 may have cost digits that matter."""
        return not self.complete or self.roundoff * np.square(self.whitener).sum() > 1e-6


def _as_bytes(S: F64) -> F64:
    """One item for each row. Adding 0 turns −0 into 0."""
    return np.ascontiguousarray(S + 0.0).view(f"V{S[0].nbytes}")[:, 0]


def _without_twins(kernel: Kernel, S: F64, K: F64, first: NDArray[np.intp]) -> tuple[F64, F64]:
    """Drop each point that provably has the features of its `first`, as one a period away does."""
    rows = np.flatnonzero(first < np.arange(len(S)))
    x, z = S[rows], S[first[rows]]
    with working_precision(PRECISIONS[2]):
        xx, xz, zz = (balls.pairs(kernel, *pair).entries for pair in ((x, x), (x, z), (z, z)))
        kept = np.delete(np.arange(len(S)), rows[(xx == xz) & (xz == zz)])
    return S[kept], K[np.ix_(kept, kept)]


def _without_zeros(kernel: Kernel, S: F64, K: F64) -> tuple[F64, F64]:
    rows = np.delete(np.arange(len(S)), tiles.rows_of_zero_norm(kernel, S))
    if not rows.size:
        raise ValueError(f"{kernel} is 0 at every inducing point, so they span nothing")
    if (least := K.diagonal()[rows].min()) < 0:
        raise ValueError(f"{kernel} is not positive semidefinite on the inducing points")
    if least <= SMALLEST:
        raise PrecisionError(f"{kernel} underflows float64 at an inducing point; rescale it")
    return S[rows], K[np.ix_(rows, rows)]
