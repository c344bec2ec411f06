"""Laws of a kernel's derivatives by its points."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.operations.gram.cases import GramCase
from kmref.operations.input_derivatives.cases import LARGE, ONE_SET, SMALL, valid
from kmref.operations.input_derivatives.reference import ORDERS, DerivativeReference
from kmref.operations.shared.reference import Reference, entry_difficulty, positivity
from kmref.runtime.errors import PrecisionError


def _call(subject: Subject, case: GramCase) -> dict[str, tuple[F64, DerivativeReference]]:
    """Each output beside its truth. The subject is not asked for what does not exist."""
    return {
        name: (got, DerivativeReference(subject, case.kernel, *case.sets, name))
        for name, got in (subject(case) if valid(case) else {}).items()
    }


@law(
    "input_derivatives.value",
    "gradient[i, j, a] = ∂k(x_i, z_j)/∂x_a, and hessian[i, j, a, b] = ∂²k(x_i, z_j)/∂x_a∂z_b",
    SMALL,
    large=LARGE,
    rounds=4,
    examples=30,
)
def value(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    for name, (got, true) in _call(subject, case).items():
        yield Comparison(
            name, got, true.values, true.bound, partial(getattr, true, "unstable_bound")
        )


@law("input_derivatives.symmetry", "hessian[i, j, a, b] = hessian[j, i, b, a]", ONE_SET, examples=5)
def symmetry(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    if found := _call(subject, replace(case, Z=None)).get("hessian"):
        H, true = found

        def mirrored(entries: F64) -> F64:
            return entries.transpose(1, 0, 3, 2)

        def both(bound: F64) -> F64:
            return bound + mirrored(bound)

        yield Comparison(
            "hessian",
            H,
            mirrored(H),
            both(true.bound),
            lambda: both(true.unstable_bound),
            against="its mirror image",
        )


def _joint(K: F64, G: F64, H: F64) -> F64:
    """The covariance of f(xᵢ) for each point, and then of each ∂f(xᵢ)/∂xₐ."""
    cross = G.transpose(0, 2, 1).reshape(-1, len(K))
    return np.block([[K, cross.T], [cross, H.transpose(0, 2, 1, 3).reshape(len(cross), -1)]])


@law(
    "input_derivatives.psd",
    "the block matrix of values, gradients and Hessians is positive semidefinite",
    ONE_SET,
    examples=5,
)
def psd(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    """The values are the true ones, and so is the gradient if the subject gives none."""
    found = _call(subject, replace(case, Z=None)) if case.kernel.is_definite else {}
    if "hessian" not in found:
        return
    given = subject, case.kernel, case.X, case.X
    K, G, H = Reference(*given), DerivativeReference(*given, "gradient"), found["hessian"][1]
    M = _joint(K.values, found.get("gradient", [G.values])[0], found["hessian"][0])
    roots = np.sqrt(np.abs(np.diag(_joint(K.values, G.values, H.values))))
    units = np.outer(*[np.where(roots > 0, roots, 1)] * 2)  # values and slopes have their own
    if np.isfinite(M / units).all():
        bound = _joint(K.bound, G.bound, H.bound) / units
        least = positivity(
            "hessian",
            M / units,
            bound,
            lambda: _joint(K.unstable_bound, G.unstable_bound, H.unstable_bound) / units,
        )
        yield replace(least, label="wᵀ(block matrix, scaled to a unit diagonal)w")


def difficulty(subject: Subject, case: GramCase) -> Difficulty:
    """Rounding may put a pair on a kink, and the format may not hold a derivative."""
    try:
        each = [DerivativeReference(subject, case.kernel, *case.sets, name) for name in ORDERS]
        if not all(np.isfinite(true.bound).all() for true in each):
            return Difficulty.SINGULAR
    except PrecisionError:
        return Difficulty.SINGULAR
    if not all(np.isfinite(true.unstable_bound).all() for true in each):
        return Difficulty.DELICATE
    return entry_difficulty(case.kernel, *case.sets, subject.precision)
