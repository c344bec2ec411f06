"""Derivatives by the logarithm of each hyperparameter, and maximum marginal likelihood."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.gradients import gradient_block, gradient_product, weighted_gradient
from kmref.kernels.kernel import require_kernel
from kmref.methods.gp import GPFit, checked_noise, condition_on, fit_gp
from kmref.runtime import validation
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress
from kmref.runtime.threads import parallel

NOISE = "noise_variance"
_TILE = 2**15  # entries; a formula holds many arrays of this size at once
_STAGE = 50  # iterations
_REACH = 10.0  # of a logarithm, in one stage
_SETTLED = 1e-5  # a gain in the log likelihood


def likelihood_gradient(fit: GPFit) -> dict[str, float]:
    """∂ log p(y)/∂log θ = ½ tr((aaᵀ − A⁻¹) ∂A/∂log θ), for `kernel.parameters` and the noise.

    For per-point noise, the last entry is the derivative by the log of a common factor.
    """
    if not isinstance(fit, GPFit):
        raise TypeError(f"fit must come from kmref.fit_gp, not be {fit!r:.60}")
    names, X, a, n = _names(fit.kernel), fit.X, fit.coef, len(fit.X)
    require_memory(8 * n * n, f"the inverse of a {n:,} × {n:,} matrix", "use fewer points")
    inverse = fit.uncertainty.A.inverse()

    @np.errstate(all="ignore")
    def share(tile: tiles.Tile) -> F64:
        rows, columns = tile
        W = np.outer(a[rows], a[columns]) - inverse[rows, columns]
        if rows.start == columns.start:  # each pair counts once for two, and the diagonal by half
            W = np.triu(W)
            np.fill_diagonal(W, W.diagonal() / 2)
        return weighted_gradient(fit.kernel, X[rows], X[columns], W)

    with np.errstate(all="ignore"):
        by_noise = np.sum(fit.noise_variance * a * a - fit.noise_variance * inverse.diagonal()) / 2
        gradient = np.append(np.sum(parallel(share, _upper_tiles(n)), axis=0), by_noise)
    if not validation.all_finite(gradient):
        raise PrecisionError("the likelihood gradient overflows float64; rescale y or the kernel")
    return dict(zip(names, gradient.tolist(), strict=True))


def kernel_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """G[p, i, j] = ∂k(xᵢ, zⱼ)/∂log θₚ, with θ in the order of `kernel.parameters`."""
    left, right = validation.point_pair(X, Z)
    require_kernel(kernel).require_columns(left.shape[1])
    shape = len(kernel.parameters), len(left), len(right)
    remedy = "kmref.likelihood_gradient never stores it"
    require_memory(8 * shape[0] * shape[1] * shape[2], f"an array of shape {shape}", remedy)
    G = np.empty(shape)

    def fill(tile: tiles.Tile) -> None:
        rows, columns = tile
        block = gradient_block(kernel, left[rows], right[columns])
        if right is left:
            block = np.array([tiles.mirrored(D) for D in block]) if rows == columns else block
            G[:, columns, rows] = block.transpose(0, 2, 1)
        G[:, rows, columns] = block

    if G.size:
        parallel(fill, tiles.layout(*shape[1:], left.shape[1], symmetric=right is left))
    return G


def tune_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise_variance: ArrayLike,
    fixed: Collection[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    max_evaluations: int = 2000,
) -> GPFit:
    """The fit at a local maximum of the marginal likelihood, climbing from the given values.

    `fixed` and `bounds` use the names in `kernel.parameters`, and "noise_variance". The search is
    over logarithms, so a parameter that is 0 stays 0. Per-point noise moves by a common factor.
    """
    n = len(validation.points(X))  # the best fit so far, the one on trial, and its inverse
    require_memory(3 * 8 * n * n, f"tuning on {n:,} points", "tune on a subsample")
    start = fit_gp(kernel, X, y, noise_variance=noise_variance)
    values, held = _values(start), [fixed] if isinstance(fixed, str) else list(fixed)
    for name in (*held, *(bounds or ())):
        if name not in values:
            raise ValueError(f"there is no parameter {name!r} among {list(values)}")
    limits = {
        name: _checked_bounds(name, values[name], pair) for name, pair in (bounds or {}).items()
    }
    free = {
        name: limits.get(name, (0.0, np.inf))
        for name, value in values.items()
        if name not in held and value != 0
    }
    budget = validation.whole_number(max_evaluations, "max_evaluations")
    return _Climb(start, free, budget).summit() if free else start


@dataclass
class _Climb:
    """L-BFGS-B on the logarithms. `best` is the most likely fit so far."""

    best: GPFit
    free: dict[str, tuple[float, float]]
    budget: int
    used: int = 0
    refusal: ValueError | None = None

    def summit(self) -> GPFit:
        """Climb in stages, each with fresh units for the steps, until one gains nothing."""
        from scipy.optimize import Bounds, minimize

        gain = np.inf
        with progress("tuning", self.budget) as done:
            while gain > _SETTLED:
                origin, self.refusal = self.best, None
                units = self._units(origin)
                with np.errstate(all="ignore"):
                    limits = np.log(np.transpose(list(self.free.values())) / self._sizes(origin))
                minimize(
                    self._descent,
                    np.zeros(len(self.free)),
                    args=(origin, units),
                    jac=True,
                    method="L-BFGS-B",
                    bounds=Bounds(*(np.clip(limits, -_REACH, _REACH) / units)),
                    callback=lambda _: done(self.used),
                    options={"maxcor": _STAGE, "maxiter": _STAGE, "gtol": _SETTLED},
                )
                gain = self.best.log_marginal_likelihood - origin.log_marginal_likelihood
        # SciPy also reports success when it was only pushed back by refusals.
        if self.refusal is None or self._is_level(units):
            return self.best
        raise ConvergenceError(
            f"the likelihood is still rising at {self._where()}, and the search cannot go on"
            f" ({self.refusal}). Give `bounds`, or hold a parameter `fixed`"
        )

    def _descent(self, steps: F64, origin: GPFit, units: F64) -> tuple[float, F64]:
        if self.used == self.budget:
            raise ConvergenceError(
                f"no maximum within max_evaluations={self.budget}; the best was {self._where()}"
            )
        self.used += 1
        try:
            fit = self._moved(origin, steps * units)
            likelihood, gradient = fit.log_marginal_likelihood, likelihood_gradient(fit)
        except ValueError as refusal:
            # An infinite value would end the search. One worse than the start shortens the step.
            self.refusal = refusal
            return len(origin.y) - origin.log_marginal_likelihood, np.zeros(len(steps))
        if likelihood > self.best.log_marginal_likelihood:
            self.best = fit
        return -likelihood, -units * [gradient[name] for name in self.free]

    @np.errstate(all="ignore")
    def _units(self, fit: GPFit) -> F64:
        """About one standard error of each logarithm, from the curvature ½ bᵀA⁻¹b for b = ∂A·a.

        A period can be a million times sharper than a lengthscale, which slows L-BFGS-B badly.
        """
        B = np.column_stack(
            [gradient_product(fit.kernel, fit.X, fit.coef).T, fit.noise_variance * fit.coef]
        )
        curvatures = np.square(fit.uncertainty.A.whiten(B)).sum(axis=0) / 2
        by_name = dict(
            zip(_names(fit.kernel), np.clip(np.nan_to_num(curvatures), 1, 1e16), strict=True)
        )
        return np.array([by_name[name] ** -0.5 for name in self.free])

    def _sizes(self, fit: GPFit) -> F64:
        values = _values(fit)
        return np.array([values[name] for name in self.free])

    @np.errstate(over="ignore")
    def _moved(self, origin: GPFit, steps: F64) -> GPFit:
        low, high = np.transpose(list(self.free.values()))
        sizes = np.clip(self._sizes(origin) * np.exp(steps), low, high)  # exp(log b) may pass b
        if not sizes.all() or not validation.all_finite(sizes):
            raise PrecisionError("a parameter has left the range of float64")
        changes, noise = dict(zip(self.free, sizes.tolist(), strict=True)), origin.noise_variance
        if NOISE in changes:
            noise = noise / float(np.max(noise)) * changes.pop(NOISE)
        data = replace(origin.function, kernel=origin.kernel.with_parameters(changes))
        return condition_on(data, origin.y, checked_noise(noise, len(origin.y)))

    def _is_level(self, units: F64) -> bool:
        """Whether no parameter that its bounds leave free to move would gain much by it."""
        gradient, values = likelihood_gradient(self.best), _values(self.best)
        for unit, (name, (low, high)) in zip(units, self.free.items(), strict=True):
            blocked = np.isclose(values[name], high if gradient[name] > 0 else low, atol=0)
            if abs(gradient[name] * unit) > 0.1 and not blocked:
                return False
        return True

    def _where(self) -> str:
        return f"{self.best.kernel} with {NOISE} {_values(self.best)[NOISE]:.3g}"


def _names(kernel: Kernel) -> list[str]:
    if NOISE in (names := list(kernel.parameters)):
        raise ValueError(f"the kernel has a parameter named {NOISE}; give it another name")
    return [*names, NOISE]


def _values(fit: GPFit) -> dict[str, float]:
    """The hyperparameters by name. The largest stands for per-point noise."""
    values = *fit.kernel.parameters.values(), float(np.max(fit.noise_variance))
    return dict(zip(_names(fit.kernel), values, strict=True))


def _checked_bounds(name: str, value: float, pair: tuple[float, float]) -> tuple[float, float]:
    if np.shape(pair) != (2,) or not 0 <= pair[0] <= value <= pair[1]:
        raise ValueError(
            f"bounds[{name!r}] must be (low, high) with 0 ≤ low ≤ {value} ≤ high, not {pair!r}"
        )
    return float(pair[0]), float(pair[1])


def _upper_tiles(n: int) -> list[tiles.Tile]:
    """Flat tiles that start on the diagonal, so that little of the lower triangle is computed."""
    found = []
    for rows in tiles.spans(n, 64):
        pieces = tiles.spans(n - rows.start, _TILE // 64)
        found += [(rows, slice(rows.start + s.start, rows.start + s.stop)) for s in pieces]
    return found
