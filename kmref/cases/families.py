"""Families of kernels: a class, whose parameters are drawn as it declares them."""

import functools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from kmref.cases.dice import Dice
from kmref.cases.ranges import Interval, Ranges
from kmref.kernels import Kernel
from kmref.kernels.catalogue import built_in, example
from kmref.kernels.domain import EVERYWHERE, Domain
from kmref.kernels.formula import made
from kmref.kernels.parameters import Declared
from kmref.kernels.units import by_length
from kmref.runtime.caching import cached_property

# A family's name, a class whose parameters are drawn, or a kernel that is used as it is.
KernelChoice: TypeAlias = str | type[Kernel] | Kernel

# Never 1, where a length, its square and its inverse all agree.
_SIZES = 1.3, 0.7, 2.0, 0.4, 3.1, 0.55, 1.7, 0.3
_CYCLE = 11  # columns, after which their parameters repeat


@dataclass(frozen=True)
class Draw:
    """Parameters for points of size about `scale`. `columns` asks for that many lengthscales."""

    dice: Dice
    scale: float = 1.0
    columns: int | None = None
    extreme: bool = False
    largest: float = 1e30  # of a parameter that has no unit
    spread: float = 1.0  # the ratio of the units of the columns
    ranges: Ranges = field(default_factory=Ranges)

    def supported(self, name: str, declared: Declared, value: Any) -> Any:
        """The value, or another that is within the subject's range for this field."""
        if name not in self.ranges or declared.kind not in ("real", "whole"):
            return value
        if isinstance(value, tuple):
            some = [self.supported(name, declared, each) for each in value[:_CYCLE]]
            return tuple(some[k % len(some)] for k in range(len(value)))
        number = value if declared.kind == "whole" else float(value)
        return self.ranges.drawn(name, number, Interval(declared.least, declared.most), self.dice)

    def value(self, declared: Declared, exponent: float) -> object:
        """A value for a field whose units are those of the points to this power."""
        if self.extreme and (rare := [each for each in declared.extreme if each <= self.largest]):
            return self.dice.rotate(rare)
        if declared.usual:
            return self.dice.pick(declared.usual)
        if declared.kind == "whole":
            first = max(declared.least, min(1, declared.most - 2))
            options = range(-int(-first // 1), int(min(first + 3, declared.most)) + 1)
            return self.dice.pick(options)
        limit = 1e280 ** (1 / max(abs(exponent), 1))
        unit = min(max(self.scale, 1 / limit), limit) ** exponent
        if self.columns is None or not declared.per_column:
            return self.number(declared, unit)
        units = [unit * self.spread ** (k % 2 * (exponent or 1)) for k in range(_CYCLE)]
        some = [self.number(declared, each) for each in units[: self.columns]]
        return tuple(some[k % len(some)] for k in range(self.columns))

    def number(self, declared: Declared, unit: float) -> float:
        """About `unit`, or else near the end of the range that is closer to it."""
        size, least, most = self.dice.pick(_SIZES), declared.least, declared.most
        if not least <= (value := size * unit) <= most:
            end = least if value < least else most
            step = size / 4 * min(most - least, abs(end) or 1)
            value = end + step if value < least else end - step
        return min(max(float(f"{value:.3g}"), least), most)


@dataclass(frozen=True, eq=False)
class Family:
    """The kernels of a class that have the `given` fields."""

    kind: type[Kernel]
    given: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def example(self) -> Kernel:
        return example(self.kind, **self.given)

    @cached_property
    def _exponents(self) -> dict[str, float]:
        return {k.partition("[")[0]: q for k, q in by_length(self.example).exponents.items()}

    def varies(self, name: str) -> bool:
        """Whether the family's kernels differ in this field."""
        if (declared := self.example.declarations.get(name)) is None or name in self.given:
            return False
        held = declared.fixed or declared.kind in ("setting", "kernel")
        return not held or declared.default is None or bool(declared.usual)

    def __call__(self, draw: Draw) -> Kernel:
        fields = self.example.arguments
        for name, declared in self.example.declarations.items():
            if not self.varies(name):
                continue
            if declared.kind == "kernel" and not declared.usual:
                fields[name] = expression(draw, depth=0)
            else:
                fields[name] = draw.value(declared, self._exponents.get(name, 0))
        for name, declared in self.example.declarations.items():
            if name not in self.given:
                fields[name] = draw.supported(name, declared, fields[name])
        return made(self.kind, fields)


def family_name(kind: type[Kernel]) -> str:
    """The name of the class in snake case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()


BUILT_IN = {
    name: Family(kind, given)
    for kind in built_in()
    for name, given in {family_name(kind): {}, **kind.families}.items()
}
FAMILIES = {
    name: each
    for name, each in BUILT_IN.items()
    if each.kind.drawn_by_default and math.inf not in each.given.values()  # a limit is another's
}
DEFINITE = tuple(name for name, each in FAMILIES.items() if each.example.is_definite)


def expression(draw: Draw, depth: int = 2) -> Kernel:
    """A random sum, product, scaling, power or normalisation of the definite families."""
    form = draw.dice.integer(0, 6) if depth else 0
    if form == 0:
        return FAMILIES[draw.dice.pick(DEFINITE)](draw)
    first = expression(draw, depth - 1)
    match form:
        case 1:
            return first + expression(draw, depth - 1)
        case 2:
            return first * expression(draw, depth - 1)
        case 3:
            return draw.dice.log_uniform(0.01, 100) * first
        case 4:
            return first ** draw.dice.integer(2, 3)
        case 5:
            return first + BUILT_IN["constant"](draw)
    return first.normalized()


_of_class: Callable[..., Family] = functools.lru_cache(maxsize=64)(Family)


def family(name: str | type[Kernel]) -> Callable[[Draw], Kernel]:
    """The family of that name or class. "expression" draws combinations of the others."""
    if not isinstance(name, str):
        return _of_class(name)
    if name == "expression":
        return expression
    if name not in BUILT_IN:
        known = ", ".join([*BUILT_IN, "expression"])
        raise ValueError(f"unknown kernel family {name!r}; choose from {known}")
    return BUILT_IN[name]


def varies(choice: KernelChoice, name: str) -> bool:
    """Whether the subject is asked to take other values of this field than the one that it has."""
    drawn = None if isinstance(choice, Kernel) else family(choice)
    return isinstance(drawn, Family) and drawn.varies(name)


def example_of(choice: KernelChoice) -> Kernel | None:
    """A kernel that shows what all of the choice are like. An expression has none."""
    if isinstance(choice, Kernel):
        return choice
    return drawn.example if isinstance(drawn := family(choice), Family) else None


def domain_of(choice: KernelChoice) -> Domain:
    """That of an expression is known only once it is drawn."""
    return kernel.domain if (kernel := example_of(choice)) else EVERYWHERE
