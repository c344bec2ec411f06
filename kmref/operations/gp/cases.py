"""Cases for a GP."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from kmref.arithmetic import F64
from kmref.cases.geometries import (
    DUPLICATES,
    FAR_TAILS,
    ORDINARY,
    WIDE_KERNEL,
)
from kmref.laws import Positive, Targets
from kmref.operations.shared import regression_cases as systems
from kmref.operations.shared.regression_cases import RegressionCase


@dataclass(frozen=True)
class GPCase(RegressionCase):
    noise_variance: Annotated[float, Positive(zero_in_range=True)]

    @property
    def shift(self) -> float:
        return self.noise_variance

    def with_shift(self, shift: float) -> Self:
        return replace(self, noise_variance=shift)


@dataclass(frozen=True)
class GPColumnsCase(GPCase):
    y: Annotated[F64, Targets("n t")]


SMALL = [system.regime(GPCase) for system in systems.SMALL]
LARGE = [system.regime(GPCase) for system in systems.large("many_test_points", 1037)]
# Where a variance comes near 0, or near the prior's.
NEAR_THE_LIMITS = [
    system.regime(GPCase)
    for system in (
        *(
            each
            for each in systems.BY_GEOMETRY
            if each.geometry in (ORDINARY, DUPLICATES, FAR_TAILS, WIDE_KERNEL)
        ),
        systems.TRAINING_POINTS,
        systems.INTERPOLATION,
        systems.ILL_CONDITIONED,
        systems.FAR_APART,
    )
]
