"""A check that is ready to run: a subject, the scopes to draw from, and a seed."""

import inspect
import itertools
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from kmref.cases.families import family
from kmref.cases.parsing import parse_kernel
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict, gravity
from kmref.checking.report import Report
from kmref.checking.runner import Tally, run_law
from kmref.checking.shrinking import shrink
from kmref.checking.suspects import suspect
from kmref.checking.wording import kernels_label
from kmref.kernels import Kernel
from kmref.laws import Law, Operation, Subject, laws_of
from kmref.laws.subject import UsageError
from kmref.runtime import validation
from kmref.runtime.progress import progress

Kernels: TypeAlias = str | Kernel | Sequence[str | Kernel] | None

_ENOUGH = 5  # judged cases of an output, before it can be called right


@dataclass(frozen=True)
class Plan:
    """There is one scope for each kernel or family, so that each gets every regime."""

    subject: Subject
    scopes: tuple[Scope, ...]
    seed: int = 0

    @property
    def laws(self) -> list[Law]:
        return laws_of(self.subject.operation)

    def run(self, laws: Sequence[Law] | None = None) -> Report:
        """Run all of the operation's laws, or some. The first case that is wrong ends the run."""
        chosen = list(laws or self.laws)
        # A stale cache would spoil every other law, and in ways that cannot be replayed.
        order = sorted(chosen, key=lambda law: not law.id.endswith(".sequence"))
        total = len(self.scopes) * sum(len(law.schedule()) for law in order)
        done = itertools.count(1)
        tallies: list[Tally] = []
        with progress(f"checking {self.subject.name}", total) as show:
            for scope, law in itertools.product(self.scopes, order):
                tallies.append(
                    run_law(law, self.subject, scope, self.seed, lambda: show(next(done)))
                )
                if tallies[-1].verdict is Verdict.WRONG:
                    break
            return self._report(sorted(tallies, key=lambda tally: chosen.index(tally.law)))

    def _report(self, tallies: list[Tally]) -> Report:
        label = kernels_label([entry for scope in self.scopes for entry in scope.kernels])
        report = Report(Verdict.RIGHT, self.subject, label, self.seed, tallies)
        failed = [(tally.failure, tally.scope) for tally in tallies if tally.failure]
        if failed:
            return self.failed(report, *max(failed, key=lambda pair: gravity(pair[0])[0]))
        unjudged = list(dict.fromkeys(name for tally in tallies for name in self._unjudged(tally)))
        if unjudged or not any(tally.judged for tally in tallies):
            return replace(report, verdict=Verdict.UNDECIDED, unjudged=unjudged)
        return report

    def _unjudged(self, tally: Tally) -> list[str]:
        if tally.law not in self.laws[:1]:
            return []
        outputs = sorted(tally.returned) or list(self.subject.operation.outputs)
        return [name for name in outputs if tally.judged[name] < _ENOUGH]

    def failed(self, report: Report, found: Failure, scope: Scope) -> Report:
        """The report of a failure, shrunk and with its suspect."""
        shrunk = shrink(found, self.subject, scope)
        command = f"kmref replay case.json {_address(self.subject.function)}"
        return replace(
            report,
            verdict=found.verdict,
            kernels=kernels_label(scope.kernels) if len(scope.kernels) == 1 else report.kernels,
            found=found,
            failure=shrunk,
            suspect=suspect(found, shrunk, self.subject, scope),
            replay=f'{command}   after report.save("case.json")',
        )


def _address(function: Callable[..., Any]) -> str:
    """How the command line would name a function."""
    if argv := getattr(function, "argv", None):
        return shlex.join(["--", *argv])
    if inspect.isfunction(function) and function.__qualname__.isidentifier():
        if "." in str(function.__module__):  # as a file, its relative imports would fail
            return f"{function.__module__}:{function.__name__}"
        path = function.__code__.co_filename
        if os.path.isfile(path):
            return shlex.quote(f"{os.path.relpath(path)}:{function.__name__}")
    return "FILE.py:NAME"


def kernel_entries(kernels: Kernels) -> list[str | Kernel]:
    """Family names and kernels. Text may join names by commas, or spell a kernel: "RBF(1.3)"."""
    given = [] if kernels is None else kernels if isinstance(kernels, list | tuple) else [kernels]
    entries: list[str | Kernel] = []
    for entry in given:
        if isinstance(entry, Kernel):
            entries.append(entry)
        elif not isinstance(entry, str):
            raise TypeError(f"kernels must be family names or kmref kernels, not {entry!r:.60}")
        elif "(" in entry:
            entries.append(parse_kernel(entry))
        else:
            for name in entry.replace(",", " ").lower().split():
                family(name)  # raises unless it is known
                entries.append(name)
    return entries


def _entries(operation: Operation, kernels: Kernels) -> list[tuple[str | Kernel, ...]]:
    if "kernel" not in operation.arguments:
        if kernels:
            raise ValueError(f"the operation {operation.name} takes no kernels")
        return [()]
    if not (entries := kernel_entries(kernels)):
        raise ValueError(f"the operation {operation.name} needs a kernel or a family such as rbf")
    return [(entry,) for entry in entries]


def make_subject(
    fn: Callable[..., Any],
    operation: Operation,
    precision: Precision,
    tolerance: float = 0.0,
    name: str | None = None,
) -> Subject:
    """The subject for a function, or a UsageError if it has the wrong signature."""
    if not callable(fn):
        raise UsageError(f"fn must be a function, not {fn!r:.60}")
    name = name or getattr(fn, "__name__", type(fn).__name__)
    subject = Subject(
        operation, fn, name, precision, validation.number(tolerance, "tolerance", zero=True)
    )
    if not subject.accepts(len(operation.arguments)):
        call = f"fn({', '.join(operation.arguments)})"
        raise UsageError(f"{name} has the wrong signature: {operation.name} calls {call}")
    return subject


def make_plan(
    fn: Callable[..., Any],
    kernels: Kernels,
    operation: Operation,
    *,
    dtype: Any = "float64",
    internal_dtype: Any = None,
    seed: int = 0,
    per_column: bool = False,
    dims: int | Sequence[int] | None = None,
    max_rows: int | None = None,
    integers: bool = False,
    positive: bool = False,
    tolerance: float = 0.0,
    name: str | None = None,
) -> Plan:
    """Validate the arguments of `kmref.check`, which describes them."""
    if positive and operation.name != "kernel":
        raise ValueError("positive applies to the operation kernel only")
    precision = Precision(dtype, internal_dtype)
    subject = make_subject(fn, operation, precision, tolerance, name)
    wanted = dims if isinstance(dims, Sequence) else [] if dims is None else [dims]
    columns = tuple(validation.whole_number(d, "dims") for d in wanted) or None
    rows = None if max_rows is None else validation.whole_number(max_rows, "max_rows", least=8)
    scopes = tuple(
        Scope(entry, precision, per_column, columns, rows, integers, positive=positive)
        for entry in _entries(operation, kernels)
    )
    return Plan(subject, scopes, validation.whole_number(seed, "seed", least=0))
