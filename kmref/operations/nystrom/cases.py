"""Points and landmarks. Crowding the landmarks raises the condition number."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE, NEAR_DUPLICATES, OFFSET
from kmref.cases.precision import Precision
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Points, Regime

_CROWDINGS = 12  # a smooth kernel is singular from a gap of √u, and a rough one only from u


@dataclass(frozen=True)
class NystromCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    landmarks: Annotated[F64, Points("m d")]


Arrange: TypeAlias = Callable[[Dice, Precision, F64, F64], tuple[F64, F64]]


def _maybe_rows(dice: Dice, precision: Precision, X: F64, S: F64) -> tuple[F64, F64]:
    """Landmarks that are rows of X, or other points."""
    if len(S) <= len(X) and dice.pick((False, True)):
        return X, X[dice.rng().permutation(len(X))[: len(S)]]
    return X, S


def _ordered(dice: Dice, precision: Precision, X: F64, S: F64) -> tuple[F64, F64]:
    return in_order(X), in_order(S)


def _crowded(step: int) -> Arrange:
    def arrange(dice: Dice, precision: Precision, X: F64, S: F64) -> tuple[F64, F64]:
        within = (dice.rotate((0, 1, 2)) + dice.integer(1, 4) / 4) / 3  # no gap is left to luck
        gap = precision.u ** ((step + within) / _CROWDINGS)
        return X, np.vstack([precision.round(S[0] + (S[1] - S[0]) * gap), S[0]])

    return arrange


def _draw(
    dice: Dice, scope: Scope, regime: Regime[NystromCase], arrange: Arrange = _maybe_rows
) -> NystromCase | None:
    """The shape has the rows of X and the landmarks."""
    usual = dice.integer(4, 8), dice.integer(2, 4)
    sample = scope.sample(dice, regime.geometry, *regime.shape or usual, dims=regime.dims)
    if sample is None:
        return None
    kernel, (X, S) = sample[0], arrange(dice, scope.precision, *sample[1])
    case = NystromCase(kernel, X, S, layout=scope.layout(dice))
    return case if scope.fits(kernel, S) else None


def _first_rows(dice: Dice, scope: Scope, case: NystromCase) -> NystromCase:
    """The landmarks are the first rows of X, and sometimes all of them."""
    return replace(case, landmarks=case.X[: dice.pick((2, 3, len(case.X)))].copy())


# More columns keep many landmarks independent.
SMALL = (
    *by_geometry(_draw),
    Regime("one_landmark", _draw, shape=(5, 1), dims=2),
    Regime("one_row", _draw, shape=(1, 3), dims=3),
    Regime("square", _draw, shape=(4, 4), dims=5),
    Regime("more_landmarks_than_rows", _draw, shape=(2, 5), dims=6),
    Regime("ragged_tiles", _draw, shape=(67, 35), dims=40),
    *(
        Regime(f"crowded_landmarks_{step + 1}", partial(_draw, arrange=_crowded(step)))
        for step in range(_CROWDINGS)
    ),
)
LARGE = (
    Regime("many_landmarks", _draw, shape=(280, 263), dims=24),
    Regime("large", _draw, shape=(1031, 5), dims=6),
    Regime("in_order", partial(_draw, arrange=_ordered), shape=(301, 5), dims=3),
)
SOME = by_geometry(_draw, (*GENTLE, NEAR_DUPLICATES, OFFSET))
ON_ROWS = [regime.then(_first_rows) for regime in SOME]
