"""Cases for derivatives by the points. None holds a pair at which the kernel has no Hessian."""

import functools
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.geometries import MANY_COLUMNS
from kmref.cases.regimes import ANOTHER_ALGORITHM, LAST_TILE, SQUEEZED, TRANSPOSED, by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel, quotients
from kmref.kernels.derivatives import Derivative
from kmref.laws import Regime
from kmref.operations.gram.cases import FORMS, GramCase, in_form
from kmref.runtime.arrays import Mask

_MOST_ENTRIES = 2**22  # of the Hessian
_FEW = 12  # coordinates of the distinct points at which difference quotients are worth their time


@functools.lru_cache(maxsize=256)
def _is_smooth_at(kernel: Kernel, point: tuple[float, ...]) -> bool:
    return quotients.limit(kernel, np.array(point), np.array(point), 2, None) is not None


@np.errstate(all="ignore")
def _smooth(kernel: Kernel, X: F64, Z: F64) -> Mask:
    """The pairs at which the Hessian is known to exist. A case that is too large has none."""
    discrete = any(part.domain.whole for part in kernel.parts())
    if discrete or X.size * Z.size > _MOST_ENTRIES or any(map(kernel.domain.excludes, (X, Z))):
        return np.zeros((len(X), len(Z)), bool)
    D, x, z = Derivative(kernel, X.shape[1], 2), X[:, None], Z[None]
    found = np.zeros((len(X), len(Z), *D.shape))
    if not (smooth := D.in_float64(x, z, found)).all():
        smooth |= D.in_float64(x, z, found, at_roots=True)
    equal = ~smooth & (x == z).all(axis=-1)
    points = np.unique(X[equal.any(axis=1)] * (not kernel.is_stationary), axis=0)
    if points.size <= _FEW and all(_is_smooth_at(kernel, tuple(p)) for p in points.tolist()):
        smooth |= equal
    return smooth


def valid(case: GramCase) -> bool:
    """The kernel must have a Hessian at every pair of points."""
    (X, Z), kernel = case.sets, case.kernel
    return bool(_smooth(kernel, X, Z).all())


def off_the_kinks(case: GramCase | None, others: F64) -> GramCase | None:
    """The case, or else X against those of the `others` that leave it valid."""
    if case is None or valid(case):
        return case
    kept = others[_smooth(case.kernel, case.X, others).all(axis=0)]
    return replace(case, Z=kept, layout="rows") if len(kept) else None


def _in_any_form(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """The Hessian has d² entries for each pair, so the columns are few."""
    geometry = regime.geometry
    few = tuple(d for d in geometry.dims if d <= 5) or (MANY_COLUMNS.columns[0],)
    counts = (dice.integer(2, 4), dice.integer(2, 3)) if few[0] <= 5 else (2, 2)
    sample = scope.sample(dice, replace(geometry, dims=few), *counts)
    return sample and off_the_kinks(in_form(dice.pick(FORMS), dice, scope, *sample), sample[1][1])


def _shaped(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    sample = scope.sample(dice, regime.geometry, *regime.shape, dims=regime.dims or 2)
    return sample and off_the_kinks(in_form("cross", dice, scope, *sample), sample[1][-1])


SMALL = (
    *by_geometry(_in_any_form),
    Regime("one_row", _shaped, shape=(1, 3), targets=SQUEEZED),
    Regime("one_column", _shaped, shape=(3, 1), targets=SQUEEZED),
    Regime("square", _shaped, shape=(3, 3), dims=3, targets=TRANSPOSED),
)
LARGE = (
    Regime("many_tiles", _shaped, shape=(263, 131), targets=LAST_TILE),
    Regime("tall", _shaped, shape=(1031, 3), targets=ANOTHER_ALGORITHM),
    Regime("long", _shaped, shape=(3, 1031), targets=ANOTHER_ALGORITHM),
    Regime("large", _shaped, shape=(131,), targets=ANOTHER_ALGORITHM),
)
