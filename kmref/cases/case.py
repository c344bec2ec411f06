"""The inputs of one call."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, get_type_hints

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.inputs import AnyKernel, Array, Count, Flag, Input, Keyword, Points
from kmref.kernels import Kernel

if TYPE_CHECKING:
    from kmref.cases.scope import Scope

INTEGER_LAYOUTS = ("uint8", "int32", "int64")
# How the arrays reach the subject, as a report says it.
LAYOUTS = {
    "rows": "in C order",
    "columns": "in Fortran order",
    "strided": "as strided views",
    "mixed": "in Fortran order, in C order and strided, in turn",
    "cut_rows": "as the first rows of arrays in Fortran order",
    "cut_columns": "as the first columns of arrays in C order",
    "backwards": "as views with negative strides",
    "shared": "with Z the same object as X",
    "views": "with the points as views of one array",
    "whole_X": "with X as int64, if it holds whole numbers",
    **{name: f"with the arrays as {name}" for name in INTEGER_LAYOUTS},
}

_PLAIN: dict[object, Input] = {Kernel: AnyKernel(), bool: Flag()}
_KNOWN: dict[type, dict[str, Input]] = {}


@dataclass(frozen=True, eq=False)
class Case:
    """The inputs of one call. An operation subclasses it, with a field for each argument in order.

    The subclass is a frozen dataclass. A field is a `Kernel`, a `bool`, or annotated with its kind:
    `Points`, `Targets`, `Array`, `Weights`, `Mask`, `Positive`, `Count` or `Seed`. Axes are names,
    and one name is one length throughout a case. `case["X"]` is `case.X`.

    Attributes:
        regime: The name of the regime that drew it, or "" if the declared facts made that untrue.
        recipe: What the search composed it of, if it did.
        layout: How its arrays lie in memory, such as "rows", "columns" or "strided".
        before: A call to make first, with the same buffers.
        leading: For the whole class, axes that stack problems in front of every array.

    Example:
        >>> from dataclasses import dataclass
        >>> from typing import Annotated
        >>> @dataclass(frozen=True)
        ... class Sample(kmref.laws.Case):
        ...     kernel: kmref.Kernel
        ...     X: Annotated[np.ndarray, kmref.laws.Points("n d")]
        >>> Sample(kmref.RBF(), np.zeros((5, 2))).sizes
        {'n': 5, 'd': 2}
    """

    regime: str = field(default="", kw_only=True)
    recipe: str = field(default="", kw_only=True)
    layout: str = field(default="rows", kw_only=True)
    before: Self | None = field(default=None, kw_only=True)
    leading: ClassVar[str] = ""  # axes that stack whole problems, in front of every array

    def __init_subclass__(cls) -> None:
        """Cases are told apart by identity, since arrays can be neither compared nor hashed."""
        for name in ("__eq__", "__hash__"):
            setattr(cls, name, getattr(object, name))
        if taken := inspect.get_annotations(cls).keys() & set(dir(Case)):
            raise TypeError(f"every case has a {min(taken)!r}; give that input another name")

    @classmethod
    def declared(cls) -> Mapping[str, Input]:
        """The kind of each input."""
        if cls not in _KNOWN:
            _KNOWN[cls] = _declared(cls)
        return _KNOWN[cls]

    @classmethod
    def keywords(cls) -> dict[str, Keyword]:
        """The inputs that are passed by name, if at all."""
        return {k: kind for k, kind in cls.declared().items() if isinstance(kind, Keyword)}

    @classmethod
    def read(cls, arguments: Mapping[str, object]) -> Self:
        """The case with these arguments. A ValueError names any that is not as declared."""
        kinds = cls._record_for(arguments).declared()
        if unknown := arguments.keys() - kinds.keys():
            raise ValueError(f"there is no argument {min(unknown)!r:.40}; use {', '.join(kinds)}")
        for name, kind in kinds.items():
            optional = isinstance(kind, Array) and (kind.default or kind.hidden)
            if name not in arguments and not optional and name not in cls.keywords():
                raise ValueError(f"the argument {name} is missing")
        values: dict[str, Any] = {k: kinds[k].read(value, k) for k, value in arguments.items()}
        case = cls.of(values)
        case._require_one_length_per_axis()
        return case

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """The case with these arguments, taken on trust."""
        return cls._record_for(arguments)(**arguments)

    @classmethod
    def _record_for(cls, arguments: Mapping[str, object]) -> type[Self]:
        """A subclass with the same inputs may give an array more axes, as for several targets."""
        ranks = {k: value.ndim for k, value in arguments.items() if isinstance(value, np.ndarray)}
        for record in (cls, *cls.__subclasses__()):
            same = record.declared().keys() == cls.declared().keys() >= ranks.keys()
            if same and all(len(record.axes(k)) in (0, rank) for k, rank in ranks.items()):
                return record
        return cls

    def output_axes(self, name: str, axes: str, shape: tuple[int, ...]) -> str:
        """The axes of an output that came back in this `shape`, given those that it declares."""
        return f"{self.leading} {axes}".strip()

    def suits(self, scope: Scope) -> bool:
        """An operation's own rule for which cases the declared facts allow."""
        return True

    def _require_one_length_per_axis(self) -> None:
        first: dict[str, tuple[str, int]] = {}
        for name, axis, length in self._lengths():
            other, wanted = first.setdefault(axis, (name, length))
            if length != wanted:
                raise ValueError(f"{name} has {axis} = {length}, but {other} has {axis} = {wanted}")
        for name, kernel in self.kernels.items():
            for points in self.point_sets.values():
                if any(count != points.shape[1] for count in kernel.column_counts):
                    raise ValueError(f"{name} is not for points of {points.shape[1]} columns")

    # The rest is for code that serves every operation, and so knows no field by name.

    @property
    def arguments(self) -> dict[str, Any]:
        """The inputs that were not left out."""
        return {k: value for k in self.declared() if (value := getattr(self, k)) is not None}

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def changed(self, **arguments: Any) -> Self:
        """A copy with these arguments in place of its own."""
        for name, kind in self.keywords().items():  # arithmetic turns a mask into numbers
            if arguments.get(name) is not None:
                arguments[name] = np.asarray(arguments[name], kind.dtype)
        return replace(self, **arguments)

    @property
    def named(self) -> dict[str, Any]:
        """The keyword inputs that this call has."""
        return {k: value for k in self.keywords() if (value := getattr(self, k)) is not None}

    @property
    def completed(self) -> dict[str, Any]:
        """All the arguments of the call, with the defaults filled in. A keyword has no default."""
        completed = {name: getattr(self, name) for name in self.declared()}
        for name, kind in self.declared().items():
            absent = isinstance(kind, Keyword) and completed[name] is None
            if absent or (isinstance(kind, Array) and kind.hidden):
                del completed[name]
            elif isinstance(kind, Array) and kind.default and completed[name] is None:
                completed[name] = completed[kind.default]
        return completed

    @property
    def arrays(self) -> dict[str, F64]:
        """The arguments that are arrays, by name."""
        return {k: v for k, v in self.arguments.items() if isinstance(v, np.ndarray)}

    @property
    def kernels(self) -> dict[str, Kernel]:
        """The arguments that are kernels, by name."""
        return {k: v for k, v in self.arguments.items() if isinstance(v, Kernel)}

    @property
    def point_sets(self) -> dict[str, F64]:
        """The arguments that are `Points`, by name."""
        return {k: v for k, v in self.arrays.items() if isinstance(self.declared()[k], Points)}

    @classmethod
    def axes(cls, name: str) -> list[str]:
        """The named axes of one input."""
        kind = cls.declared()[name]
        return kind.axes.split() if isinstance(kind, Array) and kind.axes != "*" else []

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis, and each count."""
        return {axis: length for _, axis, length in self._lengths()}

    def shape_of(self, name: str) -> tuple[int, ...]:
        """The shape that an array has, or would have if it were given."""
        return tuple(self.sizes[axis] for axis in self.axes(name))

    def _lengths(self) -> list[tuple[str, str, int]]:
        lengths = []
        for name, value in self.completed.items():
            if isinstance(self.declared()[name], Count):
                lengths.append((name, name, value))
            lengths += [(name, axis, value.shape[k]) for k, axis in enumerate(self.axes(name))]
        return lengths


C = TypeVar("C", bound=Case)


def require_record(inputs: object) -> None:
    if not (isinstance(inputs, type) and issubclass(inputs, Case)):
        raise TypeError(f"inputs must be a subclass of kmref.laws.Case, not {inputs!r:.60}")
    inputs.declared()


def _declared(record: type[Case]) -> dict[str, Input]:
    hints = get_type_hints(record, include_extras=True)
    if not inspect.get_annotations(record).keys() <= {each.name for each in fields(record)}:
        raise TypeError(f"{record.__name__} must be marked @dataclass(frozen=True)")
    kinds = {}
    for each in sorted(fields(record), key=lambda each: bool(each.kw_only)):
        name = each.name
        notes = [*getattr(hints[name], "__metadata__", ()), _PLAIN.get(hints[name])]
        kind = next((note for note in notes if isinstance(note, Input)), None)
        if isinstance(kind, Keyword) and (each.default is not None or not each.kw_only):
            raise TypeError(f"{record.__name__}.{name} must be a field(default=None, kw_only=True)")
        if each.kw_only and not isinstance(kind, Keyword):
            continue
        if kind is None:
            raise TypeError(
                f"{record.__name__}.{name} must be a Kernel, a bool or an annotated input, "
                'such as Annotated[F64, Points("n d")] or Annotated[float, Positive()]'
            )
        if isinstance(kind, Array) and kind.default and kind.default not in kinds:
            raise TypeError(f"the default of {name} must be an earlier input, not {kind.default!r}")
        kinds[name] = kind
    return kinds
