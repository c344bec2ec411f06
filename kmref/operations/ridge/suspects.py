"""Suspects for the operation `ridge`."""

import math
from collections.abc import Iterator

from kmref.checking.suspects.evidence import Evidence
from kmref.operations.shared.regression_suspects import Misreading, regression_suspects

_MISREADINGS: dict[str, Misreading] = {
    "λ is scaled by n: it solves K + nλI, the form for the mean loss": lambda v, n: v * n,
    "λ is divided by n": lambda v, n: v / n,
    "λ is doubled": lambda v, n: 2 * v,
    "λ is halved": lambda v, n: v / 2,
    "λ is squared, as if it were a standard deviation": lambda v, n: v * v,
    "the square root of λ is added, not λ": lambda v, n: math.sqrt(v),
    "1/λ is added, as if λ were the C of an SVM": lambda v, n: 1 / v if v else 0.0,
    "λ is ignored": lambda v, n: 0.0,
    "λ is ignored and taken as 1": lambda v, n: 1.0,
}


def suspects(evidence: Evidence) -> Iterator[str]:
    return regression_suspects(evidence, _MISREADINGS, "ridge", "prediction")
