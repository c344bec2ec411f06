"""The usual ways to get attention wrong."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref.checking.suspects.evidence import Evidence
from kmref.operations.attention.cases import AttentionCase
from kmref.operations.attention.laws import Softmax

_SCALES: dict[str, Callable[[float, int], float]] = {
    "the scale is not applied": lambda s, d: 1.0,
    "1/√d is used in place of the given scale": lambda s, d: 1 / math.sqrt(d),
    "the logits are divided by √d as well as scaled": lambda s, d: s / math.sqrt(d),
    "the logits are divided by the scale": lambda s, d: 1 / s,
    "the scale is applied twice, as to both Q and K": lambda s, d: s * s,
    "the square root of the scale is applied only once": lambda s, d: math.sqrt(s),
    "2ˣ is used for eˣ without the factor log₂e": lambda s, d: s * math.log(2),
}


def _rescaled(rule: Callable[[float, int], float]) -> Callable[[AttentionCase], AttentionCase]:
    return lambda case: replace(case, scale=rule(case.scale, case.Q.shape[1]))


def suspects(evidence: Evidence[AttentionCase]) -> Iterator[str]:
    for cause, rule in _SCALES.items():
        if evidence.explained_by(_rescaled(rule)):
            yield cause
    failure, case = evidence.failure, evidence.failure.case
    if case.causal and evidence.explained_by(lambda case: replace(case, causal=False)):
        yield "causal is ignored"
    if failure.law is not evidence.law:
        yield "a future token reaches earlier outputs, as through a shift taken before the mask"
        return
    peak = np.abs(Softmax(case).logits.max(axis=1)).max()
    mild = peak > 8 and evidence.passes(replace(case, scale=case.scale / float(peak)))
    if case.causal and evidence.passes(replace(case, causal=False)):
        yield (
            "the mask fails at large logits; use −inf, and take the maximum after masking"
            if mild
            else "the causal mask; query i must see keys 0 to i, and only those"
        )
    if mild and failure.kind == "not finite":
        yield "exp overflows or underflows; subtract each row's own maximum first"
    if mild and failure.kind == "value":
        yield "it is right at small logits; look for a clamp, an epsilon or a poor shift"
    if failure.kind == "value" and (m := len(case.K)) > 8 and not case.causal:
        few = replace(case, K=case.K[-8:], V=case.V[-8:])
        if evidence.passes(few):
            yield f"it is right on 8 keys but not on {m}; look at how blocks are padded and joined"
