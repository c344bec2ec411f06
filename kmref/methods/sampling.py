"""Draws from a normal distribution whose covariance may be singular, with no jitter."""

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

# Relative to the variances. Library Bessel functions are the least accurate kernels.
_ENTRY_ERROR = 2048 * UNIT_ROUNDOFF


def sample_prior(
    kernel: Kernel, X: ArrayLike, count: int = 1, *, rng: int | np.random.Generator
) -> F64:
    """Draws of f(X) from GP(0, k), one in each row."""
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
    spectrum, U = eigendecomposition(covariance / unit / unit[:, None])
    deficit = -spectrum.min(initial=0) - m * _ENTRY_ERROR
    if deficit > 0 and deficit > 16 * np.minimum(error() / unit / unit, 2.0**-8).sum():
        raise ValueError(
            "the kernel is not positive semidefinite: the correlation matrix has the eigenvalue "
            f"{spectrum[0]:.3g}, which rounding cannot explain"
        )
    # The root of an eigenvalue that is mere round-off would add noise of 1e-8 to a smooth draw.
    kept = spectrum > UNIT_ROUNDOFF * (m + 4 * m**0.5 * spectrum.max(initial=0))
    # The symmetric root, since the signs of eigenvectors differ from one machine to the next.
    root = (U[:, kept] * np.sqrt(spectrum[kept])) @ U[:, kept].T
    result: F64 = generator.standard_normal((count, m)) @ root * deviation
    return result
