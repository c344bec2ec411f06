"""The checker's truth for ridge regression and a GP, with the facts that the subject declared.

An eigendecomposition in float64 never refuses, and shares no code with `kmref.fit_ridge`'s factor.
It has an error of its own, which `regression_bounds` adds to every allowance. With a trend whose
basis is P, the system is Aa + Pb = y and Pᵀa = 0. Without one, P has no columns.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.laws import Subject
from kmref.linalg.polynomials import monomials, term_count
from kmref.methods.baseline import degree_of
from kmref.operations.shared.reference import Reference
from kmref.operations.shared.regression_cases import RegressionCase
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property

LIKELIHOOD = "log_marginal_likelihood"
VARIANCES = "variance", "covariance"


class Eigenbasis:
    """The inverse of a symmetric A on the space of some orthonormal columns N, or on all."""

    def __init__(self, A: F64, N: F64 | None = None, *, definite: bool = True) -> None:
        values, vectors = np.linalg.eigh(A if N is None else N.T @ A @ N)
        self.vectors: F64 = vectors if N is None else N @ vectors
        # An eigenvalue this small makes every bound but the residual's infinite.
        least = OWN_ROUNDING.u * max(np.abs(values).max(initial=0), np.abs(A).max()) or 1e-300
        self.sizes: F64 = np.maximum(values if definite else np.abs(values), least)
        self.values: F64 = self.sizes if definite else np.copysign(self.sizes, values)

    def solve(self, B: F64) -> F64:
        return np.asarray(self.vectors @ ((B.T @ self.vectors) / self.values).T)


@dataclass(frozen=True, eq=False)
class TrueFit:
    """The true outputs for a case of `ridge` or `gp`, each computed when it is asked for.

    X and Y hold the rows that have some weight, and Y has a column for each target. `ridge` is the
    λ that a row of weight 1 has, with any jitter.
    """

    subject: Subject
    case: RegressionCase
    ridge: float

    @classmethod
    def of(cls, subject: Subject, case: RegressionCase) -> Self:
        return cls(subject, case, case.shift + subject.jitter)

    def __getitem__(self, output: str) -> F64:
        """In the shape that kmref gives it."""
        return self.shaped(output, self.by_target(output))

    def like(self, output: str, got: F64) -> F64:
        """The true output, in the shape in which the subject gave it."""
        return self.shaped(output, self.by_target(output), got)

    def by_target(self, output: str) -> F64:
        """With a last axis for the targets."""
        k, W, h = self.cross.values, self.weights, self.h
        match output:
            case "coef":
                coef = np.zeros((len(self.kept), self.Y.shape[1]))
                coef[self.kept] = self.a
                return coef
            case "prediction" | "mean":
                return np.asarray(self.centre + k.T @ self.a + h.T @ self.b)
            case "variance":
                explained = np.sum(k * W, axis=0) + np.sum(h * self.mu, axis=0)
                return np.asarray((self.prior - explained)[:, None] * self.scale**2)
            case "covariance":
                return (self.test.values - W.T @ k - self.mu.T @ h)[..., None] * self.scale**2
        constant = (len(self.X) - len(h)) * math.log(2 * math.pi)
        return -(self.misfit + self.log_determinant + constant) / 2

    def shaped(self, output: str, values: F64, got: F64 | None = None) -> F64:
        """Values by target, in the form of `got`. Targets can share a variance or a likelihood."""
        shared = output == LIKELIHOOD or (output in VARIANCES and not self.standardizes)
        if self.case.y.ndim == 2 and (not shared if got is None else got.ndim == values.ndim):
            return values
        return np.asarray(values.sum(axis=-1) if output == LIKELIHOOD else values[..., 0])

    # The rest is what the outputs, the bounds and the suspects are made of.

    @property
    def kernel(self) -> Kernel:
        return self.case.kernel

    @cached_property
    def counts(self) -> F64:
        """The weight of each row of the case."""
        return np.asarray(self.case.named.get("weights", np.ones(len(self.case.X))))

    @cached_property
    def kept(self) -> np.ndarray:
        return self.counts > 0

    @cached_property
    def X(self) -> F64:
        return self.case.X if self.kept.all() else self.case.X[self.kept]

    @property
    def Z(self) -> F64:
        return self.case.Z

    @cached_property
    def Y(self) -> F64:
        return np.asarray(self.case.y.reshape(len(self.kept), -1)[self.kept])

    @property
    def standardizes(self) -> str | None:
        return self.subject.facts.get("standardizes")

    @cached_property
    def centre(self) -> F64:
        return self.Y.mean(axis=0) if self.standardizes else np.zeros(self.Y.shape[1])

    @cached_property
    def deviation(self) -> F64:
        count = len(self.Y) - (self.standardizes == "sample")
        return length(self.Y - self.centre) / math.sqrt(max(count, 1))

    @cached_property
    def scale(self) -> F64:
        """What y is divided by."""
        if not self.standardizes:
            return np.ones_like(self.centre)
        return np.where(self.deviation > 0, self.deviation, 1.0)

    @cached_property
    def train(self) -> Reference:
        return Reference(self.subject, self.kernel, self.X, self.X)

    @cached_property
    def cross(self) -> Reference:
        """Its column j is k*, for test point j."""
        return Reference(self.subject, self.kernel, self.X, self.Z)

    @cached_property
    def test(self) -> Reference:
        return Reference(self.subject, self.kernel, self.Z, self.Z)

    @cached_property
    def prior(self) -> F64:
        return self.kernel.diag(self.Z)

    @cached_property
    def A(self) -> F64:
        jitter = self.subject.jitter if self.case.named else 0.0
        return np.asarray(
            self.train.values + np.diag((self.ridge - jitter) / self.counts[self.kept] + jitter)
        )

    @cached_property
    def degree(self) -> int:
        return degree_of(self.subject.facts.get("trend"))

    @property
    def is_definite(self) -> bool:
        """Whether the kernel is, beyond the trend. If not, the system may still be solved."""
        return self.kernel.trend_degree <= self.degree

    @property
    def has_too_few_rows(self) -> bool:
        return self.degree > 0 and len(self.X) < term_count(self.X.shape[1], self.degree)

    @cached_property
    def frame(self) -> tuple[F64, F64]:
        """The centre and half-width of each column, which take the points into [−1, 1]."""
        low, high = self.X.min(axis=0) / 2, self.X.max(axis=0) / 2
        return high + low, np.where(high > low, high - low, 1.0)

    def basis_at(self, points: F64, frame: tuple[F64, F64]) -> F64:
        if self.degree < 0:
            return np.zeros((len(points), 0))
        return monomials(np.asarray, points, self.degree, *frame)

    @cached_property
    def P(self) -> F64:
        return self.basis_at(self.X, self.frame)

    @cached_property
    def h(self) -> F64:
        """Its column j is the basis at test point j."""
        return self.basis_at(self.Z, self.frame).T

    @cached_property
    def _parts(self) -> tuple[F64 | None, F64, F64]:
        """The null space of Pᵀ, the pseudo-inverse of Pᵀ, and P's singular values."""
        if self.degree < 0:
            return None, self.P, np.ones(0)
        U, sizes, Vt = np.linalg.svd(self.P)
        sizes = np.maximum(sizes, OWN_ROUNDING.u * sizes[0])
        return U[:, len(sizes) :], U[:, : len(sizes)] / sizes @ Vt, sizes

    @cached_property
    def basis(self) -> Eigenbasis:
        return Eigenbasis(self.A, self._parts[0], definite=self.is_definite)

    @cached_property
    def whole(self) -> Eigenbasis:
        """Of A itself, which generalised least squares solves with."""
        if self.degree < 0:
            return self.basis
        return Eigenbasis(self.A, definite=self.kernel.is_definite)

    @cached_property
    def eigenvalues(self) -> F64:
        """The sizes of those of A, rising."""
        return np.sort(self.whole.sizes)

    @cached_property
    def T(self) -> F64:
        """b = Tᵀy: the upper right block of the inverse of the bordered matrix."""
        return self._parts[1] - self.basis.solve(self.A @ self._parts[1])

    @cached_property
    def a(self) -> F64:
        return self.basis.solve(self.Y - self.centre)

    @cached_property
    def b(self) -> F64:
        return self._parts[1].T @ (self.Y - self.centre - self.A @ self.a)

    @cached_property
    def weights(self) -> F64:
        """Its column j is the w with Aw + Pμ = k* and Pᵀw = h(z), for test point j."""
        if self.degree < 0:
            return self.basis.solve(self.cross.values)
        first = self._parts[1] @ self.h
        return first + self.basis.solve(self.cross.values - self.A @ first)

    @cached_property
    def mu(self) -> F64:
        return (self._parts[1].T @ self.cross.values) - (self._parts[1].T @ self.A) @ self.weights

    def residuals(self, coef: F64) -> F64:
        """What no trend explains of y − A·coef, for each target."""
        rest, N = self.Y - self.A @ coef, self._parts[0]
        return rest if N is None else N.T @ rest

    @cached_property
    def misfit(self) -> F64:
        return np.asarray(np.sum((self.Y - self.centre) / self.scale * (self.a / self.scale), 0))

    @property
    def log_determinant(self) -> float:
        """Of A. With a trend, plus that of PᵀA⁻¹P for the plain monomials."""
        powers = len(self.h) * max(self.degree, 0) / (self.X.shape[1] + 1)  # of each column
        volume = np.log(self._parts[2]).sum() + powers * np.log(self.frame[1]).sum()
        return math.fsum(np.log(self.basis.sizes)) + 2 * float(volume)
