"""The leading eigenpairs of a symmetric matrix, with every copy of a repeated eigenvalue."""

import contextlib

import numpy as np
import scipy.linalg

from kmref.runtime.arrays import F64

_SMALL = 32


def dense_eigenpairs(A: F64, count: int) -> tuple[F64, F64]:
    """The `count` largest eigenvalues, falling, and their eigenvectors as columns."""
    n = len(A)
    if n > _SMALL and count <= n // 8:
        # LAPACK's solver for a subset can fail, or return too few, when it cuts through a cluster.
        with contextlib.suppress(np.linalg.LinAlgError):
            subset = n - count, n - 1
            values, vectors = scipy.linalg.eigh(A, subset_by_index=subset, check_finite=False)
            if len(values) == count:
                return values[::-1], vectors[:, ::-1]
    all_values, all_vectors = np.linalg.eigh(A)
    return all_values[::-1][:count], all_vectors[:, ::-1][:, :count]
