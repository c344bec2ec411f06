"""Angles and distances between feature vectors, from their inner products alone."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory


def normalize(K: ArrayLike, left: ArrayLike | None = None, right: ArrayLike | None = None) -> F64:
    """The cosine of the angle between each two feature vectors.

        k(x, z) / √(k(x, x) k(z, z))

    Args:
        K: k(X), of shape (n, n), or k(X, Z), of shape (n, m).
        left: `k.diag(X)`, of shape (n,), if K is k(X, Z).
        right: `k.diag(Z)`, of shape (m,), if K is k(X, Z).

    Returns:
        The cosines, in the shape of K. Equal points give exactly 1.

    Raises:
        ValueError: A diagonal entry is 0 or less, or K is not symmetric and has no diagonals given.

    Example:
        >>> kmref.normalize([[4.0, 3.0], [3.0, 9.0]])
        array([[1. , 0.5],
               [0.5, 1. ]])
    """
    values, a, b = _with_diagonals(K, left, right, zero=False)
    with np.errstate(over="ignore"):
        if not all(d.min(initial=1) > 1e-150 and d.max(initial=1) < 1e150 for d in (a, b)):
            p, q = np.frexp(a)[1] // 2, np.frexp(b)[1] // 2
            values, a, b = (
                np.ldexp(values, -p[:, None] - q),
                np.ldexp(a, -2 * p),
                np.ldexp(b, -2 * q),
            )
        # One root of the product, because √(d·d) is exactly d: no cosine then rounds past 1.
        norms = np.outer(a, b)
        cosines: F64 = np.divide(values, np.sqrt(norms, out=norms), out=norms)
    if not validation.all_finite(cosines):
        raise PrecisionError("a cosine overflows float64, so K is not a Gram matrix")
    return cosines


def feature_distances(
    K: ArrayLike, left: ArrayLike | None = None, right: ArrayLike | None = None
) -> F64:
    """The distance between each two feature vectors.

        ‖φ(x) − φ(z)‖ = √(k(x, x) − 2k(x, z) + k(z, z))

    Rounding in K hides any distance under about 1e-8 times the length of the feature vectors.

    Args:
        K: k(X), of shape (n, n), or k(X, Z), of shape (n, m).
        left: `k.diag(X)`, of shape (n,), if K is k(X, Z).
        right: `k.diag(Z)`, of shape (m,), if K is k(X, Z).

    Returns:
        The distances, in the shape of K. A square that only rounding made negative gives 0.

    Raises:
        ValueError: Any other square is negative, or K is not symmetric and has no diagonals given.

    Example:
        >>> kmref.feature_distances(kmref.Linear()([[0.0, 0.0], [3.0, 4.0]]))
        array([[0., 5.],
               [5., 0.]])
    """
    values, a, b = _with_diagonals(K, left, right, zero=True)
    error, unit = matrices.EntryError.of(K if left is None else [K, left, right]), 1.0
    if values.size and max(matrices.largest(values), a.max(), b.max()) > 1e307:
        values, a, b, unit = values / 16, a / 16, b / 16, 4.0
    # For close points each difference is exact.
    squares = (a[:, None] - values) + (b - values)
    if squares.min(initial=0) < 0:
        beyond = squares < -2 * (error.relative * (a[:, None] + b) + 2 * error.absolute)
        if beyond.any():
            i, j = np.argwhere(beyond)[0]
            raise ValueError(
                f"K is not a Gram matrix: entry [{i}, {j}] gives the squared distance "
                f"{float(squares[i, j]) * unit**2:.3g}, which rounding does not explain"
            )
        np.maximum(squares, 0, out=squares)
    distances: F64 = np.multiply(np.sqrt(squares, out=squares), unit, out=squares)
    return distances


def _with_diagonals(
    K: ArrayLike, left: ArrayLike | None, right: ArrayLike | None, *, zero: bool
) -> tuple[F64, F64, F64]:
    values = matrices.matrix(K)
    require_memory(2 * values.nbytes, f"a matrix of shape {values.shape}")
    if left is not None and right is not None:
        n, m = values.shape
        return values, _diagonal(left, n, "left", zero), _diagonal(right, m, "right", zero)
    if left is not None or right is not None or values.shape[0] != values.shape[1]:
        raise ValueError("K = k(X, Z) needs both left=k.diag(X) and right=k.diag(Z)")
    # A square cross matrix would give numbers, and wrong ones.
    values = matrices.symmetric(K, "for K = k(X, Z), pass left=k.diag(X) and right=k.diag(Z)")
    diagonal = _diagonal(values.diagonal(), len(values), "diag(K)", zero)
    return values, diagonal, diagonal


def _diagonal(value: ArrayLike, length: int, name: str, zero: bool) -> F64:
    squares = validation.real_array(value, name)
    if squares.shape != (length,):
        raise ValueError(f"{name} must have the shape {(length,)}, not {squares.shape}")
    if (bad := np.flatnonzero(squares < 0 if zero else squares <= 0)).size:
        cause = "a squared length cannot be negative" if squares[bad[0]] else "0 has no direction"
        raise ValueError(f"{name}[{bad[0]}] is {squares[bad[0]]}, and {cause}")
    return squares
