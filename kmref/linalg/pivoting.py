"""K ≈ FFᵀ by Cholesky's method, stopped early, with the pivots offered a batch at a time."""

import math
from typing import TypeVar

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import pair_bound
from kmref.linalg.projection import coordinates, divide, kernel_strip, over_strips
from kmref.runtime.arrays import UNIT_ROUNDOFF, Index
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

Size = TypeVar("Size", float, F64)

_BATCH = 256
_LEAST_BATCH = 64
_STREAMED_BATCH = 1024  # without F in store, each batch costs a pass over the whole kernel
_TINIEST = 2.0**-1074


class PartialCholesky:
    """The factor as it grows. Fᵀ is stored if `keep`, and is otherwise computed again in blocks."""

    def __init__(self, kernel: Kernel, X: F64, most: int, *, keep: bool) -> None:
        self.kernel, self.X, self.most, self.rank = kernel, X, most, 0
        size = 8 * most * (3 * most + len(X) * keep)
        require_memory(size, f"a factor of rank {most:,}", "ask for a lower rank")
        self.diagonal = tiles.pairs(kernel, X, X)
        self.residual = self.diagonal.copy()
        self._landmarks, self._L = np.empty((most, X.shape[1])), np.zeros((most, most))
        self._Ft = np.empty((most, len(X))) if keep else None
        self._errors = _entry_errors(kernel, X, self.diagonal)
        self._open = np.ones(len(X), dtype=bool)

    @property
    def landmarks(self) -> F64:
        return self._landmarks[: self.rank]

    @property
    def L(self) -> F64:
        return self._L[: self.rank, : self.rank]

    @property
    def Ft(self) -> F64 | None:
        return None if self._Ft is None else self._Ft[: self.rank]

    @property
    def noise(self) -> F64:
        """The rounding error of each residual, at this rank.

        Each pivot is rounded up by this much. One that came out too small would give some point
        more than its k(x, x), and then K − FFᵀ would not be positive semidefinite.
        """
        return _noise(self.diagonal, self._errors, self.rank)

    def add(self, landmarks: F64) -> None:
        """Take the landmarks in order, leaving out any that the earlier ones already span."""
        for batch in tiles.spans(len(landmarks), _BATCH):
            points = landmarks[batch]
            known = coordinates(self.kernel, self.landmarks, self.L, points)
            errors = _entry_errors(self.kernel, points, tiles.pairs(self.kernel, points, points))
            self._eliminate(points, errors, known, np.zeros(len(points)))
        self._update(0)

    @property
    def trace_error(self) -> float:
        """tr(K − FFᵀ), but for rounding."""
        with np.errstate(over="ignore"):
            return float(np.abs(self.residual).sum())

    @property
    def batch(self) -> int:
        """How many rows to offer next."""
        most = _STREAMED_BATCH if self.Ft is None else _BATCH
        return min(4 * (self.most - self.rank) + 8, most, max(len(self.X) // 5, _LEAST_BATCH))

    def shares(self) -> F64 | None:
        """Each row's share of the residual that is more than rounding, if any is left."""
        weights = np.where(self._open & (self.residual > 8 * self.noise), self.residual, 0)
        if not weights.any():
            return None
        weights /= weights.max()
        return np.asarray(weights / weights.sum())

    def pivot_on(self, rows: Index, *, if_residual_exceeds: F64) -> None:
        """Take these rows of X in order, each if enough residual is left when its turn comes."""
        start, points = self.rank, self.X[rows]
        if self.Ft is None:
            known = coordinates(self.kernel, self.landmarks, self.L, points)
        else:
            known = self.Ft[:, rows]
        self._eliminate(points, self._errors[rows], known, if_residual_exceeds)
        if self.rank > start:
            self._update(start)
        else:  # their residuals were rounding error, and must not be drawn for ever
            self._open[rows] = False

    def _eliminate(self, points: F64, errors: F64, known: F64, thresholds: F64) -> None:
        """Cholesky's method on a batch, with a pivot at each point whose residual is enough."""
        with blas_for(len(points)):
            K = tiles.matrix(self.kernel, points, points)
            H = K - known.T @ known
        residual, sizes, start = H.diagonal().copy(), K.diagonal().tolist(), self.rank
        rows = np.zeros((min(len(points), self.most - start), len(points)))
        kept: list[int] = []
        for i, threshold in enumerate(thresholds.tolist()):
            if residual[i] <= threshold:
                continue
            noise = _noise(sizes[i], errors.item(i), self.rank)
            if residual[i] <= 4 * noise:
                continue
            before, row = rows[: len(kept), i:], rows[len(kept), i:]
            pivot = math.sqrt(residual[i] + noise)
            np.divide(H[i, i:] - before[:, 0] @ before, pivot, out=row)
            residual[i:] -= row * row
            row[0] = pivot
            kept.append(i)
            self.rank += 1
            if self.rank == self.most:
                break
        new = slice(start, self.rank)
        self._landmarks[new] = points[kept]
        self._L[new, :start], self._L[new, new] = known[:, kept].T, rows[: len(kept), kept].T

    def _update(self, start: int) -> None:
        """Compute the features from `start` on, and take their squares from the residual."""
        L, Ft = self.L, self.Ft
        first = 0 if Ft is None else start

        def update(rows: slice) -> None:
            G = kernel_strip(self.kernel, self.landmarks[first:], self.X, rows)
            if Ft is None:
                G = divide(G, L)[start:]
            else:
                if start:
                    G -= L[start:, :start] @ Ft[:start, rows]
                Ft[start:, rows] = divide(G, L[start:, start:])
            self.residual[rows] -= np.einsum("ji,ji->i", G, G)

        if self.rank > start:
            over_strips(update, len(self.X), self.rank - first)


def rounded_up(residual: F64, kernel: Kernel, X: F64, rank: int) -> F64:
    """k(x, x) − ‖φ(x)‖² cancels near a landmark, so add its rounding error."""
    diagonal = tiles.pairs(kernel, X, X)
    errors = _entry_errors(kernel, X, diagonal) if len(X) else diagonal
    return np.abs(residual) + _noise(diagonal, errors, rank)


def _noise(size: Size, entry_error: Size, rank: int) -> Size:
    return 2 * entry_error + (16 + rank) * (size * UNIT_ROUNDOFF + _TINIEST)


def _entry_errors(kernel: Kernel, X: F64, diagonal: F64) -> F64:
    """The error of each k(x, x), which a high power or an exponential magnifies.

    One point speaks for all if the diagonal is constant. Where the bound says nothing, the
    formula left the range of float64, and the value was correctly rounded instead.
    """
    some = X[:1] if diagonal.min() == diagonal.max() else X
    blocks = (some[rows] for rows in tiles.spans(len(some), 2**16 // X.shape[1] + 1))
    errors = np.concatenate([pair_bound(kernel, x, x, Rounding(tiny=_TINIEST)) for x in blocks])
    return np.where(errors < 1e-6 * diagonal, errors, 0.0)
