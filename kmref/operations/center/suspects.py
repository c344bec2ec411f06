"""Suspects for `center`: each is another formula, which must give every answer that was seen."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.operations.center.bounds import centered
from kmref.operations.center.cases import CenterCase

# The rows M, centred with the help of the training matrix K.
Centering: TypeAlias = Callable[[F64, F64], F64]


def _row_means(M: F64) -> F64:
    means: F64 = M.mean(axis=1, keepdims=True)
    return means


def _by_one_less(K: F64, M: F64) -> F64:
    n = np.float64(len(K) - 1)
    result: F64 = M - M.sum(axis=1)[:, None] / n - K.sum(axis=0) / n + K.sum() / n**2
    return result


MISCENTERINGS: dict[str, Centering] = {
    "the mean of K is not added back": lambda K, M: centered(K, M) - K.mean(),
    "the mean of K is subtracted, not added": lambda K, M: centered(K, M) - 2 * K.mean(),
    "the test rows are centred by their own means, not the training means": (
        lambda K, M: M - _row_means(M) - M.mean(axis=0) + M.mean()
    ),
    "the column means are those of the test rows, not of K": (
        lambda K, M: M - _row_means(M) - M.mean(axis=0) + K.mean()
    ),
    "the mean that is added back is that of the test rows, not of K": (
        lambda K, M: centered(K, M) - K.mean() + M.mean()
    ),
    "only the column means are subtracted": lambda K, M: M - K.mean(axis=0),
    "only the row means are subtracted": lambda K, M: M - _row_means(M),
    "only the overall mean is subtracted": lambda K, M: M - K.mean(),
    "the column means are subtracted twice, and the row means never": (
        lambda K, M: M - 2 * K.mean(axis=0) + K.mean()
    ),
    "the rows are not centred": lambda K, M: M,
    "the means divide by n − 1, not n": _by_one_less,
    "the row sums are divided by the number of rows, not of columns": (
        lambda K, M: centered(K, M) + _row_means(M) * (1 - len(K) / len(M))
    ),
    "the result is divided by n": lambda K, M: centered(K, M) / len(K),
    "negative entries are clamped to 0": lambda K, M: np.maximum(centered(K, M), 0),
}


def _undoing(theory: Centering, struck: set[str]) -> Callable[[CenterCase, Outputs], Outputs]:
    def undo(case: CenterCase, outputs: Outputs) -> Outputs:
        return outputs | {
            name: outputs[name]
            - theory(case.K, case.rows(name))
            + centered(case.K, case.rows(name))
            for name in struck & outputs.keys()
        }

    return undo


def _without_diagonal(case: CenterCase, outputs: Outputs) -> Outputs:
    if "train" not in outputs:
        raise ValueError("no diagonal")
    added = np.mean(np.diag(outputs["train"] - centered(case.K, case.K)))
    return outputs | {"train": outputs["train"] - added * np.eye(len(case.K))}


def suspects(evidence: Evidence[CenterCase]) -> Iterator[str]:
    if evidence.failure.verdict != "wrong" or evidence.failure.comparison is None:
        return
    # Every theory here would show on a small case; and one that changes nothing must not fit.
    if len(evidence.failure.case.K) <= 64 and not evidence.explained_by():
        for text, theory in MISCENTERINGS.items():
            for struck in ({"train", "test"}, {"test"}, {"train"}):
                if evidence.explained_by(undo=_undoing(theory, struck)):
                    yield text
        if evidence.explained_by(undo=_without_diagonal):
            yield "something is added to the diagonal"
