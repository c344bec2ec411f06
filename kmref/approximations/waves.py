"""cos(ω·x + b) and sin(ω·x + b) for every point and frequency: fast, and right at any offset.

A rounded ω·x is off by about u·Σ|ωₖxₖ|, which ruins the wave for timestamps and for the huge
frequencies of a rough kernel. So the points are measured from a nearby origin, and any angle that
is still large is reduced exactly.
"""

import functools

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels.tiles import spans
from kmref.runtime.arrays import Index
from kmref.runtime.errors import PrecisionError
from kmref.runtime.threads import parallel

_LARGE_ANGLE = 2.0**15  # below it, plain arithmetic is within (d + 3)·4e-12
_STEPS = 2**14  # round the circle, so that two terms of Taylor's series leave under 6e-17
_STEP = 2 * np.pi / _STEPS
_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which the low bits then hold
_FEW = 1024  # so few that one call of the C library is quicker than many passes
_TILE = 2**15
_JOB = 2**18
_WIDTH = 2048


def _halves(a: F64) -> tuple[F64, F64]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    spread = a * (2**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def _exact_product(a: F64, b: F64) -> tuple[F64, F64]:
    """Dekker's product: two doubles whose sum is a·b."""
    (a, a_exponent), (b, b_exponent) = np.frexp(a), np.frexp(b)
    (a1, a2), (b1, b2), high = _halves(a), _halves(b), a * b
    low = a1 * b1 - high + a1 * b2 + a2 * b1 + a2 * b2
    return np.ldexp(high, a_exponent + b_exponent), np.ldexp(low, a_exponent + b_exponent)


def _reduced_angles(x: F64, omega: F64) -> F64:
    """ω·x modulo 2π along the last axis. The C library reduces any double exactly."""
    high, low = _exact_product(x, omega)
    if not np.isfinite(high).all():
        raise PrecisionError("X: a frequency times a coordinate overflows float64; rescale X")
    return np.asarray(np.angle((np.exp(1j * high) * np.exp(1j * low)).prod(axis=-1)))


@functools.cache
def _table() -> tuple[F64, F64]:
    angles = np.fft.fftfreq(_STEPS) * (2 * np.pi)
    return np.cos(angles), np.sin(angles)


def _fill(steps: F64, amplitude: float, cosines: F64, sines: F64) -> None:
    """cos(a + h) and sin(a + h) by the addition formulas, with a from a table and h tiny.

    NumPy's float64 cosine takes one number at a time. These passes are all vectorised.
    """
    count = sines.shape[1]
    if steps.size <= _FEW:
        steps *= _STEP
        cosines[:], sines[:] = amplitude * np.cos(steps), amplitude * np.sin(steps[:, :count])
        return
    whole = steps + _ROUNDER
    index = whole.view(np.int64) & (_STEPS - 1)
    whole -= _ROUNDER
    h = np.subtract(steps, whole, out=steps)
    cos_h = np.multiply(h, h, out=whole)
    sin_h = cos_h * (-amplitude * _STEP**3 / 6)
    sin_h += amplitude * _STEP
    sin_h *= h
    cos_h *= -amplitude * _STEP**2 / 2
    cos_h += amplitude
    cos_a, sin_a = _table()[0].take(index, out=h, mode="clip"), _table()[1].take(index, mode="clip")
    if count:
        np.add((sin_a * cos_h)[:, :count], (cos_a * sin_h)[:, :count], out=sines)
    cos_a *= cos_h
    sin_a *= sin_h
    np.subtract(cos_a, sin_a, out=cosines)


class _Band:
    """Some of the frequencies, ready for any number of blocks of points."""

    def __init__(self, omega: F64, phases: F64) -> None:
        self.omega, self.phases = omega, phases
        self.sizes, self.rates = np.abs(omega), omega / _STEP

    def _too_fast(self, X: F64) -> Index:
        return np.flatnonzero(~(self.sizes @ np.abs(X).max(axis=0) <= _LARGE_ANGLE))

    @np.errstate(all="ignore")
    def steps(self, X: F64) -> F64:
        """Xωᵀ + b, give or take whole turns, in steps of the table."""
        moved, start, fast = X, self.phases, self._too_fast(X)
        if len(fast) > len(self.omega) / 16:
            origin = np.median(X, axis=0)
            moved, start = X - origin, start + _reduced_angles(origin, self.omega)
            fast = self._too_fast(moved)
        steps: F64 = np.dot(moved, self.rates.T)
        steps += start / _STEP
        if len(fast):
            i, j = np.nonzero(~(np.abs(moved) @ self.sizes[fast].T <= _LARGE_ANGLE))
            for part in spans(len(i), _TILE // X.shape[1] + 1):
                rows, columns = i[part], fast[j[part]]
                angles = _reduced_angles(X[rows], self.omega[columns])
                steps[rows, columns] = (angles + self.phases[columns]) / _STEP
        return steps


def waves(X: F64, omega: F64, phases: F64, amplitude: float, columns: int) -> F64:
    """amplitude · [cos(Xωᵀ + b), sin(Xωᵀ + b)], cut to its first `columns` columns."""
    result = np.empty((len(X), columns))
    cosines, sines = result[:, : len(omega)], result[:, len(omega) :]

    def fill(job: tuple[slice, slice, _Band]) -> None:
        rows, part, band = job
        steps = band.steps(X[rows])
        for tile in spans(len(steps), max(_TILE // steps.shape[1], 1)):
            _fill(steps[tile], amplitude, cosines[rows, part][tile], sines[rows, part][tile])

    parts = spans(len(omega), max(_WIDTH, _TILE // max(len(X), 1)))
    bands = [(part, _Band(omega[part], phases[part])) for part in parts]
    height = _JOB // max(parts[0].stop, X.shape[1]) + 1
    parallel(fill, [(rows, *band) for rows in spans(len(X), height) for band in bands])
    return result
