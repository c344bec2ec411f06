"""Suspects for the diagonal of a Gram matrix."""

from collections.abc import Iterator

import numpy as np

from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects


def suspects(evidence: Evidence) -> Iterator[str]:
    if evidence.failure.fault is not None:
        return
    if all(np.all(outputs["diagonal"] == 1) for _, outputs in evidence.answers):
        yield "the diagonal is taken to be 1, which holds for stationary kernels only"
    yield from kernel_suspects(evidence)
    got, true, _ = evidence.failure.entry()
    if evidence.explained_by(
        undo=lambda _, outputs: {"diagonal": outputs["diagonal"] - got + true}
    ):
        yield f"{got - true:.2g} is added to the diagonal"
