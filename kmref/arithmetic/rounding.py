"""Models of how someone else's code rounds."""

from dataclasses import dataclass
from enum import Enum


class Tier(Enum):
    """How much error is put down to rounding."""

    FORWARD = "each step rounds once, and the inputs are exact"
    BACKWARD = "the inputs round too, as when they are divided by the lengthscale first"
    UNSTABLE = "the formula may also be rearranged so that it cancels"


@dataclass(frozen=True)
class Rounding:
    """A floating-point format and a tier. The default describes kmref's own float64."""

    u: float = 2.0**-53
    u_sum: float = 2.0**-53  # the unit roundoff of the accumulator
    tiny: float = 2.0**-1022  # the smallest normal number; anything below may flush to 0
    tier: Tier = Tier.FORWARD

    def summing(self, terms: int) -> float:
        """The relative error of a sum of products, in any order, with its scaling."""
        return terms * self.u_sum + 6 * self.u
