"""The hyperparameters of greatest marginal likelihood."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.gradients import gradient_product
from kmref.methods.gp import GPFit, condition_on, fit_gp
from kmref.methods.gp_gradient import NOISE, hyperparameter_names, likelihood_gradient
from kmref.methods.training import checked_noise
from kmref.runtime import validation
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_STAGE = 50  # iterations
_REACH = 10.0  # of a logarithm, in one stage
_SETTLED = 1e-5  # a gain in the log likelihood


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
        assert fit.solution.errors
        curvatures = np.square(fit.solution.errors.factor().whiten(B)).sum(axis=0) / 2
        by_name = dict(
            zip(
                hyperparameter_names(fit.kernel),
                np.clip(np.nan_to_num(curvatures), 1, 1e16),
                strict=True,
            )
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
        fit = condition_on(data, origin.y, checked_noise(noise, len(origin.y)))
        if fit.solution.fast is None:
            raise PrecisionError("float64 cannot solve this system")
        return fit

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


def _values(fit: GPFit) -> dict[str, float]:
    """The hyperparameters by name. The largest stands for per-point noise."""
    values = *fit.kernel.parameters.values(), float(np.max(fit.noise_variance))
    return dict(zip(hyperparameter_names(fit.kernel), values, strict=True))


def _checked_bounds(name: str, value: float, pair: tuple[float, float]) -> tuple[float, float]:
    if np.shape(pair) != (2,) or not 0 <= pair[0] <= value <= pair[1]:
        raise ValueError(
            f"bounds[{name!r}] must be (low, high) with 0 ≤ low ≤ {value} ≤ high, not {pair!r}"
        )
    return float(pair[0]), float(pair[1])
