"""Experiments on one fault: change the case, and see whether the same fault is still there."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic

import numpy as np

from kmref.cases.case import C, Case
from kmref.cases.dice import Dice
from kmref.cases.editing import fitted_to
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Outcome, judge
from kmref.laws import Law, Subject
from kmref.runtime.caching import cached_property

_ORDINARY_CASES = 4
_REMEMBERED = 24
_SMALL = 64


def manner(failure: Failure[Any]) -> str:
    """How it fails, in a word: "wrong", "unstable", "not_finite", "ValueError" and so on."""
    return _kind(failure) if failure.fault and failure.verdict == "wrong" else str(failure.verdict)


def _kind(failure: Failure[Any]) -> str:
    assert failure.fault is not None
    if failure.kind == "exception":
        return failure.fault.message.removeprefix("raised ").partition(":")[0].replace(" ", "_")
    return failure.kind.replace(" ", "_")


def output_of(failure: Failure[Any]) -> str:
    """A fault such as an exception belongs to no one output."""
    return failure.comparison.output if failure.comparison else ""


def aspect(failure: Failure[Any]) -> str:
    """What has failed: the name of an output, or else the kind of fault, such as "ValueError"."""
    return output_of(failure) or _kind(failure)


def relative_error(failure: Failure[Any]) -> float:
    """The largest error beside the largest value, and at most 1,000."""
    if (found := failure.comparison) is None:
        return math.inf
    size = float(np.max(np.abs(found.true if found.scale is None else found.scale)))
    error = float(np.max(found.error))
    return error / size if error < 1000 * size else 1000.0


def _error(failure: Failure[Any]) -> float:
    return float(np.max(failure.comparison.error)) if failure.comparison else math.inf


def _excess(failure: Failure[Any]) -> float:
    return float(failure.comparison.ratio().max()) if failure.comparison else math.inf


def is_small(case: Case) -> bool:
    return max(case.sizes.values(), default=0) <= _SMALL


def stretched(case: C) -> Iterator[C]:
    """A small case at four other scales, so that each rounding in it falls differently."""
    for factor in (0.83, 1.21, 0.61, 1.07) if is_small(case) else ():
        arrays = case.point_sets or case.arrays
        yield case.changed(**{name: array * factor for name, array in arrays.items()})


def _digest(case: Case) -> tuple[object, ...]:
    arrays = {k: (v.shape, zlib.crc32(v.tobytes())) for k, v in case.arrays.items()}
    return case.layout, case.before, *(case.arguments | arrays).items()


@dataclass(eq=False)
class Bench(Generic[C]):
    """Judges edited cases by one law, and remembers the last few outcomes.

    Its `ordinary` cases do not depend on the seed, so neither do the ids of findings.
    """

    subject: Subject
    scope: Scope
    law: Law[C]
    broken: bool = False  # a process has died or hung, so that each further try would be dear
    _outcomes: dict[tuple[object, ...], Outcome] = field(default_factory=dict)

    def outcome(self, case: C | None) -> Outcome:
        """The law's outcome on a case. It is empty if the operation or the facts rule that out."""
        with np.errstate(all="ignore"):
            case = case and fitted_to(case, self.scope)
            if self.broken or case is None or not self.subject.operation.valid(case):
                return Outcome()
        found = self._outcomes.pop(key := _digest(case), None) or judge(
            self.law, self.subject, case
        )
        self.broken = found.failure is not None and found.failure.kind == "process"
        self._outcomes[key] = found
        if len(self._outcomes) > _REMEMBERED:
            del self._outcomes[next(iter(self._outcomes))]
        return found

    @cached_property
    def ordinary(self) -> list[C]:
        """Plain cases in C order, with no flag set, and with each array one of its own."""
        drawn = (self.law.plain_case(Dice.seeded(0, "probe", i), self.scope) for i in range(16))
        cases = [replace(case, layout="rows") for case in drawn if case]
        defaults = self.subject.operation.defaults.items()
        apart = [
            case
            for case in cases
            if not any(np.array_equal(case.completed[k], case[other]) for k, other in defaults)
        ]
        return [
            case.changed(**{k: False for k, value in case.arguments.items() if value is True})
            for case in (apart or cases)[:_ORDINARY_CASES]
        ]

    @cached_property
    def returned(self) -> frozenset[str]:
        """The outputs that the subject gives on ordinary cases."""
        return frozenset().union(*(self.outcome(case).returned for case in self.ordinary))

    @cached_property
    def everywhere(self) -> dict[str, list[Failure[C]]]:
        """The failures of each aspect that fails on most ordinary cases."""
        found: dict[str, list[Failure[C]]] = {}
        for case in self.ordinary:
            for failure in self.outcome(case).failures:
                found.setdefault(aspect(failure), []).append(failure)
        return {name: each for name, each in found.items() if 2 * len(each) > len(self.ordinary)}

    def stands_out(self, failure: Failure[C]) -> bool:
        """Whether this failure is more than a fault that ordinary cases show already."""
        if self.law is not self.subject.operation.truth or failure.kind == "process":
            return True
        if not (usual := self.everywhere.get(aspect(failure))):
            return True
        # A fault that is everywhere grows on a hard case, but its allowance grows much as it does.
        factors = {relative_error: 100, _error: 100, _excess: self.subject.precision.u**-0.25}
        return max(map(relative_error, usual)) < 1e-2 and all(
            size(failure) > by * max(map(size, usual)) for size, by in factors.items()
        )


@dataclass(eq=False)
class Trials(Generic[C]):
    """Experiments on one failure, which moves on to each plainer case that still has the fault."""

    bench: Bench[C]
    failure: Failure[C]
    ordinary: bool = False  # whether the fault is the one that ordinary cases show

    @property
    def case(self) -> C:
        return self.failure.case

    def same(self, outcome: Outcome) -> Failure[C] | None:
        """The failure in an outcome that is this fault: of the same aspect, and as grave."""
        least = self.failure.verdict.severity
        same = (f for f in outcome.failures if aspect(f) == aspect(self.failure))
        grave = (f for f in same if f.verdict.severity >= least)
        return next((f for f in grave if self.ordinary or self.bench.stands_out(f)), None)

    def shows(self, case: C | None) -> bool | None:
        """Whether the fault is there on this case, or None if the case cannot tell."""
        if self.same(outcome := self.bench.outcome(case)):
            return True
        output = output_of(self.failure)
        return False if (output in outcome.resolutions if output else outcome.returned) else None

    def needs(self, *cases: C | None) -> bool:
        """Whether the fault needs what these edited cases lack, so that it is gone in all of them.

        If one still has it, that one becomes the case.
        """
        answers = []
        for case in cases:
            answers.append(self.shows(case))
            if answers[-1]:
                self.failure = self.same(self.bench.outcome(case)) or self.failure
                return False
        return False in answers

    def surely_needs(self, *cases: C | None) -> bool:
        """As `needs`, but small cases must pass at other scales too, since one may pass by luck."""
        if not self.needs(*cases):
            return False
        again = (other for case in cases if case for other in stretched(case))
        lucky = next((case for case in again if self.shows(case)), None)
        return lucky is None or self.needs(lucky)

    @cached_property
    def plain(self) -> C | None:
        """An ordinary case without the fault."""
        return next((case for case in self.bench.ordinary if self.shows(case) is False), None)
