"""Arrays that shrink to small round numbers, and the regimes as changes made to such an array.

Shape, scale and offset are drawn apart. So one example can be hard in several ways, and Hypothesis
can take each of them away without disturbing the rest.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from hypothesis import strategies as st

from kmref.arithmetic import F64
from kmref.cases.precision import Precision
from kmref.runtime import validation

T = TypeVar("T")
RegimeNames: TypeAlias = str | Sequence[str] | None
Move: TypeAlias = Callable[[F64, float, np.random.Generator], F64]

# The multiples of 1/4 from −2 to 2, roundest first. Their coincidences find what floats() misses.
_QUARTERS = sorted((k / 4 for k in range(-8, 9)), key=lambda v: (v % 0.5, v % 1, abs(v), -v))
_DRAWN_ROWS, _DRAWN_COLUMNS = 9, 8
_quarter = st.sampled_from(_QUARTERS)
_generators = st.integers(0, 2**16).map(np.random.default_rng)


def pick(draw: st.DrawFn, options: Sequence[T]) -> T:
    """As `sampled_from`, which is slow to build afresh for each example. The first is simplest."""
    return options[draw(st.integers(0, len(options) - 1))]


@functools.cache
def _row_lists(least: int, most: int, width: int) -> st.SearchStrategy[list[tuple[float, ...]]]:
    return st.lists(st.tuples(*[_quarter] * width), min_size=least, max_size=most)


def _quarters(draw: st.DrawFn, least: int, most: int, columns: int) -> F64:
    """Hypothesis is slow to draw a large array, so a seed gives the rows after the first few."""
    width = min(columns, _DRAWN_COLUMNS)
    drawn = draw(_row_lists(min(least, _DRAWN_ROWS), min(most, _DRAWN_ROWS), width))
    more = draw(st.integers(max(least, len(drawn)), most)) if len(drawn) == _DRAWN_ROWS else 0
    rng = draw(_generators)
    rest = rng.choice(_QUARTERS, (max(more - len(drawn), 0), width))
    return _widened(np.vstack([np.reshape(drawn, (-1, width)), rest]), columns, rng)


def _widened(X: F64, columns: int, rng: np.random.Generator) -> F64:
    """More columns, made from those of X so that they vanish as X shrinks."""
    shape = len(X), max(columns - X.shape[1], 0)
    copies = np.take_along_axis(X, rng.integers(X.shape[1], size=shape), axis=1)
    return np.hstack([copies * rng.choice((1, -1, 0.5, -0.5), shape) + 0.0, X[:, -columns:]])


def _roughened(draw: st.DrawFn, X: F64, rng: np.random.Generator) -> F64:
    """Most examples get full mantissas, so that arithmetic on them rounds."""
    return X * rng.uniform(7 / 8, 1, X.shape) if pick(draw, (False, True, True, True)) else X


def values(rows: int, columns: int | None = None) -> st.SearchStrategy[F64]:
    """Draw vectors or matrices with entries from −2 to 2, such as targets or coefficients.

    Args:
        rows: The number of rows, from 0.
        columns: The number of columns. Without it, the arrays are vectors.

    Returns:
        A strategy of float64 arrays, of shape (rows,) or (rows, columns).

    Raises:
        ValueError: If `rows` is negative, or `columns` is below 1.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.values(3))
        ... def test_it_is_small(y):
        ...     assert y.shape == (3,) and abs(y).max() <= 2
        >>> test_it_is_small()
    """
    validation.whole_number(rows, "rows", least=0)
    if columns is not None:
        validation.whole_number(columns, "columns", least=1)
    return _values(rows, columns)


@st.composite
def _values(draw: st.DrawFn, rows: int, columns: int | None) -> F64:
    array = _roughened(draw, _quarters(draw, rows, rows, columns or 1), draw(_generators))
    return array if columns else array[:, 0].copy()


def _rounded(factor: F64 | float) -> F64:
    """The nearest power of two, which keeps round numbers round and equal distances equal."""
    return np.asarray(2.0 ** np.round(np.log2(factor)))


def _duplicates(X: F64, far: float, rng: np.random.Generator) -> F64:
    return X[np.arange(len(X)) % ((len(X) + 1) // 2)]


def _near_duplicates(X: F64, far: float, rng: np.random.Generator) -> F64:
    return _duplicates(X, far, rng) + X / _rounded(far ** rng.uniform(0.2, 1.5, (len(X), 1)))


def _spikes(X: F64, far: float, rng: np.random.Generator) -> F64:
    """Each point lies on one axis, and the first lies on the last."""
    n, d = X.shape
    axes = np.where(np.arange(n), rng.integers(d, size=n), d - 1)
    return np.where(axes[:, None] == np.arange(d), X[:, -1:] * _rounded(d**0.5), 0.0)


def _rows(X: F64) -> F64:
    return np.arange(float(len(X)))[:, None]


# Each takes points about a lengthscale apart, and a large number. They apply in this order.
_MOVES: dict[str, Move] = {
    "constant_rows": lambda X, far, rng: np.repeat(X[:, -1:], X.shape[1], axis=1),
    "sparse": lambda X, far, rng: np.where(rng.random(X.shape) < 0.5, X, 0.0),
    "spikes": _spikes,
    "mixed_scales": lambda X, far, rng: X / _rounded(far ** rng.random(X.shape[1])),
    "far_tails": lambda X, far, rng: X * _rounded(min(far, 300) ** rng.random((len(X), 1))),
    "wide_kernel": lambda X, far, rng: X / _rounded(far**0.5),
    "duplicates": _duplicates,
    "near_duplicates": _near_duplicates,
    "offset": lambda X, far, rng: X + far * rng.choice((1, -1)),
    "far_clusters": lambda X, far, rng: X + far * (-1) ** _rows(X),
    "outlier": lambda X, far, rng: X + far * (_rows(X) == rng.integers(len(X))),
}
_MANY = (33, 67, 130) * 3 + (259, 1000)
_WIDTHS = {
    "line": (1,),
    "many_columns": _MANY,
    "spikes": _MANY,
    "timestamps": (1,),
    "constant_rows": (2, 4, 64, 4, 64, 300),
    "mixed_scales": (2, 3, 6),
    "mixed_units": (2, 3, 6),
}
# An example takes one entry of each line. Repeats set the odds, and the first is the simplest.
_CHOICES = (
    ("ordinary",) * 7 + ("lattice", "line") + ("many_columns",) * 3,
    ("ordinary",) * 6
    + ("sparse", "constant_rows", "spikes", "mixed_scales", "mixed_units")
    + ("far_tails", "wide_kernel"),
    ("ordinary",) * 4 + ("duplicates",) + ("near_duplicates",) * 2,
    ("ordinary",) * 4 + ("outlier", "timestamps") + ("offset", "far_clusters") * 3,
    ("ordinary",) * 2 + ("tiny_scale", "huge_scale"),
    ("ordinary",) * 5 + ("extreme_parameter",),
)

REGIMES = tuple(dict.fromkeys(name for names in _CHOICES for name in names))
GENTLE = ("ordinary", "line", "lattice", "duplicates", "sparse")


def regimes() -> st.SearchStrategy[str]:
    """Draw the name of a regime, to give to another strategy.

    Returns:
        A strategy of the names in `REGIMES`, such as "ordinary", "far_clusters" or "timestamps".

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.regimes().flatmap(kmref.strategies.point_sets))
        ... def test_points_are_finite(X):
        ...     assert np.isfinite(X).all()
        >>> test_points_are_finite()
    """
    return st.sampled_from(REGIMES)


def require_regimes(regime: RegimeNames) -> None:
    for name in [regime] if isinstance(regime, str) else regime or ():
        if name not in REGIMES:
            raise ValueError(f"unknown regime {name!r}; choose from {', '.join(REGIMES)}")


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Points in lengthscales, the regimes that shaped them, and the size of a lengthscale."""

    shape: F64
    regimes: frozenset[str]
    scale: float

    def points(self, lengthscale: F64 | float) -> F64:
        points = self.shape * _rounded(lengthscale)
        return points + 1.7e9 if "timestamps" in self.regimes else points


def _large(draw: st.DrawFn, sizes: Sequence[float], *, shrinks: bool) -> float:
    """One of `sizes`, but for a few mild ones that only shrinking is likely to reach."""
    mild = (2.0, 8.0, 64.0) if shrinks else ()
    return pick(draw, (*mild, *(size for size in sizes for _ in range(12))))


def draw_arrangement(
    draw: st.DrawFn,
    regime: RegimeNames,
    rows: tuple[int, int],
    dims: int | None,
    precision: Precision,
    extremes: bool,
) -> Arrangement:
    """One named regime, or any mixture of those in a list, or any mixture at all."""
    if isinstance(regime, str):
        chosen = [regime]
    else:
        allowed = {"ordinary", *(regime or REGIMES)}
        chosen = [pick(draw, [name for name in line if name in allowed]) for line in _CHOICES]
    mixed = not isinstance(regime, str)

    farthest = 1e10 if extremes else precision.farthest
    far = _large(draw, [float(f"{farthest**p:.0e}") for p in (0.5, 0.75, 1, 1)], shrinks=mixed)
    powers = (
        (9, 17, 40) if precision.huge > 1e300 else (4, 7, 14) if precision.huge > 1e30 else (0.6,)
    )
    size = _large(draw, [10.0**p for p in (*powers, *(170, 170) * extremes)], shrinks=mixed)
    scale = 1 / size if "tiny_scale" in chosen else size if "huge_scale" in chosen else 1.0
    seconds = pick(draw, (60.0, 3600.0, 10.0))

    widths = next((_WIDTHS[name] for name in chosen if name in _WIDTHS), (1, 2, 3, 2, 3, 5, 8, 17))
    d = dims or pick(draw, widths)
    spread = pick(draw, (1, 0.5, 0.25, 2, 0.5)) / 2 ** int(math.log2(d) / 2)
    # Three columns are always drawn, so that d can shrink without moving the later choices.
    X, rng = _quarters(draw, *rows, dims or 3), draw(_generators)
    X = spread * _widened(X, d, rng)
    X = X if "lattice" in chosen else _roughened(draw, X, rng)
    for name, move in _MOVES.items():
        if name in chosen:
            X = move(X, far, rng)
    return Arrangement(X, frozenset(chosen), seconds if "timestamps" in chosen else scale)
