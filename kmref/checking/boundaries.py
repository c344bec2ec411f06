"""Where a fault begins. Each statement gives cases that were run on either side of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from kmref.cases.case import C
from kmref.cases.editing import attempt, clouds, keeping, moved, resized, row_axes
from kmref.cases.inputs import Count
from kmref.checking.conditions import CLOSE, FAR, Condition, crowded, needs, parted
from kmref.checking.trials import Trials
from kmref.kernels.scales import natural_lengths

_STEPS = 16
_SHARP = 20  # times the bound


def between(a: float, b: float, whole: bool) -> float | None:
    """A round number near the middle, since a threshold in code is usually round."""
    low, high = sorted((a, b))
    if whole:
        middle = round(math.sqrt(low * high) if high > 4 * low > 0 else (low + high) / 2)
        return middle if low < middle < high else None
    if low < 0 or high == math.inf:
        return None
    centre = math.sqrt(max(low, high * 1e-40)) * math.sqrt(high)
    rounded = (float(f"{centre:.{digits}e}") for digits in (0, 1))
    return next((value for value in rounded if low < value < high), None)


def _bisect(
    trials: Trials[C], at: Callable[[float], C | None], good: float, bad: float
) -> tuple[float, float]:
    """Close in on the number at which the case `at(number)` goes from passing to failing."""
    whole = isinstance(good, int) and isinstance(bad, int)
    for _ in range(_STEPS):
        middle = between(good, bad, whole)
        if middle is None or (shows := trials.shows(at(middle))) is None:
            break
        good, bad = (good, middle) if shows else (middle, bad)
    return good, bad


def _right(trials: Trials[C], case: C | None) -> str:
    """The word for the good side of a boundary: "absent" if another fault spoils that case."""
    return "absent" if trials.bench.outcome(case).failure else "right"


def _rows(case: C, axes: Sequence[str], count: float = 2) -> str:
    """Such as "rows of X"."""
    if isinstance(case.declared().get(axes[0]), Count):
        return axes[0]
    owners = [next(k for k in case.completed if axis in case.axes(k)) for axis in axes]
    kind = "entries" if np.ndim(case.completed[owners[0]]) == 1 else "columns"
    kind = "rows" if kind == "columns" and axes[0] in row_axes(case) else kind
    kind = kind.replace("ies", "y").removesuffix("s") if count == 1 else kind
    return f"{kind} of {' and '.join(owners)}"


def _threshold(trials: Trials[C], axes: Sequence[str], usual: int) -> tuple[str, str]:
    """The name and the words for the least length of these axes that fails.

    It tries 5, 9, 17 and so on before it bisects, so it does not depend on where the fault was met.
    """
    case, name = trials.case, "_and_".join(axes)

    def at(length: float) -> C | None:
        return attempt(resized, case, dict.fromkeys(axes, int(length)))

    good, bad = usual, case.sizes[axes[0]]
    for rung in (2**k + 1 for k in range(2, bad.bit_length() + 1) if good < 2**k + 1 < bad):
        if trials.shows(at(rung)):
            bad = rung
            break
        good = rung if trials.shows(at(rung)) is False else good
    if trials.shows(at(bad - 1)) is False:
        good = bad - 1
    good, bad = map(int, _bisect(trials, at, good, bad))
    trials.needs(at(bad))
    rows, right = _rows(case, axes), _right(trials, at(good))
    if trials.failure.ratio < _SHARP:  # the error grows by degrees, and passes its bound by luck
        return (
            f"large_{name}",
            f"fails with {bad:,} {rows}; {_right(trials, at(usual))} with {usual}",
        )
    if trials.shows(at(bad + 1)) is False:
        return f"some_{name}", f"fails with {bad:,} {rows}; {right} with {good:,} and {bad + 1:,}"
    return f"{name}_past_{good}", f"{right} up to {good:,} {rows}; fails with {bad:,}"


def _tied(trials: Trials[C], axes: list[str]) -> tuple[str, str] | None:
    """Two axes that must be equally long: the fault stays if both change, and goes if one does."""
    case, sizes = trials.case, trials.case.sizes
    for a, b in (pair for pair in combinations(axes, 2) if sizes[pair[0]] == sizes[pair[1]]):
        for other in (sizes[a] + 1, sizes[a] - 1)[: 1 + (sizes[a] > 2)]:
            both, *single = (
                attempt(resized, case, dict.fromkeys(each, other)) for each in ((a, b), [a], [b])
            )
            if trials.shows(both) and all(trials.shows(each) is False for each in single):
                return a, b
    return None


def sizes_needed(trials: Trials[C], small: bool = True) -> Iterator[Condition[C]]:
    """The sizes without which the fault is gone. The other axes get ordinary lengths."""
    if trials.plain is None:
        return
    usual = trials.plain.sizes
    axes = [axis for axis in trials.case.sizes if axis in usual]
    if trials.bench.subject.operation.is_random:  # more draws show more, wherever the fault begins
        axes = [axis for axis in axes if axis not in trials.case.declared() or trials.failure.fault]
    if pair := _tied(trials, axes):
        words, least = f"only with equally many {_rows(trials.case, pair)}", usual[pair[0]]
        if trials.needs(attempt(resized, trials.case, dict.fromkeys(pair, least))):
            words += f"; {_threshold(trials, pair, least)[1]}"
        yield Condition("_equals_".join(pair), words)
    needed = [
        axis
        for axis in axes
        if axis not in (pair or ()) and trials.case.sizes[axis] != usual[axis]
        if trials.surely_needs(attempt(resized, trials.case, {axis: usual[axis]}))
    ]
    large = [axis for axis in needed if trials.case.sizes[axis] > usual[axis]]
    for axis in large:
        name, words = _threshold(trials, [axis], usual[axis])
        # To cut the last row may only have cut the one row that the fault needs.
        if trials.shows(attempt(keeping, trials.case, axis, np.arange(1, trials.case.sizes[axis]))):
            continue
        if len(large) > 1:  # as when their product counts, so that no one length is the boundary
            others = (
                f"{trials.case.sizes[k]:,} {_rows(trials.case, [k])}" for k in large if k != axis
            )
            name, words = "large_" + "_and_".join(large), f"with {', '.join(others)}: {words}"
        yield Condition(name, words)
        break
    for axis in (axis for axis in needed if small and not large):
        case = trials.case

        def at(length: float, axis: str = axis, case: C = case) -> C | None:
            return attempt(resized, case, {axis: int(length)})

        good, bad = _bisect(trials, at, usual[axis], case.sizes[axis])
        words = (
            f"fails with {bad} {_rows(case, [axis], bad)}; {_right(trials, at(good))} with {good}"
        )
        yield Condition(f"small_{axis}", words)


def _of_number(trials: Trials[C], condition: Condition[C]) -> str:
    """In words, the value of a parameter or an argument at which the fault begins."""
    assert condition.at and condition.values
    name, at, (usual, value) = condition.words, condition.at, condition.values
    if not trials.shows(at(value)) or trials.shows(at(usual)) is not False:
        return f"only for a {condition.name.replace('_', ' ', 1)}"
    good, bad = _bisect(trials, at, usual, value)
    right = _right(trials, at(good))
    if bad == value and trials.shows(at(2 * bad - good)) is False:
        return f"only at {name} = {bad:g}; {right} at {good:g} and {2 * bad - good:g}"
    return f"{right} {'up' if good < bad else 'down'} to {name} = {good:g}; fails at {bad:g}"


def _of_distance(trials: Trials[C], condition: Condition[C]) -> str:
    """Bring the points of a shrunk case in, or move them apart, until the fault is gone."""
    case = trials.case.changed(**trials.case.completed)
    cloud, *others = clouds(case)
    points = cloud.points(case)
    unit = " lengthscales" if cloud.kernel and natural_lengths(case[cloud.kernel]) else ""
    if others or len(points) > 64:
        return condition.words
    first, span = points[0], float(np.linalg.norm(points[:, None] - points, axis=-1).max())
    offset = float(np.linalg.norm(first))

    def spanning(length: float) -> C | None:
        return attempt(moved, case, lambda P: first + (P - first) * (length / span))

    def offset_by(length: float) -> C | None:
        return attempt(moved, case, lambda P: P - first + first * (length / offset))

    if condition.name == CLOSE and crowded(points, 0).any():
        nudge = partial(parted, by=max(1e-6, 64 * trials.bench.subject.precision.u), within=0)
        if trials.shows(attempt(moved, case, nudge)) is False:
            return "only where two points are equal"
    if trials.failure.verdict == "unstable":  # digits go by degrees, and by luck
        cured = condition.name == FAR and offset > 1 and trials.shows(offset_by(0.0)) is False
        return (
            "only far from the origin: the same points pass beside it" if cured else condition.words
        )
    for at, bad, place in ((offset_by, offset, "from the origin"), (spanning, span, "apart")):
        applies = bad > 1 if condition.name == FAR else at is spanning and 0 < bad < 1
        if applies and trials.shows(at(1.0)) is False:
            good, bad = _bisect(trials, at, 1.0, bad)
            way = f"{_right(trials, at(good))} with the points {'up' if good < bad else 'down'} to"
            return f"{way} {good:g}{unit} {place}; fails at {bad:.3g}"
    return condition.words


def described(trials: Trials[C]) -> list[Condition[C] | str]:
    """What the fault needs, but for sizes. Distances are left to be measured on a shrunk case."""
    return [
        each if each.name in (FAR, CLOSE) else _of_number(trials, each) if each.at else each.words
        for each in needs(trials)
    ]


def boundary(needed: Sequence[Condition[C] | str], shrunk: Trials[C]) -> list[str]:
    """All that the fault needs, in words."""
    lines = [each if isinstance(each, str) else _of_distance(shrunk, each) for each in needed]
    # More rows may only dilute a fault that has another cause.
    if lines and shrunk.failure.verdict == "unstable":
        return lines
    return lines + [each.words for each in sizes_needed(shrunk, small=not lines)]
