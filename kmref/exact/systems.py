"""The precision loop for anything that is computed from A = K + diag(noise)."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.exact.rationals import NotRational, RationalSystem
from kmref.exact.singularity import SingularError, evident_singularity
from kmref.kernels import Kernel, balls, tiles
from kmref.methods.cholesky import largest_eigenvalue
from kmref.methods.enclosures import BallSystem
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

_ENTRIES_AT_ONCE = 2**16
_TIES_FROM = 1280  # bits; by then a true 0 has rounded to 0, so what is left may well be a tie


@dataclass(frozen=True, eq=False)
class Certifier:
    """It keeps the balls of each precision that it has used. `name` is the word for the noise."""

    kernel: Kernel
    X: F64
    noise: F64 | float
    name: str
    _systems: dict[int, BallSystem] = field(default_factory=dict)

    def __post_init__(self) -> None:
        balls.require_defined(self.kernel, self.X, self.X)
        if reason := evident_singularity(self.kernel, self.X, self.noise):
            raise self._singular(reason)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.kernel, self.X, self.noise, self.name)  # balls do not pickle

    def at(self, bits: int) -> BallSystem:
        return self._systems.setdefault(bits, BallSystem(self.kernel, self.X, self.noise))

    def rounded(
        self, what: str, compute: Callable[[BallSystem], Ball], *, rational: bool = True
    ) -> F64:
        """The correctly rounded value of `compute`. If `rational`, it can run in fractions too."""
        result = np.array(np.nan)
        for bits in balls.PRECISIONS:
            with working_precision(bits), np.errstate(all="ignore"):
                found = compute(self.at(bits))
                result = np.where(np.isnan(result), found.rounded(), result)
                solved = all(ball.is_finite() for ball in found.entries.flat)
            if np.isnan(result).any() and bits == _TIES_FROM and rational:
                with working_precision(balls.PRECISIONS[-1]), contextlib.suppress(NotRational):
                    result = self._in_fractions(compute)
            if np.isinf(result).any():
                raise PrecisionError(f"{what} overflows float64; rescale y or the kernel")
            if not np.isnan(result).any():
                return result + 0.0
        if solved:
            raise PrecisionError(
                f"{bits} bits cannot decide how {what} rounds: it is too near the middle of two "
                "doubles, or too sensitive"
            )
        raise PrecisionError(
            f"{bits} bits cannot bound {what}: K + {self.name}·I is singular, or too nearly so to "
            f"tell. Use a larger {self.name}"
        )

    def by_rows(
        self, what: str, compute: Callable[..., Ball], Z: F64, *more: F64, rational: bool = True
    ) -> F64:
        """`rounded` for `compute(system, rows of Z, those rows of more)`, a batch at a time."""
        arrays, parts = (self.points(Z), *more), []
        with progress("certifying", len(Z)) as done:
            for rows in tiles.spans(len(Z), max(_ENTRIES_AT_ONCE // len(self.X), len(self.X))):

                def batch(system: BallSystem, rows: slice = rows) -> Ball:
                    return compute(system, *(array[rows] for array in arrays))

                parts.append(self.rounded(what, batch, rational=rational))
                done(rows.stop)
        return np.concatenate(parts) if parts else np.empty(0)

    def points(self, Z: F64) -> F64:
        """Z, if the kernel has a value at each of its rows."""
        balls.require_defined(self.kernel, self.X, Z)
        return Z

    def condition(self) -> float:
        """An estimate for A scaled to a unit diagonal, by the power method in balls."""
        n = len(self.X)

        def estimate(system: BallSystem) -> float:
            A = Ball.from_matrix(system.A)
            d = system.sqrt(abs(Ball(A.entries.diagonal()[:, None])))

            def apply(M: Callable[[Ball], Ball], v: F64) -> F64:
                image = M(Ball.exact(v[:, None]))
                sharp = max(ball.rel_accuracy_bits() for ball in image.entries.flat) > 20
                return image.midpoint()[:, 0] if sharp else np.full(n, np.nan)

            top = largest_eigenvalue(lambda v: apply(lambda w: A @ (w / d) / d, v), n)
            bottom = largest_eigenvalue(lambda v: apply(lambda w: system.solve(w * d) * d, v), n)
            return top * bottom

        for bits in balls.PRECISIONS[:5]:
            with working_precision(bits):
                if np.isfinite(found := estimate(self.at(bits))):
                    break
        return found

    def _in_fractions(self, compute: Callable[[BallSystem], Ball]) -> F64:
        try:
            return compute(RationalSystem(self.kernel, self.X, self.noise)).rounded()
        except ZeroDivisionError:
            raise self._singular("its determinant is exactly 0") from None

    def _singular(self, reason: str) -> SingularError:
        return SingularError(
            f"K + {self.name}·I is truly singular: {reason}. Use a positive {self.name}"
        )
