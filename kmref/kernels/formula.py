"""A formula and its parameters, as a frozen value that can be evaluated in any arithmetic."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from kmref.arithmetic import F64, R
from kmref.runtime import validation

Lengthscale: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True)
class _Range:
    least: float = 1e-300
    most: float = 1e300
    fixed: bool = False
    per_column: bool = False


def parameter(
    default: object = MISSING,
    *,
    least: float = 1e-300,
    most: float = 1e300,
    fixed: bool = False,
    per_column: bool = False,
) -> Any:
    """Declare a kernel's field. A `fixed` one is left out of gradients and fitting.

    An undeclared field is one positive number, or a whole number if it is annotated `int`.
    A field named `lengthscale` may hold one number per column.
    """
    return dataclasses.field(
        default=default, metadata={"range": _Range(least, most, fixed, per_column)}
    )


def _range(field: dataclasses.Field[Any]) -> _Range:
    declared: _Range = field.metadata.get("range", _Range(per_column=field.name == "lengthscale"))
    return declared


def _checked(field: dataclasses.Field[Any], value: Any) -> object:
    name, allowed = field.name, _range(field)
    if field.type in (str, "str"):
        return value
    if getattr(field.type, "__name__", field.type) in ("Kernel", "kmref.Kernel"):
        if not isinstance(value, Formula):
            raise TypeError(f"{name} must be a kernel, not {value!r:.60}")
        return value
    if field.type in (int, "int"):
        value = validation.whole_number(value, name, least=int(np.ceil(allowed.least)))
        values = [value]
    elif allowed.per_column and (array := validation.real_array(value, name)).ndim:
        if array.ndim != 1 or not array.size:
            raise ValueError(f"{name} must be one number or one per column, not {value!r}")
        value = values = tuple(array.tolist())  # type: ignore[assignment]
    else:
        array = validation.real_array(value, name)
        if array.ndim:
            raise TypeError(f"{name} must be one number, not an array of shape {array.shape}")
        value = float(array)
        values = [value]
    for item in values:
        if not allowed.least <= item <= allowed.most:
            sign = "positive, " if allowed.least > 0 else ""
            limits = f"from {allowed.least:g} to {allowed.most:g}"
            raise ValueError(f"{name} must be {sign}{limits}, not {item!r}")
    return value


@dataclass(frozen=True)
class Formula:
    """The fields of a subclass are passed to its `formula(x, z, ...)` by name."""

    formula: ClassVar[Callable[..., Any]]

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    def __reduce__(self) -> tuple[object, ...]:
        return functools.partial(type(self), **self.arguments), ()

    @property
    def arguments(self) -> dict[str, Any]:
        """The fields by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def parts(self) -> Iterator["Formula"]:
        """This formula, then every formula inside it."""
        yield self
        for value in self.arguments.values():
            if isinstance(value, Formula):
                yield from value.parts()

    def bind(self, lift: Callable[[F64, bool], R]) -> Callable[[R, R], R]:
        """The formula as a function of two points, in the arithmetic that `lift` converts to.

        `lift(value, free)` sees the free parameters in the order of `parameters`.
        """
        arguments = self.arguments
        for field in dataclasses.fields(self):
            value = arguments[field.name]
            if isinstance(value, Formula):
                arguments[field.name] = value.bind(lift)
            elif isinstance(value, float | tuple):
                number: Any = np.array(value)[()]
                arguments[field.name] = lift(number, not _range(field).fixed)
        return functools.partial(self.formula, **arguments)

    @functools.cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        return self.bind(lambda value, free: value)

    @functools.cached_property
    def column_counts(self) -> frozenset[int]:
        """The lengths of the per-column parameters."""
        values = (value for part in self.parts() for value in part.arguments.values())
        return frozenset(len(value) for value in values if isinstance(value, tuple))

    def require_columns(self, dims: int) -> None:
        """Raise unless points with `dims` columns suit the per-column parameters."""
        for count in self.column_counts:
            if count != dims:
                raise ValueError(f"the points have {dims} columns but {count} lengthscales: {self}")

    def undefined_at(self, X: F64) -> str | None:
        """Why the formula has no value at some row of X, if it can tell."""
        return None

    @property
    def parameters(self) -> dict[str, float]:
        """The free parameters, under names such as `left.kernel.lengthscale[2]`."""
        found: dict[str, float] = {}
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if isinstance(value, Formula):
                found |= {f"{name}.{key}": item for key, item in value.parameters.items()}
            elif isinstance(value, float) and not _range(field).fixed:
                found[name] = value
            elif isinstance(value, tuple) and not _range(field).fixed:
                found |= {f"{name}[{k}]": item for k, item in enumerate(value)}
        return found

    def with_parameters(self, changes: Mapping[str, float]) -> Self:
        """A copy with some of `parameters` changed."""
        if unknown := changes.keys() - self.parameters.keys():
            raise ValueError(f"no parameter {min(unknown)!r} among {list(self.parameters)}")
        arguments = self.arguments
        for name, value in arguments.items():
            if isinstance(value, Formula):
                prefix = f"{name}."
                inner = {
                    k.removeprefix(prefix): v for k, v in changes.items() if k.startswith(prefix)
                }
                arguments[name] = value.with_parameters(inner)
            elif isinstance(value, tuple):
                arguments[name] = tuple(changes.get(f"{name}[{k}]", v) for k, v in enumerate(value))
            else:
                arguments[name] = changes.get(name, value)
        return type(self)(**arguments)
