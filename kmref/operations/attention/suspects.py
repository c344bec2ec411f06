"""The usual ways to get attention wrong. Each also serves its backward pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from kmref.cases.editing import unstacked
from kmref.checking.judging import judge
from kmref.checking.suspects.evidence import Evidence
from kmref.methods.tokens import reach
from kmref.operations.attention.inputs import AttentionCase
from kmref.operations.attention.truth import Softmax

A = TypeVar("A", bound=AttentionCase)

_SCALES: dict[str, Callable[[float, int], float]] = {
    "the scale is not applied": lambda s, d: 1.0,
    "1/√d is used in place of the given scale": lambda s, d: 1 / math.sqrt(d),
    "the logits are divided by √d as well as scaled": lambda s, d: s / math.sqrt(d),
    "the logits are divided by the scale": lambda s, d: 1 / s,
    "the scale is applied twice, as to both Q and K": lambda s, d: s * s,
    "the square root of the scale is applied only once": lambda s, d: math.sqrt(s),
    "2ˣ is used for eˣ without the factor log₂e": lambda s, d: s * math.log(2),
}
_MASKS: dict[str, Callable[[AttentionCase], dict[str, object]]] = {
    "the mask is ignored": lambda case: {"mask": None},
    "the mask is inverted; True must attend": lambda case: {"mask": ~case["mask"]},
    "causal is ignored when there is a mask": lambda case: {"causal": False},
    "the mask is ignored when causal": lambda case: {"mask": None} if case.causal else {},
    "the first head's mask is used for all": lambda case: {"mask": _first(case, (0, 0))},
    "the first sequence's mask is used for all": lambda case: {"mask": _first(case, (0,))},
}


def _first(case: AttentionCase, at: tuple[int, ...]) -> object:
    return np.broadcast_to(case["mask"][at if case.leading else ()], case["mask"].shape)


def _rescaled(rule: Callable[[float, int], float], case: A) -> A:
    return replace(case, scale=rule(case.scale, case.Q.shape[-1]))


def _remasked(changes: Callable[[AttentionCase], dict[str, object]], case: A) -> A:
    return case.changed(**changes(case)) if case.named else case


def _shifted(shift: int, alignment: str | None, case: A) -> A:
    n, m = case.shape_of("mask")[-2:]
    triangle = np.tri(n, m, reach(n, m, case.causal, alignment) - 1 + shift, dtype=bool)
    mask = np.broadcast_to(triangle & case.named.get("mask", True), case.shape_of("mask"))
    return case.changed(causal=False, mask=mask) if case.causal else case


def _is_right(evidence: Evidence[A], case: A) -> bool:
    outcome = judge(evidence.law, evidence.subject, case)
    return bool(outcome.returned) and not outcome.failure


def _misreadings(evidence: Evidence[A]) -> Iterator[str]:
    """Other questions, to which every answer is right."""
    case, limits = evidence.failure.case, evidence.subject.limits
    yield from evidence.readings({k: partial(_rescaled, rule) for k, rule in _SCALES.items()})
    if case.causal and evidence.explained_by(lambda case: replace(case, causal=False)):
        yield "causal is ignored"
    if case.causal and case.Q.shape[-2] != case.K.shape[-2]:
        other = "first" if limits.alignment == "last" else "last"
        subject = replace(evidence.subject, limits=replace(limits, alignment=other, masks=True))
        if replace(evidence, subject=subject).explained_by():
            yield f"the causal mask is aligned to the {other} key, not to the {limits.alignment}"
    for shift, cause in ((1, "sees the next key too"), (-1, "does not see its own key")):
        subject = replace(evidence.subject, limits=replace(limits, masks=True))
        reading = partial(_shifted, shift, limits.alignment)
        if case.causal and replace(evidence, subject=subject).explained_by(reading):
            yield f"the causal mask is off by one: each query {cause}"
    if case.named:
        yield from evidence.readings({k: partial(_remasked, rule) for k, rule in _MASKS.items()})


def _blind_queries(evidence: Evidence[A], heads: list[Softmax]) -> Iterator[str]:
    """They are to blame if all is right once they see a key."""
    case = evidence.failure.case
    if not all(head.sees.all() for head in heads):
        mask = case.stacked(heads, lambda head: head.seen | ~head.sees)
        if _is_right(evidence, case.changed(mask=mask, causal=False)):
            yield "a query that sees no key must give 0, and pass no gradient on"


def suspects(evidence: Evidence[A]) -> Iterator[str]:
    failure, case = evidence.failure, evidence.failure.case
    if failure.comparison is not None:
        yield from _misreadings(evidence)
    if failure.law is not evidence.law:
        return
    heads = Softmax.of_each_head(evidence.subject, case)
    if len(heads) > 1 and all(_is_right(evidence, head) for head in unstacked(case)):
        yield "each head is right alone, so the heads are mixed up or share something"
    yield from _blind_queries(evidence, heads)
    peak = max(float(head.peak.max()) for head in heads)
    if peak < 8 or not _is_right(evidence, replace(case, scale=case.scale / peak)):
        return
    if (case.causal or case.named) and _is_right(evidence, case.changed(causal=False, mask=None)):
        yield "the mask fails at large logits; use −inf, and take the maximum after masking"
    elif failure.kind == "not finite" and peak > math.log(evidence.subject.precision.huge) - 8:
        yield "exp overflows or underflows; subtract each row's own maximum first"
