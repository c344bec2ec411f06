"""The verdict of one law on one case."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Generic, Literal, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C
from kmref.cases.regimes import is_in_domain
from kmref.checking.slips import has_slipped
from kmref.laws import Comparison, Difficulty, Law, Subject
from kmref.laws.answers import Fault
from kmref.laws.comparison import THRESHOLD
from kmref.runtime.arrays import Mask
from kmref.runtime.errors import PrecisionError

# A comparison that would let an error of this relative size through has decided nothing.
_INFORMATIVE = 0.5


class Verdict(StrEnum):
    """What a check or an audit concludes. Each member equals its word, so `== "right"` works.

    Attributes:
        RIGHT: Every error is within what rounding the inputs and each step once can explain.
        UNDECIDED: Too few cases could be judged, or the code declined more than half of them.
        UNSTABLE: The formula is right, but some case loses digits that a sound algorithm keeps.
        WRONG: No rounding explains some error; or an ordinary case gave NaN, a wrong shape, a
            changed input or an exception.

    Example:
        >>> kmref.Verdict.UNSTABLE == "unstable", kmref.Verdict.UNSTABLE.exit_code
        (True, 1)
    """

    RIGHT = "right"
    UNDECIDED = "undecided"
    UNSTABLE = "unstable"
    WRONG = "wrong"

    @property
    def severity(self) -> int:
        """The rank from best to worst: 0 right, 1 undecided, 2 unstable and 3 wrong."""
        return list(Verdict).index(self)

    @property
    def exit_code(self) -> int:
        """What the `kmref` command exits with: 0 if right, 3 if undecided, and otherwise 1."""
        return {"right": 0, "undecided": 3}.get(self.value, 1)


# A Verdict, in a type with which mypy accepts `== "right"` and rejects `== "rihgt"`.
VerdictWord: TypeAlias = Literal[
    "right", "undecided", "unstable", "wrong",
    Verdict.RIGHT, Verdict.UNDECIDED, Verdict.UNSTABLE, Verdict.WRONG,
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Failure(Generic[C]):
    """A case that breaks a law: the worst entry of a comparison, or else a `fault`."""

    law: Law[C]
    case: C
    verdict: Verdict
    fault: Fault | None = None
    comparison: Comparison | None = None
    index: tuple[int, ...] = ()
    ratio: float = math.inf
    bad: Mask | None = None

    @property
    def kind(self) -> str:
        return self.fault.kind if self.fault else "value"

    @property
    def timed_out(self) -> bool:
        return self.fault is not None and self.fault.timed_out

    def entry(self) -> tuple[float, float, float]:
        """Got, true and allowed, at the worst entry."""
        assert self.comparison is not None
        found = self.comparison
        got, true, bound = np.broadcast_arrays(found.got, found.true, found.bound)
        return float(got[self.index]), float(true[self.index]), THRESHOLD * float(bound[self.index])


@dataclass(frozen=True)
class Outcome:
    """`resolutions` has, for each output that was really judged, the least error it would show."""

    failure: Failure[Any] | None = None
    refused: bool = False
    returned: frozenset[str] = frozenset()
    resolutions: dict[str, float] = field(default_factory=dict)
    ratio: float = 0.0
    declined: bool = False
    others: tuple[Failure[Any], ...] = ()

    @property
    def failures(self) -> tuple[Failure[Any], ...]:
        """The gravest failure, and then that of each other output which failed."""
        return (self.failure, *self.others) if self.failure else ()

    @property
    def verdict(self) -> Verdict:
        if self.failure:
            return self.failure.verdict
        return Verdict.RIGHT if self.resolutions else Verdict.UNDECIDED


def judge(law: Law[C], subject: Subject, case: C) -> Outcome:
    """Call the subject as the law asks. The outcome is empty if the case has no true answer."""
    if not is_in_domain(case):
        return Outcome()
    try:
        with np.errstate(all="ignore"):
            outcome = _compared(law, case, found := law.comparisons(subject, case))
            doubtful = outcome.ratio > 1 and outcome.verdict is not Verdict.WRONG
            if doubtful and law is subject.operation.truth and has_slipped(subject, case, found):
                strict = [replace(c, bound=c.bound / THRESHOLD, unstable=None) for c in found]
                return _compared(law, case, strict)
            return outcome
    except Fault as fault:
        return _faulted(law, subject, case, fault)
    except PrecisionError:  # the truth itself is beyond the certified tier
        return Outcome()


def _faulted(law: Law[C], subject: Subject, case: C, fault: Fault) -> Outcome:
    """What it means that the subject gave no answer: a failure, a refusal, or a declined case."""
    if fault.kind in ("declined", "outside"):
        return Outcome(declined=fault.kind == "declined")
    if fault.kind == "exception" and case.layout == "backwards":  # torch takes no such view
        return Outcome()
    if fault.case is not None:
        law, case = subject.operation.truth or law, fault.case
    difficulty = Difficulty.ORDINARY
    if fault.kind in ("exception", "not finite"):
        difficulty = subject.difficulty(case)
    silent = fault.kind == "not finite" and (fault.decided or difficulty is not Difficulty.SINGULAR)
    if (difficulty.may_be_refused and not silent) or fault.kind == "memory":
        return Outcome(refused=True)
    plain = difficulty in (Difficulty.ORDINARY, Difficulty.REFUSABLE)
    verdict = Verdict.WRONG if plain else Verdict.UNSTABLE
    return Outcome(Failure(law, case, verdict, fault))


def _compared(law: Law[C], case: C, comparisons: list[Comparison]) -> Outcome:
    resolutions: dict[str, float] = {}
    failures, worst = [], 0.0
    for comparison in comparisons:
        if (resolution := comparison.resolution()) < _INFORMATIVE:
            known = resolutions.get(comparison.output, math.inf)
            resolutions[comparison.output] = min(resolution, known)
        ratio = comparison.ratio()
        worst = max(worst, float(ratio.max(initial=0)))
        if ratio.max(initial=0) > THRESHOLD:
            failures.append(_failure(law, case, comparison, ratio))
    gravest: dict[str, Failure[C]] = {}
    for each in sorted(failures, key=gravity, reverse=True):
        gravest.setdefault(each.comparison.output if each.comparison else "", each)
    failure, *others = gravest.values() or [None]
    returned = frozenset(c.output for c in comparisons)
    return Outcome(failure, False, returned, resolutions, worst, others=tuple(filter(None, others)))


def _failure(law: Law[C], case: C, comparison: Comparison, ratio: F64) -> Failure[C]:
    """The failure at the worst entry. It is unstable if the wider bound explains every entry."""
    beyond = comparison.ratio(np.maximum(comparison.wider(), comparison.bound))
    verdict, decisive = Verdict.UNSTABLE, ratio
    if beyond.max() > THRESHOLD:
        verdict, decisive = Verdict.WRONG, beyond
    index = tuple(int(i) for i in np.unravel_index(np.argmax(decisive), decisive.shape))
    found = Failure(law, case, verdict, None, comparison, index, float(decisive[index]))
    return replace(found, bad=ratio > THRESHOLD)


def gravity(failure: Failure[Any]) -> tuple[int, bool, float]:
    """A sort key that is largest for the worst verdict, then for a number, then a clear case."""
    return failure.verdict.severity, failure.fault is None, failure.ratio
