"""Laws of the Nyström approximation K̂."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.operations.nystrom.bounds import Projection
from kmref.operations.nystrom.cases import LARGE, ON_ROWS, SMALL, SOME, NystromCase
from kmref.operations.shared.reference import Reference, entry_difficulty, positivity


def _projection(subject: Subject, case: NystromCase) -> Projection:
    return Projection(subject, case.kernel, case.X, case.landmarks)


@law(
    "nystrom.value",
    "approximation = k(X, S) k(S, S)⁺ k(S, X), for the landmarks S",
    SMALL,
    large=LARGE,
    rounds=3,
)
def value(subject: Subject, case: NystromCase) -> Iterator[Comparison]:
    got, true = subject(case)["approximation"], _projection(subject, case)
    yield Comparison("approximation", got, true.values, true.bound, true.unstable_bound)


@law("nystrom.psd", "K̂ and K − K̂ are positive semidefinite", SOME)
def psd(subject: Subject, case: NystromCase) -> Iterator[Comparison]:
    got, true = subject(case)["approximation"], _projection(subject, case)
    K = Reference(subject, case.kernel, case.X, case.X)
    yield positivity("approximation", got, true.bound, true.unstable_bound)
    shortfall = positivity(
        "approximation", K.values - got, true.bound + K.bound, true.unstable_bound
    )
    yield replace(shortfall, label="wᵀ(K − approximation)w")


@law(
    "nystrom.landmarks",
    "K̂ = K in the row of each landmark, and so everywhere at full rank",
    ON_ROWS,
)
def on_landmarks(subject: Subject, case: NystromCase) -> Iterator[Comparison]:
    X, got, true = case.X, subject(case)["approximation"], _projection(subject, case)
    K = Reference(subject, case.kernel, X, X)
    chosen = (X[:, None] == case.landmarks).all(axis=2).any(axis=1)
    bound = np.where(chosen | chosen[:, None], true.bound + K.bound, np.inf)
    yield Comparison("approximation", got, K.values, bound, true.unstable_bound)


@law("nystrom.nested", "one more landmark never raises K − K̂", SOME)
def nested(subject: Subject, case: NystromCase) -> Iterator[Comparison]:
    fewer = replace(case, landmarks=case.landmarks[: max(len(case.landmarks) - 1, 1)])
    gain = subject(case)["approximation"] - subject(fewer)["approximation"]
    a, b = _projection(subject, case), _projection(subject, fewer)
    found = positivity(
        "approximation", gain, a.bound + b.bound, lambda: a.unstable_bound() + b.unstable_bound()
    )
    yield replace(found, label="wᵀ(gain from the last landmark)w")


def difficulty(subject: Subject, case: NystromCase) -> Difficulty:
    found = _projection(subject, case)
    if found.is_singular(unstable=False):
        return Difficulty.NEARLY_SINGULAR  # the pseudo-inverse is defined all the same
    if found.is_singular(unstable=True):
        return Difficulty.DELICATE
    return entry_difficulty(case.kernel, case.X, case.landmarks, subject.precision)
