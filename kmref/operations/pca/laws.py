"""Laws of kernel PCA."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.laws.answers import Fault, require_finite
from kmref.operations.pca.bounds import Truth
from kmref.operations.pca.cases import LARGE, PLAIN, SMALL, PCACase
from kmref.operations.shared.reference import entry_difficulty


def difficulty(subject: Subject, case: PCACase) -> Difficulty:
    truth, precision = Truth(subject, case), subject.precision
    if not truth.mu[-1] > 2 * truth.sound.epsilon:
        return Difficulty.SINGULAR
    squares_fit = precision.tiny**0.5 < truth.mu[-1] and truth.mu[0] < precision.huge**0.5
    if not squares_fit or not np.isfinite(truth.unstable.products()).all():
        return Difficulty.DELICATE
    return entry_difficulty(case.kernel, case.X, case.Z, precision)


def _answer(subject: Subject, case: PCACase) -> dict[str, F64]:
    try:
        outputs = subject.answer(case)
    except Fault as fault:
        # To leave out a component of variance 0 is one more way of refusing it.
        if fault.kind == "shape" and subject.difficulty(case) is Difficulty.SINGULAR:
            raise Fault("exception", fault.message) from None
        raise
    if not all(np.isfinite(got).all() for got in outputs.values()):
        # A component of variance 0 has the eigenvalue 0 and the scores 0, but no test scores.
        truth = Truth(subject, case)
        for name, got in outputs.items():
            require_finite(
                name, got, (truth.mu > 2 * truth.sound.epsilon) | (name != "test_scores")
            )
    return {name: require_finite(name, got) for name, got in outputs.items()}


@law(
    "pca.value",
    "HKH·u = μu for the largest μ; scores = √μ·u; test_scores = centred k(Z, X)·u/√μ",
    SMALL,
    large=LARGE,
    rounds=4,
    examples=40,
)
def value(subject: Subject, case: PCACase) -> Iterator[Comparison]:
    yield from Truth(subject, case).comparisons(_answer(subject, case))


@law("pca.orthogonality", "scoresᵀ·scores = diag(μ)", PLAIN, examples=10)
def orthogonality(subject: Subject, case: PCACase) -> Iterator[Comparison]:
    if (scores := _answer(subject, case).get("scores")) is not None:
        yield Truth(subject, case).orthogonality(scores)


@law(
    "pca.transform",
    "the training points, taken as new points, get their own scores",
    PLAIN,
    examples=10,
)
def transform(subject: Subject, case: PCACase) -> Iterator[Comparison]:
    case = replace(case, Z=case.X.copy())
    outputs = _answer(subject, case)
    if {"scores", "test_scores"} <= outputs.keys():
        *_, projected = Truth(subject, case).comparisons(outputs)
        # The scores differ from their own projection by a residual, which the same bound covers.
        yield replace(
            projected,
            true=outputs["scores"],
            bound=2 * projected.bound,
            unstable=lambda: 2 * projected.wider(),
        )
