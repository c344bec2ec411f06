"""Suspects for the operation `input_derivatives`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.judging import Verdict
from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.gram.cases import GramCase
from kmref.operations.input_derivatives.reference import true_values
from kmref.runtime.arrays import Mask

# What the subject's output would be with the fault, from the case and the true output.
Theory = Callable[[GramCase, F64], F64]

_AT_ZERO = "automatic differentiation cannot pass the square root of a distance of 0"


def _equal(case: GramCase) -> Mask:
    X, Z = case.sets
    return np.asarray((X[:, None] == Z).all(axis=-1))


def _by_z(case: GramCase, G: F64) -> F64:
    return true_values(case.kernel, *case.sets[::-1], "gradient", exact=False).transpose(1, 0, 2)


def _zero_where_equal(case: GramCase, H: F64) -> F64:
    return np.where(_equal(case)[..., None, None], 0.0, H)


def _without_scaling(case: GramCase, values: F64) -> F64:
    """The derivative by x/ℓ and z/ℓ."""
    if (length := case.kernel.arguments.get("lengthscale")) is None:
        raise ValueError("no lengthscale")
    each = length * np.ones(values.shape[-1])
    return np.asarray(values * (each if values.ndim == 3 else np.outer(each, each)))


_THEORIES: dict[str, dict[str, Theory]] = {
    "gradient": {
        "the gradient is by z, not by x": _by_z,
        "the gradient has the wrong sign": lambda case, G: -G,
        "the gradient is left out: it is 0 everywhere": lambda case, G: 0 * G,
        "the gradient is by x/ℓ: the chain rule's 1/ℓ is missing": _without_scaling,
    },
    "hessian": {
        "the Hessian is left out: it is 0 everywhere": lambda case, H: 0 * H,
        f"the Hessian is 0 at x = z: {_AT_ZERO}": _zero_where_equal,
        "the Hessian has the wrong sign, as ∂²k/∂x∂x of a stationary kernel has": lambda case, H: (
            -H
        ),
        "the last two axes of the Hessian are swapped": lambda case, H: H.mT,
        "the Hessian is by x/ℓ and z/ℓ: the chain rule's 1/ℓ² is missing": _without_scaling,
        "the Hessian has only its entries a = b": lambda case, H: H * np.eye(H.shape[-1]),
    },
}


def _mended(output: str, theory: Theory, case: GramCase, got: F64) -> F64:
    """The output with the difference that the theory predicts taken out."""
    true = true_values(case.kernel, *case.sets, output, exact=False)
    return true + (got - theory(case, true))


def suspects(evidence: Evidence[GramCase]) -> Iterator[str]:
    failure = evidence.failure
    if failure.fault and failure.fault.entry and _equal(failure.case)[failure.fault.entry[1][:2]]:
        yield f"0/0 at x = z, where the derivative exists; {_AT_ZERO}"
    if failure.comparison is None:
        return
    if failure.verdict is Verdict.UNSTABLE:
        yield from cancellation(evidence)
        return
    name = failure.comparison.output
    yield from evidence.mendings({k: partial(_mended, name, v) for k, v in _THEORIES[name].items()})
    yield from kernel_suspects(evidence)
