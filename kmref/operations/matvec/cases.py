"""Points, and the vector v that their Gram matrix multiplies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order, spread
from kmref.cases.dice import Dice
from kmref.cases.geometries import FAR_TAILS
from kmref.cases.precision import Precision
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Array, Case, Points, Regime


@dataclass(frozen=True)
class MatvecCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64, Points("m d")]
    v: Annotated[F64, Array("m")]


# A vector, from a normal one and the generator that drew it.
Vector: TypeAlias = Callable[[F64, np.random.Generator, Dice, Precision], F64]


def _usual(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
    m = len(v)
    one, some = np.arange(m) == rng.integers(m), rng.random(m) < 0.6
    return dice.pick((v, v * one, v * (one | some))) if m < 16 else v


def _sparse(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
    """In a long sum, one lost term hides in the rounding. So this keeps only the likely ones."""
    m = len(v)
    edges = np.add.outer([0, 1, 64, 100, 128, 256, 500, 512, 1000, 1024, 2048, 4096], [-1, 0])
    return np.where(np.isin(np.arange(m), [*edges.flat, m - 1, *rng.integers(m, size=4)]), v, 0)


def _positive(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
    """A narrow accumulator stalls on it, from whichever end it starts."""
    at_an_end = np.minimum(np.arange(len(v)), np.arange(len(v))[::-1]) < 8
    return rng.uniform(0.5, 1.5, len(v)) * np.where(at_an_end, 16, 1 / 32)


def _stalling(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
    """A block of 64 adds less than half an ulp to the first term."""
    return np.where(np.arange(len(v)) == 0, 1024, 12 * precision.u)


def _falling(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
    return np.linspace(2, 0.25, len(v))


def _sized(least: int, most: int) -> Vector:
    """Entries between two powers of a large number."""

    def vector(v: F64, rng: np.random.Generator, dice: Dice, precision: Precision) -> F64:
        return v * min(precision.huge**0.25, 1e30) ** rng.uniform(least, most, len(v))

    return vector


def _near_the_origin(kernel: Kernel, points: F64, scope: Scope) -> F64:
    """There, no error is put down to the distances."""
    return scope.precision.round(spread(kernel, points, 1 / 8, scope))


def _draw(
    dice: Dice,
    scope: Scope,
    regime: Regime[MatvecCase],
    vector: Vector = _usual,
    arrange: Callable[[Kernel, F64, Scope], F64] = lambda kernel, points, scope: points,
) -> MatvecCase | None:
    """The shape has the rows of X, and of Z unless it is X again."""
    shape = regime.shape or (dice.integer(3, 8), dice.integer(2, 7))[: dice.pick((2, 2, 1))]
    if (sample := scope.sample(dice, regime.geometry, *shape, dims=regime.dims)) is None:
        return None
    kernel, rng = sample[0], dice.rng()
    sets = [arrange(kernel, points, scope) for points in sample[1]]
    v = vector(rng.normal(size=len(sets[-1])), rng, dice, scope.precision)
    room = scope.precision.huge / 4 / max(float(kernel.diag(np.vstack(sets)).max()), 1)
    v = scope.precision.round(v * min(1, room / float(np.abs(v).sum())))
    layout = dice.pick(("shared", "rows")) if len(sets) == 1 else scope.layout(dice)
    return MatvecCase(kernel, sets[0], sets[-1], v, layout=layout)


def _stalling_sum(dice: Dice, scope: Scope, regime: Regime[MatvecCase]) -> MatvecCase | None:
    if scope.precision.u == scope.precision.u_sum:
        return None  # the bound lets a wide accumulator lose every one of those terms
    return _draw(dice, scope, regime, _stalling, _near_the_origin)


_sparse_v = partial(_draw, vector=_sparse)
_positive_v = partial(_draw, vector=_positive, arrange=_near_the_origin)
_ordered = partial(_draw, vector=_falling, arrange=lambda kernel, points, scope: in_order(points))

SMALL = (
    *by_geometry(_draw),
    Regime("one_row", _draw, shape=(1, 5), dims=2),
    Regime("one_column", _draw, shape=(5, 1), dims=2),
    # In the far tails, no near point hides a far one.
    Regime("one_far_column", _draw, geometry=FAR_TAILS, shape=(48, 1), dims=2),
    Regime("square", _draw, shape=(6, 6), dims=2),
    Regime("ragged_tiles", _draw, shape=(67, 35), dims=2),
    Regime("whole_tiles", _draw, shape=(64, 128), dims=2),
    Regime("tiny_v", partial(_draw, vector=_sized(-1, -1)), dims=2),
    Regime("huge_v", partial(_draw, vector=_sized(1, 1)), dims=2),
    Regime("mixed_v", partial(_draw, vector=_sized(-1, 0)), dims=2),
)
LARGE = (
    Regime("many_tiles", _draw, shape=(301, 523), dims=2),
    Regime("many_tiles_and_sparse_v", _sparse_v, shape=(263, 523), dims=2),
    Regime("tall", _draw, shape=(5003, 3), dims=2),
    Regime("long", _draw, shape=(3, 5003), dims=2),
    Regime("long_and_sparse_v", _sparse_v, shape=(3, 5003), dims=2),
    Regime("large_and_sparse_v", _sparse_v, shape=(1031,), dims=2),
    Regime("long_and_positive_v", _positive_v, shape=(3, 5003), dims=2),
    Regime("long_and_stalling_v", _stalling_sum, shape=(3, 5003), dims=2),
    Regime("many_tiles_in_order", _ordered, geometry=FAR_TAILS, shape=(263, 523), dims=2),
)
