"""A method's own text in balls: for a certified fit, and for an output that float64 has lost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from flint import ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.kernels import tiles
from kmref.linalg.cancellation import MOMENT, SECONDS, at_this_precision
from kmref.methods.accuracy import TOLERANCE
from kmref.runtime.arrays import Mask
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

Model = TypeVar("Model")

_ROWS_AT_ONCE = 256


def tolerance(cost: float) -> float:
    """The estimated relative error that float64 may keep. It is less if a repair is cheap."""
    return 1e-6 if cost <= MOMENT else TOLERANCE / 4


@dataclass
class Repair(Generic[Model]):
    """`build` gives the model at the working precision, or None if that is too low.

    Unless it is `certified`, work of more than some seconds is refused with the `cause` and its
    remedy. The costs are of the model and of one test point, as `kmref.linalg.cancellation` counts.
    """

    build: Callable[[], Model | None]
    certified: bool
    cause: str
    cost: float
    cost_of_a_point: float
    _models: dict[int, Model | None] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_models": {}}  # balls do not pickle

    def values(
        self, what: str, output: Callable[[Model], Ball], scale: F64 | float = 0.0, points: int = 0
    ) -> F64:
        """Correctly rounded if certified, and else within a rounding of itself or of `scale`."""

        def attempt() -> F64 | None:
            cost = at_this_precision(self.cost + points * self.cost_of_a_point)
            if not self.certified and cost > SECONDS:
                raise PrecisionError(f"float64 cannot give {what}: {self.cause}")
            if ctx.prec not in self._models:
                self._models[ctx.prec] = self.build()
            if (model := self._models[ctx.prec]) is None:
                return None
            result = output(model).rounded() if self.certified else output(model).nearest(scale)
            if np.isinf(result).any():
                raise PrecisionError(f"{what} overflows float64; rescale the data or the kernel")
            return None if np.isnan(result).any() else result + 0.0

        return at_rising_precision(attempt, lambda: self._undecided(what))

    def mended(
        self, what: str, output: Callable[[Model, F64], Ball], Z: F64, values: F64, lost: Mask
    ) -> F64:
        """The `values` at Z, with those that are `lost` computed again."""
        rows = np.flatnonzero(lost)
        if not rows.size:
            return values
        what = f"{what} at {len(rows)} of the rows of Z, from row {rows[0]}"
        with progress("computing in balls", len(rows)) as done:
            for batch in tiles.spans(len(rows), _ROWS_AT_ONCE):
                at = Z[rows[batch]]
                values[rows[batch]] = self.values(what, lambda m: output(m, at), 0, len(rows))  # noqa: B023
                done(batch.stop)
        return values

    def _undecided(self, what: str) -> str:
        if any(self._models.values()):
            return f"no precision decides how {what} rounds: it lies midway between two doubles"
        return f"no precision bounds {what}: {self.cause}"
