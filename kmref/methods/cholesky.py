"""A = K + diag(noise) = LLᵀ in float64, or a refusal where the solution would have no digits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import pair_bound
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError
from kmref.runtime.validation import all_finite

CONDITION_LIMIT = 1e13  # about three digits are left there
SMALLEST = 1e-290  # below this, what matters beside a number is subnormal
_COARSEST = 8
_POWER_STEPS = 8


@dataclass(frozen=True, eq=False)
class Cholesky:
    """`L` is in Fortran order, and only its lower triangle means anything."""

    L: F64
    diagonal: F64
    noise: F64 | float

    def whiten(self, B: F64) -> F64:
        """L⁻¹B. It may overwrite the matrix B."""
        if B.shape[1] == 1:
            return blas.dtrsv(self.L, B[:, 0], lower=1)[:, None]
        return np.asarray(blas.dtrsm(1.0, self.L, B, lower=1, overwrite_b=1))

    def solve(self, B: F64) -> F64:
        """A⁻¹B"""
        if B.ndim == 1:  # LAPACK would copy L block by block, for one column
            return blas.dtrsv(self.L, blas.dtrsv(self.L, B, lower=1), lower=1, trans=1)
        return lapack.dpotrs(self.L, B, lower=1)[0] if B.size else B

    def multiply(self, v: F64) -> F64:
        """Av"""
        return blas.dtrmv(self.L, blas.dtrmv(self.L, v, lower=1, trans=1), lower=1)

    def inverse(self) -> F64:
        """A matrix whose upper triangle is that of A⁻¹."""
        return np.asarray(lapack.dpotri(self.L, lower=1)[0]).T

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.L.diagonal()).sum())

    @cached_property
    def condition(self) -> float:
        """An estimate of the 2-norm condition number of A, scaled to a unit diagonal.

        Cholesky's errors scale with the diagonal, so one very noisy point costs no digits.
        """
        d = np.sqrt(self.diagonal)
        largest = largest_eigenvalue(lambda v: self.multiply(v / d) / d, len(d))
        return largest * largest_eigenvalue(lambda v: self.solve(v * d) * d, len(d))

    @cached_property
    def condition_bound(self) -> float:
        """What the noise alone guarantees where that is enough, and otherwise `condition`."""
        floor, n = float((self.noise / self.diagonal).min()), len(self.diagonal)
        return n / floor if n < floor * CONDITION_LIMIT else self.condition


@np.errstate(all="ignore")
def largest_eigenvalue(multiply: Callable[[F64], F64], n: int) -> float:
    """An estimate from below by the power method, from a fixed start."""
    v = np.random.default_rng(0).normal(size=n)
    for _ in range(_POWER_STEPS):
        v = multiply(v / blas.dnrm2(v))
        if not all_finite(v):
            return np.inf
    return float(blas.dnrm2(v))


def attempt(A: F64, noise: F64 | float) -> Cholesky | None:
    """Factor K + diag(noise) in place, from the upper triangle of K, if float64 is up to it."""
    with np.errstate(over="ignore"):
        A.flat[:: len(A) + 1] = diagonal = A.diagonal() + noise
    if not SMALLEST < diagonal.min() <= diagonal.max() < np.inf:
        return None
    L, failed = lapack.dpotrf(A.T, lower=1, overwrite_a=1, clean=0)
    return None if failed else Cholesky(L, diagonal, noise)


@np.errstate(all="ignore")
def coarseness(kernel: Kernel, X: F64) -> float:
    """How many times a rounding error the kernel's own error is likely to be, from its bound.

    It is 1 for most kernels, but exp(x·z) near overflow has lost two digits before any solve.
    """
    values = tiles.pairs(kernel, X, X)
    relative = (pair_bound(kernel, X, X) / values)[values > SMALLEST]
    return float(np.clip(relative.max(initial=0) / (64 * UNIT_ROUNDOFF), 1, 2**20))


def factor(kernel: Kernel, X: F64, noise: F64 | float, name: str, exact: str) -> Cholesky:
    """`name` is the user's word for the noise, and `exact` the certified function to offer."""
    found = attempt(tiles.matrix(kernel, X, X, mirror=False), noise)
    if found and found.condition_bound <= CONDITION_LIMIT / _COARSEST:
        return found
    limit = CONDITION_LIMIT / min(coarseness(kernel, X), _COARSEST)
    if found and found.condition <= limit:
        return found
    with np.errstate(over="ignore"):
        diagonal = tiles.pairs(kernel, X, X) + noise
    if found:
        cause = f"has a condition number of about {found.condition:.0e}, past {limit:.0e}"
    elif ((diagonal > 0) & (diagonal <= SMALLEST)).any() or diagonal.max() == np.inf:
        cause = "has a diagonal out of range; rescale the kernel"
    else:
        cause = "is singular to working precision, or not positive definite"
    raise PrecisionError(
        f"float64 cannot solve this system: K + {name}·I {cause}. "
        f"Use a larger {name}, or kmref.exact.{exact}"
    )


def require_representable(coef: F64, y: F64) -> F64:
    """`coef`, unless it overflowed or underflowed."""
    vanished = np.abs(coef).max(axis=0) < SMALLEST
    if not all_finite(coef) or (vanished.any() and (vanished & y.any(axis=0)).any()):
        raise PrecisionError("the coefficients are out of float64's range; rescale y or the kernel")
    return coef
