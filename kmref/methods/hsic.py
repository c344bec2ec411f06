"""The Hilbert–Schmidt independence criterion: the size of a cross-covariance in feature space."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dnrm2
from scipy.linalg.lapack import dpstrf

from kmref.gram import matrices
from kmref.gram.centering import center
from kmref.gram.shifted import for_centering
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.kernel import require_kernel
from kmref.methods.permutation import PermutationTest, Shuffles, lifted, require_rows
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

_FLOPS_PER_GATHER = 16  # what a matrix product does in the time that shuffling one entry takes
_WORTH_FACTORING = 100  # rows
_STRIP_ENTRIES = 2**17  # with fewer, threads spend their time waiting for the interpreter


def hsic(
    kernel_x: Kernel, kernel_y: Kernel, X: ArrayLike, Y: ArrayLike, *, unbiased: bool = False
) -> float:
    """tr(KHLH)/n², for K = kernel_x(X) and L = kernel_y(Y) on paired rows.

    The unbiased form averages over distinct rows only, and can be negative.
    """
    K, L = _sides(kernel_x, kernel_y, X, Y, unbiased)
    trace = np.vecdot(K.centered, L.centered).sum()
    return float(_statistic(K, L, trace, K.diagonal @ L.diagonal, unbiased))


def hsic_test(
    kernel_x: Kernel,
    kernel_y: Kernel,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    rng: int | np.random.Generator,
    permutations: int = 999,
    unbiased: bool = False,
) -> PermutationTest:
    """Could the rows of X and Y be independent? A small p-value says that they are not."""
    shuffles = Shuffles.of(permutations, rng)
    K, L = _sides(kernel_x, kernel_y, X, Y, unbiased)
    n, traces = len(K.centered), _shuffled_traces(K, L)

    def statistics(orders: Index) -> F64:
        return _statistic(K, L, traces(orders), L.diagonal[orders] @ K.diagonal, unbiased)

    return shuffles.test(statistics, n, 2 * _rounding(K, L, unbiased))


@dataclass(frozen=True)
class _Side:
    """HKH, with its diagonal, its Frobenius norm, and that of its rounding errors."""

    centered: F64
    diagonal: F64
    norm: float
    noise: float

    @classmethod
    def of(cls, kernel: Kernel, points: F64) -> Self:
        K = tiles.matrix(for_centering(kernel, points), points, points)
        noise, K = 64 * UNIT_ROUNDOFF * float(np.abs(K.diagonal()).sum()), center(K)
        norms = np.array([dnrm2(K[rows].ravel()) for rows in matrices.strips(K)])
        return cls(K, K.diagonal().copy(), dnrm2(norms), noise)

    def factor(self) -> F64 | None:
        """F with FFᵀ = HKH to within `noise`, if pivoted Cholesky finds one."""
        n = len(self.centered)
        packed, pivots, rank, _ = dpstrf(self.centered.T, tol=self.noise / n, lower=1)
        if rank > n // 2:
            return None
        F = np.empty((n, rank))
        F[pivots - 1] = np.tril(packed[:, :rank])
        missed = (self.centered[rows] - F[rows] @ F.T for rows in matrices.strips(self.centered))
        return F if math.hypot(*(dnrm2(part.ravel()) for part in missed)) <= self.noise else None


def _statistic(K: _Side, L: _Side, trace: F64, diagonals: F64, unbiased: bool) -> F64:
    """HSIC from Σᵢⱼ KᵢⱼLᵢⱼ and Σᵢ KᵢᵢLᵢᵢ, for centred K and L."""
    n = len(K.centered)
    if not unbiased:
        return lifted(trace / n**2, _rounding(K, L, unbiased))
    apart = K.diagonal.sum() / (n - 1) * L.diagonal.sum() / (n - 2)
    value: F64 = (trace - n / (n - 2) * diagonals + apart) / (n * (n - 3))
    return value


def _rounding(K: _Side, L: _Side, unbiased: bool) -> float:
    """The error of HSIC by Cauchy–Schwarz, from the rounding of the entries and of the sums."""
    n = len(K.centered)
    error = K.noise * L.norm + K.norm * L.noise + 4 * n * UNIT_ROUNDOFF * K.norm * L.norm
    return error / (n * (n - 3) / 4 if unbiased else n * n)


def _shuffled_traces(K: _Side, L: _Side) -> Callable[[Index], F64]:
    """Σᵢⱼ K[i, j] L[π(i), π(j)] for each order π, by whichever of three ways is the fastest."""
    if (n := len(K.centered)) < _WORTH_FACTORING:
        return partial(_all_at_once, K.centered, L.centered)
    F = K.factor()
    G = None if F is None else L.factor()
    if F is not None and G is not None and F.shape[1] * G.shape[1] < _FLOPS_PER_GATHER * n:
        trace = partial(_by_factors, F, G)
    else:
        trace = partial(_by_strips, _folded(K.centered), L.centered)
    return lambda orders: np.array(parallel(trace, list(orders)))


def _all_at_once(K: F64, L: F64, orders: Index) -> F64:
    n = len(K)
    pieces = [orders[part] for part in tiles.spans(len(orders), max(2**16 // n**2, 1))]
    shuffled = (L.take(p[:, :, None] * n + p[:, None]) for p in pieces)
    return np.concatenate([M.reshape(len(M), -1) @ K.ravel() for M in shuffled])


def _by_factors(F: F64, G: F64, order: Index) -> float:
    """‖FᵀG[π]‖², for K = FFᵀ and L = GGᵀ."""
    return float(np.square(F.T @ G.take(order, axis=0)).sum())


def _folded(K: F64) -> list[tuple[slice, F64]]:
    """Strips from the diagonal to the right, doubled where they also stand for their mirror."""
    strips = tiles.spans(len(K), max(_STRIP_ENTRIES // len(K), 16))
    return [(rows, np.hstack([K[rows, rows], 2 * K[rows, rows.stop :]])) for rows in strips]


def _by_strips(K: list[tuple[slice, F64]], L: F64, order: Index) -> float:
    total = 0.0
    for rows, strip in K:
        shuffled = L.take(order[rows], axis=0).take(order[rows.start :], axis=1)
        total += np.vecdot(strip, shuffled).sum()
    return total


def _sides(
    kernel_x: Kernel, kernel_y: Kernel, X: ArrayLike, Y: ArrayLike, unbiased: bool
) -> tuple[_Side, _Side]:
    x, y = validation.points(X), validation.points(Y, "Y")
    if len(x) != len(y):
        raise ValueError(f"Y has {len(y)} rows but X has {len(x)}; HSIC needs paired rows")
    require_rows(x, 4 if unbiased else 1, "X", "the unbiased HSIC" if unbiased else "HSIC")
    require_kernel(kernel_x, "kernel_x").require_columns(x.shape[1])
    require_kernel(kernel_y, "kernel_y").require_columns(y.shape[1])
    balls.require_defined_at(kernel_y, y, "Y")
    require_memory(24 * len(x) ** 2, f"HSIC of {len(x):,} pairs", "use a subsample")
    K, L = _Side.of(kernel_x, x), _Side.of(kernel_y, y)
    if K.norm and L.norm and not 1e-280 < K.norm * L.norm < 1e300 / len(x):
        raise PrecisionError("products of the two kernels' values leave float64's range; rescale")
    return K, L
