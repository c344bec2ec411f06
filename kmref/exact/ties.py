"""Round a value that lies too near the middle of two doubles for any precision to tell the side.

It happens in sums. x·z is often exactly such a tie, and a Gaussian of two far points then adds
something like 10⁻⁴⁰⁰⁰⁰⁰, which a ball around the sum cannot hold. Kept apart, its sign decides.
"""

import functools
from typing import TypeAlias

from flint import arb, ctx

from kmref.arithmetic import F64, Ball
from kmref.kernels import Kernel, Power, Product, Scaled, Sum, balls
from kmref.runtime.errors import PrecisionError

Split: TypeAlias = tuple[arb, arb]


def _times(left: Split, right: Split) -> Split:
    (a, small_a), (b, small_b) = left, right
    return a * b, a * small_b + small_a * b + small_a * small_b


def _split(kernel: Kernel, x: F64, z: F64) -> Split:
    """k(x, z) as the sum of its exact terms and the sum of the rest."""
    match kernel:
        case Sum(left, right):
            (a, small_a), (b, small_b) = _split(left, x, z), _split(right, x, z)
            return a + b, small_a + small_b
        case Product(left, right):
            return _times(_split(left, x, z), _split(right, x, z))
        case Scaled(scale, inner):
            return _times((arb(scale), arb(0)), _split(inner, x, z))
        case Power(inner, exponent):
            return functools.reduce(_times, [_split(inner, x, z)] * exponent, (arb(1), arb(0)))
    value = balls.pairs(kernel, x, z).entries[0]
    return (value, arb(0)) if value.is_exact() else (arb(0), value)


def break_tie(kernel: Kernel, x: F64, z: F64) -> float:
    """k(x, z) correctly rounded, for one row each, or a PrecisionError."""
    main, rest = _split(kernel, x, z)
    nudge = abs(main) * arb(2) ** -(ctx.prec - 64)
    short = main.is_exact() and main.bits() < ctx.prec - 128
    # A nudge below the last bit of `main` crosses no rounding boundary, and nor does a smaller one.
    if short and abs(rest) < nudge and (rest > 0 or rest < 0):
        return float(Ball(main + nudge if rest > 0 else main - nudge).rounded())
    raise PrecisionError(
        f"{ctx.prec} bits cannot decide how {kernel} rounds at x = {x[0]}, z = {z[0]}: "
        f"the value is {(main + rest).str(20)}"
    )
