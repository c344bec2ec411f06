"""Kernel ridge regression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Comparison, Operation, Positive, Subject, law
from kmref.laws.comparison import THRESHOLD
from kmref.laws.leeway import target_scale
from kmref.methods.ridge import fit_ridge
from kmref.operations.shared import regression_cases as systems
from kmref.operations.shared.regression_bounds import Yardstick, difficulty
from kmref.operations.shared.regression_cases import RegressionCase, System, has_targets
from kmref.operations.shared.regression_suspects import Misreading, regression_suspects
from kmref.runtime.arrays import length


@dataclass(frozen=True)
class RidgeCase(RegressionCase):
    ridge: Annotated[float, Positive(zero=True)]

    @property
    def shift(self) -> float:
        return self.ridge

    def with_shift(self, shift: float) -> Self:
        return replace(self, ridge=shift)


_NO_RIDGE = System("no_ridge", rows=(1, 4), dims=5, conditions=(100,), spread=2, unshifted=True)
SMALL = [system.regime(RidgeCase) for system in (*systems.SMALL, _NO_RIDGE)]
LARGE = [system.regime(RidgeCase) for system in systems.large("thousands_of_test_points", 5003)]


def _residual(stick: Yardstick, coef: F64) -> Comparison:
    """This stays sharp however ill-conditioned the system is."""
    true = stick.true
    # A solver that drops numerically zero eigenvalues is sound, and its â is the smaller.
    size = np.maximum(np.abs(coef), np.abs(true.coef))
    return Comparison(
        "coef",
        got=length(true.A @ coef - true.y),
        true=0.0,
        bound=stick.sound.residual(size),
        unstable=lambda: stick.unstable.residual(size),
        label="residual",
        scale=length(true.y),
    )


@law(
    "ridge.value",
    "(K + λI)·coef = y, and prediction = k(Z, X)·coef",
    SMALL,
    large=LARGE,
    rounds=4,
    examples=60,
)
def value(subject: Subject, case: RidgeCase) -> Iterator[Comparison]:
    outputs, stick = subject(case), Yardstick.of(subject, case)
    for name, got in outputs.items():
        yield (found := stick.against_truth(name, got))
        # A coefficient that is plainly wrong reads better than its residual.
        if name == "coef" and (
            found.holds() or found.ratio(stick.unstable[name]).max() <= THRESHOLD
        ):
            yield _residual(stick, got)


_MISREADINGS: dict[str, Misreading] = {
    "λ is scaled by n: it solves K + nλI, the form for the mean loss": lambda v, n: v * n,
    "λ is divided by n": lambda v, n: v / n,
    "λ is doubled": lambda v, n: 2 * v,
    "λ is halved": lambda v, n: v / 2,
    "λ is squared, as if it were a standard deviation": lambda v, n: v * v,
    "the square root of λ is added, not λ": lambda v, n: math.sqrt(v),
    "1/λ is added, as if λ were the C of an SVM": lambda v, n: 1 / v if v else 0.0,
    "λ is ignored": lambda v, n: 0.0,
    "λ is ignored and taken as 1": lambda v, n: 1.0,
}


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, F64]:
    fit = fit_ridge(kernel, X, y, ridge=ridge)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


def _exact(kernel: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, F64]:
    fit = exact.fit_ridge(kernel, X, y, ridge=ridge)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


RIDGE = Operation(
    "ridge",
    RidgeCase,
    {"coef": "n", "prediction": "m"},
    own=_own,
    exact=_exact,
    truth=value,
    suspects=lambda evidence: regression_suspects(evidence, _MISREADINGS, "ridge", "prediction"),
    valid=has_targets,
    difficulty=difficulty,
    facts=("jitter",),
    scales={"prediction": target_scale},
    rowwise="m",
    unordered="n",
    linear={"y": ("coef", "prediction")},
)
