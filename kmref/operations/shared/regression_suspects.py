"""The suspects that `ridge` and `gp` share: another λ, another y, or another solver."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.editing import keeping
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects import formats
from kmref.checking.suspects.cancellation import cancellation, cancels_far_out
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.laws.answers import Fault
from kmref.operations.shared.regression_bounds import Allowance
from kmref.operations.shared.regression_cases import SOME_DOZENS, R
from kmref.operations.shared.regression_laws import Yardstick
from kmref.operations.shared.regression_model_suspects import model_suspects
from kmref.operations.shared.regression_truth import TrueFit

# The λ that a subject uses, from the one that it was given and the number of rows.
Misreading: TypeAlias = Callable[[float, int], float]

_NEWTON_STEPS = 12
_MANY_ROWS = 24
_LONG_CASES = 4  # on any one, an iteration's last step may land far below its tolerance


def roundings(amount: float) -> Iterator[float]:
    """A positive estimate to one digit, then to more. A constant in code is usually short."""
    if 0 < amount < math.inf:
        yield from dict.fromkeys(float(f"{amount:.{digits}e}") for digits in (0, 1, 2, 5, 16))


def less(got: F64, amount: F64 | float, true: F64, u: float) -> F64:
    """got − amount, forgiving what was lost to rounding when the amount was added."""
    lost = 8 * u * (np.abs(got) + np.abs(amount))
    return got - amount - np.clip(got - amount - true, -lost, lost)


def _asking(evidence: Evidence[R], case: R) -> Evidence[R]:
    """The evidence with the subject's answer to one more case, if it gives one."""
    try:
        return replace(evidence, answers=[(case, evidence.subject(case)), *evidence.answers])
    except Fault:
        return evidence


def _with_ridge(change: Callable[[R, float], float]) -> Callable[[R], R]:
    return lambda case: case.with_shift(change(case, case.shift))


def _ridge_in_use(evidence: Evidence[R], case: R, outputs: Outputs) -> float:
    """The λ that best fits the output that failed, by Gauss-Newton."""
    assert evidence.failure.comparison is not None
    name, true = evidence.failure.comparison.output, TrueFit.of(evidence.subject, case)
    got = outputs[name]
    for _ in range(_NEWTON_STEPS):
        step = 1e-4 * true.eigenvalues[0]
        here, there = (
            each.like(name, got) for each in (true, replace(true, ridge=true.ridge + step))
        )
        slope = (there - here) / step
        change = np.sum(slope * (got - here)) / np.sum(slope * slope)
        if not np.isfinite(change):
            break
        true = replace(true, ridge=max(true.ridge + change, true.ridge / 10))
    return true.ridge


def _altered_ridge(evidence: Evidence[R], word: str) -> Iterator[str]:
    def level(case: R) -> float:
        return float(np.mean(case.kernel.diag(case.X)))

    def explains(change: Callable[[R, float, float], float], amount: float) -> bool:
        return evidence.explained_by(_with_ridge(lambda case, given: change(case, given, amount)))

    case, outputs = evidence.answers[-1]
    given, used = case.shift, _ridge_in_use(evidence, case, outputs)
    # Where λ is the amount itself, a floor leaves it alone and an addition doubles it.
    evidence = _asking(evidence, case.with_shift(float(used)))
    # Only another λ below the amount tells a floor from a default, or from a mere coincidence.
    evidence = _asking(evidence, case.with_shift(float(used) / 4))
    # With each row twice, a variance is half of λ, and a floor under it is no floor under λ.
    twice = keeping(case, "n", np.arange(len(case.X)).repeat(2))
    evidence = _asking(evidence, twice)
    theories: dict[str, tuple[float, Callable[[R, float, float], float]]] = {
        "{:.3g} is added to the diagonal unasked": (used - given, lambda _, v, c: v + c),
        f"the {word} is floored at {{:.3g}} unasked": (used, lambda _, v, c: max(v, c)),
        f"a {word} of 0 is replaced by {{:.3g}}": (used, lambda _, v, c: v or c),
        "{:.3g} times the mean of the diagonal is added to it unasked": (
            (used - given) / (level(case) or 1.0),
            lambda case, v, c: v + c * level(case),
        ),
    }
    # The shortest constant wins, whichever theory it belongs to.
    trials = [
        (len(np.format_float_scientific(amount)), text.format(amount), change, amount)
        for text, (estimate, change) in theories.items()
        for amount in roundings(estimate)
    ]
    for _, text, change, amount in sorted(trials, key=lambda trial: trial[0]):
        if explains(change, amount):
            yield text


def _altered_targets(evidence: Evidence[R], prediction: str) -> Iterator[str]:
    subject = evidence.subject

    def reading(case: R) -> R:
        return replace(case, y=case.y - case.y.mean(axis=0))

    def explains(*, restored: bool) -> bool:
        def undo(case: R, outputs: Outputs) -> Outputs:
            if not restored or (got := outputs.get(prediction)) is None:
                return outputs
            true = TrueFit.of(subject, reading(case)).like("mean", got)
            return outputs | {prediction: less(got, case.y.mean(axis=0), true, subject.precision.u)}

        # Centring cancels on targets with an offset, so only ordinary cases can testify.
        ordinary = replace(evidence, answers=evidence.answers[:-2])
        return ordinary.explained_by(reading, undo) and not ordinary.explained_by()

    if subject.facts.get("trend") or subject.facts.get("standardizes"):
        return
    if explains(restored=True):
        yield "the mean of y is subtracted unasked, and added back to the predictions"
    if explains(restored=False):
        yield "the mean of y is subtracted unasked, and never added back"


def _within(evidence: Evidence[R], *, cancelling: bool = False, inverting: bool = False) -> bool:
    """Whether one kind of instability alone explains the failure."""
    case, outputs = evidence.answers[-1]
    sound = Yardstick.of(evidence.subject, case)
    wider = replace(sound, sound=Allowance(sound.true, cancelling, inverting))
    return all(wider.against_truth(name, got).holds() for name, got in outputs.items())


def _instability(evidence: Evidence[R]) -> Iterator[str]:
    case = evidence.failure.case
    # One row needs no solver, and a kernel that cancels can be shrunk to two.
    by_solver = len(case.X) > 1 and _within(evidence, inverting=True)
    by_kernel = _within(evidence, cancelling=True)
    if by_kernel:
        yield from cancellation(evidence)
    if by_solver and evidence.subject.tolerance and len(case.X) > 2:
        if _is_iterative(evidence, case):
            yield "the iteration ends above its declared tolerance: it gives up, or it stalls"
    elif by_solver and not (by_kernel and cancels_far_out(evidence)) and evidence.is_rounding:
        sloped = TrueFit.of(evidence.subject, case).degree > 0
        yield (
            "the solver loses digits, as an explicit inverse does; solve with a factorisation"
            + ", and centre and scale the points for the trend" * sloped
        )
    if by_kernel and cancels_far_out(evidence):
        yield "the kernel values lose digits; check them with the operation gram"


def _is_iterative(evidence: Evidence[R], case: R) -> bool:
    """A Krylov method stops at a place that depends on y, so that its error is not linear in y.

    That of a direct method, however wrong, is.
    """
    part = evidence.subject.precision.round(case.y * (np.indices(case.y.shape)[0] % 3 == 0))
    answers = [evidence.ask(replace(case, y=y)) or {} for y in (case.y, part, case.y - part)]
    true = TrueFit.of(evidence.subject, case)
    for name in evidence.subject.operation.linear["y"]:
        if all(name in answer for answer in answers):
            whole, one, other = (answer[name] for answer in answers)
            error = np.abs(whole - true["mean" if name == "prediction" else name]).max()
            floor = 100 * evidence.subject.precision.u * np.abs(whole).max()
            return bool(np.abs(whole - one - other).max() > max(error / 100, floor))
    return False


def _solver(evidence: Evidence[R]) -> Iterator[str]:
    """An iteration is exact after n steps, so it must show on a long case that is ordinary."""
    subject, case = evidence.subject, evidence.failure.case
    yield from formats.suspects(evidence)
    scope = replace(subject.limits, kernels=(case.kernel,), dims=case.X.shape[1:], max_rows=40)
    regime = SOME_DOZENS.regime(type(case))
    drawn = (regime.case(Dice.seeded(0, "probe", turn), scope) for turn in range(_LONG_CASES))
    longer = next(
        (c for c in drawn if c and evidence.verdict_on(c) is Verdict.WRONG), evidence.plain
    )
    if len(case.X) <= 2 or longer is None or not _is_iterative(evidence, longer):
        return
    answers, least = (
        _asking(evidence, longer).answers,
        max(subject.tolerance, 1000 * subject.precision.u),
    )

    def explains(tolerance: float) -> bool:
        lax = replace(subject, tolerance=tolerance)
        return not any(judge(evidence.law, lax.answering(o), c).failure for c, o in answers)

    tolerances = (each for each in (float(f"1e{k}") for k in range(-14, -1)) if each > least)
    for tolerance in itertools.islice(filter(explains, tolerances), 2):
        cause = f"an iterative solver that leaves a relative residual of {tolerance:g} or so"
        yield from evidence.advice(cause, "tolerance", tolerance)


def regression_suspects(
    evidence: Evidence[R],
    misreadings: Mapping[str, Misreading],
    word: str,
    prediction: str,
    of_outputs: Iterator[str] | tuple[()] = (),
) -> Iterator[str]:
    """`word` names λ, and `prediction` the output k(Z, X)·a."""
    answered = bool(evidence.answers) and evidence.answers[-1][0] is evidence.failure.case
    if not answered or evidence.failure.comparison is None:
        return  # there are no numbers to explain
    if evidence.failure.verdict is Verdict.UNSTABLE:
        yield from _instability(evidence)
        if len(evidence.failure.case.X) <= _MANY_ROWS:  # a tiny jitter passes for instability
            yield from _altered_ridge(evidence, word)
        return
    if len(evidence.failure.case.X) <= _MANY_ROWS:
        for text, misread in misreadings.items():

            def change(case: R, given: float, misread: Misreading = misread) -> float:
                return misread(given, len(case.X))

            if evidence.explained_by(_with_ridge(change)):
                yield text
        yield from of_outputs
        yield from model_suspects(evidence, prediction)
        yield from _altered_targets(evidence, prediction)
        yield from kernel_suspects(evidence)
        with np.errstate(all="ignore"):
            altered = next(_altered_ridge(evidence, word), None)
        yield from [altered] if altered else []
    yield from _solver(evidence)
