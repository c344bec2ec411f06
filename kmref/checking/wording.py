"""A failure in words, on one screen."""

import re
import sys
import textwrap
import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmref.cases.case import LAYOUTS, Case
from kmref.cases.precision import Precision
from kmref.checking.facts import model_of
from kmref.checking.judging import Failure
from kmref.kernels import Kernel
from kmref.laws import Subject
from kmref.laws.answers import Fault
from kmref.runtime.arrays import Mask
from kmref.runtime.frames import is_users
from kmref.runtime.text import printable

_WIDTH = 100
_MARGIN = 19
_MOST_SHOWN = 24
GAP = "", "\n"  # a row that parts two findings
_CELL = re.compile(r"<ipython-input-|ipykernel_\d+")  # a notebook's code is in no file
_UNBROKEN = "replay", "finding", "accepted", "never met", "likewise"


def runs(positions: Any, most: int = 4) -> str:
    """Such as "3, 64–66"."""
    groups = np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1)
    texts = [f"{run[0]}" + (f"–{run[-1]}" if len(run) > 1 else "") for run in groups]
    return ", ".join(texts[:most]) + (", ..." if len(texts) > most else "")


def line_ranges(lines: Mapping[str, Sequence[int]]) -> str:
    """Such as "mine.py: 12–15, 31", on a line for each file."""
    return "\n".join(f"{Path(file).name}: {runs(found, most=12)}" for file, found in lines.items())


def table(head: str, rows: Iterable[tuple[str, str]]) -> str:
    """A heading and labelled rows. Empty rows are left out, and commands and ids never broken."""
    lines = [head]
    for label, text in rows:
        lines += [""] * ((label, text) == GAP)
        width = sys.maxsize if label in _UNBROKEN else _WIDTH - _MARGIN
        pieces = [
            p
            for line in text.splitlines()
            for p in textwrap.wrap(line, width, break_on_hyphens=False)
        ]
        for i, piece in enumerate(pieces):
            lines.append(f"  {'' if i else label:<{_MARGIN - 3}} {piece}")
    return printable("\n".join(lines))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(regimes: Sequence[str], most: int = sys.maxsize) -> str:
    more = f" and {len(regimes) - most} more" if len(regimes) > most else ""
    return ", ".join(name.replace("_", " ") for name in regimes[:most]) + more


def kernels_label(kernels: Sequence[object]) -> str:
    return ", ".join(textwrap.shorten(getattr(k, "__name__", str(k)), 120) for k in kernels)


def _shortest(value: Any, precision: Precision) -> Any:
    """The fewest digits that name the same number of the subject's dtype."""
    if isinstance(value, list):
        return [_shortest(item, precision) for item in value]
    forms = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next((short for short in forms if precision.round(np.array(short)) == value), value)


def _argument(name: str, value: Any, precision: Precision) -> str:
    if not isinstance(value, np.ndarray):
        return kernels_label([value]) if isinstance(value, Kernel) else f"{name} = {value!r}"
    if value.size > _MOST_SHOWN:
        return f"{name} = <{' × '.join(map(str, value.shape))} array>"
    listed = value.tolist()
    return f"{name} = {listed if value.dtype == bool else _shortest(listed, precision)}"


def case_text(case: Case, precision: Precision) -> str:
    names = sorted(case.arguments, key=lambda name: name in case.kernels)
    parts = [_argument(name, case[name], precision) for name in names]
    if case.layout != "rows":
        parts.append(LAYOUTS[case.layout])
    return ("   " if sum(map(len, parts)) < _WIDTH - _MARGIN - 10 else "\n").join(parts)


def _differences(before: Case, case: Case, precision: Precision) -> str:
    changed = (
        k for k, v in before.completed.items() if not np.array_equal(v, case.completed.get(k, ()))
    )
    texts = [
        _argument(name, before[name], precision) for name in changed if name in before.arguments
    ]
    return ", ".join(texts) or "the same arguments"


def pattern(bad: Mask) -> str:
    """Where the bad entries are."""
    count, shape = int(bad.sum()), " × ".join(f"{length:,}" for length in bad.shape)
    if bad.all():
        return f"all of {shape} entries"
    share = f"{count:,} of {shape} entries"
    if bad.ndim != 2:
        return share if bad.ndim > 2 else f"{share}, at {runs(np.flatnonzero(bad))}"
    if len(bad) == bad.shape[1] > 1:
        diagonal = np.eye(len(bad), dtype=bool)
        for place, where in {
            "only on the diagonal": diagonal,
            "only above the diagonal": np.triu(~diagonal),
            "only below the diagonal": np.tril(~diagonal),
        }.items():
            if count > 1 and not (bad & ~where).any():
                return f"{share}, {place}"
        if np.array_equal(bad, ~diagonal):
            return f"{share}, everywhere but the diagonal"
    places = [
        f"{name} {runs(np.flatnonzero(hit))}"
        for name, hit in (("rows", bad.any(axis=1)), ("columns", bad.any(axis=0)))
        if not hit.all()
    ]
    return f"{share}, " + (f"in {' and '.join(places)}" if places else "scattered")


def _fault_text(case: Case, fault: Fault, subject: Subject) -> str:
    # Under a fact such as an alignment, kmref's own function may answer another question.
    if fault.entry is None or model_of(subject.facts):
        return fault.message
    output, index = fault.entry
    try:
        true = Subject.own(subject.operation)(case)[output][index]
    except (Fault, KeyError):
        return fault.message
    return f"{fault.message}   true {true:.15g}"


def _raised_at(case: Case, fault: Fault, subject: Subject) -> str:
    """The call, since a missing adapter is a common cause, and the user's own line that raised."""
    if fault.kind != "exception" or fault.__cause__ is None:
        return ""
    call = subject.operation.call_text(subject.name, case.named)
    for frame in reversed(traceback.extract_tb(fault.__cause__.__traceback__)):
        path = Path(frame.filename)
        if is_users(path):
            return f"{call}, at {path.name}:{frame.lineno}\n{frame.line}"
        if _CELL.search(frame.filename):
            return f"{call}, at line {frame.lineno} of its cell\n{frame.line}"
    return call


def failure_rows(
    found: Failure[Any], shrunk: Failure[Any], subject: Subject
) -> list[tuple[str, str]]:
    case, comparison, precision = shrunk.case, shrunk.comparison, subject.precision
    rows = [("law", f"{shrunk.law.id}: {shrunk.law.statement}")]
    rows.append(("smallest case", case_text(case, precision)))
    if case.before is not None:
        earlier = "this call, and then " * (case.before.before is not None)
        other = _differences(case.before, case, precision)
        rows.append(("just after", f"{earlier}a call with {other}"))
    if shrunk.fault:
        rows.append(("fault", _fault_text(case, shrunk.fault, subject)))
        rows.append(("in the call", _raised_at(case, shrunk.fault, subject)))
    if comparison:
        rows += [("witness", _argument(k, v, Precision())) for k, v in comparison.witness.items()]
        got, true, allowed = shrunk.entry()
        wanted = (
            comparison.against if comparison.relation == "=" else f"must be {comparison.relation}"
        )
        label = f"{comparison.label or comparison.output}{list(shrunk.index) or ''}"
        slack = f"allowed ±{allowed:.1e}" if allowed else "exactly"
        rows.append((label, f"got {got!r}   {wanted} {true!r}   {slack}"))
    regime = found.case.regime.replace("_", " ")
    where = f'the regime "{regime}"' if regime else "a case drawn to fit the declared facts"
    if found.case.recipe:
        where = f"a case with {found.case.recipe}"
    if found.bad is not None and found.bad.size > 1:
        where += f": {pattern(found.bad)}"
    return [*rows, ("found in", where)]
