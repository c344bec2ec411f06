"""An assertion for single results, in place of `assert_allclose` and its guessed tolerances."""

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
    """Raise AssertionError unless every entry of K is kernel(X, Z), to within rounding.

    The allowance of each entry follows from the kernel, the points and `dtype`, which is that of
    K unless it is declared. The message is the report of `kmref.audit`, and an undecided audit
    fails too. A matrix of the wrong shape is a ValueError.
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
