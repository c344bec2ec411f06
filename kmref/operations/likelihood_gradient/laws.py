"""The gradient is ½ tr(W ∂A), where W = aaᵀ − A⁻¹. Its bound follows from those of a GP."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Subject, law
from kmref.laws.answers import Fault
from kmref.methods.gp_gradient import NOISE
from kmref.operations.gradient.reference import GradientReference
from kmref.operations.likelihood_gradient.cases import LARGE, SMALL, LikelihoodCase
from kmref.operations.shared.regression_bounds import Allowance
from kmref.operations.shared.regression_laws import Yardstick
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property


@dataclass(frozen=True, eq=False)
class TrueGradient:
    case: LikelihoodCase
    stick: Yardstick
    slopes: GradientReference

    @classmethod
    def of(cls, subject: Subject, case: LikelihoodCase) -> Self:
        slopes = GradientReference(subject, case.kernel, case.X, case.X, certified=False)
        return cls(case, Yardstick.of(subject, case.as_gp()), slopes)

    @cached_property
    def inverse(self) -> F64:
        return self.stick.true.basis.solve(np.eye(len(self.case.X)))

    @cached_property
    def dA(self) -> F64:
        """A matrix for each parameter, with that of the noise last."""
        by_noise = self.case.noise_variance * np.eye(len(self.case.X))
        return np.concatenate([self.slopes.values, by_noise[None]])

    @property
    def by_fit(self) -> F64:
        """½ aᵀ∂A a"""
        a = self.stick.true.a[:, 0]
        return np.asarray(self.dA @ a @ a / 2)

    @property
    def by_determinant(self) -> F64:
        """−½ tr(A⁻¹∂A)"""
        return np.tensordot(self.dA, self.inverse) / -2

    def bound(self, allowance: Allowance) -> F64:
        """Each column of A⁻¹ is exact for an A + E of its own, and so is a."""
        a, G, gamma = self.stick.true.a, self.inverse, allowance.gamma
        entries = np.pad(
            2 * self.slopes.bound(unstable=allowance.cancelling), [(0, 1), (0, 0), (0, 0)]
        )
        stored = allowance.true.subject.rounding.stored(self.case.noise_variance)
        entries[-1] = stored * np.eye(len(G))
        sizes = np.abs(a) @ np.abs(a).T + np.abs(G)
        direct = np.tensordot(entries + gamma * np.abs(self.dA), sizes)

        solved = G @ self.dA
        of_columns = length(allowance.B @ np.abs(G)) + gamma * allowance.largest * length(G)
        of_columns = of_columns + allowance.per_column + len(G) * allowance.flushed
        moved = 2 * length(solved @ a, 1)[:, 0] * allowance.rho(a) + length(solved, 1) @ of_columns
        if allowance.inverting:  # differentiating the steps of Cholesky's factor loses as much
            whole = length(self.dA.reshape(len(solved), -1), 1) * length(sizes.ravel())
            moved = moved + gamma * allowance.condition * whole
        bound = (direct + moved) * allowance.growth**2 / 2 + allowance.flushed
        return np.where(np.isnan(bound), np.inf, bound)


@law(
    "likelihood_gradient.value",
    "gradient[p] = ∂ log p(y)/∂log θ_p, with the noise variance last",
    SMALL,
    large=LARGE,
    rounds=3,
)
def value(subject: Subject, case: LikelihoodCase) -> Iterator[Comparison]:
    got, names = subject(case)["gradient"], [*case.kernel.parameters, NOISE]
    if len(got) != len(names):
        raise Fault("shape", f"returned {len(got)} derivatives, not one for each of {names}")
    true = TrueGradient.of(subject, case)
    yield Comparison(
        "gradient",
        got,
        true.by_fit + true.by_determinant,
        true.bound(true.stick.sound),
        lambda: true.bound(true.stick.unstable),
    )
