"""Patterns in an array on which code may branch. Each can be recognised, and given to another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmref.runtime.arrays import F64


@dataclass(frozen=True)
class Structure:
    """`words` follow the name of the array, which has one of the `ranks`."""

    name: str
    words: str
    holds: Callable[[F64], object]
    given_to: Callable[[F64], F64]
    ranks: tuple[int, ...] = (1, 2)


def _first(A: F64) -> F64:
    return A.reshape(len(A), -1)[:, 0]


def _with(A: F64, where: tuple[int | slice, ...], value: float) -> F64:
    A = A.copy()
    A[where] = value
    return A


def _is_even(A: F64) -> bool:
    steps = np.diff(A, axis=0)
    return bool(len(A) > 2 and steps.any() and np.allclose(steps, steps[0], rtol=1e-3, atol=0))


def _evenly(A: F64, rows: int) -> F64:
    """The first rows in equal steps, which every format holds exactly."""
    step = 2.0 ** np.round(np.log2(np.std(A) / np.sqrt(len(A)) or 1.0))
    ramp = np.indices(A.shape)[0]
    return np.asarray(ramp * step + (ramp >= rows) * np.sort(np.abs(A), axis=0))


def _sized(name: str, words: str, factor: float) -> Structure:
    def holds(A: F64) -> bool:
        return bool((np.abs(A).max() / factor**0.5) ** np.sign(np.log(factor)) > 1)

    return Structure(name, words, holds, lambda A: A * factor)


def _among(name: str, low: float, high: float) -> Structure:
    return Structure(
        name,
        f"is {low:g} or {high:g}",
        lambda A: np.isin(A, (low, high)).all(),
        lambda A: np.where(np.median(A) < A, high, low),
    )


# The weakest come first, so that a fault is not said to need more than it does.
STRUCTURES = (
    Structure(
        "with_zero", "holds a 0", lambda A: not A.all(), lambda A: _with(A, (0,) * A.ndim, 0)
    ),
    Structure("not_negative", "has no negative entry", lambda A: A.min() >= 0, np.abs),
    Structure(
        "not_positive", "has no positive entry", lambda A: A.max() <= 0, lambda A: -np.abs(A)
    ),
    Structure(
        "sorted",
        "is sorted",
        lambda A: len(A) > 1 and (np.diff(_first(A)) >= 0).all(),
        lambda A: A[np.argsort(_first(A))],
    ),
    Structure(
        "descending",
        "is in falling order",
        lambda A: len(A) > 1 and (np.diff(_first(A)) <= 0).all(),
        lambda A: A[np.argsort(-_first(A))],
    ),
    Structure(
        "centred",
        "has a mean of 0",
        lambda A: np.abs(A.mean(axis=0)).max() <= 1e-3 * np.abs(A).max(),
        lambda A: A - A.mean(axis=0),
    ),
    Structure(
        "whole",
        "holds whole numbers",
        lambda A: np.array_equal(A, np.round(A)),
        lambda A: np.rint(2 * A / (float(np.std(A)) or 1.0)),
    ),
    Structure(
        "zero_row",
        "has a row of zeros",
        lambda A: not A.any(axis=1).all(),
        lambda A: _with(A, (0,), 0),
        ranks=(2,),
    ),
    Structure(
        "constant_column",
        "has a constant column",
        lambda A: len(A) > 1 and not np.ptp(A, axis=0).all(),
        lambda A: _with(A, (slice(None), 0), A[0, 0]),
        ranks=(2,),
    ),
    Structure(
        "unit_rows",
        "has rows of length 1",
        lambda A: np.allclose(np.linalg.norm(A, axis=1), 1, atol=1e-2),
        lambda A: A / np.linalg.norm(A, axis=1, keepdims=True),
        ranks=(2,),
    ),
    Structure(
        "starts_evenly", "starts in equal steps", lambda A: _is_even(A[:3]), lambda A: _evenly(A, 3)
    ),
    Structure("evenly_spaced", "is evenly spaced", _is_even, lambda A: _evenly(A, len(A))),
    _among("0_or_1", 0.0, 1.0),
    _among("signs", -1.0, 1.0),
    Structure(
        "constant", "is constant", lambda A: not np.ptp(A), lambda A: np.full_like(A, A.flat[0])
    ),
    Structure("zero", "is all 0", lambda A: not A.any(), np.zeros_like),
    Structure(
        "offset",
        "is far from 0 beside its spread",
        lambda A: np.abs(A.mean()) > 10 * np.std(A),
        lambda A: A + 1e4 * np.std(A),
    ),
    _sized("large", "is large", 1e4),
    _sized("large", "is large", 1e16),
    _sized("small", "is small", 1e-4),
    _sized("small", "is small", 1e-16),
)
