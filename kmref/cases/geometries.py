"""Named kinds of point set. Each is there because some kind of fault shows nowhere else."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice


def _cloud(dice: Dice, n: int, d: int, far: float = 0.0) -> F64:
    """Normal points about one unit apart, in any dimension."""
    return dice.rng().normal(size=(n, d)) * (dice.pick((0.7, 0.4, 1.2)) / math.sqrt(d))


def _lattice(dice: Dice, n: int, d: int, far: float) -> F64:
    return dice.quarters(n, d) * 2.0 ** dice.integer(-2, 1)


def _duplicates(dice: Dice, n: int, d: int, far: float) -> F64:
    distinct = _cloud(dice, max(n // 3, 2), d)
    return distinct[dice.rng().integers(len(distinct), size=n)]


def _near_duplicates(dice: Dice, n: int, d: int, far: float) -> F64:
    gaps = far ** -dice.rng().uniform(0.2, 1.5, (n, 1))
    return _duplicates(dice, n, d, far) + gaps * _cloud(dice, n, d)


def _constant_rows(dice: Dice, n: int, d: int, far: float) -> F64:
    return np.repeat(_cloud(dice, n, 1), d, axis=1) / math.sqrt(d)


def _sparse(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) * (dice.rng().random((n, d)) < 0.5) * dice.pick((1, 2))


def _spikes(dice: Dice, n: int, d: int, far: float) -> F64:
    """Each point lies on one axis, so losing a column loses all of it. One lies on the last."""
    points, axes = np.zeros((n, d)), dice.rng().integers(d, size=n)
    axes[0] = d - 1
    points[np.arange(n), axes] = np.copysign(0.3, heights := _cloud(dice, n, 1)[:, 0]) + heights
    return points


def _mixed_scales(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) * far ** np.linspace(0, -1, d)[dice.rng().permutation(d)]


def _far_tails(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) * 10 ** dice.rng().uniform(0, dice.pick((1, 1.5, 2.5)), (n, 1))


def _distance(dice: Dice, far: float) -> float:
    return float(f"{far ** dice.pick((1, 0.75, 0.5, 1)):.0e}")


def _offset(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) + _distance(dice, far) * dice.pick((1, -1))


def _far_clusters(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) + np.copysign(_distance(dice, far), _cloud(dice, n, 1))


def _outlier(dice: Dice, n: int, d: int, far: float) -> F64:
    points = _cloud(dice, n, d)
    points[dice.pick((0, -1, n // 2))] += _distance(dice, far)
    return points


def _huddled(dice: Dice, n: int, d: int, far: float) -> F64:
    return _cloud(dice, n, d) / math.pow(_distance(dice, far), 0.5)


@dataclass(frozen=True)
class Geometry:
    """A kind of point set, and the fault that it `targets`.

    `points(dice, n, d, far)` is in lengthscales, and `far` is the largest offset that the
    subject's format can be asked to bear. The number of columns is one of `dims`, unless the
    subject declares its own; the name holds only for a number in `columns`.
    """

    name: str
    targets: str
    points: Callable[[Dice, int, int, float], F64] = _cloud
    dims: tuple[int, ...] = (2, 1, 3, 5, 8, 17)
    scale: Literal["usual", "tiny", "huge", "seconds"] = "usual"
    extreme: bool = False
    mixed_units: bool = False
    columns: tuple[int, float] = (1, math.inf)


ORDINARY = Geometry("ordinary", "a wrong formula or convention", dims=(3, 2, 5))
LINE = Geometry(
    "line",
    "a small error in the formula, which shows best in one column",
    dims=(1,),
    columns=(1, 1),
)
LATTICE = Geometry("lattice", "exact ties, zeros and equal distances", _lattice, (2, 1, 3))
DUPLICATES = Geometry("duplicates", "0/0 and negative squares at distance 0", _duplicates)
NEAR_DUPLICATES = Geometry(
    "near_duplicates", "cancellation or a cut-off at small distances", _near_duplicates
)
CONSTANT_ROWS = Geometry(
    "constant_rows", "rounding errors that line up", _constant_rows, (4, 2, 64, 300)
)
SPARSE = Geometry("sparse", "zeros taken for missing values or padding", _sparse)
MIXED_SCALES = Geometry(
    "mixed_scales",
    "small columns lost beside large ones",
    _mixed_scales,
    (3, 2, 6),
    columns=(2, math.inf),
)
MANY_COLUMNS = Geometry(
    "many_columns",
    "columns dropped from the last block",
    dims=(33, 67, 130, 259, 1000),
    columns=(33, math.inf),
)
SPIKES = Geometry(
    "spikes",
    "columns lost from a blocked sum",
    _spikes,
    (67, 96, 33, 161, 259, 1000),
    columns=(2, math.inf),
)
MIXED_UNITS = Geometry(
    "mixed_units",
    "a column dropped for its lengthscale",
    dims=(2, 3, 6),
    mixed_units=True,
    columns=(2, math.inf),
)
FAR_TAILS = Geometry("far_tails", "a clamp or a flush of small values", _far_tails, (1, 2, 3))
WIDE_KERNEL = Geometry("wide_kernel", "values near 1 rounded to 1", _huddled)
EXTREME_PARAMETER = Geometry(
    "extreme_parameter", "overflow or lost digits in a special function", extreme=True
)
TINY_SCALE = Geometry("tiny_scale", "an absolute epsilon", scale="tiny")
HUGE_SCALE = Geometry("huge_scale", "an absolute clamp, or overflow", scale="huge")
OFFSET = Geometry("offset", "cancellation in |x|² + |z|² − 2x·z", _offset, (1, 2, 3, 20))
TIMESTAMPS = Geometry("timestamps", "cancellation on Unix times", dims=(1,), scale="seconds")
FAR_CLUSTERS = Geometry(
    "far_clusters", "cancellation that centring cannot remove", _far_clusters, (1, 2, 3)
)
OUTLIER = Geometry("outlier", "one far row that spoils the others", _outlier, (1, 2, 3))

# Each of the above by its name, in that order.
GEOMETRIES = {each.name: each for each in tuple(vars().values()) if isinstance(each, Geometry)}
# Those near the origin, in which any sound algorithm is accurate.
GENTLE = ORDINARY, LINE, LATTICE, DUPLICATES, SPARSE
