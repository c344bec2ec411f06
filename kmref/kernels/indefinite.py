"""Kernels whose Gram matrices need not be positive semidefinite."""

from dataclasses import dataclass

from kmref.arithmetic import R, dist, dot, log, sqdist, sqrt, tanh, where
from kmref.kernels.kernel import OnRequest
from kmref.kernels.parameters import parameter, required


@dataclass(frozen=True)
class Sigmoid(OnRequest, definite=False):
    """tanh(γ x·z + c), for γ > 0 and any c. It is indefinite, so no fit takes it."""

    gamma: float = 1.0
    coef0: float = parameter(0.0, least=-1e300, usual=(0.5, 0.0, -0.7, 1.0, -2.0))

    @staticmethod
    def formula(x: R, z: R, gamma: R, coef0: R) -> R:
        return tanh(gamma * dot(x, z) + coef0)


@dataclass(frozen=True)
class Polyharmonic(OnRequest, definite=False):
    """−r, r² log r, r³, −r⁴ log r or −r⁵ of r = ‖x − z‖, for an `order` from 1 to 5.

    It is conditionally definite: a fit needs a trend of degree ⌊order/2⌋ or more. Order 2 is the
    thin-plate spline.
    """

    order: int = required(least=1, most=5, usual=(2, 3, 1, 4, 5))

    @staticmethod
    def formula(x: R, z: R, order: int) -> R:
        s = sqdist(x, z, 1)
        if order % 2:
            size = dist(x, z, 1) if order == 1 else s ** (order // 2) * sqrt(s)
        else:
            size = where(s > 0, s ** (order // 2) * log(s) / 2, 0)
        return size if order in (2, 3) else 0 - size  # a plain minus would give −0

    def own_trend_degree(self) -> float:
        return self.order // 2
