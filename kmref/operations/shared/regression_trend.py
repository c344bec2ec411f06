"""What a trend adds to the bounds of `regression_bounds`. Without one, every term here is 0.

A sound solver is also exact for a basis P + F, with ‖F‖ ≤ ε‖P‖. That leaves the residuals Fb in
Aa + Pb = y, and Fᵀa in Pᵀa = 0. A prediction feels the first through w, and the second through μ.
An unstable solver may work with the plain monomials, and invert their bordered matrix as a whole.
"""

from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.operations.shared.regression_truth import TrueFit
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property


def products(left: F64, right: F64, full: bool) -> F64:
    """The dot product of each pair of columns, or only of those with the same number."""
    left, right = np.atleast_2d(left, right)
    return left.T @ right if full else np.asarray(np.sum(left * right, axis=0))


def _norm(matrix: F64) -> float:
    """Frobenius's, which bounds the 2-norm."""
    return float(length(matrix.ravel()))


@dataclass(frozen=True, eq=False)
class TrendErrors:
    """`left` is the relative residual that the solver may leave."""

    true: TrueFit
    gamma: float
    left: float
    inverting: bool

    @cached_property
    def epsilon(self) -> float:
        """The points round too, by a share of their offset and not of their spread."""
        true, (centre, width) = self.true, self.true.frame
        moved = max(true.degree, 0) * 16 * true.subject.rounding.u * np.abs(centre / width).max()
        return float(self.gamma + self.left + moved)

    @cached_property
    def F(self) -> float:
        return self.epsilon * _norm(self.true.P)

    @cached_property
    def _reach(self) -> float:
        """‖A⁻¹P‖, since a may be found as A⁻¹y − A⁻¹Pb. Pivoting caps it if A is indefinite."""
        true = self.true
        reach = _norm(true.whole.solve(true.P))
        return reach if true.kernel.is_definite else float(np.fmin(reach, 1.0))

    @cached_property
    def beside_a(self) -> F64:
        return self._reach * length(self.true.b)

    @cached_property
    def beside_w(self) -> F64:
        return self._reach * length(self.true.mu)

    @cached_property
    def _plain(self) -> tuple[float, float, F64]:
        """For the plain bordered matrix: γκ, the error of its inverse, and each ‖[k*; h]‖."""
        true, d = self.true, self.true.X.shape[1]
        if not self.inverting or true.degree < 0:
            return 0.0, 0.0, np.zeros(len(true.Z))
        P, h = (true.basis_at(points, (np.zeros(d), np.ones(d))) for points in (true.X, true.Z))
        if not np.isfinite(P).all():
            return np.inf, np.inf, np.ones(len(true.Z))
        sizes = np.abs(np.linalg.eigvalsh(np.block([[true.A, P], [P.T, 0 * P.T @ P]])))
        least = max(sizes.min(), OWN_ROUNDING.u * sizes.max())
        eta = (self.gamma + self.left) * sizes.max() / least
        return float(eta), float(eta / least), length(np.vstack([true.cross.values, h.T]))

    def eta(self, condition: float) -> float:
        """Its share of the distance to a singular system."""
        if self.true.degree < 0:
            return 0.0
        true, share = self.true, self.F * _norm(self.true.T)
        normal_equations = self.F * self._reach * _norm(true.T.T @ true.A @ true.T)
        return 2 * share + share * share * condition + normal_equations + self._plain[0]

    @cached_property
    def rho(self) -> F64:
        """‖Fb‖"""
        return self.F * length(self.true.b) + self._plain[0] * length(self.true.Y)

    @cached_property
    def _sigma(self) -> F64:
        """‖Fᵀa‖"""
        stopped = (self.true.degree >= 0) * self.true.subject.tolerance * length(self.true.Y)
        return self.F * (length(self.true.a) + self.beside_a) + stopped

    @property
    def coef(self) -> F64:
        return _norm(self.true.T) * self._sigma + self._plain[1] * length(self.true.Y)

    @property
    def mean(self) -> F64:
        true, (_, inverse, sides) = self.true, self._plain
        by_basis = self.epsilon * np.outer(length(true.h), length(true.b))
        by_inverse = np.outer(inverse * sides, length(true.Y))
        return by_basis + np.outer(length(true.mu), self._sigma) + by_inverse

    def explained(self, *, full: bool) -> F64:
        true, (_, inverse, sides) = self.true, self._plain
        moved = self.F * (length(true.weights) + self.beside_w) + self.epsilon * length(true.h)
        half = products(moved, length(true.mu), full)
        return half + half.T + inverse * products(sides, sides, full)

    @property
    def misfit(self) -> F64:
        return length(self.true.b) * self._sigma + self._plain[1] * length(self.true.Y) ** 2

    @property
    def logarithms(self) -> float:
        """The size of those that the trend adds to the likelihood."""
        true = self.true
        widths = max(true.degree, 0) * np.abs(np.log(true.frame[1])).max()
        return float(
            2 * len(true.h) * (widths + abs(np.log(_norm(true.T) or 1.0)) + len(true.X) ** 0.5)
        )
