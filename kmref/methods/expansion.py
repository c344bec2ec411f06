"""f(z) = Σᵢ coefᵢ k(xᵢ, z): by the representer theorem, what every kernel method returns."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.products import product
from kmref.methods.training import Training
from kmref.runtime.arrays import frozen


@dataclass(frozen=True, eq=False)
class Expansion(Training):
    """A frozen kernel expansion. `coef` has one entry, or one row, for each row of X."""

    coef: F64 = field(repr=False)

    def __call__(self, Z: ArrayLike) -> F64:
        """f at each row of Z."""
        return product(self.kernel, self.points(Z), self.X, self.coef)


def expansion(data: Training, coef: F64) -> Expansion:
    """The expansion over the training points, with its own copy of `coef`."""
    return Expansion(data.kernel, data.X, data.columns, frozen(coef))


@dataclass(frozen=True, eq=False)
class Regression:
    """What every fit to numeric targets keeps: its function, and a copy of the targets."""

    function: Expansion
    y: F64 = field(repr=False)

    @property
    def kernel(self) -> Kernel:
        return self.function.kernel

    @property
    def X(self) -> F64:
        return self.function.X

    @property
    def coef(self) -> F64:
        return self.function.coef
