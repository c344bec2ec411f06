"""The eigenvalues of a Gram matrix, and what they say about ridge regression."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.linalg.eigenpairs import eigenvalue_noise
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory


def spectrum(K: ArrayLike) -> F64:
    """The eigenvalues of a symmetric matrix, largest first.

    Each is off by at most about (9 + √n)·1e-16 of the largest, so a small one has fewer digits.

    Args:
        K: Of shape (n, n). It is averaged with its transpose if the two differ by rounding.

    Returns:
        The eigenvalues, of shape (n,). Negative ones are left as they are.

    Raises:
        ValueError: K is not square, finite and symmetric.
        PrecisionError: An eigenvalue overflows float64.

    Example:
        >>> kmref.spectrum([[2.0, 1.0], [1.0, 2.0]])
        array([3., 1.])
    """
    values = matrices.symmetric(K)
    require_memory(values.nbytes, f"the spectrum of a matrix of {len(values):,} rows")
    eigenvalues = np.linalg.eigvalsh(values)[::-1].astype(np.float64)
    if not validation.all_finite(eigenvalues):
        raise PrecisionError("an eigenvalue of K overflows float64; rescale K")
    return eigenvalues


def effective_dimension(K: ArrayLike, ridge: float) -> float:
    """The number of directions that a ridge fit really uses: its degrees of freedom.

        tr K(K + λI)⁻¹ = Σᵢ μᵢ/(μᵢ + λ),  for the eigenvalues μ of K

    Args:
        K: A Gram matrix, of shape (n, n).
        ridge: λ ≥ 0.

    Raises:
        ValueError: K is not symmetric and positive semidefinite, to within rounding.
        PrecisionError: λ is so small that rounding could move the result by a tenth.

    Example:
        >>> round(kmref.effective_dimension([[2.0, 1.0], [1.0, 2.0]], ridge=1.0), 6)  # 3/4 + 1/2
        1.25
    """
    mu, shift, noise = _resolved_spectrum(K, ridge)
    dimension = float(np.sum(mu / (mu + shift)))
    error = np.sum(shift / (mu + shift) * noise / (mu + shift - noise))
    if mu[0] > 0 and error > dimension / 10:
        raise PrecisionError(
            f"rounding could move the effective dimension, about {dimension:.2g}, by {error:.2g}; "
            "use a larger ridge"
        )
    return dimension


def condition_number(K: ArrayLike, ridge: float = 0.0) -> float:
    """The condition number of K + λI. A solve may lose as many digits as this has.

        (max μ + λ)/(min μ + λ),  for the eigenvalues μ of K

    Args:
        K: A Gram matrix, of shape (n, n).
        ridge: λ ≥ 0.

    Raises:
        ValueError: K is not symmetric and positive semidefinite, to within rounding.
        PrecisionError: Rounding could move the result by a tenth, as it can from about 1e13. The
            message gives a lower bound, and a ridge that is enough.

    Example:
        >>> round(kmref.condition_number([[2.0, 1.0], [1.0, 2.0]], ridge=1.0), 6)  # 4/2
        2.0
    """
    mu, shift, _ = _resolved_spectrum(K, ridge)
    return float((mu[0] + shift) / (mu[-1] + shift))


def _resolved_spectrum(K: ArrayLike, ridge: float) -> tuple[F64, float, float]:
    """The eigenvalues, the ridge and the error of an eigenvalue, in a unit that keeps them ≤ 1."""
    shift = validation.number(ridge, "ridge", zero=True)
    mu, error = spectrum(K), matrices.EntryError.of(K)
    norm, n = max(mu[0], -mu[-1]), len(mu)
    noise = (eigenvalue_noise(n) + error.relative / 64) * norm + error.absolute
    if mu[-1] < -noise - n * error.at(matrices.largest(matrices.square(K))):
        raise ValueError(
            f"K is not positive semidefinite: it has the eigenvalue {mu[-1]:.3g}; "
            "kmref.psd_test gives a witness"
        )
    if mu[-1] / 10 + shift / 10 <= noise:
        least = (mu[0] + shift) / (max(mu[-1] + shift, 0) + noise)
        raise PrecisionError(
            f"the least eigenvalue of K + {shift:g}·I is lost in rounding, so its condition number "
            f"is at least {max(least, 1):.0e} and cannot be resolved; a ridge of {20 * noise:.0e} "
            "would be enough"
        )
    unit = max(norm, shift)
    return mu / unit, shift / unit, noise / unit
