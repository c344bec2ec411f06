"""Choose the rows to work on next."""

import numpy as np

from kmref.runtime.arrays import F64, Index

_GOLDEN = (5**0.5 - 1) / 2


def worst(violation: F64, count: int) -> Index:
    """The rows of the `count` largest values, in no order."""
    return np.argpartition(violation, -count)[-count:]


def among_worst(violation: F64, count: int, turn: int) -> Index:
    """Up to `count` rows whose violation is positive, with a liking for the worst.

    The very worst tend to be neighbours, which one step cures together. So each is weighted by a
    term of a fixed, evenly spread sequence, and every `turn` favours other rows.
    """
    rows = (violation > 0).nonzero()[0]
    if len(rows) <= count:
        return rows
    spread = (rows + 7.0 * turn) * _GOLDEN
    weights = np.square(np.square(np.square(spread - np.floor(spread))))
    return rows[worst(violation[rows] * weights, count)]
