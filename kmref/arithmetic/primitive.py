"""Dispatch on the arithmetic. A primitive states itself once for each, and is called with any."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from flint import arb

from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.rounding import Rounding
from kmref.runtime.arrays import F64

R = TypeVar("R", F64, Ball, Dual, Bounded)


class Primitive(Protocol):
    def __call__(self, first: R, /, *rest: Any) -> R: ...


def primitive(
    float64: Callable[..., Any],
    ball: Callable[..., Any],
    dual: Callable[..., Any],
    bounded: Callable[..., Any],
) -> Primitive:
    """An operation in all four arithmetics, chosen by the type of its first argument.

    Where float64 cannot deliver an entry, `float64` returns NaN there and never a wrong finite
    number. The driver then computes that entry in balls.
    """
    versions: dict[type, Callable[..., Any]] = {Ball: ball, Dual: dual, Bounded: bounded}

    def call(*arguments: Any) -> Any:
        return versions.get(type(arguments[0]), float64)(*arguments)

    return call


total = primitive(partial(np.sum, axis=-1), Ball.total, Dual.total, Bounded.total)


def function(
    float64: Callable[..., F64],
    ball: Callable[..., arb],
    slopes: tuple[Callable[..., F64], ...],
    roundoff: Callable[..., F64] = lambda rounding, y, *arguments: 4 * rounding.u * np.abs(y),
    *,
    least: float = -np.inf,
    monotone: bool = True,
) -> Primitive:
    """An entrywise function y = f(x, ...), defined for x ≥ `least`.

    `slopes` holds its partial derivatives, each called as (y, x, ...). `roundoff` is the error of
    a sound implementation on exact arguments, called as (rounding, y, x, ...). A function that is
    not monotone must have a slope of at most 1.
    """

    def on_balls(first: Ball, *rest: Ball) -> Ball:
        return first.map(ball, *rest)

    def on_duals(*arguments: Dual) -> Dual:
        values = [argument.value for argument in arguments]
        y = float64(*values)
        partials = (partial(slope, y, *values) for slope in slopes)
        return Dual.chain(y, *zip(arguments, partials, strict=False))

    def clipped(x: F64, *rest: F64) -> F64:
        return float64(x if least == -np.inf else np.maximum(x, least), *rest)

    def on_bounded(*given: Bounded) -> Bounded:
        arguments, origin = Bounded.aligned(*(a if monotone else a.settled() for a in given))
        rounding: Rounding = given[0].rounding
        values = [argument.value for argument in arguments]
        y = clipped(*values)
        error = roundoff(rounding, y, *values) + rounding.tiny
        for position, argument in enumerate(arguments):
            if argument.error.any():
                moved = _moved(clipped, y, values, position, argument.error) if monotone else None
                error = error + (argument.error if moved is None else moved)
        return Bounded(y, error, rounding, origin)

    return primitive(float64, on_balls, on_duals, on_bounded)


def _moved(f: Callable[..., F64], y: F64, values: list[F64], position: int, error: F64) -> F64:
    """How far y = f(*values) moves when one argument moves by `error`."""
    x = values[position]
    # A step of a few ulps would be lost in the rounding of f, so take a longer one and scale.
    step = np.maximum(error, 2.0**-30 * np.abs(x) + 2.0**-1074)
    up, down = (f(*values[:position], end, *values[position + 1 :]) for end in (x + step, x - step))
    moved: F64 = np.maximum(np.abs(up - y), np.abs(down - y)) * (error / step)
    return moved
