"""The fields of a kernel: how they are declared, and which values they accept."""

from __future__ import annotations

import dataclasses
import functools
import math
import typing
from collections.abc import Sequence
from dataclasses import MISSING, dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import FormulaError
from kmref.runtime import validation


class _Array(Protocol):
    def __array__(self) -> NDArray[Any]: ...


# One number, or one for each column. A kernel keeps it as a float or a tuple.
Lengthscale: TypeAlias = float | Sequence[float] | _Array
# Positions, or the names that a data frame gives its columns. A kernel keeps them as a tuple.
Columns: TypeAlias = int | str | Sequence[int] | Sequence[str] | _Array
# A matrix that a formula only looks things up in.
Table: TypeAlias = ArrayLike
Kind: TypeAlias = Literal["real", "whole", "setting", "kernel", "table"]


@dataclass(frozen=True)
class Declared:
    """What `parameter` was told about a field, and the `kind` that its annotation gives it."""

    least: float = 1e-300
    most: float = 1e300
    fixed: bool = False
    per_column: bool = False
    usual: tuple[object, ...] = ()
    extreme: tuple[float, ...] = ()
    or_infinite: bool = False
    kind: Kind = "real"
    default: object = None

    @property
    def free(self) -> bool:
        return self.kind == "real" and not self.fixed


def parameter(
    default: object = MISSING,
    *,
    least: float = 1e-300,
    most: float = 1e300,
    fixed: bool = False,
    per_column: bool = False,
    usual: Sequence[object] = (),
    extreme: Sequence[float] = (),
    or_infinite: bool = False,
) -> Any:
    """Declare a field of a kernel of your own.

    A field that is not declared holds one positive number, or a whole number from 1 if it is
    annotated `int`. If it is named `lengthscale`, it may hold one number per column.

    Args:
        default: Its value if none is given. Without one, the field is required.
        least: The smallest value that it takes.
        most: The largest value that it takes.
        fixed: Whether gradients and `tune_gp` leave it alone. A formula that is a method may
            then branch on `self.name`.
        per_column: Whether it may hold one number per column.
        usual: Values for the checker to draw, simplest first. Without them it draws within the
            range, at the scale that the formula gives the field.
        extreme: Values that the checker draws now and then.
        or_infinite: Whether a fixed field may also be infinity, on which its formula branches.

    Example:
        >>> from dataclasses import dataclass
        >>> from kmref.arithmetic import dot
        >>> @dataclass(frozen=True)
        ... class Affine(kmref.Kernel):
        ...     offset: float = kmref.parameter(1.0, least=0, most=10)
        ...
        ...     @staticmethod
        ...     def formula(x, z, offset):
        ...         return dot(x, z) + offset
        >>> Affine(-1.0)
        Traceback (most recent call last):
        ValueError: offset must be from 0 to 10, not -1.0
    """
    declared = Declared(least, most, fixed, per_column, tuple(usual), tuple(extreme), or_infinite)
    return dataclasses.field(default=default, metadata={"declared": declared})


def required(**declared: Any) -> Any:
    """A `parameter` with no default. A type checker can then report a call that leaves it out."""
    return parameter(**declared)


def declarations(kind: type) -> dict[str, Declared]:
    """Each field of a kernel class, in order."""
    return _declarations(kind)  # to mypy, a class that defines __hash__ cannot be a cache's key


@functools.cache
def _declarations(kind: Any) -> dict[str, Declared]:
    found = {}
    for field in dataclasses.fields(kind):
        declared = field.metadata.get("declared", Declared(per_column=field.name == "lengthscale"))
        default = None if field.default is MISSING else field.default
        found[field.name] = dataclasses.replace(declared, kind=_kind(field), default=default)
        owner = next((base for base in kind.__mro__ if field.name in vars(base)), None)
        if owner is not None and not _declares(owner, field.name):
            raise FormulaError(
                f"{owner.__name__}.{field.name} would be ignored: write @dataclass(frozen=True) "
                f"above the class, and annotate the field, as in {field.name}: float = 1.0"
            )
    return found


def _declares(owner: type, name: str) -> bool:
    return "__dataclass_fields__" in vars(owner) and name in owner.__annotations__


def _kind(field: dataclasses.Field[Any]) -> Kind:
    """What a field holds, by the last name in its annotation, which may be a type or text."""
    if field.type in ("Columns", "Table"):  # their modules keep annotations as text
        return "table" if field.type == "Table" else "setting"
    name = str(getattr(field.type, "__name__", field.type)).partition("[")[0].rpartition(".")[2]
    if name == "Kernel" or hasattr(typing.get_origin(field.type) or field.type, "formula"):
        return "kernel"
    return "setting" if name in ("str", "bool", "Literal") else "whole" if name == "int" else "real"


class Labelled(tuple[Any, ...]):
    """One number for each of some columns, whose `names` came from a Series or a data frame."""

    names: tuple[object, ...]


def per_column(values: Sequence[float], like: Any) -> tuple[float, ...]:
    """`values`, with the column names that `like` has, if it has any."""
    labelled = hasattr(type(like), "iloc") and list(like.index) != list(range(len(values)))
    if not labelled and not isinstance(like, Labelled):
        return tuple(values)
    named = Labelled(values)
    named.names = tuple(like.index) if labelled else like.names
    return named


def checked(name: str, declared: Declared, value: Any) -> object:
    """A real or whole field's value as a float, a tuple of floats or an int, within its range."""
    values: Sequence[float]
    if declared.or_infinite and isinstance(value, float | np.floating) and value == math.inf:
        return math.inf
    if declared.kind == "whole":
        value = validation.whole_number(value, name, least=math.ceil(max(declared.least, -1e300)))
        values = [value]
    elif not (array := validation.real_array(value, name)).ndim:
        values = [value := float(array)]
    elif not declared.per_column:
        raise TypeError(f"{name} must be one number, not an array of shape {array.shape}")
    elif array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be one number or one per column, not {value!r}")
    else:
        value = values = per_column(array.tolist(), like=value)
    for item in values:
        if not declared.least <= item <= declared.most:
            sign = "positive, " if declared.least > 0 else ""
            limits = f"from {declared.least:g} to {declared.most:g}"
            limits += ", or inf" * declared.or_infinite
            raise ValueError(f"{name} must be {sign}{limits}, not {item!r}")
    return value
