"""The values that a subject supports, and how to draw a number inside them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.kernels import Kernel

_REACH = 100.0  # a value that must move goes at most this factor past the end that it crosses
_ONE_IN = 8  # of the values that need not move, so that both ends are tried


class Interval(NamedTuple):
    """From `least` to `most`, both included."""

    least: float = -math.inf
    most: float = math.inf

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.least, other.least), min(self.most, other.most))

    def holds(self, values: F64 | float | tuple[float, ...]) -> bool:
        return bool(self.least <= np.min(values) and np.max(values) <= self.most)

    def clip(self, value: float) -> float:
        return min(max(value, self.least), self.most)

    def whole(self) -> "Interval":
        return Interval(float(np.ceil(self.least)), float(np.floor(self.most)))

    def ends(self) -> tuple[float | None, float | None]:
        """As a user writes them, with None for no limit."""
        least, most = (None if math.isinf(end) else end for end in self)
        return least, most

    def folded(self, values: F64) -> F64:
        """Those that lie outside are reflected in the ends, so that few come to coincide."""
        least, most = self
        if math.isfinite(width := most - least) and width:
            along = (values - least) % (2 * width)
            inside = least + np.minimum(along, 2 * width - along)
        else:
            inside = 2 * np.clip(values, least, most) - values
        return np.where((least <= values) & (values <= most), values, np.clip(inside, least, most))

    def near(self, end: float, dice: Dice) -> float:
        """A number inside, of about the size of this end."""
        other = self.clip(end + math.copysign(abs(end) or 1, 1 if end == self.least else -1))
        if end <= 0:
            return self.clip(end + (other - end) * dice.integer(1, 15) / 16)
        other = self.clip(end * _REACH if end == self.least else end / _REACH)
        return self.clip(float(f"{end * (other / end) ** (dice.integer(1, 63) / 64):.3g}"))


ANY = Interval()


@dataclass(frozen=True, eq=False)
class Ranges(Mapping[str, Interval]):
    """An interval for some names: of a kernel's parameter, an argument or an axis."""

    pairs: tuple[tuple[str, Interval], ...] = ()

    def __getitem__(self, name: str) -> Interval:
        return dict(self.pairs)[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __hash__(self) -> int:
        return hash(frozenset(self.pairs))

    def __repr__(self) -> str:
        return repr({name: interval.ends() for name, interval in self.pairs})

    def of(self, name: str) -> Interval:
        return self.get(name, ANY)

    def outside(self, kernel: Kernel) -> str | None:
        """The name of a parameter whose value is not supported, if there is one."""
        values = numbers_of(kernel) if self else ()
        return next((k for k, value in values if k in self and not self[k].holds(value)), None)

    def drawn(
        self, name: str, value: float, possible: Interval, dice: Dice, *, ends: bool = True
    ) -> float:
        """`value` if it is supported, or else a number that is. Now and then it is an end.

        Only what is `possible` is drawn: a range that starts at 0 gives no lengthscale of 0.
        """
        if name not in self:
            return value
        wanted = self[name].whole() if isinstance(value, int) else self[name]
        inside = wanted & possible
        limits = [end for end in wanted if math.isfinite(end) and inside.holds(end)]
        if not inside.holds(value):
            end = inside.clip(value)
            found = inside.near(end, dice) if dice.integer(0, 1) else end
        elif ends and limits and dice.integer(1, _ONE_IN) == _ONE_IN:
            found = dice.pick(limits)
        else:
            return value
        return round(found) if isinstance(value, int) else found


def numbers_of(kernel: Kernel) -> Iterator[tuple[str, float | tuple[float, ...]]]:
    """Each parameter under its field's name, and under its full one: `left.lengthscale`."""
    for part in kernel.parts():
        for name, declared in part.declarations.items():
            if declared.kind in ("real", "whole"):
                yield name, getattr(part, name)
    yield from ((name.partition("[")[0], value) for name, value, _ in kernel.real_fields())
