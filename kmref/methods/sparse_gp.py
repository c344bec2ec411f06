"""The sparse GP's fit. Its algorithm is in `sparse`.

Each output comes from the first of three ways that keeps its digits, or else is refused: float64
on the inducing points that it can resolve (`sparse_accuracy`), float64 on them all with k(S, S)
factored in more bits (`sparse_crowded`), and balls (`repair`).
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.kernels import Kernel, balls
from kmref.kernels.kernel import require_kernel
from kmref.linalg import cholesky
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import MOMENT, SECONDS
from kmref.linalg.span import Span
from kmref.methods.record import record
from kmref.methods.repair import Repair, tolerance
from kmref.methods.sparse import SparsePosterior, per_row
from kmref.methods.sparse_accuracy import Judged, SparseErrors
from kmref.methods.sparse_crowded import CrowdedErrors
from kmref.methods.training import Training, checked_noise, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory, require_result
from kmref.runtime.threads import blas_for

SparseMethod: TypeAlias = Literal["vfe", "fitc"]

_KEPT = 2**19  # the most numbers of X and y that a fit copies, for the second way
_NATS = 0.1  # an error in the objective that no comparison of models would feel


def fit_sparse_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    inducing: ArrayLike,
    noise_variance: ArrayLike,
    method: SparseMethod = "vfe",
) -> SparseGPFit:
    """Approximate a zero-mean Gaussian process through m inducing points S.

        Q = k(X, S) k(S, S)⁺ k(S, X),  y ~ N(0, A),  for the noise variance v
        VFE:   A = Q + vI                objective = log N(y | 0, A) − tr(K − Q)/2v
        FITC:  A = Q + diag(K − Q) + vI  objective = log N(y | 0, A)

    It takes O(nm²) time, and reads the rows in blocks, in O(m²) memory. There is no jitter: S may
    repeat or crowd its points, and the answer is for the S that was given.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). It may be a `numpy.memmap`.
        y: The observations, of shape (n,).
        inducing: S, of shape (m, d), such as `nystrom(kernel, X, rank=m, rng=0).landmarks`.
        noise_variance: One variance above 0, or one for each point.
        method: Titsias's "vfe", or Snelson and Ghahramani's "fitc".

    Returns:
        A `SparseGPFit`.

    Raises:
        PrecisionError: float64 would keep under three digits, and more bits would take over some
            seconds. The fit's methods may raise it too, for some test points.
        TooLargeError: There are too many inducing points for the memory.

    Example:
        One point spans the linear kernel on a line, so this is the full GP.

        >>> x = [1.0, 2.0]
        >>> fit = kmref.fit_sparse_gp(kmref.Linear(), x, x, inducing=[1.0], noise_variance=5.0)
        >>> fit.mean([4.0]), fit.variance([4.0])
        (array([2.]), array([8.]))
    """
    return Problem.of(kernel, X, y, inducing, noise_variance, method).fit()


class Problem(NamedTuple):
    """The checked arguments. `inducing` has the kernel and a copy of S; X and y are not copied."""

    inducing: Training
    X: F64
    y: F64
    noise: F64 | float
    method: SparseMethod

    @classmethod
    def of(
        cls, kernel: Kernel, X: Any, y: Any, S: ArrayLike, noise: ArrayLike, method: SparseMethod
    ) -> Self:
        if method not in get_args(SparseMethod):
            raise ValueError(f"method must be 'vfe' or 'fitc', not {method!r:.40}")
        # As a plain array, a file on disk is read a block at a time.
        X, y = (np.asarray(each) if isinstance(each, np.memmap) else each for each in (X, y))
        kernel = require_kernel(kernel, X)
        points, values = kernel.points(X), validation.real_array(y, "y")
        first = Training(kernel, training(kernel, points[:1]).X, validation.column_names(X))
        if values.shape != (len(points),):
            targets(values, len(points))  # it says what is wrong, but would copy what is right
        if np.ndim(S) == 0:
            raise TypeError(f"inducing must be points, such as X[:100], not {S!r:.40}")
        if not len(chosen := first.points(S, "inducing")):
            raise ValueError("inducing has no rows; a sparse GP needs at least one")
        if np.min(variance := checked_noise(noise, len(points))) == 0:
            raise ValueError("noise_variance must be positive: a sparse GP cannot interpolate")
        m, remedy = len(chosen), "use fewer inducing points"
        require_memory(8 * m * (14 * m + 2**13), f"a sparse GP with {m:,} inducing points", remedy)
        balls.require_defined_at(kernel, points, "X")
        return cls(
            Training(kernel, frozen(chosen), first.columns), points, values, variance, method
        )

    @np.errstate(all="ignore")
    def in_float64(self, span: Span) -> SparseErrors:
        noise = per_row(self.noise, len(self.X))
        with blas_for(len(span.basis), len(self.X)):
            fast = SparsePosterior(
                span.k, self.X, self.y, span.basis, span.L, noise, self.method == "fitc"
            )
            return SparseErrors(fast, span, self.X, self.y, noise)

    def in_balls(self, S: F64) -> SparsePosterior[Ball] | None:
        k = BallGram(self.inducing.kernel)
        # The inducing points alone show whether the precision is worth a pass over the rows.
        last = (L := cholesky(k(S))).back_solve(k.array(np.eye(len(S))[-1])).entries[-1]
        if not last.is_finite() or last.rel_accuracy_bits() < 64:
            return None
        y, noise = k.array(self.y), k.array(per_row(self.noise, len(self.X)))
        return SparsePosterior(k, self.X, y, S, L, noise, self.method == "fitc")

    def crowded(self, span: Span) -> CrowdedErrors:
        noise = per_row(self.noise, len(self.X))
        return CrowdedErrors(span, self.X, self.y, noise, self.method == "fitc")

    def fit(self, *, certified: bool = False) -> SparseGPFit:
        span = Span(self.inducing.kernel, self.inducing.X)
        m, n = len(span.points), len(self.X)
        each = m * (2 + m / 60)  # the cost of one row in balls
        cost = (n + 3 * m) * each
        # The later ways wait until an output needs them, but only if the fit can keep the rows.
        in_reserve = not certified and cost > MOMENT and span.is_crowded
        keep = certified or cost <= SECONDS or (in_reserve and self.X.size + n <= _KEPT)
        rows = slice(n if keep else 0)
        kept = self._replace(X=frozen(self.X[rows]), y=frozen(self.y[rows]))
        ways = [] if certified else [_Way(partial(self.in_float64, span)).now()]
        if in_reserve:
            second = _Way(partial((kept if keep else self).crowded, span))
            ways.append(second if keep else second.now())
        slow = Repair(partial(kept.in_balls, span.points), certified, _cause(span), cost, 2 * each)
        objective = _objective(ways, slow)
        return SparseGPFit(self.inducing, self.noise, self.method, objective, tuple(ways), slow)


@dataclass
class _Way:
    """A posterior in float64 with estimates of its errors, made when it is first needed."""

    make: Callable[[], Judged] | None
    errors: Judged | None = None

    def now(self) -> Self:
        if make := self.make:
            with contextlib.suppress(PrecisionError):  # B is too ill conditioned, or out of range
                self.errors = make()
            self.make = None
        return self


def _each(ways: Iterable[_Way]) -> Iterator[Judged]:
    """The ways that work, each made only when its turn comes."""
    return (errors for way in ways if (errors := way.now().errors))


@np.errstate(all="ignore")
def _objective(ways: Iterable[_Way], slow: Repair[SparsePosterior[Ball]]) -> float:
    """Three digits of a sum over many rows may be many nats, so a later way may be worth trying."""
    found: list[tuple[float, float]] = []
    for errors in _each(ways):
        value, error = float(errors.p.objective()), errors.of_objective()
        if error <= tolerance(slow.cost) * max(abs(value), 1) < np.inf:
            found.append((error, value))
            if error <= _NATS:
                break
    if found:
        return min(found)[1]
    return float(slow.values("the objective", SparsePosterior.objective))


def _cause(span: Span) -> str:
    choice = "kmref.nystrom(kernel, X, rank=m, rng=0).landmarks"
    if span.complete:
        return (
            "the noise is too small, or the inducing points too crowded, beside the kernel's "
            f"values. Use a larger noise_variance, or fewer inducing points such as {choice}"
        )
    return (
        f"k(inducing) is singular to working precision, with a rank of about {len(span.basis)} for "
        f"{len(span.points)} distinct points, and longer numbers were too slow or did not suffice. "
        f"Centre X, raise noise_variance, or use under m = {len(span.basis)} inducing points "
        f"that cover X, such as {choice}"
    )


@record("kernel", "inducing", "noise_variance", "method", "objective")
class SparseGPFit:
    """The posterior of the latent function f, without the noise, from `fit_sparse_gp`.

    Q and A are defined there. Z has one point in each row.

    Attributes:
        noise_variance: One number, or one for each training point.
        method: "vfe" or "fitc".
        objective: For VFE, a lower bound on the log marginal likelihood of the full GP. For FITC,
            the log marginal likelihood of FITC's own model.

    Example:
        >>> k, x, y = kmref.RBF(), [0.0, 1.0, 2.0], [1.0, 2.0, 1.0]
        >>> fit = kmref.fit_sparse_gp(k, x, y, inducing=[1.0], noise_variance=1.0)
        >>> fit.objective < kmref.fit_gp(k, x, y, noise_variance=1.0).log_marginal_likelihood
        True
    """

    _inducing: Training
    noise_variance: F64 | float
    method: SparseMethod
    objective: float
    _ways: tuple[_Way, ...]
    _slow: Repair[SparsePosterior[Ball]]

    @property
    def kernel(self) -> Kernel:
        """The kernel."""
        return self._inducing.kernel

    @property
    def inducing(self) -> F64:
        """A read-only copy of the inducing points, of shape (m, d)."""
        return self._inducing.X

    def mean(self, Z: ArrayLike) -> F64:
        """Q(z, X)A⁻¹y, with one number for each row of Z."""
        return self._at(self._inducing.points(Z), "mean", SparsePosterior.mean)

    def variance(self, Z: ArrayLike) -> F64:
        """k(z, z) − Q(z, X)A⁻¹Q(X, z), with one number for each row of Z."""
        found = self._at(self._inducing.points(Z), "variance", SparsePosterior.variance)
        if (found < 0).any():
            raise ValueError(f"{self.kernel} is not positive semidefinite: a variance is negative")
        return found

    def covariance(self, Z: ArrayLike) -> F64:
        """k(Z, Z) − Q(Z, X)A⁻¹Q(X, Z), with a row and a column for each row of Z."""
        points = self._inducing.points(Z)
        n, remedy = len(points), "use fewer points, or variance(Z)"
        require_memory(24 * n * (n + len(self.inducing)), f"the covariance of {n:,} points", remedy)
        if not n:
            return np.empty((0, 0))
        for errors in _each(self._ways):
            with contextlib.suppress(PrecisionError), np.errstate(all="ignore"):
                if not errors.values(points, tolerance(self._slow.cost), means=False)[1].any():
                    return errors.p.covariance(points)
        deviations, work = np.sqrt(self.variance(points)), n + n * n // len(self.inducing)
        scale = np.outer(deviations, deviations)  # no covariance is larger
        C = self._slow.values("the covariance", lambda p: p.covariance(points), scale, work)
        return np.triu(C) + np.triu(C, 1).T

    def _at(self, Z: F64, name: str, output: Callable[[SparsePosterior[Ball], F64], Ball]) -> F64:
        require_result(len(Z), np.empty(0))
        values, lost = np.zeros(len(Z)), np.ones(len(Z), dtype=bool)
        share, means = tolerance(self._slow.cost), name == "mean"
        for errors in _each(way for way in self._ways if lost.any()):
            # It raises where too many points are far from the landmarks.
            with contextlib.suppress(PrecisionError), blas_for(len(self.inducing), len(Z)):
                rows = slice(None) if lost.all() else np.flatnonzero(lost)
                values[rows], lost[rows] = errors.values(Z[rows], share, means=means)
        return self._slow.mended(f"the {name}", output, Z, values, lost)
