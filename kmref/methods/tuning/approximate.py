"""The landscapes of the sparse GP's objective and of the classifier's likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kmref.kernels import Kernel
from kmref.linalg.span import Span
from kmref.methods.accuracy import TOLERANCE
from kmref.methods.laplace_float64 import FastLaplace
from kmref.methods.sparse import SparsePosterior, per_row
from kmref.methods.sparse_accuracy import SparseErrors
from kmref.methods.tuning.gradients import laplace_gradient, sparse_gradient
from kmref.methods.tuning.landscape import Landscape, Point
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError, TooLargeError

_STEPS = 0.25, 1e-2, 1e-4, 1e-6  # of a logarithm; a period may need the last


class Height(NamedTuple):
    """A likelihood and its `error`. `misfit` is its term yᵀA⁻¹y, which shows the best scale."""

    likelihood: float
    misfit: float
    error: float
    gradient: Callable[[], F64]


class _Approximate(Landscape):
    def height(self, kernel: Kernel, noise: F64 | float) -> Height:
        raise NotImplementedError

    def at(self, sizes: F64) -> Point | None:
        found = self._measured(sizes)
        return found and found[0]

    @np.errstate(all="ignore")
    def with_slopes(self, sizes: F64) -> tuple[Point, F64] | None:
        if (found := self._measured(sizes)) is None:
            return None
        slopes = found[1].gradient()[self.places]
        return (found[0], slopes) if np.isfinite(slopes).all() else None

    def curvatures(self, point: Point) -> F64:
        """By second differences. They only set the units of the steps, and show the plateaus."""
        return np.array([self._curvature(point, axis) for axis in np.eye(len(self.names))])

    def _curvature(self, point: Point, axis: F64) -> float:
        for step in _STEPS:
            sides = [self.at(point.sizes * np.exp(h * axis)) for h in (step, -step)]
            drop = abs(sum(point.height - side.height for side in sides if side))
            if drop < self.count / 16:  # the hill is still round there
                break
        return drop / step**2

    @np.errstate(all="ignore")
    def _measured(self, sizes: F64) -> tuple[Point, Height] | None:
        try:
            found = self.height(*self.model(sizes := self._within_bounds(sizes)))
            if not found.error <= TOLERANCE / 8 * max(abs(found.likelihood), 1) < math.inf:
                raise PrecisionError("the objective cancels or overflows")
        except TooLargeError:
            raise
        except ValueError as refusal:
            self.refusal = refusal
            return None
        return Point(sizes, found.likelihood, found.misfit, 0.0, self.count, found.error), found


@dataclass(eq=False)
class SparseLandscape(_Approximate):
    """The objective on those of the inducing points S that float64 resolves at each kernel."""

    S: F64 = field(default_factory=lambda: np.empty(0), kw_only=True)
    fitc: bool = field(default=False, kw_only=True)

    def height(self, kernel: Kernel, noise: F64 | float) -> Height:
        span, X, y, noises = Span(kernel, self.S), self.X, self.y, per_row(noise, len(self.X))
        span.complete = True
        p = SparsePosterior(span.k, X, y, span.basis, span.L, noises, self.fitc)
        error = SparseErrors(p, span, X, y, noises).of_objective()
        gradient = partial(sparse_gradient, p, span, X, y, noises)
        return Height(float(p.objective()), float(p.misfit), error, gradient)

    def thinned(self, count: int) -> Self:
        """On at most so many of the rows."""
        if len(self.X) <= count:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self.X), count, replace=False))
        noise = self.noise[rows] if isinstance(self.noise, np.ndarray) else self.noise
        return replace(self, X=self.X[rows], y=self.y[rows], noise=noise)


class LaplaceLandscape(_Approximate):
    """Its noise is 0, and so no parameter. Each search for a mode starts from the last one."""

    _last: F64 | None = None

    def height(self, kernel: Kernel, noise: F64 | float) -> Height:
        p = FastLaplace(kernel, self.X, self.y, TOLERANCE / 8, self._last)
        self._last = p.f
        error = float(p.roundoff * p.size_of_a * (p.size_of_a + p.D.max()))
        # A misfit of n says that no rescaling is known to be better.
        likelihood = float(p.log_marginal_likelihood())
        return Height(likelihood, self.count, error, partial(laplace_gradient, p))

    def describe(self, sizes: F64) -> str:
        return str(self.model(sizes)[0])
