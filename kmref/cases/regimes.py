"""Named kinds of point set. Each is there because some kind of fault shows nowhere else."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice


def _cloud(dice: Dice, n: int, d: int, reach: float = 0.0) -> F64:
    """Normal points about one unit apart, in any dimension."""
    return dice.rng().normal(size=(n, d)) * (dice.pick((0.7, 0.4, 1.2)) / math.sqrt(d))


def _lattice(dice: Dice, n: int, d: int, reach: float) -> F64:
    return dice.quarters(n, d) * 2.0 ** dice.integer(-2, 1)


def _duplicates(dice: Dice, n: int, d: int, reach: float) -> F64:
    distinct = _cloud(dice, max(n // 3, 2), d)
    return distinct[dice.rng().integers(len(distinct), size=n)]


def _near_duplicates(dice: Dice, n: int, d: int, reach: float) -> F64:
    gaps = reach ** -dice.rng().uniform(0.2, 1.5, (n, 1))
    return _duplicates(dice, n, d, reach) + gaps * _cloud(dice, n, d)


def _constant_rows(dice: Dice, n: int, d: int, reach: float) -> F64:
    return np.repeat(_cloud(dice, n, 1), d, axis=1) / math.sqrt(d)


def _sparse(dice: Dice, n: int, d: int, reach: float) -> F64:
    return _cloud(dice, n, d) * (dice.rng().random((n, d)) < 0.5) * dice.pick((1, 2))


def _spikes(dice: Dice, n: int, d: int, reach: float) -> F64:
    """Each point lies on one axis, so losing a column loses all of it. One lies on the last."""
    points, axes = np.zeros((n, d)), dice.rng().integers(d, size=n)
    axes[0] = d - 1
    points[np.arange(n), axes] = np.copysign(0.3, heights := _cloud(dice, n, 1)[:, 0]) + heights
    return points


def _mixed_scales(dice: Dice, n: int, d: int, reach: float) -> F64:
    return _cloud(dice, n, d) * reach ** np.linspace(0, -1, d)[dice.rng().permutation(d)]


def _far_tails(dice: Dice, n: int, d: int, reach: float) -> F64:
    return _cloud(dice, n, d) * 10 ** dice.rng().uniform(0, dice.pick((1, 1.5, 2.5)), (n, 1))


def _far(dice: Dice, reach: float) -> float:
    return float(f"{reach ** dice.pick((1, 0.75, 0.5, 1)):.0e}")


def _offset(dice: Dice, n: int, d: int, reach: float) -> F64:
    return _cloud(dice, n, d) + _far(dice, reach) * dice.pick((1, -1))


def _far_clusters(dice: Dice, n: int, d: int, reach: float) -> F64:
    return _cloud(dice, n, d) + np.copysign(_far(dice, reach), _cloud(dice, n, 1))


def _outlier(dice: Dice, n: int, d: int, reach: float) -> F64:
    points = _cloud(dice, n, d)
    points[dice.pick((0, -1, n // 2))] += _far(dice, reach)
    return points


@dataclass(frozen=True)
class Regime:
    """`points(dice, n, d, reach)` is in lengthscales; `reach` is the largest fair offset."""

    targets: str
    points: Callable[[Dice, int, int, float], F64] = _cloud
    dims: tuple[int, ...] = (2, 1, 3, 5, 8, 17)
    scale: Literal["usual", "tiny", "huge", "seconds"] = "usual"
    extreme: bool = False
    mixed_units: bool = False


REGIMES = {
    "ordinary": Regime("a wrong formula or convention", dims=(3, 2, 5)),
    "line": Regime("a small error in the formula, which shows best in one column", dims=(1,)),
    "lattice": Regime("exact ties, zeros and equal distances", _lattice, (2, 1, 3)),
    "duplicates": Regime("0/0 and negative squares at distance 0", _duplicates),
    "near_duplicates": Regime("cancellation or a cut-off at small distances", _near_duplicates),
    "constant_rows": Regime("rounding errors that line up", _constant_rows, (4, 2, 64, 300)),
    "sparse": Regime("zeros taken for missing values or padding", _sparse),
    "mixed_scales": Regime("small columns lost beside large ones", _mixed_scales, (3, 2, 6)),
    "many_columns": Regime("columns dropped from the last block", dims=(33, 67, 130, 259, 1000)),
    "spikes": Regime("columns lost from a blocked sum", _spikes, (67, 96, 33, 161, 259, 1000)),
    "mixed_units": Regime("a column dropped for its lengthscale", dims=(2, 3, 6), mixed_units=True),
    "far_tails": Regime("a clamp or a flush of small values", _far_tails, (1, 2, 3)),
    "wide_kernel": Regime(
        "values near 1 rounded to 1",
        lambda dice, n, d, reach: _cloud(dice, n, d) / _far(dice, reach) ** 0.5,
    ),
    "extreme_parameter": Regime("overflow or lost digits in a special function", extreme=True),
    "tiny_scale": Regime("an absolute epsilon", scale="tiny"),
    "huge_scale": Regime("an absolute clamp, or overflow", scale="huge"),
    "offset": Regime("cancellation in |x|² + |z|² − 2x·z", _offset, (1, 2, 3, 20)),
    "timestamps": Regime("cancellation on Unix times", dims=(1,), scale="seconds"),
    "far_clusters": Regime("cancellation that centring cannot remove", _far_clusters, (1, 2, 3)),
    "outlier": Regime("one far row that spoils the others", _outlier, (1, 2, 3)),
}

# The regimes near the origin, in which any sound algorithm is accurate.
GENTLE = ("ordinary", "line", "lattice", "duplicates", "sparse")
