"""The leading eigenpairs of a centred kernel matrix HKH, in float64 or in balls."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Generic, cast

import numpy as np
from scipy.linalg.blas import dsymv

from kmref.arithmetic import F64, Ball
from kmref.gram.centering import center, centered
from kmref.kernels import tiles
from kmref.kernels.formula import Formula
from kmref.linalg import lanczos
from kmref.linalg.balls import BallGram
from kmref.linalg.eigenpairs import dense_eigenpairs, eigenvalue_noise
from kmref.linalg.enclosures import enclosed_eigenvalues
from kmref.linalg.matrices import KernelMatrix, N
from kmref.linalg.vocabulary import diagonal, total
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import cores

_WORTH_THREADS = 700  # rows; with fewer, the threads of BLAS mostly wait for each other
_TIE = 1e-6  # the sign rule takes entries this close in size to be equal


@dataclass(frozen=True, eq=False)
class Eigenpairs(Generic[N]):
    """`mu` falls, and `u` has a unit eigenvector in each column. `trace` is that of HKH.

    Float64 leaves out the eigenvalues that are within its `resolution` of 0. Balls enclose every
    eigenvalue, but prove nothing about `u`, which is NaN.
    """

    mu: N
    u: N
    column_means: N
    trace: N
    resolution: float


def centered_eigenpairs(K: KernelMatrix[N], count: int) -> Eigenpairs[N]:
    """The `count` largest eigenpairs of HKH. The largest entry of each vector is positive."""
    solver: Callable[..., Any] = _in_balls if isinstance(K.k, BallGram) else _in_float64
    return cast("Eigenpairs[N]", solver(K, count))


def _in_balls(lazy: KernelMatrix[Ball], count: int) -> Eigenpairs[Ball]:
    K, n = lazy.computed(), len(lazy.X)
    A, means = centered(K), total(K) / n
    unknown = Ball.exact(np.full((n, count), np.nan))
    return Eigenpairs(enclosed_eigenvalues(A, count), unknown, means, total(diagonal(A)), 0.0)


def _in_float64(K: KernelMatrix[F64], count: int) -> Eigenpairs[F64]:
    kernel, X, n = K.k.kernel, K.X, len(K.X)
    with cores() if n < _WORTH_THREADS else nullcontext():
        mu, u, means, trace = _solved(kernel, X, count)
    removed = float(means.sum())  # 1ᵀK1/n: centring takes it away, but not its rounding
    resolution = 2 * eigenvalue_noise(n) * float(abs(mu[0]) + abs(removed))
    if (least := min(mu[-1], trace - removed)) < -1e6 * resolution:
        raise ValueError(
            f"{kernel} is not positive semidefinite on X: a variance of {least:.3g} has no scores; "
            "kmref.psd_test gives a witness"
        )
    mu, u = mu[mu > resolution], u[:, mu > resolution]
    u = u - u.sum(axis=0) / n  # rounding leaves it a little way along 1
    sizes = np.abs(u)
    leading = np.argmax(sizes >= (1 - _TIE) * sizes.max(axis=0), axis=0)
    u *= np.where(u[leading, np.arange(len(mu))] < 0, -1.0, 1.0)
    return Eigenpairs(mu, u, means, np.asarray(trace - removed), resolution)


def _solved(kernel: Formula, X: F64, count: int) -> tuple[F64, F64, F64, float]:
    """The eigenvalues and eigenvectors of HKH, and the column means and the trace of K."""
    n = len(X)
    job, remedy = f"kernel PCA of {n:,} points", "apply plain PCA to kmref.nystrom features"
    if lanczos.is_worthwhile(n, count):
        require_memory(8 * n * n * 1.4, job, remedy)
        K = tiles.matrix(kernel, X, X, mirror=False)
        means = dsymv(1 / n, K.T, np.ones(n), lower=1)
        if found := lanczos.centered_eigenpairs(K, count, abs(means.sum())):
            return *found, means, float(K.trace())
        del K
    require_memory(8 * n * n * 5, job, remedy)
    K = tiles.matrix(kernel, X, X)
    means, trace, K = K.sum(axis=1) / n, float(K.trace()), center(K)
    return *dense_eigenpairs(K, count), means, trace
