"""What a fault needs in order to show, found by taking one unusual thing at a time from its case.

The first condition whose removal cures the case names the finding. The experiments end on cases
that no seed affects, and so the name is the same whichever case met the fault first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Generic

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, LAYOUTS, C
from kmref.cases.editing import (
    attempt,
    clouds,
    hidden,
    moved,
    resized,
    unstacked,
    with_field,
    with_kernel,
)
from kmref.checking.findings import ANY
from kmref.checking.judging import Verdict
from kmref.checking.structures import STRUCTURES
from kmref.checking.trials import Trials, stretched
from kmref.runtime.arrays import F64

FAR, CLOSE = "far_points", "close_points"
_FAR, _CLOSE = 2.0, 0.05  # in lengthscales
_NAMES = {"columns": "fortran_order", **dict.fromkeys((*INTEGER_LAYOUTS, "whole_X"), "integers")}


@dataclass(frozen=True)
class Condition(Generic[C]):
    """Something unusual in a case. Each of `without` is that case without it.

    One that is about a number has its `values`, the usual and the failing one, and `at` gives the
    case with any other.
    """

    name: str
    words: str
    without: tuple[C | None, ...] = ()
    values: tuple[float, float] | None = None
    at: Callable[[Any], C | None] | None = None
    of_points: bool = False


def _of_layout(case: C) -> Iterator[Condition[C]]:
    """How the arrays lie in memory, and whether two sets of points are equal or one object."""
    rows = replace(case, layout="rows")
    left_out = [name for name in case.completed if name not in case.arguments]
    if case.layout not in ("rows", "shared"):
        name = _NAMES.get(case.layout, case.layout)
        yield Condition(name, f"only {LAYOUTS[case.layout]}", (rows,))
    rows = rows if case.layout == "shared" else case
    sets = {name: case.completed[name] for name in (*case.point_sets, *left_out)}
    for i, (name, points) in enumerate(sets.items()):
        if twin := next((k for k in list(sets)[:i] if np.array_equal(sets[k], points)), None):
            if name in left_out or case.layout == "shared":
                words = f"only when {name} is {twin}, and not for a copy"
                copied = (rows.changed(**{name: points}),)
                yield Condition(f"{name}_is_{twin}", words, copied, of_points=True)
                return
            turned = (rows.changed(**{name: np.roll(points, 1, axis=0)}),)
            words = f"only when {name} equals {twin}"
            yield Condition(f"{name}_equals_{twin}", words, turned, of_points=True)


def _wrapped(points: F64) -> F64:
    """Bring far points near the origin by whole steps, so that neighbours stay neighbours."""
    step, far = _FAR / np.sqrt(points.shape[1]), np.linalg.norm(points, axis=1) > _FAR
    return np.where(far[:, None], points - step * np.round(points / step), points)


def crowded(points: F64, within: float = _CLOSE) -> Any:
    """For each row, whether another lies `within` about this distance of it."""
    from scipy.spatial import KDTree  # it is slow to load, and a pass never needs it

    distinct, places, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    gaps = np.ravel(KDTree(distinct).query(distinct, k=[2], p=np.inf)[0]) * points.shape[1] ** 0.5
    return ((counts > 1) | (gaps <= within))[places.ravel()]


def parted(points: F64, by: float = 0.5, within: float = _CLOSE) -> F64:
    """Move each crowded row a random way, `by` about this distance."""
    noise = np.random.default_rng(0).normal(size=points.shape) * by / np.sqrt(points.shape[1])
    return np.asarray(points + crowded(points, within)[:, None] * noise)


def _of_distances(case: C) -> Iterator[Condition[C]]:
    sets = [cloud.points(case) for cloud in clouds(case)]
    if any(np.linalg.norm(points, axis=1).max() > _FAR for points in sets):
        words = "this case passes once its far points are brought in"
        yield Condition(FAR, words, (attempt(moved, case, _wrapped),), of_points=True)
    apart = case.changed(**case.completed)  # an array that is left out repeats another
    if any(crowded(cloud.points(apart)).any() for cloud in clouds(apart)):
        words = "this case passes once its close points are moved apart"
        yield Condition(CLOSE, words, (attempt(moved, apart, parted),), of_points=True)


def _number(name: str, value: Any, usual: Any, *setters: Callable[[Any], C]) -> Condition[C]:
    """`value` may be a tuple with an entry for each column."""
    side = "large" if np.mean(value) > np.mean(usual) else "small"
    without = tuple(attempt(setter, usual) for setter in setters)
    found = Condition(f"{side}_{name}", f"only for a {side} {name}", without)
    if isinstance(value, tuple):
        return found
    return replace(found, words=name, values=(usual, value), at=partial(attempt, setters[0]))


def _of_numbers(case: C, plain: C) -> Iterator[Condition[C]]:
    def stretched(name: str, field: str, value: object) -> C:
        return with_kernel(case, name, with_field(case[name], field, value))

    def alone(name: str, field: str, value: object) -> C:
        return case.changed(**{name: with_field(case[name], field, value)})

    def given(name: str, value: object) -> C:
        return case.changed(**{name: value})

    for name in case.named:
        yield Condition(name, f"only with {name}=", (given(name, None),))
    for name, kernel in case.kernels.items():
        usual = plain[name].arguments
        if type(kernel) is not type(plain[name]) or len(list(kernel.parts())) > 1:
            other = attempt(with_kernel, case, name, plain[name])
            yield Condition(name, f"only for some choices of {name}", (other,))
            continue
        for field, value in kernel.arguments.items():
            if value != usual[field] and np.asarray(value).dtype.kind in "fi":
                setters = (partial(each, name, field) for each in (stretched, alone))
                yield _number(field, value, usual[field], *setters)
    for name, value in case.arguments.items():
        if value is True:
            yield Condition(name, f"only when {name} is True", (given(name, False),))
        elif isinstance(value, float) and value != plain[name]:
            yield _number(name, value, plain[name], partial(given, name))


def conditions(case: C, plain: C) -> dict[str, Condition[C]]:
    """What is unusual in a case, apart from its sizes and the pattern in its values."""
    sized = {
        axis: n for axis, n in case.sizes.items() if any(c.columns == axis for c in clouds(case))
    }
    plain = attempt(resized, plain, sized) or plain
    found = chain(_of_layout(case), _of_distances(case), _of_numbers(case, plain))
    with np.errstate(all="ignore"):
        return {each.name: each for each in found}


def _like(case: C, plain: C) -> C | None:
    """The plain case at the sizes of another, and stretched for the other's kernel."""
    other = attempt(resized, plain, case.sizes)
    for name, kernel in case.kernels.items():
        other = other and (attempt(with_kernel, other, name, kernel) or other)
    return other


def without(case: C, plain: C, name: str) -> Sequence[C | None]:
    """The case without the condition of this name, if it has that condition."""
    sizes, usual = case.sizes, plain.sizes
    for axis in sizes.keys() & usual.keys():
        limit = name.removeprefix(f"{axis}_past_")
        if limit.isdigit() and sizes[axis] > int(limit):
            return [attempt(resized, case, {axis: int(limit)})]
        side = "large" if sizes[axis] > usual[axis] else "small"
        if sizes[axis] != usual[axis] and name.partition("_and_")[0] == f"{side}_{axis}":
            return [attempt(resized, case, {axis: usual[axis]})]
        if sizes.get(name.removeprefix(f"{axis}_equals_")) == sizes[axis] and "_equals_" in name:
            return [attempt(resized, case, {axis: sizes[axis] + step}) for step in (1, -1)]
    for key, array in case.arrays.items():
        named = (each for each in STRUCTURES if name == f"{key}_{each.name}")
        if any(array.ndim in each.ranks and each.holds(array) for each in named):
            other = _like(case, plain)
            return [other and case.changed(**dict.fromkeys(hidden(case)) | {key: other[key]})]
    found = None if case.leading else conditions(case, plain).get(name)
    return found.without if found else ()


def _pattern(trials: Trials[C], names: list[str], usual: C) -> Condition[C]:
    """The weakest structure of one array that brings the fault back when all else is ordinary."""
    for name in names:
        for structure in STRUCTURES:
            array = trials.case[name]
            holds = array.ndim in structure.ranks and structure.holds(array)
            given = (
                each.changed(**{name: structure.given_to(each[name])})
                for each in (usual, *islice(stretched(usual), 2))
            )
            if holds and all(map(trials.shows, given)):
                return Condition(f"{name}_{structure.name}", f"only when {name} {structure.words}")
    return Condition(ANY, f"not with ordinary values in {' and '.join(names)}")


def _of_values(trials: Trials[C], plain: C, skip_points: bool) -> Iterator[Condition[C]]:
    """The arrays that cure the fault if they are given ordinary values."""
    if (other := _like(trials.case, plain)) is None:
        return
    case, points = trials.case, [name for cloud in clouds(other) for name in cloud.names]
    if hidden(case) or any(len(set(case.axes(k))) < len(case.axes(k)) for k in case.arrays):
        groups = [list(other.arrays)]  # they tell of one another
    else:
        groups = [[k] for k in other.arrays if k not in points] + [points] * (not skip_points)
    for names in groups:
        changes = dict.fromkeys(hidden(case)) | {k: other[k] for k in names if k in case.arrays}
        if trials.surely_needs(usual := trials.case.changed(**changes)):
            yield _pattern(trials, [k for k in names if k in case.arrays], usual)


def needs(trials: Trials[C]) -> Iterator[Condition[C]]:
    """Each condition without which the fault is gone. The others are taken from the case."""
    if (plain := trials.plain) is None:
        return
    if trials.case.leading and trials.needs(*unstacked(trials.case)):
        yield Condition("batched", "only with several heads or sequences")
    if trials.case.leading:
        return
    whole = attempt(resized, plain, trials.case.sizes)
    if trials.shows(whole):  # only its sizes matter
        trials.needs(whole)
        return
    done: set[str] = set()
    placed = False  # ordinary points would lack what has been found already
    while left := [c for name, c in conditions(trials.case, plain).items() if name not in done]:
        done.add(left[0].name)
        if trials.surely_needs(*left[0].without):
            placed |= left[0].of_points
            yield left[0]
    yield from _of_values(trials, plain, placed)


def is_another(trials: Trials[C], condition: str) -> bool:
    """Whether this failure is a fault of its own, though it too goes away at ordinary distances.

    Far points may only cancel, and close ones may fail because Z equals X.
    """
    if not trials.plain:
        return False
    if trials.failure.verdict is Verdict.UNSTABLE:  # cancellation shows on any far points
        offset = trials.bench.subject.precision.u**-0.375
        far = attempt(moved, trials.plain, lambda points: points + offset)
        return trials.bench.outcome(far).verdict is Verdict.UNSTABLE
    found = (
        conditions(trials.case, trials.plain).items()
        if condition == CLOSE and not trials.case.leading
        else ()
    )
    twins = [each for name, each in found if each.of_points and name not in (FAR, CLOSE)]
    return any(trials.surely_needs(*each.without) for each in twins)


def instability(trials: Trials[C]) -> str:
    """The condition of an unstable failure: tiny values, an extreme parameter, or else "any".

    Digits are lost by luck, so no finer condition would be the same on every seed.
    """
    case, plain = trials.case, trials.plain
    if trials.failure.comparison:
        got, true, _ = trials.failure.entry()
        if abs(got - true) < trials.bench.subject.precision.u and abs(got - true) > abs(true) / 2:
            return "tiny_values"
    for name, kernel in case.kernels.items() if plain else ():
        assert plain is not None
        for key, value in kernel.arguments.items() if type(kernel) is type(plain[name]) else ():
            declared, usual = kernel.declarations[key], plain[name].arguments[key]
            if declared.extreme and value != usual:
                other = attempt(with_kernel, plain, name, with_field(plain[name], key, value))
                if trials.shows(other):
                    return f"{'large' if value > usual else 'small'}_{key}"
    return ANY
