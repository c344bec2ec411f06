"""The truth of a kernel PCA case, and how far rounding may move each output.

Scores are judged by their residual and their inner products, so no sign rule and no gap between
eigenvalues is needed.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, eigenvector_error
from kmref.gram.centering import center
from kmref.laws import Comparison, Subject
from kmref.operations.center.bounds import centering_bound, spread_by_centering
from kmref.operations.pca.cases import PCACase
from kmref.operations.shared.reference import Reference
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property


def _norm(sizes: F64) -> float:
    """An upper bound on the 2-norm of a symmetric matrix with entries no larger than `sizes`."""
    sums = sizes.sum(axis=1)
    top = float(sums.max())
    return top * min(float(np.linalg.norm(sizes / top)), 1.0) if 0 < top < np.inf else top


@dataclass(frozen=True, eq=False)
class Truth:
    subject: Subject
    case: PCACase

    @cached_property
    def train(self) -> Reference:
        return Reference(self.subject, self.case.kernel, self.case.X, self.case.X)

    @cached_property
    def test(self) -> Reference:
        return Reference(self.subject, self.case.kernel, self.case.Z, self.case.X)

    @cached_property
    def centered(self) -> F64:
        return center(self.train.values)

    @cached_property
    def test_rows(self) -> F64:
        return center(self.train.values, self.test.values)

    @cached_property
    def spectrum(self) -> F64:
        return np.linalg.eigvalsh(self.centered)[::-1].astype(np.float64)

    @property
    def mu(self) -> F64:
        return np.maximum(self.spectrum[: self.case.components], 0)

    @cached_property
    def sound(self) -> "Allowance":
        return Allowance(self, stable=True)

    @cached_property
    def unstable(self) -> "Allowance":
        return Allowance(self, stable=False)

    def _compare(
        self, output: str, got: F64, true: F64, bound: Callable[["Allowance"], F64], label: str = ""
    ) -> Comparison:
        return Comparison(
            output, got, true, bound(self.sound), lambda: bound(self.unstable), label=label
        )

    def orthogonality(self, E: F64) -> Comparison:
        return self._compare(
            "scores", E.T @ E, np.diag(self.mu), Allowance.products, "scoresᵀ·scores"
        )

    def comparisons(self, outputs: Mapping[str, F64]) -> Iterator[Comparison]:
        """Every output that there is."""
        if "eigenvalues" in outputs:
            yield self._compare("eigenvalues", outputs["eigenvalues"], self.mu, Allowance.values)
        if "scores" in outputs:
            yield self.orthogonality(outputs["scores"])
            yield self._residual(outputs["scores"])
        if "test_scores" in outputs:
            yield self._test_scores(outputs["test_scores"], outputs.get("scores"))

    def over_mu(self, values: F64) -> F64:
        quotient: F64 = values / np.where(self.mu > 0, self.mu, np.inf)
        return quotient

    def _residual(self, E: F64) -> Comparison:
        lengths = length(E)
        unit = np.where(lengths > 0, lengths, 1.0)
        residual = length(self.centered @ (E / unit) - E / unit * self.mu)
        found = Comparison(
            "scores",
            residual,
            0.0,
            self.sound.residual(unit),
            lambda: self.unstable.residual(unit),
            label="‖HKH·s − μs‖/‖s‖ for scores",
            scale=self.mu,
        )
        return found.widened(2 * self.mu[0] * len(E) ** 0.5 * self._promised(E) / unit)

    def _promised(self, E: F64) -> float:
        """How far each score may be off, by the subject's declared accuracy."""
        return self.subject.accuracy * float(np.abs(E).max())

    def _test_scores(self, got: F64, scores: F64 | None) -> Comparison:
        """Against the subject's own scores or, without them, the true ones in the nearer sign."""
        E, gaps = scores, np.full(len(self.mu), np.inf)
        if E is None:
            E = np.linalg.eigh(self.centered)[1][:, ::-1][:, : len(self.mu)] * np.sqrt(self.mu)
            E = E * np.where(np.sum(got * (self.test_rows @ self.over_mu(E)), axis=0) < 0, -1, 1)
            steps = -np.diff(self.spectrum, prepend=np.inf, append=-np.inf)
            gaps = np.minimum(steps[:-1], steps[1:])[: len(self.mu)]
        coef = self.over_mu(E)
        found = self._compare(
            "test_scores", got, self.test_rows @ coef, lambda a: a.test_scores(coef, gaps)
        )
        inherited = 0.0 if scores is None else self._promised(scores)
        return found.widened(self.over_mu(inherited * np.abs(self.test_rows).sum(1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Allowance:
    """The bounds for a stable algorithm, or for one that cancels or drops small components."""

    truth: Truth
    stable: bool

    @property
    def _rounding(self) -> Rounding:
        return self.truth.subject.rounding if self.stable else self.truth.subject.unstable

    def _entries(self, reference: Reference) -> F64:
        return reference.bound if self.stable else reference.unstable_bound

    @cached_property
    def epsilon(self) -> float:
        """The norm of the change in HKH that the entries, centring and the solver may make."""
        truth, K = self.truth, self.truth.train.values
        steps = self._rounding.summing(4 * (len(K) + 4)) * _norm(np.abs(K))
        solving = truth.subject.tolerance + eigenvector_error(self._rounding, len(K))
        return _norm(self._entries(truth.train)) + steps + solving * float(truth.mu[0])

    @cached_property
    def _droppable(self) -> F64:
        """Infinite for a component so small that unstable code may set it to 0."""
        small = self.truth.mu <= self._rounding.u ** (2 / 3) * self.truth.mu[0]
        return np.where(small & (not self.stable), np.inf, 0.0)

    @cached_property
    def _drift(self) -> F64:
        """The further error of a column of scores that is computed as HKH·u/√μ."""
        mu, epsilon = self.truth.mu, self.epsilon
        lost = (mu <= 2 * epsilon) & (not self.stable)
        return np.where(lost, np.inf, epsilon / np.sqrt(np.maximum(mu, epsilon))) + self._droppable

    def values(self) -> F64:
        return self.epsilon + np.minimum(self._droppable, self.truth.mu)

    def products(self) -> F64:
        mixed = np.outer(np.sqrt(self.truth.mu) + self._drift / 2, self._drift)
        return self.epsilon + mixed + mixed.T

    def residual(self, lengths: F64) -> F64:
        bound: F64 = self.epsilon + (self.truth.mu[0] + self.epsilon) * (self._drift / lengths)
        return bound

    def test_scores(self, coef: F64, gaps: F64) -> F64:
        """The error of the centred rows times `coef`, and of `coef` times the rows."""
        truth, epsilon = self.truth, self.epsilon
        K, M, mu = truth.train.values, truth.test.values, truth.mu
        rows = spread_by_centering(self._entries(truth.train), self._entries(truth.test))
        rows += centering_bound(K, M, self._rounding)
        # u is orthogonal to 1 in theory, so code may leave out what is constant in a row.
        constant = np.abs(M.mean(axis=1) - K.mean()) * len(K) ** 0.5
        turn = 2 * epsilon / np.maximum(gaps - 2 * epsilon, 0)
        moved = (2 * self._drift + np.sqrt(mu) * turn) / (mu - epsilon)
        bound = rows @ np.abs(coef) + np.outer(length(truth.test_rows, axis=1) + constant, moved)
        if not self.stable:
            off_centre = np.abs(coef.sum(axis=0)) + np.where(
                np.isinf(gaps), 0, len(K) ** 0.5 * moved
            )
            bound += np.outer(np.abs(M.mean(axis=1)) + abs(K.mean()), off_centre)
        return np.where(mu > 2 * epsilon, bound + self._rounding.tiny, np.inf)
