"""The likelihood has a narrow hill for each harmonic of a period, which no ladder would hit."""

import contextlib

import numpy as np

from kmref.kernels import Kernel, tiles
from kmref.kernels.units import by_length
from kmref.runtime.arrays import F64

_OVERSAMPLING = 8  # frequencies for each cycle over the whole extent
_PEAKS = 3


def periodic_parameters(kernel: Kernel, dims: int) -> list[str]:
    """The lengths θ of a part of the kernel that is greater a whole θ away than half of θ away."""
    found = []
    for prefix, part, columns in kernel.walk(np.arange(dims)):
        for field, value in part.parameters.items() if part.is_stationary else ():
            own = field.partition("[")[0] in part.declarations
            if own and by_length(part).exponents[field] == 1:
                along = np.outer([0.5, 1], np.eye(1, len(columns)) * value)
                with contextlib.suppress(ValueError):  # it may have no value there
                    half, whole = part(along, 0 * along[:1])
                    found += [prefix + field] if whole > half else []
    return found


@np.errstate(all="ignore")
def likely_periods(X: F64, y: F64) -> list[float]:
    """The highest peaks of the periodogram of y, less its trend, along any column of X.

    Twice the first is there too, since a second harmonic may be stronger than the first.
    """
    peaks: list[tuple[float, float]] = []
    for x in X.T:
        if (extent := np.ptp(x)) == 0 or len(x) < 5 or not y.any():
            continue
        t = (x - x.min()) / extent
        trend = np.vander(t, 3)
        rest = y.reshape(len(y), -1) / np.abs(y).max()
        rest = rest - trend @ np.linalg.lstsq(trend, rest)[0]
        cycles = np.arange(1, len(x) / 2, 1 / _OVERSAMPLING)
        power = np.concatenate(
            [
                np.abs(np.exp(2j * np.pi * np.outer(cycles[part], t)) @ rest).sum(axis=1)
                for part in tiles.spans(len(cycles), 64)
            ]
        )
        tops = (power >= np.roll(power, 1)) & (power >= np.roll(power, -1))
        peaks += zip(power[tops].tolist(), (extent / cycles[tops]).tolist(), strict=True)
    periods = [period for _, period in sorted(peaks, reverse=True)[:_PEAKS]]
    return periods + [2 * period for period in periods[:1]]
