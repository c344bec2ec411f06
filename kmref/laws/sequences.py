"""The law that every public operation has: a call does not depend on the calls before it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Fault, Memory, Subject


def _varied(operation: Operation, case: Case, name: str, dice: Dice, scope: Scope) -> Case | None:
    """The case with one argument changed, in a way that a careless cache key would miss."""
    value = case.arguments.get(name)
    if isinstance(value, Kernel):
        points = [a for key, a in case.arrays.items() if operation.arguments[key].endswith(" d")]
        others = (scope.kernel(dice, points[0].shape[1]) for _ in range(4))
        fair = (k for k in others if k != value and scope.is_fair(k, np.vstack(points)))
        return next((case.changed(**{name: kernel}) for kernel in fair), None)
    if isinstance(value, float):
        return case.changed(**{name: 2 * value})
    if not isinstance(value, np.ndarray) or len(value) < 2:
        return None
    # Turning the inner rows round keeps the shape, the sums, and the first and last rows.
    order, inner = np.arange(len(value)), slice(1, -1) if len(value) > 3 else slice(None)
    order[inner] = np.roll(order[inner], 1)
    square = len(set(axes := operation.arguments[name].split())) < len(axes)
    return case.changed(**{name: value[np.ix_(order, order)] if square else value[order]})


def _passes(law: Law, subject: Subject, case: Case) -> bool:
    try:
        return all(comparison.holds() for comparison in law.measure(subject, case))
    except Fault as fault:
        if fault.kind == "process":  # it may not happen again, so it is never set aside
            fault.case = replace(case, before=None)
            raise
        return False


def sequence_law(first: Law) -> Law:
    """Judge a call by the law `first`, just after a similar call that passed it."""
    operation = first.operation

    def draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
        case = first.draw(dice, scope, first.regimes[0])
        before = case and _varied(operation, case, regime.removeprefix("new_"), dice, scope)
        if case is None or before is None or not operation.valid(before):
            return None
        return replace(case, regime=regime, before=before)

    def measure(subject: Subject, case: Case) -> Iterator[Comparison]:
        memory = Memory()
        remembering = replace(subject, memory=memory)
        if not _passes(first, remembering, case.before or case):
            return  # the fault is not one of sequence, and `first` will show it
        found = list(first.measure(remembering, case))
        earlier, later = memory.answers[0], memory.answers[-1]
        repeated = any(np.array_equal(later[name], earlier.get(name, ())) for name in later)
        if all(c.holds() for c in found) or repeated or _passes(first, subject, case):
            yield from found

    statement = "a call is unaffected by earlier calls, and leaves their results alone"
    regimes = tuple(f"new_{name}" for name in operation.arguments)
    return Law(
        f"{operation.name}.sequence", statement, operation, draw, measure, regimes, examples=5
    )
