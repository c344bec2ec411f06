"""The solution of (K + λI)a = y, and all that ridge regression and a GP derive from it.

It comes from an eigendecomposition in float64, so it shares no solver with `kmref.fit_ridge`.
That has an error of its own, which `regression_bounds` adds to every allowance.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.laws import Subject
from kmref.operations.shared.reference import Reference
from kmref.operations.shared.regression_cases import RegressionCase


@dataclass(frozen=True, eq=False)
class Solution:
    """The true outputs for a case of `ridge` or `gp`, each computed when it is asked for."""

    subject: Subject
    kernel: Kernel
    X: F64
    y: F64
    Z: F64
    ridge: float

    @classmethod
    def of(cls, subject: Subject, case: RegressionCase) -> "Solution":
        return cls(subject, case.kernel, case.X, case.y, case.Z, case.shift)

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
        return self.train.values + self.ridge * np.eye(len(self.X))

    @cached_property
    def _decomposition(self) -> tuple[F64, F64]:
        values, vectors = np.linalg.eigh(self.A)
        # An eigenvalue this small makes every bound but the residual's infinite.
        return np.maximum(values, OWN_ROUNDING.u * np.abs(values).max()), vectors

    @property
    def eigenvalues(self) -> F64:
        """Of A, rising."""
        return self._decomposition[0]

    def solve(self, right: F64) -> F64:
        values, vectors = self._decomposition
        return vectors @ ((right.T @ vectors) / values).T

    @cached_property
    def coef(self) -> F64:
        return self.solve(self.y)

    @cached_property
    def weights(self) -> F64:
        """Its column j is w = A⁻¹k*."""
        return self.solve(self.cross.values)

    @property
    def mean(self) -> F64:
        return self.coef @ self.cross.values

    prediction = mean

    @property
    def variance(self) -> F64:
        return np.asarray(self.prior - np.sum(self.cross.values * self.weights, axis=0))

    @property
    def covariance(self) -> F64:
        return self.test.values - self.cross.values.T @ self.weights

    @property
    def log_determinant(self) -> float:
        return math.fsum(np.log(self.eigenvalues))

    @property
    def log_marginal_likelihood(self) -> F64:
        constant = len(self.X) * math.log(2 * math.pi)
        return np.asarray(-(self.y @ self.coef + self.log_determinant + constant) / 2)

    def __getitem__(self, output: str) -> F64:
        value: F64 = getattr(self, output)
        return value
