"""Suspects for any operation that takes a kernel: the subject reads the kernel in another way."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from kmref.arithmetic import cosine, dot, l1dist, sqdist
from kmref.cases.case import C
from kmref.cases.families import FAMILIES, Family
from kmref.checking.suspects.evidence import Evidence
from kmref.kernels import Kernel
from kmref.kernels.formula import made
from kmref.kernels.scales import roles

# It raises ValueError for a kernel that cannot be misread in that way.
Misreading = Callable[[Kernel], Kernel]


def each(role: str, change: Callable[[float], float]) -> Misreading:
    """The kernel with every parameter changed that has this role in the formula, or this name."""

    def misread(kernel: Kernel) -> Kernel:
        values, found = kernel.parameters, roles(kernel)
        chosen = [k for k in values if role in found.get(k, k.rpartition(".")[2])]
        if not chosen:
            raise ValueError(f"no {role}")
        return kernel.with_parameters({name: change(values[name]) for name in chosen})

    return misread


def _scaled(factor: float) -> Misreading:
    return each("lengthscale", lambda length: length * factor)


def _without_order(kernel: Kernel) -> Kernel:
    if "nu" not in kernel.arguments:
        raise ValueError("no order")
    return _scaled(math.sqrt(2 * kernel.arguments["nu"]))(kernel)


def _normalized(kernel: Kernel) -> Kernel:
    if kernel.is_stationary:
        raise ValueError("normalising would only rescale it")
    return kernel.normalized()


def _taken_for(other: Family) -> Misreading:
    """The kernel of another family that has the same free parameters."""

    def misread(kernel: Kernel) -> Kernel:
        fields = {k: v for k, v in kernel.arguments.items() if kernel.declarations[k].free}
        if (fields := fields | dict(other.given)).keys() != other.example.arguments.keys():
            raise ValueError("it has other parameters")
        return made(other.kind, fields)

    return misread


# What it means if the kernel has the first primitive, and was taken for one that has the second.
_SWAPS = {
    (l1dist, sqdist): ": the Euclidean (L2) distance where L1 belongs",
    (sqdist, l1dist): ": the L1 distance where the Euclidean (L2) belongs",
    (cosine, dot): ": the rows are not normalised",
}
_MISREADINGS: dict[str, Misreading] = {
    "the lengthscale is rescaled by 1/√2, as in exp(−r²) for exp(−r²/2)": _scaled(math.sqrt(0.5)),
    "the lengthscale is rescaled by √2: a factor of 2 too many in a denominator": _scaled(2**0.5),
    "the lengthscale is rescaled by 2": _scaled(2),
    "the lengthscale is rescaled by 1/2": _scaled(0.5),
    "the lengthscale is not squared: ℓ stands where ℓ² belongs": each("lengthscale", math.sqrt),
    "the lengthscale is squared once too often": each("lengthscale", lambda length: length**2),
    "the lengthscale multiplies where it should divide": each("lengthscale", lambda x: 1 / x),
    "the lengthscale is ignored": each("lengthscale", lambda length: 1.0),
    "γ and the lengthscale are confused: ℓ is used as γ": each(
        "lengthscale", lambda length: math.sqrt(0.5 / length)
    ),
    "the lengthscale is rescaled by √(2ν): that factor of the distance is missing": _without_order,
    "the period is halved: 2π where π belongs": each("period", lambda period: period / 2),
    "π is missing from the angle": each("period", lambda period: period * math.pi),
    "the period is ignored": each("period", lambda period: 1.0),
    "γ is ignored": each("gamma", lambda gamma: 1.0),
    "the offset c is squared": each("coef0", lambda offset: offset**2),
    "the offset c is ignored and taken as 1": each("coef0", lambda offset: 1.0),
    "the offset c is left out": each("coef0", lambda offset: 0.0),
    "the kernel is normalised unasked": _normalized,
    "the kernel's parameters are rounded to float32": lambda kernel: kernel.with_parameters(
        {name: float(np.float32(value)) for name, value in kernel.parameters.items()}
    ),
}


def read_as(misread: Misreading) -> Callable[[C], C]:
    return lambda case: case.changed(**{name: misread(k) for name, k in case.kernels.items()})


def kernel_suspects(evidence: Evidence[C]) -> Iterator[str]:
    if evidence.failure.verdict != "wrong":
        return
    yield from evidence.readings({k: read_as(misread) for k, misread in _MISREADINGS.items()})
    kernels = evidence.failure.case.kernels.values()
    for name, other in FAMILIES.items():
        if evidence.explained_by(read_as(_taken_for(other))):
            swaps = (
                text
                for (true, used), text in _SWAPS.items()
                if other.example.uses(used) and any(kernel.uses(true) for kernel in kernels)
            )
            yield f"it computes the {name} kernel{next(swaps, '')}"
