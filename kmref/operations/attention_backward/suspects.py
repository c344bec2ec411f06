"""The usual ways to get the backward pass wrong, beyond those of the forward pass."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.operations.attention.suspects import suspects as of_the_forward_pass
from kmref.operations.attention_backward.cases import BackwardCase
from kmref.operations.attention_backward.laws import Backward

# What a faulty dL has beyond the true one, from W, dW and the mean Σ W∘dW of each row.
_SLIPS: dict[str, Callable[[F64, F64, F64], F64]] = {
    "the term Σ W∘dW is left out of the softmax's derivative": lambda W, dW, mean: W * mean,
    "only the diagonal W(1 − W) of the softmax's Jacobian is used": (
        lambda W, dW, mean: W * (mean - W * dW)
    ),
}


def suspects(evidence: Evidence[BackwardCase]) -> Iterator[str]:
    def rescaled(names: list[str], power: int, case: BackwardCase, outputs: Outputs) -> Outputs:
        return {k: A * case.scale ** (power * (k in names)) for k, A in outputs.items()}

    def mended(slip: Callable[..., F64], case: BackwardCase, outputs: Outputs) -> Outputs:
        heads = Backward.of_each_head(evidence.subject, case)
        W, dW = (
            case.stacked(heads, lambda h: h.forward.weights * h.forward.sees),
            case.dO @ case.V.mT,
        )
        extra = case.scale * slip(W, dW, np.vecdot(W, dW)[..., None])
        errors = {"dQ": extra @ case.K, "dK": extra.mT @ case.Q}
        return {name: A - errors.get(name, 0.0) for name, A in outputs.items()}

    returned = {name for _, outputs in evidence.answers for name in outputs}
    for names in (["dQ"], ["dK"], ["dQ", "dK"], ["dV"]) if evidence.failure.comparison else ():
        for power, verb in ((1, "left out of"), (-1, "applied once too often to")):
            undo = partial(rescaled, names, power)
            if returned >= set(names) and evidence.explained_by(undo=undo):
                yield f"the scale is {verb} {' and '.join(names)}"
    yield from evidence.undoings({cause: partial(mended, slip) for cause, slip in _SLIPS.items()})
    yield from of_the_forward_pass(evidence)
