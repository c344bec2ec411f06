"""The partial derivatives of each primitive, as formulas. `calculus` gets all the rest from them.

A rule is called with the result y and the arguments, and gives a derivative for each of the first
few. Where a primitive sums over coordinates, that is a vector. A `fused` primitive needs no rule,
and one with neither is differentiated by difference quotients, slowly.
"""

import operator
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import angles, careful, distances, geometry, normalizing
from kmref.arithmetic.arcs import ARCS
from kmref.arithmetic.bessel import bessel_correlation, bessel_curvature, bessel_slope
from kmref.arithmetic.coordinates import product
from kmref.arithmetic.functions import (
    cos,
    exp,
    log,
    log1p,
    pi,
    pow1p,
    real_power,
    sin,
    sqrt,
    tanh,
    times_pi,
)
from kmref.arithmetic.number import power
from kmref.arithmetic.primitive import Form, R, fused, total
from kmref.arithmetic.symbol import Symbol
from kmref.arithmetic.waves import wave, wave_sine

Slope: TypeAlias = Symbol | int


@fused(
    Form("sine_of_gap(a, b, p)"),
    distances.sine_of_gap,
    bounded=lambda a, b, p: sin(times_pi(2 * (a - b) / p)),
)
def _sine(a: R, b: R, p: R) -> R:
    """sin(2π(a − b)/p), which keeps its digits however many periods lie between."""
    return geometry.sin_pi(2 * (a - b) / p)


@fused(Form("sech_squared(t)"), lambda t: np.cosh(t) ** -2.0)
def _sech_squared(t: R) -> R:
    """1 − tanh²t, which as such would cancel in the tails."""
    decay = exp(-2 * abs(t))
    return 4 * decay / (1 + decay) ** 2


def _opposite(by_x: Symbol) -> tuple[Symbol, Symbol]:
    """The derivatives of a function of x − z."""
    return by_x, -by_x


def _by_sides(y: Symbol, gap: Symbol, cogap: Symbol) -> tuple[Symbol, Symbol]:
    tangent, whole = sqrt(gap) / sqrt(cogap), pi * (gap + cogap)
    return 1 / (tangent * whole), -tangent / whole


SLOPES: dict[object, Callable[..., tuple[Slope, ...]]] = {
    operator.add: lambda y, a, b: (1, 1),
    operator.sub: lambda y, a, b: (1, -1),
    operator.mul: lambda y, a, b: (b, a),
    operator.truediv: lambda y, a, b: (1 / b, -y / b),
    operator.neg: lambda y, t: (-1,),
    power: lambda y, t, q: (q * t ** (q - 1),),
    real_power: lambda y, t, a: (a * real_power(t, a - 1), y * log(t)),
    pow1p: lambda y, t, a: (a * y / (1 + t), y * log1p(t)),
    exp: lambda y, t: (y,),
    log: lambda y, t: (1 / t,),
    log1p: lambda y, t: (1 / (1 + t),),
    sin: lambda y, t: (cos(t),),
    cos: lambda y, t: (-sin(t),),
    tanh: lambda y, t: (_sech_squared(t),),
    times_pi: lambda y, t: (pi,),
    bessel_correlation: lambda y, s, order: (bessel_slope(s, order),),
    bessel_slope: lambda y, s, order: (bessel_curvature(s, order),),
    # Over the coordinates
    total: lambda y, v: (1,),
    product: lambda y, v: (y / v,),
    geometry.dot: lambda y, x, z: (z, x),
    geometry.sqdist: lambda y, x, z, length: _opposite(2 / length**2 * (x - z)),
    geometry.l1dist: lambda y, x, z, length: _opposite((x - z) / abs(x - z) / length),
    geometry.sqsine: lambda y, x, z, length, p: _opposite(pi / (p * length**2) * _sine(x, z, p)),
    _sine: lambda y, a, b, p: _opposite(2 * pi / p * (1 - 2 * _sine(a, b, 2 * p) ** 2)),
    wave: lambda y, x, z, p: _opposite(-2 * pi / p * wave_sine(x, z, p)),
    wave_sine: lambda y, x, z, p: _opposite(2 * pi / p * wave(x, z, p)),
    normalizing.normalized: lambda y, xz, xx, zz, x, z: (
        1 / (sqrt(xx) * sqrt(zz)),
        y / xx / -2,
        y / zz / -2,
    ),
    # Those of the built-in formulas. A second argument that repeats the first has no share.
    careful.quotient: lambda y, a, b: (1 / b, -y / b),
    careful.marked: lambda y, t, size, tier: (1,),
    careful.geometric_mean: lambda y, a, b: (y / a / 2, y / b / 2),
    careful.root_difference: lambda y, a, b: (1 / sqrt(a) / 2, 1 / sqrt(b) / -2),
    angles.atan2: lambda y, a, b: (b / (a**2 + b**2), -a / (a**2 + b**2)),
    angles.over_pi: lambda y, t: (1 / pi,),
    angles.turns: _by_sides,
    angles.bulge: lambda y, t: (pi * t * sin(pi * t),),
    angles.rectified: lambda y, gap, cogap, t: (angles.turns(cogap, gap),),
    ARCS[0]: lambda y, c, ss: (1 / (pi * sqrt(ss)),),
    ARCS[1]: lambda y, c, ss: (ARCS[0](c, ss),),
    ARCS[2]: lambda y, c, ss: (4 * ARCS[1](c, ss),),
    _sech_squared: lambda y, t: (-2 * y * tanh(t),),
}

# These are differentiated through other primitives, as the `fused` ones are.
DEFINITIONS: dict[object, Callable[..., Symbol]] = {
    geometry.cosine: lambda x, z: normalizing.normalize(geometry.dot, x, z),
    angles.sqsin: lambda x, z: 1 - geometry.cosine(x, z) ** 2,
}

# Each primitive that is a root, with its square. At 0 it has a kink, which the formula may mend.
SQUARES: dict[object, Callable[..., Symbol]] = {
    sqrt: lambda t: t,
    operator.abs: lambda t: t**2,
    geometry.dist: geometry.sqdist,
}
