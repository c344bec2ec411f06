"""Suspects for `pca`: another convention for the outputs, or another way of centring."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.center.suspects import MISCENTERINGS, Centering
from kmref.operations.pca.bounds import Truth
from kmref.operations.pca.cases import PCACase

Undo: TypeAlias = Callable[[PCACase, Outputs], Outputs]
# What an output is multiplied by, given the true eigenvalues and n. "" is no change.
Factors: TypeAlias = dict[str, Callable[[F64, int], F64 | float]]

_SMALL = 64  # rows
_EIGENVALUES: Factors = {
    "": lambda mu, n: 1.0,
    "the eigenvalues are divided by n": lambda mu, n: 1 / n,
    "the eigenvalues are divided by n − 1": lambda mu, n: 1 / (n - 1),
    "the eigenvalues are singular values, √μ": lambda mu, n: mu**-0.5,
    "the eigenvalues are squared": lambda mu, n: mu,
}
_SCORES: Factors = {
    "": lambda mu, n: 1.0,
    "are divided by √μ, as unit eigenvectors are": lambda mu, n: mu**-0.5,
    "are √μ times too large": lambda mu, n: mu**0.5,
    "are √n times too large": lambda mu, n: n**0.5,
    "are √n times too small": lambda mu, n: n**-0.5,
    "are whitened to variance 1": lambda mu, n: (n / mu) ** 0.5,
}
_STRUCK = {
    "the scores": ("scores", "test_scores"),
    "the test scores": ("test_scores",),
    "the training scores": ("scores",),
}


def _conventions(truth: Callable[[PCACase], Truth]) -> Iterator[tuple[str, Undo]]:
    def undoing(values: str, scores: str, struck: tuple[str, ...]) -> Undo:
        factors = {"eigenvalues": _EIGENVALUES[values]} | dict.fromkeys(struck, _SCORES[scores])

        def undo(case: PCACase, outputs: Outputs) -> Outputs:
            mu, n = truth(case).mu, len(case.X)
            # A component of variance 0 says nothing about a factor, so it is taken as right.
            seen = mu > 2 * truth(case).sound.epsilon
            undone = {k: outputs[k] / factors[k](mu, n) for k in factors if k in outputs}
            return outputs | {name: np.where(seen, value, 0.0) for name, value in undone.items()}

        return undo

    for scores, values in itertools.product(_SCORES, _EIGENVALUES):
        for who, struck in _STRUCK.items() if scores else [("", ())]:
            if text := ", and ".join(filter(None, [values, scores and f"{who} {scores}"])):
                yield text, undoing(values, scores, struck)


def _other_ways(truth: Callable[[PCACase], Truth]) -> Iterator[tuple[str, Undo]]:
    def projected(case: PCACase, outputs: Outputs, rows: F64) -> F64:
        if not {"scores", "test_scores"} <= outputs.keys():
            raise ValueError("both kinds of score are needed")
        return rows @ truth(case).over_mu(outputs["scores"])

    def signs(case: PCACase, outputs: Outputs) -> Outputs:
        agreement = projected(case, outputs, truth(case).test_rows) * outputs["test_scores"]
        return outputs | {"test_scores": outputs["test_scores"] * np.sign(agreement.sum(axis=0))}

    def recentered(theory: Centering, case: PCACase, outputs: Outputs) -> Outputs:
        known = truth(case)
        slip = projected(
            case, outputs, theory(known.train.values, known.test.values) - known.test_rows
        )
        return outputs | {"test_scores": outputs["test_scores"] - slip}

    yield "the components are in rising order", lambda _, o: {k: o[k][..., ::-1] for k in o}
    yield "the test scores do not share the signs of the training scores", signs
    # The scores sum to 0, so they hide whatever is constant in a row, and only these differ.
    for text in MISCENTERINGS:
        if "not centred" in text or "their own means" in text:
            named = text.replace("the rows", "the test rows")
            yield named, functools.partial(recentered, MISCENTERINGS[text])


def _never_centered(evidence: Evidence[PCACase], truth: Callable[[PCACase], Truth]) -> bool:
    def fits(case: PCACase, outputs: Outputs) -> bool:
        mu = np.linalg.eigvalsh(truth(case).train.values)[::-1][: case.components]
        got = outputs.get("eigenvalues", np.square(outputs.get("scores", np.nan)).sum(axis=0))
        return bool(np.all(np.abs(got - mu) <= 2 * truth(case).unstable.epsilon))

    return all(itertools.starmap(fits, evidence.answers))


def suspects(evidence: Evidence[PCACase]) -> Iterator[str]:
    if evidence.failure.comparison is None:
        return
    wrong = evidence.failure.verdict == "wrong"
    if not wrong:  # in a narrow format, a slip below can pass for instability too
        yield from _instability(evidence)
    truth = functools.cache(lambda case: Truth(evidence.subject, case))
    # Every theory here would show on a small case, and each costs a decomposition to try.
    if len(evidence.failure.case.X) > _SMALL or evidence.explained_by():
        return
    with np.errstate(all="ignore"):
        if wrong and _never_centered(evidence, truth):
            yield "K is not centred"
        yield from evidence.undoings(dict([*_other_ways(truth), *_conventions(truth)]))
    yield from kernel_suspects(evidence)


def _instability(evidence: Evidence[PCACase]) -> Iterator[str]:
    case, outputs = evidence.answers[-1]
    truth = Truth(evidence.subject, case)
    last = outputs.get("eigenvalues", outputs.get("scores", np.ones(1)))[..., -1]
    if case is evidence.failure.case and not last.any() and 0 < truth.mu[-1] < truth.mu[0] / 100:
        yield "a small component is set to 0, although the arithmetic resolves it"
