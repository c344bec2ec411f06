"""Paired rows, and which of two ways to pair them has the greater HSIC, decided in balls.

The statistic depends only on how often each distinct row of X meets each distinct row of Y. So data
with few values, which have the most ties, are cheap at any size.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.gram.entry_errors import pair_counts
from kmref.kernels import Kernel
from kmref.linalg import diagonal, total
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import at_this_precision, cost_of_gram
from kmref.runtime.arrays import Index
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError

_TIES_FROM = 1280  # bits
_PRODUCT = 0.1  # the cost of one, beside that of a kernel value


class Table(NamedTuple):
    """Distinct row `i[c]` of X is paired `counts[c]` times with distinct row `j[c]` of Y."""

    i: tuple[int, ...]
    j: tuple[int, ...]
    counts: tuple[int, ...]


class _Distinct(NamedTuple):
    points: F64
    of_row: Index
    counts: Index


@dataclass(frozen=True, eq=False)
class Pairing:
    """Row i of X goes with row i of Y."""

    kernel_x: Kernel
    kernel_y: Kernel
    X: F64
    Y: F64
    unbiased: bool

    @property
    def sides(self) -> tuple[tuple[Kernel, F64], tuple[Kernel, F64]]:
        return (self.kernel_x, self.X), (self.kernel_y, self.Y)

    @cached_property
    def _distinct(self) -> tuple[_Distinct, _Distinct]:
        x, y = (np.unique(P, False, True, True, axis=0) for P in (self.X, self.Y))
        return _Distinct(x[0], x[1].ravel(), x[2]), _Distinct(y[0], y[1].ravel(), y[2])

    def table(self, order: Index | slice = slice(None)) -> Table:
        """With the rows of Y in this order."""
        x, y = self._distinct
        cells, counts = np.unique(x.of_row * len(y.points) + y.of_row[order], return_counts=True)
        return Table(*(tuple(each.tolist()) for each in (*np.divmod(cells, len(y.points)), counts)))

    def is_exactly_independent(self) -> bool:
        """Whether each row of X meets the rows of Y in the same proportions: then HSIC is 0."""
        (x, y), (i, j, counts) = self._distinct, map(np.array, self.table())
        return not self.unbiased and bool((len(self.X) * counts == x.counts[i] * y.counts[j]).all())

    def compare(self, orders: Iterable[Index], budget: float) -> tuple[F64, F64]:
        """What each order adds to Σᵢⱼ AᵢⱼBᵢⱼ: its sign, and its value. NaN means undecided."""
        observed, numbers = self.table(), []
        tables: dict[Table, int] = {observed: 0}
        grams = cost = sum(cost_of_gram(each.points) for each in self._distinct)
        for table in map(self.table, orders):
            if table not in tables and (cost := cost + _cost_of_table(table)) <= budget:
                tables[table] = len(tables)
            numbers.append(tables.get(table, -1))
        signs, gains = np.full((2, len(tables) + 1), np.nan)  # the last is for any beyond budget
        signs[0] = gains[0] = 0

        def attempt() -> bool | None:
            todo = [table for table, k in tables.items() if np.isnan(signs[k])]
            if (
                not todo
                or max(cost, at_this_precision(grams + sum(map(_cost_of_table, todo)))) > budget
            ):
                return True
            K, L = (
                _Terms.of(kernel, distinct, self.unbiased)
                for (kernel, _), distinct in zip(self.sides, self._distinct, strict=True)
            )
            start, divisor = self._sum(K, L, observed), len(self.X) - 2 * self.unbiased
            resolution = K.least * L.least * 2.0**-64 if ctx.prec >= _TIES_FROM else 0
            for table in todo:
                gain, k = self._sum(K, L, table) - start, tables[table]
                if gain > 0 or gain < 0:
                    signs[k], gains[k] = 1 if gain > 0 else -1, float(gain / divisor)
                elif gain.rad() <= resolution:
                    signs[k] = gains[k] = 0
            return None

        with contextlib.suppress(PrecisionError):  # what no precision decides stays NaN
            at_rising_precision(attempt, "")
        return signs[numbers], gains[numbers]

    def _sum(self, K: "_Terms", L: "_Terms", table: Table) -> arb:
        """The terms of Σᵢⱼ AᵢⱼBᵢⱼ that the order changes, times n, or n − 2 if it is unbiased.

        These are Σᵢⱼ KᵢⱼLᵢⱼ − (2/n) Σᵢ (K1)ᵢ(L1)ᵢ. Whole factors keep whole data exact.
        """
        i, j, counts = map(np.array, table)
        a, b = np.nonzero(pairs := np.triu(pair_counts(counts).astype(int)))
        products = K.matrix[i[a], i[b]] * L.matrix[j[a], j[b]]
        weights = np.where(a == b, 1, 2) * pairs[a, b]
        whole = sum(int(w) * products[weights == w].sum() for w in np.unique(weights))
        whole += (K.diagonal[i] * L.diagonal[j] * counts.astype(object)).sum()
        by_rows = (K.sums[i] * L.sums[j] * counts.astype(object)).sum()
        return arb((len(self.X) - 2 * self.unbiased) * whole - 2 * by_rows)


def _cost_of_table(table: Table) -> float:
    return _PRODUCT * len(table.counts) ** 2 / 2 + 30


@dataclass(frozen=True, eq=False)
class _Terms:
    """A Gram matrix of distinct points, as arrays of balls.

    `diagonal` stands for the whole matrix's own diagonal, less a constant. It is 0 if unbiased.
    `sums` are the row sums with that diagonal, and `least` is the size of the least entry but 0.
    """

    matrix: NDArray[Any]
    diagonal: NDArray[Any]
    sums: NDArray[Any]
    least: arb

    @classmethod
    def of(cls, kernel: Kernel, rows: _Distinct, unbiased: bool) -> Self:
        K = BallGram(kernel)(rows.points).computed()
        own = diagonal(K) - K[0, 0]
        if unbiased or kernel.is_stationary:
            own = Ball.exact(np.zeros(len(K)))
        sums = total(K * Ball.exact(rows.counts - np.eye(len(K)))) + own
        sizes = (size for entry in K.entries.flat if (size := entry.abs_lower()) > 0)
        return cls(K.entries, own.entries, sums.entries, min(sizes, default=arb(1)))


def require_rows(points: F64, least: int, name: str, statistic: str) -> None:
    if len(points) < least:
        raise ValueError(f"{statistic} needs at least {least} rows in {name}, not {len(points)}")
