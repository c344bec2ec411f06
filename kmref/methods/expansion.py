"""f(z) = Σᵢ coefᵢ k(xᵢ, z): by the representer theorem, what every kernel method returns."""

from __future__ import annotations

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.products import product
from kmref.methods.record import record
from kmref.methods.training import Training
from kmref.runtime.arrays import frozen


@record("kernel", "X")
class Expansion(Training):
    """A weighted sum of kernels, with one entry or one row of `coef` for each row of X."""

    coef: F64

    def __call__(self, Z: ArrayLike) -> F64:
        """f(z) = Σᵢ coefᵢ k(xᵢ, z) at each row of Z."""
        return product(self.kernel, self.points(Z), self.X, self.coef)


def expansion(data: Training, coef: F64) -> Expansion:
    """The expansion over the training points, with its own copy of `coef`."""
    return Expansion(data.kernel, data.X, data.columns, frozen(coef))


@record("kernel", "X")
class Regression:
    """What every fit to numeric targets keeps: its function, and a copy of the targets."""

    function: Expansion
    y: F64

    @property
    def kernel(self) -> Kernel:
        """The kernel."""
        return self.function.kernel

    @property
    def X(self) -> F64:
        """A read-only copy of the training points, of shape (n, d)."""
        return self.function.X

    @property
    def coef(self) -> F64:
        """The coefficient a of each training point, in the shape of y."""
        return self.function.coef
