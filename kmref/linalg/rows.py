"""The rows of a Gram matrix, computed when they are first needed and kept while there is room."""

import functools

import numpy as np

from kmref.arithmetic.compensated import two_product, two_sum
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import pair_bound
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.caching import cached_property
from kmref.runtime.compiled import Written, compiled
from kmref.runtime.memory import available_memory, require_memory
from kmref.runtime.threads import parallel

_WHOLE = 400  # up to this many points, the whole matrix costs less than a few calls for rows
_SURE_BYTES = 2**25  # not worth asking the system for
_MOST_BYTES = 2 * 10**9
_GUARDED_GROWTH = 50  # a user's formula that may cancel is held to about this
_MOST_GROWTH = 1e6  # that of the highest power; beyond it, the bound has given up
_ONE_TILE = 2**17  # entries, below which threads cost more than they save


class Rows:
    """Row i is `store[slot[i]]`, unless its slot is −1. A full store is emptied.

    `norms` holds √k(x, x), the length of each point in feature space.
    """

    def __init__(self, kernel: Kernel, X: F64) -> None:
        self.kernel, self.X, n = kernel, X, len(X)
        if n <= _WHOLE:
            self.store, self.slot, self.filled = _square(kernel, X), np.arange(n), n
        else:
            room = _SURE_BYTES if 8 * n * n <= _SURE_BYTES else available_memory() // 4
            # The system lends a page only when it is first written.
            self.store = np.empty((min(max(min(room, _MOST_BYTES) // (8 * n), 1), n), n))
            self.slot, self.filled = np.full(n, -1), 0
        diagonal = self.store.diagonal() if self.filled else tiles.pairs(kernel, X, X)
        self.norms: F64 = np.sqrt(np.abs(diagonal))
        self._a, self._total, self._lost = np.zeros((3, n))
        self._scratch = np.empty(0)

    @cached_property
    def losses(self) -> F64:
        """Kᵢⱼ may be off by lossᵢ·lossⱼ roundings more than one of a dot product would be.

        (x·z)⁹ multiplies that error by 9 and exp(x·z) by x·z; a Bessel function has its own.
        """
        if self.kernel.is_stationary:
            return self.norms * _stationary_excess(self.kernel, self.X.shape[1])
        return self.norms * _excess(self.kernel, self.X)

    def __matmul__(self, a: F64) -> F64:
        """Ka, as if each sum were rounded once. It needs the rows where `a` has changed."""
        changed = (a != self._a).nonzero()[0]
        missing = changed[self.slot[changed] < 0]
        sums = a, self._a, self._total, self._lost
        add_rows(self.store, self.slot, changed, *sums)
        for first in range(0, len(missing), len(self.store)):
            self._compute(batch := missing[first : first + len(self.store)])
            add_rows(self.store, self.slot, batch, *sums)
        product: F64 = self._total + self._lost
        return product

    def block(self, rows: Index) -> F64:
        """K[rows, rows], which the next call overwrites. It adds no row to the store."""
        slots, size = self.slot[rows], len(rows) ** 2
        if size > len(self._scratch):  # fresh pages cost more than filling them, so leave room
            self._scratch, job = np.empty(0), f"an SVM with {len(rows):,} rows near its margin"
            require_memory(24 * size, job, "fit a sample of the rows, or widen the kernel")
            self._scratch = np.empty(max(2 * size, min(len(self.X), 1000) ** 2))
        K, points = self._scratch[:size].reshape(len(rows), -1), self.X[rows[slots < 0]]
        corner = _square(self.kernel, points) if len(points) else np.empty((0, 0))
        _gather(self.store, slots, rows, corner, K)
        return K

    def _compute(self, rows: Index) -> None:
        if self.filled + len(rows) > len(self.store):
            self.slot[:], self.filled = -1, 0
        X, new = self.X, self.store[self.filled : self.filled + len(rows)]

        def fill(tile: tiles.Tile) -> None:
            new[tile] = tiles.block(self.kernel, X[rows[tile[0]]], X[tile[1]])

        whole = slice(None), slice(None)
        parallel(fill, [whole] if new.size < _ONE_TILE else tiles.layout(len(rows), *X.shape))
        self.slot[rows] = self.filled + np.arange(len(rows))
        self.filled += len(rows)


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
def add_rows(
    store: F64,
    slot: Index,
    rows: Index,
    new: F64,
    old: Written[F64],
    total: Written[F64],
    lost: Written[F64],
) -> None:
    """Take the weight of each of the `rows` that is in the store from `old` to `new`.

    `lost` gathers what `total` rounds away, so that no run of changes leaves a trace in their sum.
    """
    for i in rows:
        if slot[i] >= 0:
            row, (change, rest) = store[slot[i]], two_sum(new[i], -old[i])
            old[i] = new[i]
            for k in range(len(row)):
                term, term_error = two_product(change, row[k])
                total[k], sum_error = two_sum(total[k], term)
                lost[k] += sum_error + term_error + rest * row[k]


@compiled
def _gather(store: F64, slots: Index, rows: Index, corner: F64, K: Written[F64]) -> None:
    """K[rows, rows] from the store where either row is in it, and otherwise from `corner`."""
    for i in range(len(rows)):
        if slots[i] >= 0:
            row = store[slots[i]]
            for j in range(len(rows)):
                K[i, j] = row[rows[j]]
    down = 0
    for i in range(len(rows)):
        if slots[i] < 0:
            across = 0
            for j in range(len(rows)):
                K[i, j] = K[j, i] if slots[j] >= 0 else corner[down, across]
                across += slots[j] < 0
            down += 1
