"""What a law is written with: three assertions, and the rounding errors that they may allow."""

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.cases.scope import OWN_SCOPE
from kmref.kernels import Kernel
from kmref.kernels.bounds import matrix_bound
from kmref.runtime import validation
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.foreign import on_host

U = UNIT_ROUNDOFF  # 2⁻⁵³, the largest relative error of one rounding in float64


def in_range(kernel: Kernel, X: ArrayLike) -> bool:
    """Whether the kernel is defined at these points, and none of its parts overflows there."""
    return OWN_SCOPE.fits(kernel, validation.points(X))


def rounding_of(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """How far each entry of `kernel(X, Z)` may be from the truth, by the kernel's own formula."""
    return matrix_bound(kernel, *kernel.point_pair(X, Z))


def rounding_of_solve(kernel: Kernel, X: ArrayLike, ridge: ArrayLike = 0.0) -> F64:
    """E, such that a sound solve with A = K + ridge·I is exact for a matrix within E of A.

    Cholesky's method needs (3n + 1)u·√(AᵢᵢAⱼⱼ) (Higham, Accuracy and Stability, theorem 10.4).
    E adds the kernel's rounding, and room for one product with A. `ridge` may be a vector.
    """
    roots = np.sqrt(kernel.diag(X) + _doubles(ridge))
    E: F64 = rounding_of(kernel, X) + 4 * (len(roots) + 4) * U * np.outer(roots, roots)
    return E


def _compare(got: ArrayLike, relation: str, wanted: ArrayLike, within: ArrayLike) -> None:
    __tracebackhide__ = True
    left, right = _doubles(got), _doubles(wanted)
    if right.ndim and left.ndim and right.shape != left.shape:
        raise AssertionError(f"the shapes differ: {left.shape} and {right.shape}")
    left, right, allowed = np.broadcast_arrays(left, right, _doubles(within))
    if not np.all(allowed >= 0):
        raise ValueError(f"within must be 0 or more in every entry, not {allowed.min()}")
    with np.errstate(all="ignore"):
        excess = np.abs(left - right) if relation == "=" else left - right
        broken = ~(excess <= allowed)  # so that NaN breaks every law
        badness = np.where(broken, np.nan_to_num(excess / allowed, nan=np.inf), 0)
    if broken.any():
        worst = np.unravel_index(badness.argmax(), badness.shape)
        entry = f" at {[int(i) for i in worst]}, the worst of {broken.sum()}," if worst else ""
        raise AssertionError(
            f"{left[worst]} {relation} {right[worst]} fails{entry} by {excess[worst]:.2g},"
            f" where {allowed[worst]:.2g} is allowed"
        )


def assert_close(got: ArrayLike, true: ArrayLike, *, within: ArrayLike) -> None:
    """|got − true| ≤ within, entry by entry. `within=0` asks for equality."""
    __tracebackhide__ = True
    _compare(got, "=", true, within)


def assert_at_most(smaller: ArrayLike, larger: ArrayLike, *, within: ArrayLike = 0.0) -> None:
    """smaller ≤ larger + within, entry by entry."""
    __tracebackhide__ = True
    _compare(smaller, "≤", larger, within)


def assert_psd(K: ArrayLike, *, within: ArrayLike) -> None:
    """K is symmetric, and wᵀKw ≥ 0 for every w, but for errors of `within` in its entries.

    Even a correctly rounded Gram matrix can have a negative eigenvalue, so no fixed floor would do.
    """
    __tracebackhide__ = True
    matrix = _doubles(K)
    errors = np.broadcast_to(_doubles(within), matrix.shape)
    assert_close(matrix, matrix.T, within=errors + errors.T)
    # Balanced, so that large rows cannot hide a fault in small ones. An error as large as a
    # balanced entry can be already explains anything.
    sizes = np.sqrt(np.maximum(np.abs(matrix), np.abs(matrix.T)).max(axis=1))
    sizes[sizes == 0] = 1
    with np.errstate(over="ignore"):
        matrix, errors = (M / sizes[:, None] / sizes for M in (matrix, errors))
    errors = np.minimum(errors, 1) + (len(matrix) + 4) * U * np.abs(matrix)
    w = np.linalg.eigh(matrix + matrix.T)[1][:, 0]
    form, allowed = w @ matrix @ w, np.abs(w) @ errors @ np.abs(w)
    if form < -allowed:
        raise AssertionError(
            f"wᵀKw = {form:.2g} for w = {w / sizes}, where rounding explains {-allowed:.2g}"
        )


def _doubles(values: ArrayLike) -> F64:
    return np.asarray(on_host(values), dtype=np.float64)
