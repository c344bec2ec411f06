"""The hyperparameters of greatest marginal likelihood.

The likelihood has several hills, and plateaus where a lengthscale is far from the data's scale. So
the search looks at many starts, climbs from the best few, and then steps off any plateau.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.methods.gp import GPFit, condition_on
from kmref.methods.training import checked_noise, targets, training
from kmref.methods.tuning.climb import Peak, climb
from kmref.methods.tuning.landscape import Landscape, Point
from kmref.methods.tuning.starts import Scales
from kmref.runtime import validation
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_memory

_CANDIDATES, _CLIMBS = 16, 8
_FEW_POINTS = 200  # up to here a climb costs so little that the best starts all get one
_BETTER = 1e-3  # a gain in the log likelihood that is more than a climb's own slack


@dataclass(frozen=True, eq=False)
class TunedGPFit(GPFit):
    """The fit at the highest maximum found, unless it is marked.

    If `at_edge`, the likelihood still rises where float64 gives out, and this is the best fit short
    of there. `flat` names the parameters on a plateau, whose values the data do not determine.
    """

    at_edge: bool
    flat: tuple[str, ...]


def tune_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise_variance: ArrayLike,
    fixed: Collection[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    max_evaluations: int = 2000,
) -> TunedGPFit:
    """Maximise the marginal likelihood, from the given values and from the data's own scales.

    `fixed` and `bounds` use the names in `kernel.parameters`, and "noise_variance". The search is
    over logarithms, so a parameter that is 0 stays 0. Per-point noise moves by a common factor.
    `max_evaluations` limits each climb.
    """
    data = training(kernel, X)
    n = len(data.X)
    values, noise = targets(y, n), checked_noise(noise_variance, n)
    budget = validation.whole_number(max_evaluations, "max_evaluations")
    require_memory(2 * 8 * n * n, f"tuning on {n:,} points", "tune on a subsample")
    landscape = Landscape.of(kernel, data.X, values, noise, fixed, bounds or {})

    at_edge, flat = False, tuple[str, ...]()
    if landscape.names:
        peak = _highest_peak(landscape, budget)
        kernel, noise = landscape.model(peak.point.sizes)
        at_edge, flat = peak.at_edge, peak.flat
    fit = condition_on(replace(data, kernel=kernel), values, checked_noise(noise, n))
    return TunedGPFit(fit.function, fit.y, fit.noise_variance, fit.solution, at_edge, flat)


def _highest_peak(landscape: Landscape, budget: int) -> Peak:
    scales, n = Scales(landscape), len(landscape.y)
    given, seeded = scales.given(), scales.ladder()
    if n > _FEW_POINTS and _height(given) > _height(seeded) + n / 10:
        seeded = []  # the user knows more than the scales do
    else:
        seeded = sorted(
            seeded + scales.scattered(24 if n <= _FEW_POINTS else 8),
            key=lambda start: -start.height,
        )
    if not (given or seeded):
        raise PrecisionError(
            f"float64 cannot fit at the given values, or at any scale of the data "
            f"({landscape.refusal}). Use a larger noise_variance, or let it be tuned"
        )

    peaks: list[Peak] = []
    for rank, start in enumerate(seeded[:_CANDIDATES]):
        if len(peaks) == _CLIMBS or start.height < _height(seeded) - 10 - n / 4:
            break
        if (n <= _FEW_POINTS and rank < len(landscape.names)) or not _is_below(
            peaks, start, landscape
        ):
            peaks.append(climb(landscape, start, budget, peaks))
    for start in given:
        if n <= _FEW_POINTS or not _is_below(peaks, start, landscape):
            peaks.append(climb(landscape, start, budget, peaks))

    top = max(peak.point.height for peak in peaks)
    best = [peak for peak in peaks if peak.point.height >= top - _BETTER / 10][-1]
    while best.finished and (higher := _off_plateau(landscape, scales, best)):
        best = climb(landscape, higher, budget)
    if not best.finished:
        raise ConvergenceError(
            f"no maximum within max_evaluations={budget}; "
            f"the best was {landscape.describe(best.point.sizes)}"
        )
    return best


def _height(points: list[Point]) -> float:
    return max((point.height for point in points), default=-math.inf)


def _is_below(peaks: list[Peak], start: Point, landscape: Landscape) -> bool:
    """Whether the straight way from `start` to a known peak rises all along, with no valley."""
    return any(landscape.rises(start, peak.point) for peak in peaks)


def _off_plateau(landscape: Landscape, scales: Scales, peak: Peak) -> Point | None:
    """A higher point, from moving each weakly felt parameter back towards the data's scale."""
    best = landscape.highest(scales.revived(peak.point.sizes, peak.weak), peak.point) or peak.point
    for name in peak.weak:
        best = landscape.highest(scales.towards_usual(best.sizes, name), best) or best
    return best if best.height > peak.point.height + max(_BETTER, 2 * peak.point.error) else None
