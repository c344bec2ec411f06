"""Labelled points on which the mode of a GP classifier is a fair question."""

from dataclasses import replace

from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Regime
from kmref.operations.shared import labelled
from kmref.operations.shared.labelled import LabelledCase


def is_modest(case: LabelledCase) -> bool:
    """y must hold −1 and 1 only, on at most 1,100 rows, and k(x, x) must be at most 1e6."""
    few = len(case.X) <= 1100 and len(case.X) * len(case.Z) <= 10**6
    return few and labelled.has_both_labels(case) and bool(case.kernel.diag(case.X).max() <= 1e6)


def _stiff(dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase | None:
    """Labels at random and a large k(x, x), where Newton's method takes many uneven steps."""
    wanted, kernel = dice.rotate((1e2, 1e3, 1e4)), case.kernel
    sizes = [2.0**power for power in range(0 if kernel.is_stationary else 12)]
    tries = (case.X * size for size in sizes if scope.fits(kernel, case.X * size))
    X = next((X for X in tries if kernel.diag(X).max() > wanted), case.X)
    return (
        replace(case, X=X, y=dice.rng().permutation(case.y)) if kernel.diag(X).max() > 10 else None
    )


_STIFF = [
    Regime(f"large_values_on_{n}_rows", labelled.draw_overlapping, shape=(n, 3), dims=1).then(
        _stiff
    )
    for n in (5, 7, 10, 14, 20)
]
SMALL, LARGE = (
    [each.then(lambda dice, scope, case: case if is_modest(case) else None) for each in regimes]
    for regimes in ([*labelled.SMALL, *_STIFF], labelled.LARGE)
)
