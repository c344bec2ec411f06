"""Suspects for the operation `likelihood_gradient`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.judging import Verdict
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.methods.gp_gradient import NOISE
from kmref.operations.gradient.suspects import chain_rule_slips
from kmref.operations.likelihood_gradient.cases import LikelihoodCase
from kmref.operations.likelihood_gradient.laws import TrueGradient

# What the gradient would have been without the mistake.
Undo: TypeAlias = Callable[[TrueGradient, F64], F64]

_OF_THE_WHOLE: dict[str, Undo] = {
    "it is the gradient of the negative log likelihood": lambda t, got: -got,
    "the factor ½ is left out": lambda t, got: got / 2,
    "the likelihood is divided by n": lambda t, got: got * len(t.case.X),
    "the likelihood is negated and divided by n, as a loss": lambda t, got: -got * len(t.case.X),
    "the log determinant's term is left out": lambda t, got: got + t.by_determinant,
    "the log determinant's term has the wrong sign": lambda t, got: got + 2 * t.by_determinant,
    "the log determinant's term is halved": lambda t, got: got + t.by_determinant / 2,
    "the log determinant's term counts twice": lambda t, got: got - t.by_determinant,
    "the noise variance comes first, not last": lambda t, got: np.roll(got, -1),
}


def _parameters(case: LikelihoodCase) -> dict[str, float]:
    return case.kernel.parameters | {NOISE: case.noise_variance}


def suspects(evidence: Evidence[LikelihoodCase]) -> Iterator[str]:
    failure = evidence.failure
    if failure.comparison is None or failure.verdict is Verdict.UNSTABLE:
        return

    def mended(undo: Undo, case: LikelihoodCase, got: F64) -> F64:
        return undo(TrueGradient.of(evidence.subject, case), got)

    failed = list(_parameters(failure.case))[failure.index[0]]
    yield from evidence.mendings({k: partial(mended, undo) for k, undo in _OF_THE_WHOLE.items()})
    yield from evidence.mendings(chain_rule_slips(_parameters, failed))
    if evidence.explained_by(lambda case: replace(case, y=case.y - case.y.mean())):
        yield "the mean of y is subtracted unasked"
    yield from kernel_suspects(evidence)
    for jitter in () if evidence.subject.jitter else (1e-12, 1e-10, 1e-8, 1e-6, 1e-4):
        supposed = replace(evidence, subject=replace(evidence.subject, jitter=jitter))
        if supposed.explained_by(lambda case: case):
            yield f"{jitter:g} is added to the diagonal; if that is meant, declare it as the jitter"
