"""The cases of a GP, each with a number of draws and a seed."""

from dataclasses import dataclass, replace
from typing import Annotated

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Count, Points, Positive, Regime, Seed, Targets
from kmref.operations.gp.cases import GPCase
from kmref.operations.shared import regression_cases as systems
from kmref.operations.shared.regression_cases import System


@dataclass(frozen=True)
class SamplesCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    Z: Annotated[F64, Points("m d")]
    noise_variance: Annotated[float, Positive()]
    count: Annotated[int, Count()]
    seed: Annotated[int, Seed()]

    @property
    def gp(self) -> GPCase:
        return GPCase(self.kernel, self.X, self.y, self.Z, self.noise_variance)


def _regime(system: System, count: int, name: str = "") -> Regime[SamplesCase]:
    def drawn(dice: Dice, scope: Scope, gp: GPCase) -> SamplesCase:
        draws = min(count, max(16 * count // len(gp.Z), 256), 2**21 // len(gp.Z))
        inputs = gp.kernel, gp.X, gp.y, gp.Z, gp.noise_variance
        return SamplesCase(*inputs, draws, dice.integer(0, 2**30), layout=gp.layout)

    return replace(system.regime(GPCase).then(drawn), name=name or system.name)


_PLAIN = systems.BY_GEOMETRY[0]
SMALL = [
    *(_regime(system, 2**13) for system in systems.SMALL),
    _regime(_PLAIN, 1, "one_draw"),
    _regime(replace(_PLAIN, tests=(4, 4)), 4, "as_many_draws_as_points"),
]
LARGE = [
    _regime(replace(_PLAIN, tests=(3, 3), spread=0.5), 2**17, "many_draws"),
    _regime(System("many_test_points", tests=(263, 263), dims=5, spread=4), 2**14),
    _regime(System("past_800_test_points", tests=(811, 811), dims=8, spread=4), 2**14),
    _regime(System("past_1000_rows", rows=(1037, 1037), dims=3, conditions=(10,), spread=8), 2**12),
]
FEW_DRAWS = [replace(_regime(_PLAIN, 2, "two_draws"), shrinks=False)]
