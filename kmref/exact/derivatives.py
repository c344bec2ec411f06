"""Correctly rounded derivatives of a kernel by its points."""

from __future__ import annotations

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.methods.input_derivatives import derivative


def input_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The derivatives of a kernel by its first point, each the double nearest to its true value.

        G[i, j, a] = ∂k(xᵢ, zⱼ)/∂xₐ,  of shape (n, m, d)

    `kernel`, `X`, `Z` and the refusals are as for `kmref.input_gradient`. Where a step of the
    formula has a kink, as at the edge of a compact kernel, the value is the limit of difference
    quotients, which is tested but not proved.

    Example:
        >>> kmref.exact.input_gradient(kmref.RBF(), [0.0], [1.0]).item()  # exp(−1/2)
        0.6065306597126334
    """
    return derivative(kernel, X, Z, 1, exact=True)[:, :, 0]


def input_hessian(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The mixed second derivatives of a kernel, each the double nearest to its true value.

        H[i, j, a, b] = ∂²k(xᵢ, zⱼ)/∂xₐ∂z_b,  of shape (n, m, d, d)

    `kernel`, `X`, `Z` and the refusals are as for `kmref.input_hessian`. At a kink the value is
    tested but not proved, as for `kmref.exact.input_gradient`.

    Example:
        >>> kmref.exact.input_hessian(kmref.Matern(nu=2.5), [0.5]).item() == 5 / 3
        True
    """
    return derivative(kernel, X, Z, 2, exact=True)
