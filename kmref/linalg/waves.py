"""cos(ω·x + b) and sin(ω·x + b) for every point and frequency: fast, and right at any offset.

A rounded ω·x is off by about u·Σ|ωₖxₖ|, which ruins the wave for timestamps and for the huge
frequencies of a rough kernel. So the points are measured from a nearby origin, and any angle that
is still large is reduced exactly.
"""

import cmath

import numpy as np

from kmref.arithmetic.compensated import two_product
from kmref.arithmetic.elementary import cos_and_sin
from kmref.kernels.tiles import spans
from kmref.runtime.arrays import F64, Index
from kmref.runtime.compiled import Written, compiled
from kmref.runtime.errors import PrecisionError
from kmref.runtime.threads import parallel

_LARGE_ANGLE = 2.0**15  # below it, plain arithmetic is within (d + 3)·4e-12
_JOB = 2**18  # angles
_WIDTH = 2048


def cosines_and_sines(X: F64, omega: F64, phases: F64, amplitude: float, columns: int) -> F64:
    """amplitude · [cos(Xωᵀ + b), sin(Xωᵀ + b)], cut to its first `columns` columns."""
    result = np.empty((len(X), columns))

    def fill(job: tuple[slice, slice]) -> None:
        rows, band = job
        angles, start = _angles(X[rows], omega[band], sizes[band])
        _write(angles, start + phases[band], amplitude, result[rows], band.start, len(omega))

    sizes, bands = np.abs(omega), spans(len(omega), max(_WIDTH, _JOB // max(len(X), 1)))
    height = _JOB // max(bands[0].stop, X.shape[1]) + 1
    parallel(fill, [(rows, band) for rows in spans(len(X), height) for band in bands])
    return result


@np.errstate(all="ignore")
def _angles(X: F64, omega: F64, sizes: F64) -> tuple[F64, F64]:
    """A matrix and a row whose sum is Xωᵀ, give or take whole turns. `sizes` is |ω|."""

    def too_fast(points: F64) -> Index:
        return np.flatnonzero(~(sizes @ np.abs(points).max(axis=0) <= _LARGE_ANGLE))

    moved, start, fast = X, np.zeros(len(omega)), too_fast(X)
    if len(fast) > len(omega) / 16:
        origin, each = np.median(X, axis=0, keepdims=True), np.arange(len(omega))
        moved, start = X - origin, _reduced(origin, omega, 0 * each, each)
        fast = too_fast(moved)
    angles: F64 = np.dot(moved, omega.T)
    if len(fast):
        rows, among = np.nonzero(~(np.abs(moved) @ sizes[fast].T <= _LARGE_ANGLE))
        angles[rows, fast[among]] = _reduced(X, omega, rows, fast[among]) - start[fast[among]]
    return angles, start


def _reduced(X: F64, omega: F64, rows: Index, columns: Index) -> F64:
    """X[rows]·ω[columns] modulo 2π, pair by pair."""
    angles = np.empty(len(rows))
    _reduce(X, omega, rows, columns, angles)
    if np.isnan(angles).any():
        raise PrecisionError("X: a frequency times a coordinate overflows float64; rescale X")
    return angles


@compiled
def _reduce(X: F64, omega: F64, rows: Index, columns: Index, out: Written[F64]) -> None:
    """Two doubles hold each product exactly, and the C library reduces any double exactly."""
    for pair in range(len(out)):
        turn = 1 + 0j
        for k in range(X.shape[1]):
            for part in two_product(X[rows[pair], k], omega[columns[pair], k]):
                turn *= complex(np.cos(part), np.sin(part))
        out[pair] = cmath.phase(turn)


@compiled
def _write(
    angles: F64, start: F64, amplitude: float, out: Written[F64], left: int, count: int
) -> None:
    """The cosines go to the columns from `left`, and the sines that fit `count` columns later."""
    for i in range(len(angles)):
        cosines, sines = out[i, left:], out[i, count + left :]
        both = min(len(start), len(sines))
        for j in range(both):
            cosine, sine = cos_and_sin(angles[i, j] + start[j])
            cosines[j], sines[j] = amplitude * cosine, amplitude * sine
        alone, rest, shift = cosines[both:], angles[i, both:], start[both:]
        for j in range(len(rest)):
            alone[j] = amplitude * cos_and_sin(rest[j] + shift[j])[0]
