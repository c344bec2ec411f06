"""The leading eigenpairs of HKH from products with K, with no copy of an eigenvalue missed.

A Krylov space that grows from b random vectors holds at most b directions of any eigenspace, and
almost surely that many. So fewer than b copies are all that there are, while b copies may hide
more: the search then starts again from twice as many vectors.

Every product here goes to SciPy's BLAS, whose threads would otherwise fight with NumPy's.
"""

import numpy as np
import scipy.linalg
from scipy.linalg.blas import dgemm, dgemv, dnrm2, dsymv

from kmref.linalg.eigenpairs import eigenvalue_noise
from kmref.runtime.arrays import F64

_SEED = 0x1A9C205  # the start affects only rounding, and the basis of a repeated eigenvalue
_CLUSTER = 1e6  # residuals cannot tell apart eigenvalues that are within so many tolerances


def _longest_basis(n: int) -> int:
    """Past this many vectors, a dense solver is faster."""
    return min(n // 2, 150 + n // 7)


def is_worthwhile(n: int, count: int) -> bool:
    """Whether `count` eigenpairs of n should come sooner than from a dense solver."""
    return n > 160 and 5 * count + 40 < _longest_basis(n)


def centered_eigenpairs(K: F64, count: int, removed: float) -> tuple[F64, F64] | None:
    """The `count` largest eigenvalues of HKH and their vectors, or None if they come too slowly.

    Only the upper triangle of K is read. `removed` is the norm of what centring takes from K.
    """
    starts = min(2, count)
    while found := _band_lanczos(K, count, starts, removed):
        values = found[0]
        tolerance = eigenvalue_noise(len(K)) * (values[0] + removed)
        first, last = values[: max(count - starts + 1, 0)], values[starts - 1 :]
        # One more copy of the last eigenvalue would change nothing.
        if not np.any((first - last <= _CLUSTER * tolerance) & (last - values[-1] > tolerance)):
            return found
        starts *= 2
    return None


def _band_lanczos(K: F64, count: int, starts: int, removed: float) -> tuple[F64, F64] | None:
    n, most = len(K), _longest_basis(len(K))
    rng, noise = np.random.default_rng(_SEED), eigenvalue_noise(n)
    basis, images = np.empty((n, most + 1), order="F"), np.empty((n, most), order="F")
    basis[:, 0] = n**-0.5  # to stay orthogonal to this is to apply H
    projected, next_look = np.zeros((most, most)), 3 * count + starts + 12
    for j in range(most):
        known = basis[:, : j + 1]
        new = _new_direction(known, images[:, j - starts]) if j >= starts else None
        while new is None:
            new = _new_direction(known, rng.normal(size=n))
        image = dsymv(1.0, K.T, new, lower=1)
        basis[:, j + 1], images[:, j] = new, image - image.sum() / n
        projected[j, : j + 1] = dgemv(1.0, basis[:, 1 : j + 2], images[:, j], trans=1)
        if (size := j + 1) in (next_look, most):
            values, mix = scipy.linalg.eigh(projected[:size, :size], driver="evd")
            values, mix = values[::-1][:count], mix[:, ::-1][:, :count]
            vectors = dgemm(1.0, basis[:, 1 : size + 1], mix)
            residuals = dgemm(1.0, images[:, :size], mix) - vectors * values
            if max(map(dnrm2, residuals.T)) <= noise * (values[0] + removed):
                return values, vectors
            next_look += max(6, size // (3 if n < 2000 else 8))  # a look costs size³, a step n²
    return None


def _new_direction(known: F64, vector: F64) -> F64 | None:
    """The unit vector along the part that is orthogonal to `known`, or None if there is none."""
    length = dnrm2(vector)
    for _ in range(3):
        if not length > 1e-300:
            break
        vector = dgemv(-1 / length, known, dgemv(1.0, known, vector, trans=1), 1 / length, vector)
        if (length := dnrm2(vector)) > 0.7:  # little was taken away, so the rest is orthogonal
            direction: F64 = vector / length
            return direction
    return None
