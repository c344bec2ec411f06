"""Suspects for the operation `svm`."""

from collections.abc import Callable

from kmref.checking.suspects.evidence import Outputs, changing
from kmref.operations.shared.machine_suspects import C_READINGS, Theories
from kmref.operations.svm.cases import SVMCase


def negated(case: SVMCase, outputs: Outputs) -> Outputs:
    return {name: -value for name, value in outputs.items()}


_UNDOINGS: dict[str, Callable[[SVMCase, Outputs], Outputs]] = {
    "coef is α, without the factor y": changing("coef", lambda c, o: o["coef"] * c.y),
    "every sign is reversed, as if −1 were the positive class": negated,
    "the signs follow the first label, as in libsvm's own model": lambda case, outputs: (
        outputs if case.y[0] > 0 else negated(case, outputs)
    ),
}

suspects = Theories[SVMCase]("decision", C_READINGS, _UNDOINGS, "y·α = 0")
