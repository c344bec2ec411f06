"""What a law is written with: three assertions, and the rounding errors that they may allow."""

from __future__ import annotations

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
    """Say whether a law can be asked of a kernel at these points, for Hypothesis's `assume`.

    Args:
        kernel: Any kernel.
        X: The points, of shape (n, d).

    Returns:
        True if the kernel is defined at the points, and none of its parts overflows there.

    Example:
        >>> k = kmref.ExpDot()
        >>> kmref.testing.in_range(k, [[1.0]]), kmref.testing.in_range(k, [[100.0]])
        (True, False)
    """
    return OWN_SCOPE.fits(kernel, validation.points(X))


def rounding_of(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """Bound how far each entry of `kernel(X, Z)` may be from the truth, in float64.

    The bound follows the kernel's own formula step by step, so it suits any scale of input. Give
    it to an assertion as `within=`.

    Args:
        kernel: Any kernel.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.

    Returns:
        The bounds, of shape (n, m).

    Example:
        >>> k, X = kmref.RBF(), [[0.0], [1.0]]
        >>> bound = kmref.testing.rounding_of(k, X)
        >>> kmref.testing.assert_close(k(X), kmref.exact.gram(k, X), within=bound)
        >>> bool(bound.max() < 1e-14)
        True
    """
    return matrix_bound(kernel, *kernel.point_pair(X, Z))


def rounding_of_solve(kernel: Kernel, X: ArrayLike, ridge: ArrayLike = 0.0) -> F64:
    """Bound the change of A = K + λI for which a sound solve with A is exact.

        E[i, j] = rounding_of(kernel, X)[i, j] + 4(n + 4)u·√(AᵢᵢAⱼⱼ),  so  |Aa − y| ≤ E|a|

    Cholesky's method needs (3n + 1)u·√(AᵢᵢAⱼⱼ) (Higham, Accuracy and Stability, theorem 10.4).
    E adds the kernel's rounding, and room for one product with A.

    Args:
        kernel: A positive semidefinite kernel.
        X: The points, of shape (n, d).
        ridge: λ: a number, or a vector of shape (n,).

    Returns:
        E, of shape (n, n).

    Example:
        >>> k, X, y = kmref.RBF(), [[0.0], [1.0]], [1.0, 2.0]
        >>> a = kmref.fit_ridge(k, X, y, ridge=0.1).coef
        >>> E = kmref.testing.rounding_of_solve(k, X, 0.1)
        >>> kmref.testing.assert_close(k(X) @ a + 0.1 * a, y, within=E @ abs(a))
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
    """Assert that two arrays agree, each entry to within its own allowance.

        |got − true| ≤ within

    Args:
        got: An array or a number.
        true: An array of the same shape, or a number.
        within: The error allowed, which broadcasts with both. 0 asks for equality.

    Raises:
        AssertionError: If an entry is beyond it or is NaN, or the shapes differ.
        ValueError: If `within` is negative or NaN.

    Example:
        >>> kmref.testing.assert_close([1.0, 2.5], [1.0, 2.0], within=0.1)
        Traceback (most recent call last):
        AssertionError: 2.5 = 2.0 fails at [1], the worst of 1, by 0.5, where 0.1 is allowed
    """
    __tracebackhide__ = True
    _compare(got, "=", true, within)


def assert_at_most(smaller: ArrayLike, larger: ArrayLike, *, within: ArrayLike = 0.0) -> None:
    """Assert an inequality between two arrays, entry by entry.

        smaller ≤ larger + within

    Args:
        smaller: An array or a number.
        larger: An array of the same shape, or a number.
        within: The excess allowed, which broadcasts with both.

    Raises:
        AssertionError: If an entry is beyond it or is NaN, or the shapes differ.
        ValueError: If `within` is negative or NaN.

    Example:
        >>> kmref.testing.assert_at_most(kmref.RBF()([[0.0], [1.0]]), 1.0)
    """
    __tracebackhide__ = True
    _compare(smaller, "≤", larger, within)


def assert_psd(K: ArrayLike, *, within: ArrayLike) -> None:
    """Assert that a matrix is symmetric and positive semidefinite, but for errors in its entries.

        |K − Kᵀ| ≤ within + withinᵀ,  and  wᵀKw ≥ −|w|ᵀ·within·|w|

    Even a correctly rounded Gram matrix can have a negative eigenvalue, so no fixed floor would do.
    w is the lowest eigenvector of K, once its rows and columns are brought to one size.

    Args:
        K: The matrix, of shape (n, n).
        within: The error that each entry may have, such as `rounding_of(kernel, X)`, or a number.

    Raises:
        AssertionError: If it is not. The message has the entry, or the vector w.

    Example:
        >>> k, X = kmref.RBF(), [[0.0], [1e-9], [2e-9]]
        >>> kmref.testing.assert_psd(k(X), within=kmref.testing.rounding_of(k, X))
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
