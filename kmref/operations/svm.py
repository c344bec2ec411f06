"""The soft-margin SVM."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Outputs, changing
from kmref.kernels import Kernel
from kmref.laws import Operation, Positive, Regime, Weights
from kmref.methods.svm import fit_svm, svm
from kmref.operations.shared import labelled
from kmref.operations.shared import machine_cases as shared
from kmref.operations.shared.labelled import PAST_64_ROWS, LabelledCase, draw_labelled
from kmref.operations.shared.machine_cases import MachineCase, Problem, Side
from kmref.operations.shared.machine_law import difficulty, optimality_law
from kmref.operations.shared.machine_suspects import C_READINGS, Theories
from kmref.operations.shared.work import trained


@dataclass(frozen=True)
class SVMCase(LabelledCase, MachineCase):
    C: Annotated[float, Positive()]
    tol: Annotated[float, Positive()]
    weights: Annotated[F64 | None, Weights("n")] = field(default=None, kw_only=True)

    @property
    def problem(self) -> Problem:
        box = self.C * (np.ones(len(self.y)) if self.weights is None else self.weights)
        side = Side(self.y, 0.0, 1.0, ("where α < C, margin", "where α > 0, margin"))
        given = self.kernel, self.X, self.Z, self.tol, "decision", partial(svm, y=self.y, C=box)
        return Problem(*given, box, [side], 1.0, 1 + box.max() * self.kernel.diag(self.X).max())


def _valid(case: SVMCase) -> bool:
    """y must hold both −1 and 1, each with some weight, and C·k(x, x) be at most 1,000.

    Far past the cases that are drawn, a sound SMO would not stop in any useful time.
    """
    problem = case.problem
    both = labelled.has_both_labels(case) and len(set(case.y[problem.box > 0].tolist())) == 2
    return both and (problem.size <= 1001 or len(case.y) == 2)


def _own(
    kernel: Kernel, X: F64, y: F64, Z: F64, C: float, tol: float, weights: F64 | None = None
) -> dict[str, F64 | float]:
    fit = fit_svm(kernel, X, y, C, weights=weights, tolerance=min(tol, 1e-10))
    return {"coef": fit.coef, "bias": fit.bias, "decision": fit.decision(Z)}


@dataclass(frozen=True)
class _Setting:
    """Gives labelled points a C, and the `tol` to try first."""

    hardness: tuple[float, ...] = (3.0, 0.6, 12.0, 25.0)
    C: float | None = None
    slow: bool = False

    def __call__(self, dice: Dice, scope: Scope, case: LabelledCase) -> SVMCase | None:
        n, top = len(case.X), float(case.kernel.diag(case.X).max())
        if (C := shared.drawn_C(dice, scope, top, n, self.hardness, slow=self.slow)) is None:
            return None
        C, tol = shared.held(scope, "C", self.C or C), shared.wished_tol(dice, n, slow=self.slow)
        return SVMCase(case.kernel, case.X, case.y, case.Z, C, tol, layout=case.layout)


def _close(dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase:
    """Only a huge α parts two close points, and SMO still takes a single step."""
    return replace(case, X=scope.precision.round(case.X[0] + (case.X - case.X[0]) / 64))


_USUAL = [regime.then(_Setting()) for regime in labelled.SMALL]
_SMALL = (
    *_USUAL,
    Regime("small_C", draw_labelled).then(_Setting(hardness=(0.02,))),
    Regime("large_C", draw_labelled).then(_Setting(hardness=(300.0,))),
    replace(labelled.TWO_ROWS, name="close_pair").then(_close).then(_Setting(C=2e4)),
    Regime("tiny_C", draw_labelled).then(_Setting(C=3e-6)),
    *shared.weighted(SVMCase, _USUAL[0], PAST_64_ROWS.then(_Setting())),
)
_LARGE = (
    *(regime.then(_Setting()) for regime in labelled.LARGE),
    shared.MANY_STEPS.then(_Setting(slow=True)),
)


def _negated(case: SVMCase, outputs: Outputs) -> Outputs:
    return {name: -value for name, value in outputs.items()}


_UNDOINGS: dict[str, Callable[[SVMCase, Outputs], Outputs]] = {
    "coef is α, without the factor y": changing("coef", lambda c, o: o["coef"] * c.y),
    "every sign is reversed, as if −1 were the positive class": _negated,
    "the signs follow the first label, as in libsvm's own model": lambda case, outputs: (
        outputs if case.y[0] > 0 else _negated(case, outputs)
    ),
}

_STATEMENT = "α = y·coef is feasible, and with the bias it meets the KKT conditions within tol"

SVM = Operation(
    "svm",
    SVMCase,
    {"coef": "n", "bias": "", "decision": "m"},
    own=_own,
    truth=optimality_law("svm", _STATEMENT, _valid, _SMALL, _LARGE, rounds=3),
    suspects=Theories[SVMCase]("decision", C_READINGS, _UNDOINGS, "y·α = 0"),
    valid=_valid,
    difficulty=difficulty,
    rowwise="m",
    unordered="n",
    settled=shared.settled,
    work=lambda n, m, d: 2 * trained(n, m, d),
    trend_degree=-1,
)
