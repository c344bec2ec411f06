"""Cases for random Fourier features."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.families import BUILT_IN
from kmref.cases.geometries import MANY_COLUMNS, ORDINARY
from kmref.cases.regimes import by_geometry, fits
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Count, Points, Regime, Seed

_WITH_DENSITY = tuple(name for name, each in BUILT_IN.items() if each.example.has_spectrum)


@dataclass(frozen=True)
class FourierCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    features: Annotated[int, Count()]
    seed: Annotated[int, Seed()]


def _sample(dice: Dice, scope: Scope, regime: Regime[FourierCase]) -> tuple[Kernel, F64] | None:
    if scope.extremes:
        scope = replace(scope, kernels=_WITH_DENSITY)
    for _ in range(8):
        sample = scope.sample(dice, regime.geometry, *regime.shape or (6,), dims=regime.dims)
        if sample and sample[0].has_spectrum:
            return sample[0], sample[1][0]
    return None


def _with_steep_pairs(kernel: Kernel, X: F64, scope: Scope) -> F64:
    """Two points move to where the kernel falls fastest, which is where a slip shows best."""
    ray = X[1] - X[0] + X[2] / 4
    steps = 2.0 ** np.linspace(-4, 4, 33)
    falls = kernel(0 * ray[None], steps[:, None] * ray)[0] / kernel.diag(ray[None])
    step = steps[np.argmax(falls[:-1] - falls[1:])]
    return np.vstack([X[:-2], scope.precision.round(X[0] + np.outer([step, -step], ray))])


def _draw(
    dice: Dice,
    scope: Scope,
    regime: Regime[FourierCase],
    features: int = 2**13,
    steep: bool = False,
) -> FourierCase | None:
    if (sample := _sample(dice, scope, regime)) is None:
        return None
    kernel, X = sample
    X = _with_steep_pairs(kernel, X, scope) if steep and len(X) > 2 else X
    case = FourierCase(kernel, X, features, dice.integer(0, 2**30), layout=scope.layout(dice))
    return case if fits(case, scope) else None


def _wide(dice: Dice, scope: Scope, regime: Regime[FourierCase]) -> FourierCase | None:
    """To convict on it takes hundreds of calls, so it is not shrunk or tried in two layouts."""
    case = _draw(dice, scope, regime, steep=True)
    return replace(case, layout="rows") if case and case.X.shape[1] == regime.dims else None


_OWN_SIZES = {
    ORDINARY: Regime("ordinary", partial(_draw, steep=True)),
    MANY_COLUMNS: Regime(
        "many_columns",
        partial(_draw, features=2**11),
        geometry=MANY_COLUMNS,
        shape=(5,),
        dims=67,
        columns=MANY_COLUMNS.columns,
    ),
}
PLAIN = _OWN_SIZES[ORDINARY]
SEED_0 = replace(PLAIN.then(lambda dice, scope, case: case.changed(seed=0)), name="seed_0")
ONE_ROW = Regime("one_row", partial(_draw, features=2**12), shape=(1,))
SMALL = (*(_OWN_SIZES.get(each.geometry, each) for each in by_geometry(_draw)), ONE_ROW)
TALL = Regime("tall", partial(_draw, features=2**10), shape=(4099,))
MANY_FEATURES = Regime("many_features", partial(_draw, features=2**16))

# How many calls are averaged into one estimate. The first regime is the small one.
POOLED = {
    Regime("some_features", partial(_draw, features=2**6), shape=(5,)): 2**7,
    Regime("few_features", partial(_draw, features=2**2), shape=(4,), dims=2): 2**9,
    Regime("pooled", partial(_draw, features=2**12, steep=True), shape=(4,)): 2**7,
    Regime("pooled_in_16_columns", _wide, shape=(4,), dims=16, shrinks=False): 2**5,
}


def pooled_calls(case: FourierCase) -> int:
    return next((calls for regime, calls in POOLED.items() if regime.name == case.regime), 1)
