"""Cases for a Gram matrix: each kind of point set, and the shapes and orders that trip code up."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS
from kmref.cases.dice import Dice
from kmref.cases.geometries import (
    EXTREME_PARAMETER,
    GENTLE,
    LINE,
    MANY_COLUMNS,
    NEAR_DUPLICATES,
    OFFSET,
    ORDINARY,
    OUTLIER,
    WIDE_KERNEL,
)
from kmref.cases.regimes import ANOTHER_ALGORITHM, LAST_TILE, SQUEEZED, TRANSPOSED, by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel, tiles
from kmref.kernels.scales import natural_length, roles
from kmref.laws import Case, Points, Regime

FORMS = "cross", "alone", "cross", "copy", "shared"


@dataclass(frozen=True)
class GramCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64 | None, Points("m d", default="X")] = None

    @property
    def sets(self) -> tuple[F64, F64]:
        """X and Z, which is X itself if it was left out."""
        return self.X, self.X if self.Z is None else self.Z


def in_form(form: str, dice: Dice, scope: Scope, kernel: Kernel, sets: list[F64]) -> GramCase:
    """The sets as they are, or the first alone, with a copy of itself, or twice as one object."""
    X, *others = sets
    Z = {"cross": next(iter(others), None), "alone": None}.get(form, X.copy())
    return GramCase(kernel, X, Z, layout=form if form == "shared" else scope.layout(dice))


def without_z(dice: Dice, scope: Scope, case: GramCase) -> GramCase:
    return replace(case, Z=None)


def _in_any_form(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """Two sets of points, or one set alone, or one set twice."""
    sample = scope.sample(dice, regime.geometry, dice.integer(3, 8), dice.integer(2, 6))
    form = "cross" if regime.shape else dice.pick((*FORMS, "cross"))
    return sample and in_form(form, dice, scope, *sample)


def _shaped(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """The shape has the rows of X, and of Z if there is one."""
    sample = scope.sample(dice, regime.geometry, *regime.shape, dims=regime.dims or 2)
    return sample and in_form("cross", dice, scope, *sample)


def _integers(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """Integers whose differences, squares or powers wrap round in their own type."""
    layout = dice.pick(INTEGER_LAYOUTS)
    top = {"uint8": 255, "int32": 60_000, "int64": 2**22}[layout]
    sample = scope.sample(dice, regime.geometry, 1) if scope.integers else None
    if sample is None:
        return None
    d = sample[1][0].shape[1]
    kernel = scope.kernel(dice, d, scale=dice.pick((1.0, top)))
    points = dice.rng().integers(1, top, (7, d)).astype(np.float64)
    case = GramCase(kernel, points[:4], points[4:], layout=layout)
    if regime.shape:  # code may give Z the type of X
        kernel, points = scope.kernel(dice, d, scale=3), points % 4
        case = GramCase(kernel, points[:4], points[4:] + 0.25, layout="whole_X")
    return case if scope.fits(kernel, points) else None


def _nearly_equal(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """Two sets that `allclose` would take for one."""
    if (sample := scope.sample(dice, regime.geometry, dice.integer(2, 6))) is None:
        return None
    kernel, (X,) = sample
    gap = max(dice.pick((5e-6, 1e-9, 5e-4)), 32 * scope.precision.u)
    Z = scope.precision.round(X * (1 + gap * dice.rng().choice((-1, 1), X.shape)))
    return GramCase(kernel, X, Z) if scope.fits(kernel, Z) else None


@np.errstate(over="ignore")
def _near_overflow(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """For a kernel that grows with its points, the largest points that still fit."""
    sample = scope.sample(dice, regime.geometry, 7)
    if sample is None or "lengthscale" in roles(sample[0]).values():
        return None
    kernel, (points,) = sample
    for step in 2.0**2.0 ** np.arange(8, -5, -1):
        if scope.fits(kernel, larger := scope.precision.round(points * step)):
            points = larger
    top = points[[np.argmax(np.vecdot(points, points))]]
    return GramCase(kernel, points, np.vstack([top, -top, points[:2]]))


def _vanishing(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """Points closer than a rounding of the lengthscale, for a kernel so rough that it varies there.

    They lie at the origin: anywhere else, rounding them could explain any floor under the distance.
    """
    sample = scope.sample(dice, dice.pick((EXTREME_PARAMETER, ORDINARY)), 6)
    if sample is None or not (sample[0].is_stationary and sample[0].is_definite):
        return None
    (kernel, (points,)), u = sample, scope.precision.u
    size = max(np.abs(points / natural_length(kernel)).max(), 1.0)
    factors = u / size * 10.0 ** -np.arange(0, 130, 3)
    rays = factors[:, None] * (points[1] - points[0])
    least = 1e6 * scope.precision.tiny / u * max(1.0, natural_length(kernel).max()) ** 2
    factors = factors[held := np.vecdot(rays, rays) > least]
    values = tiles.unrepaired(kernel, 0 * rays[:1], np.vstack([0 * rays[:1], rays[held]]))[0]
    if not (shown := factors[np.abs(values[1:] - values[0]) > 4096 * u * values[0]]).size:
        return None
    points = scope.precision.round(points * shown[dice.pick((-1, len(shown) // 2))])
    return GramCase(kernel, points[:4], points[3:]) if scope.fits(kernel, points) else None


def _series(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """Rows in order along a line, as in a time series, so that each tile has a place of its own."""
    if (sample := scope.sample(dice, regime.geometry, *regime.shape)) is None:
        return None
    kernel, (noise,) = sample
    steps = (np.arange(len(noise)) - len(noise) // 2)[:, None] * natural_length(kernel)
    for spacing in (0.5, 0.1, 0.01):
        points = scope.precision.round(spacing * steps + noise / 10)
        if scope.fits(kernel, points):
            return GramCase(kernel, points, points[::2].copy(), layout=scope.layout(dice))
    return None


def _stalling(dice: Dice, scope: Scope, regime: Regime[GramCase]) -> GramCase | None:
    """One large column and many small ones, which a half-precision accumulator loses.

    Tensor cores add 16 products exactly before they round, so 16 together are about half an ulp.
    """
    u, half = scope.precision.u, scope.precision.u > scope.precision.u_sum
    sample = scope.sample(dice, regime.geometry, 12, dims=regime.dims) if half else None
    if sample is None:
        return None
    (points,) = sample[1]
    # At this scale the points are large enough that no product of two underflows in float16.
    kernel = scope.kernel(dice, points.shape[1], scale=16)
    shape, rng = np.ones_like(points), dice.rng()
    shape[:, 1:] = np.sqrt(u / 16 * rng.uniform(0.4, 1.2, (len(points), 1)))
    heads = np.copysign(rng.uniform(0.7, 1.2, (len(points), 1)), rng.normal(size=(len(points), 1)))
    points = scope.precision.round(heads * shape * natural_length(kernel, otherwise=32))
    case = GramCase(kernel, points, points.copy())
    return case if scope.fits(kernel, points) else None


# Libraries change algorithm at powers of two and at round numbers.
MANY_TILES = Regime("many_tiles", _shaped, shape=(301, 523), targets=LAST_TILE)
TALL = Regime("tall", _shaped, shape=(5003, 3), targets=ANOTHER_ALGORITHM)
STALLING_SUM = Regime(
    "stalling_sum", _stalling, geometry=MANY_COLUMNS, dims=1000, columns=MANY_COLUMNS.columns
)
SMALL = (
    *by_geometry(_in_any_form),
    Regime("one_row", _shaped, shape=(1, 5), targets=SQUEEZED),
    Regime("one_column", _shaped, shape=(5, 1), targets=SQUEEZED),
    Regime("one_entry", _shaped, shape=(1, 1), targets=SQUEEZED),
    Regime("square", _shaped, shape=(6, 6), targets=TRANSPOSED),
    Regime("ragged_tiles", _shaped, shape=(67, 35), targets=LAST_TILE),
    Regime("whole_tiles", _shaped, shape=(64, 128), targets="a slip where the tiles fit exactly"),
    Regime("past_25_rows", _shaped, shape=(27, 29), targets=ANOTHER_ALGORITHM),
    Regime(
        "nearly_equal_sets", _nearly_equal, targets="two sets taken for one because they are close"
    ),
    Regime(
        "near_overflow", _near_overflow, targets="a clamp that sets in before the format overflows"
    ),
    Regime("vanishing_distances", _vanishing, targets="a floor under the distance"),
    STALLING_SUM,
    Regime("integers", _integers),
    Regime("integers_against_floats", _integers, shape=(4, 3)),
)
LARGE = (
    MANY_TILES,
    TALL,
    Regime("long", _shaped, shape=(3, 5003), targets=ANOTHER_ALGORITHM),
    Regime("large", _shaped, shape=(1031,), targets=ANOTHER_ALGORITHM),
    Regime(
        "large_with_many_columns",
        _shaped,
        shape=(131, 261),
        dims=67,
        columns=MANY_COLUMNS.columns,
        targets=ANOTHER_ALGORITHM,
    ),
    Regime("large_and_offset", _shaped, geometry=OFFSET, shape=(263, 9), targets=ANOTHER_ALGORITHM),
    Regime(
        "series",
        _series,
        geometry=LINE,
        shape=(520,),
        targets="tiles skipped or reordered by where their points lie",
    ),
)
ONE_SET = tuple(
    regime.then(without_z)
    for regime in by_geometry(
        _in_any_form, (*GENTLE, NEAR_DUPLICATES, WIDE_KERNEL, OFFSET, OUTLIER)
    )
)
