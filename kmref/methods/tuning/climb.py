"""Uphill from one start, by L-BFGS-B on the logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kmref.methods.tuning.landscape import Landscape, Point
from kmref.runtime.arrays import F64
from kmref.runtime.progress import progress

_LONGEST_MOVE = 10.0  # of a logarithm, in one stage
_SETTLED = 1e-5  # a gain in the log likelihood
_OPTIONS: Any = {"maxiter": 50, "maxcor": 50, "maxls": 10, "gtol": _SETTLED}  # for one stage
_LEVEL = 0.1  # a climb that ends on a steeper slope, for each standard error, is at an edge
_CLOSE = 0.2  # a point this near a peak in each logarithm, and below it, is on its hill
_WEAK, _FLAT = 1.0, 1e-3  # the curvatures under which a parameter is weak, and flat


@dataclass(frozen=True, eq=False)
class Peak:
    """Where a climb ended. It is not `finished` if it ran out of evaluations.

    The likelihood is nearly level in the `weak` parameters, and quite level in the `flat` ones.
    """

    point: Point
    finished: bool
    at_edge: bool = False
    weak: tuple[str, ...] = ()
    flat: tuple[str, ...] = ()

    def is_just_above(self, point: Point) -> bool:
        gaps = np.abs(np.log(point.sizes) - np.log(self.point.sizes))
        return self.finished and point.height <= self.point.height and bool(gaps.max() < _CLOSE)


@dataclass
class _Stop(Exception):
    """Leaves SciPy's loop."""

    peak: Peak


def climb(landscape: Landscape, start: Point, budget: int, known: Sequence[Peak] = ()) -> Peak:
    """Climb in stages, each with fresh units for the steps, until one gains nothing.

    A period can be a million times sharper than a lengthscale, which would slow L-BFGS-B badly.
    So the unit of each step is about one standard error of its logarithm. A climb that comes
    close to a `known` peak ends there.
    """
    from scipy.optimize import Bounds, minimize

    if (first := landscape.with_slopes(start.sizes)) is None:
        return Peak(start, finished=True, at_edge=True)
    (best, slopes), used = first, 0

    @np.errstate(over="ignore")
    def descent(steps: F64, origin: Point, units: F64) -> tuple[float, F64]:
        nonlocal best, slopes, used
        if (used := used + 1) > budget:
            raise _Stop(Peak(best, finished=False))
        done(used)
        sizes = origin.sizes * np.exp(steps * units)
        found = (best, slopes) if (sizes == best.sizes).all() else landscape.with_slopes(sizes)
        if found is None:
            # An infinite value would end the search. One worse than the origin shortens the step.
            return 2 * origin.stiffness, np.zeros(len(steps))
        if found[0].height >= best.height:
            best, slopes = found
            for peak in known:
                if peak.is_just_above(best):
                    raise _Stop(peak)
        return origin.height - found[0].height, -units * found[1]

    with progress("tuning", budget) as done:
        while True:
            origin, curvatures = best, landscape.curvatures(best)
            units = np.clip(curvatures, 1, 1e16) ** -0.5
            with np.errstate(all="ignore"):
                room = np.log(np.array([landscape.low, landscape.high]) / origin.sizes)
            box = Bounds(*(np.clip(room, -_LONGEST_MOVE, _LONGEST_MOVE) / units))
            options = _OPTIONS | {"ftol": np.clip(origin.error / 10, 1e-7, 1e-4)}
            stage = partial(descent, origin=origin, units=units)
            try:
                minimize(stage, 0 * units, method="L-BFGS-B", jac=True, bounds=box, options=options)
            except _Stop as stop:
                return stop.peak
            if best.height - origin.height <= max(_SETTLED, min(4 * best.error, 0.1)):
                return _peak(landscape, best, slopes * units, curvatures)


def _peak(landscape: Landscape, point: Point, slopes: F64, curvatures: F64) -> Peak:
    bound = np.where(slopes > 0, landscape.high, landscape.low)
    free = ~np.isclose(point.sizes, bound, rtol=1e-9, atol=0)
    # SciPy also stops where refusals push it back, or where rounding hides the way up.
    at_edge = point.excess > 0 or bool((np.abs(slopes[free]) > _LEVEL).any())

    def names(most: float) -> tuple[str, ...]:
        return tuple(np.array(landscape.names)[curvatures < most].tolist())

    return Peak(point, True, at_edge, names(_WEAK), names(_FLAT))
