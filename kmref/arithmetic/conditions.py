"""Comparisons. One has no truth value, since rounding may leave it open: only `where` reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from kmref.arithmetic.advice import refused

# branch(t, a, b) is a where t > 0, and b elsewhere.
Branch: TypeAlias = Callable[[Any, Any, Any], Any]


@dataclass(frozen=True, eq=False)
class Condition:
    """`choose(branch, a, b)` is a where it holds and b elsewhere, by one or more branches."""

    choose: Callable[[Branch, Any, Any], Any]

    def __invert__(self) -> "Condition":
        return Condition(lambda branch, a, b: self.choose(branch, b, a))

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(lambda branch, a, b: self.choose(branch, other.choose(branch, a, b), b))

    def __or__(self, other: "Condition") -> "Condition":
        return ~(~self & ~other)

    __bool__ = refused("a branch on a value", "comparison")
    __add__ = __sub__ = __mul__ = __truediv__ = refused("a comparison as a number", "indicator")
    __radd__ = __rsub__ = __rmul__ = __float__ = __int__ = __array__ = __add__


def exceeds(a: Any, b: Any) -> Condition:
    """a > b"""
    margin = a if type(b) is int and not b else a - b
    return Condition(lambda branch, yes, no: branch(margin, yes, no))


class Compared:
    """The four inequalities, for a type that can subtract."""

    __slots__ = ()

    def __gt__(self, other: object) -> Condition:
        return exceeds(self, other)

    def __lt__(self, other: object) -> Condition:
        return exceeds(other, self)

    def __le__(self, other: object) -> Condition:
        return ~exceeds(self, other)

    def __ge__(self, other: object) -> Condition:
        return ~exceeds(other, self)
