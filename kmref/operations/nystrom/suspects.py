"""Suspects for a Nyström approximation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.nystrom.cases import NystromCase

Inverse = Callable[[F64], F64]

_WRONG_INVERSES: dict[str, Inverse] = {
    "k(S, S)^(−1/2) stands where the inverse belongs": lambda values: values**-0.5,
    "the inverse of k(S, S) is applied twice": lambda values: values**-2.0,
    "k(S, S) is not inverted": lambda values: values,
    "the inverse of k(S, S) is left out": np.ones_like,
}


def suspects(evidence: Evidence[NystromCase]) -> Iterator[str]:
    if evidence.failure.fault is not None or not evidence.answers:
        return
    if evidence.failure.verdict == "unstable":
        yield from cancellation(evidence)
        return
    yield from kernel_suspects(evidence)
    with np.errstate(all="ignore"):
        yield from (text for text, inverse in _WRONG_INVERSES.items() if _fits(evidence, inverse))
        yield from _jitter(evidence)
        if _is_truncated(evidence):
            yield "small eigenvalues of k(S, S) are cut off, far above rounding"


def _through(case: NystromCase, inverse: Inverse) -> F64:
    """k(X, S) f(k(S, S)) k(S, X), for a function f of the eigenvalues."""
    values, vectors = np.linalg.eigh(case.kernel(case.landmarks))
    projected = case.kernel(case.X, case.landmarks) @ vectors
    return np.asarray(projected * inverse(values) @ projected.T)


def _fits(evidence: Evidence[NystromCase], inverse: Inverse) -> bool:
    """Whether the model leaves a hundredth of the error, or else rounding, on every answer."""
    for case, outputs in evidence.answers:
        got = outputs["approximation"]
        misfit, error = (np.abs(got - _through(case, f)).max() for f in (inverse, np.reciprocal))
        rounding = 1e4 * evidence.subject.rounding.u * np.abs(got).max()
        if not misfit <= error / 100 + rounding * (case is not evidence.failure.case):
            return False
    return True


def _jitter(evidence: Evidence[NystromCase]) -> Iterator[str]:
    """With one point as its own landmark, jitter ε gives k²/(k + ε)."""
    case = evidence.answers[0][0]
    point = case.landmarks[:1]
    if answer := evidence.ask(replace(case, X=point, landmarks=point)):
        k = case.kernel(point)[0, 0]
        jitter = k * (k / answer["approximation"][0, 0] - 1)
        if jitter > 0 and _fits(evidence, lambda values: 1 / (values + jitter)):
            yield f"{jitter:.2g} is added to the diagonal of k(S, S)"


def _is_truncated(evidence: Evidence[NystromCase]) -> bool:
    """Whether the failing answer is that of the leading eigenvalues alone.

    To leave out the second of two close landmarks gives much the same, but depends on their order.
    """
    case, outputs = evidence.answers[-1]
    m, got = len(case.landmarks), outputs["approximation"]
    turned = evidence.ask(replace(case, landmarks=case.landmarks[::-1]))
    error = np.abs(got - _through(case, np.reciprocal)).max()
    if turned is None or not np.abs(turned["approximation"] - got).max() <= error / 1e4:
        return False
    last = replace(evidence, answers=[(case, outputs)])
    keeps = (np.arange(m) >= dropped for dropped in range(1, min(m, 8)))
    return any(_fits(last, partial(np.divide, keep)) for keep in keeps)
