"""A plane wave, cos(2π Σₖ (xₖ − zₖ)/pₖ), which keeps its digits at any distance from 0.

Each point's phase is found once, in turns and to twice the precision of a double.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from flint import arb

from kmref.arithmetic import distances, spread
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.compensated import two_sum
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.elementary import cos_and_sin
from kmref.arithmetic.geometry import by_lengthscale, sin_pi
from kmref.arithmetic.primitive import Form, R, Unary, function, fused, total
from kmref.arithmetic.rounding import Tier
from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled, fma

_cos_pi: Unary = function(
    Form("cos_pi(t)"),
    lambda t: np.cos(np.pi * t),
    arb.cos_pi,
    (lambda y, t: -np.pi * np.sin(np.pi * t),),
)


@compiled
def _sum_turns(remainders: F64, periods: F64, heads: Written[F64], tails: Written[F64]) -> None:
    for i in range(len(remainders)):
        head = tail = 0.0
        for k in range(len(periods)):
            share = remainders[i, k] / periods[k]
            head, lost = two_sum(head, share)
            head -= np.rint(head)
            tail += lost + fma(-share, periods[k], remainders[i, k]) / periods[k]
        heads[i] = (head + 6) - 6  # a multiple of 2⁻⁵⁰, so that differences are exact
        tails[i] = tail + (head - heads[i])


@compiled
def _cos_turns(heads: F64, tails: F64, out: Written[F64]) -> None:
    for i in range(len(heads)):
        quarters = np.rint(4 * heads[i])
        cosine, sine = cos_and_sin(2 * np.pi * ((heads[i] - quarters / 4) + tails[i]))
        value = -sine if np.int32(quarters) & 1 else cosine
        out[i] = (-value if np.int32(quarters) & 2 else value) + 0.0


def _phase(x: F64, period: F64) -> tuple[F64, F64]:
    heads, tails, d = np.empty(x.shape[:-1]), np.empty(x.shape[:-1]), x.shape[-1]
    remainders = np.fmod(x, period).reshape(-1, d)  # exact
    _sum_turns(remainders, period * np.ones(d), heads.ravel(), tails.ravel())
    return heads, tails


def _wave(x: F64, z: F64, period: F64, lag: float = 0.0) -> F64:
    """With a `lag` of a quarter turn it is the sine."""
    (a, small_a), (b, small_b) = _phase(x, period), _phase(z, period)
    out = np.empty(np.broadcast(a, b).shape)
    _cos_turns((a - lag - b).ravel(), (small_a - small_b).ravel(), out.ravel())
    return out


def _turns(x: F64, z: F64, period: F64) -> F64:
    each = np.broadcast_to(period, x.shape[-1])
    return np.asarray(sum((x[..., k] - z[..., k]) / p for k, p in enumerate(each)))


def _dual_wave(x: Dual, z: Dual, period: Dual) -> Dual:
    moved = x.slopes or z.slopes
    turns = total((x - z) / period) if moved else by_lengthscale(_turns, 1, x, z, period)
    values = x.value, z.value, period.value
    return Dual.chain(_wave(*values), (turns, lambda: -2 * np.pi * _wave(*values, lag=0.25)))


def _bounded_wave(x: Bounded, z: Bounded, period: Bounded, lag: float = 0.0) -> Bounded:
    rounding, d, values = x.rounding, x.value.shape[-1], (x.value, z.value, period.value)
    # On its way to an angle, a coordinate is rounded about four times.
    turns: F64 = 4 * np.add(*((p.error / period.value * np.ones(d)).sum(axis=-1) for p in (x, z)))
    value, own = _wave(*values, lag), 0.0
    if rounding.tier is not Tier.FORWARD:  # sound code may expand cos(a − b)
        turns, own = (
            turns + (rounding.summing(d) + spread.stretched(period)) * distances.l1dist(*values),
            1.0,
        )
    if rounding.tier is Tier.UNSTABLE:  # on a line, the gap may be the root of x² + z² − 2xz
        sizes = sum(np.square(p.error / period.value / rounding.u).sum(axis=-1) for p in (x, z))
        slack = 2 * rounding.summing(d) * sizes + rounding.tiny
        turns = turns + (d == 1) * slack / np.maximum(distances.l1dist(*values), np.sqrt(slack))
    angle = 2 * np.pi * (turns + 16 * d * d * rounding.u**2)
    error = angle * (np.abs(_wave(*values, 0.25 - lag)) + angle / 2)
    return Bounded(value, error + 4 * rounding.u * np.maximum(np.abs(value), own), rounding)


@fused(
    Form("wave(x, z, period)", (0, 0, 0), (0, 1, 2), ("translation",), per_column=True),
    _wave,
    dual=_dual_wave,
    bounded=_bounded_wave,
)
def wave(x: R, z: R, period: R) -> R:
    """cos(2π Σₖ (xₖ − zₖ)/pₖ)"""
    return _cos_pi(2 * total((x - z) / period))


@fused(
    replace(wave.form, text="wave_sine(x, z, period)"),  # type: ignore[attr-defined]
    partial(_wave, lag=0.25),
    bounded=partial(_bounded_wave, lag=0.25),
)
def wave_sine(x: R, z: R, period: R) -> R:
    """sin(2π Σₖ (xₖ − zₖ)/pₖ)"""
    return sin_pi(2 * total((x - z) / period))
