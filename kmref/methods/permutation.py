"""A permutation test whose p-value is valid for any number of permutations."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kmref.kernels import tiles
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Index, frozen
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_BATCH_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """p = (1 + the permutations that reach the `statistic`) / (1 + all permutations).

    `null` has the statistic of each permutation. One within `tolerance` below is a tie, and counts.
    """

    statistic: float
    p_value: float
    null: F64 = field(repr=False)
    tolerance: float = field(repr=False)


@dataclass(frozen=True)
class Shuffles:
    """How many permutations to draw, and from what."""

    count: int
    rng: np.random.Generator

    @classmethod
    def of(cls, permutations: object, rng: object) -> "Shuffles":
        count = validation.whole_number(permutations, "permutations")
        require_memory(16 * count, f"a test with {count:,} permutations", "use fewer")
        return cls(count, validation.generator(rng))

    def test(self, statistics: Callable[[Index], F64], n: int, tolerance: float) -> PermutationTest:
        """`statistics` takes one ordering of range(n) in each row, and gives a number for each."""
        observed, null = float(statistics(np.arange(n)[None])[0]), np.empty(self.count)
        with progress("permutation test", self.count) as done:
            for batch in tiles.spans(self.count, min(max(_BATCH_ENTRIES // n, 64), 1024)):
                orders = np.tile(np.arange(n), (len(null[batch]), 1))
                null[batch] = statistics(self.rng.permuted(orders, axis=1, out=orders))
                done(batch.stop)
        reached = int(np.count_nonzero(null >= observed - tolerance))
        return PermutationTest(observed, (1 + reached) / (1 + self.count), frozen(null), tolerance)


def lifted(squares: F64, rounding: float) -> F64:
    """Squared lengths, with 0 for any that is negative by no more than its rounding."""
    return np.where((squares < 0) & (squares >= -rounding), 0.0, squares)


def require_rows(points: F64, least: int, name: str, statistic: str) -> None:
    if len(points) < least:
        raise ValueError(f"{statistic} needs at least {least} rows in {name}, not {len(points)}")
