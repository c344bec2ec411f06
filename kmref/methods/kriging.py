"""Kriging: f = a polynomial with unknown coefficients + GP(0, k), and y = f(X) + noise.

Its mean is also kernel ridge regression with the polynomial unpenalised, and without noise it is
interpolation by radial basis functions.
"""

from dataclasses import dataclass
from typing import Generic

from kmref.arithmetic import F64
from kmref.linalg import Gram, dot, log, pi
from kmref.linalg.bordered import Bordered
from kmref.linalg.matrices import N
from kmref.linalg.polynomials import Polynomials


@dataclass
class Kriging(Generic[N]):
    """With A = K + diag(noise), and the basis h of the trend in the rows of P = h(X):

    [A   P] [a]   [y]
    [Pᵀ  0] [b] = [0]

    So b = (PᵀA⁻¹P)⁻¹PᵀA⁻¹y, the generalised least-squares estimate, and a = A⁻¹(y − Pb).
    """

    k: Gram[N]
    X: F64
    y: N
    noise: N
    h: Polynomials

    def __post_init__(self) -> None:
        self.A: Bordered[N] = Bordered(self.k, self.X, self.noise, self.h)
        self.a: N = self.A.solve(self.y)
        self.b: N = self.A.multipliers(self.y, self.a)

    def trend(self, Z: F64) -> N:
        return self.h.at(self.k.array, Z) @ self.b

    def mean(self, Z: F64) -> N:
        """k*ᵀa + h(z)ᵀb, where k* = k(X, z)"""
        return self.k(Z, self.X) @ self.a + self.trend(Z)

    predict = mean

    def variance(self, Z: F64) -> N:
        """k(z, z) − k*ᵀA⁻¹k* + rᵀ(PᵀA⁻¹P)⁻¹r, where r = h(z) − PᵀA⁻¹k*"""
        return self.k.diag(Z) - self.A.explained_diagonal(Z)

    def covariance(self, Z: F64, W: F64) -> N:
        return self.k(Z, W) - self.A.explained(Z, W)

    def log_marginal_likelihood(self) -> N:
        """−½ yᵀa − ½ log det A − ½ log det PᵀA⁻¹P − ((n − p)/2) log 2π, for p monomials in P

        This is the restricted likelihood, (2.45) of Rasmussen and Williams.
        """
        free = len(self.X) - len(self.h)
        return -(dot(self.y, self.a) + self.A.log_determinant() + free * log(2 * pi(self.y))) / 2
