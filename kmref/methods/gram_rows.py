"""The rows of a Gram matrix, computed when they are first needed and kept while there is room."""

import numpy as np
from scipy.linalg.blas import daxpy, dsymv

from kmref.kernels import Kernel, tiles
from kmref.runtime.arrays import F64, Index
from kmref.runtime.memory import available_memory
from kmref.runtime.threads import blas_for, parallel

_WHOLE = 1200  # up to this many points, the whole matrix costs less than keeping track of rows
_SMALL = 400  # up to this many, one call on the whole matrix costs less than one for each row
_FITS = 2000
_CACHE_BYTES = 2**31


class Rows:
    """Row i is `store[slot[i]]`, unless its slot is −1. A full store is emptied."""

    store: F64

    def __init__(self, kernel: Kernel, X: F64) -> None:
        self.kernel, self.X, n = kernel, X, len(X)
        self.whole, self.small = False, n <= _SMALL
        if n <= _WHOLE:
            self._compute_all()
            self.diagonal = self.store.diagonal().copy()
            return
        self.diagonal = tiles.pairs(kernel, X, X)
        budget = 8 * n * n if n <= _FITS else min(_CACHE_BYTES, available_memory() // 4)
        # The system lends a page only when it is first written.
        self.store = np.empty((min(max(budget // (8 * n), 1), n), n))
        self.slot, self.filled = np.full(n, -1), 0

    def anticipate(self, count: int) -> bool:
        """Compute all of K, if it fits and costs less than `count` more rows. Says if it did."""
        # Symmetry saves half, and large tiles some more.
        if len(self.store) == len(self.X) < 3 * count:
            del self.store
            self._compute_all()
        return self.whole

    def row(self, i: int) -> F64:
        """K[i], which a later call may overwrite."""
        if self.slot[i] < 0:
            self._compute(np.array([i]))
        row: F64 = self.store[self.slot[i]]
        return row

    def block(self, rows: Index, columns: Index) -> F64:
        """K[rows, columns], as a new array. It adds no row to the store."""
        if self.whole and len(self.X) <= _WHOLE:
            return self.store.take(rows, 0).take(columns, 1)
        K, slots = np.empty((len(rows), len(columns))), self.slot[rows]
        for line, slot in zip(K, slots.tolist(), strict=True):
            if slot >= 0:
                self.store[slot].take(columns, out=line, mode="clip")  # other modes copy twice
        if (missing := slots < 0).any():
            with blas_for(len(columns)):
                K[missing] = tiles.matrix(self.kernel, self.X[rows[missing]], self.X[columns])
        return K

    def combination(self, a: F64) -> F64:
        """Ka, from the rows where a is not 0."""
        if self.small:
            return a @ self.store
        rows, n = np.flatnonzero(a), len(a)
        if self.whole and len(rows) > max(n / 4, _WHOLE):
            return np.asarray(dsymv(1.0, self.store.T, a))
        kept = self.slot[rows] >= 0
        total, missing = self._add(np.zeros(n), rows[kept], a), rows[~kept]
        for piece in tiles.spans(len(missing), len(self.store)):
            self._compute(missing[piece])
            total = self._add(total, missing[piece], a)
        return total

    def _add(self, total: F64, rows: Index, a: F64) -> F64:
        for slot, weight in zip(self.slot[rows].tolist(), a[rows].tolist(), strict=True):
            total = daxpy(self.store[slot], total, len(total), weight)
        return total

    def _compute_all(self) -> None:
        self.store, self.whole = tiles.matrix(self.kernel, self.X, self.X), True
        self.slot, self.filled = np.arange(len(self.X)), len(self.X)

    def _compute(self, rows: Index) -> None:
        if self.filled + len(rows) > len(self.store):
            self.slot[:], self.filled = -1, 0
        X, points, new = self.X, self.X[rows], self.store[self.filled :]

        def fill(tile: tiles.Tile) -> None:
            new[tile] = tiles.block(self.kernel, points[tile[0]], X[tile[1]], (X, X))

        parallel(fill, tiles.layout(len(rows), *X.shape))
        self.slot[rows] = np.arange(self.filled, self.filled + len(rows))
        self.filled += len(rows)
