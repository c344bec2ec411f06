"""The log marginal likelihood in float64, as a function of the sizes of the free parameters."""

import contextlib
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kmref.kernels import Kernel
from kmref.kernels.gradients import gradient_product
from kmref.linalg.bordered import Bordered
from kmref.linalg.float64 import Cholesky, Float64Gram, IllConditioned, coarseness, condition_limit
from kmref.linalg.polynomials import Polynomials
from kmref.methods.accuracy import errors_of
from kmref.methods.gp import Posterior
from kmref.methods.gp_gradient import NOISE, gradient, hyperparameter_names
from kmref.methods.kriging import Kriging
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError, TooLargeError

_MARGIN = 1.6  # between the edge and the condition number that is refused
_STEP, _NEARBY = 0.02, 0.2  # of a logarithm, for the slope of the condition number


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at some `sizes`, the absolute values of the free parameters.

    `excess` is the logarithm of how far the condition number is past the edge of what float64 can
    solve, or 0. A search that met only a wall there would stop where it first touched. So it climbs
    `height`, the likelihood less a penalty on the excess, and slides along the edge to its best.
    """

    sizes: F64
    likelihood: float
    misfit: float  # yᵀA⁻¹y
    excess: float
    stiffness: float
    error: float  # of the likelihood

    @property
    def height(self) -> float:
        return self.likelihood - self.stiffness * self.excess**2


@dataclass(eq=False)
class Landscape:
    """`names` are the free parameters. `given`, `low` and `high` hold a size for each of them.

    y is what the mean leaves of the targets, and `h` is the basis of a trend.
    """

    kernel: Kernel
    X: F64
    y: F64
    noise: F64 | float
    names: list[str]
    signs: F64
    given: F64
    low: F64
    high: F64
    places: Index  # among all the hyperparameters
    refusal: ValueError | None = None  # the latest
    _normal: tuple[F64, F64] | None = None  # the latest sizes on the edge, and its slopes there
    h: Polynomials | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        X: F64,
        y: F64,
        noise: F64 | float,
        fixed: Collection[str],
        bounds: Mapping[str, tuple[float, float]],
    ) -> Self:
        """The largest noise stands for per-point noise."""
        every = hyperparameter_names(kernel)
        values = kernel.parameters | {NOISE: float(np.max(noise))}
        held = [fixed] if isinstance(fixed, str) else list(fixed)
        for name in (*held, *bounds):
            if name not in values:
                raise ValueError(f"there is no parameter {name!r} among {every}")
        ranges = kernel.ranges | {NOISE: (0.0, np.inf)}
        for name, pair in bounds.items():
            least, most = _checked_bounds(name, values[name], pair)
            ranges[name] = max(least, ranges[name][0]), min(most, ranges[name][1])
        names = [name for name in every if name not in held and values[name] != 0]
        given = np.array([values[name] for name in names])
        signs = np.sign(given)
        ends = np.sort(np.reshape([ranges[name] for name in names], (-1, 2)) * signs[:, None])
        low, high = np.maximum(ends, 0).T
        places = np.array([every.index(name) for name in names], np.intp)
        return cls(kernel, X, y, noise, names, signs, np.abs(given), low, high, places)

    @property
    def count(self) -> int:
        """How many independent numbers the likelihood is of."""
        return (len(self.y) - len(self.h or ())) * math.prod(self.y.shape[1:])

    @cached_property
    def edge(self) -> float:
        """The condition number from which the search is pushed back."""
        coarse = coarseness(self.kernel, self.X) if self.kernel.is_stationary else 1
        return condition_limit(coarse) / _MARGIN

    def model(self, sizes: F64) -> tuple[Kernel, F64 | float]:
        """The kernel and the noise."""
        changes = dict(zip(self.names, (self.signs * sizes).tolist(), strict=True))
        noise = self.noise
        if NOISE in changes:
            noise = noise / float(np.max(noise)) * changes.pop(NOISE)
        return self.kernel.with_parameters(changes), noise

    def describe(self, sizes: F64) -> str:
        kernel, noise = self.model(sizes)
        return f"{kernel} with {NOISE} {np.max(noise):.3g}"

    def at(self, sizes: F64) -> Point | None:
        """The point at these sizes, brought within bounds, unless float64 refuses it."""
        found = self._fitted(sizes)
        return found and found[0]

    def highest(self, candidates: Iterable[F64], *others: Point) -> Point | None:
        points = [*others, *filter(None, map(self.at, candidates))]
        return max(points, key=lambda point: point.height, default=None)

    def rises(self, start: Point, end: Point) -> bool:
        """Whether the height rises along the straight way, in logarithms, as far as steps show."""
        height = start.height
        for share in (0.25, 0.5, 0.75):
            point = self.at(start.sizes ** (1 - share) * end.sizes**share)
            if point is None or not height < point.height < end.height:
                return False
            height = point.height
        return True

    @np.errstate(all="ignore")
    def with_slopes(self, sizes: F64) -> tuple[Point, F64] | None:
        """The point, and the derivative of its height by the logarithm of each size."""
        if (found := self._fitted(sizes)) is None:
            return None
        point, slopes = found[0], gradient(found[1])[self.places]
        del found  # free its n × n factor before more are made
        if point.excess:
            slopes -= 2 * point.stiffness * point.excess * self._excess_slopes(point)
        return (point, slopes) if np.isfinite(slopes).all() else None

    @np.errstate(all="ignore")
    def curvatures(self, point: Point) -> F64:
        """About −∂²/∂(log θ)² for each size: the average information, ½ bᵀA⁻¹b for b = ∂A·a."""
        kernel, noise = self.model(point.sizes)
        A = self._factor(point.sizes)
        a = A.solve(self.y)
        B = np.concatenate([gradient_product(kernel, self.X, a), [(noise * a.T).T]])[self.places]
        terms = A.quadratic_diagonal(B.swapaxes(0, 1).reshape(len(a), -1))
        return np.asarray(np.nan_to_num(terms.reshape(len(B), -1).sum(axis=1) / 2))

    def _excess_slopes(self, point: Point) -> F64:
        """By differences. They change slowly, so those of a nearby point will do."""
        if self._normal and np.abs(np.log(self._normal[0] / point.sizes)).max() < _NEARBY:
            return self._normal[1]
        slopes = np.zeros(len(self.names))
        for k, direction in enumerate(np.eye(len(slopes))):
            for step in (-_STEP, _STEP):
                with contextlib.suppress(ValueError):  # beyond the edge, or the parameter's range
                    moved = self._factor(point.sizes * np.exp(step * direction))
                    slopes[k] = (math.log(moved.condition / self.edge) - point.excess) / step
                    break
        self._normal = point.sizes, slopes
        return slopes

    def _within_bounds(self, sizes: F64) -> F64:
        sizes = np.clip(sizes, self.low, self.high)
        if not (np.isfinite(sizes).all() and sizes.all()):
            raise PrecisionError("a parameter has left the range of float64")
        return sizes

    def _factor(self, sizes: F64) -> Cholesky | Bordered[F64]:
        kernel, noise = self.model(sizes)
        if self.h:
            return Bordered(Float64Gram(kernel), self.X, np.asarray(noise), self.h)
        return Float64Gram(kernel).factor(self.X, np.asarray(noise))

    @np.errstate(all="ignore")
    def _fitted(self, sizes: F64) -> tuple[Point, Posterior[F64] | Kriging[F64]] | None:
        n = self.count
        try:
            kernel, noise = self.model(sizes := self._within_bounds(sizes))
            given = Float64Gram(kernel), self.X, self.y, np.asarray(noise)
            fit = Kriging(*given, self.h) if self.h else Posterior(*given)
            errors = errors_of(kernel, self.y, noise, fit)
            if not math.isfinite(likelihood := float(fit.log_marginal_likelihood().sum())):
                raise PrecisionError("the likelihood overflows float64")
        except TooLargeError:
            raise
        except ValueError as refusal:
            prefix = f"K + {NOISE}·I " if isinstance(refusal, IllConditioned) else ""
            self.refusal = ValueError(f"{prefix}{refusal}")
            return None
        A = fit.A.inner if isinstance(fit.A, Bordered) else fit.A
        assert isinstance(A, Cholesky)
        misfit, near = float(np.vdot(self.y, fit.a)), len(self.y) > A.floor * self.edge
        excess = max(math.log(A.condition / self.edge), 0) if near else 0.0
        error = 4 * UNIT_ROUNDOFF * (float(np.sum(errors.size_of_a**2)) + near * A.condition_bound)
        # The penalty must outweigh the slope by the log of a variance: up to (n + misfit)/2.
        # It changes only in large steps, so that it adds no slope of its own.
        stiffness = n * 4.0 ** math.floor(math.log(max(misfit / n, 1), 4))
        return Point(sizes, likelihood, misfit, excess, stiffness, error), fit


def _checked_bounds(name: str, value: float, pair: tuple[float, float]) -> tuple[float, float]:
    if np.shape(pair) != (2,) or not 0 <= pair[0] <= value <= pair[1]:
        raise ValueError(
            f"bounds[{name!r}] must be (low, high) with 0 ≤ low ≤ {value} ≤ high, not {pair!r}"
        )
    return float(pair[0]), float(pair[1])
