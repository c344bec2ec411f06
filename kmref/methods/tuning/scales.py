"""The sizes of a kernel's parameters that suit the data. They rescale with X and with y.

Each parameter's units come from the kernel's formula. A length sits on a ladder, from the gap
between neighbours at rung 0 to a few times the extent of X at rung 1. An amplitude is set so that
its term of the kernel has a share of the mean square of y.
"""

import contextlib
import functools
import math

import numpy as np

from kmref.arithmetic import dist
from kmref.kernels import tiles
from kmref.kernels.gradients import gradient_block
from kmref.kernels.units import by_amplitude, by_length
from kmref.methods.gp_gradient import NOISE
from kmref.methods.tuning.landscape import Landscape
from kmref.runtime.arrays import F64

_SAMPLE = 32  # rows, for a rough size
_USUAL_NOISE = 0.1  # as a share of the variance of y


class Scales:
    """Each array has an entry for each of the landscape's parameters."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape, kernel, names = landscape, landscape.kernel, landscape.names
        length, amplitude = by_length(kernel), by_amplitude(kernel)
        self.by_length = np.array([length.exponents.get(name, 0) for name in names])
        self.by_amplitude = np.array([amplitude.exponents.get(name, 1) for name in names])
        self.is_noise = np.array([name == NOISE for name in names])
        self.is_per_column = np.array(["[" in name for name in names])
        self.field = np.unique([name.partition("[")[0] for name in names], return_inverse=True)[1]

        # Whether K and the noise can be multiplied together by any factor.
        held = (name for name, value in kernel.parameters.items() if value and name not in names)
        self.scale_freely = (
            amplitude.degree == 1
            and not any(amplitude.exponents[name] for name in held)
            and (NOISE in names or not np.any(landscape.noise))
        )

        X, y = landscape.X, landscape.y
        self._sample = np.linspace(0, len(X) - 1, min(len(X), _SAMPLE)).astype(int)
        self._shortest, self._longest = np.log(self._ladders())
        with np.errstate(over="ignore", under="ignore"):
            self._mean_square = float(_rms(y.ravel()) ** 2) or 1.0
            # The variance of a nearly constant y is less than float64 can add to K.
            variance = float(_rms((y - y.mean(axis=0)).ravel()) ** 2)
            self._variance = max(variance, 1e-7 * self._mean_square)
        self.usual = self.sizes(0.7)

    @np.errstate(all="ignore")
    def sizes(self, rungs: F64 | float, factors: F64 | float = 1.0) -> F64:
        """`factors` multiply the lengths and pure numbers, and weigh the amplitudes' shares."""
        landscape, amplitudes = self.landscape, (self.by_amplitude != 0) & ~self.is_noise
        lengths = self._shortest + rungs * (self._longest - self._shortest)
        sizes: F64 = np.exp(self.by_length * lengths) * np.where(amplitudes, 1, factors)
        sizes = np.clip(self.with_noise(sizes, _USUAL_NOISE), landscape.low, landscape.high)

        weights, powers = (factors * amplitudes)[amplitudes], self.by_amplitude[amplitudes]
        wanted = self._mean_square * weights / weights.sum()
        with contextlib.suppress(ValueError):  # a start that has no value is refused when tried
            for _ in range(3 if len(powers) > 1 else len(powers)):
                # By Euler's theorem, these terms add up to the mean of k(x, x).
                terms = powers * self._diagonal_slopes(sizes)[landscape.places[amplitudes]]
                sizes[amplitudes] *= np.where(terms > 0, wanted / terms, 1) ** powers
                sizes = np.clip(sizes, landscape.low, landscape.high)
        return sizes

    def with_noise(self, sizes: F64, share: float) -> F64:
        """With this share of the variance of y as the noise, if that is free."""
        return np.where(self.is_noise, share * self._variance, sizes)

    def _diagonal_slopes(self, sizes: F64) -> F64:
        kernel = self.landscape.model(sizes)[0]
        if not kernel.is_definite:  # its diagonal may be 0, and says nothing of its size
            points = self.landscape.X[self._sample]
            return np.asarray(np.abs(gradient_block(kernel, points, points)).mean(axis=(1, 2)))
        points = self.landscape.X[self._sample[: 1 if kernel.is_stationary else None]]
        return np.asarray(np.einsum("pii->p", gradient_block(kernel, points, points)) / len(points))

    def _ladders(self) -> F64:
        """The shortest length for each parameter, and the longest."""
        kernel, X = self.landscape.kernel, self.landscape.X
        if kernel.is_stationary:
            X = X - np.median(X, axis=0)
        names = self.landscape.names
        ladder = functools.cache(lambda *read: self._ladder(X[:, read]))
        ends = np.tile(ladder(*range(X.shape[1])), (len(names), 1))
        for prefix, part, columns in kernel.walk(np.arange(X.shape[1])):
            for field in part.declarations:
                if (name := prefix + field) in names:
                    ends[names.index(name)] = ladder(*columns)
                elif each := [k for k in range(len(columns)) if f"{name}[{k}]" in names]:
                    read = X[:, columns]
                    widths = np.where(read.any(axis=0), _rms(read), 1.0)
                    rows = [names.index(f"{name}[{k}]") for k in each]
                    ends[rows] = np.outer(widths[each], self._ladder(read / widths))
        return ends.T

    @np.errstate(all="ignore")
    def _ladder(self, X: F64) -> F64:
        extent = np.float64(_rms(X.ravel()) * math.sqrt(X.shape[1]) or 1.0)
        strips = tiles.spans(len(X), 512)
        gaps = np.hstack([dist(X[self._sample, None], X[None, rows], extent) for rows in strips])
        nearest = np.median(np.where(gaps > 0, gaps, np.inf).min(axis=1))
        return np.array([min(0.7 * nearest, 0.3) * extent, 6 * extent])


def _rms(values: F64) -> F64:
    """The root mean square of a vector or of each column, at any scale."""
    return np.asarray(np.hypot.reduce(np.abs(values), axis=0) / math.sqrt(len(values)))
