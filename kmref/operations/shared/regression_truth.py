"""The checker's truth for ridge regression and a GP: the methods' own text, on another solver.

An eigendecomposition in float64 never refuses, and shares no code with `kmref.fit_ridge`'s factor.
It has an error of its own, which `regression_bounds` adds to every allowance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.laws import Subject
from kmref.linalg import Factor, Gram
from kmref.linalg.matrices import Matrix, computed
from kmref.methods.gp import Posterior
from kmref.methods.ridge import Ridge
from kmref.operations.shared.reference import Reference
from kmref.operations.shared.regression_cases import RegressionCase
from kmref.runtime.caching import cached_property


class _Eigenbasis(Factor[F64]):
    def __init__(self, A: F64) -> None:
        values, self.vectors = np.linalg.eigh(A)
        # An eigenvalue this small makes every bound but the residual's infinite.
        self.values: F64 = np.maximum(values, OWN_ROUNDING.u * np.abs(values).max())

    def solve(self, B: Matrix[F64]) -> F64:
        return np.asarray(self.vectors @ ((computed(B).T @ self.vectors) / self.values).T)

    def inverse(self) -> F64:
        return self.solve(np.eye(len(self.values)))

    def log_determinant(self) -> F64:
        return np.asarray(math.fsum(np.log(self.values)))


class _Known(Gram[F64]):
    """The matrices of one case, which its bounds need too."""

    def __init__(self, true: "TrueFit") -> None:
        super().__init__(true.kernel)
        self.true = true

    def array(self, values: F64 | float) -> F64:
        return np.asarray(values)

    def entries(self, X: F64, Z: F64) -> F64:
        true = self.true
        if X is Z:
            return (true.train if X is true.X else true.test).values.copy()
        return (true.cross.values if X is true.X else true.cross.values.T).copy()

    def diagonal(self, X: F64) -> F64:
        return self.true.kernel.diag(X)

    def factor(self, X: F64, shift: F64) -> Factor[F64]:
        return self.true.basis


@dataclass(frozen=True, eq=False)
class TrueFit:
    """The true outputs for a case of `ridge` or `gp`, each computed when it is asked for."""

    subject: Subject
    kernel: Kernel
    X: F64
    y: F64
    Z: F64
    ridge: float

    @classmethod
    def of(cls, subject: Subject, case: RegressionCase) -> Self:
        return cls(subject, case.kernel, case.X, case.y, case.Z, case.shift + subject.jitter)

    def __getitem__(self, output: str) -> F64:
        arguments, Z = (_Known(self), self.X, self.y, np.asarray(self.ridge)), self.Z
        ridge, gp = Ridge(*arguments), Posterior(*arguments)
        outputs: dict[str, Callable[[], F64]] = {
            "coef": lambda: ridge.a,
            "prediction": lambda: ridge.predict(Z),
            "mean": lambda: gp.mean(Z),
            "variance": lambda: gp.variance(Z),
            "covariance": lambda: gp.covariance(Z, Z),
            "log_marginal_likelihood": gp.log_marginal_likelihood,
        }
        return np.asarray(outputs[output]())

    # The rest is what the bounds and the suspects are made of.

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
    def basis(self) -> _Eigenbasis:
        return _Eigenbasis(self.A)

    @property
    def eigenvalues(self) -> F64:
        """Of A, rising."""
        return self.basis.values

    @cached_property
    def coef(self) -> F64:
        return self["coef"]

    @cached_property
    def weights(self) -> F64:
        """Its column j is w = A⁻¹k*."""
        return self.basis.solve(self.cross.values)

    @property
    def log_determinant(self) -> float:
        return float(self.basis.log_determinant())
