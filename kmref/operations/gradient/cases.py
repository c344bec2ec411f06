"""Cases for the derivatives of a Gram matrix. Their truth is dear, so they are small."""

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.geometries import CONSTANT_ROWS, GENTLE, MANY_COLUMNS, OFFSET, SPIKES
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.scales import column_lengths, natural_length
from kmref.laws import Regime
from kmref.operations.gram.cases import FORMS, GramCase, in_form, without_z

_DISTINCT = 7  # rows, repeated at random to fill a large case, which keeps its truth cheap
FEWER_COLUMNS = {MANY_COLUMNS: 33, SPIKES: 17, CONSTANT_ROWS: 8, OFFSET: 2}


def _on_the_scale_of_a_part(dice: Dice, scope: Scope, kernel: Kernel, points: F64) -> F64:
    """In a sum of a slow and a fast kernel, no one spacing shows the derivatives of both."""
    _, part, columns = dice.pick(list(kernel.walk(np.arange(points.shape[1]))))
    now = column_lengths(kernel, points.shape[1], natural_length(kernel))
    moved = points.copy()
    moved[:, columns] *= column_lengths(part, len(columns), natural_length(part)) / now[columns]
    moved = scope.precision.round(moved)
    return moved if scope.fits(kernel, moved) else points


def _in_any_form(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    shape, dims = (dice.integer(2, 4), dice.integer(2, 3)), FEWER_COLUMNS.get(regime.geometry)
    sample = scope.sample(dice, regime.geometry, *shape, dims=dims)
    if sample is None or not sample[0].parameters:
        return None
    kernel, sets = sample
    if regime.geometry in GENTLE:
        points = _on_the_scale_of_a_part(dice, scope, kernel, np.vstack(sets))
        sets = np.split(points, [len(sets[0])])
    return in_form("cross" if regime.shape else dice.pick(FORMS), dice, scope, kernel, sets)


def _shaped(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    sample = scope.sample(dice, regime.geometry, *(min(n, _DISTINCT) for n in regime.shape))
    if sample is None or not sample[0].parameters:
        return None
    kernel, sets = sample
    if max(regime.shape) > _DISTINCT:
        picks = zip(sets, regime.shape, strict=True)
        sets = [dice.rng().choice(points, scope.rows(count)) for points, count in picks]
    return in_form("cross", dice, scope, kernel, sets)


SMALL = (
    *by_geometry(_in_any_form),
    Regime("one_row", _shaped, shape=(1, 3)),
    Regime("one_column", _shaped, shape=(3, 1)),
    Regime("square", _shaped, shape=(3, 3)),
)
# An adapter may have to stack X on Z and work out all (n + m)² entries, so these stay modest.
LARGE = (
    Regime("many_tiles", _shaped, shape=(263, 131)),
    Regime("tall", _shaped, shape=(521, 3)),
    Regime("long", _shaped, shape=(3, 521)),
    Regime("large", _shaped, shape=(263,)),
)
ONE_SET = [regime.then(without_z) for regime in by_geometry(_in_any_form, GENTLE)]
