"""What to know before computing a Gram matrix: its memory, and a first lengthscale."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kmref.arithmetic import sqdist
from kmref.kernels import tiles
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress
from kmref.runtime.threads import parallel

T = TypeVar("T")

_KEEP_ALL = 400  # points
_SIGMAS = 5.0


def gram_bytes(n: int, m: int | None = None, dtype: DTypeLike = "float64") -> int:
    """The memory that a Gram matrix takes, in bytes.

    Args:
        n: Its rows.
        m: Its columns, if they are not n.
        dtype: A floating-point type, or its name. "bfloat16" is one.

    Raises:
        TypeError: `dtype` is not a floating-point type.

    Example:
        >>> kmref.gram_bytes(100_000) / 1e9
        80.0
    """
    import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16", and is slow to load)

    rows = validation.whole_number(n, "n", least=0)
    columns = rows if m is None else validation.whole_number(m, "m", least=0)
    kind = np.dtype(dtype)
    if "float" not in kind.name:
        raise TypeError(f"dtype must be a floating-point type, not {dtype!r}")
    return rows * columns * kind.itemsize


def median_heuristic(X: ArrayLike) -> float:
    """The median distance between two points, a common first lengthscale.

        the median of ‖xᵢ − xⱼ‖ over all i < j

    It takes O(n²d), and stores only the distances near the median.

    Args:
        X: The points, of shape (n, d).

    Raises:
        ValueError: X has fewer than 2 rows, or so many are equal that the median is 0.
        PrecisionError: The median overflows float64.

    Example:
        >>> kmref.median_heuristic([0.0, 1.0, 3.0])  # of 1, 2 and 3
        2.0
    """
    points = validation.points(X)
    if len(points) < 2:
        raise ValueError(f"X must have at least 2 rows, not {len(points)}")
    squares, unit = _middle_squares(points, 1.0), 1.0
    if not 1e-280 < squares[1] < 1e280:
        unit = 2.0 ** (-600 if squares[1] < 1 else 600)
        squares = _middle_squares(points, unit)
    median = (math.sqrt(squares[0]) + math.sqrt(squares[1])) / 2 * unit
    if not math.isfinite(median):
        raise PrecisionError("the distances between the rows of X overflow float64; rescale X")
    if median == 0:
        raise ValueError(
            "X: most pairs of rows are equal, so the median distance is 0; "
            "pass numpy.unique(X, axis=0)"
        )
    return median


def _middle_squares(X: F64, unit: float) -> list[float]:
    """The middle two squared distances. Only those between two guesses are ever stored."""
    pairs = len(X) * (len(X) - 1) // 2
    ranks = (pairs - 1) // 2, pairs // 2
    if len(X) > _KEEP_ALL:
        low, high = _guesses(X, unit, pairs)

        def sift(squares: F64) -> tuple[list[int], F64]:
            above, below = squares > low, squares < high
            counts = (squares < low), ~above, ~(squares > high)
            return [int(np.count_nonzero(mask)) for mask in counts], squares[above & below]

        counted, kept = zip(*_over_pairs(X, unit, sift), strict=True)
        (before, to_low, to_high), between = np.sum(counted, axis=0), np.concatenate(kept)
        if before <= ranks[0] and ranks[1] < to_high:
            # All the ties with a guess are one entry here.
            places = np.clip(np.array(ranks) - to_low + 1, 0, len(between) + 1)
            return _at(np.concatenate([[low], between, [high]]), places)
    require_memory(16 * pairs, f"the distances between {len(X):,} points", "pass a subsample")
    return _at(np.concatenate(_over_pairs(X, unit, np.ravel)), np.array(ranks))


def _at(values: F64, ranks: ArrayLike) -> list[float]:
    places = np.asarray(ranks)
    values.partition(places[1])
    return [float(values[: places[0] + 1].max()), float(values[places[1]])]


@np.errstate(all="ignore")
def _guesses(X: F64, unit: float, pairs: int) -> tuple[float, float]:
    """Squared distances just either side of the median. They affect the time, not the answer."""
    count, rng = min(int(pairs**0.6), 2**22), np.random.default_rng(len(X))
    first = rng.integers(len(X), size=count)
    second = (first + rng.integers(1, len(X), size=count)) % len(X)
    batches = tiles.spans(count, max(2**16 // X.shape[1], 1))
    drawn = [sqdist(X[first[b], None], X[second[b], None], unit) for b in batches]
    sample, margin = np.sort(np.concatenate(drawn).ravel()), int(_SIGMAS * count**0.5 / 2)
    return float(sample[count // 2 - margin]), float(sample[count // 2 + margin])


def _over_pairs(X: F64, unit: float, summary: Callable[[F64], T]) -> list[T]:
    """`summary` of the squared distances in each tile above the diagonal."""

    @np.errstate(all="ignore")
    def work(where: tiles.Tile) -> T:
        rows, columns = where
        squares = sqdist(X[rows, None], X[None, columns], unit)
        if np.isnan(squares.max()):
            raise PrecisionError("X spans more orders of magnitude than float64 can square")
        return summary(squares[~np.tri(len(squares), dtype=bool)] if rows == columns else squares)

    layout, found = tiles.layout(len(X), len(X), X.shape[1], symmetric=True), []
    with progress("median distance", len(layout)) as done:
        for batch in tiles.spans(len(layout), 1024):
            found += parallel(work, layout[batch])
            done(batch.stop)
    return found
