"""Derivatives of a kernel by the logarithm of each parameter, from the kernel's own formula."""

import numpy as np

from kmref.arithmetic import F64, Dual
from kmref.kernels.formula import Formula


def dual_block(kernel: Formula, X: F64, Z: F64) -> Dual:
    """k(X, Z) for one tile, with derivatives numbered as in `kernel.parameters`.

    Call it, and read its derivatives, with NumPy's floating-point warnings off.
    """
    count = 0

    def lift(value: F64, free: bool) -> Dual:
        nonlocal count
        if not free:
            return Dual(value)
        count += value.size
        return Dual.parameter(np.asarray(value), count - value.size)

    return kernel.bind(lift)(Dual(X[:, None]), Dual(Z[None]))
