"""The rows of a Gram matrix, computed when they are first needed and kept while there is room."""

import numpy as np
from scipy.sparse import csr_array

from kmref.kernels import Kernel, tiles
from kmref.runtime.arrays import F64, Index
from kmref.runtime.memory import available_memory
from kmref.runtime.threads import parallel

_WHOLE = 400  # up to this many points, the whole matrix costs less than keeping track of rows
_FITS = 2000
_CACHE_BYTES = 2**31


class Rows:
    """Row i is `store[slot[i]]`, unless its slot is −1. A full store is emptied."""

    def __init__(self, kernel: Kernel, X: F64) -> None:
        self.kernel, self.X, n = kernel, X, len(X)
        self.whole = n <= _WHOLE
        if self.whole:
            self.store = tiles.matrix(kernel, X, X)
            self.diagonal = self.store.diagonal()
            return
        self.diagonal = tiles.pairs(kernel, X, X)
        budget = 8 * n * n if n <= _FITS else min(_CACHE_BYTES, available_memory() // 4)
        # The system lends a page only when it is first written.
        self.store = np.empty((min(max(budget // (8 * n), 1), n), n))
        self.slot, self.filled = np.full(n, -1), 0

    def row(self, i: int) -> F64:
        """K[i], which a later call may overwrite."""
        if not self.whole and self.slot[i] < 0:
            self._compute(np.array([i]))
        row: F64 = self.store[i if self.whole else self.slot[i]]
        return row

    def block(self, rows: Index) -> F64:
        """K[rows, rows], as a new array."""
        if self.whole:
            return self.store.take(rows, 0).take(rows, 1)
        points = self.X[rows]
        return tiles.matrix(self.kernel, points, points)

    def combination(self, a: F64) -> F64:
        """Ka, from the rows where a is not 0."""
        if self.whole:
            return a @ self.store
        rows = np.flatnonzero(a)
        kept = self.slot[rows] >= 0
        if self.filled + len(rows) - kept.sum() <= len(self.store):
            self._compute(rows[~kept])
            return self._sum(rows, a)
        total, missing = self._sum(rows[kept], a), rows[~kept]
        for piece in tiles.spans(len(missing), len(self.store)):
            self._compute(missing[piece])
            total += self._sum(missing[piece], a)
        return total

    def _sum(self, rows: Index, a: F64) -> F64:
        slots, store = self.slot[rows], self.store[: self.filled]
        if 2 * len(rows) >= self.filled or not len(rows):
            return np.bincount(slots, a[rows], self.filled) @ store
        weights = csr_array((a[rows], slots, [0, len(rows)]), shape=(1, self.filled))
        return np.asarray(weights @ store, dtype=np.float64).ravel()

    def _compute(self, rows: Index) -> None:
        if self.filled + len(rows) > len(self.store):
            self.slot[:], self.filled = -1, 0
        X, points, new = self.X, self.X[rows], self.store[self.filled :]

        def fill(tile: tiles.Tile) -> None:
            new[tile] = tiles.block(self.kernel, points[tile[0]], X[tile[1]], (X, X))

        layout = tiles.layout(len(rows), *X.shape)
        for batch in tiles.spans(len(layout), len(layout) if len(layout) > 3 else 1):
            parallel(fill, layout[batch])  # a few tiles do not repay the start of a thread
        self.slot[rows] = np.arange(self.filled, self.filled + len(rows))
        self.filled += len(rows)
