"""A check that is ready to run: a subject, the scopes to draw from, and a seed."""

import inspect
import itertools
import math
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias, Unpack

from kmref.cases.families import KernelChoice, example_of, family
from kmref.cases.parsing import parse_kernel
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.declaring import fields_for, read_facts, require_satisfiable
from kmref.checking.explaining import explain
from kmref.checking.facts import Facts
from kmref.checking.findings import Id, read_id
from kmref.checking.judging import Verdict
from kmref.checking.offers import offer
from kmref.checking.report import Report
from kmref.checking.runner import Run, Tally
from kmref.checking.wording import kernels_label
from kmref.kernels import Kernel
from kmref.kernels.definiteness import require_definite
from kmref.laws import Law, Operation, Subject
from kmref.laws.answers import UsageError
from kmref.laws.catalogue import is_built_in
from kmref.runtime.progress import progress
from kmref.searching.inside import Inside
from kmref.searching.recipes import OWN_DATA
from kmref.searching.search import USUAL_CASES, Search

Kernels: TypeAlias = KernelChoice | Sequence[KernelChoice] | None

_ENOUGH = 5  # judged cases of an output, before it can be called right


@dataclass(frozen=True)
class Plan:
    """There is one scope for each kernel or family, so that each gets every regime."""

    subject: Subject
    scopes: tuple[Scope, ...]
    seed: int = 0
    accepted: tuple[Id, ...] = ()
    explains: bool = True  # if not, its findings are neither shrunk nor given a suspect

    def run(self, laws: Sequence[Law[Any]] | None = None) -> Report:
        """Run all of the operation's laws, or some."""
        chosen = list(laws or self.subject.operation.laws)
        # A stale cache would spoil every other law, and in ways that cannot be replayed.
        order = sorted(chosen, key=lambda law: law is not self.subject.operation.sequence)
        searched = self.subject.operation.laws[0]
        searches = searched in chosen and self.subject.facts.get("seconds") != 0
        steps = sum(len(law.schedule()) for law in order) + searches * USUAL_CASES
        done, inside = itertools.count(1), Inside(self.subject.function)
        subject = replace(self.subject, function=inside.watched)
        runs: list[Run] = []
        with progress(f"checking {self.subject.name}", len(self.scopes) * steps) as show:
            for scope in self.scopes:
                runs.append(run := Run(subject, scope, self.accepted))
                for law in order:
                    run.try_law(law, self.seed, lambda: show(next(done)))
                if searches:
                    self._search(run, searched, inside, lambda: show(next(done)))
                if run.ledger.spoilt:
                    break
            unreached = inside.unreached if searches else {}
            return replace(self._report(runs, chosen), unreached=unreached)

    def _if_declared(self, fact: str, value: Any) -> Verdict:
        """The verdict of the whole check with another `internal_dtype` or `tolerance`."""
        usual = self.subject.facts.get("seconds") and None  # a long search is not repeated
        subject = replace(self.subject, facts={**self.subject.facts, fact: value, "seconds": usual})
        if fact == "tolerance":
            subject = replace(subject, tolerance=value)
        else:
            precision = Precision(subject.precision.dtype, value)
            limits = replace(subject.limits, precision=precision)
            subject = replace(subject, precision=precision, limits=limits)
        scopes = tuple(replace(scope, precision=subject.precision) for scope in self.scopes)
        return Verdict(replace(self, subject=subject, scopes=scopes, explains=False).run().verdict)

    def _search(
        self, run: Run, law: Law[Any], inside: Inside, after_each: Callable[[], object]
    ) -> None:
        search = Search(self.subject.operation, law, run.scope, self.seed, inside)
        like, seconds = map(self.subject.facts.get, ("like", "seconds"))
        for case in () if run.stop else search.cases(like, (seconds or 0) / len(self.scopes)):
            outcome = run.judge(law, case)
            search.ratio = 0.0 if outcome.failure else outcome.ratio
            after_each()
            if run.stop or law in run.finished:
                return
        if like and not run.stop and OWN_DATA not in run.tallies[law].regimes:
            raise UsageError(
                f"no case could be made from like, whose points have {like.points.shape[1]} "
                "columns: they lie outside the declared facts, the format or the kernel's domain"
            )

    def _report(self, runs: list[Run], laws: list[Law[Any]]) -> Report:
        tallies = [run.tallies[law] for law in laws for run in runs if law in run.tallies]
        label = kernels_label([entry for scope in self.scopes for entry in scope.kernels])
        if_declared = cache(self._if_declared) if self.explains else None
        findings = explain([run.ledger for run in runs], if_declared)
        met = {entry.accepted for run in runs for entry in run.ledger.entries}
        report = Report(Verdict.RIGHT, self.subject, label, self.seed, tallies, findings=findings)
        if laws == list(self.subject.operation.laws):
            report = replace(report, unmet=[str(each) for each in self.accepted if each not in met])
        stopped = next(filter(None, (run.stop for run in runs)), "")
        if report.open:
            own = "" if is_built_in(self.subject.operation) else "--operation FILE.py:NAME "
            command = f"kmref replay case.json {own}{_address(self.subject.function)}"
            replay = f'{command}   after report.save("case.json")'
            report = replace(report, offer=offer([run.ledger for run in runs]))
            return replace(report, verdict=report.open[0].verdict, stopped=stopped, replay=replay)
        unjudged = list(dict.fromkeys(name for tally in tallies for name in self._unjudged(tally)))
        if stopped or unjudged or not any(tally.judged for tally in tallies):
            return replace(report, verdict=Verdict.UNDECIDED, unjudged=unjudged, stopped=stopped)
        return report

    def _unjudged(self, tally: Tally) -> list[str]:
        """The outputs that too few cases could judge, if a pass rests on this tally's law."""
        if not self.subject.operation.requires(tally.law):
            return []
        outputs = sorted(tally.returned) or list(self.subject.operation.outputs)
        if tally.declined > tally.cases / 2:
            return outputs
        return [name for name in outputs if tally.judged[name] < _ENOUGH]


def _nearest_path(path: str) -> str:
    try:
        return os.path.relpath(path)
    except (ValueError, OSError):  # it is on another drive, or the working directory is gone
        return path


def _address(function: Callable[..., Any]) -> str:
    """How the command line would name a function."""
    if argv := getattr(function, "argv", None):
        return shlex.join(["--", *argv])
    if inspect.isfunction(function) and function.__qualname__.isidentifier():
        if "." in str(function.__module__):  # as a file, its relative imports would fail
            return f"{function.__module__}:{function.__name__}"
        path = function.__code__.co_filename
        if os.path.isfile(path):
            return shlex.quote(f"{_nearest_path(path)}:{function.__name__}")
    return "FILE.py:NAME"


def kernel_entries(kernels: Kernels) -> list[KernelChoice]:
    """Names, classes and kernels. Text may join names by commas, or spell a kernel: "RBF(1.3)"."""
    given = [] if kernels is None else kernels if isinstance(kernels, list | tuple) else [kernels]
    entries: list[KernelChoice] = []
    for entry in given:
        if isinstance(entry, Kernel) or (isinstance(entry, type) and issubclass(entry, Kernel)):
            entries.append(entry)
        elif not isinstance(entry, str):
            raise TypeError(
                f"kernels must be family names or kmref kernels or classes, not {entry!r:.60}"
            )
        elif "(" in entry:
            entries.append(parse_kernel(entry))
        else:
            for name in entry.replace(",", " ").lower().split():
                family(name)  # raises unless it is known
                entries.append(name)
    return entries


def _entries(operation: Operation[Any], kernels: Kernels) -> list[tuple[KernelChoice, ...]]:
    if not operation.takes_kernel:
        if kernels:
            raise ValueError(f"the operation {operation.name} takes no kernels")
        return [()]
    if not (entries := kernel_entries(kernels)):
        raise ValueError(f"the operation {operation.name} needs a kernel or a family such as rbf")
    if operation.trend_degree < math.inf:
        for kernel in filter(None, map(example_of, entries)):
            require_definite(kernel, name=operation.name, trend_degree=operation.trend_degree)
    return [(entry,) for entry in entries]


def make_subject(
    fn: Callable[..., Any],
    operation: Operation[Any],
    known: Mapping[str, Any],
    name: str | None = None,
) -> Subject:
    """The subject with the facts from `read_facts`, or a UsageError for a wrong signature."""
    if not callable(fn):
        raise UsageError(f"fn must be a function, not {fn!r:.60}")
    name = name or getattr(fn, "__name__", type(fn).__name__)
    limits = Scope((), **fields_for(Scope, known), valid=operation.valid)
    if isinstance(fn, Kernel) and not operation.takes_kernel:
        limits = limits.within(fn)
    subject = Subject(operation, fn, name, **fields_for(Subject, known), limits=limits, facts=known)
    keywords = operation.keywords_for(known)
    if not subject.accepts(len(operation.arguments), keywords):
        call = operation.call_text("fn", keywords)
        raise UsageError(f"{name} has the wrong signature: {operation.name} calls {call}")
    for keyword in set(subject.insists_on) - set(keywords):
        fact = operation.inputs.keywords()[keyword].fact
        raise UsageError(f"{name} needs {keyword}, so declare the fact {fact}")
    return subject


def make_plan(
    fn: Callable[..., Any],
    kernels: Kernels,
    operation: Operation[Any],
    *,
    name: str | None = None,
    **facts: Unpack[Facts],
) -> Plan:
    """Validate the arguments of `kmref.check`, which describes them."""
    known = read_facts(facts, operation)
    subject = make_subject(fn, operation, known, name)
    scopes = tuple(replace(subject.limits, kernels=entry) for entry in _entries(operation, kernels))
    require_satisfiable(scopes, operation)
    accepted = tuple(read_id(text, operation, scopes) for text in known["accept"])
    return Plan(subject, scopes, known["seed"], accepted)
