"""Kernel ridge regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Self

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.keywords import keyword_regimes, with_keyword
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Operation, Positive, Regime, Targets, Weights
from kmref.laws.leeway import target_scale
from kmref.methods.ridge import RidgeFit, fit_ridge
from kmref.operations.shared import regression_cases as systems
from kmref.operations.shared.regression_cases import RegressionCase, System, has_targets
from kmref.operations.shared.regression_laws import difficulty, value_law
from kmref.operations.shared.regression_suspects import Misreading, regression_suspects
from kmref.operations.shared.work import factored


@dataclass(frozen=True)
class RidgeCase(RegressionCase):
    ridge: Annotated[float, Positive(zero=True)]
    weights: Annotated[F64 | None, Weights("n")] = field(default=None, kw_only=True)

    @property
    def shift(self) -> float:
        return self.ridge

    def with_shift(self, shift: float) -> Self:
        return replace(self, ridge=shift)


@dataclass(frozen=True)
class RidgeColumnsCase(RidgeCase):
    y: Annotated[F64, Targets("n t")]


def _weighted(system: System, pattern: str) -> Regime[RidgeCase]:
    return with_keyword(system.regime(RidgeCase), "weights", Weights("n"), pattern)


_NO_RIDGE = System("no_ridge", rows=(1, 4), dims=5, conditions=(100,), spread=2, unshifted=True)
SMALL = [system.regime(RidgeCase) for system in (*systems.SMALL, _NO_RIDGE)]
LARGE = [system.regime(RidgeCase) for system in systems.large("thousands_of_test_points", 5003)]
SMALL += keyword_regimes(SMALL[0], RidgeCase)
SMALL += [_weighted(system, "uneven") for system in (systems.INTERPOLATION, systems.SOME_DOZENS)]
SMALL += [_weighted(systems.ILL_CONDITIONED, "whole")]
LARGE += [_weighted(systems.MANY_BLOCKS, "some_zero")]

_STATEMENT = "(K + λI)·coef = y and prediction = k(Z, X)·coef, with any trend and weights"
value = value_law("ridge.value", _STATEMENT, SMALL, LARGE)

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


def _outputs(
    fit_with: Callable[..., RidgeFit],
    kernel: Kernel,
    X: F64,
    y: F64,
    Z: F64,
    ridge: float,
    **named: object,
) -> dict[str, F64]:
    fit = fit_with(kernel, X, y, ridge=ridge, **named)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


def _settled(scope: Scope, case: RidgeCase) -> RidgeCase | None:
    """Without a ridge, a K that is nearly singular leaves no answer to ask for."""
    if case.ridge:
        return case
    sizes = np.abs(np.linalg.eigvalsh(case.kernel(case.X)))
    return case if sizes.min() > sizes.max() * scope.precision.u**0.5 else None


RIDGE = Operation(
    "ridge",
    RidgeCase,
    {"coef": "n", "prediction": "m"},
    own=partial(_outputs, fit_ridge),
    exact=partial(_outputs, exact.fit_ridge),
    truth=value,
    suspects=lambda evidence: regression_suspects(evidence, _MISREADINGS, "ridge", "prediction"),
    valid=has_targets,
    difficulty=difficulty,
    facts=("jitter", "trend", "targets"),
    scales={"prediction": target_scale},
    rowwise="m",
    unordered="n",
    linear={"y": ("coef", "prediction")},
    settled=_settled,
    work=factored,
)
