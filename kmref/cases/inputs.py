"""The kinds of input. Each annotates a field of a `Case`, as `Annotated[F64, Points("n d")]`.

Axes are named, and one name is one length throughout a case. `read` takes a value that came from
a file, and returns it in the kind's own type or raises an error that names it.
"""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.runtime import validation


class Input(ABC):
    @abstractmethod
    def read(self, value: object, name: str) -> object: ...


@dataclass(frozen=True)
class Array(Input):
    """Any real numbers. The axes "*" allow any shape.

    A case may leave out an array that has a `default`, which names the input that it then equals.
    A `hidden` array is there for a law to read, and is not passed to the subject.
    """

    axes: str
    _: KW_ONLY
    default: str | None = None
    hidden: bool = False

    def read(self, value: object, name: str) -> NDArray[Any]:
        rank = len(self.axes.split())
        if not isinstance(value, np.ndarray) or not value.size:
            raise ValueError(
                f"{name} must be an array with the axes {self.axes}, not {value!r:.40}"
            )
        if self.axes != "*" and value.ndim != rank:
            raise ValueError(f"{name} must have the axes {self.axes}, not the shape {value.shape}")
        return validation.real_array(value, name)


@dataclass(frozen=True)
class Points(Array):
    """A point in each row, for the kernel if there is one."""

    def __post_init__(self) -> None:
        if len(self.axes.split()) != 2:
            raise ValueError(f'points have two axes, such as "n d", not {self.axes!r}')


@dataclass(frozen=True)
class Targets(Array):
    """Values that were observed at the points with the same first axis."""


@dataclass(frozen=True)
class Keyword(Array):
    """An array that is passed by name, and only to a subject that has declared the `fact`.

    Its field defaults to None, which means the same as all ones.
    """

    fact: ClassVar[str]
    dtype: ClassVar[type[float | bool]] = float


@dataclass(frozen=True)
class Weights(Keyword):
    """How much each row counts, from 0 up."""

    fact = "weights"

    def read(self, value: object, name: str) -> F64:
        if (weights := super().read(value, name)).min() < 0:
            raise ValueError(f"{name} must be 0 or more, not {weights.min():g}")
        return weights


@dataclass(frozen=True)
class Mask(Keyword):
    """Booleans, which are True where an entry counts. JSON has them as 1 and 0."""

    fact, dtype = "masks", bool

    def read(self, value: object, name: str) -> NDArray[np.bool_]:
        if not np.isin(mask := super().read(value, name), (0, 1)).all():
            raise ValueError(f"{name} must hold only 0 and 1")
        return mask.astype(bool)


@dataclass(frozen=True)
class Positive(Input):
    """A number above 0, or from 0 if `zero`. With `zero_in_range`, only a range can ask for 0."""

    _: KW_ONLY
    zero: bool = False
    zero_in_range: bool = False

    def read(self, value: object, name: str) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{name} must be a number, not {value!r:.40}")
        return validation.number(value, name, zero=self.zero or self.zero_in_range)


@dataclass(frozen=True)
class Count(Input):
    """A whole number from 1. An output may have an axis of this name."""

    def read(self, value: object, name: str) -> int:
        return _whole(value, name, least=1)


@dataclass(frozen=True)
class Seed(Input):
    """What fixes a random answer."""

    def read(self, value: object, name: str) -> int:
        return _whole(value, name, least=0)


@dataclass(frozen=True)
class Flag(Input):
    """The kind of a plain `bool`."""

    def read(self, value: object, name: str) -> bool:
        if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false, not {value!r:.40}")
        return value


@dataclass(frozen=True)
class AnyKernel(Input):
    """The kind of a plain `Kernel`."""

    def read(self, value: object, name: str) -> Kernel:
        if not isinstance(value, Kernel):
            raise ValueError(f'{name} must be an object with a "kind", not {value!r:.40}')
        return value


def _whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{name} must be a whole number, not {value!r:.40}")
    return validation.whole_number(value, name, least)
