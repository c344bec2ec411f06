"""How much error each output of a sparse GP is likely to carry in float64.

Let A = Q + diag(d), a = A⁻¹y and ω = A⁻¹Q(X, z). A change Δ in Q moves the mean by (z − ω)ᵀΔa, the
variance by ωᵀΔ(ω − 2z), and twice the objective by aᵀΔa and a trace. Δ has two sources.

Rounding moves each kernel value by about ε‖x‖‖z‖ with a random sign, as in `accuracy`. What counts
is not the condition number of k(S, S) but the size of the weights L⁻ᵀv that interpolate from S.

The inducing points that float64 cannot resolve are left out. With them, Q would rise by a Δ between
0 and K − Q, so |Δ(x, z)| ≤ √(r(x)r(z)). That is nothing where the others already span the data.
"""

import numpy as np

from kmref.arithmetic import F64
from kmref.linalg.float64 import SMALLEST
from kmref.linalg.span import Span, blocks, summed
from kmref.methods.accuracy import TOLERANCE
from kmref.methods.sparse import SparsePosterior
from kmref.runtime.arrays import Mask, length
from kmref.runtime.caching import cached_property
from kmref.runtime.threads import parallel

_MARGIN = 2  # these bounds can be met, where the estimates of rounding are some times too large
_HARMLESS = 1e-6  # a relative error that is not worth a second pass to bound more sharply
_NEARLY_LARGEST = 8  # the order of a norm that stands for the largest entry, and is a sum


class Judged:
    """A posterior `p` in float64 that knows its errors. `scale` is the size of its mean."""

    p: SparsePosterior[F64]
    scale: float

    def of_objective(self) -> float:
        raise NotImplementedError

    def measured(self, Z: F64) -> tuple[F64, F64]:
        """The errors of the means, and of the variances."""
        raise NotImplementedError

    @cached_property
    def _at_most(self) -> tuple[F64, F64]:
        """The errors anywhere that k(z, z) = 1."""
        return np.array(np.inf), np.array(np.inf)

    @np.errstate(all="ignore")
    def values(self, Z: F64, tolerance: float, *, means: bool) -> tuple[F64, Mask]:
        """The means or variances, and which of them may be off by more than this share."""
        output = np.errstate(all="ignore")(self.p.mean if means else self.p.variance)
        values = np.concatenate(parallel(lambda i: output(Z[i]), blocks(len(Z), len(self.p.S))))
        allowed = tolerance * (np.maximum(np.abs(values), self.scale) if means else values)
        which, squares = 0 if means else 1, np.abs(self.p.k.diag(Z))
        lost = ~(self._at_most[which] * (np.sqrt(squares) if means else squares) <= allowed)
        if not lost.any():
            return values, lost
        rows = np.flatnonzero(lost)
        found = parallel(lambda i: self.measured(Z[rows[i]]), blocks(len(rows), len(self.p.S)))
        lost[rows] = ~(np.concatenate([each[which] for each in found]) <= allowed[rows])
        return values, lost


class SparseErrors(Judged):
    """Each point has a doubt ρ, with |Δ(x, z)| ≤ √(ρ(x)ρ(z)). `doubt` is the sum of ρ/d.

    Where the random signs do not cover Δ, Σ|aᵢ|√ρᵢ is within `reach`, and (Σ|ωᵢ|√ρᵢ)² is within
    gᵀ·`spread`·g, for g = B⁻¹v.
    """

    @np.errstate(all="ignore")
    def __init__(self, p: SparsePosterior[F64], span: Span, X: F64, y: F64, noise: F64) -> None:
        self.p, self.span, self.roundoff = p, span, span.roundoff
        T, self.partial = span.whitener, not span.complete
        self.D_of_B, self._inverse = np.sqrt(p.C.diagonal() + 1), p.B.solve(np.eye(len(T)))
        self._size_of_T = length(T, None)
        largest = max(y.max(), -y.min())
        self.scale = max(np.abs(span.L.L @ p.weights).max(), 1e-9 * largest)
        misfit = abs(p.misfit) + self.roundoff * p.energy + SMALLEST * (largest > 0)

        # Errors in k(S, X) have random signs too, unless rows repeat. This lies between the two.
        signal = p.C.trace() + (p.n if p.fitc else abs(p.left_out))  # Σ k(x, x)/d
        self.scatter = np.sqrt(signal / np.sqrt(p.n))
        self.size_of_coef = length(span.D * p.coef) + self.scatter * np.sqrt(misfit)
        self.size_of_weights = length(self.D_of_B * p.weights)
        self.doubt = 2 * self.roundoff * (signal + np.vdot(T, p.C @ T))  # Σ ρ/d
        if p.left_out < -1e3 * self.doubt and not span.kernel.is_known_psd and not p.fitc:
            raise ValueError(f"{span.kernel} is not positive semidefinite on these points")
        if not (self.roundoff * self._size_of_T) ** 2 * signal < TOLERANCE:
            self.size_of_coef = np.inf  # the rounding in v passes for information

        self.doubt += self.partial * abs(p.left_out)
        unsigned = self.doubt * (self.partial or p.fitc)
        self.reach, self.spread = np.sqrt(unsigned * misfit), unsigned * p.C
        if unsigned * np.sqrt(p.n) > _HARMLESS:
            self._look_at_each_row(X, y, noise)

    def _look_at_each_row(self, X: F64, y: F64, noise: F64) -> None:
        """The doubt mostly lies on a few outlying rows, which Cauchy and Schwarz cannot know."""
        p = self.p

        def terms(rows: slice) -> list[F64]:
            V, r, d = p.coordinates(X[rows], noise[rows])
            least = noise[rows] if self.partial else d  # FITC's d would fall with r
            share = np.sqrt(self._doubts(V, r) / least)
            pull = np.abs(y[rows] - p.weights @ V) * share / np.sqrt(least)
            U = V * np.sqrt(share / d)
            if self.partial:
                return [U @ U.T, pull.sum(), share.sum()]
            return [U @ U.T, pull @ pull, np.sum(share**_NEARLY_LARGEST)]  # FITC's diagonal alone

        C, pull, share = summed(terms, len(X), len(p.S), "judging the sparse GP")
        if not self.partial:
            pull, share = np.sqrt(pull), share ** (1 / _NEARLY_LARGEST)
        self.reach, self.spread = pull + SMALLEST**0.5 * (self.scale > 0), share * C

    def _doubts(self, V: F64, r: F64) -> F64:
        sizes = np.square(self.span.whitener.T @ V).sum(axis=0) + np.square(V).sum(axis=0) + abs(r)
        return np.asarray(2 * self.roundoff * sizes + self.partial * np.abs(r))

    @np.errstate(all="ignore")
    def of_objective(self) -> float:
        p, size = self.p, length(self.span.D * self.p.coef)
        of_B = self.size_of_weights**2 + self._inverse.diagonal() @ self.D_of_B**2
        rounding = self.roundoff * (size * (2 * self.size_of_coef - size) + p.energy + of_B)
        return float(rounding + _MARGIN * (self.doubt + self.reach**2))

    @cached_property
    def _at_most(self) -> tuple[F64, F64]:
        """Neither v nor g is longer than 1 where k(z, z) = 1."""
        T, spread = self._size_of_T, np.sqrt(abs(np.vdot(self._inverse, self.spread)))
        return self._errors(*np.array([1, T, 2 * T, 2 * T, self.D_of_B.max(), 1, spread, 1]))

    @np.errstate(all="ignore")
    def measured(self, Z: F64) -> tuple[F64, F64]:
        p, T = self.p, self.span.whitener
        V, r, _ = p.coordinates(Z, np.zeros(()))
        G = p.B.solve(V)
        every, unexplained = T.T @ V, T.T @ G
        return self._errors(
            np.sqrt(np.abs(self.p.k.diag(Z))),
            *map(length, (unexplained, every - unexplained, every + unexplained)),
            length(self.D_of_B[:, None] * G),
            *(np.sqrt(np.abs((G * (C @ G)).sum(axis=0))) for C in (p.C, self.spread)),
            np.sqrt(self._doubts(V, r)),
        )

    def _errors(self, *sizes: F64) -> tuple[F64, F64]:
        """Of the mean and variance, from the sizes of z, L⁻ᵀg, L⁻ᵀ(v ∓ g), g, ω√d, ω√ρ, √ρ."""
        norm, unexplained, minus, plus, g, omega, spread, own = sizes
        own, scattered = own * self.partial, self.scatter * omega
        mean = (norm + unexplained + scattered) * self.size_of_coef + g * self.size_of_weights
        variance = (norm + minus) * (norm + plus) + 2 * unexplained * scattered + g * g
        second_order = self.partial * self.doubt * (spread + own) ** 2
        return (
            self.roundoff * mean + _MARGIN * (spread + own) * self.reach,
            self.roundoff * variance + _MARGIN * (spread * (spread + 2 * own) + second_order),
        )
