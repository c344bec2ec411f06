"""The levels that each factor can take for an operation, and recipes that cover their pairs."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from kmref.cases.case import LAYOUTS, Case
from kmref.cases.families import varies
from kmref.cases.inputs import Count, Positive
from kmref.cases.scope import Scope
from kmref.laws import Law, Operation
from kmref.searching.points import RELATIONS, SERIES, STRUCTURES, TWISTS, Rng
from kmref.searching.recipes import PLAIN, Level, Recipe, is_free_array
from kmref.searching.values import PATTERNS

T = TypeVar("T")
Factors: TypeAlias = Mapping[str, Sequence[Level]]

# Code has branches for these, and takes a value that is near one for the value itself.
_SPECIAL = (
    *(1.0, 2.0, 0.5, 0.0, 1.5, 2.5, 3.0, 4.5, 7.0, 10.0, 12.5, 25.5, 100.0),
    *(0.1, 1e-3, 1e-6, 1e-9, 1.000004, 1.4999),
)
# Just past the powers of two and the round numbers, and then exactly on some.
_LARGE = 1030, 520, 260, 10_007, 2060, 4100, 130, 1024, 256, 512, 1000, 128, 2048, 4096, 100, 500
_WIDE = 130, 64, 520, 260, 1030, 128, 4100
_PATIENCE = 12  # recipes in a row that make no case, before a level of them all is given up
# Each of these can hide a structure from the code, or the kernel from the case.
_DISTURBING = "twist", "unit", "spread", "size", "number", "parameters"


def one_of(options: Sequence[T], rng: Rng) -> T:
    return options[int(rng.integers(len(options)))]


def named(table: Mapping[str, object]) -> list[Level]:
    return [Level(name, value) for name, value in table.items() if name]


def numbered(name: str, values: Iterable[float]) -> list[Level]:
    return [Level(f"{name} = {value:.7g}", value) for value in values]


def settings(names: Iterable[str], values: Sequence[float]) -> list[Level]:
    return [Level(f"{name} = {v:.7g}", (name, v)) for name in names for v in values]


def number_names(case: Case, scope: Scope) -> list[str]:
    """The arguments that are one number, and the kernel's parameters unless they are fixed."""
    names = [k for k, kind in case.declared().items() if isinstance(kind, Positive | Count)]
    for entry, kernel in itertools.product(scope.kernels, case.kernels.values()):
        numbers = (k for k, each in kernel.declarations.items() if each.kind in ("real", "whole"))
        names += [name for name in numbers if varies(entry, name)]
    return list(dict.fromkeys(names))


def factors_of(operation: Operation[Any], law: Law[Any], case: Case, scope: Scope) -> Factors:
    """Those that apply to cases such as this one. The first level of each is the plain one."""
    axes, numbers = operation.row_axes, number_names(case, scope)
    ends = [(k, end) for k in numbers for end in scope.ranges.of(k).ends() if end is not None]
    far, half = scope.precision.huge > 1e300, scope.precision.huge < 1e30
    units = (2.0**-2, 4.0) if half else (2.0**-10, 2.0**12, 2.0 ** (-30 if far else -18))
    by_fact = [each for each in law.regimes if each.fact and getattr(scope, each.fact)]
    levels = {
        "regime": [Level(each.name.replace("_", " "), each) for each in by_fact],
        "structure": named(STRUCTURES),
        "twist": named(TWISTS),
        "rows": numbered(axes[0], (1, 2, 3, 12, 20, 36, 64, 70)),
        "columns": numbered("d", scope.dims or (1, 2, 4, 8, 17, 40)),
        "unit": numbered("unit", units),
        "spread": numbered("spread", (0.06, 4, 25)),
        "number": settings(numbers, _SPECIAL) + [settings([k], [end])[0] for k, end in ends],
        "layout": _layouts(operation),
    }
    if case.kernels and scope.draws_kernels:
        levels["parameters"] = [Level("parameters of 1", True)]
    if len(axes) > 1:
        levels |= {"relation": named(RELATIONS), "others": numbered(axes[1], (1, 2, 12, 33, 64))}
    if any(map(is_free_array, case.declared().values())):
        levels |= {"pattern": named(PATTERNS), "size": numbered("size of values", units)}
    return {name: [PLAIN[name], *found] for name, found in levels.items() if found}


def _layouts(operation: Operation[Any]) -> list[Level]:
    several = ("mixed", "shared", "views") if len(operation.row_axes) > 1 else ()
    names = "columns", "strided", "cut_rows", "cut_columns", "backwards", *several
    left_out = [Level("with defaults left out", "defaults")] if operation.defaults else []
    return [Level(LAYOUTS[name], name) for name in names] + left_out


def at_random(factors: Factors, rng: Rng, given: Recipe) -> Recipe:
    """The given levels, with others drawn. Most of those stay plain."""
    drawn = {
        name: one_of(levels, rng)
        for name, levels in factors.items()
        if rng.random() < (0.2 if name in _DISTURBING else 0.6)
    }
    if {**PLAIN, **drawn, **given}["structure"].name in SERIES and rng.random() < 0.7:
        drawn["columns"] = numbered("d", [1])[0]
    return {**PLAIN, **drawn, **given}


def singles(factors: Factors) -> Iterator[Recipe]:
    """A recipe for each level, with the other factors plain so that they cannot hide it."""
    for name, levels in factors.items():
        for level in levels[1:]:
            yield {**PLAIN, name: level}
            if name == "relation":
                aliased = (each for each in factors["layout"] if each.value in ("shared", "views"))
                yield from ({**PLAIN, name: level, "layout": each} for each in aliased)
            if name == "structure":
                n, d = factors["rows"][-1], numbered("d", [1 if level.name in SERIES else 2])[0]
                same = {"relation": Level("equal sets", RELATIONS["equal sets"])}
                yield {**PLAIN, name: level, "rows": n, "columns": d}
                yield {**PLAIN, name: level, "rows": n, "columns": d, **same}
                yield {**PLAIN, name: level, "columns": numbered("d", [_WIDE[-1] // 3])[0]}
                if "parameters" in factors:
                    yield {**PLAIN, name: level, "parameters": factors["parameters"][-1]}


class Pairs:
    """Recipes in which each level meets each level of every other factor."""

    def __init__(self, factors: Factors, rng: Rng) -> None:
        most = len(STRUCTURES)  # more than this would multiply the number of recipes
        self.factors = {
            name: [levels[0], *(levels[k + 1] for k in rng.permutation(len(levels) - 1)[:most])]
            for name, levels in factors.items()
        }
        self.owners = np.repeat(range(len(factors)), [*map(len, self.factors.values())])
        self.unmet, self.rng = self.owners[:, None] != self.owners, rng
        self._chosen: list[Any] = []
        self.levels = [(name, each) for name, levels in self.factors.items() for each in levels]
        self._misses = np.zeros(len(self.levels))

    def recipes(self) -> Iterator[Recipe]:
        """Each starts from a pair that has not met, and takes the levels that add the most."""
        members = [np.flatnonzero(self.owners == k) for k in range(len(self.factors))]
        while self.unmet.any():
            first = np.argmax(self.unmet.sum(axis=1))
            chosen = [first, self.rng.choice(np.flatnonzero(self.unmet[first]))]
            self.unmet[np.ix_(chosen, chosen)] = False  # even if no case can have this pair
            ties = self.rng.random(len(self.levels)) / 4
            ties[[each[0] for each in members]] *= 3  # in favour of the plain levels
            gains, taken = ties + self.unmet[chosen].sum(axis=0), self.owners[chosen].tolist()
            for factor in (k for k in self.rng.permutation(len(members)) if k not in taken):
                chosen.append(members[factor][gains[members[factor]].argmax()])
                gains += self.unmet[chosen[-1]]
            self._chosen = chosen
            yield {**PLAIN, **dict(self.levels[k] for k in chosen)}
            self._misses[chosen] += 1
            hopeless = self._misses > _PATIENCE
            self.unmet[hopeless] = self.unmet[:, hopeless] = False

    def tried(self) -> None:
        """The last recipe made a case, so its pairs have met."""
        self.unmet[np.ix_(self._chosen, self._chosen)] = False
        self._misses[self._chosen] = -1


def large_shapes(axes: Sequence[str]) -> Iterator[Recipe]:
    """Each axis long beside a short one, one of a single row, and an equally long one."""
    for size in _LARGE:
        yield from shapes_at(axes, size)
    yield from ({"columns": level} for level in numbered("d", _WIDE))


def shapes_at(axes: Sequence[str], size: int) -> Iterator[Recipe]:
    rows, one, few = numbered(axes[0], [size, 1, 7])
    if len(axes) == 1:
        yield {"rows": rows}
        return
    others, single, some = numbered(axes[1], [size, 1, 5])
    apart = {"relation": PLAIN["relation"]}
    yield {"rows": rows, "others": some, **apart}
    yield {"rows": few, "others": others, **apart}
    yield {"rows": rows, "others": others, **apart}
    yield {"rows": one, "others": others, **apart}
    yield {"rows": rows, "others": single, **apart}
    yield {"rows": rows, "relation": Level("equal sets", RELATIONS["equal sets"])}
