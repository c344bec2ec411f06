"""Laws between calls, which follow from what an `Operation` declares of its axes and arrays.

Their allowances are the truth's, so that they ask nothing of rounding that it does not. They reach
orders, batches and targets that its cases may lack, and a long batch needs only a short truth.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kmref.cases.case import C, Case
from kmref.cases.dice import Dice
from kmref.cases.editing import fitted_to, hidden, keeping
from kmref.cases.inputs import Count
from kmref.cases.regimes import Regime
from kmref.cases.scope import Scope
from kmref.laws.comparison import Comparison, Values
from kmref.laws.statement import Law
from kmref.laws.subject import Subject
from kmref.runtime.arrays import F64, Index

if TYPE_CHECKING:
    from kmref.laws.operation import Operation

# Rows of a long batch. Code may make a square matrix of them, unless it only draws features.
_LONG, _LONG_IF_SQUARE, _LONG_IF_RANDOM = 4099, 1031, 33_000
_FEATURES = 32


def _plain(operation: "Operation[C]", dice: Dice, scope: Scope) -> C | None:
    """An ordinary case with every array given. A flag such as `causal` may tie rows together."""
    if not operation.truth or (case := operation.truth.plain_case(dice, scope)) is None:
        return None
    given = {k: False if value is True else value for k, value in case.completed.items()}
    layout = "rows" if case.layout == "shared" else case.layout
    return replace(case.changed(**dict.fromkeys(hidden(case)) | given), layout=layout)


def _admitted(operation: "Operation[C]", case: C, scope: Scope) -> C | None:
    found = fitted_to(case, scope)
    return found if found and operation.valid(found) else None


def _positions(operation: "Operation[Any]", name: str, axis: str) -> list[int]:
    return [k for k, label in enumerate(operation.outputs[name].split()) if label == axis]


def _taking(
    operation: "Operation[Any]", outputs: Mapping[str, F64], axis: str, keep: Index
) -> dict[str, F64]:
    """The outputs at some positions of an axis."""
    taken = dict(outputs)
    for name in outputs:
        for position in _positions(operation, name, axis):
            taken[name] = taken[name].take(keep, axis=position)
    return taken


def _rows(arrays: Iterable[tuple[F64, int]]) -> F64:
    """All that these arrays hold for each position of one axis, in a row."""
    return np.hstack([np.moveaxis(A, k, 0).reshape(A.shape[k], -1) for A, k in arrays])


def _inputs_along(case: Case, axis: str) -> F64:
    arrays = case.arrays.items()
    return _rows((A, case.axes(k).index(axis)) for k, A in arrays if axis in case.axes(k))


def _outputs_along(operation: "Operation[Any]", outputs: Mapping[str, F64], axis: str) -> list[F64]:
    """For a square output, the diagonal stands for the rest."""
    places = {name: _positions(operation, name, axis) for name in outputs}
    return [
        _rows([(outputs[k], at[0]) if len(at) == 1 else (outputs[k].diagonal(0, *at), -1)])
        for k, at in places.items()
        if at
    ]


def _judged(subject: Subject, case: C, outputs: Mapping[str, F64]) -> Iterator[Comparison]:
    """Outputs of a related call, by the truth. Another batch or order may round twice as much.

    Where the plain call is untrue as well, that is the truth's finding, and the two must agree.
    """
    truth = subject.operation.truth
    assert truth is not None
    found = [
        replace(each, bound=2 * each.bound, unstable=partial(_wider, [each, each]))
        for each in truth.comparisons(subject.answering(outputs), case)
    ]
    if all(each.holds() for each in found):
        return iter(found)
    plain = {(each.output, each.label): each for each in truth.comparisons(subject, case)}
    if all(each.holds() for each in plain.values()):
        return iter(found)
    pairs = ((each, plain.get((each.output, ""))) for each in found if not each.label)
    return (_beside(each, alone) for each, alone in pairs if alone and each.relation == "=")


def _beside(related: Comparison, plain: Comparison) -> Comparison:
    """Compare a related call with the plain one, since both are untrue.

    Nothing bounds how untrue code rounds, so the two may differ by a tenth of its error.
    """
    bound = related.bound + plain.error.max() / 20
    return replace(related, true=plain.got, bound=bound, against="in a plain call")


def _wider(parts: Iterable[Comparison], extra: Values = 0.0) -> Values:
    return np.asarray(sum(np.maximum(c.bound, c.wider()) for c in parts) + extra)


def _same_features(subject: Subject, got: F64, other: F64, against: str) -> Comparison:
    """A heavy tail magnifies the rounding of a few features, so the median difference is judged."""
    size, (name, *_) = float(np.sqrt(np.mean(other**2))), subject.operation.outputs
    bound, label = 2 * subject.precision.u**0.5 * size, f"change in {name} from {against}"
    change = np.median(np.abs(got - other), axis=1)
    return Comparison(name, change, 0.0, bound, None, "≤", label, size)


def _batch(subject: Subject, case: C) -> Iterator[Comparison]:
    """Judge a long batch of a few repeated rows, by the truth of those few.

    The first copy of each row is judged, and so is the copy that differs most from it.
    """
    operation, outputs = subject.operation, subject(case)
    few, firsts, worst = case, outputs, outputs
    for axis in operation.rowwise.split():
        rows = _inputs_along(case, axis)
        _, starts, groups = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        first, keep = starts[groups.ravel()], np.sort(starts)
        if not (along := _outputs_along(operation, outputs, axis)):
            continue
        few, firsts = keeping(few, axis, keep), _taking(operation, firsts, axis, keep)
        if operation.is_random:  # its truth is too coarse to tell one draw from another
            yield _same_features(subject, along[0], along[0][first], "an equal row")
            continue
        gaps = np.max([np.abs(A - A[first]).max(axis=1) / (np.abs(A).max() or 1) for A in along], 0)
        furthest = [np.argmax(np.where(first == row, gaps, -1)) for row in keep]
        worst = _taking(operation, worst, axis, np.array(furthest))
    if not operation.is_random:
        for answer in (firsts, worst) if operation.valid(few) and few is not case else ():
            yield from _judged(subject, few, answer)
    elif few is not case and not np.ptp(np.bincount(groups.ravel())):
        # Each row comes equally often, so code that centres the points finds the same centre.
        got, alone, again = (
            _outputs_along(operation, each, axis)[0]
            for each in (firsts, subject(few), subject(few))
        )
        if _same_features(subject, again, alone, "").holds():
            yield _same_features(subject, got, alone, "a shorter batch")


def batch_law(operation: "Operation[C]") -> Law[C]:
    """A few rows, many times over in any order, get what the truth gives the few."""

    def draw(axis: str, dice: Dice, scope: Scope, regime: Regime[C]) -> C | None:
        if (case := _plain(operation, dice, scope)) is None:
            return None
        if operation.is_random:
            counts = (k for k, kind in case.declared().items() if isinstance(kind, Count))
            case = case.changed(**{k: int(scope.ranges.of(k).clip(_FEATURES)) for k in counts})
        few, most = case.sizes[axis], scope.rows(regime.shape[0] + 32)
        copies = min(-(-regime.shape[0] // few), most // few)
        order = np.r_[:few, dice.rng().permutation(few * (copies - 1)) % few] if copies else None
        return None if order is None else _admitted(operation, keeping(case, axis, order), scope)

    small, large = [], []
    for axis in operation.rowwise.split():
        square = any(len(_positions(operation, name, axis)) > 1 for name in operation.outputs)
        long = _LONG_IF_RANDOM if operation.is_random else _LONG_IF_SQUARE if square else _LONG
        small.append(Regime("repeated_rows", partial(draw, axis), shape=(20,)))
        large.append(Regime("long_batch", partial(draw, axis), shape=(long,)))
    statement = "a row's output does not depend on its neighbours, or on its place in the batch"
    return Law(
        f"{operation.name}.batch", statement, _batch, small, large=large, rounds=1, examples=2
    )


def _permutation(subject: Subject, case: C) -> Iterator[Comparison]:
    """Judge the case in three sorted orders, on which code is likeliest to take a shortcut."""
    operation = subject.operation
    for axis in operation.unordered.split():
        rows = _inputs_along(case, axis)
        rising = np.argsort(rows[:, 0])
        for order in (rising, rising[::-1], np.argsort(rows[:, -1], kind="stable")):
            outputs = subject(keeping(case, axis, order))
            yield from _judged(subject, case, _taking(operation, outputs, axis, np.argsort(order)))


def permutation_law(operation: "Operation[C]") -> Law[C]:
    regime = Regime("reordered", lambda dice, scope, regime: _plain(operation, dice, scope))
    statement = "reordering the rows only reorders the outputs"
    return Law(
        f"{operation.name}.permutation", statement, _permutation, [regime], rounds=1, examples=2
    )


_PARTS: dict[str, Callable[[F64], F64]] = {
    "its positive part": lambda y: np.maximum(y, 0),
    "a constant": np.ones_like,
    "a large multiple": lambda y: -64 * y,
}


def _linearity(subject: Subject, case: C) -> Iterator[Comparison]:
    """Split an array in two, and compare its answer with the sum of the answers to the parts."""
    operation, whole = subject.operation, subject.against_truth(case)
    for name, outputs in operation.linear.items():
        for words, part in _PARTS.items():
            a = subject.precision.round(part(case[name]))
            pair = [case.changed(**{name: y}) for y in (a, subject.precision.round(case[name] - a))]
            if not all(operation.valid(each) and subject.limits.supports(each) for each in pair):
                continue
            left, right = map(subject.against_truth, pair)
            for output in (k for k in outputs if k in whole and k in left and k in right):
                total, one, other = parts = whole[output], left[output], right[output]
                # The parts were rounded, and a fact may bend the truth itself.
                bent = np.abs(one.true + other.true - total.true)
                size = np.abs(one.got) + np.abs(other.got) + np.abs(total.got)
                extra = bent + 2.0**-51 * size
                yield Comparison(
                    output,
                    total.got,
                    one.got + other.got,
                    total.bound + one.bound + other.bound + extra,
                    partial(_wider, parts, extra),
                    against=f"for {words} plus the rest of {name},",
                )


def linearity_law(operation: "Operation[C]") -> Law[C]:
    regime = Regime("split", lambda dice, scope, regime: _plain(operation, dice, scope))
    claims = (f"{' and '.join(ys)}: linear in {name}" for name, ys in operation.linear.items())
    name = f"{operation.name}.linearity"
    return Law(name, "; ".join(claims), _linearity, [regime], rounds=1, examples=2)
