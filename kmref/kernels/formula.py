"""A formula and its parameters, as a frozen value that can be evaluated in any arithmetic."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64, FormulaError, R
from kmref.arithmetic.trace import Rule, Trace
from kmref.kernels import algebra, cancellation
from kmref.kernels.parameters import Declared, checked, declarations, per_column, required
from kmref.kernels.tracing import is_own, traced
from kmref.runtime.caching import cached_property

T = TypeVar("T")
F = TypeVar("F", bound="Formula")

_HOW_TO_DECLARE = (
    "write @dataclass(frozen=True) above the class, with no __init__, "
    "and each parameter as an annotated field, as in lengthscale: float = 1.0"
)


@dataclass_transform(frozen_default=True, field_specifiers=(field, required))
@dataclass(frozen=True, init=False, eq=False)
class Formula:
    """The fields of a subclass are passed to its `formula(x, z, ...)` by name."""

    def __init__(self, *arguments: object, **named: object) -> None:
        if arguments or named:
            raise FormulaError(f"{type(self).__name__} has no fields: {_HOW_TO_DECLARE}")

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):  # written by hand: a dataclass adds its own later
            cls.__init__ = _keeping_only_fields(cls.__init__)  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        for name, declared in self.declarations.items():
            value = getattr(self, name)
            if declared.kind in ("real", "whole"):
                object.__setattr__(self, name, checked(name, declared, value))
            elif declared.kind == "kernel" and not isinstance(value, Formula):
                raise TypeError(f"{name} must be a kernel, not {value!r:.60}")
        for name, count in Counter(name for name, _, _ in self.real_fields()).items():
            if count > 1:
                raise ValueError(f"two parameters are named {name}; name the kernels apart")

    def __reduce__(self) -> tuple[object, ...]:
        return made, (type(self), self.arguments)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it is frozen, and a copy would lose all that has been cached

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.arguments == other.arguments

    def __hash__(self) -> int:
        return hash(tuple(self.arguments.values()))

    def formula(self, *points: Any, **fields: Any) -> Any:
        """k(x, z) for one point x and one point z, in the functions of `kmref.arithmetic`.

        Each kernel class writes its own, with an argument for each field. Only kmref calls it.
        """
        arguments = ", ".join(["x", "z", *fields])
        raise FormulaError(f"it is missing: write a @staticmethod formula({arguments})")

    @cached_property
    def declarations(self) -> dict[str, Declared]:
        """How each field was declared: its kind, its range and its default."""
        return declarations(type(self))

    @property
    def arguments(self) -> dict[str, Any]:
        """The fields by name."""
        return {name: getattr(self, name) for name in self.declarations}

    @property
    def inner_kernels(self) -> dict[str, Any]:
        """The fields that are formulas."""
        return {k: getattr(self, k) for k, v in self.declarations.items() if v.kind == "kernel"}

    def parts(self) -> list[Self]:
        """This formula, then every formula inside it."""
        return [self, *(part for each in self.inner_kernels.values() for part in each.parts())]

    def walk(self, X: NDArray[Any], prefix: str = "") -> Iterator[tuple[str, Self, NDArray[Any]]]:
        """(prefix, part, points) for each part: how its parameters' names begin, and its input."""
        yield prefix, self, X
        for name, part in self.inner_kernels.items():
            yield from part.walk(self.passed_on(X), self.prefix_of(prefix, name))

    def passed_on(self, points: NDArray[Any]) -> NDArray[Any]:
        """The columns that its inner formulas get."""
        return points

    def prefix_of(self, prefix: str, field: str) -> str:
        """How the names of an inner formula's parameters begin, given how its own begin."""
        return f"{prefix}{field}."

    @property
    def unplaced(self) -> bool:
        """Whether it reads a column by name, and has not been told where that is."""
        return any(part.unplaced for part in self.inner_kernels.values())

    def for_columns(self, names: Sequence[object] | None) -> Self:
        """This kernel for points whose columns have these `names`, in this order.

        It tells `on("day")` where that column is. A method does so itself for a data frame.
        """
        inner = self.inner_kernels if names is not None else {}
        placed = {name: part.for_columns(names) for name, part in inner.items()}
        same = all(placed[name] is part for name, part in inner.items())
        return self if same else made(type(self), self.arguments | placed)

    @cached_property
    def trace(self) -> Trace:
        """The steps of its formula, which each arithmetic replays. An inner kernel is one step."""
        return traced(self, self.arguments)

    def _given(self, lift: Callable[[F64, bool], T], inner: Callable[[Any], object]) -> list[Any]:
        """What the trace takes after x and z: each field, and then the formula's constants."""
        given: list[Any] = []
        for name, declared in self.declarations.items():
            value = getattr(self, name)
            if declared.kind == "real":
                number: Any = np.array(value) if isinstance(value, tuple) else np.float64(value)
                value = lift(number, not declared.fixed)
            given.append(inner(value) if declared.kind == "kernel" else value)
        return given + self.trace.constants(lambda constant: lift(constant, False))

    def bind(self, lift: Callable[[F64, bool], R]) -> Callable[[R, R], R]:
        """The formula as a function of two points, in the arithmetic that `lift` converts to.

        `lift(value, free)` sees the free parameters in the order of `parameters`. The fixed ones
        and the formula's constants are not `free`.
        """
        return functools.partial(self.trace.run, self._given(lift, lambda part: part.bind(lift)))

    def analyse(
        self, x: T, z: T, rule: Rule, lift: Callable[[F64], T], inner: Callable[[Any, T, T], T]
    ) -> T:
        """Run the steps on facts about values. `inner(kernel, x, z)` stands for an inner kernel."""
        given = self._given(lambda value, _: lift(value), lambda k: functools.partial(inner, k))
        found: T = self.trace.run(given, x, z, rule)
        return found

    @cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        """The fast value. It is NaN where float64 cannot deliver it, and balls must."""
        given = self._given(lambda value, _: value, lambda part: part.in_float64)
        plain = functools.partial(self.trace.run, given)
        if is_own(type(self).formula):
            return plain
        watched = cancellation.watched(plain, self.bind, self.may_cancel)
        return cancellation.by_rows(watched) if self.trace.pairs_coordinates else watched

    @cached_property
    def is_watched(self) -> bool:
        """Whether some part is a user's formula, whose entries are checked for lost digits."""
        return not all(is_own(type(part).formula) for part in self.parts())

    @cached_property
    def may_cancel(self) -> bool:
        """Whether a user's formula has steps that could lose digits. Guarding them slows `k(X)`."""
        if is_own(type(self).formula):
            return False
        facts = self._given(lambda value, _: cancellation.given(value), lambda part: None)
        return cancellation.can_lose_digits(self.trace, tuple(facts))

    @cached_property
    def column_counts(self) -> frozenset[int]:
        """The lengths of the per-column parameters."""
        real = (getattr(self, k) for k, each in self.declarations.items() if each.kind == "real")
        own = frozenset(len(value) for value in real if isinstance(value, tuple))
        return own.union(*(part.column_counts for part in self.inner_kernels.values()))

    def uses(self, *primitives: object) -> bool:
        """Whether any of its parts has one of these steps."""
        return any(part.trace.uses(*primitives) for part in self.parts())

    @cached_property
    def is_stationary(self) -> bool:
        """Whether the formula shows that it is unchanged when both points move together."""
        inner = self.inner_kernels.values()
        return self.trace.ignores("translation") and all(part.is_stationary for part in inner)

    @cached_property
    def known_diagonals(self) -> dict[int, float]:
        """The k(x, x) of a stationary formula, for each number of columns that it has met."""
        return {}

    @cached_property
    def is_known_psd(self) -> bool:
        """Whether a theorem says that it is positive semidefinite, so a certificate may use it."""
        return algebra.features(self, 1) is not None

    def require_columns(self, dims: int) -> None:
        """Raise unless points with `dims` columns suit the per-column parameters."""
        for count in self.column_counts - {dims}:
            path = next(k for k, _, _ in self.real_fields() if k.endswith(f"[{count - 1}]"))
            what = path.rpartition(".")[2].partition("[")[0].removesuffix("s")
            raise ValueError(f"the points have {dims} columns but {count} {what}s: {self}")

    def undefined_at(self, X: F64) -> str | None:
        """Why the formula has no value at some row of X, if it can tell."""
        return None

    def real_fields(self, prefix: str = "") -> Iterator[tuple[str, float, Declared]]:
        """Each real number that it holds, under a name such as `left.kernel.lengthscale[2]`."""
        for name, declared in self.declarations.items():
            value = getattr(self, name)
            if declared.kind == "kernel":
                yield from value.real_fields(self.prefix_of(prefix, name))
            elif declared.kind == "real" and isinstance(value, tuple):
                yield from ((f"{prefix}{name}[{k}]", v, declared) for k, v in enumerate(value))
            elif declared.kind == "real":
                yield prefix + name, value, declared

    @property
    def parameters(self) -> dict[str, float]:
        """The free parameters, under names such as `left.kernel.lengthscale[2]`."""
        return {name: value for name, value, declared in self.real_fields() if declared.free}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and the most that each of `parameters` may be."""
        return {name: (each.least, each.most) for name, _, each in self.real_fields() if each.free}

    def with_parameters(self, changes: Mapping[str, float]) -> Self:
        """A copy with some of `parameters` changed, by their names.

        Raises:
            ValueError: A name is unknown, or a value is outside its range.

        Example:
            >>> (2 * kmref.RBF()).with_parameters({"kernel.lengthscale": 3})
            2.0 * RBF(lengthscale=3.0)
        """
        if unknown := changes.keys() - self.parameters.keys():
            raise ValueError(f"no parameter {min(unknown)!r} among {list(self.parameters)}")
        return self._changed(changes, "")

    def _changed(self, changes: Mapping[str, float], prefix: str) -> Self:
        fields = {
            k: v._changed(changes, self.prefix_of(prefix, k)) for k, v in self.inner_kernels.items()
        }
        for name, value in self.arguments.items():
            if self.declarations[name].free and isinstance(value, tuple):
                items = [changes.get(f"{prefix}{name}[{k}]", v) for k, v in enumerate(value)]
                fields[name] = per_column(items, like=value)
            elif self.declarations[name].free:
                fields[name] = changes.get(prefix + name, value)
        return made(type(self), self.arguments | fields) if fields else self


def made(kind: type[F], arguments: Mapping[str, object]) -> F:
    """The formula with these fields, whatever arguments its class's `__init__` takes."""
    formula = object.__new__(kind)
    for name, value in arguments.items():
        object.__setattr__(formula, name, value)
    formula.__post_init__()
    return formula


def _keeping_only_fields(init: Callable[..., None]) -> Callable[..., None]:
    """What is kept outside the fields would be missed by ==, pickle and the gradient."""

    @functools.wraps(init)
    def checked_init(self: Formula, *arguments: object, **named: object) -> None:
        init(self, *arguments, **named)
        kind = type(self)
        if kind.__init__ is checked_init:
            twin = made(kind, self.arguments)
            cached = {n for n in vars(self) if isinstance(getattr(kind, n, None), cached_property)}
            if stray := vars(self).keys() - vars(twin).keys() - cached:
                raise FormulaError(
                    f"{kind.__name__} keeps {min(stray)} outside its fields: {_HOW_TO_DECLARE}"
                )
            for name, value in twin.arguments.items():
                object.__setattr__(self, name, value)

    return checked_init
