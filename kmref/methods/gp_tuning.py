"""The hyperparameters of greatest marginal likelihood.

The likelihood has several hills, and plateaus where a lengthscale is far from the data's scale. So
the search looks at many starts, climbs from the best few, and then steps off any plateau.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel, balls
from kmref.methods.baseline import Baseline, Trend
from kmref.methods.gp import GPFit, condition_on
from kmref.methods.training import checked_noise, targets, training
from kmref.methods.tuning import starts
from kmref.methods.tuning.climb import Peak, climb
from kmref.methods.tuning.landscape import Landscape, Point
from kmref.methods.tuning.scales import Scales
from kmref.runtime import validation
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_memory

_CLIMBS = 6
_FEW_POINTS = 200  # up to here a climb costs so little that the best starts all get one
_SAME, _BETTER = 1e-4, 1e-3  # differences in the log likelihood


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
    mean: ArrayLike = 0.0,
    trend: Trend | None = None,
    fixed: Collection[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    max_evaluations: int = 2000,
) -> TunedGPFit:
    """Maximise the marginal likelihood, from the given values and from the data's own scales.

    `fixed` and `bounds` use the names in `kernel.parameters`, and "noise_variance". The search is
    over logarithms, so a parameter that is 0 stays 0. Per-point noise moves by a common factor.
    `max_evaluations` limits each climb. `y`, `mean` and `trend` are those of `fit_gp`: the columns
    of y share the parameters, and with a trend the likelihood is the restricted one.
    """
    data = training(kernel, X)
    n = len(data.X)
    values, noise = targets(y, n, many=True), checked_noise(noise_variance, n)
    budget = validation.whole_number(max_evaluations, "max_evaluations")
    require_memory(2 * 8 * n * n, f"tuning on {n:,} points", "tune on a subsample")
    balls.require_defined_at(data.kernel, data.X, "X")
    baseline = Baseline.of(data, values, noise, mean, trend)
    rest = baseline.taken_from(np.asarray, data.X, values) if baseline else values
    landscape = Landscape.of(data.kernel, data.X, rest, noise, fixed, bounds or {})
    landscape.h = baseline.h if baseline else None
    if not landscape.count:
        raise ValueError(f"a {trend} trend fits any {n} points, which leaves nothing to tune on")

    kernel, at_edge, flat = data.kernel, False, tuple[str, ...]()
    if landscape.names:
        peak = _highest_peak(landscape, budget)
        kernel, noise = landscape.model(peak.point.sizes)
        at_edge, flat = peak.at_edge, peak.flat
    fit = condition_on(replace(data, kernel=kernel), values, checked_noise(noise, n), mean, trend)
    return TunedGPFit(**vars(fit), at_edge=at_edge, flat=flat)


def _highest_peak(landscape: Landscape, budget: int) -> Peak:
    scales = Scales(landscape)
    peaks: list[Peak] = []
    for start, always in _starts(scales):
        # A start from which the straight way to a known peak rises all along is on that hill.
        if always or not any(landscape.rises(start, peak.point) for peak in peaks):
            peaks.append(climb(landscape, start, budget, peaks))

    top = _height(peak.point for peak in peaks)
    best = [peak for peak in peaks if peak.point.height >= top - _SAME][-1]
    while best.finished and (higher := _off_plateau(scales, best)):
        best = climb(landscape, higher, budget)
    if not best.finished:
        raise ConvergenceError(
            f"no maximum within max_evaluations={budget}; "
            f"the best was {landscape.describe(best.point.sizes)}"
        )
    return best


def _starts(scales: Scales) -> list[tuple[Point, bool]]:
    """The best starts with the user's last, and whether each is climbed whatever hill it is on."""
    landscape, n = scales.landscape, len(scales.landscape.y)
    given, found, few = starts.given(scales), starts.ladder(scales), n <= _FEW_POINTS
    if not few and _height(given) > _height(found) + n / 10:
        return [(given[0], True)]  # the user knows more than the scales do
    found += starts.scattered(scales, 24 if few else 8)
    if not given and not found:
        raise PrecisionError(
            "float64 cannot fit at the given values, or at any scale of the data "
            f"({landscape.refusal}). Use a larger noise_variance, let it be tuned, or rescale y"
        )
    least, sure = _height(found) - 10 - n / 4, min(len(landscape.names), _CLIMBS) * few
    best = sorted((p for p in found if p.height >= least), key=lambda p: -p.height)[
        : _CLIMBS + sure
    ]
    return [(start, rank < sure) for rank, start in enumerate(best)] + [(p, few) for p in given]


def _height(points: Iterable[Point]) -> float:
    return max((point.height for point in points), default=-math.inf)


def _off_plateau(scales: Scales, peak: Peak) -> Point | None:
    """A higher point, from moving the weakly felt parameters back towards the data's scales."""
    landscape, best = scales.landscape, peak.point
    best = landscape.highest(starts.revived(scales, best.sizes, peak.weak), best) or best
    for name in peak.weak:
        best = landscape.highest(starts.towards_usual(scales, best.sizes, name), best) or best
    return best if best.height > peak.point.height + max(_BETTER, 2 * peak.point.error) else None
