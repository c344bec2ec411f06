"""A formula and its parameters, as a frozen value that can be evaluated in any arithmetic."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from kmref.arithmetic import F64, R
from kmref.runtime import validation

Lengthscale: TypeAlias = float | tuple[float, ...]
Function = TypeVar("Function", bound=Callable[..., Any])

_RADIAL: set[Callable[..., Any]] = set()


def radial(formula: Function) -> Function:
    """Mark a formula that passes x and z only to sqdist, dist, l1dist or its inner kernels."""
    _RADIAL.add(formula)
    return formula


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


@functools.cache
def _declared(kind: Any) -> dict[str, tuple[object, _Range]]:
    """The annotation and the range of each field."""
    return {
        field.name: (
            field.type,
            field.metadata.get("range", _Range(per_column=field.name == "lengthscale")),
        )
        for field in dataclasses.fields(kind)
    }


def _checked(name: str, annotation: object, allowed: _Range, value: Any) -> object:
    if annotation in (str, "str"):
        return value
    if getattr(annotation, "__name__", annotation) in ("Kernel", "kmref.Kernel"):
        if not isinstance(value, Formula):
            raise TypeError(f"{name} must be a kernel, not {value!r:.60}")
        return value
    if annotation in (int, "int"):
        value = validation.whole_number(value, name, least=math.ceil(allowed.least))
        values = [value]
    elif type(value) is float and math.isfinite(value):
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
        for name, declared in self._fields.items():
            object.__setattr__(self, name, _checked(name, *declared, getattr(self, name)))

    def __reduce__(self) -> tuple[object, ...]:
        return functools.partial(type(self), **self.arguments), ()

    @property
    def _fields(self) -> dict[str, tuple[object, _Range]]:
        kind: type = type(self)
        return _declared(kind)

    @property
    def arguments(self) -> dict[str, Any]:
        """The fields by name."""
        return {name: getattr(self, name) for name in self._fields}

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
        arguments = {}
        for name, (_, allowed) in self._fields.items():
            value = getattr(self, name)
            if isinstance(value, (float, tuple)):
                number: Any = np.float64(value) if isinstance(value, float) else np.array(value)
                value = lift(number, not allowed.fixed)
            elif isinstance(value, Formula):
                value = value.bind(lift)
            arguments[name] = value
        return functools.partial(self.formula, **arguments)

    @functools.cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        return self.bind(lambda value, free: value)

    @functools.cached_property
    def column_counts(self) -> frozenset[int]:
        """The lengths of the per-column parameters."""
        counts: set[int] = set()
        for value in self.arguments.values():
            if isinstance(value, tuple):
                counts.add(len(value))
            elif isinstance(value, Formula):
                counts |= value.column_counts
        return frozenset(counts)

    @functools.cached_property
    def is_radial(self) -> bool:
        return all(type(part).formula in _RADIAL for part in self.parts())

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
        for name, (_, allowed) in self._fields.items():
            value = getattr(self, name)
            if isinstance(value, Formula):
                found |= {f"{name}.{key}": item for key, item in value.parameters.items()}
            elif isinstance(value, float) and not allowed.fixed:
                found[name] = value
            elif isinstance(value, tuple) and not allowed.fixed:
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
