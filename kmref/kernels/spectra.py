"""Bochner's theorem: k(x, z) = k(0)·E cos(ω·(x − z)), for ω drawn from k's spectral density.

A kernel that has a density states it in its `spectrum` method, with the draws of a `Sampler`.
"""

import math
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64

# A very rough kernel has frequencies beyond any double. They are drawn as this many radians
# per lengthscale, which spins the phase as thoroughly for every gap over 1e-45 lengthscales.
_HIGHEST = 1e60
_FINEST = 1e-29  # two doubles, each 0 or at least this large, are equal or 1e-45 apart


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One frequency in each row, and k(0).

    The chance of a frequency above t falls as t to the power −`tail`. A coordinate smaller than
    `finest` is not resolved.
    """

    frequencies: F64
    variance: float = 1.0
    tail: float = math.inf
    finest: F64 | float = 0.0

    def __truediv__(self, lengthscale: object) -> "Spectrum":
        """The spectrum of k(x/ℓ, z/ℓ)."""
        scale = np.asarray(lengthscale, dtype=np.float64)
        return Spectrum(self.frequencies / scale, self.variance, self.tail, self.finest * scale)

    def joined(self, other: "Spectrum", frequencies: F64, variance: float) -> "Spectrum":
        tail, finest = min(self.tail, other.tail), np.maximum(self.finest, other.finest)
        return Spectrum(frequencies, variance, tail, finest)


@dataclass(frozen=True)
class Sampler:
    """Draws `count` frequencies of `dims` columns."""

    count: int
    dims: int
    rng: np.random.Generator
    orthogonal: bool = False

    def normal(self) -> Spectrum:
        """Standard normal rows. If `orthogonal`, each run of `dims` rows is at right angles."""
        if not self.orthogonal:
            return Spectrum(self.rng.standard_normal((self.count, self.dims)))
        run = min(self.dims, self.count)
        Q, R = np.linalg.qr(self.rng.standard_normal((-(-self.count // run), self.dims, run)))
        Q *= np.copysign(1, R.diagonal(axis1=1, axis2=2))[:, None]  # or Q would not be uniform
        lengths = np.sqrt(self.rng.chisquare(self.dims, (self.count, 1)))
        return Spectrum(Q.mT.reshape(-1, self.dims)[: self.count] * lengths)

    def cauchy(self) -> Spectrum:
        """An independent Cauchy variable in each column."""
        angles = self.rng.uniform(-np.pi / 2, np.pi / 2, (self.count, self.dims))
        return Spectrum(np.tan(angles), tail=1)

    def student(self, freedom: float) -> Spectrum:
        """Student's t in `dims` dimensions: normal rows, whose precision is gamma distributed."""
        scales = np.exp(-self._log_gamma(freedom / 2) / 2)
        frequencies = self.normal().frequencies * np.minimum(scales, _HIGHEST)
        return Spectrum(frequencies, tail=freedom, finest=_FINEST * (scales.max() > _HIGHEST))

    def variance_gamma(self, shape: float) -> Spectrum:
        """Normal rows, whose variance is gamma distributed with a mean of 1."""
        scales = np.exp(self._log_gamma(shape) / 2)
        return Spectrum(self.normal().frequencies * scales)

    def mixture(self, a: Spectrum, b: Spectrum) -> Spectrum:
        """Each row from one of the two, with odds in proportion to their variances."""
        variance = a.variance + b.variance
        from_a = self.rng.random((self.count, 1)) * variance < a.variance
        return a.joined(b, np.where(from_a, a.frequencies, b.frequencies), variance)

    def _log_gamma(self, shape: float) -> F64:
        """log(G/shape) for G ~ Gamma(shape). For a small shape, G itself underflows."""
        size = self.count, 1
        boosted = np.log(self.rng.standard_gamma(shape + 1, size) / shape)
        return np.asarray(boosted - self.rng.standard_exponential(size) / shape)
