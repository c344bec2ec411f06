"""A floor under the allowance that costs about one more evaluation of the kernel, not twenty.

An entry within its floor is within its allowance, so it needs no more work. The floor keeps two
terms of the analysis in `Bounded`, and drops the rest, which are not negative. The formula's steps
are taken a second time, with each distance or dot product moved by the least that rounding could
move it. And the roundings of the last steps are counted, since each is a share of the value.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kmref.arithmetic import F64, cosine, dist, dot, l1dist, power, sqdist, sqsine, total
from kmref.arithmetic.primitive import Primitive
from kmref.arithmetic.rounding import Rounding
from kmref.arithmetic.trace import call
from kmref.kernels import Kernel, tiles
from kmref.kernels.scales import value_scales
from kmref.runtime.validation import all_finite

# The allowance is itself computed in float64, where a step of a few units is partly rounded away.
_SHARE = 0.5
# Of √(k(x, x) k(z, z)). An entry that needs more may be one that cannot be judged.
_MOST = 2.0**-6


class _Twice(NamedTuple):
    value: F64
    moved: F64
    roundings: float = 0


def _moved(step: Callable[..., Any], value: F64, inputs: list[Any], rounding: Rounding) -> F64:
    """A sum over the coordinates, with its least error. Each way raises a typical kernel."""
    d: int = inputs[0].shape[-1]
    g = min(rounding.summing(d), 1.0)
    if step is dot:
        moved: F64 = value + dot(g * np.abs(inputs[0]), np.abs(inputs[1]))
        return moved
    if step is cosine:
        return np.asarray(value + (2 * g * np.abs(value) + 2 * rounding.u))
    return value * (1 - (d * rounding.u_sum if step is total else g / 2 if step is dist else g))


def _roundings(step: Callable[..., Any], inputs: tuple[Any, ...]) -> float:
    if isinstance(step, Primitive):
        return step.form.roundings
    counts: list[float] = [each.roundings for each in inputs if isinstance(each, _Twice)]
    if step is power:
        return float(inputs[1] * (counts[0] + 1) - 1)
    if step in (operator.mul, operator.truediv):
        return sum(counts) + 1
    return min(counts) + (step in (operator.add, operator.sub))


def _twice(kernel: Kernel, x: F64, z: F64, rounding: Rounding) -> _Twice:
    def rule(step: Callable[..., Any], *inputs: Any) -> Any:
        if step is call:
            return call(*inputs)
        values = [each.value if isinstance(each, _Twice) else each for each in inputs]
        moved = [each.moved if isinstance(each, _Twice) else each for each in inputs]
        value = step(*values)
        if step in (dot, cosine, sqdist, dist, l1dist, sqsine, total):
            return _Twice(value, _moved(step, value, values, rounding))
        same = all(map(operator.is_, values, moved))
        return _Twice(value, value if same else step(*moved), _roundings(step, inputs))

    def inner(part: Kernel, a: _Twice, b: _Twice) -> _Twice:
        return part.analyse(a, b, rule, lambda value: _Twice(value, value), inner)

    return inner(kernel, _Twice(x, x), _Twice(z, z))


@np.errstate(all="ignore")
def truth_and_floor(
    kernel: Kernel, X: F64, Z: F64, rounding: Rounding, whole: tuple[F64, F64] | None = None
) -> tuple[F64, F64]:
    """`tiles.block(kernel, X, Z, whole)`, and at most `matrix_bound(kernel, X, Z, rounding)`."""
    found = _twice(kernel, X[:, None], Z[None], rounding)
    true, floor = np.broadcast_to(found.value, (len(X), len(Z))), np.empty((len(X), len(Z)))
    np.abs(np.subtract(found.moved, true, out=floor), out=floor)
    if not all_finite(floor) or kernel.is_watched:
        plain, true = true, tiles.block(kernel, X, Z, whole)
        floor[~(np.isfinite(floor) & (plain == true))] = np.nan  # which passes nothing
    own = np.abs(true)
    own *= min(found.roundings * rounding.u, _MOST) + rounding.u / _SHARE
    floor += own
    floor *= _SHARE
    left, right = value_scales(kernel, X, Z)[:, None], value_scales(kernel, Z, X)[:, None]
    if not floor.max() <= _MOST * left.min() * right.min():
        np.minimum(floor, _MOST * left * right.T, out=floor)
    floor += rounding.tiny
    return true, floor
