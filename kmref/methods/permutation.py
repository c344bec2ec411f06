"""A permutation test whose p-value is valid for any number of permutations."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.gram.shuffles import Shuffled
from kmref.kernels import tiles
from kmref.linalg.cancellation import MOMENT, SECONDS
from kmref.methods.pairing import Pairing
from kmref.methods.record import record
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Index, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_BATCH_ENTRIES = 2**20


@record("statistic", "p_value", "null")
class PermutationTest:
    """The result of `mmd_test` or `hsic_test`.

        p = (1 + the permutations that reach the statistic)/(1 + all permutations)

    A permutation within rounding of the statistic is compared with it using more bits, so the
    p-value does not come from the rounded `null`.

    Attributes:
        statistic: The observed MMD² or HSIC.
        p_value: p, which is never 0.
        null: The statistic of each permutation, of shape (permutations,).
        tolerance: A bound on the error of each difference between `null` and `statistic`.
        ties: How many permutations were not told apart from the statistic. They count as reaching
            it, which keeps the test valid.

    Example:
        >>> x = np.arange(20.0)
        >>> kmref.mmd_test(kmref.Linear(), x, x + 30, rng=0, permutations=99)
        PermutationTest(statistic=900, p_value=0.01, null=<99 values>)
    """

    statistic: float
    p_value: float
    null: F64
    tolerance: float
    ties: int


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

    def test(
        self, statistic: float, shuffled: Callable[[bool], Shuffled], pairing: Pairing
    ) -> PermutationTest:
        """Count the permutations that reach the statistic, quickly or if need be with care.

        `shuffled(careful)` computes their statistics. The careful pass repeats the same draws, and
        runs only if rounding left too many comparisons undecided.
        """
        start = copy.deepcopy(self)
        signs, gains, tolerance = self._compared(shuffled(False), pairing, 5 * MOMENT)
        if _undecided_matter(signs):
            signs, gains, tolerance = start._compared(shuffled(True), pairing, SECONDS)
        if _undecided_matter(signs):
            raise PrecisionError(
                f"{np.isnan(signs).sum()} of {self.count} permutations have the observed statistic "
                "to within rounding, and ball arithmetic cannot soon tell which are larger. Suit "
                "the kernel's scale to the points (see kmref.median_heuristic), or use a subsample"
            )
        above, ties = int((signs > 0).sum()), int(((signs == 0) | np.isnan(signs)).sum())
        null = statistic + gains
        if not pairing.unbiased:  # a squared length that only rounding made negative is 0
            null[(null < 0) & (null >= -tolerance)] = 0
        p_value = (1 + above + ties) / (1 + self.count)
        return PermutationTest(statistic, p_value, frozen(null), tolerance, ties)

    def _compared(
        self, shuffled: Shuffled, pairing: Pairing, budget: float
    ) -> tuple[F64, F64, float]:
        """What each permutation adds to the statistic: its sign or NaN, its value and its error.

        Those within rounding of 0 are drawn again, and compared in balls until `budget` is spent.
        """
        n, again = len(pairing.X), copy.deepcopy(self)
        gains = np.concatenate([shuffled.sums(orders) for _, orders in self._batches(n)])
        gains -= shuffled.sums(np.arange(n)[None])
        for error in shuffled.errors:
            close = np.abs(gains) < 2 * error
            if not _undecided_matter(signs := np.where(close, np.nan, np.sign(gains))):
                break
        gains *= shuffled.unit
        if close.any():
            chosen = (
                order for batch, orders in again._batches(n) for order in orders[close[batch]]
            )
            signs[close], exact = pairing.compare(chosen, budget)
            gains[close] = np.where(np.isnan(exact), gains[close], exact)
        return signs, gains * shuffled.weight, 2 * error * shuffled.unit * shuffled.weight

    def _batches(self, n: int) -> Iterator[tuple[slice, Index]]:
        """Some of the permutations at a time, with one ordering of range(n) in each row."""
        with progress("permutation test", self.count) as done:
            for batch in tiles.spans(self.count, min(max(_BATCH_ENTRIES // n, 64), 1024)):
                orders = np.tile(np.arange(n), (batch.stop - batch.start, 1))
                yield batch, self.rng.permuted(orders, axis=1, out=orders)
                done(batch.stop)


def _undecided_matter(signs: F64) -> bool:
    """Whether counting them as ties, which keeps the test valid, raises p by over a quarter."""
    return bool(np.isnan(signs).sum() > 1 + (1 + (signs >= 0).sum()) / 4)
