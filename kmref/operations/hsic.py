"""The Hilbert–Schmidt independence criterion of paired samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.cases.dice import Dice
from kmref.cases.regimes import fits
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Evidence
from kmref.gram.centering import centered, u_centered
from kmref.kernels import Kernel
from kmref.kernels.scales import natural_length
from kmref.laws import Case, Comparison, Difficulty, Operation, Points, Subject, law
from kmref.linalg import Gram, M
from kmref.methods.hsic import centered_gram, criterion, hsic
from kmref.operations.defined.suspects import suspects as misreadings
from kmref.operations.shared import statistics
from kmref.operations.shared.statistics import FORMS, Terms, Undo
from kmref.operations.shared.work import entries


@dataclass(frozen=True)
class HSICCase(Case):
    kernel_x: Kernel
    kernel_y: Kernel
    X: Annotated[F64, Points("n d")]
    Y: Annotated[F64, Points("n d")]

    @property
    def sides(self) -> list[tuple[Kernel, F64]]:
        return [(self.kernel_x, self.X), (self.kernel_y, self.Y)]


def _definition(k: Gram[M], h: Gram[M], X: F64, Y: F64, unbiased: bool) -> M:
    return criterion(centered_gram(k, X, unbiased), centered_gram(h, Y, unbiased), unbiased)


def _valid(case: HSICCase) -> bool:
    """There must be four pairs, and as many rows of Y as of X."""
    return len(case.X) == len(case.Y) >= 4


def _dependent(dice: Dice, scope: Scope, case: HSICCase) -> HSICCase | None:
    """Y goes to its kernel's scale, and follows a long X."""
    if not _valid(case):
        return None
    n, (of_x, of_y) = len(case.X), (np.median(natural_length(k)) for k, _ in case.sides)
    follows = n > 64 or (n > 8 and dice.pick((True, False)))
    Y = np.where(np.arange(n)[:, None] % 3 * follows, case.X, case.Y)
    scaled = replace(case, Y=scope.precision.round(Y * 2 ** np.round(np.log2(of_y / of_x))))
    return scaled if fits(scaled, scope) else case


def _uncancelled(K: F64, unbiased: bool) -> F64:
    """What centring would give if it added each of its terms."""
    n, sums = len(K), np.abs(K).sum(axis=1)
    rows = sums / (n - 2 * unbiased)
    return np.asarray(np.abs(K) + rows[:, None] + rows + rows.sum() / (n - unbiased))


_SMALL, _LARGE = statistics.regimes(HSICCase, _valid, _dependent)


@law("hsic.value", "HSIC = tr(KHLH)/n², or its U-statistic", _SMALL, large=_LARGE, rounds=5)
def value(subject: Subject, case: HSICCase) -> Iterator[Comparison]:
    outputs, (K, L) = subject(case), (Terms(subject, k, X, X) for k, X in case.sides)

    def bound(A: F64, B: F64, unbiased: bool, rounding: Rounding) -> float:
        """HSIC is linear in K and in L. Code that expands the product rounds each of its terms."""
        gamma = K.summing(rounding, long=False)
        of_K, of_L = (each.errors(rounding) + gamma * each.sizes for each in (K, L))
        parts = (
            (of_K, np.abs(B) + _uncancelled(of_L, unbiased)),
            (of_L, np.abs(A)),
            (K.summing(rounding) * np.abs(K.values), _uncancelled(L.values, unbiased)),
        )
        return (
            float(sum(criterion(one, other, unbiased) for one, other in parts)) + 4 * rounding.tiny
        )

    for name, got in outputs.items():
        unbiased = FORMS[name]
        A, B = (u_centered(T.values.copy()) if unbiased else centered(T.values) for T in (K, L))
        true = criterion(A, B, unbiased)
        yield statistics.compared(subject, name, got, true, partial(bound, A, B, unbiased))


def _norms(case: HSICCase, unbiased: bool) -> float:
    return float(np.prod([hsic(k, k, X, X, unbiased=unbiased) for k, X in case.sides]) ** 0.5)


_SLIPS: dict[str, Undo] = {
    "divides by (n − 1)², and not by n²": (
        lambda case, unbiased, got: got * (1 - (not unbiased) / len(case.X)) ** 2
    ),
    "divides by n(n − 1), and not by n(n − 3)": (
        lambda case, unbiased, got: got * (1 + 2 * unbiased / (len(case.X) - 3))
    ),
    "is multiplied by n, as a test statistic is": lambda case, unbiased, got: got / len(case.X),
    "is the square root of HSIC": lambda case, unbiased, got: got * got,
    "is divided by √(HSIC(X, X) HSIC(Y, Y)), as a correlation is": (
        lambda case, unbiased, got: got * _norms(case, unbiased)
    ),
}


_READINGS: dict[str, Callable[[HSICCase], HSICCase]] = {
    "kernel_x is used for Y too": lambda case: replace(case, kernel_y=case.kernel_x),
    "kernel_y is used for X too": lambda case: replace(case, kernel_x=case.kernel_y),
    "the two kernels are swapped": lambda case: replace(case, X=case.Y, Y=case.X),
}


def _suspects(evidence: Evidence[HSICCase]) -> Iterator[str]:
    yield from statistics.slips(evidence, _SLIPS)
    yield from evidence.readings(_READINGS)
    yield from misreadings(evidence)


def _difficulty(subject: Subject, case: HSICCase) -> Difficulty:
    return statistics.difficulty(subject, case.sides)


def _scale(case: HSICCase) -> float:
    return float(np.prod([np.abs(k.diag(X)).max() for k, X in case.sides]))


HSIC = Operation(
    "hsic",
    HSICCase,
    statistics.OUTPUTS,
    own=partial(statistics.both_forms, hsic),
    exact=partial(statistics.certified, _definition),
    truth=value,
    suspects=_suspects,
    valid=_valid,
    work=lambda n, m, d: 5 * entries(n, n, d),
    difficulty=_difficulty,
    unordered="n",
    scales=dict.fromkeys(FORMS, _scale),
    trend_degree=0,
)
