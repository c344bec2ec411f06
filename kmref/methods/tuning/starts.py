"""Where a climb may start. Each start costs a fit or two, and no gradient."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from kmref.methods.gp_gradient import NOISE
from kmref.methods.tuning.landscape import Point
from kmref.methods.tuning.periods import likely_periods, periodic_parameters
from kmref.methods.tuning.scales import Scales
from kmref.runtime.arrays import F64

_RUNGS = np.linspace(0, 1, 8)
_IGNORED_RUNG = 1.2
_NOISE_SHARES = 0.3, 0.003


def given(scales: Scales) -> list[Point]:
    """The user's start, with more noise if float64 refuses it. There may be none."""
    landscape = scales.landscape
    point = landscape.at(landscape.given)
    if point is None and NOISE in landscape.names:
        point = landscape.highest(towards_usual(scales, landscape.given, NOISE))
    return [_rescaled(scales, point)] if point else []


def ladder(scales: Scales) -> list[Point]:
    """All the lengths on one rung, for each rung."""
    rungs = _RUNGS if scales.by_length.any() else _RUNGS[:1]
    found = (_start(scales, scales.sizes(rung), _NOISE_SHARES) for rung in rungs)
    return list(filter(None, found))


def scattered(scales: Scales, each: int) -> list[Point]:
    """Each field on a rung of its own, at random, and each period at a likely value.

    There are `each` starts for each parameter that gives the kernel its shape, up to a few.
    """
    landscape, amplitudes = scales.landscape, scales.by_amplitude != 0
    periods = _periods(scales)
    if (~amplitudes).sum() < 2 and amplitudes.sum() < 3 and not periods:
        return []  # the ladder has covered it
    rng, count, found = np.random.default_rng(0), len(landscape.names), []
    likely = likely_periods(landscape.X, landscape.y) if periods else []
    for draw in range(each * min((~amplitudes).sum() + 1, 4)):
        shares, factors = 10 ** rng.uniform(-3, 0, count), np.exp(rng.normal(0, 0.7, count))
        rungs = rng.uniform(0, 0.9, count)[scales.field]
        # Often y ignores some columns. The points are denser in the rest, and can resolve more.
        ignored = scales.is_per_column & (rng.random(count) < rng.random())
        rungs = np.where(ignored, _IGNORED_RUNG, rungs - scales.is_per_column * ignored.mean() / 2)
        sizes = scales.sizes(rungs, np.where(amplitudes, shares, factors))
        for turn, place in enumerate(periods if likely else (), draw):
            sizes[place] = likely[turn % len(likely)]
        found.append(_start(scales, sizes, [10 ** rng.uniform(-2.5, -0.5)]))
    return list(filter(None, found))


def towards_usual(scales: Scales, sizes: F64, name: str) -> Iterator[F64]:
    """`sizes`, with one parameter at steps from its usual size to nearly where it is."""
    moving, usual = np.array(scales.landscape.names) == name, scales.usual
    gap = float(np.log(sizes[moving][0]) - np.log(usual[moving][0]))
    for step in -1.5, 0, 1.5, 3, 5, 8, 12:
        if step < abs(gap) - 1:
            yield np.where(moving, usual * math.exp(step if gap > 0 else -step), sizes)


def revived(scales: Scales, sizes: F64, weak: Collection[str]) -> Iterator[F64]:
    """A term whose amplitude has vanished hides its lengths too, so they must move together."""
    moving = np.isin(scales.landscape.names, list(weak)) & ~scales.is_noise
    for fresh in map(scales.sizes, _RUNGS if scales.by_amplitude[moving].any() else ()):
        for share in 1e-1, 1e-3, 1e-5:
            yield np.where(moving, fresh * share**scales.by_amplitude, sizes)


def _periods(scales: Scales) -> list[int]:
    landscape = scales.landscape
    periodic = periodic_parameters(landscape.kernel, landscape.X.shape[1])
    return [place for place, name in enumerate(landscape.names) if name in periodic]


def _start(scales: Scales, sizes: F64, noise_shares: Iterable[float]) -> Point | None:
    """With the best of these levels of noise."""
    levels = np.unique([scales.with_noise(sizes, share) for share in noise_shares], axis=0)
    point = scales.landscape.highest(levels) or _with_less_signal(scales, sizes)
    return point and _rescaled(scales, point)


def _with_less_signal(scales: Scales, sizes: F64) -> Point | None:
    """A small noise that is fixed or bounded may be solvable only beside a small amplitude."""
    powers = np.where(scales.is_noise, 0, scales.by_amplitude)
    tried = (scales.landscape.at(sizes * 1e-3 ** (k * powers)) for k in range(1, 9))
    return next(filter(None, tried), None) if powers.any() else None


@np.errstate(all="ignore")
def _rescaled(scales: Scales, point: Point) -> Point:
    """K and the noise times their best common factor, c = yᵀA⁻¹y/n, which needs no new fit."""
    landscape, n = scales.landscape, scales.landscape.count
    c = np.float64(point.misfit / n)
    sizes = point.sizes * c**scales.by_amplitude
    allowed = np.clip(sizes, landscape.low, landscape.high).clip(1e-280, 1e280)
    if not scales.scale_freely or (sizes != allowed).any():
        return point
    likelihood = point.likelihood + float(n * (c - 1 - np.log(c)) / 2)
    return replace(point, sizes=sizes, likelihood=likelihood, misfit=n, stiffness=n)
