"""Labelled points, with a number of epochs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.laws import Count, Regime
from kmref.operations.shared import labelled
from kmref.operations.shared.labelled import PAST_64_ROWS, LabelledCase, draw_labelled, thinned


@dataclass(frozen=True)
class PerceptronCase(LabelledCase):
    epochs: Annotated[int, Count()]


def _run_for(*epochs: int) -> Callable[[Dice, Scope, LabelledCase], PerceptronCase]:
    return lambda dice, scope, case: PerceptronCase(
        case.kernel, case.X, case.y, case.Z, dice.pick(epochs), layout=case.layout
    )


def _separable(dice: Dice, scope: Scope, case: LabelledCase) -> PerceptronCase | None:
    """The rows that f = k(x₀, ·) − k(x₁, ·) puts well on one side, labelled by that side."""
    f = np.array([1, -1]) @ case.kernel(case.X[:2], case.X)
    if not f[0] > 0 > f[1]:
        return None
    clear = np.abs(f) >= min(f[0], -f[1]) / 2
    X, y = case.X[clear], np.sign(f[clear])
    return PerceptronCase(case.kernel, X, y, case.Z, epochs=60, layout=case.layout)


_some_epochs = _run_for(3, 1, 2, 7, 12)

SMALL = (
    *(regime.then(_some_epochs) for regime in labelled.SMALL),
    Regime("many_epochs", draw_labelled).then(_run_for(120)),
    # With no neighbour but itself, a point's score is far below any epsilon.
    Regime("faint_neighbours", draw_labelled, dims=6).then(partial(thinned, 1)).then(_some_epochs),
)
LARGE = [regime.then(_run_for(2)) for regime in labelled.LARGE]
SEPARABLE = [
    regime.then(_separable) for regime in (*by_geometry(draw_labelled, GENTLE), PAST_64_ROWS)
]
