"""The vocabulary in float64: kernel matrices by tiles, and a Cholesky factor that can refuse."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from kmref.arithmetic import F64
from kmref.kernels import tiles
from kmref.kernels.bounds import pair_bound
from kmref.kernels.formula import Formula
from kmref.kernels.products import product
from kmref.linalg.matrices import Factor, Gram, Matrix, computed, is_same
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.validation import all_finite

CONDITION_LIMIT = 1e13  # about three digits are left there
SMALLEST = 1e-290  # below this, what matters beside a number is subnormal
_COARSEST = 8
_POWER_STEPS = 8


class IllConditioned(PrecisionError):
    """A solution would keep under three digits. The message completes "the matrix ..."."""


class Float64Gram(Gram[F64]):
    def array(self, values: F64 | float) -> F64:
        return np.asarray(values)

    def entries(self, X: F64, Z: F64) -> F64:
        return tiles.matrix(self.kernel, X, Z)

    def diagonal(self, X: F64) -> F64:
        return tiles.pairs(self.kernel, X, X)

    def times(self, X: F64, Z: F64, v: F64) -> F64:
        return product(self.kernel, X, Z, v)

    def factor(self, X: F64, shift: F64) -> "Cholesky":
        """One triangle of K is built in the array that LAPACK overwrites."""
        K = tiles.matrix(self.kernel, X, X, mirror=False)
        return Cholesky.of(K, shift, lambda: coarseness(self.kernel, X))


@dataclass(frozen=True, eq=False)
class Cholesky(Factor[F64]):
    """A = LLᵀ. `L` is in Fortran order, and only its lower triangle means anything.

    `floor` is a lower bound on the eigenvalues of A scaled to a unit diagonal: what the shift
    alone guarantees. Cholesky's errors scale with the diagonal, so that is the matrix that counts.
    """

    L: F64
    diagonal: F64
    floor: float

    @classmethod
    def attempt(cls, K: F64, shift: F64 | float) -> "Cholesky | None":
        """Factor K + diag(shift) in the place of K, from its upper triangle, if LAPACK can."""
        with np.errstate(over="ignore"):
            K.flat[:: len(K) + 1] = diagonal = K.diagonal() + shift
        if not SMALLEST < diagonal.min() <= diagonal.max() < np.inf:
            return None
        L, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1, clean=0)
        return None if failed else cls(L, diagonal, float((shift / diagonal).min()))

    @classmethod
    def of(cls, K: F64, shift: F64 | float, coarse: Callable[[], float] = lambda: 1) -> "Cholesky":
        """`attempt`, refusing where a solution would have no digits. See `coarseness`."""
        found = cls.of_any_condition(K, shift)
        found.require_digits(found.condition_bound, coarse)
        return found

    @classmethod
    def of_any_condition(cls, K: F64, shift: F64 | float) -> "Cholesky":
        before = K.diagonal().copy()
        if found := cls.attempt(K, shift):
            return found
        with np.errstate(over="ignore"):
            diagonal = before + shift
        if ((diagonal > 0) & (diagonal <= SMALLEST)).any() or diagonal.max() == np.inf:
            raise PrecisionError("the matrix has a diagonal out of range; rescale the kernel")
        raise IllConditioned("is singular to working precision, or not positive definite")

    def require_digits(self, bound: float, coarse: Callable[[], float]) -> None:
        """Raise if the condition is past the limit. A `bound` on it may save the estimate."""
        if bound > CONDITION_LIMIT / _COARSEST and self.condition > (
            limit := condition_limit(coarse())
        ):
            size = f"about {self.condition:.0e}, past {limit:.0e}"
            raise IllConditioned(f"has a condition number of {size}")

    def solve(self, B: Matrix[F64]) -> F64:
        if (right := computed(B)).ndim == 1:  # LAPACK would copy L block by block, for one column
            return blas.dtrsv(self.L, blas.dtrsv(self.L, right, lower=1), lower=1, trans=1)
        return lapack.dpotrs(self.L, right, lower=1)[0] if right.size else right

    def whiten(self, B: Matrix[F64]) -> F64:
        """L⁻¹B"""
        right = B.copy(order="F") if isinstance(B, np.ndarray) else B.T.computed().T
        if right.shape[1] == 1:
            return blas.dtrsv(self.L, right[:, 0], lower=1)[:, None]
        return np.asarray(blas.dtrsm(1.0, self.L, right, lower=1, overwrite_b=1))

    def back_solve(self, B: F64) -> F64:
        return np.asarray(lapack.dtrtrs(self.L, B, lower=1, trans=1)[0])

    def quadratic_form(self, B: Matrix[F64], C: Matrix[F64]) -> F64:
        V = self.whiten(B)
        return V.T @ (V if is_same(B, C) else self.whiten(C))  # NumPy makes VᵀV exactly symmetric

    def quadratic_diagonal(self, B: Matrix[F64]) -> F64:
        V = self.whiten(B)
        return np.asarray(np.einsum("ij,ij->j", V, V))

    def log_determinant(self) -> F64:
        return np.asarray(2 * np.log(self.L.diagonal()).sum())

    def inverse(self) -> F64:
        n = len(self.L)
        require_memory(8 * n * n, f"the inverse of a {n:,} × {n:,} matrix", "use fewer points")
        W = np.asarray(lapack.dpotri(self.L, lower=1)[0]).T
        for rows in tiles.spans(n, 64):  # LAPACK fills one triangle
            W[rows.stop :, rows] = W[rows, rows.stop :].T
            W[rows, rows] = np.triu(W[rows, rows]) + np.triu(W[rows, rows], 1).T
        return W

    @cached_property
    def condition(self) -> float:
        """An estimate of the 2-norm condition number of A, scaled to a unit diagonal."""
        d, L = np.sqrt(self.diagonal), self.L

        def multiply(v: F64) -> F64:
            return blas.dtrmv(L, blas.dtrmv(L, v / d, lower=1, trans=1), lower=1) / d

        largest = max(largest_eigenvalue(multiply, len(d)), 1.0)
        return largest * largest_eigenvalue(lambda v: self.solve(v * d) * d, len(d))

    @property
    def condition_bound(self) -> float:
        """What the shift alone guarantees where that is enough, and otherwise `condition`."""
        n = len(self.diagonal)
        return n / self.floor if n < self.floor * CONDITION_LIMIT else self.condition


def condition_limit(coarse: float) -> float:
    """The greatest condition number that is solved, for a kernel of this `coarseness`."""
    return float(CONDITION_LIMIT / np.clip(coarse / 4, 1, _COARSEST))


@np.errstate(all="ignore")
def largest_eigenvalue(multiply: Callable[[F64], F64], n: int) -> float:
    """An estimate from below by the power method, from a fixed start."""
    v = np.random.default_rng(0).normal(size=n)
    for _ in range(_POWER_STEPS):
        v = multiply(v / blas.dnrm2(v))
        if not all_finite(v):
            return np.inf
    return float(blas.dnrm2(v))


def coarseness(kernel: Formula, X: F64) -> float:
    """How many times a rounding error the kernel's own error is likely to be, from its bound.

    It is 1 for most kernels, but exp(x·z) near overflow has lost two digits before any solve.
    """
    if kernel.is_stationary:
        return _stationary_coarseness(kernel, X.shape[1])
    return _coarseness(kernel, X)


@functools.lru_cache(8)  # it would be a fifth of a small fit
def _stationary_coarseness(kernel: Formula, dims: int) -> float:
    return _coarseness(kernel, np.zeros((1, dims)))


@np.errstate(all="ignore")
def _coarseness(kernel: Formula, X: F64) -> float:
    values = tiles.pairs(kernel, X, X)
    relative = (pair_bound(kernel, X, X) / values)[values > SMALLEST]
    return float(np.clip(relative.max(initial=0) / (16 * UNIT_ROUNDOFF), 1, 2**22))


def require_representable(coef: F64, y: F64) -> F64:
    """`coef`, unless it overflowed or underflowed."""
    vanished = np.abs(coef).max(axis=0) < SMALLEST
    if not all_finite(coef) or (vanished.any() and (vanished & y.any(axis=0)).any()):
        raise PrecisionError("the coefficients are out of float64's range; rescale y or the kernel")
    return coef
