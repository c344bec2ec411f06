"""Suspects for the operation `gradient`."""

from collections.abc import Callable, Iterator

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.judging import Verdict
from kmref.checking.suspects.cancellation import cancels_far_out
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.gradient.reference import GradientReference
from kmref.operations.gram.cases import GramCase

# The derivatives by log θ, from what the subject returned and from θ.
UNDOING: dict[str, Callable[[F64, F64], F64]] = {
    "the derivative is by the parameter, not by its logarithm; multiply it by the parameter": (
        lambda G, theta: G * theta
    ),
    "the derivative is multiplied by the parameter twice": lambda G, theta: G / theta,
    "the sign is reversed, as in a derivative by log(1/θ)": lambda G, theta: -G,
    "the derivative is halved, as in one by log θ²": lambda G, theta: 2 * G,
    "the derivative is doubled, as in one by log √θ": lambda G, theta: G / 2,
    "the derivative is by log γ, not by log ℓ": lambda G, theta: -2 * G,
}


def _explains(evidence: Evidence[GramCase], change: Callable[[GramCase, F64], F64]) -> bool:
    def undo(case: GramCase, outputs: Outputs) -> Outputs:
        return {"gradient": change(case, outputs["gradient"])}

    return evidence.explained_by(undo=undo)


def _undoing(text: str, only: str | None) -> Callable[[GramCase, F64], F64]:
    def change(case: GramCase, G: F64) -> F64:
        parameters = case.kernel.parameters
        theta = np.reshape(list(parameters.values()), (-1, 1, 1))
        chosen = np.reshape([only in (None, name) for name in parameters], (-1, 1, 1))
        with np.errstate(all="ignore"):
            return np.where(chosen & (theta != 0), UNDOING[text](G, theta), G)

    return change


def _by_name(case: GramCase, G: F64) -> F64:
    return G[np.argsort(np.argsort(list(case.kernel.parameters)))]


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
    for only in (None, name):
        for text in UNDOING:
            if _explains(evidence, _undoing(text, only)):
                yield text if only is None else f"for {only}, {text}"
    if _explains(evidence, _by_name):
        yield "the parameters are in alphabetical order, not in that of kernel.parameters"
    if _explains(evidence, lambda case, G: G[::-1]):
        yield "the parameters are in reverse order"
    yield from kernel_suspects(evidence)
    yield from _few_digits(evidence)
