"""A method that solves (K + diag(noise))a = y, in whichever arithmetic each output needs.

A certified fit is all in balls. Any other is in float64, but for the outputs that would keep under
three digits there: the same text gives those in balls.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
from flint import ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import PRECISIONS, at_rising_precision, working_precision
from kmref.kernels import balls, tiles
from kmref.kernels.definiteness import is_known_definite
from kmref.linalg.balls import BallGram
from kmref.linalg.float64 import Float64Gram, IllConditioned
from kmref.linalg.fractions import FractionGram, NotRational
from kmref.linalg.matrices import Gram
from kmref.methods.accuracy import TOLERANCE, Errors, KrigingErrors, errors_of
from kmref.methods.baseline import Baseline
from kmref.methods.kriging import Kriging
from kmref.methods.training import Training, repeated_rows
from kmref.runtime.errors import PrecisionError, SingularError
from kmref.runtime.memory import require_memory, require_result
from kmref.runtime.progress import progress
from kmref.runtime.threads import blas_for
from kmref.runtime.validation import all_finite

_BALLS_AT_ONCE = 2**16
_BASIS_AT_ONCE = 2**19  # values of a trend's polynomials
_TIES_FROM = 1280  # bits; by then a true 0 has rounded to 0, so what is left may well be a tie
_QUICK_ROWS = 1000  # a solve of so many rows, with 128 bits, takes some seconds
_KEPT_ROWS = 500  # up to here, the balls of a repair take little room, and serve the next one


class Method(Protocol):
    """The matrix A, and a = A⁻¹y, in some arithmetic."""

    k: Any
    A: Any
    a: Any


Model = TypeVar("Model", bound=Method)


class Solution(Generic[Model]):
    """`fast` is `method(k, X, y, noise)` in float64, and `errors` its likely errors, if it has any.

    `name` is the user's word for the noise, and `function` the name of the fit that they called.
    The noise is divided by any `weights`. The method sees y less any `baseline`, and if that has a
    trend, `Kriging` takes its place.
    """

    def __init__(
        self,
        method: Callable[[Gram[Any], F64, Any, Any], Model],
        data: Training,
        y: F64,
        noise: F64 | float,
        name: str,
        function: str,
        certified: bool,
        *,
        baseline: Baseline | None = None,
        weights: F64 | None = None,
    ) -> None:
        if (copies := 4 * y.size) > len(y) ** 2:  # otherwise K is the larger part, and asks itself
            job, remedy = f"a fit of {y[0].size:,} targets", "fit fewer targets at a time"
            require_memory(8 * (copies + len(y) ** 2), job, remedy)
        self.method, self.kernel, self.X, self.y = method, data.kernel, data.X, y
        self.baseline, self.h = baseline, baseline.h if baseline else None
        self.shift, self.weights, self.noise = noise, weights, per_weight(noise, weights)
        self.name, self.function, self.certified = name, function, certified
        self.fast: Model | None = None
        self.errors: Errors | None = None
        self._in_balls: dict[int, Model] = {}
        if not certified:
            try:
                self.coef = self._solve_in_float64()
                return
            except IllConditioned as cause:
                if self.h and (pair := repeated_rows(self.X, self.noise)):
                    raise singular(name, f"X has the point {self.X[pair[0]]} twice") from None
                if not self.is_quick():
                    failure = f"float64 cannot solve this system: K + {name}·I {cause}"
                    raise self.refusal(failure) from None
                self.require_definite()
        balls.require_defined(self.kernel, self.X, self.X)
        self.coef = self.value("a coefficient", lambda model: model.a)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_in_balls": {}}  # balls do not pickle

    def _solve_in_float64(self) -> F64:
        with self.blas_for():
            fast = self._solve(Float64Gram(self.kernel))
            self.errors, self.fast = errors_of(self.kernel, self.y, self.noise, fast), fast
        return self.errors.a

    def _solve(self, k: Gram[Any]) -> Model:
        noise = k.array(self.shift)
        if self.weights is not None:
            noise = per_weight(noise, k.array(self.weights))
        if self.baseline is None:
            return self.method(k, self.X, k.array(self.y), noise)
        given = k, self.X, self.baseline.taken_from(k.array, self.X, self.y), noise
        if self.h is None:
            return self.method(*given)
        model = Kriging(*given, self.h)
        model.b += self.baseline.slopes(k.array)
        return cast(Model, model)

    def blas_for(self, columns: int = 0) -> contextlib.AbstractContextManager[object]:
        """A trend's products take turns with the solves, so two BLAS would spin at each other."""
        return blas_for(len(self.X), columns) if self.h else contextlib.nullcontext()

    def forget_factor(self) -> None:
        """Free the n × n matrix of a float64 fit whose outputs need only the coefficients."""
        if self.fast and self.errors:
            self.errors.forget_factor()
            del self.fast.A

    def value(self, what: str, output: Callable[[Model], Any]) -> F64:
        """An output that does not cancel."""
        if fast := self.fast:
            return in_range(what, lambda: output(fast))
        return self.in_balls(what, output)

    def restored(self, model: Model, values: Any) -> Any:
        """Values of the model, with the baseline's level put back."""
        return values + model.k.array(self.baseline.level) if self.baseline else values

    def predictions(
        self, output: Callable[[Model, F64], Any], Z: F64, *, trend: bool = False
    ) -> F64:
        """k(Z, X)·a, which cancels where a is large and Z is far from the training points.

        The output may instead be the `trend` alone.
        """
        if self.h and len(Z) > (most := _BASIS_AT_ONCE // len(self.h) + 1):
            require_result(len(Z), self.y)
            batches = tiles.spans(len(Z), most)
            return np.concatenate([self.predictions(output, Z[i], trend=trend) for i in batches])

        def at(model: Model, points: F64) -> Any:
            return self.restored(model, output(model, points))

        lost = np.arange(len(Z))
        if (fast := self.fast) and self.errors:
            values = in_range("a prediction", lambda: at(fast, Z)) if self.baseline else at(fast, Z)
            if isinstance(self.errors, KrigingErrors):
                lost = self.errors.lost_predictions(Z, values, trend=trend)
            else:
                lost = self.errors.lost_predictions(Z, values)
        else:
            remedy = "predict fewer points at a time"
            require_memory(24 * len(Z) * self.y[0].size, f"{len(Z):,} predictions", remedy)
            values = np.empty((len(Z), *self.y.shape[1:]))
        if lost.size:
            points = Z[lost]
            values[lost] = self.by_rows("a prediction", lambda f, i: at(f, points[i]), len(lost))
        return values

    def trend_at(self, Z: F64) -> F64:
        """The estimated polynomial, or else the known mean."""
        if self.h:
            return self.predictions(lambda model, at: cast(Any, model).trend(at), Z, trend=True)
        return np.zeros((len(Z), *self.y.shape[1:])) + (self.baseline.level if self.baseline else 0)

    def likelihood(self, output: Callable[[Model], Any]) -> float:
        what = "the log marginal likelihood"
        value = float(self.value(what, output))
        if self.errors and self.errors.of_likelihood() > TOLERANCE * max(abs(value), 1):
            if not self.is_quick(solves=3):
                raise self.refusal(f"{what} cancels in float64")
            value = float(self.in_balls(what, output))
        return value

    def condition(self) -> float:
        if self.errors:
            return self.errors.factor().condition

        def estimate() -> float | None:
            found: float = self._model().A.condition
            return found if math.isfinite(found) or ctx.prec > _TIES_FROM else None

        return at_rising_precision(estimate, "no precision gives the condition number")

    def is_quick(self, solves: float = 1) -> bool:
        """Whether so many solves in balls take only seconds.

        A positive noise bounds the bits that they need. A spline needs few without it, since its
        eigenvalues fall only as a power of the gaps between points.
        """
        if (least := float(np.min(self.noise))) == 0:
            return not self.kernel.is_definite and 4 * solves * len(self.X) ** 3 <= _QUICK_ROWS**3
        size = np.abs(tiles.pairs(self.kernel, self.X, self.X)).max() + least
        bits = max(64 + math.log2(len(self.X)) + math.log2(size) - math.log2(least), 128)
        return bool(solves * len(self.X) ** 3 * (bits / 128) ** 2 <= _QUICK_ROWS**3)

    def refusal(self, failure: str) -> PrecisionError:
        return PrecisionError(
            f"{failure}. Standardise the columns of X, or use a larger {self.name}, "
            f"or kmref.exact.{self.function}"
        )

    def require_definite(self) -> None:
        """Where no theorem says that A is positive definite, its pivots must."""
        if not is_known_definite(self.kernel, self.h.degree if self.h else -1):
            self.in_balls("the determinant", lambda model: model.A.log_determinant(), 1.0)

    def by_rows(self, what: str, output: Callable[[Model, slice], Ball], count: int) -> F64:
        """`in_balls` for an output with `count` rows, a batch of them at a time."""
        parts = []
        with progress("computing in balls", count) as done:
            for rows in tiles.spans(count, max(_BALLS_AT_ONCE // len(self.X), len(self.X))):
                parts.append(self.in_balls(what, lambda model: output(model, rows)))  # noqa: B023
                done(rows.stop)
        return np.concatenate(parts) if parts else np.empty(0)

    def in_balls(
        self, what: str, output: Callable[[Model], Ball], scale: F64 | float | None = None
    ) -> F64:
        """The output, correctly rounded if the fit is certified and no `scale` is given.

        Otherwise each entry is within a rounding of the larger of itself and `scale`.
        """
        result, bounded, proving = np.array(np.nan), False, self.certified and scale is None

        def attempt() -> F64 | None:
            nonlocal result, bounded
            found = output(self._model())
            decided = found.rounded() if proving else found.nearest(0 if scale is None else scale)
            result = np.where(np.isnan(result), decided, result)
            bounded = all(ball.is_finite() for ball in found.entries.flat)
            if proving and ctx.prec == _TIES_FROM and np.isnan(result).any():
                with working_precision(PRECISIONS[-1]), contextlib.suppress(NotRational):
                    result = output(self._in_fractions()).rounded()
            if np.isinf(result).any():
                raise _overflow(what)
            return None if np.isnan(result).any() else result + 0.0

        def failure() -> str:
            if bounded:
                cause = "it is too near the middle of two doubles, or too sensitive"
                return f"no precision decides how {what} rounds: {cause}"
            cause = f"K + {self.name}·I is singular, or too nearly so to tell"
            return f"no precision bounds {what}: {cause}. Use a larger {self.name}"

        return at_rising_precision(attempt, failure)

    def _model(self) -> Model:
        """The method in balls, at the working precision."""
        if model := self._in_balls.get(ctx.prec):
            return model
        # A repair needs no proof. With a floor, it refines in n² steps and does not take n³.
        model = self._solve(
            BallGram(self.kernel, self.errors.least_eigenvalue if self.errors else 0)
        )
        if self.fast is None or len(self.X) <= _KEPT_ROWS:
            self._in_balls[ctx.prec] = model
        return model

    def _in_fractions(self) -> Model:
        try:
            return self._solve(FractionGram(self.kernel))
        except ZeroDivisionError:
            raise singular(self.name, "its determinant is exactly 0") from None


def per_weight(noise: F64 | float, weights: F64 | None) -> F64 | float:
    """A row of weight w counts as w rows, whose mean has 1/w of the noise."""
    if weights is None:
        return noise
    with np.errstate(over="ignore"):
        return noise / weights


def singular(name: str, proof: str) -> SingularError:
    return SingularError(f"K + {name}·I is truly singular: {proof}. Use a positive {name}")


def in_range(what: str, compute: Callable[[], F64]) -> F64:
    with np.errstate(all="ignore"):
        values = np.asarray(compute())
    if not all_finite(values):
        raise _overflow(what)
    return values


def _overflow(what: str) -> PrecisionError:
    return PrecisionError(f"{what} overflows float64; rescale y or the kernel")
