"""Laws of random Fourier features, whose answer is random.

They assume only that seeds are independent, and that (ΦΦᵀ)[i, j] has the mean k(x_i, x_j) and a
variance of at most V·k(0)²/D. Features may depend on one another in any way. Independent ones
have V ≤ 1.5, and V = 16 is allowed, or 2d in many columns.
The test is that of `shared.sequential`.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.laws import Comparison, Subject, law
from kmref.operations.fourier.cases import (
    MANY_FEATURES,
    ONE_ROW,
    PLAIN,
    POOLED,
    SEED_0,
    SMALL,
    TALL,
    FourierCase,
    pooled_calls,
)
from kmref.operations.shared.sequential import persistent
from kmref.runtime.arrays import length

_COLUMNS = 8


def columns_of(case: FourierCase) -> slice:
    """The columns of ΦΦᵀ that are judged."""
    return slice(None, None, -(-len(case.X) // _COLUMNS))


def truth(case: FourierCase) -> F64:
    return case.kernel(case.X, case.X[columns_of(case)])


def estimate(subject: Subject, case: FourierCase, turn: int = 0, calls: int = 1) -> F64:
    """The mean of ΦΦᵀ over `calls` seeds, which no other turn uses."""
    first = case.seed + turn * calls
    maps = (subject(replace(case, seed=seed))["Phi"] for seed in range(first, first + calls))
    return np.asarray(sum(Phi @ Phi[columns_of(case)].T for Phi in maps) / calls)


def _variance(case: FourierCase) -> float:
    return float(case.kernel.diag(case.X[:1])[0])


def _deviation(case: FourierCase, calls: int) -> float:
    """σ, the most that the standard deviation of an estimate may be."""
    return _variance(case) * math.sqrt(max(16, 2 * case.X.shape[1]) / (case.features * calls))


def _rounding(case: FourierCase, rounding: Rounding) -> F64:
    """A rounded ω·x is the angle of a nearby point, whose features are √(2k(0) − 2k(δ)) away."""
    X, variance = np.abs(case.X), _variance(case)
    X = np.maximum(X, X.mean(axis=0))  # the code may centre the points first
    moves = X * rounding.summing(X.shape[1]) * (rounding.tier is not Tier.FORWARD)
    near = case.kernel(moves, np.zeros_like(moves[:1]))[:, 0] / variance if variance else X[:, 0]
    gaps = np.sqrt(2 * np.maximum(1 - near, 0)) + 8 * rounding.u
    return np.asarray(variance * (gaps[:, None] + gaps[columns_of(case)]))


def _mean(subject: Subject, case: FourierCase, calls: int) -> Comparison:
    true = truth(case)
    error, bound = persistent(
        lambda turn: estimate(subject, case, turn, calls) - true,
        _deviation(case, calls),
        _rounding(case, subject.rounding),
    )
    return Comparison("Phi", true + error, true, bound, label="typical ΦΦᵀ", scale=_variance(case))


@law(
    "fourier.value",
    "(ΦΦᵀ)[i, j] is within a concentration bound of k(x_i, x_j)",
    SMALL,
    large=[TALL],
    rounds=1,
)
def value(subject: Subject, case: FourierCase) -> Iterator[Comparison]:
    yield _mean(subject, case, calls=1)


@law(
    "fourier.unbiased",
    "the mean of ΦΦᵀ over seeds is K, for any number of features",
    list(POOLED)[:1],
    large=list(POOLED)[1:],
    rounds=1,
    examples=3,
)
def unbiased(subject: Subject, case: FourierCase) -> Iterator[Comparison]:
    yield _mean(subject, case, pooled_calls(case))


@law(
    "fourier.rate",
    "the error of ΦΦᵀ falls as 1/√features",
    (ONE_ROW, PLAIN, MANY_FEATURES),
    rounds=1,
    examples=5,
)
def rate(subject: Subject, case: FourierCase) -> Iterator[Comparison]:
    true = truth(case)

    def rms(errors: F64) -> F64:
        return length(errors, axis=None) / math.sqrt(errors.size)

    error, bound = persistent(
        lambda turn: rms(estimate(subject, case, turn) - true),
        _deviation(case, 1),
        rms(_rounding(case, subject.rounding)),
    )
    yield Comparison("Phi", error, 0.0, bound, label="typical rms error", scale=_variance(case))


@law("fourier.seed", "a seed fixes the features", [PLAIN, SEED_0], examples=5)
def repeatable(subject: Subject, case: FourierCase) -> Iterator[Comparison]:
    first, again = estimate(subject, case), estimate(subject, case)
    bound, label = 2 * _rounding(case, subject.rounding), "ΦΦᵀ of a second call"
    yield Comparison("Phi", again, first, bound, label=label, scale=_variance(case))
