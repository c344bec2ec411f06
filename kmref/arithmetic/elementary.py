"""exp, log, powers, sin, cos, atan2 and sqrt of float64 arrays, as compiled loops.

NumPy takes most of these one number at a time. Each function here reduces its argument to a short
interval, sums a Taylor series, and chooses between values without a jump, so that the compiler
takes several numbers at once.
"""

import math
from collections.abc import Callable

import numpy as np

from kmref.arithmetic.compensated import two_product, two_sum
from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled, fma, muladd

# Each constant is the sum of its parts, the largest first.
_LOG_2 = 0.6931471803691238, 1.9082149292705877e-10  # the first has 32 bits: multiples are exact
_HALF_PI = 1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33

# The series, from the highest power down, without the leading terms that are written out below.
_EXP = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(9, 1, -1))
_ATANH = tuple(1 / (2 * k + 1) for k in range(12, 0, -1))
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(24, 0, -1))

_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which the low bits then hold
_LARGE_ANGLE = 2.0**30  # beyond it, three parts of π/2 are too few


def series(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule in x⁴, whose four terms at a time need not wait for each other (Estrin)."""
    square = x * x
    total = _cubic(coefficients, 0, x)
    for k in range(4, len(coefficients), 4):
        total = muladd(total, square * square, _cubic(coefficients, k, x))
    return total


def _cubic(c: tuple[float, ...], k: int, x: float) -> float:
    return muladd(muladd(c[k], x, c[k + 1]), x * x, muladd(c[k + 2], x, c[k + 3]))


def _bits(x: float) -> np.int64:
    return np.float64(x).view(np.int64)


def _two_to(k: np.int64) -> float:
    return np.int64((k + 1023) << 52).view(np.float64)


def _exp_parts(x: float) -> tuple[float, np.int64]:
    """eˣ = 2ᵏeʳ, for x = k log 2 + r. This gives eʳ − 1, and an integer whose low bits hold k."""
    rounded = muladd(x, 1 / _LOG_2[0], _ROUNDER)
    k = rounded - _ROUNDER
    head, tail = muladd(k, -_LOG_2[0], x), k * -_LOG_2[1]  # the head is exact
    r = head + tail
    return head + muladd(r * r, series(_EXP, r), tail), _bits(rounded)


def decay(x: float) -> float:
    """eˣ for x ≤ 0, inside a compiled loop. At −∞ it skips the underflow, which is slow."""
    y, whole = _exp_parts(x)
    return ((1 + y) * _two_to(whole + 64) if x > -746.0 else 0.0) * 2.0**-64


def _exp(x: float) -> float:
    x = -746.0 if x < -746.0 else x  # these give 0 and infinity, and let NaN through
    y, whole = _exp_parts(710.0 if x > 710.0 else x)
    half = whole >> 1  # 2ᵏ may be out of range where the result is not, so it comes in two halves
    return (1 + y) * _two_to(half) * _two_to(whole - half)


def _tanh(x: float) -> float:
    """m/(m + 2), for m = exp(2|x|) − 1. From |x| = 20 it rounds to 1."""
    y, whole = _exp_parts(40.0 if abs(x) > 20 else 2 * abs(x))
    m = muladd(y, _two_to(whole), _two_to(whole) - 1)
    return math.copysign(m / (m + 2), x) if abs(x) < math.inf else math.nan


def _log_parts(x: float, lost: float) -> tuple[float, float]:
    """log x + lost = k log 2 + 2 atanh(s) + lost, for x = 2ᵏ(1 + f) and s = f/(2 + f).

    The first part is exact, and the second is under 0.35.
    """
    subnormal = x < 2.0**-1022
    bits = _bits(x * 2.0**54 if subnormal else x)
    k = (bits - _bits(math.sqrt(0.5))) >> 52
    f = np.int64(bits - (k << 52)).view(np.float64) - 1
    s, doublings = f / (2 + f), float(np.int32(k)) - (54.0 if subnormal else 0.0)
    # Since 2s = f − sf, only small terms are rounded.
    small, half_square = muladd(doublings, _LOG_2[1], lost), f * f / 2
    small = muladd(s, muladd(2 * s * s, series(_ATANH, s * s), half_square), small)
    return doublings * _LOG_2[0], f - (half_square - small)


def _log(x: float, lost: float) -> float:
    head, tail = _log_parts(x, lost)
    return head + tail if 0 < x < math.inf else -math.inf if x == 0 else math.nan


def _power(x: float, a: float) -> float:
    """exp(a log x), with what that product rounds away put back."""
    head, tail = _log_parts(x, 0.0)
    large, error = two_product(a, head)
    exponent, rest = two_sum(large, a * tail)
    y = _exp(exponent) * (1 + (error + rest))
    return y if 0 < x < math.inf else 0.0 if x == 0 and a > 0 else math.nan


def cos_and_sin(x: float) -> tuple[float, float]:
    """Both, for |x| ≤ 2³⁰, from x = kπ/2 + r. It is for use inside a compiled loop."""
    rounded = muladd(x, 1 / _HALF_PI[0], _ROUNDER)
    k, quarter = rounded - _ROUNDER, _bits(rounded)
    middle, error = two_product(k, -_HALF_PI[1])
    r, tail = two_sum(fma(k, -_HALF_PI[0], x), middle)  # the fma is exact
    tail += muladd(k, -_HALF_PI[2], error)
    square = r * r
    sine = r + muladd(r * square, series(_SIN, square), tail)
    cosine = 1 + muladd(square, muladd(square, series(_COS, square), -0.5), -r * tail)
    cosine, sine = (-sine, cosine) if quarter & 1 else (cosine, sine)
    return (-cosine, -sine) if quarter & 2 else (cosine, sine)


def angle_of(y: float, x: float) -> float:
    """Turn (x, |y|) back by 0, π/4 or π/2, until its slope t is within ±1/2. For a loop."""
    height = abs(y)
    flat, steep = 2 * height <= x, height > 2 * x
    top = height if flat else -x if steep else height - x  # the difference is exact
    bottom = x if flat else height if steep else height + x
    turn = 0.0 if flat else 1.0 if steep else 0.5
    t = 0.0 if top == 0 else top / bottom
    rest = t + muladd(t * t * t, series(_ATAN, t * t), turn * _HALF_PI[1])
    angle = math.copysign(muladd(turn, _HALF_PI[0], rest), y)
    return angle if x >= 0 and height + x < math.inf else math.nan


@compiled
def _each_exp(x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = _exp(x[i])


@compiled
def _each_log1p(x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        rounded = 1 + x[i]
        out[i] = _log(rounded, (x[i] - (rounded - 1)) / rounded)


@compiled
def _each_tanh(x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = _tanh(x[i])


@compiled
def _each_log(x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = _log(x[i], 0.0)


@compiled
def _each_power(x: F64, a: float, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = _power(x[i], a)


@compiled
def _each_sqrt(x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = np.sqrt(x[i])


@compiled
def _each_wave(x: F64, sine: bool, out: Written[F64]) -> None:
    large = False
    for i in range(len(x)):
        both = cos_and_sin(x[i])
        out[i] = both[1] if sine else both[0]
        large |= abs(x[i]) > _LARGE_ANGLE
    for i in range(len(x) if large else 0):
        if abs(x[i]) > _LARGE_ANGLE:  # the C library reduces any double exactly
            out[i] = np.sin(x[i]) if sine else np.cos(x[i])


@compiled
def _each_atan2(y: F64, x: F64, out: Written[F64]) -> None:
    for i in range(len(x)):
        out[i] = angle_of(y[i], x[i])


def _mapped(loop: Callable[..., None], x: F64, *rest: object) -> F64:
    x = np.asarray(x, dtype=np.float64)
    out = np.empty(x.shape)
    loop(x.ravel(), *rest, out.ravel())
    return out


def exp(x: F64) -> F64:
    """eˣ, within 1 ulp."""
    return _mapped(_each_exp, x)


def log1p(x: F64) -> F64:
    """log(1 + x), within 1 ulp. It is NaN at infinity: what overflowed had a modest logarithm."""
    return _mapped(_each_log1p, x)


def log(x: F64) -> F64:
    """log x, within 1 ulp. It is NaN at infinity too."""
    return _mapped(_each_log, x)


def power(x: F64, a: F64) -> F64:
    """xᵃ for x ≥ 0, within 3 + |a| ulp. It is NaN where x has overflowed."""
    if np.ndim(a) or not 0 < a < 64:
        return np.where((x >= 0) & (x < np.inf) & np.isfinite(a), np.abs(x) ** a, np.nan)
    return _mapped(_each_power, x, float(a))


def tanh(x: F64) -> F64:
    """tanh x, within 3 ulp. It is NaN at infinity: a sum that overflowed may have lost its sign."""
    return _mapped(_each_tanh, x)


def pow1p(x: F64, a: F64) -> F64:
    """(1 + x)ᵃ. Forming 1 + x would lose a·u, which is everything at a = 1e16."""
    return exp(a * log1p(x))


def sqrt(x: F64) -> F64:
    """√x, correctly rounded."""
    return _mapped(_each_sqrt, x)


def sin(x: F64) -> F64:
    """sin x, within 1.5 ulp. Past |x| = 2³⁰ it is the C library's."""
    return _mapped(_each_wave, x, True)


def cos(x: F64) -> F64:
    """cos x, within 1.5 ulp. Past |x| = 2³⁰ it is the C library's."""
    return _mapped(_each_wave, x, False)


def atan2(y: F64, x: F64) -> F64:
    """The angle of (x, y) for x ≥ 0, within 2 ulp. It is NaN where |x| + |y| overflows."""
    y, x = np.broadcast_arrays(y, np.asarray(x, dtype=np.float64))
    return _mapped(_each_atan2, y, x.ravel())
