"""Suspects for any operation that takes a kernel: the subject reads the kernel in another way."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Any

from kmref.cases.case import C
from kmref.checking.suspects.evidence import Evidence
from kmref.kernels import (
    RBF,
    CosineSimilarity,
    ExpDot,
    Kernel,
    Laplacian,
    Linear,
    Matern,
    Polynomial,
)

Misreading = Callable[[Any], Kernel]


def each(field: str, change: Callable[[float], float]) -> Misreading:
    """The kernel with every parameter of that name changed."""

    def misread(kernel: Kernel) -> Kernel:
        chosen = {k: v for k, v in kernel.parameters.items() if field in k.rpartition(".")[2]}
        if not chosen:
            raise ValueError(f"no {field}")
        return kernel.with_parameters({name: change(value) for name, value in chosen.items()})

    return misread


def _only(kind: type | UnionType, misread: Misreading) -> Misreading:
    def checked(kernel: Kernel) -> Kernel:
        if not isinstance(kernel, kind):
            raise ValueError("another kind of kernel")
        return misread(kernel)

    return checked


def _scaled(factor: float) -> Misreading:
    return each("lengthscale", lambda length: length * factor)


def _order(nu: float) -> Misreading:
    return _only(Matern, lambda kernel: dataclasses.replace(kernel, nu=nu))


_MISREADINGS: dict[str, Misreading] = {
    "the lengthscale is rescaled by 1/√2, as in exp(−r²) for exp(−r²/2)": _scaled(math.sqrt(0.5)),
    "the lengthscale is rescaled by √2: a factor of 2 too many in a denominator": _scaled(2**0.5),
    "the lengthscale is rescaled by 2": _scaled(2),
    "the lengthscale is rescaled by 1/2": _scaled(0.5),
    "the lengthscale is not squared: ℓ stands where ℓ² belongs": each("lengthscale", math.sqrt),
    "the lengthscale is squared once too often": each("lengthscale", lambda length: length**2),
    "the lengthscale multiplies where it should divide": each("lengthscale", lambda x: 1 / x),
    "the lengthscale is ignored": each("lengthscale", lambda length: 1.0),
    "γ and the lengthscale are confused: ℓ is used as γ": _only(
        RBF, lambda kernel: RBF.from_gamma(kernel.lengthscale)
    ),
    "the lengthscale is rescaled by √(2ν): that factor of the distance is missing": _only(
        Matern, lambda kernel: _scaled(math.sqrt(2 * kernel.nu))(kernel)
    ),
    "the Euclidean (L2) distance where L1 belongs": _only(
        Laplacian, lambda kernel: Matern(0.5, kernel.lengthscale)
    ),
    "the Matérn kernel of ν = 1/2": _order(0.5),
    "the Matérn kernel of ν = 3/2": _order(1.5),
    "the Matérn kernel of ν = 5/2": _order(2.5),
    "the period is halved: 2π where π belongs": each("period", lambda period: period / 2),
    "π is missing from the angle": each("period", lambda period: period * math.pi),
    "the period is ignored": each("period", lambda period: 1.0),
    "γ is ignored": each("gamma", lambda gamma: 1.0),
    "the offset c is squared": each("coef0", lambda offset: offset**2),
    "the offset c is ignored and taken as 1": each("coef0", lambda offset: 1.0),
    "the offset c is left out": each("coef0", lambda offset: 0.0),
    "the rows are not normalised": _only(CosineSimilarity, lambda kernel: Linear()),
    "the kernel is normalised unasked": _only(Linear | Polynomial | ExpDot, Kernel.normalized),
}


def read_as(misread: Misreading) -> Callable[[C], C]:
    return lambda case: case.changed(**{name: misread(k) for name, k in case.kernels.items()})


def kernel_suspects(evidence: Evidence[C]) -> Iterator[str]:
    if evidence.failure.verdict == "wrong":
        for text, misread in _MISREADINGS.items():
            if evidence.explained_by(read_as(misread)):
                yield text
