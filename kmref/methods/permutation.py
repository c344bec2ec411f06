"""A permutation test whose p-value is valid for any number of permutations."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kmref.gram.shuffles import Shuffled
from kmref.kernels import tiles
from kmref.methods.cancellation import MOMENT, SECONDS
from kmref.methods.pairing import Pairing
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Index, Mask, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_BATCH_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """p = (1 + the permutations that reach the `statistic`) / (1 + all permutations).

    `null` has the statistic of each permutation, to within `tolerance`. Those that close to
    `statistic` are compared with it in ball arithmetic. `ties` of them were not told apart from it,
    and count as reaching it.
    """

    statistic: float
    p_value: float
    null: F64 = field(repr=False)
    tolerance: float = field(repr=False)
    ties: int = field(repr=False)


@dataclass(frozen=True)
class Permutations:
    """How many permutations to draw, and from what."""

    count: int
    rng: np.random.Generator

    @classmethod
    def of(cls, permutations: object, rng: object) -> Self:
        count = validation.whole_number(permutations, "permutations")
        require_memory(48 * count, f"a test with {count:,} permutations", "use fewer")
        return cls(count, validation.generator(rng))

    def test(self, statistic: float, shuffled: Shuffled, pairing: Pairing) -> PermutationTest:
        n, again = len(pairing.X), copy.deepcopy(self)
        gains = np.concatenate([shuffled.sums(orders) for _, orders in self.batches(n)])
        gains -= shuffled.sums(np.arange(n)[None])

        for error in shuffled.errors:
            close = np.abs(gains) < 2 * error
            if not _undecided_matter(signs := np.where(close, np.nan, np.sign(gains))):
                break
        gains *= shuffled.unit
        if close.any():
            budget = SECONDS if _undecided_matter(signs) else 5 * MOMENT
            signs[close], exact = pairing.compare(again.chosen(n, close), budget)
            gains[close] = np.where(np.isnan(exact), gains[close], exact)
        if _undecided_matter(signs):
            raise PrecisionError(
                f"{np.isnan(signs).sum()} of {self.count} permutations have the observed statistic "
                "to within rounding, and ball arithmetic cannot soon tell which are larger. Suit "
                "the kernel's scale to the points (see kmref.median_heuristic), or use a subsample"
            )
        above, ties = int((signs > 0).sum()), int(((signs == 0) | np.isnan(signs)).sum())
        # A squared length that only rounding made negative is 0.
        tolerance = 2 * error * shuffled.unit * shuffled.weight
        null = statistic + gains * shuffled.weight
        if not pairing.unbiased:
            null[(null < 0) & (null >= -tolerance)] = 0
        p_value = (1 + above + ties) / (1 + self.count)
        return PermutationTest(statistic, p_value, frozen(null), tolerance, ties)

    def batches(self, n: int) -> Iterator[tuple[slice, Index]]:
        """Some of the permutations at a time, with one ordering of range(n) in each row."""
        with progress("permutation test", self.count) as done:
            for batch in tiles.spans(self.count, min(max(_BATCH_ENTRIES // n, 64), 1024)):
                orders = np.tile(np.arange(n), (batch.stop - batch.start, 1))
                yield batch, self.rng.permuted(orders, axis=1, out=orders)
                done(batch.stop)

    def chosen(self, n: int, which: Mask) -> Iterator[Index]:
        for batch, orders in self.batches(n):
            yield from orders[which[batch]]


def _undecided_matter(signs: F64) -> bool:
    """Whether counting them as ties, which keeps the test valid, raises p by over a quarter."""
    return bool(np.isnan(signs).sum() > 1 + (1 + (signs >= 0).sum()) / 4)
