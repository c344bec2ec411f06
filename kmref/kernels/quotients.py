"""Derivatives by the points as limits of difference quotients, for the pairs that no rule settles.

That is where a step has a kink, such as the edge of a compact kernel, or r² log r at 0. It uses
only the kernel's values. Steps of both signs and three sizes must agree, which is a test and not a
proof, but a severe one: they are from 2⁻⁸⁵ to 2⁻²⁷³⁰ of the smallest length in sight.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from flint import arb

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import Kernel, balls
from kmref.kernels.scales import natural_lengths
from kmref.runtime.errors import PrecisionError

_STEPS = (1, 1), (-3, 1), (1, -2), (-2, -3)  # of x and of z
_MARGIN = 1024  # the limit may lie beyond all the quotients, by some multiple of their spread


def _quotients(kernel: Kernel, x: F64, z: F64, order: int, h: arb) -> Ball:
    """Balls that hold the quotient for each of the steps, with the shape of the derivative."""
    moves, k, found = Ball.exact(np.eye(len(x) + 1, len(x), -1)), balls.in_balls(kernel), []
    for s, t in ((Ball(a * h), Ball(b * h)) for a, b in _STEPS):
        xs, zs = Ball.exact(x) + s * moves, Ball.exact(z) + t * moves[: 1 if order == 1 else None]
        K = Ball(np.broadcast_to(k(xs[:, None], zs[None]).entries, (len(xs), len(zs))))
        slopes = (K[1:] - K[:1]) / s
        found.append(slopes.T if order == 1 else (slopes[:, 1:] - slopes[:, :1]) / t)
    hull = reduce(lambda a, b: a.map(arb.union, b), found)
    return hull.map(lambda ball: arb(ball.mid(), _MARGIN * ball.rad()))


def limit(
    kernel: Kernel, x: F64, z: F64, order: int, settle: Callable[[Ball], F64] | None
) -> F64 | None:
    """The derivative at one pair, or None if the quotients do not close in on one.

    Without `settle`, which rounds them, it stops as soon as they are seen to close in.
    """
    if order == 2 and limit(kernel, x, z, 1, None) is None:
        return None
    sizes = np.abs(np.hstack([x, z, x - z, 1, *map(np.ravel, natural_lengths(kernel))]))
    least, *_, most = np.sort(np.frexp(sizes[sizes > 0])[1]).repeat(2).tolist()
    before = arb.pos_inf()
    for bits in PRECISIONS[2:]:
        with working_precision(bits + 4 * (most - least)), np.errstate(all="ignore"):
            found = _quotients(kernel, x, z, order, arb(2) ** (least - bits // 6))
            spread = found.map(arb.rad).entries.sum()
            if not spread <= before / 2:
                return None
            if not settle and before.is_finite():
                return found.midpoint()
            if settle and not np.isnan(value := settle(found)).any():
                return value
            before = spread
    raise PrecisionError(
        f"{kernel} is too rough at x = {x}, z = {z} for any precision to find its derivative"
    )
