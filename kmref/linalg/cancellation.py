"""A statistic whose terms may cancel: from float64, or else from balls, or else refused.

Costs are counted in kernel values at the lowest precision, which take about 3 µs each in balls.
"""

from collections.abc import Callable, Iterable

import numpy as np
from flint import ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.runtime.errors import PrecisionError

MOMENT, SECONDS = 2e4, 4e6  # costs
_NEGLIGIBLE = 1e-300


def cost_of_gram(X: F64) -> float:
    return float(len(X) ** 2 / 2 * (1 + X.shape[1] / 100))


def at_this_precision(cost: float) -> float:
    return float(cost * (0.9 + (ctx.prec / 512) ** 1.6))


def with_digits(
    name: str,
    fast: float,
    errors: Iterable[float],
    is_zero: Callable[[], bool],
    in_balls: Callable[[], Ball],
    cost: float,
) -> float:
    """The float64 value `fast` if it has enough digits. The dearer balls are, the fewer are enough.

    `errors` bound its error, the cheapest first. Balls are slow to prove a 0, so `is_zero` says
    whether the data show one.
    """
    share, error = 1e-10 if cost <= MOMENT else 1e-6 if cost <= SECONDS / 4 else 1e-3, np.inf
    for bound in errors:
        if (error := min(error, bound)) <= max(share * abs(fast), _NEGLIGIBLE):
            return fast
        if is_zero():
            return 0.0
    refusal = (
        f"{name} cancels in float64, which shows only that it is {fast:.1e} ± {error:.0e}, "
        "and ball arithmetic would take too long; use a subsample"
    )

    def attempt() -> float | None:
        if at_this_precision(cost) > SECONDS:
            raise PrecisionError(refusal)
        value = float(in_balls().nearest())
        return None if np.isnan(value) else value

    return at_rising_precision(attempt, refusal)
