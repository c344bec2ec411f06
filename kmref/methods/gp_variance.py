"""The posterior variance k(z, z) − ‖L⁻¹k*‖², and what to do when that difference cancels.

Its error is about u(k(z, z) + ‖w‖²) for the weights w = A⁻¹k*, however small the variance is.
At a training point xⱼ there is a form with no subtraction: cov(xⱼ, z) = noiseⱼ·wⱼ(z). Any other
variance with under three digits left is computed again in balls. Nothing is ever clamped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.methods.cholesky import Cholesky, coarseness
from kmref.methods.enclosures import BallSystem
from kmref.runtime.arrays import UNIT_ROUNDOFF, Index
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory

_ROUNDOFF = 4 * UNIT_ROUNDOFF
_MARGIN = 256  # a variance must be this many times its estimated error
_CANCELLED = 2.0**-10  # of the prior
_ENTRIES_AT_ONCE = 2**24
_FEWER = "use fewer points, or variance(Z)"
_NO_ROWS: Index = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The part of a posterior that does not depend on y."""

    kernel: Kernel
    X: F64
    A: Cholesky

    def plain_variance(self, Z: F64) -> tuple[F64, F64]:
        """The prior variance, and the posterior variance as float64 leaves it."""
        prior = tiles.pairs(self.kernel, Z, Z)
        V = self.A.whiten(tiles.matrix(self.kernel, Z, self.X).T)
        return prior, prior - np.einsum("ij,ij->j", V, V)

    def variance(self, Z: F64) -> F64:
        result = np.empty(len(Z))
        lost = [_NO_ROWS]
        for rows in tiles.spans(len(Z), max(_ENTRIES_AT_ONCE // len(self.X), 1024)):
            prior, variance = self.plain_variance(Z[rows])
            at, _, at_twins, cancelled = self._triage(Z[rows], prior, variance)
            variance[at] = at_twins
            result[rows] = variance
            lost.append(rows.start + cancelled)
        if (redo := np.concatenate(lost)).size:
            result[redo] = self._in_balls(lambda system: system.variance(Z[redo]))
        return result

    def covariance(self, Z: F64) -> F64:
        m = len(Z)
        require_memory(8 * m * (2 * m + len(self.X)), f"the covariance of {m:,} points", _FEWER)
        C = tiles.matrix(self.kernel, Z, Z)
        prior = C.diagonal().copy()
        V = self.A.whiten(tiles.matrix(self.kernel, Z, self.X).T)
        C -= V.T @ V  # NumPy computes one triangle of this product, so it is exactly symmetric
        at, twins, _, redo = self._triage(Z, prior, C.diagonal())
        if at.size:
            rows = self._noise[twins, None] * self._weights(Z)[twins]
            for i in np.argsort(-self._noise[twins]):  # the less noise, the smaller the error
                C[at[i]] = C[:, at[i]] = rows[i]
        if redo.size:
            rows = self._in_balls(lambda system: system.covariance(Z[redo], Z), redo)
            for i, row in zip(redo, rows, strict=True):
                C[i] = C[:, i] = row
        return C

    def error(self, Z: F64, prior: F64) -> F64:
        """An estimate of the rounding error of the plain variance."""
        scaled = self._weights(Z) * np.sqrt(self._roundoff * self.A.diagonal)[:, None]
        error: F64 = self._roundoff * np.abs(prior) + np.square(scaled).sum(axis=0)
        return error

    @np.errstate(over="ignore")
    def _triage(self, Z: F64, prior: F64, variance: F64) -> tuple[Index, Index, F64, Index]:
        """Rows of Z that are training points, their rows in X, their variances; rows to redo."""
        # In units of the prior, ‖w‖² is at most the condition number, so most rows need no w.
        growth = _MARGIN * (1 + self.A.condition_bound)
        rows = np.flatnonzero(variance < max(growth * _ROUNDOFF, _CANCELLED) * np.abs(prior))
        if not rows.size:
            return _NO_ROWS, _NO_ROWS, variance[:0], _NO_ROWS
        doubt = growth * self._roundoff
        twins = np.array([self._row_of.get(z.tobytes(), -1) for z in Z[rows] + 0.0])
        # noise·w is the better form while w is near 1, where the variance is near the noise.
        noise, small = self._noise[twins], _MARGIN * self._roundoff * prior[rows]
        found = (twins >= 0) & (noise < prior[rows]) & (variance[rows] + small > noise / 2)
        w = np.zeros(len(rows))
        w[found] = self._weights(Z[rows[found]])[twins[found], np.arange(found.sum())]
        found &= w > 1 / 4
        rest = rows[~found & (variance[rows] < doubt * np.abs(prior[rows]))]
        if rest.size:
            rest = rest[variance[rest] < _MARGIN * self.error(Z[rest], prior[rest])]
        return rows[found], twins[found], (noise * w)[found], rest

    def _weights(self, Z: F64) -> F64:
        return self.A.solve(tiles.matrix(self.kernel, Z, self.X).T)

    @cached_property
    def _roundoff(self) -> float:
        return _ROUNDOFF * coarseness(self.kernel, self.X)

    @property
    def _noise(self) -> F64:
        return np.broadcast_to(self.A.noise, len(self.X))

    @cached_property
    def _row_of(self) -> dict[bytes, int]:
        """Adding 0 turns −0 into 0. Of equal points, the one with the least noise is kept."""
        return {(self.X[j] + 0.0).tobytes(): int(j) for j in np.argsort(-self._noise)}

    def _in_balls(self, compute: Callable[[BallSystem], Ball], own: Index | None = None) -> F64:
        """`compute` gives variances, or rows of the covariance with them in the columns `own`."""
        for bits in balls.PRECISIONS:
            with working_precision(bits):
                found = compute(BallSystem(self.kernel, self.X, self.A.noise))
                variances = found if own is None else found[np.arange(len(own)), own]
                require_nonnegative(self.kernel, variances)
                sharp = [v.rel_accuracy_bits() > 53 for v in variances.entries]
                if np.all(sharp | (variances.rounded() == 0)):
                    signed = (found.entries > 0) | (found.entries < 0)
                    return np.where(signed, found.midpoint(), 0.0)
        raise PrecisionError(f"a variance cancels even with {bits} bits; use more noise_variance")


def require_nonnegative(kernel: Kernel, variances: Ball) -> None:
    if (variances.entries < 0).any():
        raise ValueError(f"{kernel} is not positive semidefinite: a posterior variance is negative")
