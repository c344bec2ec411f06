"""Draws from N(0, C), as C^½u for standard normal u. C may be singular, and gets no jitter."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.definiteness import require_definite
from kmref.linalg.eigenpairs import eigendecomposition
from kmref.runtime import validation
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

# The most that rounding moves a correlation. The Matérn's Bessel function sets this limit.
_ENTRY_ERROR = 2048 * UNIT_ROUNDOFF


def sample_prior(
    kernel: Kernel, X: ArrayLike, count: int = 1, *, rng: int | np.random.Generator
) -> F64:
    """Draw functions from a Gaussian process, at the given points.

        f(X) = K^½ u ~ N(0, K),  for standard normal u

    There is no jitter, and K may be singular. K^½ is not a Cholesky factor, so the same seed gives
    other draws than it does in other libraries.

    Args:
        kernel: A positive semidefinite kernel.
        X: The points, of shape (n, d). A vector is n points on a line.
        count: The number of draws.
        rng: A seed or a `numpy.random.Generator`.

    Returns:
        One draw in each row, of shape (count, n).

    Raises:
        ValueError: The kernel is not positive semidefinite.
        TooLargeError: The job would not fit in memory.

    Example:
        A draw from the linear kernel is a line through the origin.

        >>> f = kmref.sample_prior(kmref.Linear(), [1.0, 2.0, 3.0], rng=0)
        >>> f / f[0, 0]
        array([[1., 2., 3.]])
    """
    return draws(require_definite(kernel, X)(X), count, rng)


def draws(
    covariance: F64, count: int, rng: object, error: Callable[[], F64 | float] = lambda: 0.0
) -> F64:
    """`count` rows with mean 0. `error()` estimates what cancellation left in each variance."""
    count, generator = validation.whole_number(count, "count"), validation.generator(rng)
    m = len(covariance)
    require_memory(8 * m * (4 * m + 2 * count), f"{count:,} draws at {m:,} points", "ask for fewer")
    # As correlations, so that a tiny variance is not lost beside a large one.
    deviation = np.sqrt(np.abs(covariance.diagonal()))
    unit = np.where(deviation > 0, deviation, 1.0)
    with blas_for(m):
        spectrum, U = eigendecomposition(covariance / unit / unit[:, None])
    # A negative eigenvalue is the kernel's fault only if neither source of error explains it.
    deficit = -spectrum.min(initial=0) - m * _ENTRY_ERROR
    if deficit > 0 and deficit > 16 * np.minimum(error() / unit / unit, 2.0**-8).sum():
        raise ValueError(
            "the kernel is not positive semidefinite: the correlation matrix has the eigenvalue "
            f"{spectrum[0]:.3g}, which rounding cannot explain"
        )
    # The root of an eigenvalue that is mere round-off would add noise of 1e-8 to a smooth draw.
    kept = spectrum > UNIT_ROUNDOFF * (m + 4 * m**0.5 * spectrum.max(initial=0))
    # The symmetric root, since the signs of eigenvectors differ from one machine to the next.
    with blas_for(m):
        root = (U[:, kept] * np.sqrt(spectrum[kept])) @ U[:, kept].T
        result: F64 = generator.standard_normal((count, m)) @ root * deviation
    return result
