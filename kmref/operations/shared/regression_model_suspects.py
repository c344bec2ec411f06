"""Suspects for `ridge` and `gp` that compute another model: its trend, scaling or weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.editing import keeping
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.checking.suspects.weights import weight_suspects
from kmref.kernels.definiteness import TRENDS
from kmref.operations.shared.regression_cases import R
from kmref.operations.shared.regression_truth import VARIANCES, TrueFit


def _supposing(evidence: Evidence[R], **facts: str | None) -> Evidence[R]:
    subject = replace(evidence.subject, facts={**evidence.subject.facts, **facts})
    return replace(evidence, subject=subject)


def _fits(evidence: Evidence[R], **facts: str | None) -> bool:
    """Whether these facts make the answers right. One that they leave undecided is no evidence."""
    supposed = _supposing(evidence, **facts)
    plain = replace(supposed, answers=supposed.answers[: len(supposed.probes)])
    return plain.explained_by(lambda case: case) and supposed.explained_by(lambda case: case)


def _with_least_squares(evidence: Evidence[R], prediction: str) -> bool:
    """Whether the trend is fitted first, and a process of mean 0 to what it leaves."""

    def parts(case: R) -> tuple[F64, F64]:
        true = TrueFit.of(evidence.subject, case)
        b = np.linalg.lstsq(true.P, case.y[true.kept])[0]
        return case.y - true.basis_at(case.X, true.frame) @ b, true.h.T @ b

    def undo(case: R, outputs: Outputs) -> Outputs:
        return {name: outputs[name] - parts(case)[1] for name in outputs.keys() & {prediction}}

    plain = replace(_supposing(evidence, trend=None), answers=evidence.answers[:-2])
    return plain.explained_by(lambda case: replace(case, y=parts(case)[0]), undo)


def _wide_prior(evidence: Evidence[R], prediction: str) -> Iterator[str]:
    """From one point x, an estimated constant predicts y everywhere.

    A constant with the prior variance c falls short at z, by (A − k(z, x))/(A + c) of y, where
    A = k(x, x) + λ. Nothing cancels there, so each prediction gives c to several digits.
    """
    estimates: list[float] = []
    for case in (keeping(probe, "n", np.arange(1)) for probe in evidence.probes):
        if (got := (evidence.ask(case) or {}).get(prediction)) is None:
            return
        A = case.kernel.diag(case.X) + case.shift + evidence.subject.jitter
        shortfall = 1 - got.reshape(len(case.Z), -1) / case.y.ravel()
        estimates += ((A - case.kernel(case.Z, case.X)) / shortfall - A).ravel().tolist()
    c = float(np.median(estimates)) if len(estimates) > 2 else 0.0
    if 0 < c < np.inf and np.allclose(estimates, c, rtol=0.01, atol=0):
        yield f"the constant is not estimated, but has a wide prior: {c:.2g} is added to the kernel"


def model_suspects(evidence: Evidence[R], prediction: str) -> Iterator[str]:
    """`prediction` names the output that depends linearly on y."""
    assert evidence.failure.comparison is not None
    facts, failed = evidence.subject.facts, evidence.failure.comparison.output
    yield from weight_suspects(evidence)
    if replace(evidence, answers=evidence.answers[: len(evidence.probes)]).explained_by():
        return  # another model would show on plain cases
    for trend in (None, *TRENDS):
        if trend != facts.get("trend") and _fits(evidence, trend=trend):
            declare = f'a {trend} trend is estimated; if that is meant, declare trend="{trend}"'
            yield declare if trend else "no trend is estimated: the mean is taken to be 0"
    scaled = any(outputs.keys() - {prediction, "coef"} for _, outputs in evidence.answers)
    for form in ("population", "sample") if scaled else ():  # a mean alone shows no scale
        if form != facts.get("standardizes") and _fits(evidence, standardizes=form):
            yield f'y is standardised; if that is meant, declare standardizes="{form}"'
    if not facts.get("trend"):
        return
    if facts["trend"] == "constant":
        yield from _wide_prior(evidence, prediction)
    if failed in VARIANCES:
        cause = "the variance leaves out the uncertainty of the trend, as in simple kriging"
        yield from _supposing(evidence, trend=None).mendings({cause: lambda case, got: got})
    if failed == prediction and _with_least_squares(evidence, prediction):
        yield "the trend is fitted first by ordinary least squares, not by generalised"
