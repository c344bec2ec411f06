"""Suspects for the operation `gradient`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C
from kmref.checking.judging import Verdict
from kmref.checking.suspects.cancellation import cancels_far_out
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.gradient.reference import GradientReference
from kmref.operations.gram.cases import GramCase

# The derivatives by log θ, from what the subject returned and from θ.
_UNDOING: dict[str, Callable[[F64, F64], F64]] = {
    "the derivative is by the parameter, not by its logarithm; multiply it by the parameter": (
        lambda G, theta: G * theta
    ),
    "the derivative is multiplied by the parameter twice": lambda G, theta: G / theta,
    "the sign is reversed, as in a derivative by log(1/θ)": lambda G, theta: -G,
    "the derivative is halved, as in one by log θ²": lambda G, theta: 2 * G,
    "the derivative is doubled, as in one by log √θ": lambda G, theta: G / 2,
    "the derivative is by log γ, not by log ℓ": lambda G, theta: -2 * G,
}


def chain_rule_slips(
    parameters: Callable[[C], Mapping[str, float]], failed: str
) -> dict[str, Callable[[C, F64], F64]]:
    """How to undo each slip in all the derivatives, and then in that by the `failed` parameter."""

    def undo(text: str, only: str | None, case: C, G: F64) -> F64:
        values, shape = parameters(case), (-1, *[1] * (G.ndim - 1))
        theta = np.reshape(list(values.values()), shape)
        chosen = np.reshape([only in (None, name) for name in values], shape)
        with np.errstate(all="ignore"):
            return np.where(chosen & (theta != 0), _UNDOING[text](G, theta), G)

    return {
        f"for {only}, {text}" if only else text: partial(undo, text, only)
        for only in (None, failed)
        for text in _UNDOING
    }


def _by_name(case: GramCase, G: F64) -> F64:
    return G[np.argsort(np.argsort(list(case.kernel.parameters)))]


_ORDERS: dict[str, Callable[[GramCase, F64], F64]] = {
    "the parameters are in alphabetical order, not in that of kernel.parameters": _by_name,
    "the parameters are in reverse order": lambda case, G: G[::-1],
}


def _few_digits(evidence: Evidence[GramCase]) -> Iterator[str]:
    """Every answer is nearly right, and a difference of close values has magnified its rounding."""
    subject, errors = evidence.subject, []
    for case, outputs in evidence.answers:
        kernel, (X, Z) = case.kernel, case.sets
        true = GradientReference(subject, kernel, X, Z).values
        size = max(np.abs(true).max(), np.abs(kernel(X, Z)).max(), subject.precision.tiny)
        errors.append(np.abs(outputs["gradient"] - true).max() / size)
    u, typical = subject.precision.u, np.median(errors)
    changes = (evidence.change_by_ulps(case, "gradient") for case in evidence.probes)
    if max(errors) < u**0.2 and typical > u**0.72 and any(each > u**0.85 for each in changes):
        yield f"only about {-np.log10(typical):.0f} digits are right, as with finite differences"


def suspects(evidence: Evidence[GramCase]) -> Iterator[str]:
    failure = evidence.failure
    if failure.comparison is None:
        return
    if failure.verdict is Verdict.UNSTABLE:
        if cancels_far_out(evidence):
            yield "the kernel's formula cancels; check its values with the operation gram"
        return
    name = list(failure.case.kernel.parameters)[failure.index[0]]
    yield from evidence.mendings(chain_rule_slips(lambda case: case.kernel.parameters, name))
    yield from evidence.mendings(_ORDERS)
    yield from kernel_suspects(evidence)
    yield from _few_digits(evidence)
