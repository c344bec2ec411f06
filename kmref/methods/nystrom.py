"""The Nyström approximation K̂ = k(X, S) k(S, S)⁻¹ k(S, X) = ΦΦᵀ, for a set S of landmarks."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg.float64 import Float64Gram
from kmref.linalg.pivoting import PartialCholesky, rounded_up
from kmref.linalg.projection import copied, solve_lower
from kmref.methods.feature_map import FeatureMap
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


@dataclass(frozen=True, eq=False)
class NystromMap(FeatureMap):
    """`factor` is L. `trace_error` is tr(K − K̂) on the training points, and `error` is that
    over tr K. Both are rounded up. The trace bounds the spectral and Frobenius norms too.
    """

    landmarks: F64 = field(repr=False)
    factor: F64 = field(repr=False)
    trace_error: float
    error: float
    _training: tuple[F64, F64] | None = field(repr=False)  # X and Φᵀ, which pivoting gives free

    @property
    def rank(self) -> int:
        """The number of landmarks: less than was asked for, if the rank ran out."""
        return self.features

    def block(self, X: F64) -> F64:
        if self._training and np.array_equal(X, self._training[0]):
            return copied(self._training[1]).T
        return features(Float64Gram(self.kernel), self.landmarks, self.factor, X)

    def residual(self, X: ArrayLike) -> F64:
        """k(x, x) − ‖φ(x)‖², rounded up. |k(x, z) − φ(x)·φ(z)|² ≤ residual(x)·residual(z)."""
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
    """The Nyström map on at most `rank` rows of X, or on the points given as `landmarks`.

    "pivoted" favours the points with the most error left, so it finds small clusters that
    "uniform" misses. A landmark that the earlier ones span, to rounding, is left out.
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
