"""The kinds of input. Each annotates a field of a `Case`, as `Annotated[F64, Points("n d")]`.

Axes are named, and one name is one length throughout a case.
"""

from __future__ import annotations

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
    def read(self, value: object, name: str) -> object:
        """A value from a file in this kind's own type, or a ValueError that gives its `name`."""


@dataclass(frozen=True)
class Array(Input):
    """An input that is an array of any real numbers, as in `Annotated[F64, Array("n e")]`.

    Attributes:
        axes: The name of each axis, or "*" for any shape.
        default: An earlier input, which this one equals if a call leaves it out.
        hidden: Whether it is only there for a law to read, and is not passed to the subject.

    Example:
        >>> kmref.laws.Array("n e").read(np.zeros(3), "V")
        Traceback (most recent call last):
        ValueError: V must have the axes n e, not the shape (3,)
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
    """An input with a point in each row, as in `Annotated[F64, Points("n d")]`.

    Its cases take in every regime: offsets, far clusters, duplicates, extreme scales and the rest.

    Example:
        >>> kmref.laws.operation_named("gram").inputs.declared()["Z"]
        Points(axes='m d', default='X', hidden=False)
    """

    def __post_init__(self) -> None:
        if len(self.axes.split()) != 2:
            raise ValueError(f'points have two axes, such as "n d", not {self.axes!r}')


@dataclass(frozen=True)
class Targets(Array):
    """An input of values observed at points, as in `Annotated[F64, Targets("n")]`.

    The points are those with the same first axis. Its cases are noisy, ±1, constant, offset, tiny
    and huge.

    Example:
        >>> kmref.laws.operation_named("ridge").inputs.declared()["y"]
        Targets(axes='n', default=None, hidden=False)
    """


@dataclass(frozen=True)
class Keyword(Array):
    """An array that is passed by name, and only to a subject that has declared the `fact`.

    Its field defaults to None, which means the same as all ones.
    """

    fact: ClassVar[str]
    dtype: ClassVar[type[float | bool]] = float


@dataclass(frozen=True)
class Weights(Keyword):
    """An input of how much each row counts, from 0 up: `Annotated[F64 | None, Weights("n")]`.

    Write its field as `= field(default=None, kw_only=True)`, where None means all ones. It is
    passed by name, in some of the cases, to a subject that declares `weights=True`.

    Example:
        >>> kmref.laws.Weights("n").read(np.array([1.0, -2.0]), "weights")
        Traceback (most recent call last):
        ValueError: weights must be 0 or more, not -2
    """

    fact = "weights"

    def read(self, value: object, name: str) -> F64:
        if (weights := super().read(value, name)).min() < 0:
            raise ValueError(f"{name} must be 0 or more, not {weights.min():g}")
        return weights


@dataclass(frozen=True)
class Mask(Keyword):
    """An input of booleans, which are True where an entry counts, such as `Mask("n m")`.

    Write its field as `= field(default=None, kw_only=True)`, where None means all True. It is
    passed by name, in some of the cases, to a subject that declares `masks=True`. JSON has its
    entries as 1 and 0.

    Example:
        >>> kmref.laws.Mask("n").read(np.array([1, 0]), "mask")
        array([ True, False])
    """

    fact, dtype = "masks", bool

    def read(self, value: object, name: str) -> NDArray[np.bool_]:
        if not np.isin(mask := super().read(value, name), (0, 1)).all():
            raise ValueError(f"{name} must hold only 0 and 1")
        return mask.astype(bool)


@dataclass(frozen=True)
class Positive(Input):
    """An input that is a number above 0, such as a ridge: `Annotated[float, Positive()]`.

    Attributes:
        zero: Whether 0 is tried too.
        zero_in_range: Whether 0 is tried if the subject's `ranges` ask for it.

    Example:
        >>> kmref.laws.Positive(zero=True).read(0, "ridge")
        0.0
    """

    _: KW_ONLY
    zero: bool = False
    zero_in_range: bool = False

    def read(self, value: object, name: str) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{name} must be a number, not {value!r:.40}")
        return validation.number(value, name, zero=self.zero or self.zero_in_range)


@dataclass(frozen=True)
class Count(Input):
    """An input that is a whole number from 1, as in `Annotated[int, Count()]`.

    An output may have an axis with the input's name, which is then of that length.

    Example:
        >>> pca = kmref.laws.operation_named("pca")
        >>> pca.inputs.declared()["components"], pca.outputs["scores"]
        (Count(), 'n components')
    """

    def read(self, value: object, name: str) -> int:
        return _whole(value, name, least=1)


@dataclass(frozen=True)
class Seed(Input):
    """An input that fixes a random answer: a whole number from 0, as in `Annotated[int, Seed()]`.

    Example:
        >>> kmref.laws.operation_named("fourier").inputs.declared()["seed"]
        Seed()
    """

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
