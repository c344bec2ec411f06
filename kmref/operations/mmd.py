"""The squared maximum mean discrepancy of two samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Evidence
from kmref.kernels import Kernel
from kmref.laws import Case, Comparison, Difficulty, Operation, Points, Subject, law
from kmref.laws.leeway import kernel_scale
from kmref.methods.mmd import mmd, squared_mmd
from kmref.operations.defined.suspects import suspects as misreadings
from kmref.operations.shared import statistics
from kmref.operations.shared.statistics import FORMS, Terms, Undo
from kmref.operations.shared.work import entries


@dataclass(frozen=True)
class MMDCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64, Points("m d")]


def _valid(case: MMDCase) -> bool:
    """Each sample must have two rows."""
    return min(len(case.X), len(case.Z)) >= 2


def _parted(dice: Dice, scope: Scope, case: MMDCase) -> MMDCase:
    """Long samples mostly get the lower and the upper part of the points."""
    pooled, n = np.vstack([case.X, case.Z]), len(case.X)
    if min(n, len(case.Z)) <= 8 or np.array_equal(case.X, case.Z) or dice.rotate((0, 0, 0, 1)):
        return case
    low = pooled[:, 0].argsort(kind="stable").argsort() < n
    return replace(case, X=pooled[low], Z=pooled[~low])


def _weights(n: int, m: int, unbiased: bool) -> F64:
    """Of each pair of the pooled points, before the unbiased form drops the diagonal."""
    W = np.full((n + m, n + m), -1 / (n * m))
    W[:n, :n], W[n:, n:] = 1 / (n * (n - unbiased)), 1 / (m * (m - unbiased))
    return W


_SMALL, _LARGE = statistics.regimes(MMDCase, _valid, _parted)


@law(
    "mmd.value",
    "MMD² = mean k(x, x′) + mean k(z, z′) − 2 mean k(x, z)",
    _SMALL,
    large=_LARGE,
    rounds=4,
)
def value(subject: Subject, case: MMDCase) -> Iterator[Comparison]:
    outputs, pooled = subject(case), np.vstack([case.X, case.Z])
    K = Terms(subject, case.kernel, pooled, pooled)

    def bound(W: F64, rounding: Rounding) -> float:
        return float(np.vdot(np.abs(W), K.errors(rounding) + K.summing(rounding) * K.sizes))

    for name, got in outputs.items():
        W = _weights(len(case.X), len(case.Z), FORMS[name])
        terms = W * K.values
        np.fill_diagonal(terms, 0 if FORMS[name] else terms.diagonal())
        yield statistics.compared(subject, name, got, terms.sum(), partial(bound, W))


def _paired(case: MMDCase, unbiased: bool, got: F64) -> F64:
    if len(case.X) != len(case.Z) or not unbiased:
        return got
    K, n = case.kernel(case.X, case.Z), len(case.X)
    return np.asarray(got + 2 * (K.sum() - K.trace()) / (n * (n - 1)) - 2 * K.mean())


def _with_diagonals(case: MMDCase, unbiased: bool, got: F64) -> F64:
    extra = sum(case.kernel.diag(A).mean() / (len(A) - 1) for A in (case.X, case.Z))
    return np.asarray(got - unbiased * extra)


def _unclamped(case: MMDCase, unbiased: bool, got: F64) -> F64:
    true = mmd(case.kernel, case.X, case.Z, unbiased=unbiased)
    return np.asarray(true if true < 0 and got == 0 else got)


_SLIPS: dict[str, Undo] = {
    "is the MMD, and not its square": lambda case, unbiased, got: got * got,
    "is clamped at 0, though the estimate can be negative": _unclamped,
    "divides by n(n − 1), but keeps each k(x, x)": _with_diagonals,
    "also drops each k(xᵢ, zᵢ) when n = m, which makes another unbiased estimate": _paired,
}


def _suspects(evidence: Evidence[MMDCase]) -> Iterator[str]:
    yield from statistics.slips(evidence, _SLIPS)
    yield from misreadings(evidence)


def _difficulty(subject: Subject, case: MMDCase) -> Difficulty:
    return statistics.difficulty(subject, [(case.kernel, np.vstack([case.X, case.Z]))])


MMD = Operation(
    "mmd",
    MMDCase,
    statistics.OUTPUTS,
    own=partial(statistics.both_forms, mmd),
    exact=partial(statistics.certified, squared_mmd),
    truth=value,
    suspects=_suspects,
    valid=_valid,
    work=lambda n, m, d: 2 * entries(n + m, n + m, d),
    difficulty=_difficulty,
    unordered="n m",
    scales=dict.fromkeys(FORMS, kernel_scale),
    trend_degree=0,
)
