"""The law that comes with every truth: a call does not depend on the calls before it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.regimes import Regime, fits
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.statement import Law
from kmref.laws.subject import Fault, Memory, Subject

if TYPE_CHECKING:
    from kmref.laws.operation import Operation


def _varied(case: C, name: str, dice: Dice, scope: Scope) -> C | None:
    """The case with one argument changed, in a way that a careless cache key would miss."""
    value = case.arguments.get(name)
    if isinstance(value, Kernel):
        columns = next((points.shape[1] for points in case.point_sets.values()), 1)
        others = (case.changed(**{name: scope.kernel(dice, columns)}) for _ in range(4))
        return next(
            (other for other in others if other[name] != value and fits(other, scope)), None
        )
    if isinstance(value, float):
        return case.changed(**{name: 2 * value})
    if not isinstance(value, np.ndarray) or len(value) < 2:
        return None
    # Turning the inner rows round keeps the shape, the sums, and the first and last rows.
    order, inner = np.arange(len(value)), slice(1, -1) if len(value) > 3 else slice(None)
    order[inner] = np.roll(order[inner], 1)
    square = len(set(axes := case.axes(name))) < len(axes)
    return case.changed(**{name: value[np.ix_(order, order)] if square else value[order]})


def _passes(law: Law[C], subject: Subject, case: C) -> bool:
    try:
        return all(comparison.holds() for comparison in law.measure(subject, case))
    except Fault as fault:
        if fault.kind == "process":  # it may not happen again, so it is never set aside
            fault.case = replace(case, before=None)
            raise
        return False


def sequence_law(operation: "Operation[C]", truth: Law[C]) -> Law[C]:
    """Judge a call by the `truth`, just after a similar call that passed."""

    def draw(name: str, dice: Dice, scope: Scope, regime: Regime[C]) -> C | None:
        plain = next((r for r in truth.regimes if r.fact == regime.fact), None)
        if plain is None or (case := plain.case(dice, scope)) is None:
            return None
        before = _varied(case, name, dice, scope)
        return replace(case, before=before) if before and operation.valid(before) else None

    def measure(subject: Subject, case: C) -> Iterator[Comparison]:
        memory = Memory()
        remembering = replace(subject, memory=memory)
        if not _passes(truth, remembering, cast(C, case.before or case)):
            return  # the fault is not one of sequence, and the truth will show it
        found = list(truth.measure(remembering, case))
        earlier, later = memory.answers[0], memory.answers[-1]
        repeated = any(np.array_equal(later[name], earlier.get(name, ())) for name in later)
        if all(c.holds() for c in found) or repeated or _passes(truth, subject, case):
            yield from found

    statement = "a call is unaffected by earlier calls, and leaves their results alone"
    regimes = [Regime(f"new_{name}", partial(draw, name)) for name in operation.arguments]
    for name, kind in operation.inputs.keywords().items():
        regimes.append(Regime(f"new_{name}", partial(draw, name), fact=kind.fact))
    return Law(f"{operation.name}.sequence", statement, measure, regimes, examples=5)
