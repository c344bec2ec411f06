"""A kind of function that laws speak about."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from kmref.cases.case import Case
from kmref.cases.precision import Precision


class Difficulty(Enum):
    """What an exception or a result that is not finite means on some case."""

    ORDINARY = auto()  # a fault
    DELICATE = auto()  # instability: a sound algorithm copes, but one that cancels need not
    SINGULAR = auto()  # a fair refusal


@dataclass(frozen=True, eq=False)
class Operation:
    """A signature, with kmref's own function of that signature.

    `arguments` (in calling order) and `outputs` map each name to its axes, such as "n d". An axis
    takes its length from an array argument, or from the integer argument of the same name, and is
    otherwise free. "" is a scalar or a kernel, and "*" any shape. Points have the last axis "d".
    A function returns its output bare if there is one, and otherwise a dict of any of them.

    `kmref.check` offers the `public` operations. `defaults` names an argument that a case may
    leave out, and the argument that it then equals. `valid` rules out cases that the shrinker
    must not make. Without a truth to compare with, a stale answer cannot be told from a fresh one.
    """

    name: str
    arguments: Mapping[str, str]
    outputs: Mapping[str, str]
    own: Callable[..., Any]
    public: bool = False
    has_truth: bool = True
    defaults: Mapping[str, str] = field(default_factory=dict)
    valid: Callable[[Case], bool] = lambda case: True
    difficulty: Callable[[Case, Precision], Difficulty] = lambda case, _: Difficulty.ORDINARY

    def completed(self, case: Case) -> dict[str, Any]:
        """All the arguments of the call, in order."""
        return {
            name: case[name if name in case else self.defaults[name]] for name in self.arguments
        }

    def sizes(self, case: Case) -> dict[str, int]:
        """The length of each axis."""
        sizes: dict[str, int] = {}
        for name, value in self.completed(case).items():
            if type(value) is int and name != "seed":
                sizes[name] = value
            elif self.arguments[name] not in ("", "*"):
                sizes |= zip(self.arguments[name].split(), value.shape, strict=True)
        return sizes
