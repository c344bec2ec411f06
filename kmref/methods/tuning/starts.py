"""Starts at the data's own scales. They rescale with X and with y, and so the fit found does too.

Each parameter's units come from the kernel's formula. A length is tried from the gap between
neighbours up to the whole extent of X, and an amplitude is set so that its term has the size of y.
"""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import dist
from kmref.kernels import tiles
from kmref.kernels.gradients import gradient_block
from kmref.kernels.units import by_amplitude, by_length
from kmref.methods.gp_gradient import NOISE
from kmref.methods.tuning.landscape import Landscape, Point
from kmref.methods.tuning.periods import likely_periods, periodic_parameters
from kmref.runtime.arrays import F64

_RUNGS = 8
_NOISE_SHARES = 0.3, 0.003  # of the variance of y
_SAMPLE = 32  # rows, for a rough size


class Scales:
    """A start has a rung for each parameter: 0 is the shortest length, and 1 the longest."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape, kernel, X, y = landscape, landscape.kernel, landscape.X, landscape.y
        names = landscape.names
        length, amplitude = by_length(kernel), by_amplitude(kernel)
        self.by_length = np.array([length.exponents.get(name, 0) for name in names])
        self.by_amplitude = np.array([amplitude.exponents.get(name, 1) for name in names])
        self.is_noise = np.array([name == NOISE for name in names])
        self.fields = np.unique([name.partition("[")[0] for name in names], return_inverse=True)[1]
        held = (name for name, value in kernel.parameters.items() if value and name not in names)
        self.scales_freely = (
            amplitude.degree == 1
            and not any(amplitude.exponents[name] for name in held)
            and (NOISE in names or not np.any(landscape.noise))
        )

        self.rows = np.linspace(0, len(X) - 1, min(len(X), _SAMPLE)).astype(int)
        whole = self._lengths(X)
        widths = _spread(X - X.mean(axis=0) if kernel.is_stationary else X, axis=0)
        widths = np.where(widths > 0, widths, 1.0)
        by_column = np.outer(widths, self._lengths(X / widths)) if kernel.column_counts else []
        self.shortest, self.longest = np.log(
            [
                by_column[int(name[name.index("[") + 1 : -1])] if "[" in name else whole
                for name in names
            ]
        ).T

        with np.errstate(over="ignore", under="ignore"):
            self.mean_square = float(_spread(y) ** 2) or 1.0
            self.variance = float(_spread(y - y.mean()) ** 2) or self.mean_square
        self.usual = self._sizes(np.full(len(names), 0.7), np.ones(len(names)), 0.1)

    def given(self) -> list[Point]:
        """The user's start, with its amplitudes suited to y, unless float64 refuses it."""
        landscape = self.landscape
        point = landscape.at(landscape.given)
        if point is None and NOISE in landscape.names:
            point = landscape.highest(self.towards_usual(landscape.given, NOISE))
        return [self._rescaled(point)] if point else []

    def ladder(self) -> list[Point]:
        """All the lengths on one rung, for each rung, with the best of a few levels of noise."""
        count = len(self.fields)
        rungs = np.linspace(0, 1, _RUNGS if self.by_length.any() else 1)
        shapes = (self._sizes(np.full(count, rung), np.ones(count)) for rung in rungs)
        return [point for shape in shapes if (point := self._start(shape, _NOISE_SHARES))]

    def scattered(self, each: int) -> list[Point]:
        """Each field on a rung of its own, at random, and each period at a likely value.

        There are `each` starts for each parameter that gives the kernel its shape, up to a few.
        """
        landscape, count, rng = self.landscape, len(self.fields), np.random.default_rng(0)
        amplitudes = self.by_amplitude != 0
        if (~amplitudes).sum() < 2 and amplitudes.sum() < 3:
            return []
        periods = periodic_parameters(landscape.kernel, landscape.X.shape[1])
        likely = likely_periods(landscape.X, landscape.y) if periods else []
        found = []
        by_column = np.array(["[" in name for name in landscape.names])
        for draw in range(each * min((~amplitudes).sum() + 1, 4)):
            shares, factors = 10 ** rng.uniform(-3, 0, count), np.exp(rng.normal(0, 0.7, count))
            rungs = rng.uniform(0, 0.9, count)[self.fields]
            # Often y ignores some columns. The rest are then denser, and can resolve more.
            ignored = by_column & (rng.random(count) < rng.random())
            rungs = np.where(ignored, 1.2, rungs - by_column * ignored.mean() / 2)
            sizes = self._sizes(rungs, np.where(amplitudes, shares, factors))
            for k, name in enumerate(periods if likely else ()):
                if name in landscape.names:
                    sizes[landscape.names.index(name)] = likely[(draw + k) % len(likely)]
            found.append(self._start(sizes, [10 ** rng.uniform(-2.5, -0.5)]))
        return list(filter(None, found))

    def towards_usual(self, sizes: F64, name: str) -> list[F64]:
        """`sizes`, with one parameter at steps from its usual size to nearly where it is."""
        k = self.landscape.names.index(name)
        gap = math.log(sizes[k]) - math.log(self.usual[k])
        steps = [
            math.copysign(step, gap) for step in (-1.5, 0, 1.5, 3, 5, 8, 12) if step < abs(gap) - 1
        ]
        return [
            np.where(np.arange(len(sizes)) == k, self.usual * math.exp(s), sizes) for s in steps
        ]

    def revived(self, sizes: F64, weak: Collection[str]) -> Iterator[F64]:
        """A term whose amplitude has vanished hides its lengths too, so they must move together."""
        moving, count = np.isin(self.landscape.names, list(weak)) & ~self.is_noise, len(sizes)
        for rung in np.linspace(0, 1, _RUNGS) if self.by_amplitude[moving].any() else ():
            fresh = self._sizes(np.full(count, rung), np.ones(count))
            for share in 1e-1, 1e-3, 1e-5:
                yield np.where(moving, fresh * share**self.by_amplitude, sizes)

    def _start(self, shape: F64, noise_shares: Iterable[float]) -> Point | None:
        levels = np.unique([self._with_noise(shape, share) for share in noise_shares], axis=0)
        point = self.landscape.highest(levels) or self._with_less_signal(shape)
        return point and self._rescaled(point)

    @np.errstate(all="ignore")
    def _sizes(self, rungs: F64, factors: F64, noise_share: float = 0.1) -> F64:
        """`factors` multiply the lengths and pure numbers, and are each amplitude's share of y."""
        landscape, amplitudes = self.landscape, (self.by_amplitude != 0) & ~self.is_noise
        lengths = self.shortest + rungs * (self.longest - self.shortest)
        sizes = np.exp(self.by_length * lengths) * np.where(amplitudes, 1, factors)
        sizes = self._with_noise(np.clip(sizes, landscape.low, landscape.high), noise_share)
        shares = factors[amplitudes] / factors[amplitudes].sum()
        powers = self.by_amplitude[amplitudes]
        with contextlib.suppress(ValueError):  # a start that has no value is refused when tried
            for _ in range(3 if len(powers) > 1 else len(powers)):
                # By Euler's theorem, these terms add up to the mean of k(x, x).
                terms = powers * self._diagonal_slopes(sizes)[amplitudes[~self.is_noise]]
                ratios = np.where(terms > 0, shares * self.mean_square / terms, 1)
                sizes[amplitudes] *= ratios**powers
                sizes = np.clip(sizes, landscape.low, landscape.high)
        return sizes

    def _diagonal_slopes(self, sizes: F64) -> F64:
        kernel, sample = self.landscape.model(sizes)[0], self.landscape.X[self.rows]
        sample = sample[:1] if kernel.is_stationary else sample
        slopes = gradient_block(kernel, sample, sample).diagonal(axis1=1, axis2=2).mean(axis=1)
        return np.asarray(slopes[self.landscape.places[~self.is_noise]])

    def _with_noise(self, sizes: F64, share: float) -> F64:
        # Where y is nearly constant, its variance is far below what float64 can add to K.
        return np.where(self.is_noise, share * max(self.variance, 1e-7 * self.mean_square), sizes)

    def _with_less_signal(self, sizes: F64) -> Point | None:
        """A small noise that is fixed or bounded may be solvable only beside a small amplitude."""
        powers = np.where(self.is_noise, 0, self.by_amplitude)
        tried = (self.landscape.at(sizes * 1e-3 ** (k * powers)) for k in range(1, 9))
        return next(filter(None, tried), None) if powers.any() else None

    @np.errstate(all="ignore")
    def _rescaled(self, point: Point) -> Point:
        """K and the noise times their best common factor, c = yᵀA⁻¹y/n, which needs no new fit."""
        landscape, n = self.landscape, len(self.landscape.y)
        c = np.float64(point.misfit / n)
        sizes = point.sizes * c**self.by_amplitude
        inside = (np.maximum(landscape.low, 1e-280) <= sizes) & (
            sizes <= np.minimum(landscape.high, 1e280)
        )
        if not (self.scales_freely and inside.all()):
            return point
        likelihood = point.likelihood + float(n * (c - 1 - np.log(c)) / 2)
        return replace(point, sizes=sizes, likelihood=likelihood, misfit=n, stiffness=n)

    @np.errstate(all="ignore")
    def _lengths(self, X: F64) -> F64:
        """The usual distance to a nearest neighbour, and a few times the extent of the points."""
        origin = X.mean(axis=0) if self.landscape.kernel.is_stationary else 0
        extent = float(_spread(X - origin)) * math.sqrt(X.shape[1]) or 1.0
        gaps = np.concatenate(
            [
                dist(X[self.rows, None], X[None, rows], np.float64(extent))
                for rows in tiles.spans(len(X), 512)
            ],
            axis=1,
        )
        nearest = np.median(np.where(gaps > 0, gaps, np.inf).min(axis=1))
        return np.array([min(0.7 * nearest, 0.3), 6]) * extent


def _spread(values: F64, axis: int | None = None) -> F64:
    """The root mean square, at any scale."""
    flat = values.ravel() if axis is None else values
    return np.asarray(np.hypot.reduce(np.abs(flat), axis=0) / math.sqrt(len(flat)))
