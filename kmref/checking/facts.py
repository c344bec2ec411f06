"""What a user may declare about their code. Python, the command line and pytest all read this.

It imports nothing heavy, since `kmref --help` needs it.
"""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Protocol, TypeAlias, TypedDict, TypeVar

if TYPE_CHECKING:
    from os import PathLike

    import numpy as np
    from numpy.typing import ArrayLike

F = TypeVar("F", bound=Callable[..., object])


class TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


DTypeName: TypeAlias = Literal["float64", "float32", "float16", "bfloat16"]
DType: TypeAlias = "DTypeName | type[np.floating] | np.dtype[np.floating] | TorchDType"


@dataclass(frozen=True)
class Fact:
    """`kind` is the type of one value, `least` the least whole number, and `many` allows a list.

    A `special` fact applies only to the operations that list it in their `facts`.
    """

    meaning: str
    kind: type[str | bool | int | float]
    default: object = None
    least: int = 1
    many: bool = False
    below: float = math.inf
    special: bool = False
    choices: tuple[str, ...] = ()


class Facts(TypedDict, total=False):
    """The keywords of `kmref.check`. Each goes to the field of its name in `Scope` or `Subject`."""

    dtype: Annotated[
        "DType", Fact("What it takes: float64, float32, float16 or bfloat16.", str, "float64")
    ]
    internal_dtype: Annotated[
        "DType | Literal['tf32'] | None",
        Fact("A narrower format that it uses inside: one of those, or tf32.", str),
    ]
    per_column: Annotated[bool, Fact("It takes one lengthscale per column.", bool, False)]
    dims: Annotated[
        int | Sequence[int] | None, Fact("It takes only these numbers of columns.", int, many=True)
    ]
    max_rows: Annotated[
        int | None, Fact("It takes at most this many rows, from 8 up.", int, least=8)
    ]
    integers: Annotated[bool, Fact("It also takes integer arrays.", bool, False)]
    positive: Annotated[bool, Fact("It takes coordinates from 0 up only.", bool, False)]
    weights: Annotated[bool, Fact("It also takes weights=, one for each row.", bool, False)]
    masks: Annotated[bool, Fact("It also takes a boolean mask=, where True attends.", bool, False)]
    batched: Annotated[
        bool, Fact("Its arrays have leading batch and head axes.", bool, False, special=True)
    ]
    alignment: Annotated[
        Literal["first", "last"] | None,
        Fact(
            "With unequal lengths, its causal mask lines up the first query and key, or the last.",
            str,
            special=True,
            choices=("first", "last"),
        ),
    ]
    ranges: Annotated[
        Mapping[str, tuple[float | None, float | None]] | Sequence[str] | None,
        Fact(
            "What it supports of a parameter or argument, such as nu=0.2:20, or C=1: for 1 and up. "
            'In Python also {"nu": (0.2, 20), "C": (1, None)}.',
            str,
            many=True,
        ),
    ]
    jitter: Annotated[
        float, Fact("It adds this to the diagonal, and says so.", float, 0.0, special=True)
    ]
    trend: Annotated[
        Literal["constant", "linear", "quadratic"] | None,
        Fact(
            "It estimates this trend: constant, linear or quadratic.",
            str,
            special=True,
            choices=("constant", "linear", "quadratic"),
        ),
    ]
    standardizes: Annotated[
        Literal["population", "sample"] | None,
        Fact(
            "It takes y to mean 0 and variance 1: population (over n) or sample (n - 1).",
            str,
            special=True,
            choices=("population", "sample"),
        ),
    ]
    targets: Annotated[bool, Fact("It takes several columns of y.", bool, False, special=True)]
    accuracy: Annotated[
        float, Fact("It approximates, to this share of each output's scale.", float, 0.0, below=1)
    ]
    outputs: Annotated[Sequence[str] | None, Fact("These outputs must come back.", str, many=True)]
    tolerance: Annotated[
        float, Fact("It iterates, and stops at this relative residual.", float, 0.0)
    ]
    accept: Annotated[
        str | Sequence[str],
        Fact("Known findings, by their ids in a report. Others still fail.", str, (), many=True),
    ]
    like: Annotated[
        "ArrayLike | PathLike[str] | None",
        Fact("Your own points, or a file of them, from which more cases are drawn.", str),
    ]
    seconds: Annotated[
        float | None,
        Fact("Keep searching for this long. 0 runs the fixed cases only, with no search.", float),
    ]
    seed: Annotated[int, Fact("The same seed gives the same result.", int, 0, least=0)]


FACTS: dict[str, Fact] = {k: hint.__metadata__[0] for k, hint in Facts.__annotations__.items()}
# Those that a file of vectors can follow: its true values are always those of the exact formula.
OF_VECTORS = (
    "per_column", "dims", "max_rows", "positive", "ranges", "weights", "masks", "trend",
    "standardizes", "targets", "batched", "alignment", "accuracy", "outputs", "seed",
)  # fmt: skip


def flag(name: str) -> str:
    """How a command line spells a keyword."""
    return "--" + name.replace("_", "-")


def with_facts_described(function: F) -> F:
    """Put every fact in a docstring, as a section before "Returns"."""
    section = ["Keyword Args:"]
    for name, fact in FACTS.items():
        kind = " (bool)" if fact.kind is bool else ""
        default = f" By default {fact.default}." if fact.default else ""
        text = f"{name}{kind}: {fact.meaning}{default}"
        section += textwrap.wrap(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    doc = inspect.getdoc(function) or ""
    function.__doc__ = doc.replace("Returns:", "\n".join([*section, "", "Returns:"]))
    return function


def model_of(facts: Mapping[str, object]) -> dict[str, str]:
    """The facts that choose another true answer, such as a trend."""
    return {name: str(value) for name, value in facts.items() if value and FACTS[name].choices}
