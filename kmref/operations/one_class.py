"""The one-class SVM, in libsvm's scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Outputs
from kmref.kernels import Kernel
from kmref.laws import Difficulty, Operation, Points, Positive, Regime, Subject
from kmref.methods.one_class import fit_one_class, one_class
from kmref.operations.shared import labelled
from kmref.operations.shared import machine_cases as shared
from kmref.operations.shared.labelled import LabelledCase, draw_labelled
from kmref.operations.shared.machine_cases import MachineCase, Problem, Side
from kmref.operations.shared.machine_law import difficulty, optimality_law
from kmref.operations.shared.machine_suspects import Theories, reading
from kmref.operations.shared.work import trained
from kmref.runtime.errors import PrecisionError


@dataclass(frozen=True)
class OneClassCase(MachineCase):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64, Points("m d")]
    nu: Annotated[float, Positive()]
    tol: Annotated[float, Positive()]

    @property
    def problem(self) -> Problem:
        n, top = len(self.X), float(self.kernel.diag(self.X).max())
        box, total = np.ones(n), self.nu * n
        side = Side(1.0, 0.0, 0.0, ("where α < 1, f", "where α > 0, f"))
        dual, size = partial(one_class, weights=box, total=total), top * (1 + total / math.sqrt(n))
        given = self.kernel, self.X, self.Z, self.tol, "decision", dual
        return Problem(*given, box, [side], shared.decade(top * min(total, 1)), size, total)


def _valid(case: OneClassCase) -> bool:
    """nu must be at most 1."""
    return 0 < case.nu <= 1


def _own(kernel: Kernel, X: F64, Z: F64, nu: float, tol: float) -> dict[str, F64 | float]:
    share = min(tol / max(len(X) * float(kernel.diag(X).max()), tol), 1e-10)
    fit = fit_one_class(kernel, X, nu, tolerance=share)
    return {"coef": fit.coef, "bias": fit.bias, "decision": fit.decision(Z)}


def _difficulty(subject: Subject, case: OneClassCase) -> Difficulty:
    """At ν = 1 the optimal biases have no lower end, and where w = 0 there is no region."""
    if case.nu == 1:
        return Difficulty.SINGULAR
    try:
        fit_one_class(case.kernel, case.X, case.nu)
    except PrecisionError:
        return Difficulty.NEARLY_SINGULAR
    return difficulty(subject, case)


@dataclass(frozen=True)
class _Setting:
    """Gives the points a ν that is one of `shares`, or makes νn one of `totals`, modulo n."""

    shares: tuple[float, ...] = (0.3, 0.62, 0.14)
    totals: tuple[float, ...] = ()
    slow: bool = False

    def __call__(self, dice: Dice, scope: Scope, case: LabelledCase) -> OneClassCase:
        n = len(case.X)
        nu = dice.pick(self.totals) % n / n if self.totals else dice.pick(self.shares)
        unit = shared.decade(case.kernel.diag(case.X).max())
        tol = float(f"{shared.wished_tol(dice, n, slow=self.slow) * unit:.0e}")
        nu = shared.held(scope, "nu", nu)
        return OneClassCase(case.kernel, case.X, case.Z, nu, tol, layout=case.layout)


_SETTINGS = {
    "nu_n_whole": _Setting(totals=(2, 1, 4)),
    "nu_n_under_1": _Setting(totals=(0.4, 0.02)),
    "nu_n_almost_n": _Setting(totals=(-0.1, -0.03)),  # a single row is free, whatever the kernel
    "large_nu": _Setting(shares=(0.96, 0.85)),
    "nu_is_1": _Setting(shares=(1.0,)),
}
_SMALL = (
    *(regime.then(_Setting()) for regime in labelled.UNLABELLED),
    *(Regime(name, draw_labelled).then(setting) for name, setting in _SETTINGS.items()),
    # With an even number of rows, often no α is free, and the bias has a range.
    Regime("half_of_the_rows", draw_labelled, shape=(6, 3)).then(_Setting(shares=(0.5,))),
)
_LARGE = (
    *(regime.then(_Setting()) for regime in labelled.LARGE[:3]),
    shared.MANY_STEPS.then(_Setting(shares=(0.05,), slow=True)),
)


def _scaled(factor: Callable[[OneClassCase], float]) -> Callable[[OneClassCase, Outputs], Outputs]:
    return lambda case, outputs: {name: factor(case) * value for name, value in outputs.items()}


_UNDOINGS = {
    "the α add up to 1, as in the paper; libsvm's add up to νn": _scaled(lambda c: c.nu * len(c.X)),
    "the α add up to ν; libsvm's add up to νn": _scaled(lambda case: len(case.X)),
}
_READINGS = {
    "ν is taken as the share of inliers, 1 − ν": reading("nu", lambda nu, n: 1 - nu),
    "ν is ignored and taken as 0.5": reading("nu", lambda nu, n: 0.5),
    "νn is rounded down to a whole number": reading("nu", lambda nu, n: math.floor(nu * n) / n),
    "νn is rounded up to a whole number": reading("nu", lambda nu, n: math.ceil(nu * n) / n),
}
_STATEMENT = "0 ≤ coef ≤ 1 adds up to νn, and with the bias it meets the KKT conditions within tol"

ONE_CLASS = Operation(
    "one_class",
    OneClassCase,
    {"coef": "n", "bias": "", "decision": "m"},
    own=_own,
    truth=optimality_law("one_class", _STATEMENT, _valid, _SMALL, _LARGE, rounds=3),
    suspects=Theories[OneClassCase]("decision", _READINGS, _UNDOINGS),
    valid=_valid,
    difficulty=_difficulty,
    rowwise="m",
    unordered="n",
    settled=shared.settled,
    work=lambda n, m, d: 2 * trained(n, m, d),
    trend_degree=-1,
)
