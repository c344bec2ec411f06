"""Labelled points on which the mode of a GP classifier is a fair question."""

from dataclasses import replace

import numpy as np

from kmref.cases.dice import Dice
from kmref.cases.geometries import DUPLICATES, LATTICE, ORDINARY
from kmref.cases.scope import Scope
from kmref.laws import Regime
from kmref.operations.shared import labelled
from kmref.operations.shared.labelled import LabelledCase


def is_modest(case: LabelledCase) -> bool:
    """y must hold −1 and 1 only, on at most 1,100 rows, and k(x, x) must be at most 1e6."""
    few = len(case.X) <= 1100 and len(case.X) * len(case.Z) <= 10**6
    return few and labelled.has_both_labels(case) and bool(case.kernel.diag(case.X).max() <= 1e6)


def _magnified(dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase | None:
    """Points far enough out for k(x, x) to be large, where Newton's method takes many steps."""
    wanted, kernel = dice.rotate((1e2, 1e3, 1e4)), case.kernel
    for size in [] if kernel.is_stationary else 2.0 ** np.arange(12):
        if scope.fits(kernel, case.X * size) and kernel.diag(case.X * size).max() > wanted:
            return replace(case, X=case.X * size)
    return case if kernel.diag(case.X).max() > 10 else None


_STIFF = [
    Regime(
        f"large_values_{each.name}",
        labelled.draw_overlapping,
        geometry=each,
        shape=(12, 3),
        dims=1,
        targets="a search for the mode that overshoots, or stops too soon",
    ).then(_magnified)
    for each in (ORDINARY, LATTICE, DUPLICATES)
]
SMALL, LARGE = (
    [each.then(lambda dice, scope, case: case if is_modest(case) else None) for each in regimes]
    for regimes in ([*labelled.SMALL, *_STIFF], labelled.LARGE)
)
