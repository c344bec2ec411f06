"""Centring a Gram matrix, and test rows by the same means."""

import numpy as np

from kmref.gram.centering import center
from kmref.laws import Difficulty, Operation, Subject
from kmref.operations.center import laws
from kmref.operations.center.cases import CenterCase
from kmref.operations.center.suspects import suspects
from kmref.operations.shared.work import entries


def _valid(case: CenterCase) -> bool:
    """K must be symmetric."""
    return np.array_equal(case.K, case.K.T)


def _difficulty(subject: Subject, case: CenterCase) -> Difficulty:
    overflows = np.abs(case.K).sum() > subject.precision.huge
    return Difficulty.DELICATE if overflows else Difficulty.ORDINARY


CENTER = Operation(
    "center",
    CenterCase,
    {"train": "n n", "test": "m n"},
    own=lambda K, K_test: {"train": center(K), "test": center(K, K_test)},
    truth=laws.value,
    further=(laws.zero_sums, laws.idempotence, laws.features),
    suspects=suspects,
    valid=_valid,
    difficulty=_difficulty,
    scales=dict.fromkeys(("train", "test"), lambda case: float(abs(case.K).max())),
    rowwise="m",
    unordered="n",
    work=lambda n, m, d: entries(n, n + m, d),
)
