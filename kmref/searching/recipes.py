"""A recipe has a level for each factor of a case. It serves every operation alike.

An operation's own plainest regime makes the case, and is handed the recipe's points when it asks
its scope for some. So labels, a ridge or a tolerance suit those points, as in any other case.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, NamedTuple, TypeAlias

import numpy as np

from kmref.arithmetic import F64, bessel_correlation
from kmref.cases.case import LAYOUTS, C
from kmref.cases.dice import Dice
from kmref.cases.editing import attempt, clouds, with_field
from kmref.cases.families import varies
from kmref.cases.geometries import Geometry
from kmref.cases.inputs import Array, Count, Positive, Targets
from kmref.cases.regimes import Regime
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.scales import natural_lengths
from kmref.laws import Operation
from kmref.searching.points import RELATIONS, SQUARE, STRUCTURES, TWISTS, extent

_BESSEL = 16  # how much more a kernel value costs if it needs a Bessel function
_LARGEST_COUNT = 2100


class Level(NamedTuple):
    """`name` is what a report calls it, and is empty if there is nothing to say."""

    name: str
    value: Any


Recipe: TypeAlias = Mapping[str, Level]

PLAIN: Recipe = {
    "regime": Level("", None),  # which of the operation's regimes makes the case
    "structure": Level("", STRUCTURES[""]),
    "twist": Level("", TWISTS[""]),
    "relation": Level("", RELATIONS[""]),
    "rows": Level("", 7),  # of the first set
    "others": Level("", 5),  # the rows of each later set
    "columns": Level("", 3),
    "unit": Level("", 1.0),  # multiplies the points
    "spread": Level("", 1.0),  # their extent, in lengthscales
    "number": Level("", None),  # the name of a parameter or an argument, and its value
    "parameters": Level("", False),  # whether they are all 1, whatever the scale of the points
    "pattern": Level("", None),
    "size": Level("", 1.0),  # multiplies the targets
    "layout": Level("", "rows"),
}
COMPOSED, OWN_DATA = "composed", "your data"  # the regimes of these cases


def shape(recipe: Recipe) -> tuple[int, int, int]:
    rows, square = recipe["rows"].value, recipe["relation"].name in SQUARE
    return rows, rows if square else recipe["others"].value, recipe["columns"].value


@dataclass(frozen=True)
class _Steered(Scope):
    """A scope whose samples follow a recipe. `affords` is asked before a kernel is evaluated."""

    recipe: Recipe = field(default_factory=dict)
    affords: Callable[[Kernel, int], bool] = lambda kernel, d: True

    def sample(
        self, dice: Dice, kind: Geometry, *counts: int, dims: int | None = None
    ) -> tuple[Kernel, list[F64]] | None:
        recipe, entry, (n, m, d) = self.recipe, dice.pick(self.kernels), shape(self.recipe)
        d = d if d in (widths := self._widths(entry, [d])) else dice.pick(widths)
        rng, structure, unit = dice.rng(), recipe["structure"].value, recipe["unit"].value
        X = structure(rng, self.rows(n), d)
        length = extent(X) * unit / recipe["spread"].value
        kernel = replace(self, kernels=(entry,)).kernel(dice, d, scale=length)
        unscaled = recipe["parameters"].value and self.draws_kernels
        numbers = [(k, 1.0) for k, each in kernel.declarations.items() if each.free and unscaled]
        for name, value in filter(None, [*numbers, recipe["number"].value]):
            kernel = self._special(kernel, name, value) if varies(entry, name) else kernel
        if X.shape[1] != d or not self.affords(kernel, d):
            return None
        sets = [X := recipe["twist"].value(rng, X)]
        for _ in counts[1:]:
            sets.append(recipe["relation"].value(rng, X, structure(rng, self.rows(m), d)))
        as_they_are = unscaled or recipe["structure"].name == OWN_DATA
        # The points follow the kernel's own scale. A power of two keeps their structure.
        if (lengths := natural_lengths(kernel)) and not as_they_are:
            octaves = math.log2(float(np.median(dice.pick(lengths))) / length)
            unit *= 2.0 ** round(octaves) if abs(octaves) > 2 else 1
        points = np.vstack(sets) * unit
        points = np.abs(points) if self.positive else points
        points = kernel.domain.folded(points) if kernel.domain.excludes(points) else points
        if not self.fits(kernel, points := self.precision.round(points)):
            return None
        return kernel, np.split(points, np.cumsum([*map(len, sets)])[:-1])

    def _special(self, kernel: Kernel, name: str, value: float) -> Kernel:
        """With that value, in one column if it has several, if the kernel can take it."""
        old = kernel.arguments[name]
        try:
            special = with_field(kernel, name, (*old[:-1], value) if type(old) is tuple else value)
        except ValueError:
            return kernel
        return kernel if self.ranges.outside(special) else special


@dataclass
class Composer(Generic[C]):
    """Makes the cases of one operation. `spent` adds up their work, in kernel values."""

    operation: Operation[C]
    regime: Regime[C]
    scope: Scope
    spent: float = 0.0

    @np.errstate(all="ignore")
    def case(self, recipe: Recipe, dice: Dice, most: float) -> C | None:
        """None if it would take more work than `most`, or be no fair question for the subject."""
        axes, works, (n, m, d) = self.operation.row_axes, [], shape(recipe)
        n, m = self.scope.rows(n), self.scope.rows(m) if len(axes) > 1 else 0
        if self.operation.work(n, m, d) > most:
            return None

        def affords(kernel: Kernel, d: int) -> bool:
            least, work = self.operation.work(1, 1, 1), self.operation.work(n, m, d)
            dear = kernel.uses(bessel_correlation)
            works.append(4 * least + _BESSEL * (work - least) if dear else work)
            return works[-1] <= most

        if len(axes) == 1:  # any later set is paired with the first
            recipe = {**recipe, "others": Level("", n)}
        facts = {each.name: getattr(self.scope, each.name) for each in fields(self.scope)}
        rows = n, *[m] * (len(axes) - 1)
        regime = replace(recipe["regime"].value or self.regime, shape=rows)
        try:
            case = regime.draw(dice, _Steered(**facts, recipe=recipe, affords=affords), regime)
        except (ValueError, IndexError):  # the regime needs more rows, or other points
            return None
        if case is None or not works:
            return None
        lengths = {case.axes(name)[0]: len(X) for name, X in case.point_sets.items()}
        if any(lengths.get(axis, 0) > max(size, 16) for axis, size in zip(axes, rows, strict=True)):
            return None  # the regime has used one set twice, which may be far more work
        case = self.scope.confined(self._edited(case, recipe, dice), dice, ends=False)
        if case is None or not self._is_fair(case):
            return None
        if (case := self.operation.settled(self.scope, case)) is None:
            return None
        self.spent += max(works)
        names = [level.name for level in recipe.values() if level.name]
        return replace(
            case, regime=OWN_DATA if OWN_DATA in names else COMPOSED, recipe=", ".join(names)
        )

    def _edited(self, case: C, recipe: Recipe, dice: Dice) -> C:
        changes: dict[str, object] = {}
        layout = recipe["layout"].value
        for name, value in case.arguments.items():
            kind, number = case.declared()[name], recipe["number"].value
            if is_free_array(kind):
                changes[name] = self._values(case, name, recipe, dice)
            elif number and number[0] == name and self._can_be(kind, number[1]):
                changes[name] = type(value)(number[1])
            elif isinstance(kind, Array) and kind.default and layout == "defaults":
                changes[name] = None if np.array_equal(value, case[kind.default]) else value
        return replace(case.changed(**changes), layout=layout if layout in LAYOUTS else "shared")

    def _can_be(self, kind: object, value: float) -> bool:
        if isinstance(kind, Count):
            return value == int(value) and 1 <= value <= _LARGEST_COUNT
        held = self.scope.precision.tiny**0.5 < value < self.scope.precision.huge**0.25
        return isinstance(kind, Positive) and (held or (kind.zero and value == 0))

    def _values(self, case: C, name: str, recipe: Recipe, dice: Dice) -> F64:
        values, pattern = case[name], recipe["pattern"].value
        values = pattern(dice.rng().normal(size=values.shape)) if pattern else values
        values = self.scope.precision.round(values * recipe["size"].value)
        if self.operation.valid(case.changed(**{name: values})):
            return values
        return np.where(values > np.median(values), 1.0, -1.0)  # it may take only labels

    def _is_fair(self, case: C) -> bool:
        """Powers of the kernel's values must fit the format, and so must sums over the arrays."""
        huge, others = self.scope.precision.huge, case.arrays.keys() - case.point_sets.keys()
        if not attempt(case.read, case.arguments) or not self.operation.valid(case):
            return False
        levels = [
            np.abs(case[each.kernel].diag(np.vstack([case[name] for name in each.names]))).max()
            for each in clouds(case)
            if each.kernel
        ]
        moderate = all(level == 0 or huge**-0.25 < level < huge**0.25 for level in levels)
        sums = (np.abs(case[name]).sum() * max([1, *levels]) for name in others)
        return moderate and all(total < huge / 4 for total in sums)


def is_free_array(kind: object) -> bool:
    """Whether any real numbers will do. An array such as "n n" has a structure to keep."""
    if not isinstance(kind, Array) or type(kind) not in (Array, Targets) or kind.hidden:
        return False
    return len(set(axes := kind.axes.split())) == len(axes)
