"""The Nyström approximation K̂ = k(X, S) k(S, S)⁻¹ k(S, X) = ΦΦᵀ, for a set S of landmarks."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg.float64 import Float64Gram
from kmref.linalg.pivoting import PartialCholesky, rounded_up
from kmref.linalg.projection import copied, solve_lower
from kmref.methods.accuracy import TOLERANCE
from kmref.methods.feature_map import FeatureMap
from kmref.methods.record import record
from kmref.methods.training import Training, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.progress import progress

_KEPT = 2**25  # the most numbers of the training features to hold


def features(k: Float64Gram, S: F64, L: F64, X: F64) -> F64:
    """φ(x) = L⁻¹k(S, x), where k(S, S) = LLᵀ: the projection of x on to the span of S."""
    return solve_lower(L, k(S, X)).T


def choose_landmarks(F: PartialCholesky, rng: np.random.Generator, enough: float = 0) -> None:
    """Randomly pivoted Cholesky: draw each landmark in proportion to k(x, x) − ‖φ(x)‖².

    A batch is drawn at once, and each is kept with the chance (its residual at its turn)/(its
    residual when drawn). That is the same distribution, in matrix products.
    """
    with progress("choosing landmarks", F.most) as done:
        while F.rank < F.most and (shares := F.shares()) is not None and F.trace_error > enough:
            drawn = rng.choice(len(shares), F.batch, p=shares)
            F.pivot_on(drawn, if_residual_exceeds=rng.random(len(drawn)) * F.residual[drawn])
            done(F.rank)


@record("kernel", "dims", "rank", "error")
class NystromMap(FeatureMap):
    """A `FeatureMap` that projects on to the span of the landmarks S, from `nystrom`.

        φ(x) = L⁻¹k(S, x),  where k(S, S) = LLᵀ

    Attributes:
        landmarks: S, of shape (rank, dims).
        factor: L, lower triangular, of shape (rank, rank).
        trace_error: tr(K − ΦΦᵀ) on the training points, rounded up. It bounds the spectral and
            Frobenius norms of the error too.
        error: That over tr K.

    Example:
        The landmark spans the first axis, so φ misses the second coordinate.

        >>> phi = kmref.nystrom(kmref.Linear(), [[3.0, 4.0]], landmarks=[[1.0, 0.0]])
        >>> phi([[3.0, 4.0]]), phi.residual([[3.0, 4.0]]), round(phi.error, 4)
        (array([[3.]]), array([16.]), 0.64)
    """

    landmarks: F64
    factor: F64
    trace_error: float
    error: float
    _training: tuple[F64, F64] | None  # X and its Φᵀ, kept since choosing the landmarks computed it

    @property
    def rank(self) -> int:
        """The number of landmarks: less than was asked for, if the rank ran out."""
        return self.features

    def block(self, X: F64) -> F64:
        """Φ = k(X, S)L⁻ᵀ, for an X that came from `points`."""
        if self._training and np.array_equal(X, self._training[0]):
            return copied(self._training[1]).T
        return features(Float64Gram(self.kernel), self.landmarks, self.factor, X)

    def residual(self, X: ArrayLike) -> F64:
        """k(x, x) − ‖φ(x)‖² at each row of X, rounded up.

        It bounds the error at any two points: |k(x, z) − φ(x)·φ(z)|² ≤ residual(x)·residual(z).
        """
        points = self.points(X)
        result = self.kernel.diag(points)
        for rows in self.row_blocks(len(points)):
            result[rows] -= np.square(self.block(points[rows])).sum(axis=1)
        return rounded_up(result, self.kernel, points, self.rank)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_training": None}


def nystrom(
    kernel: Kernel,
    X: ArrayLike,
    *,
    rank: int | None = None,
    rng: int | np.random.Generator | None = None,
    landmarks: Literal["pivoted", "uniform"] | ArrayLike = "pivoted",
) -> NystromMap:
    """Approximate a kernel by its projection on to the span of m landmarks S.

        K ≈ k(X, S) k(S, S)⁻¹ k(S, X) = ΦΦᵀ

    It takes nm² steps, and never stores K. There is no jitter: a landmark that the earlier ones
    span, to rounding, is left out, so the map's `rank` can be under m.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        rank: m. It is needed unless the landmarks are given as points, and refused if they are.
        rng: A seed or a `numpy.random.Generator`, needed unless the landmarks are given as points.
        landmarks: "pivoted" draws each row of X in proportion to the error left there, so it finds
            small clusters that "uniform" misses. Or the points themselves, of shape (m, d).

    Returns:
        A `NystromMap`, which reports its own `error`.

    Raises:
        ValueError: The kernel is indefinite, or a clearly negative residual shows it to be.
        TooLargeError: The job would not fit in memory.

    Example:
        >>> k, x = kmref.RBF(), np.linspace(0, 1, 100)
        >>> phi = kmref.nystrom(k, x, rank=6, rng=0)
        >>> phi(x).shape, np.allclose(phi(x) @ phi(x).T, k(x), atol=phi.trace_error)
        ((100, 6), True)
    """
    data = training(kernel, X)
    if not isinstance(landmarks, str):
        if rank is not None:
            raise ValueError("rank: leave it out when the landmarks are given as points")
        return _on_landmarks(data, data.points(landmarks, "landmarks"))
    if landmarks not in ("pivoted", "uniform"):
        raise ValueError(f"landmarks must be 'pivoted', 'uniform' or points, not {landmarks!r}")
    most = min(validation.whole_number(rank, "rank"), len(data.X))
    random = validation.generator(rng)
    if landmarks == "uniform":
        return _on_landmarks(data, data.X[random.choice(len(data.X), most, replace=False)])
    cholesky = _start(data, most)
    choose_landmarks(cholesky, random)
    return _finished(data, cholesky)


def _start(data: Training, most: int) -> PartialCholesky:
    return PartialCholesky(data.kernel, data.X, most, keep=most * len(data.X) <= _KEPT)


def _on_landmarks(data: Training, landmarks: F64) -> NystromMap:
    if not len(landmarks):
        raise ValueError("landmarks has no rows")
    cholesky = _start(data, len(landmarks))
    cholesky.add(landmarks)
    return _finished(data, cholesky)


def _finished(data: Training, cholesky: PartialCholesky) -> NystromMap:
    diagonal, Ft = cholesky.diagonal, cholesky.Ft
    # A residual is a squared distance. One far below 0 would make every error bound false.
    negative = (cholesky.residual + cholesky.noise).min() < -TOLERANCE * np.abs(diagonal).max()
    if negative and not data.kernel.is_known_psd:
        cause = f"k(x, x) − ‖φ(x)‖² is negative at row {cholesky.residual.argmin()} of X"
        raise ValueError(f"{data.kernel} is not positive semidefinite: {cause}")
    lost = np.abs(cholesky.residual) + cholesky.noise
    top = float(diagonal.max())  # the trace itself may overflow
    share, total = (float((values / top).sum()) if top else 0.0 for values in (lost, diagonal))
    return NystromMap(
        kernel=data.kernel,
        dims=data.X.shape[1],
        features=cholesky.rank,
        columns=data.columns,
        landmarks=frozen(cholesky.landmarks),
        factor=frozen(cholesky.L),
        trace_error=share * top,
        error=share / total if top else 0.0,
        _training=None if Ft is None else (data.X, Ft),
    )
