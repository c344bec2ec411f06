"""Bochner's theorem: k(x, z) = k(0)·E cos(ω·(x − z)), for ω drawn from k's spectral density.

A kernel that has a density states it in its `spectrum` method, with the draws of a `Sampler`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from kmref.arithmetic import F64
from kmref.runtime.arrays import Index

# A very rough kernel has frequencies beyond any double. They are drawn as this many radians
# per lengthscale, which spins the phase as thoroughly for every gap over 1e-45 lengthscales.
_HIGHEST = 1e60
_FINEST = 1e-29  # two doubles, each 0 or at least this large, are equal or 1e-45 apart


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Random frequencies, one in each row, and the `variance` k(0).

    The chance of a frequency above t falls as t to the power −`tail`. If the very highest were cut
    off, `finest` is the smallest coordinate that they still tell from its neighbours.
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
        """New frequencies, made from those of both, and so with the worse tail of the two."""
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
        return self._heavy(np.exp(-self._log_gamma(freedom / 2) / 2), tail=freedom)

    def stable(self, power: float) -> Spectrum:
        """The density of exp(−rᵖ): normal rows, whose variance is twice a positive stable variable.

        That variable is drawn by Kanter's formula, in logarithms.
        """
        if power == 2:
            return Spectrum(self.normal().frequencies * math.sqrt(2))
        a, size = power / 2, (self.count, 1)
        angle, wait = np.pi * (1 - self.rng.random(size)), self.rng.standard_exponential(size)
        rest = (1 - a) * np.log(np.sin((1 - a) * angle) / wait) - np.log(np.sin(angle))
        return self._heavy(np.sqrt(2 * np.sin(a * angle)) * np.exp(rest / power), tail=power)

    def wave(self) -> Spectrum:
        """2π in every column, or −2π."""
        signs = self.rng.choice((-1.0, 1.0), (self.count, 1))
        return Spectrum(signs * np.full(self.dims, 2 * np.pi))

    def spherical(self) -> Spectrum:
        """In three dimensions, t = ‖ω‖/2 has the density j₁(t)², which is under 1.5/(1 + t²)."""

        def propose(which: Index) -> tuple[F64, F64]:
            t = np.abs(self.rng.standard_cauchy(len(which)))
            return 2 * t, special.spherical_jn(1, t) ** 2 * (1 + t * t) / 1.5

        return self._radial(self._by_rejection(propose), dims=3, tail=1)

    def wendland(self, order: int) -> Spectrum:
        """In D = 2⌊d/2⌋ + 1 dimensions, ‖ω‖ is a sum of j waits of density (1 − cos s)·exp(−λs).

        That is because w^(3j − 1) times the density has the Laplace transform (λ(1 + λ²))^−j, up to
        a factor. Their shared λ² is a ratio of gamma variables of shapes q + 1/2 and D/2.
        """
        half, gamma = self.dims // 2, self.rng.standard_gamma
        rates = np.sqrt(gamma(order + 0.5, self.count) / gamma(half + 0.5, self.count))

        def propose(which: Index) -> tuple[F64, F64]:
            steep = rates[which] > 0.7  # there, 1 − cos s is nearer to s²/2 than to 2
            s = gamma(np.where(steep, 3.0, 1.0)) / rates[which]
            return s, np.square(np.sin(s / 2) / np.where(steep, s / 2, 1.0))

        lengths = np.sum([self._by_rejection(propose) for _ in range(half + order + 1)], axis=0)
        return self._radial(lengths, dims=2 * half + 1, tail=2 * order + 1)

    def variance_gamma(self, shape: float) -> Spectrum:
        """Normal rows, whose variance is gamma distributed with a mean of 1."""
        scales = np.exp(self._log_gamma(shape) / 2)
        return Spectrum(self.normal().frequencies * scales)

    def mixture(self, a: Spectrum, b: Spectrum) -> Spectrum:
        """Each row from one of the two, with odds in proportion to their variances."""
        variance = a.variance + b.variance
        from_a = self.rng.random((self.count, 1)) * variance < a.variance
        return a.joined(b, np.where(from_a, a.frequencies, b.frequencies), variance)

    def _heavy(self, scales: F64, tail: float) -> Spectrum:
        frequencies = self.normal().frequencies * np.minimum(scales, _HIGHEST)
        return Spectrum(frequencies, tail=tail, finest=_FINEST * (scales.max() > _HIGHEST))

    def _radial(self, lengths: F64, dims: int, tail: float) -> Spectrum:
        """The first columns of rows that have these lengths in `dims` dimensions."""
        rows, rest = self.normal().frequencies, (self.count, dims - self.dims)
        squares = np.vecdot(rows, rows) + np.square(self.rng.standard_normal(rest)).sum(axis=1)
        return Spectrum(rows * (lengths / np.sqrt(squares))[:, None], tail=tail)

    def _by_rejection(self, propose: Callable[[Index], tuple[F64, F64]]) -> F64:
        """`propose(rows)` gives a candidate for each of those rows, and its chance to be kept."""
        values, left = np.empty(self.count), np.arange(self.count)
        while len(left):
            values[left], chance = propose(left)
            left = left[~(self.rng.random(len(left)) < chance)]
        return values

    def _log_gamma(self, shape: float) -> F64:
        """log(G/shape) for G ~ Gamma(shape). For a small shape, G itself underflows."""
        size = self.count, 1
        boosted = np.log(self.rng.standard_gamma(shape + 1, size) / shape)
        return np.asarray(boosted - self.rng.standard_exponential(size) / shape)
