"""Eigenpairs of a symmetric matrix by LAPACK, with every copy of a repeated eigenvalue."""

import contextlib
import math
from typing import Literal

import numpy as np
import scipy.linalg

from kmref.runtime.arrays import F64, UNIT_ROUNDOFF

_SMALL = 32


def eigenvalue_noise(rows: int) -> float:
    """The error of a float64 eigenvalue, over the norm of the matrix. It is calibrated."""
    return (8 + math.sqrt(rows)) * UNIT_ROUNDOFF


def eigendecomposition(A: F64) -> tuple[F64, F64]:
    """Every eigenvalue, rising, and the eigenvectors. It overwrites A, from its upper triangle."""
    n = len(A)
    # Divide and conquer is the most accurate, but LAPACK counts its workspace in 32 bits.
    driver: Literal["evd", "evr"] = "evd" if 1 + 6 * n + 2 * n * n < 2**31 else "evr"
    return scipy.linalg.eigh(A.T, lower=True, overwrite_a=True, check_finite=False, driver=driver)


def dense_eigenpairs(A: F64, count: int) -> tuple[F64, F64]:
    """The `count` largest eigenvalues, falling, and their eigenvectors. It may overwrite A."""
    n = len(A)
    if n > _SMALL and count <= n // 8:
        # LAPACK's solver for a subset can fail, or return too few, when it cuts through a cluster.
        with contextlib.suppress(np.linalg.LinAlgError):
            subset = n - count, n - 1
            values, vectors = scipy.linalg.eigh(A, subset_by_index=subset, check_finite=False)
            if len(values) == count:
                return values[::-1], vectors[:, ::-1]
    all_values, all_vectors = eigendecomposition(A)
    return all_values[::-1][:count], all_vectors[:, ::-1][:, :count]
