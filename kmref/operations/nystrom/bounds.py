"""The true Nyström approximation of a case, and how far rounding could move it.

With A = k(S, S), kᵢ = k(S, xᵢ) and wᵢ = A⁻¹kᵢ, an entry is kᵢᵀA⁻¹kⱼ. Errors δ in the data move it
by δkᵢ·wⱼ + wᵢ·δkⱼ − wᵢᵀδA wⱼ, to first order, which is far less than the condition number says.
"""

import numpy as np
from scipy.linalg import eigh

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Tier, eigenvector_error
from kmref.kernels import Kernel
from kmref.kernels.bounds import pair_bound
from kmref.laws import Subject
from kmref.operations.shared.reference import Reference
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property


class Projection:
    """Everything inside is in units of the largest k(s, s), so that no square overflows."""

    def __init__(self, subject: Subject, kernel: Kernel, X: F64, S: F64) -> None:
        self._subject, self._kernel, self._X = subject, kernel, X
        self._A, self._k = Reference(subject, kernel, S, S), Reference(subject, kernel, S, X)
        A = self._A.values + subject.jitter * np.eye(len(S))
        self._unit = 2.0 ** (int(np.frexp(A.max())[1]) - 1)
        self._eigenvalues, self._vectors = eigh(A / self._unit, driver="evd")
        # The error of one matrix product, and the backward error of a factorisation. Half precision
        # is taken to factorise in float32, and kmref rounds each pivot up.
        u, u_sum = subject.rounding.u, subject.rounding.u_sum
        self._product = (len(S) + 2) * u_sum + u
        self._c = (8 * len(S) + 64) * u if subject.tier is Tier.FORWARD else 4 * self._product
        if u > u_sum:  # tensor cores also cut both factors short, which can lose 2u of each
            self._product += 3 * u
        if len(S) > 2:  # LAPACK's SVD stops iterating at some tens of roundings
            self._c += 48 * u_sum + eigenvector_error(subject.rounding, len(S))

    def _errors(self, unstable: bool) -> tuple[F64, F64]:
        A, k = self._A, self._k
        B, b = (A.unstable_bound, k.unstable_bound) if unstable else (A.bound, k.bound)
        return B / self._unit, b / self._unit

    def _noise(self, unstable: bool) -> float:
        """A bound on ‖δA‖."""
        entries = self._errors(unstable)[0].sum(axis=1).max()
        return float(entries + self._c * self._eigenvalues[-1])

    def is_singular(self, *, unstable: bool) -> bool:
        """Whether rounding could halve the least eigenvalue of A."""
        return not self._eigenvalues[0] > 2 * self._noise(unstable)

    @cached_property
    def _spectrum(self) -> F64:
        """That of A or, if it is singular, of A + τI, which gives a K̂ below the true one."""
        shift = 4 * self._noise(False) if self.is_singular(unstable=False) else 0.0
        return np.maximum(self._eigenvalues, 0) + shift

    @cached_property
    def _features(self) -> F64:
        return np.asarray(
            (self._vectors / np.sqrt(self._spectrum)).T @ (self._k.values / self._unit)
        )

    @cached_property
    def values(self) -> F64:
        return self._features.T @ self._features * self._unit

    def _first_order(self, unstable: bool) -> F64:
        (B, b), c, p = self._errors(unstable), self._c, self._product
        least, largest = self._spectrum[0], self._spectrum[-1]
        w = np.abs(self._vectors / np.sqrt(self._spectrum) @ self._features)
        W, k, phi, slip = map(length, (w, self._k.values / self._unit, self._features, b))
        half = w.T @ (b + B @ w / 2) + np.outer(c * largest / 2 * W, W)
        half += np.outer(slip / least / 2, slip) + np.outer(self._subject.tolerance * k, W)
        half += np.outer(p / np.sqrt(least) * k, phi)  # A^(−1/2), formed as a matrix
        if unstable:  # A⁻¹, formed as a matrix
            half += np.outer(p / least * k, (k + largest * W) / 2)
        return np.asarray((half + half.T) / (1 - self._noise(unstable) / least) * self._unit)

    @cached_property
    def bound(self) -> F64:
        """The error of each entry in a sound algorithm."""
        rounding = self._subject.rounding
        bound = self._first_order(False) + len(self._spectrum) * rounding.tiny
        if self.is_singular(unstable=False):
            # Any K̂ between `values` and K is right, and a PSD difference obeys Cauchy–Schwarz.
            gap = np.abs(self._kernel.diag(self._X) - self.values.diagonal()) + bound.diagonal()
            root = np.sqrt(gap + pair_bound(self._kernel, self._X, self._X, rounding))
            bound += np.outer(2 * root, root)
        return np.where(np.isnan(bound), np.inf, bound)

    def unstable_bound(self) -> F64:
        """That of an algorithm that cancels in the distances, or that inverts A."""
        if self.is_singular(unstable=True):
            return np.full_like(self.values, np.inf)
        return np.maximum(self._first_order(True), self.bound)
