"""The rows of a Gram matrix, computed when they are first needed and kept while there is room."""

import functools

import numpy as np

from kmref.arithmetic.compensated import two_product, two_sum
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import pair_bound
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.caching import cached_property
from kmref.runtime.compiled import Written, compiled, muladd
from kmref.runtime.memory import available_memory, require_memory
from kmref.runtime.threads import parallel

_WHOLE = 2e7  # work, which is entries times their columns and 20
_SURE_BYTES = 2**25  # not worth asking the system for
_MOST_BYTES = 2 * 10**9
_GUARDED_GROWTH = 50  # a user's formula that may cancel is held to about this
_MOST_GROWTH = 1e6  # that of the highest power; beyond it, the bound has given up
_TILE, _TALLEST = 2**16, 255  # entries and rows of a tile that stays in the cache
_WORTH_THREADS = 1e7


class Rows:
    """Row i is `store[slot[i]]`, unless its slot is −1. A full store is emptied.

    `whole` is k(X, X) and `excess` is `excess_of` X, if they are at hand. `norms` holds √k(x, x),
    the length of each point in feature space.
    """

    def __init__(
        self, kernel: Kernel, X: F64, whole: F64 | None = None, excess: F64 | None = None
    ) -> None:
        self.kernel, self.X, n = kernel, X, len(X)
        self.is_whole, self._excess = whole is not None or is_small(*X.shape), excess
        if self.is_whole:
            self.store = _square(kernel, X) if whole is None else whole
            self.slot, self.filled = np.arange(n), n
        else:
            room = _SURE_BYTES if 8 * n * n <= _SURE_BYTES else available_memory() // 4
            # The system lends a page only when it is first written.
            self.store = np.empty((min(max(min(room, _MOST_BYTES) // (8 * n), 1), n), n))
            self.slot, self.filled = np.full(n, -1), 0
        diagonal = self.store.diagonal() if self.filled else tiles.pairs(kernel, X, X)
        self.norms: F64 = np.sqrt(np.abs(diagonal))
        self._a, self._sums, self._recomputed = np.zeros(n), np.zeros((2, n)), 0.0
        self._scratch = np.empty(0)

    @cached_property
    def losses(self) -> F64:
        excess = excess_of(self.kernel, self.X) if self._excess is None else self._excess
        return self.norms * excess

    def __matmul__(self, a: F64) -> F64:
        return self.times(a, likely_again=slice(None))

    def times(self, a: F64, likely_again: Index | slice) -> F64:
        """Ka, as if each sum were rounded once. It needs the rows where `a` has changed.

        Fresh memory costs as much as the kernel, and most weights go to a bound and stay. So a
        row is kept only if its weight is `likely_again` to change, or has changed before.
        """
        missing = (
            self.slot[:0] if self.is_whole else ((a != self._a) & (self.slot < 0)).nonzero()[0]
        )
        if len(missing):
            # A row may round differently the second time, and leave a trace of its old weight.
            self._recomputed += float(self.norms[missing] @ np.abs(self._a[missing]))
            if self._recomputed > 4 * self.norms @ np.abs(a):
                self._a, self._sums, self._recomputed = 0 * self._a, np.zeros((2, len(a))), 0.0
                return self.times(a, likely_again)
        add_rows(self.store, self.slot, a, self._a, self._sums)
        if len(missing):
            keep = self._a != 0
            keep[likely_again] = True
            kept = int(np.count_nonzero(keep := keep[missing]))
            self._add(missing[np.argsort(~keep, kind="stable")], min(kept, len(self.store)), a)
        self._a = a.copy()
        product: F64 = self._sums[0] + self._sums[1]
        return product

    def block(self, rows: Index) -> F64:
        """K[rows, rows], which the next call overwrites. It adds no row to the store."""
        slots, size = self.slot[rows], len(rows) ** 2
        if size > len(self._scratch):  # fresh pages cost more than filling them, so leave room
            self._scratch, job = np.empty(0), f"an SVM with {len(rows):,} rows near its margin"
            side = max(min(2 * len(rows), len(rows) + 600, len(self.X)), len(rows))
            require_memory(16 * side**2, job, "fit a sample of the rows, or widen the kernel")
            self._scratch = np.empty(side**2)
        K, missing = self._scratch[:size].reshape(len(rows), -1), (slots < 0).nonzero()[0]
        corner = _square(self.kernel, self.X[rows[missing]]) if len(missing) else K[:0]
        _gather(self.store, slots, rows, missing, corner, K)
        return K

    def _add(self, rows: Index, kept: int, a: F64) -> None:
        """Compute these rows and add each tile while it is in the cache. Store the first few."""
        if self.filled + kept > len(self.store):
            self.slot[:], self.filled = -1, 0
        (n, d), points, new, old = self.X.shape, self.X[rows], a[rows], self._a[rows]
        room, down = self.store[self.filled : self.filled + kept], tiles.spans(len(rows), _TALLEST)

        def add(columns: slice) -> None:
            sums = self._sums[:, columns].copy()
            for piece in down:
                tile = tiles.block(self.kernel, points[piece], self.X[columns])
                add_rows(tile, np.arange(len(tile)), new[piece], old[piece], sums)
                room[piece, columns] = tile[: len(room[piece])]
            self._sums[:, columns] = sums

        count = -(-n * down[0].stop // _TILE)
        if len(rows) * n * (d + 20) < _WORTH_THREADS:
            for columns in tiles.spans(n, -(-n // count)):
                add(columns)
        else:
            parallel(add, tiles.spans(n, -(-n // (count + count % 2))))
        self.slot[rows[:kept]] = self.filled + np.arange(kept)
        self.filled += kept


def is_small(n: int, dims: float) -> bool:
    """Whether the whole matrix costs less than a few rounds of calls for rows."""
    return n * n * (min(dims, 100) + 20) <= _WHOLE


def excess_of(kernel: Kernel, X: F64) -> F64:
    """Kᵢⱼ may be off by lossᵢ·lossⱼ roundings more than one of a dot product would be.

    (x·z)⁹ multiplies that error by 9 and exp(x·z) by x·z; a Bessel function has its own. This is
    each point's loss over its length.
    """
    if kernel.is_stationary:
        return np.full(len(X), _stationary_excess(kernel, X.shape[1]))
    return _excess(kernel, X)


@np.errstate(all="ignore")
def _excess(kernel: Kernel, X: F64) -> F64:
    """√(g − 1), where the formula's error bound for k(x, x) is g times that of a dot product."""
    growth = pair_bound(kernel, X, X) / tiles.pairs(kernel, X, X) / UNIT_ROUNDOFF / (X.shape[1] + 8)
    least = _GUARDED_GROWTH if any(part.may_cancel for part in kernel.parts()) else 1
    excess: F64 = np.sqrt(np.fmin(np.fmax(growth, least), _MOST_GROWTH) - 1)
    return excess


@functools.lru_cache(maxsize=64)
def _stationary_excess(kernel: Kernel, dims: int) -> float:
    return float(_excess(kernel, np.zeros((1, dims)))[0])


def _square(kernel: Kernel, X: F64) -> F64:
    """k(X, X). For a few points, both triangles cost less than the calls that would spare one."""
    return (tiles.block if len(X) <= 200 else tiles.matrix)(kernel, X, X)


@compiled
def add_rows(store: F64, slots: Index, new: F64, old: F64, sums: Written[F64]) -> None:
    """Take the weight of each row that has a slot in the store from `old` to `new`.

    `sums[1]` gathers what `sums[0]` rounds away, so that no run of changes leaves a trace.
    """
    total, lost = sums[0], sums[1]
    for i in range(len(slots)):
        if slots[i] >= 0 and new[i] != old[i]:
            row, (change, rest) = store[slots[i]], two_sum(new[i], -old[i])
            for k in range(len(row)):
                term, term_error = two_product(change, row[k])
                total[k], sum_error = two_sum(total[k], term)
                lost[k] += muladd(rest, row[k], sum_error + term_error)


@compiled
def _gather(
    store: F64, slots: Index, rows: Index, missing: Index, corner: F64, K: Written[F64]
) -> None:
    """K[rows, rows] from the store where either row is in it, and otherwise from `corner`."""
    for i in range(len(rows)):
        if slots[i] >= 0:
            row, into = store[slots[i]], K[i]
            for j in range(len(rows)):
                into[j] = row[np.uint64(rows[j])]  # unsigned, to spare a test for −1
            for j in missing:
                K[j, i] = into[j]
    for down in range(len(missing)):
        into = K[missing[down]]
        for across in range(len(missing)):
            into[np.uint64(missing[across])] = corner[down, across]
