"""One distinct fault of a subject, and the id by which a user accepts it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, VerdictWord
from kmref.checking.wording import kernels_label
from kmref.laws import Operation

ORDINARY, ANY = "ordinary", "any"
GROSS = 1e-3  # a relative error that no format and no rounding would move by much

_REST = re.compile(r"(?:([^:]+):)?([^:]+):([^:@]+)(?:@(\d+(?:\.\d+)?(?:e[-+]?\d+)?))?")


@dataclass(frozen=True)
class Id:
    """Written as LAW[-KERNEL][:OUTPUTS]:MANNER:CONDITION[@ERROR]. It does not depend on the seed.

    `outputs` is empty if the finding is about all or none of them. A fault that shows on ordinary
    cases has no condition to tell it from the next, and so its id holds the size of its `error`.
    """

    law: str
    kernel: str
    manner: str
    condition: str
    outputs: frozenset[str] = frozenset()
    error: float | None = None

    def __str__(self) -> str:
        item = f"{self.law}-{self.kernel}" if self.kernel else self.law
        size = "" if self.error is None else f"@{self.error:.2g}"
        parts = item, "+".join(sorted(self.outputs)), self.manner, self.condition + size
        return ":".join(filter(None, parts))

    def has_error(self, error: float) -> bool:
        """A gross error must be the same one. A slight one may move with the platform."""
        if self.error is None:
            return False
        return math.isclose(error, self.error, rel_tol=0.1) or error < min(4 * self.error, GROSS)


def kernel_in_id(scope: Scope) -> str:
    return kernels_label(scope.kernels).replace(" ", "") if len(scope.kernels) == 1 else ""


def read_id(text: object, operation: Operation[Any], scopes: Sequence[Scope]) -> Id:
    """An id that could never match would accept nothing, and is refused."""
    kernels = dict.fromkeys([*map(kernel_in_id, scopes), ""])
    items = {
        f"{law.id}-{k}" if k else law.id: (law.id, k) for law in operation.laws for k in kernels
    }
    item = next((each for each in items if str(text).startswith(f"{each}:")), "")
    if isinstance(text, str) and item and (rest := _REST.fullmatch(text[len(item) + 1 :])):
        outputs = frozenset(rest[1].split("+") if rest[1] else ())
        if outputs <= operation.outputs.keys():
            return Id(*items[item], rest[2], rest[3], outputs, float(rest[4]) if rest[4] else None)
    raise ValueError(
        f"accept has {text!r:.80}, which is no finding of this check; copy an id from a report, "
        f"such as '{next(iter(items))}:unstable:any'"
    )


@dataclass(frozen=True, eq=False)
class Finding:
    """`found` is the case that met the fault, and `failure` the smallest one that keeps it.

    `boundary` says where experiments showed it to begin. It was met on `cases` cases, in these
    `regimes`. One that `repeats` an earlier finding has its suspect, or is it for another kernel.
    """

    id: str
    verdict: VerdictWord
    found: Failure[Any]
    failure: Failure[Any]
    cases: int = 1
    regimes: list[str] = field(default_factory=list)
    suspect: str | None = None
    boundary: list[str] = field(default_factory=list)
    accepted: bool = False
    repeats: str | None = None

    def __repr__(self) -> str:
        return f"<finding {self.id}>"
