"""The law of a kernel's derivatives by its points."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.operations.gram.cases import GramCase
from kmref.operations.input_derivatives.cases import LARGE, SMALL, valid
from kmref.operations.input_derivatives.reference import ORDERS, DerivativeReference
from kmref.operations.shared.reference import entry_difficulty
from kmref.runtime.errors import PrecisionError


@law(
    "input_derivatives.value",
    "gradient[i, j, a] = ∂k(x_i, z_j)/∂x_a, and hessian[i, j, a, b] = ∂²k(x_i, z_j)/∂x_a∂z_b",
    SMALL,
    large=LARGE,
    rounds=4,
    examples=30,
)
def value(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    """The subject is not asked for a derivative that does not exist."""
    for name, got in (subject(case) if valid(case) else {}).items():
        true = DerivativeReference(subject, case.kernel, *case.sets, name)
        wider = partial(getattr, true, "unstable_bound")
        yield Comparison(name, got, true.values, true.bound, wider)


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
