"""The law of a Gram matrix times a vector."""

from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.laws import Comparison, Subject, law
from kmref.operations.matvec.cases import LARGE, SMALL, MatvecCase
from kmref.operations.shared.reference import Reference


@law("matvec.value", "product[i] = Σⱼ k(x_i, z_j) v_j", SMALL, large=LARGE, rounds=4)
def value(subject: Subject, case: MatvecCase) -> Iterator[Comparison]:
    got, kernel, X = subject(case)["product"], case.kernel, case.X
    used = case.v != 0  # adding a zero rounds nothing
    Z, v = case.Z[used], case.v[used]
    if not used.any():
        yield Comparison("product", got, 0.0, subject.rounding.tiny)
        return
    K = Reference(subject, kernel, X, Z)
    # Code with explicit features adds over the points first, so its terms do not cancel in k.
    by_features = kernel.feature_dimension(1) < np.inf
    terms = np.abs(kernel(np.abs(X), np.abs(Z)) if by_features else K.values) @ np.abs(v)
    norms = np.sqrt(kernel.diag(X)) * (np.sqrt(kernel.diag(Z)) @ np.abs(v))
    logarithms = np.abs(np.log(np.abs(v))).max()  # what a sum by logsumexp loses

    def bound(B: F64, sizes: F64, rounding: Rounding) -> F64:
        summing = rounding.summing(len(v)) * sizes + len(v) * rounding.tiny
        return np.asarray(B @ np.abs(v) + summing + subject.tolerance * norms)

    yield Comparison(
        "product",
        got,
        (K.values * v).sum(axis=1),
        bound(K.bound, terms, subject.rounding),
        lambda: bound(K.unstable_bound, norms * (1 + logarithms), subject.unstable),
    )
