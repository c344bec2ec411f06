"""What may be drawn for a subject: its kernels, its precision and its declared limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS, C, Case
from kmref.cases.dice import Dice
from kmref.cases.families import BUILT_IN, DEFINITE, Draw, KernelChoice, domain_of, family
from kmref.cases.geometries import EXTREME_PARAMETER, ORDINARY, Geometry
from kmref.cases.inputs import Array, Count, Input, Points, Positive
from kmref.cases.precision import Precision
from kmref.cases.ranges import ANY, Interval, Ranges
from kmref.kernels import Kernel, Normalized
from kmref.kernels.domain import EVERYWHERE, Domain
from kmref.kernels.scales import column_lengths, natural_lengths, roles

_EPOCH = 1.7e9
_ATTEMPTS = 6
USUAL_DIMS = 1, 2, 3, 5, 10


@dataclass(frozen=True)
class Scope:
    """The cases that may be drawn for a subject. Most fields are the facts of `kmref.check`.

    `extremes` adds what is asked of kmref alone: offsets of 1e10 and scales of 1e±170. `valid` is
    the operation's own rule, which a case must still obey once it is moved into range. `domain` is
    that of a subject which is itself a kernel.
    """

    kernels: tuple[KernelChoice, ...] = (*DEFINITE, "expression")
    precision: Precision = Precision()  # noqa: RUF009 (it is frozen)
    per_column: bool = False
    dims: tuple[int, ...] | None = None
    max_rows: int | None = None
    integers: bool = False
    extremes: bool = False
    positive: bool = False
    weights: bool = False
    masks: bool = False
    batched: bool = False
    alignment: str | None = None
    targets: bool = False
    trend: str | None = None
    ranges: Ranges = field(default_factory=Ranges)
    domain: Domain = EVERYWHERE
    valid: Callable[[Any], bool] = field(default=lambda case: True, compare=False)

    def admits(self, case: Case) -> bool:
        """Whether a case, and the call before it, are within every declared fact."""
        per_column = self.per_column or self.extremes or not self.draws_kernels
        if not per_column and any(kernel.column_counts for kernel in case.kernels.values()):
            return False
        if not all(map(self._is_of_a_family, case.kernels.values())):
            return False
        if not all(getattr(self, case.keywords()[name].fact) for name in case.named):
            return False
        if case.layout in (*INTEGER_LAYOUTS, "whole_X"):
            typed = self.integers
        else:
            arrays = _passed(case).values() if self.precision.dtype != "float64" else ()
            typed = all(np.array_equal(self.precision.round(each), each) for each in arrays)
        return typed and self.supports(case) and (not case.before or self.admits(case.before))

    def _is_of_a_family(self, kernel: Kernel) -> bool:
        """Whether a kernel has what its family fixes: code for "matern32" need know no other ν."""
        families = (BUILT_IN.get(each) if isinstance(each, str) else None for each in self.kernels)
        held = [
            each.given.items() <= kernel.arguments.items() if each else True for each in families
        ]
        return not held or any(held)

    def supports(self, case: Case) -> bool:
        """Whether its sizes and values are within `dims`, `max_rows`, `positive` and `ranges`."""
        if self.dims and any(X.shape[-1] not in self.dims for X in case.point_sets.values()):
            return False
        first = len(case.leading.split())
        rows = [each.shape[first] for each in _passed(case).values() if each.ndim]
        if any(self.rows(n) < n for n in rows) or (first and not self.batched):
            return False
        if not case.suits(self) or any(map(self.domain.excludes, case.point_sets.values())):
            return False
        if not (self.ranges or self.positive):
            return True
        if any(map(self.ranges.outside, case.kernels.values())):
            return False
        values = case.sizes | case.completed
        intervals = ((value, self._interval(case, name)) for name, value in values.items())
        return all(within is ANY or within.holds(value) for value, within in intervals)

    def _interval(self, case: Case, name: str) -> Interval:
        points = self.positive and isinstance(case.declared().get(name), Points)
        return self.ranges.of(name) & Interval(0.0) if points else self.ranges.of(name)

    def confined(self, case: C, dice: Dice, *, ends: bool = True) -> C | None:
        """The case with its arguments moved into their ranges, if it is then admitted."""
        changes: dict[str, Any] = {}
        rounded = np.round if case.layout in INTEGER_LAYOUTS else self.precision.round
        related = len(_passed(case)) < len(case.arrays)  # a hidden array tells of the others
        for name, value in case.arguments.items() if self.ranges or self.positive else ():
            within = self._interval(case, name)
            if possible := possible_values(case.declared()[name]):
                new = self.ranges.drawn(name, value, possible, dice, ends=ends and not case.before)
                if isinstance(value, int):  # a count goes with the sizes, so it moves the least
                    new = int(within.whole().clip(value))
                changes |= {name: new} if new != value else {}
            elif name in case.arrays and not (related or within.holds(value)):
                changes[name] = rounded(within.folded(value))
        if changes and not self.valid(case := case.changed(**changes)):
            return None
        if case.before:
            if (before := self.confined(case.before, dice, ends=False)) is None:
                return None
            case = replace(case, before=before)
        return case if self.admits(case) else None

    @property
    def draws_kernels(self) -> bool:
        """Whether parameters may vary. A kernel given as a value may be all the subject knows."""
        return not any(isinstance(entry, Kernel) for entry in self.kernels)

    def within(self, kernel: Kernel) -> "Scope":
        """The same for a subject that is this kernel, and so knows which points it takes."""
        if kernel.domain.whole:
            raise ValueError(f"{kernel} is one matrix, so pass that to kmref.psd_test")
        dims = self._widths(kernel, USUAL_DIMS)
        return replace(self, domain=kernel.domain, dims=tuple(dict.fromkeys(dims)))

    def rows(self, wanted: int) -> int:
        """`wanted`, or the subject's limit if that is less."""
        return min(wanted, self.max_rows or wanted)

    def layout(self, dice: Dice) -> str:
        return dice.pick(("rows", "rows", "columns", "strided"))

    def kernel(self, dice: Dice, d: int, scale: float = 1.0, *, extreme: bool = False) -> Kernel:
        """One of the scope's kernels. A kernel given as a value is never altered."""
        kind = EXTREME_PARAMETER if extreme else ORDINARY
        return self._kernel(dice, dice.pick(self.kernels), d, scale, kind)

    def sample(
        self, dice: Dice, kind: Geometry, *counts: int, dims: int | None = None
    ) -> tuple[Kernel, list[F64]] | None:
        """A kernel, and one set of points for each count. None if no such case fits the subject.

        The points are values of the subject's dtype. `dims` is a wish, which the scope overrides.
        """
        sizes = [self.rows(count) for count in counts]
        for _ in range(_ATTEMPTS):
            entry = dice.pick(self.kernels)
            options = self._widths(entry, (dims,) if dims else kind.dims)
            d = dice.rotate(options) if min(options) > 32 else dice.pick(options)  # try every width
            scale = self._scale(dice, kind)
            kernel = self._kernel(dice, entry, d, scale, kind)
            lengths = natural_lengths(kernel) or (scale,)
            unit = dice.pick(lengths) if len(lengths) > 1 else lengths[0]
            unit = column_lengths(kernel, d, unit)
            far = 1e10 if self.extremes else self.precision.farthest
            points = kind.points(dice, sum(sizes), d, far) * unit
            points = points + (_EPOCH if kind.scale == "seconds" else 0)
            points = kernel.domain.folded(np.abs(points) if self.positive else points)
            points = self.precision.round(points)
            if self.fits(kernel, points):
                return kernel, np.split(points, np.cumsum(sizes)[:-1])
        return None

    def _widths(self, entry: KernelChoice, wished: Sequence[int]) -> Sequence[int]:
        if isinstance(entry, Kernel) and entry.column_counts:
            return tuple(entry.column_counts)
        return self.dims or [domain_of(entry).nearest_columns(d) for d in wished]

    def _kernel(
        self, dice: Dice, entry: KernelChoice, d: int, scale: float, kind: Geometry
    ) -> Kernel:
        if isinstance(entry, Kernel):
            return entry
        per_column = self.per_column or (self.extremes and dice.pick((False, True)))
        largest = self.precision.huge / 16
        spread = min(1e6, largest**0.25) if kind.mixed_units else 1.0
        columns = d if per_column else None
        draw = Draw(dice, scale, columns, kind.extreme, largest, spread, self.ranges)
        for _ in range(_ATTEMPTS):  # an expression may hold a family that is out of range
            if not self.ranges.outside(kernel := family(entry)(draw)):
                break
        return kernel

    def _scale(self, dice: Dice, kind: Geometry) -> float:
        if kind.scale in ("usual", "seconds"):
            return 1.0 if kind.scale == "usual" else dice.pick((60.0, 3600.0, 10.0))
        huge = self.precision.huge
        powers = (17, 9, 40) if huge > 1e300 else (7, 4, 14) if huge > 1e30 else (0.6,)
        power = dice.pick((170, *powers) if self.extremes else powers)
        return float(10.0 ** (-power if kind.scale == "tiny" else power))

    @np.errstate(all="ignore")
    def fits(self, kernel: Kernel, points: F64) -> bool:
        """Whether the points are in the kernel's domain, and the subject's format holds the case.

        It must hold the values, and the squares of inputs, distances and lengthscales.
        """
        huge, least = self.precision.huge / 16, self.precision.tiny / self.precision.u
        if kernel.domain.excludes(points):
            return False
        for _, part, read in kernel.walk(points):
            if not np.all(np.abs(_diagonal(part, read)) < huge):
                return False
            if not (part.is_definite or np.abs(_across(part, read)) < huge):
                return False
            if isinstance(part, Normalized):
                inner = _diagonal(part.kernel, read)
                if not np.all((inner > least**0.5) & (inner < huge**0.5)):
                    return False
        if self.extremes:
            return True
        squares, values = np.vecdot(points, points), kernel.parameters
        lengths = [abs(values[name]) for name, role in roles(kernel).items() if role != "gamma"]
        if squares.max() > huge * min([1.0, *lengths]) ** 2 / 2:
            return False
        in_range = all(huge**-0.5 < length < huge**0.5 for length in lengths)
        return in_range and not (squares.min() < least and kernel.divides_by_norms)


OWN_SCOPE = Scope(extremes=True, weights=True, masks=True, batched=True, alignment="last")


def possible_values(kind: Input) -> Interval | None:
    """Those of an input that is one number."""
    if isinstance(kind, Positive):
        return Interval(0.0 if kind.zero or kind.zero_in_range else 1e-300, 1e300)
    return Interval(1, 2**31) if isinstance(kind, Count) else None


def _passed(case: Case) -> dict[str, F64]:
    kinds = case.declared().items()
    hidden = [name for name, kind in kinds if isinstance(kind, Array) and kind.hidden]
    return {name: array for name, array in case.arrays.items() if name not in hidden}


def _diagonal(kernel: Kernel, points: F64) -> F64:
    """k(x, x) by the plain steps of the formula, with nothing mended in balls."""
    x = np.zeros((1, 1, points.shape[1])) if kernel.is_stationary else points[:, None]
    return kernel.bind(lambda value, free: value)(x, x)


def _across(kernel: Kernel, points: F64) -> F64:
    """k of the far corners of the points' box. Only a definite kernel peaks on its diagonal."""
    corners = (end(points, axis=0)[None, None] for end in (np.min, np.max))
    return kernel.bind(lambda value, free: value)(*corners)
