"""An assertion for single results, in place of `assert_allclose` and its guessed tolerances."""

from __future__ import annotations

from typing import Any

from kmref.auditing.api import audit
from kmref.kernels import Kernel


def assert_gram_close(
    K: Any,
    kernel: Kernel | str,
    X: Any,
    Z: Any = None,
    *,
    dtype: Any = None,
    internal_dtype: Any = None,
    jitter: float = 0.0,
    accuracy: float = 0.0,
) -> None:
    """Assert that K is `kernel(X, Z)` to within rounding, with no tolerance to choose.

    It takes the place of `assert_allclose`. The allowance of each entry follows from the kernel,
    the points and `dtype`, as in `kmref.audit`.

    Args:
        K: The matrix, of shape (n, m).
        kernel: The kernel, or its text.
        X: The points of its rows, of shape (n, d).
        Z: The points of its columns, of shape (m, d). By default they are X.
        dtype: The format that K was computed in. By default that of its array.
        internal_dtype: A narrower format that was used inside, such as "tf32".
        jitter: What was added to the diagonal of k(X), as documented.
        accuracy: If K is an approximation, the share of its scale to which it is promised.

    Raises:
        AssertionError: Unless the audit's verdict is right. The message is its report.
        ValueError: If the shapes do not fit.

    Example:
        >>> k, X = kmref.RBF(), np.array([[0.0], [1.0]])
        >>> kmref.testing.assert_gram_close(k(X).astype("float32"), k, X)
    """
    __tracebackhide__ = True
    audit(
        K,
        kernel,
        X,
        Z,
        dtype=dtype,
        internal_dtype=internal_dtype,
        jitter=jitter,
        accuracy=accuracy,
    ).require()
