"""The kernel perceptron."""

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Difficulty, Operation, Subject
from kmref.methods.perceptron import fit_perceptron
from kmref.operations.perceptron import laws
from kmref.operations.perceptron.cases import PerceptronCase
from kmref.operations.perceptron.suspects import suspects
from kmref.operations.shared.labelled import has_both_labels
from kmref.operations.shared.reference import entry_difficulty
from kmref.operations.shared.work import trained

_MOST_VISITS = 10_000  # of a row, each of which a subject may make in Python


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, epochs: int) -> dict[str, object]:
    fit = fit_perceptron(kernel, X, y, epochs)
    return {"counts": fit.counts, "mistakes": fit.mistakes, "decision": fit.decision(Z)}


def _settled(scope: Scope, case: PerceptronCase) -> PerceptronCase:
    return case.changed(epochs=min(case.epochs, 2 + _MOST_VISITS // len(case.X)))


def _difficulty(subject: Subject, case: PerceptronCase) -> Difficulty:
    top = case.kernel.diag(np.vstack([case.X, case.Z])).max()
    underflows = case.kernel.diag(case.X).max() < 1e-290
    if underflows or top * len(case.X) * case.epochs > subject.precision.huge:
        return Difficulty.SINGULAR
    return entry_difficulty(case.kernel, case.X, case.Z, subject.precision)


PERCEPTRON = Operation(
    "perceptron",
    PerceptronCase,
    {"counts": "n", "mistakes": "run", "decision": "m"},
    own=_own,
    truth=laws.rule,
    further=(laws.mistake_bound,),
    suspects=suspects,
    valid=has_both_labels,
    difficulty=_difficulty,
    rowwise="m",
    settled=_settled,
    work=lambda n, m, d: trained(n, m, d) + 5000 * n,
    trend_degree=-1,
)
