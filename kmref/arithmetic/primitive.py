"""Dispatch on the arithmetic. A primitive states itself once for each, and is called with any."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, update_wrapper
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from flint import arb

from kmref.arithmetic.advice import FormulaError
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.number import Number
from kmref.arithmetic.rounding import Rounding
from kmref.arithmetic.symbol import Symbol, as_point, entrywise, symbol
from kmref.runtime.arrays import F64

R = TypeVar("R", F64, Ball, Dual, Bounded, Symbol)

Definition = TypeVar("Definition", bound=Callable[..., Any])

_FLOAT64 = {np.ndarray, np.float64}


class Unary(Protocol):
    def __call__(self, t: R, /) -> R: ...


class Binary(Protocol):
    def __call__(self, a: R, b: R, /) -> R: ...


class Ternary(Protocol):
    def __call__(self, a: R, b: R, c: R, /) -> R: ...


class Parametric(Protocol):
    def __call__(self, t: R, parameter: R | float, /) -> R: ...


@dataclass(frozen=True)
class Form:
    """How a primitive is called, and what the analysis of a formula may assume of it.

    Attributes:
        text: The call. In it x and z are points and v is a vector. A lengthscale, period or order
            cannot depend on the points, and a tier is an option.
        degrees: The result has the units of each argument to this power. Without them, neither
            the result nor the arguments have units.
        alike: The places of the arguments that share their units.
        ignores: The motions of both points, "translation" and "rotation", that leave it unchanged
            if it has one lengthscale.
        roundings: Its `Bounded` version allows at least this many roundings of the result.
        per_column: Whether its period may be a vector.
    """

    text: str
    degrees: tuple[float, ...] = ()
    alike: tuple[int, ...] = ()
    ignores: tuple[str, ...] = ()
    roundings: int = 0
    per_column: bool = False

    @property
    def names(self) -> list[str]:
        return self.text.partition("(")[2].rstrip(")").split(", ")


class Primitive:
    """An operation in every arithmetic, chosen by the type of its first argument.

    Where float64 cannot deliver an entry, `float64` returns NaN there and never a wrong finite
    number. The driver then computes that entry in balls.
    """

    definition: Callable[..., Any] | None = None  # the same in other primitives, if it is `fused`
    slopes: Callable[..., Any] | None = None  # its rule, if it is not among those of `slopes`

    def __init__(
        self,
        form: Form,
        float64: Callable[..., Any],
        ball: Callable[..., Any],
        dual: Callable[..., Any],
        bounded: Callable[..., Any],
    ) -> None:
        self.form, self.names, self.float64 = form, form.names, float64
        self.versions: dict[type, Callable[..., Any]] = {Ball: ball, Dual: dual, Bounded: bounded}

    def __call__(self, *arguments: Any, **options: object) -> Any:
        if options or len(arguments) != len(self.names):
            raise FormulaError(f"write {self.form.text}, with just those arguments and no keyword")
        kinds = set(map(type, arguments))
        if kinds <= _FLOAT64:
            return self.float64(*arguments)
        if Symbol in kinds or kinds <= {int, Fraction}:  # sqrt(3) is a step, so it is not rounded
            return self._recorded(arguments)
        if int in kinds or float in kinds:
            arguments = _lifted(arguments)
        return self.versions.get(type(arguments[0]), self.float64)(*arguments)

    def __repr__(self) -> str:
        return self.form.text

    def _recorded(self, arguments: tuple[Any, ...]) -> Symbol:
        named = dict(zip(self.names, arguments, strict=True))
        inputs = [self._operand(name, value) for name, value in named.items()]
        if "v" in named:
            return Symbol(self, *inputs, varies=inputs[0].varies) if inputs[0].vector else inputs[0]
        if "x" in named:
            return Symbol(self, *inputs, varies="z" in named)
        if "tier" in named:
            return Symbol(self, *inputs, varies=inputs[0].varies)
        return entrywise(self, *inputs)

    def _operand(self, name: str, given: object) -> Any:
        if name == "tier":
            return given
        if name in ("x", "z"):
            return as_point(given, self.form.text)
        value = symbol(given)
        if name == "v" and value.varies and not value.vector:
            raise FormulaError(
                f"{self} sums over the coordinates, and was given a single number: leave it out. "
                "x and z are one point each, so nothing can be summed across points"
            )
        if name in ("lengthscale", "period", "order") and value.varies:
            raise FormulaError(
                f"the {name} in {self} cannot depend on the points: "
                "pass 1, and scale the result, as in sqdist(x, z, 1) / length**2"
            )
        if name in ("period", "order") and value.vector and not self.form.per_column:
            raise FormulaError(f"the {name} in {self} is one number, not one for each column")
        return value


def _lifted(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """With each plain number in the arithmetic of the other arguments."""
    lift: Any = next((each._like for each in arguments if isinstance(each, Number)), np.float64)
    return tuple(lift(each) if type(each) in (int, float) else each for each in arguments)


def implemented_by(primitive: Primitive) -> Callable[[Definition], Definition]:
    """Put `primitive` in place of a function that has only a signature and a docstring."""
    return lambda header: cast(Any, update_wrapper(primitive, header))


@implemented_by(
    Primitive(
        Form("total(v)", degrees=(1,)),
        partial(np.sum, axis=-1),
        Ball.total,
        Dual.total,
        Bounded.total,
    )
)
def total(v: R, /) -> R:
    """Σₖ vₖ, over the coordinates of a vector v, such as `abs(x - z)`.

    Example:
        >>> kmref.arithmetic.total(np.array([[2.0, 3.0, 4.0]]))
        array([9.])
    """


def with_slope(slope: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """State a function's derivative by its first argument, where that of its steps would cancel.

    The slope is a formula too. Any further argument depends on neither points nor parameters.
    """

    def stated(f: Callable[..., Any]) -> Primitive:
        def on_duals(t: Dual, *rest: Dual) -> Dual:
            values = [each.value for each in (t, *rest)]
            return Dual.chain(f(*values), (t, lambda: slope(*values)))

        text = f"{f.__name__}({', '.join(inspect.signature(f).parameters)})"
        step = Primitive(Form(text, roundings=4), f, f, on_duals, f)
        step.slopes = lambda y, *arguments: (slope(*arguments),)
        return step

    return stated


def fused(
    form: Form,
    float64: Callable[..., F64],
    *,
    dual: Callable[..., Dual] | None = None,
    bounded: Callable[..., Bounded] | None = None,
) -> Callable[[Definition], Definition]:
    """Make one step of a definition in other primitives, with a quicker or more careful float64."""

    def made(definition: Any) -> Any:
        def on_duals(*arguments: Dual) -> Any:
            if any(each.slopes for each in arguments):
                return definition(*arguments)
            return Dual(float64(*(each.value for each in arguments)))

        step = Primitive(form, float64, definition, dual or on_duals, bounded or definition)
        step.definition = definition
        return step

    return made


def function(
    form: Form,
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
    not monotone must have a slope and a curvature of at most 1.
    """

    def on_balls(first: Ball, *rest: Ball) -> Ball:
        return first.map(ball, *rest)

    def on_duals(*arguments: Dual) -> Dual:
        values = [argument.value for argument in arguments]
        y = float64(*values)
        partials = (partial(slope, y, *values) for slope in slopes)
        return Dual.chain(y, *zip(arguments, partials, strict=True))

    def clipped(x: F64, *rest: F64) -> F64:
        return float64(x if least == -np.inf else np.maximum(x, least), *rest)

    def on_bounded(*given: Bounded) -> Bounded:
        arguments, origin = Bounded.aligned(*given)
        rounding: Rounding = given[0].rounding
        values = [argument.value for argument in arguments]
        y = clipped(*values)
        error = roundoff(rounding, y, *values) + rounding.tiny
        if origin is not None and not monotone:  # it may turn between two of the variants
            error = error + np.minimum(np.ptp(values[0], axis=0) ** 2 / 8, 2)
        for position, argument in enumerate(arguments):
            if argument.error.any():
                moved = _moved(clipped, y, values, position, argument.error) if monotone else None
                error = error + (argument.error if moved is None else moved)
        return Bounded(y, error, rounding, origin)

    return Primitive(form, float64, on_balls, on_duals, on_bounded)


def _moved(f: Callable[..., F64], y: F64, values: list[F64], position: int, error: F64) -> F64:
    """How far y = f(*values) moves when one argument moves by `error`."""
    x = values[position]
    # A step of a few ulps would be lost in the rounding of f, so take a longer one and scale.
    step = np.maximum(error, 2.0**-30 * np.abs(x) + 2.0**-1074)
    ends = (x + step,) if (error < step).all() else (x + step, x - step)  # f is straight so near
    changes = [np.abs(f(*values[:position], end, *values[position + 1 :]) - y) for end in ends]
    moved: F64 = np.maximum(changes[0], changes[-1]) * (error / step)
    return moved
