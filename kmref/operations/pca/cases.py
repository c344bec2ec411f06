"""Cases for kernel PCA."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.scales import natural_length
from kmref.laws import Case, Count, Points, Regime


@dataclass(frozen=True)
class PCACase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64, Points("m d")]
    components: Annotated[int, Count()]


def _symmetric(kernel: Kernel, X: F64) -> F64:
    """Points ±r·eₖ for several r. No axis is special, so eigenvalues come d at a time."""
    n, d = X.shape
    radii = np.linspace(1, 0.3, max(n // (2 * d), 1))[:, None, None]
    points: F64 = (radii * np.vstack([np.eye(d), -np.eye(d)])).reshape(-1, d)[:n]
    return points * natural_length(kernel)


def _draw(
    dice: Dice,
    scope: Scope,
    regime: Regime[PCACase],
    components: int | None = None,
    arrange: Callable[[Kernel, F64], F64] = lambda kernel, X: X,
) -> PCACase | None:
    usual, few = (dice.integer(5, 12), dice.integer(2, 5)), dice.pick((2, 1, 3))
    sample = scope.sample(dice, regime.geometry, *regime.shape or usual, dims=regime.dims)
    if sample is None:
        return None
    kernel, (X, Z) = sample
    X = scope.precision.round(arrange(kernel, X))
    points = np.vstack([X, Z])
    largest = min(scope.precision.huge / 4, 1e290 / len(X)) / len(X)  # so that the trace fits
    if not scope.fits(kernel, points) or kernel.diag(points).max() > largest:
        return None
    return PCACase(kernel, X, Z, min(components or few, len(X) - 1), layout=scope.layout(dice))


def _repeated(name: str, components: int, shape: tuple[int, int], dims: int) -> Regime[PCACase]:
    """One column cannot repeat an eigenvalue."""
    draw = partial(_draw, components=components, arrange=_symmetric)
    return Regime(name, draw, shape=shape, dims=dims, columns=(2, math.inf))


_EVERY = Regime("every_component", partial(_draw, components=5), shape=(6, 4), dims=8)
_REPEATED = _repeated("repeated_eigenvalues", components=4, shape=(12, 4), dims=3)
_ordered = partial(_draw, components=3, arrange=lambda kernel, X: in_order(X))

SMALL = (
    *by_geometry(_draw),
    Regime("two_points", partial(_draw, components=1), shape=(2, 3), dims=2),
    Regime("one_test_row", partial(_draw, components=2), shape=(7, 1), dims=3),
    Regime("square", partial(_draw, components=2), shape=(6, 6), dims=3),
    _EVERY,
    Regime("ragged_tiles", partial(_draw, components=4), shape=(67, 35), dims=5),
    _REPEATED,
)
# Libraries change solver at 200, 500 or 1,000 rows, and at 10 components.
LARGE = (
    Regime("past_200_rows", partial(_draw, components=3), shape=(211, 9), dims=5),
    _repeated("large_and_repeated", components=5, shape=(336, 5), dims=4),
    Regime("many_components", partial(_draw, components=12), shape=(523, 7), dims=17),
    Regime("tall", partial(_draw, components=2), shape=(9, 5003), dims=3),
    Regime("large", partial(_draw, components=3), shape=(1031, 5), dims=4),
    Regime("many_tiles_in_order", _ordered, shape=(301, 9), dims=2),
)
PLAIN = (*by_geometry(_draw, GENTLE), _REPEATED, _EVERY)
