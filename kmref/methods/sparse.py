"""The sparse GP: k(X, X) gives way to Q = k(X, S) k(S, S)⁻¹ k(S, X), for inducing points S.

With k(S, S) = LLᵀ, a point has the coordinates v = L⁻¹k(S, x) and leaves out r = k(x, x) − vᵀv.
Then y ~ N(0, Q + diag(d)). Titsias's VFE takes the noise as d, and pays for r in its objective.
Snelson and Ghahramani's FITC adds r to the noise.
"""

from typing import Generic

import numpy as np

from kmref.arithmetic import F64
from kmref.linalg import Factor, Gram, I, M, cholesky, dot, log, pi, sqrt, total
from kmref.linalg.span import summed
from kmref.runtime.caching import cached_property


class SparsePosterior(Generic[M]):
    """Bayesian linear regression on v. It keeps sums over the rows, and never the rows."""

    def __init__(
        self, k: Gram[M], X: F64, y: M, S: F64, L: Factor[M], noise: M, fitc: bool
    ) -> None:
        self.k: Gram[M] = k
        self.S, self.fitc, self.n = S, fitc, len(X)
        self.L: Factor[M] = L

        def terms(rows: slice) -> list[M]:
            V, r, d = self.coordinates(X[rows], noise[rows])
            U, t = V / sqrt(d), y[rows] / sqrt(d)
            return [U @ U.T, U @ t, dot(t, t), total(log(d)), total(r / noise[rows])]

        C, c, energy, log_d, left_out = summed(terms, len(X), len(S), "fitting the sparse GP")
        self.B: Factor[M] = cholesky(C + k.array(1.0) * I)
        self.weights: M = self.B.solve(c)
        self.misfit: M = energy - dot(c, self.weights)  # yᵀ(Q + diag(d))⁻¹y
        self.log_determinant: M = log_d + self.B.log_determinant()
        self.C: M = C
        self.energy: M = energy
        self.left_out: M = left_out

    @cached_property
    def coef(self) -> M:
        return self.L.back_solve(self.weights)

    def whitened(self, X: F64) -> M:
        """v as a column, for each point."""
        return self.L.whiten(self.k(self.S, X))

    def coordinates(self, X: F64, noise: M) -> tuple[M, M, M]:
        """v, r and d, for each point."""
        V = self.whitened(X)
        r = self.k.diag(X) - dot(V, V)
        return V, r, noise + r if self.fitc else noise

    def mean(self, Z: F64) -> M:
        """vᵀB⁻¹V(y/d), where B = I + V diag(1/d) Vᵀ"""
        return self.k(Z, self.S) @ self.coef

    def variance(self, Z: F64) -> M:
        """k(z, z) − vᵀv + vᵀB⁻¹v"""
        V = self.whitened(Z)
        return self.k.diag(Z) - dot(V, V) + self.B.quadratic_diagonal(V)

    def covariance(self, Z: F64) -> M:
        V = self.whitened(Z)
        return self.k(Z) - V.T @ V + self.B.quadratic_form(V, V)

    def objective(self) -> M:
        """log N(y | 0, Q + diag(d)), less ½ Σ r/noise for VFE"""
        fit = -(self.misfit + self.log_determinant + self.n * log(2 * pi(self.misfit))) / 2
        return fit if self.fitc else fit - self.left_out / 2


def per_row(noise: F64 | float, rows: int) -> F64:
    return np.broadcast_to(noise, rows)
