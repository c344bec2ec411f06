"""Vectors from the cases and the bounds of an operation's truth."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, get_args

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C, Case
from kmref.cases.families import FAMILIES, family_name
from kmref.cases.precision import Precision
from kmref.cases.regimes import Regime, fits
from kmref.cases.scope import Scope
from kmref.checking.facts import OF_VECTORS, DType, DTypeName, Facts, model_of
from kmref.checking.judging import judge
from kmref.checking.plan import Kernels, make_plan
from kmref.checking.vectors.vector import Expected, Vector
from kmref.laws import (
    Comparison,
    Difficulty,
    Law,
    Operation,
    OperationName,
    Subject,
    operation_named,
    operations,
)
from kmref.laws.answers import Fault
from kmref.laws.comparison import THRESHOLD, Values
from kmref.runtime import validation
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

MAX_NUMBERS = 3000
_SMALL_NUMBERS = 400
_EVERY_DTYPE: tuple[DTypeName, ...] = get_args(DTypeName)

# An allowance is also given for the formats that hold every value of the one drawn for.
_WIDER = {"float64": (), "float32": ("float64",)}
_WIDER_THAN_HALF = ("float32", "float64")


def _allowance(comparison: Comparison, bound: Values, true: F64) -> F64:
    """What the law allows, about `true`. Three digits, rounded up, keep the file short."""
    errors = THRESHOLD * np.asarray(bound) + np.abs(comparison.true - true)
    # Rounding to three digits takes off at most 1 part in 201.
    rounded = [float(f"{error * 1.0051:.2e}") for error in errors.ravel().tolist()]
    return np.asarray(np.fmin(rounded, sys.float_info.max)).reshape(true.shape)


def _expected(
    subject: Subject, scope: Scope, case: Case, truth: dict[str, F64]
) -> dict[str, Expected]:
    law = subject.operation.truth
    assert law is not None
    allowed: dict[str, dict[str, F64]] = {name: {} for name in truth}
    unstable: dict[str, dict[str, F64]] = {name: {} for name in truth}
    drawn = scope.precision.dtype
    for dtype in (drawn, *_WIDER.get(drawn, _WIDER_THAN_HALF)):
        perfect = replace(subject, precision=Precision(dtype)).answering(truth)
        difficulty = perfect.difficulty(case)
        if difficulty.may_be_refused or not fits(case, replace(scope, precision=perfect.precision)):
            continue
        decided = judge(law, perfect, case).resolutions
        for name, found in perfect.against_truth(case).items():
            if name not in decided:
                continue
            allowed[name][dtype] = _allowance(found, found.bound, truth[name])
            if difficulty is Difficulty.ORDINARY:
                wider = np.maximum(found.bound, found.wider())
                unstable[name][dtype] = _allowance(found, wider, truth[name])
    return {k: Expected(truth[k], allowed[k], unstable[k]) for k in truth if allowed[k]}


def _numbers(operation: Operation[C], case: C) -> int:
    sizes, shapes = case.sizes, (*operation.arguments.values(), *operation.outputs.values())
    named = sum(int(array.size) for array in case.named.values())
    return named + sum(math.prod(sizes.get(axis, 1) for axis in axes.split()) for axes in shapes)


def _cases(
    operation: Operation[C], law: Law[C], scope: Scope, seed: int, most: int
) -> Iterator[tuple[C, Regime[C], int]]:
    """Each case with its round. A large one is there for its size, so a regime gets only one."""
    has_large = set()
    for regime, turn in law.schedule():
        drawn = law.case(scope, seed, regime, turn)
        if drawn is None or (numbers := _numbers(operation, drawn)) > most:
            continue
        if numbers > _SMALL_NUMBERS:
            if regime in has_large:
                continue
            has_large.add(regime)
        yield (
            replace(drawn.changed(**drawn.completed), regime=regime.name, layout="rows"),
            regime,
            turn,
        )


@np.errstate(all="ignore")
def _vector(exact: Subject, scope: Scope, case: C, regime: Regime[C], draw: str) -> Vector | None:
    try:
        truth = exact(case)
        outputs = _expected(exact, scope, case, {k: truth[k] for k in exact.outputs or truth})
    except Fault as fault:
        if isinstance(fault.__cause__, PrecisionError) or fault.kind == "not finite":
            return None  # the truth itself is beyond the certified tier, or beyond float64
        raise
    except PrecisionError:
        return None
    operation, dtype, entry = (
        exact.operation.name,
        scope.precision.dtype,
        (*scope.kernels, "none")[0],
    )
    if not any(dtype in expected.allowed for expected in outputs.values()):
        return None
    family = family_name(entry) if isinstance(entry, type) else str(entry)
    family += ":per_column" if scope.per_column and scope.kernels and scope.draws_kernels else ""
    model = model_of(exact.facts)
    family += "".join(f":{value}" for value in model.values()) + ":targets" * scope.targets
    targets = regime.targets or f"a fault that shows only with {regime.name.replace('_', ' ')}"
    name = f"{operation}/{family}/{dtype}/{regime.name}/{draw}"
    return Vector(name, operation, family, targets, case, outputs, model)


def _drawn(
    exact: Subject, law: Law[C], scopes: list[Scope], seed: int, most: int
) -> Iterator[Vector]:
    with progress("vectors", len(scopes)) as show:
        for done, scope in enumerate(scopes):
            for case, regime, turn in _cases(exact.operation, law, scope, seed, most):
                if vector := _vector(exact, scope, case, regime, f"{seed}.{turn}"):
                    yield vector
                show(done + turn / law.rounds)


def draw_vectors(
    kernels: Kernels = None,
    *,
    operation: OperationName | Operation[Any] = "gram",
    dtypes: Sequence[DType] | DTypeName = _EVERY_DTYPE,
    rounds: int = 4,
    max_numbers: int = MAX_NUMBERS,
    **facts: Unpack[Facts],
) -> Iterator[Vector]:
    """The cases that `kmref.check` draws, for every family unless `kernels` names some.

    Each regime is drawn `rounds` times for each kernel and dtype. A case is left out if its inputs
    and outputs hold more than `max_numbers` numbers, or if its allowance would decide nothing.
    The `facts` are those of `kmref.check` that choose cases, and `accuracy` and `outputs`.
    """
    kind = operation_named(operation)
    if kind.exact is None or kind.truth is None:
        others = ", ".join(name for name, other in operations().items() if other.exact)
        raise ValueError(f"there are vectors for {others}, not for {kind.name!r}")
    for name in facts.keys() - set(OF_VECTORS):
        raise TypeError(f"vectors do not take {name!r}; their facts are {', '.join(OF_VECTORS)}")
    entries = kernels or (list(FAMILIES) if kind.takes_kernel else None)
    exact = partial(kind.exact, **model_of(facts))
    plans = [
        make_plan(exact, entries, kind, **facts | Facts(dtype=dtype))
        for dtype in ([dtypes] if isinstance(dtypes, str) else dtypes or _EVERY_DTYPE)
    ]
    return _drawn(
        replace(plans[0].subject, precision=Precision()),
        replace(kind.truth, rounds=validation.whole_number(rounds, "rounds")),
        list(dict.fromkeys(scope for plan in plans for scope in plan.scopes)),
        plans[0].seed,
        validation.whole_number(max_numbers, "max_numbers"),
    )
