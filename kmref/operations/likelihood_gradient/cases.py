"""Cases for the gradient of the likelihood: those of a GP, without the test points."""

from dataclasses import dataclass, replace
from typing import Annotated

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Points, Positive, Regime, Targets
from kmref.operations.gp.cases import GPCase
from kmref.operations.gradient.cases import FEWER_COLUMNS
from kmref.operations.shared import regression_cases as systems

_MOST_WORK = 1e7  # the bound moves each coordinate in turn, for each pair of points and parameter


@dataclass(frozen=True)
class LikelihoodCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    noise_variance: Annotated[float, Positive()]

    def as_gp(self) -> GPCase:
        return GPCase(self.kernel, self.X, self.y, self.X[:1], self.noise_variance)


def is_valid(case: LikelihoodCase) -> bool:
    """y must not be all 0, and n²d times the number of parameters is at most 1e7."""
    work = len(case.X) * case.X.size * max(len(case.kernel.parameters), 1)
    return bool(case.y.any()) and work <= _MOST_WORK


def _without_tests(dice: Dice, scope: Scope, case: GPCase) -> LikelihoodCase | None:
    found = LikelihoodCase(case.kernel, case.X, case.y, case.noise_variance, layout=case.layout)
    return found if is_valid(found) else None


def _regime(system: systems.System) -> Regime[LikelihoodCase]:
    narrow = replace(system, dims=system.dims or FEWER_COLUMNS.get(system.geometry), tests=(1, 1))
    return narrow.regime(GPCase).then(_without_tests)


_ABOUT_TEST_POINTS = "one_test_point", "square", "training_points"
_PAST_1000 = replace(systems.PAST_1000, dims=1)
SMALL = [_regime(system) for system in systems.SMALL if system.name not in _ABOUT_TEST_POINTS]
LARGE = [_regime(system) for system in (systems.MANY_BLOCKS, _PAST_1000)]
