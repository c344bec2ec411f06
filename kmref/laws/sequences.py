"""The law that comes with every truth: a call does not depend on the calls before it.

The calls of a sequence share their buffers, so that to the subject an argument is edited in place.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.editing import attempt, fitted_to, hidden, resized, row_axes, with_field
from kmref.cases.inputs import AnyKernel, Array, Points, Positive
from kmref.cases.regimes import Regime
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.answers import Fault
from kmref.laws.buffers import Memory
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.statement import Law
from kmref.laws.subject import Subject

if TYPE_CHECKING:
    from kmref.laws.operation import Operation

# From a case and the name of one of its arguments, the call to make before it.
Edit: TypeAlias = Callable[[Any, str, Dice, Scope], Any]

_PARAMETERS = 3
_MANY_ENTRIES = 1020  # NumPy's text for an array of over 1,000 leaves out the middle


def _new(case: C, name: str, dice: Dice, scope: Scope) -> C:
    """One argument changed, in a way that a careless cache key would miss."""
    value = case[name]
    if isinstance(value, Kernel):
        columns = next((points.shape[-1] for points in case.point_sets.values()), 1)
        others = (scope.kernel(dice, columns) for _ in range(4))
        return case.changed(**{name: next((k for k in others if k != value), value)})
    if not isinstance(value, np.ndarray):
        whole = (not value) if isinstance(value, bool) else value - 1 or 2
        return case.changed(**{name: value / 2 if isinstance(value, float) else whole})
    # Turning the inner rows round keeps the shape, the sums, and the first and last rows.
    order, inner = np.arange(len(value)), slice(1, -1) if len(value) > 3 else slice(None)
    order[inner] = np.roll(order[inner], 1)
    square = len(set(axes := case.axes(name))) < len(axes)
    return case.changed(**{name: value[np.ix_(order, order)] if square else value[order]})


def _parameter(place: int, factor: float, case: C, name: str, dice: Dice, scope: Scope) -> C:
    """One parameter of a kernel, counting from the last. A kernel that was given stays as it is."""
    kernel: Kernel = case[name]
    numbers = [(k, v) for k, v in kernel.arguments.items() if k not in kernel.parameters]
    if not scope.draws_kernels:
        return case
    if place < len(kernel.parameters):
        key, value = list(kernel.parameters.items())[-1 - place]
        return case.changed(**{name: kernel.with_parameters({key: value * factor})})
    # A field such as an order is no free parameter, and only the family knows what it may be.
    key, value = numbers[place - len(kernel.parameters)]
    others = (_new(case, name, dice, scope)[name].arguments.get(key, value) for _ in range(4))
    other = next((each for each in others if each != value), value)
    return case.changed(**{name: with_field(kernel, key, other)})


def _larger(case: C, name: str, dice: Dice, scope: Scope) -> C:
    """Four times the number. A solver that starts warm from a larger C is outside its new box."""
    return case.changed(**{name: 4 * case[name]})


def _nudged(case: C, name: str, dice: Dice, scope: Scope) -> C:
    """A change that `allclose`, or a key of a few digits, takes for none."""
    factor = 1 - max(4e-7, 128 * scope.precision.u)
    if isinstance(case[name], Kernel):
        return _parameter(0, factor, case, name, dice, scope)
    return case.changed(**{name: case[name] * factor})


def _one_entry(case: C, name: str, dice: Dice, scope: Scope) -> C:
    """The middle entry changes its sign, or on a diagonal its size."""
    array, axes = case[name].copy(), case.axes(name)
    middle = tuple(length // 2 for length in array.shape)
    halved = len(set(axes)) < len(axes) or array.min() >= 0
    array[middle] *= 0.5 if halved else -1
    return case.changed(**{name: array})


def _rows(more: int, case: C, axis: str, dice: Dice, scope: Scope) -> C:
    return resized(case, {axis: case.sizes[axis] + more})


def _rows_and(edit: Edit, axis: str, case: C, name: str, dice: Dice, scope: Scope) -> C:
    """One row fewer and another edit. Code that extends an old result may miss the second."""
    return cast(C, edit(_rows(-1, case, axis, dice, scope), name, dice, scope))


def _edits(operation: "Operation[Any]") -> Iterator[tuple[str, str, Edit]]:
    """The name of each regime, the argument or the axis that it changes, and how."""
    kinds = operation.inputs.declared()
    for name in (*operation.arguments, *operation.inputs.keywords()):
        yield f"new_{name}", name, _new
    for name in operation.arguments:
        if isinstance(kinds[name], AnyKernel):
            for place in range(_PARAMETERS):
                yield f"new_{name}", name, partial(_parameter, place, 0.5)
        if isinstance(kinds[name], Array):
            yield "edited", name, _one_entry
        if isinstance(kinds[name], Positive):
            yield f"new_{name}", name, _larger
        if isinstance(kinds[name], AnyKernel | Array | Positive):
            yield "nudged", name, _nudged
        yield "reverted", name, _new
    for axis in operation.row_axes:
        yield "rows_appended", axis, partial(_rows, -1)
        yield "rows_removed", axis, partial(_rows, 1)
        for name in (k for k in operation.arguments if not isinstance(kinds[k], Points)):
            yield "rows_appended", name, partial(_rows_and, _new, axis)


def history(case: C) -> list[C]:
    """The calls of a sequence, in order."""
    return [*(history(case.before) if case.before else ()), replace(case, before=None)]


def _excess(law: Law[C], subject: Subject, case: C | None) -> float:
    """The largest error over its bound, in one more call."""
    try:
        found = law.comparisons(subject, case) if case else ()
        return max((float(each.ratio().max(initial=0)) for each in found), default=math.inf)
    except Fault as fault:
        _reraise_breakdown(fault, case)
        return math.inf


def _reraise_breakdown(fault: Fault, case: object) -> None:
    """Report a crash or a hang at once, with its case, since it may not happen again."""
    if fault.kind == "process":  # it may not happen again, so it is never set aside
        fault.case = case
        raise fault


def _twin(case: C, subject: Subject, more: int, turn: int) -> C | None:
    """Much the same case, which no cache has seen."""
    case = (
        attempt(resized, case, {axis: case.sizes[axis] + more for axis in row_axes(case)}) or case
    )
    arrays = case.point_sets or case.arrays
    case = case.changed(**{name: array * ((31 - turn) / 32) for name, array in arrays.items()})
    twin = fitted_to(case, replace(subject.limits, per_column=True))
    return twin if twin and subject.operation.valid(twin) else None


def _is_stale(truth: Law[C], subject: Subject, calls: list[C], first: float, last: float) -> bool:
    """Whether the last call does far better without its history, so that the fault is in that.

    It is tried with new buffers, and after another case has taken its place in a cache. A cache may
    keep everything, and so twins of the sequence are also run, forwards and backwards.
    """

    def better(excess: float) -> bool:
        return (4 if excess <= THRESHOLD else 100) * excess < last

    *_, before, case = calls
    if not better(first):  # it was as bad without a history
        return False
    if better(_excess(truth, subject, case)):
        return True
    _excess(truth, subject, _twin(case, subject, 1, 0) or _twin(case, subject, 0, 0))
    if better(_excess(truth, subject, case)):
        return True

    def spoils(turn: int, more: int) -> bool:
        pair = (_twin(each, subject, more, turn) for each in (case, before)[:: (-1) ** turn])
        one, other = pair
        return (
            better(_excess(truth, subject, one))
            and bool(other)
            and not better(_excess(truth, subject, other))
        )

    # A fault that strikes half of all cases by luck passes this with a chance of 4⁻⁸.
    growths = (0, 1) if before.sizes == case.sizes else (0,)
    return any(all(spoils(turn, grows * (turn + 1)) for turn in range(1, 9)) for grows in growths)


def sequence_law(operation: "Operation[C]", truth: Law[C]) -> Law[C]:
    """Judge a call by the `truth`, just after similar ones."""

    def draw(name: str, edit: Edit, dice: Dice, scope: Scope, regime: Regime[C]) -> C | None:
        plain = next((r for r in truth.regimes if r.fact == regime.fact), None)
        if plain is None or (case := plain.case(dice, scope)) is None:
            return None
        case = case.changed(**dict.fromkeys(hidden(case)) | case.completed)
        if regime.shape:
            rows = -(-_MANY_ENTRIES * len(case[name]) // case[name].size)
            case = attempt(
                resized, case, {case.axes(name)[0]: scope.rows(min(rows, *regime.shape))}
            )
        case = case and fitted_to(case, scope)
        before = case and attempt(edit, case, name, dice, scope)
        before = before and fitted_to(before, scope)
        if not (case and before and operation.valid(case) and operation.valid(before)):
            return None
        if all(np.array_equal(value, before[k]) for k, value in case.arguments.items()):
            return None
        return replace(
            case, before=replace(before, before=case if regime.name == "reverted" else None)
        )

    def measure(subject: Subject, case: C) -> Iterator[Comparison]:
        remembering, calls = replace(subject, memory=Memory()), history(case)
        answers = []
        for call in calls[:-1]:
            try:
                answers.append(remembering(call))
            except Fault as fault:
                _reraise_breakdown(fault, call)
                if fault.kind == "declined":
                    raise
                return  # the truth will show it, or another sequence that ends there

        def is_stale(last: float) -> bool:
            asked = subject if operation.is_random else subject.answering(answers[0])
            stale = _is_stale(truth, subject, calls, _excess(truth, asked, calls[0]), last)
            if stale:  # a replay must not start from what this sequence left in a cache
                _excess(truth, subject, _twin(calls[0], subject, 0, 9))
            return stale

        try:
            found = truth.comparisons(remembering, calls[-1])
        except Fault as fault:
            plain = fault.kind in ("exception", "not finite", "shape", "input")
            if not (plain and answers) or is_stale(math.inf):
                raise
            return
        last = max((float(each.ratio().max(initial=0)) for each in found), default=0.0)
        if last <= THRESHOLD or not answers or is_stale(last):
            yield from found

    facts = {name: kind.fact for name, kind in operation.inputs.keywords().items()}
    regimes = [
        Regime(title, partial(draw, name, edit), fact=facts.get(name, ""))
        for title, name, edit in _edits(operation)
    ]
    arrays = [name for name in operation.arguments if len(operation.inputs.axes(name)) == 2]
    large = [Regime("edited_large", partial(draw, k, _one_entry), shape=(510,)) for k in arrays[:2]]
    statement = "a call is unaffected by earlier calls, and leaves their results alone"
    name = f"{operation.name}.sequence"
    return Law(name, statement, measure, regimes, large=large, rounds=1, examples=5)
