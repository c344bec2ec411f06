"""Support vector regression."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Operation, Positive, Regime, Weights
from kmref.methods.svr import fit_svr, svr
from kmref.operations.shared import labelled
from kmref.operations.shared import machine_cases as shared
from kmref.operations.shared.labelled import PAST_64_ROWS, LabelledCase, draw_labelled
from kmref.operations.shared.machine_cases import MachineCase, Problem, Side
from kmref.operations.shared.machine_law import difficulty, optimality_law
from kmref.operations.shared.machine_suspects import C_READINGS, Theories, reading
from kmref.operations.shared.targets import TargetKind, shaped_targets
from kmref.operations.shared.work import trained


@dataclass(frozen=True)
class SVRCase(LabelledCase, MachineCase):
    C: Annotated[float, Positive()]
    epsilon: Annotated[float, Positive(zero=True)]
    tol: Annotated[float, Positive()]
    weights: Annotated[F64 | None, Weights("n")] = field(default=None, kw_only=True)

    @property
    def problem(self) -> Problem:
        box = self.C * (np.ones(len(self.y)) if self.weights is None else self.weights)
        y = self.y[box > 0] if box.any() else self.y
        sides = [
            Side(1.0, self.y, -self.epsilon, ("where coef < C, f − y", "where coef > 0, f − y")),
            Side(-1.0, self.y, -self.epsilon, ("where coef > −C, y − f", "where coef < 0, y − f")),
        ]
        dual = partial(svr, y=self.y, C=box, epsilon=self.epsilon)
        size = np.abs(y).max() + self.epsilon + box.max() * self.kernel.diag(self.X).max()
        given = self.kernel, self.X, self.Z, self.tol, "prediction", dual
        return Problem(*given, box, sides, shared.decade(np.ptp(y) / 2 or np.abs(y).max()), size)


def _valid(case: SVRCase) -> bool:
    """Some weight must be above 0, and C·k(x, x) at most about 1,000 times the spread of y."""
    problem = case.problem
    hardness = problem.box.max() * case.kernel.diag(case.X).max() / problem.unit
    return bool(problem.box.any() and (hardness <= 3000 or len(case.y) <= 2))


def _own(
    kernel: Kernel,
    X: F64,
    y: F64,
    Z: F64,
    C: float,
    epsilon: float,
    tol: float,
    weights: F64 | None = None,
) -> dict[str, F64 | float]:
    share = min(tol / max(float(np.ptp(y)), tol), 1e-10)
    fit = fit_svr(kernel, X, y, C, epsilon, weights=weights, tolerance=share)
    return {"coef": fit.coef, "bias": fit.bias, "prediction": fit.predict(Z)}


@dataclass(frozen=True)
class _Setting:
    """Gives the points targets of one kind. They, C and ε are all then multiplied by `scale`."""

    targets: TargetKind = "noisy"
    hardness: tuple[float, ...] = (3.0, 0.6, 12.0, 25.0)
    epsilons: tuple[float, ...] = (0.25, 0.03, 0.6)
    scale: float = 1.0
    slow: bool = False

    def __call__(self, dice: Dice, scope: Scope, case: LabelledCase) -> SVRCase | None:
        n, top = len(case.X), float(case.kernel.diag(case.X).max())
        if (C := shared.drawn_C(dice, scope, top, n, self.hardness, slow=self.slow)) is None:
            return None
        noise = 0.6 + (case.y + dice.rng().normal(size=n)) / 1.5
        y = shaped_targets(dice, self.targets, noise, scope.precision.u) * self.scale
        epsilon = shared.held(scope, "epsilon", dice.pick(self.epsilons) * self.scale)
        tol = shared.wished_tol(dice, n, slow=self.slow) * shared.decade(self.scale)
        given = case.kernel, case.X, scope.precision.round(y), case.Z
        C = shared.held(scope, "C", C * self.scale)
        return SVRCase(*given, C, epsilon, float(f"{tol:.0e}"), layout=case.layout)


_SETTINGS = {
    "zero_epsilon": _Setting(epsilons=(0.0,)),
    "tiny_epsilon": _Setting(epsilons=(2.0**-14,)),
    "wide_tube": _Setting(epsilons=(1.5,)),
    "all_in_the_tube": _Setting(epsilons=(6.0,)),
    "small_C": _Setting(hardness=(0.02,)),
    "large_C": _Setting(hardness=(300.0,)),
    "class_labels": _Setting("labels"),
    "constant_targets": _Setting("constant"),
    "trend_targets": _Setting("trend"),
    "offset_targets": _Setting("offset"),
    "tiny_targets": _Setting(scale=2.0**-13),
    "huge_targets": _Setting(scale=2.0**10),
}
_USUAL = [regime.then(_Setting()) for regime in labelled.UNLABELLED]
_SMALL = (
    *_USUAL,
    *(Regime(name, draw_labelled).then(setting) for name, setting in _SETTINGS.items()),
    *shared.weighted(SVRCase, _USUAL[0], PAST_64_ROWS.then(_Setting())),
)
_LARGE = (
    *(regime.then(_Setting()) for regime in labelled.LARGE[:3]),
    shared.MANY_STEPS.then(_Setting(epsilons=(0.03,), slow=True)),
)


def _standardised(case: SVRCase) -> SVRCase:
    """Fitting y/σ is fitting y with σC and σε."""
    return replace(case, C=case.C * (case.y.std() or 1), epsilon=case.epsilon * case.y.std())


_READINGS: dict[str, Callable[[SVRCase], SVRCase]] = {
    "ε is halved, as if it were the whole width of the tube": reading(
        "epsilon", lambda e, n: e / 2
    ),
    "ε is doubled": reading("epsilon", lambda e, n: 2 * e),
    "ε is ignored and taken as 0": reading("epsilon", lambda e, n: 0.0),
    "ε is ignored and taken as 0.1": reading("epsilon", lambda e, n: 0.1),
    "y is standardised first, so that C and ε are in its standard deviations": _standardised,
    **C_READINGS,
}
_STATEMENT = "coef is within ±C and adds up to 0, and with the bias it meets the KKT conditions"

SVR = Operation(
    "svr",
    SVRCase,
    {"coef": "n", "bias": "", "prediction": "m"},
    own=_own,
    truth=optimality_law("svr", _STATEMENT, _valid, _SMALL, _LARGE, rounds=2),
    suspects=Theories[SVRCase]("prediction", _READINGS),
    valid=_valid,
    difficulty=difficulty,
    rowwise="m",
    unordered="n",
    settled=shared.settled,
    work=lambda n, m, d: 3 * trained(n, m, d),
    trend_degree=-1,
)
