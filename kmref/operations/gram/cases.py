"""Cases for a Gram matrix: each kind of point set, and the shapes and orders that trip code up."""

from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.scope import Scope, natural_length
from kmref.kernels import Kernel

# Shapes, as the rows of X and of Z if there is one. Libraries change algorithm at powers of two
# and at round numbers, and tiled code slips at a last partial tile.
_SHAPES: dict[str, tuple[int, ...]] = {
    "one_row": (1, 5),
    "one_column": (5, 1),
    "one_entry": (1, 1),
    "square": (6, 6),
}
_SHAPES |= {"ragged_tiles": (67, 35), "whole_tiles": (64, 128), "past_25_rows": (27, 29)}
_LARGE: dict[str, tuple[int, ...]] = {
    "many_tiles": (301, 523),
    "tall": (5003, 3),
    "long": (3, 5003),
    "large": (1031,),
}
_LARGE |= {"large_with_many_columns": (131, 261), "large_and_offset": (263, 9)}
_LARGE_POINTS = {"large_with_many_columns": ("ordinary", 67), "large_and_offset": ("offset", 2)}


def _draw_integers(dice: Dice, scope: Scope) -> Case | None:
    """Integers whose differences, squares or powers wrap round in their own type."""
    layout = dice.pick(INTEGER_LAYOUTS)
    top = {"uint8": 255, "int32": 60_000, "int64": 2**22}[layout]
    sample = scope.sample(dice, GEOMETRIES["ordinary"], 1) if scope.integers else None
    if sample is None:
        return None
    d = sample[1][0].shape[1]
    kernel = scope.kernel(dice, d, scale=dice.pick((1.0, top)))
    points = dice.rng().integers(1, top, (7, d)).astype(np.float64)
    case = Case({"kernel": kernel, "X": points[:4], "Z": points[4:]}, "integers", layout)
    return case if scope.is_fair(kernel, points) else None


def _draw_nearly_equal(dice: Dice, scope: Scope) -> Case | None:
    """Two sets that `allclose` would take for one."""
    if (sample := scope.sample(dice, GEOMETRIES["ordinary"], dice.integer(2, 6))) is None:
        return None
    kernel, (X,) = sample
    gap = max(dice.pick((5e-6, 1e-9, 5e-4)), 32 * scope.precision.u)
    Z = scope.precision.round(X * (1 + gap * dice.rng().choice((-1, 1), X.shape)))
    return _case(kernel, [X, Z], "nearly_equal_sets", "rows") if scope.is_fair(kernel, Z) else None


@np.errstate(over="ignore")
def _draw_near_overflow(dice: Dice, scope: Scope) -> Case | None:
    """For a kernel that grows with its points, the largest points that are still fair."""
    sample = scope.sample(dice, GEOMETRIES["ordinary"], 7)
    if sample is None or any("lengthscale" in name for name in sample[0].parameters):
        return None
    kernel, (points,) = sample
    for step in 2.0**2.0 ** np.arange(8, -5, -1):
        if scope.is_fair(kernel, larger := scope.precision.round(points * step)):
            points = larger
    top = points[[np.argmax(np.vecdot(points, points))]]
    return _case(kernel, [points, np.vstack([top, -top, points[:2]])], "near_overflow", "rows")


def _draw_series(dice: Dice, scope: Scope) -> Case | None:
    """Rows in order along a line, as in a time series, so that each tile has a place of its own."""
    if (sample := scope.sample(dice, GEOMETRIES["line"], 520)) is None:
        return None
    kernel, (noise,) = sample
    steps = (np.arange(len(noise)) - len(noise) // 2)[:, None] * natural_length(kernel)
    for spacing in (0.5, 0.1, 0.01):
        points = scope.precision.round(spacing * steps + noise / 10)
        if scope.is_fair(kernel, points):
            return _case(kernel, [points, points[::2].copy()], "series", scope.layout(dice))
    return None


def _draw_stalling(dice: Dice, scope: Scope) -> Case | None:
    """One large column and many small ones, which a half-precision accumulator loses.

    Tensor cores add 16 products exactly before they round, so 16 together are about half an ulp.
    """
    u, half = scope.precision.u, scope.precision.u > scope.precision.u_sum
    sample = scope.sample(dice, GEOMETRIES["many_columns"], 12, dims=1000) if half else None
    if sample is None:
        return None
    (points,) = sample[1]
    # At this scale the points are large enough that no product of two underflows in float16.
    kernel = scope.kernel(dice, points.shape[1], scale=16)
    shape, rng = np.ones_like(points), dice.rng()
    shape[:, 1:] = np.sqrt(u / 16 * rng.uniform(0.4, 1.2, (len(points), 1)))
    heads = np.copysign(rng.uniform(0.7, 1.2, (len(points), 1)), rng.normal(size=(len(points), 1)))
    points = scope.precision.round(heads * shape * natural_length(kernel, otherwise=32))
    case = _case(kernel, [points, points.copy()], "stalling_sum", "rows")
    return case if scope.is_fair(kernel, points) else None


_SPECIAL = {
    "stalling_sum": _draw_stalling,
    "integers": _draw_integers,
    "nearly_equal_sets": _draw_nearly_equal,
    "near_overflow": _draw_near_overflow,
    "series": _draw_series,
}
FORMS = "cross", "alone", "cross", "copy", "shared"
SMALL = (*GEOMETRIES, *_SHAPES, "nearly_equal_sets", "near_overflow", "stalling_sum", "integers")
LARGE = (*_LARGE, "series")


def draw_gram(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """Two sets of points, or one set alone, or one set twice."""
    if regime in _SPECIAL:
        return _SPECIAL[regime](dice, scope)
    if regime not in GEOMETRIES:
        geometry, dims = _LARGE_POINTS.get(regime, ("ordinary", 2))
        sample = scope.sample(dice, GEOMETRIES[geometry], *(_SHAPES | _LARGE)[regime], dims=dims)
        return sample and _case(*sample, regime, scope.layout(dice))
    sample = scope.sample(dice, GEOMETRIES[regime], dice.integer(3, 8), dice.integer(2, 6))
    if sample is None:
        return None
    return in_form(dice.pick((*FORMS, "cross")), dice, scope, *sample, regime)


def in_form(
    form: str, dice: Dice, scope: Scope, kernel: Kernel, sets: list[F64], regime: str
) -> Case:
    """The sets as they are, or the first alone, with a copy of itself, or twice as one object."""
    X = sets[0]
    sets = {"cross": sets, "alone": [X]}.get(form, [X, X.copy()])
    return _case(kernel, sets, regime, form if form == "shared" else scope.layout(dice))


def _case(kernel: Kernel, sets: list[F64], regime: str, layout: str) -> Case:
    return Case({"kernel": kernel, **dict(zip("XZ", sets, strict=False))}, regime, layout)


def draw_one_set(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return without_z(draw_gram(dice, scope, regime))


def without_z(case: Case | None) -> Case | None:
    return case and replace(case, arguments={"kernel": case["kernel"], "X": case["X"]})
