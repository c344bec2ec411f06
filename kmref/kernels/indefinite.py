"""Kernels whose Gram matrices need not be positive semidefinite."""

from __future__ import annotations

from dataclasses import dataclass

from kmref.arithmetic import R, dist, dot, log, sqdist, sqrt, tanh, where
from kmref.kernels.kernel import OnRequest
from kmref.kernels.parameters import parameter, required


@dataclass(frozen=True)
class Sigmoid(OnRequest, definite=False):
    """The hyperbolic tangent of the dot product. It is indefinite, so every fit refuses it.

        k(x, z) = tanh(γ x·z + c)

    Args:
        gamma: γ > 0.
        coef0: c, of either sign.

    Example:
        >>> kmref.psd_test(kmref.Sigmoid()([1.0, 2.0])).verdict
        'indefinite'
    """

    gamma: float = 1.0
    coef0: float = parameter(0.0, least=-1e300, usual=(0.5, 0.0, -0.7, 1.0, -2.0))

    @staticmethod
    def formula(x: R, z: R, gamma: R, coef0: R) -> R:
        return tanh(gamma * dot(x, z) + coef0)


@dataclass(frozen=True)
class Polyharmonic(OnRequest):
    """The kernel of splines. Order 2 is the thin-plate spline, and order 3 on a line the cubic.

        k(x, z) = −r,  r² log r,  r³,  −r⁴ log r  or  −r⁵  for order 1 to 5,  r = ‖x − z‖

    It is only conditionally definite: a fit raises `ValueError` without a trend of degree
    ⌊order/2⌋ or more. Orders 2 and 4 cross 0 at r = 1, where their error is that of r, about 1e-16,
    however small the value. `kmref.exact.gram` gives every digit there.

    Args:
        order: From 1 to 5.

    Example:
        >>> kmref.Polyharmonic(3)([0.0], [1.0, 2.0])
        array([[1., 8.]])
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
