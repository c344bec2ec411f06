"""The test that judges a random answer. It assumes only independent seeds and a bounded variance.

If errors e₁, e₂, ... are independent with E e² ≤ σ², the product of the e²/σ² is a supermartingale,
and by Ville's inequality it ever reaches 1/δ with a chance of δ at most. So a law calls again while
the geometric mean of the errors looks large, and fails only if that product gets to 1/δ.
"""

from collections.abc import Callable

import numpy as np

from kmref.arithmetic import F64
from kmref.laws.comparison import THRESHOLD

FALSE_ALARM = 1e-12  # for each case, and so 1e-9 for a thousand cases
_MOST_TRIES = 24


def persistent(error: Callable[[int], F64], deviation: F64 | float, slack: F64) -> tuple[F64, F64]:
    """The geometric mean of `error(turn)`, with its usual sign, and the most that it may be."""
    logs, total = np.zeros(()), np.zeros(())
    for tries in range(1, _MOST_TRIES + 1):
        found = error(tries - 1)
        logs, total = logs + np.log(np.maximum(np.abs(found) - slack, 0)), total + found
        typical, odds = np.exp(logs / tries), found.size / FALSE_ALARM
        limit, final = (deviation * odds ** (0.5 / count) for count in (tries, _MOST_TRIES))
        if not (typical <= limit).all():
            break
        if (typical <= final).all():
            limit = final
            break
    size = np.where(typical == 0, np.minimum(np.abs(total) / tries, slack), typical + slack)
    return np.copysign(size, total), (limit + slack) / THRESHOLD
