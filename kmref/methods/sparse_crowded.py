"""A sparse GP on every one of its inducing points, where float64 cannot factor k(S, S).

The posterior is computed twice, from two unrelated approximations to the same coordinates v. Their
differences estimate its errors. Along the eigenvectors of B an error is a sum of unrelated terms,
and the root of the sum of their squares stands for it, as the sum itself could vanish by chance.
"""

from collections.abc import Callable

import numpy as np

from kmref.arithmetic import F64
from kmref.linalg.crowded import Coordinates, LongFactor, require_quick, two_ways
from kmref.linalg.span import Span
from kmref.methods.sparse import SparsePosterior
from kmref.methods.sparse_accuracy import Judged
from kmref.runtime.arrays import Mask, length
from kmref.runtime.errors import PrecisionError
from kmref.runtime.threads import blas_for

_MARGIN = 4


class _Outliers:
    """v at the few points that no landmarks cover. Each is computed once, within a budget."""

    def __init__(self, span: Span, factor: LongFactor) -> None:
        self.span, self.known = span, dict[bytes, F64]()
        self.factor: LongFactor | None = factor

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"factor": None}  # balls do not pickle

    def __call__(self, X: F64) -> F64:
        known, factor = self.known, self.factor or LongFactor(self.span)
        if new := {x.tobytes(): x for x in X if x.tobytes() not in known}:
            require_quick(factor.cost(len(known) + len(new)))
            known.update(zip(new, factor.coordinates(np.array([*new.values()])).T, strict=True))
        self.factor = factor
        return np.array([known[x.tobytes()] for x in X]).T


class _Posterior(SparsePosterior[F64]):
    def __init__(
        self, way: Coordinates, rest: Callable[[F64], F64], X: F64, y: F64, noise: F64, fitc: bool
    ) -> None:
        self.way, self.rest = way, rest
        super().__init__(way.span.k, X, y, way.span.points, way.span.L, noise, fitc)

    def whitened(self, X: F64) -> F64:
        return self.way(X, self.rest)

    def mean(self, Z: F64) -> F64:
        return self.weights @ self.whitened(Z)


class CrowdedErrors(Judged):
    """The posterior `p`, and how far its `twin` is from it."""

    p: _Posterior

    @np.errstate(all="ignore")
    def __init__(self, span: Span, X: F64, y: F64, noise: F64, fitc: bool) -> None:
        factor = LongFactor(span)
        self.roundoff, self.outliers = span.roundoff, _Outliers(span, factor)
        p, twin = self.p, self.twin = [
            _Posterior(way, self.outliers, X, y, noise, fitc) for way in two_ways(span, factor, X)
        ]
        if not np.isfinite([p.objective(), twin.objective()]).all():
            raise PrecisionError("the objective overflows")
        with blas_for(len(p.C)):
            self.axes = np.linalg.eigh(p.C)[1].T
            self._change_of_B = self.axes @ (p.C - twin.C) @ self.axes.T
        self._change_of_weights = self.axes @ (p.weights - twin.weights)
        self._least_change_of_v = length((self.axes @ p.way.roundings()).T)[:, None] / _MARGIN
        # Few distinct rows leave little choice of landmarks, and then both may miss alike.
        self._alike = len(np.unique(np.vstack([p.way.T, twin.way.T]), axis=0)) < 1.4 * len(p.way.T)
        self.D_of_B = np.sqrt(p.C.diagonal() + 1)
        self.scale = max(np.abs(p.mean(span.basis)).max(), 1e-9 * max(y.max(), -y.min()))

    def of_objective(self) -> float:
        p, twin = self.p, self.twin
        parts = np.array(
            [[q.misfit, q.log_determinant, q.left_out * (not q.fitc)] for q in (p, twin)]
        )
        of_B = length(self.D_of_B * p.weights) ** 2 + p.B.inverse().diagonal() @ self.D_of_B**2
        rounding = self.roundoff * (p.energy + of_B + p.C.trace() + abs(p.left_out))
        return float(_MARGIN * np.abs(parts[0] - parts[1]).sum() + rounding)

    def values(self, Z: F64, tolerance: float, *, means: bool) -> tuple[F64, Mask]:
        self.outliers.known = {}  # each call has a budget of its own
        return super().values(Z, tolerance, means=means)

    @np.errstate(all="ignore")
    def measured(self, Z: F64) -> tuple[F64, F64]:
        p, V, squares = self.p, self.p.whitened(Z), self.p.k.diag(Z)
        G = p.B.solve(V)
        v, g, dv = (self.axes @ A for A in (V, G, V - self.twin.whitened(Z)))
        dv, missed = np.hypot(dv, self._least_change_of_v * np.sqrt(squares)), p.way.misses(Z)
        w, dw = (self.axes @ p.weights)[:, None], self._change_of_weights[:, None]
        through_B = np.sqrt((g**2 * (self._change_of_B**2 @ g**2)).sum(axis=0))
        size_of_g = length(self.D_of_B[:, None] * G)
        of_mean = _MARGIN * (length(v * dw) + length(dv * w)) + missed * length(p.weights)
        of_mean += self.roundoff * size_of_g * length(self.D_of_B * p.weights)
        of_variance = _MARGIN * (through_B + 2 * length(dv * (v - g)) + length(dv) ** 2)
        of_variance += self.roundoff * (4 * squares + size_of_g**2) + missed**2
        if self._alike:
            of_variance += 2 * missed * (np.sqrt(np.abs(squares - length(V) ** 2)) + length(G))
        return of_mean, of_variance
