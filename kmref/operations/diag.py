"""The diagonal of a Gram matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.kernels import Kernel
from kmref.kernels.bounds import pair_bound
from kmref.laws import Case, Comparison, Operation, Points, Subject, law
from kmref.operations.gram import cases as gram
from kmref.operations.shared.reference import entry_difficulty
from kmref.operations.shared.work import entries

_CHEAP_IN_BALLS = 4000  # coordinates


@dataclass(frozen=True)
class DiagCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]


def _first_set(dice: Dice, scope: Scope, case: gram.GramCase) -> DiagCase:
    return DiagCase(case.kernel, case.X, layout=case.layout)


SMALL = [regime.then(_first_set) for regime in gram.SMALL]
LARGE = [regime.then(_first_set) for regime in (gram.MANY_TILES, gram.TALL)]


@law("diag.value", "diagonal[i] = k(x_i, x_i)", SMALL, large=LARGE, rounds=4)
def value(subject: Subject, case: DiagCase) -> Iterator[Comparison]:
    kernel, X, got = case.kernel, case.X, subject(case)["diagonal"]
    certified = X.size <= _CHEAP_IN_BALLS
    true = exact.diag(kernel, X) if certified else kernel.diag(X)
    # However a point is rounded, it is at no distance from itself.
    x = np.zeros_like(X) if kernel.is_stationary else X
    bound = pair_bound(kernel, x, x, subject.rounding) * (1 if certified else 2)
    found = Comparison(
        "diagonal", got, true, bound, lambda: pair_bound(kernel, X, X, subject.unstable)
    )
    yield found.plus(subject.jitter, subject.rounding.u)


def suspects(evidence: Evidence[DiagCase]) -> Iterator[str]:
    if evidence.failure.fault is not None:
        return
    if all(np.all(outputs["diagonal"] == 1) for _, outputs in evidence.answers):
        yield "the diagonal is taken to be 1, which holds for stationary kernels only"
    yield from kernel_suspects(evidence)
    got, true, _ = evidence.failure.entry()
    if evidence.explained_by(
        undo=lambda _, outputs: {"diagonal": outputs["diagonal"] - got + true}
    ):
        yield f"{got - true:.2g} is added to the diagonal"


DIAG = Operation(
    "diag",
    DiagCase,
    {"diagonal": "n"},
    own=lambda kernel, X: kernel.diag(X),
    exact=lambda kernel, X: exact.diag(kernel, X),
    truth=value,
    suspects=suspects,
    difficulty=lambda subject, case: entry_difficulty(
        case.kernel, case.X, case.X, subject.precision
    ),
    facts=("jitter",),
    rowwise="n",
    work=lambda n, m, d: entries(n, 1 + n // 20, d),  # some code forms the whole matrix
)
