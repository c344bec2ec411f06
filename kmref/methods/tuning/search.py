"""The highest peak of a landscape.

The likelihood has several hills, and plateaus where a lengthscale is far from the data's scale. So
the search looks at many starts, climbs from the best few, and then steps off any plateau.
"""

import math
from collections.abc import Iterable

from kmref.methods.tuning import starts
from kmref.methods.tuning.climb import Peak, climb
from kmref.methods.tuning.landscape import Landscape, Point
from kmref.methods.tuning.scales import Scales
from kmref.runtime.errors import ConvergenceError, PrecisionError

_CLIMBS = 6
_FEW_POINTS = 200  # up to here a climb costs so little that the best starts all get one
_SAME, _BETTER = 1e-4, 1e-3  # differences in the log likelihood


def highest_peak(landscape: Landscape, budget: int) -> Peak:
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
    return finished(landscape, best, budget)


def finished(landscape: Landscape, best: Peak, budget: int) -> Peak:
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
    best = sorted((p for p in found if p.height >= least), key=lambda p: -p.height)
    del best[_CLIMBS + sure :]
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
