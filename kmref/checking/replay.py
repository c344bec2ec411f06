"""Judge a function on one saved case."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from kmref.cases.encoding import decode_case
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.plan import make_subject
from kmref.checking.report import REPLAY_FORMAT, REPLAY_VERSION, Report
from kmref.checking.runner import run_law
from kmref.laws import Law, all_laws


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot replay {path}: {cause}") from None


@dataclass(frozen=True)
class Replay:
    """The case stays undecoded until it is run, as the subject's module may define its kernel."""

    path: Path
    law: Law
    precision: Precision
    saved: dict[str, Any]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `report.save` or `kmref check --json` wrote."""
        with _reading(file := Path(path)):
            saved = json.loads(file.read_bytes())
            if not isinstance(saved, dict) or saved.get("format") != REPLAY_FORMAT:
                raise ValueError("it is not a report of kmref check")
            if saved["version"] != REPLAY_VERSION:
                raise ValueError(f"it has version {saved['version']}, which needs a newer kmref")
            if not saved["failure"]:
                raise ValueError(f"its verdict was {saved['verdict']}, so it holds no case")
            law = {law.id: law for law in all_laws()}[saved["failure"]["law"]]
            return cls(file, law, Precision(saved["dtype"], saved["internal_dtype"]), saved)

    def run(self, fn: Callable[..., Any], name: str | None = None) -> Report:
        operation = self.law.operation
        with _reading(self.path):
            case, tolerance = decode_case(self.saved["failure"]["case"]), self.saved["tolerance"]
            operation.sizes(case)  # raises unless the arguments are all there and of the right rank
            label, seed = str(self.saved["kernels"]), int(self.saved["seed"])
        subject = make_subject(fn, operation, self.precision, tolerance, name)
        only = replace(self.law, draw=lambda *_: case, regimes=(case.regime,), large=(), rounds=1)
        tally = run_law(only, subject, Scope((), self.precision))
        failure = tally.failure
        return Report(tally.verdict, subject, label, seed, [tally], found=failure, failure=failure)


def replay(path: str | os.PathLike[str], fn: Callable[..., Any]) -> Report:
    """Judge `fn` on the case that `report.save(path)` stored."""
    return Replay.load(path).run(fn)
