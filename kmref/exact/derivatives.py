"""Correctly rounded derivatives of a kernel by its points."""

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.methods.input_derivatives import derivative


def input_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """`kmref.input_gradient`, with each entry the double nearest to ∂k(xᵢ, zⱼ)/∂xₐ."""
    return derivative(kernel, X, Z, 1, exact=True)[:, :, 0]


def input_hessian(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """`kmref.input_hessian`, with each entry the double nearest to ∂²k(xᵢ, zⱼ)/∂xₐ∂z_b."""
    return derivative(kernel, X, Z, 2, exact=True)
