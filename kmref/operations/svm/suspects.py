"""Suspects for the operation `svm`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from kmref.checking.suspects.evidence import DECLARE, Evidence, Outputs, changing
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.svm.cases import MANY_STEPS, SVMCase

_READINGS_OF_C: dict[str, Callable[[float, int], float]] = {
    "C is divided by n, as in the form for the mean loss": lambda C, n: C / n,
    "C is multiplied by n": lambda C, n: C * n,
    "C is doubled": lambda C, n: 2 * C,
    "C is halved, as if the objective had ‖w‖² without the ½": lambda C, n: C / 2,
    "1/C is used, as if C were a ridge": lambda C, n: 1 / C,
    "C is ignored and taken as 1": lambda C, n: 1.0,
}


def negated(case: SVMCase, outputs: Outputs) -> Outputs:
    return {name: -value for name, value in outputs.items()}


def _subtracted(case: SVMCase, outputs: Outputs) -> Outputs:
    """The bias has the wrong sign, and so has the bias inside the decision."""
    outputs = changing("decision", lambda _, o: o["decision"] - 2 * o["bias"])(case, outputs)
    return outputs | {"bias": -outputs["bias"]}


_UNDOINGS: dict[str, Callable[[SVMCase, Outputs], Outputs]] = {
    "the sign of the bias: it is added, where libsvm's rho is subtracted": changing(
        "bias", lambda _, o: -o["bias"]
    ),
    "the sign of the bias, in decision too": _subtracted,
    "decision subtracts the bias": changing("decision", lambda _, o: o["decision"] + 2 * o["bias"]),
    "decision leaves out the bias": changing("decision", lambda _, o: o["decision"] + o["bias"]),
    "coef is α, without the factor y": changing("coef", lambda c, o: o["coef"] * c.y),
    "every sign is reversed, as if −1 were the positive class": negated,
    "the signs follow the first label, as in libsvm's own model": lambda case, outputs: (
        outputs if case.y[0] > 0 else negated(case, outputs)
    ),
}


def _with_C(read: Callable[[float, int], float]) -> Callable[[SVMCase], SVMCase]:
    return lambda case: replace(case, C=read(case.C, len(case.y)))


def _with_tol(tol: float) -> Callable[[SVMCase], SVMCase]:
    return lambda case: replace(case, tol=max(tol, case.tol))


def suspects(evidence: Evidence[SVMCase]) -> Iterator[str]:
    if evidence.failure.comparison is None:
        return
    if (
        evidence.failure.case.regime == MANY_STEPS.name
    ):  # a slip of convention would have shown sooner
        if evidence.failure.comparison.label.endswith("margin"):
            yield "it is not optimal on a problem that takes many steps; look for a cap on them"
        return
    yield from (cause for cause, undo in _UNDOINGS.items() if evidence.explained_by(undo=undo))
    for cause, read in _READINGS_OF_C.items():
        if evidence.explained_by(_with_C(read)):
            yield cause
    if all("coef" in outputs for _, outputs in evidence.answers) and all(
        abs(outputs["coef"].sum()) > 1e-3 * abs(outputs["coef"]).max()
        for _, outputs in evidence.answers[:3]
    ):
        yield "y·α = 0 is not enforced, as if there were no bias or it were penalised"
    yield from kernel_suspects(evidence)
    # Where every α is at a bound, rounding K changes nothing, so float32 shows on too few cases
    # for the general suspects.
    if evidence.explained_by_format("float32"):
        yield f"the errors are no larger than with float32 inside, as in libsvm; {DECLARE}"
    # An error under 1e-5 is more likely float32's.
    power = next((p for p in (5, 4, 3) if evidence.explained_by(_with_tol(10.0**-p))), 5)
    if power < 5:
        yield f"it stops near 1e-{power} whatever tol is; if that is meant, declare a tolerance"
