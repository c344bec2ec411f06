"""What a fit takes from y before it solves, and adds to each prediction.

That is the known mean or, with a trend, the polynomial that agrees with y at the anchors. A trend
absorbs any polynomial, and taking this one out keeps an offset or a slope from costing digits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.kernels import tiles
from kmref.kernels.definiteness import TRENDS
from kmref.linalg.matrices import N
from kmref.linalg.polynomials import Polynomials, nearest
from kmref.methods.training import Training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError

Trend: TypeAlias = Literal["constant", "linear", "quadratic"]

CANCELLED = 2.0**-10  # of the range of y: a smaller remainder is computed in balls


@dataclass(frozen=True, eq=False)
class Baseline:
    """`level`, plus the polynomial of `h` that takes it to these `heights` at the anchors."""

    level: F64
    h: Polynomials | None = None
    heights: F64 | None = None

    @classmethod
    def of(
        cls,
        data: Training,
        y: F64,
        noise: F64 | float,
        mean: ArrayLike = 0.0,
        trend: Trend | None = None,
        *,
        exact: bool = False,
    ) -> Self | None:
        """None if there is nothing to take. A trend absorbs the mean, as it does any constant."""
        level = None if type(mean) is float and mean == 0 else _checked_mean(mean, y)
        if trend is None:
            return cls(level) if level is not None and level.any() else None
        h = Polynomials.on(data.X, degree_of(trend), _merit(data, noise), exact=exact)
        return cls(y[h.anchors[0]], h, y[h.anchors])

    def slopes(self, array: Callable[[F64], N]) -> N:
        """The coefficients of the polynomial, in the basis `h`."""
        assert self.heights is not None
        return array(self.heights) - array(self.level)

    def taken_from(self, array: Callable[[F64], N], X: F64, y: F64) -> N:
        with np.errstate(all="ignore"):
            rest = centred = array(y) - array(self.level)
            if self.h and self.h.degree:
                rest = centred - self.h.at(array, X) @ self.slopes(array)
        if not isinstance(rest, np.ndarray):
            return rest
        if not validation.all_finite(rest):
            raise PrecisionError("y less its mean overflows float64; rescale y")
        if rest is centred or (abs(rest).max(axis=0) >= CANCELLED * abs(centred).max(axis=0)).all():
            return rest
        return nearest(lambda: self.taken_from(Ball.exact, X, y), "y less its trend", 0.0)


def degree_of(trend: object) -> int:
    if trend is None:
        return -1
    if not isinstance(trend, str) or trend not in TRENDS:
        raise ValueError(
            f"trend must be None, 'constant', 'linear' or 'quadratic', not {trend!r:.40}"
        )
    return TRENDS.index(trend)


def _checked_mean(mean: ArrayLike, y: F64) -> F64:
    remedy = "subtract a mean that varies from y yourself, or estimate one with trend="
    if isinstance(mean, str) or callable(mean):
        raise TypeError(f"mean must be a number, not {mean!r:.40}; {remedy}")
    if (level := validation.real_array(mean, "mean")).shape not in ((), y.shape[1:]):
        raise ValueError(
            "mean must be one number, or one for each column of y, "
            f"but its shape is {level.shape}; {remedy}"
        )
    return frozen(np.broadcast_to(level, y.shape[1:]))


@np.errstate(all="ignore")
def _merit(data: Training, noise: F64 | float) -> F64 | None:
    """An anchor's noise enters every entry of the system, so it must not dwarf the kernel."""
    if np.ndim(noise) == 0:
        return None
    try:
        level = np.abs(tiles.matrix(data.kernel, data.X[:1], data.X)).max()
    except PrecisionError:  # the values overflow float64, which is no obstacle to balls
        return None
    return np.asarray(np.fmax(np.sqrt((level + np.min(noise)) / (level + noise)), 1e-6))
