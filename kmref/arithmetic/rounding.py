"""Models of how someone else's code rounds."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from kmref.runtime.arrays import F64, UNIT_ROUNDOFF


class Tier(Enum):
    """How much error is put down to rounding."""

    FORWARD = "each step rounds once, and the inputs are exact"
    BACKWARD = "the inputs round too, as when they are divided by the lengthscale first"
    UNSTABLE = "the formula may also be rearranged so that it cancels"


@dataclass(frozen=True)
class Rounding:
    """A floating-point format and a tier. The default describes kmref's own float64."""

    u: float = UNIT_ROUNDOFF
    u_sum: float = UNIT_ROUNDOFF  # the unit roundoff of the accumulator
    tiny: float = 2.0**-1022  # the smallest normal number; anything below may flush to 0
    tier: Tier = Tier.FORWARD
    floors: bool = True  # whether the unstable tier lets each kernel value have a negligible error

    def summing(self, terms: int) -> float:
        """The relative error of a sum of products, in any order, with its scaling."""
        return terms * self.u_sum + 6 * self.u

    def stored(self, parameter: F64 | float) -> F64:
        """The error of a parameter that is kept as its logarithm, as in most GP libraries."""
        size = np.abs(parameter)
        roundings = 0.0 if self.tier is Tier.FORWARD else np.abs(np.log(np.where(size, size, 1)))
        return np.asarray(roundings * self.u_sum * size)

    @property
    def negligible(self) -> float:
        """An error that is no more than this share of its output's scale is never called wrong."""
        return self.u + 3 * self.u_sum + 256 * UNIT_ROUNDOFF


# SciPy's default `eigh` (MRRR) does not orthogonalise the vectors of eigenvalues a relative 1e-3
# apart, or 3e-3 in float32. From three rows on they can be off by 5,000u, or 1,300u in float32.
_EIGENVECTORS = {Tier.FORWARD: 0, Tier.BACKWARD: 1024, Tier.UNSTABLE: 4096}


def eigenvector_error(rounding: Rounding, n: int) -> float:
    """What an eigensolver may lose on n rows however few, relative to the matrix. Calibrated."""
    roundings = _EIGENVECTORS[rounding.tier] * (4 if rounding.u_sum == UNIT_ROUNDOFF else 1)
    return roundings * rounding.u_sum if n > 2 else 0.0


def solver_error(rounding: Rounding, n: int, *, by_eigenvectors: bool = True) -> float:
    """The backward error of a stable solver on n rows, relative to the matrix. It is calibrated."""
    factorising = 4 * min(n, 64) * rounding.u_sum + eigenvector_error(rounding, n) * by_eigenvectors
    # Errors in a long sum mostly cancel; n is what they come to if they all line up.
    return max(factorising, n * rounding.u_sum) + 16 * rounding.u
