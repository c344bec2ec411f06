"""Vectors from the cases and the bounds of an operation's first law."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.families import FAMILIES
from kmref.cases.precision import DTYPES, Precision
from kmref.cases.scope import Scope
from kmref.checking.judging import judge
from kmref.checking.plan import Kernels, make_plan
from kmref.checking.vectors.targets import targets
from kmref.checking.vectors.truths import TRUTHS
from kmref.checking.vectors.vector import Expected, Vector
from kmref.laws import Comparison, Difficulty, Law, Subject, laws_of, operation_named
from kmref.laws.comparison import THRESHOLD, Values
from kmref.runtime import validation
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

MAX_NUMBERS = 3000
_SMALL_NUMBERS = 400

# An allowance is also given for the formats that hold every value of the one drawn for.
_WIDER = {"float64": (), "float32": ("float64",)}
_WIDER_THAN_HALF = ("float32", "float64")


def _allowance(comparison: Comparison, bound: Values, true: F64) -> F64:
    """What the law allows, about `true`. Three digits, rounded up, keep the file short."""
    errors = THRESHOLD * np.asarray(bound) + np.abs(comparison.true - true)
    # Rounding to three digits takes off at most 1 part in 201.
    rounded = [float(f"{error * 1.0051:.2e}") for error in errors.ravel().tolist()]
    return np.asarray(np.fmin(rounded, sys.float_info.max)).reshape(true.shape)


def _expected(law: Law, scope: Scope, case: Case, truth: dict[str, F64]) -> dict[str, Expected]:
    allowed: dict[str, dict[str, F64]] = {name: {} for name in truth}
    unstable: dict[str, dict[str, F64]] = {name: {} for name in truth}
    axes, drawn = law.operation.arguments, scope.precision.dtype
    points = np.vstack([array for name, array in case.arrays.items() if axes[name].endswith(" d")])
    for dtype in (drawn, *_WIDER.get(drawn, _WIDER_THAN_HALF)):
        precision = Precision(dtype)
        difficulty = law.operation.difficulty(case, precision)
        fair = replace(scope, precision=precision).is_fair(case["kernel"], points)
        if not fair or difficulty is Difficulty.SINGULAR:
            continue
        subject = Subject(law.operation, law.operation.own, precision=precision).answering(truth)
        decided = judge(law, subject, case).resolutions
        for found in law.measure(subject, case):
            # A comparison with a label is of some derived quantity, such as a residual.
            if (name := found.output) not in decided or found.label or found.relation != "=":
                continue
            allowed[name][dtype] = _allowance(found, found.bound, truth[name])
            if difficulty is Difficulty.ORDINARY:
                wider = np.maximum(found.bound, found.unstable() if found.unstable else 0)
                unstable[name][dtype] = _allowance(found, wider, truth[name])
    return {k: Expected(truth[k], allowed[k], unstable[k]) for k in truth if allowed[k]}


def _numbers(law: Law, case: Case) -> int:
    sizes, operation = law.operation.sizes(case), law.operation
    shapes = (*operation.arguments.values(), *operation.outputs.values())
    return sum(math.prod(sizes[axis] for axis in axes.split()) for axes in shapes)


def _cases(law: Law, scope: Scope, seed: int, most: int) -> Iterator[tuple[Case, int]]:
    """Each case with its round. A large one is there for its size, so a regime gets only one."""
    has_large = set()
    for regime, turn in law.schedule():
        drawn = law.case(scope, seed, regime, turn)
        if drawn is None or (numbers := _numbers(law, drawn)) > most:
            continue
        if numbers > _SMALL_NUMBERS:
            if regime in has_large:
                continue
            has_large.add(regime)
        yield Case(law.operation.completed(drawn), regime), turn


@np.errstate(all="ignore")
def _vector(law: Law, scope: Scope, case: Case, draw: str) -> Vector | None:
    operation, dtype, (entry,) = law.operation.name, scope.precision.dtype, scope.kernels
    try:
        truth = TRUTHS[operation](*case.arguments.values())
        outputs = _expected(law, scope, case, {k: np.asarray(v) for k, v in truth.items()})
    except PrecisionError:  # the truth itself is out of reach
        return None
    if not any(dtype in expected.allowed for expected in outputs.values()):
        return None
    family = f"{entry}:per_column" if scope.per_column and isinstance(entry, str) else str(entry)
    name = f"{operation}/{family}/{dtype}/{case.regime}/{draw}"
    return Vector(name, operation, family, targets(case.regime), case, outputs)


def _drawn(law: Law, scopes: list[Scope], seed: int, most: int) -> Iterator[Vector]:
    with progress("vectors", len(scopes)) as show:
        for done, scope in enumerate(scopes):
            for case, turn in _cases(law, scope, seed, most):
                if vector := _vector(law, scope, case, f"{seed}.{turn}"):
                    yield vector
                show(done + turn / law.rounds)


def draw_vectors(
    kernels: Kernels = None,
    *,
    operation: str = "gram",
    dtypes: Sequence[str] = DTYPES,
    per_column: bool = False,
    seed: int = 0,
    rounds: int = 4,
    max_numbers: int = MAX_NUMBERS,
) -> Iterator[Vector]:
    """The cases that `kmref.check` draws, for every family unless `kernels` names some.

    Each regime is drawn `rounds` times for each kernel and dtype. A case is left out if its inputs
    and outputs hold more than `max_numbers` numbers, or if its allowance would decide nothing.
    """
    if operation not in TRUTHS:
        raise ValueError(f"there are vectors for {', '.join(TRUTHS)}, not for {operation!r}")
    kind = operation_named(operation)
    scopes: list[Scope] = []
    for dtype in [dtypes] if isinstance(dtypes, str) else dtypes:
        entries = kernels or list(FAMILIES)
        scopes += make_plan(kind.own, entries, kind, dtype=dtype, per_column=per_column).scopes
    return _drawn(
        replace(laws_of(kind)[0], rounds=validation.whole_number(rounds, "rounds")),
        list(dict.fromkeys(scopes)),
        validation.whole_number(seed, "seed", least=0),
        validation.whole_number(max_numbers, "max_numbers"),
    )
