"""Bochner's theorem: k(x, z) = k(0)·E cos(ω·(x − z)), for ω drawn from k's spectral density."""

from dataclasses import dataclass, replace

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import RBF, Kernel, Laplacian, Matern, Product, RationalQuadratic, Scaled, Sum

_WITH_DENSITY = RBF, Laplacian, Matern, RationalQuadratic, Scaled, Sum, Product

# A very rough Matérn kernel has frequencies beyond any double. They are drawn as this many radians
# per lengthscale, which spins the phase as thoroughly for every gap over 1e-45 lengthscales.
_HIGHEST = 1e60
_FINEST = 1e-29  # two doubles, each 0 or at least this large, are equal or 1e-45 apart


@dataclass(frozen=True, eq=False)
class Spectrum:
    """k(0), one frequency in each row, and the least size of a coordinate that they resolve."""

    variance: float
    frequencies: F64
    finest: F64 | float = 0.0


@dataclass(frozen=True)
class Sampler:
    """Draws `count` frequencies of `dims` columns."""

    count: int
    dims: int
    rng: np.random.Generator
    orthogonal: bool

    def spectrum(self, kernel: Kernel) -> Spectrum:
        match kernel:
            case RBF():
                return Spectrum(1.0, self.normal() / kernel.lengthscale)
            case Laplacian():  # a Cauchy variable in each column
                angles = self.rng.uniform(-np.pi / 2, np.pi / 2, (self.count, self.dims))
                return Spectrum(1.0, np.tan(angles) / kernel.lengthscale)
            case RationalQuadratic():  # an RBF whose 1/ℓ² has a gamma distribution
                scales = np.exp(self.log_gamma(kernel.alpha) / 2)
                return Spectrum(1.0, self.normal() * scales / kernel.lengthscale)
            case Matern():  # Student's t with 2ν degrees of freedom
                scales = np.exp(-self.log_gamma(kernel.nu) / 2)
                frequencies = self.normal() * np.minimum(scales, _HIGHEST) / kernel.lengthscale
                finest = np.multiply(kernel.lengthscale, _FINEST * (scales.max() > _HIGHEST))
                return Spectrum(1.0, frequencies, finest)
            case Scaled():
                inner = self.spectrum(kernel.kernel)
                return replace(inner, variance=kernel.scale * inner.variance)
        assert isinstance(kernel, Sum | Product)
        a, b = self.spectrum(kernel.left), self.spectrum(kernel.right)
        finest = np.maximum(a.finest, b.finest)
        if isinstance(kernel, Product):  # the densities convolve
            return Spectrum(a.variance * b.variance, a.frequencies + b.frequencies, finest)
        variance = a.variance + b.variance  # the densities mix
        from_a = self.rng.random((self.count, 1)) * variance < a.variance
        return Spectrum(variance, np.where(from_a, a.frequencies, b.frequencies), finest)

    def log_gamma(self, shape: float) -> F64:
        """log(G/shape) for G ~ Gamma(shape). For a small shape, G itself underflows."""
        size = self.count, 1
        boosted = np.log(self.rng.standard_gamma(shape + 1, size) / shape)
        return np.asarray(boosted - self.rng.standard_exponential(size) / shape)

    def normal(self) -> F64:
        """Standard normal rows. If `orthogonal`, each run of `dims` rows is at right angles."""
        if not self.orthogonal:
            return self.rng.standard_normal((self.count, self.dims))
        run = min(self.dims, self.count)
        Q, R = np.linalg.qr(self.rng.standard_normal((-(-self.count // run), self.dims, run)))
        Q *= np.copysign(1, R.diagonal(axis1=1, axis2=2))[:, None]  # or Q would not be uniform
        lengths = np.sqrt(self.rng.chisquare(self.dims, (self.count, 1)))
        return np.asarray(Q.mT.reshape(-1, self.dims)[: self.count] * lengths)


def has_density(kernel: Kernel) -> bool:
    """Whether `Sampler` knows the kernel. A subclass may have another formula, so it does not."""
    return all(type(part) in _WITH_DENSITY for part in kernel.parts())


def require_density(kernel: Kernel, orthogonal: bool) -> None:
    if not has_density(kernel):
        raise ValueError(
            f"kernel: {kernel} has no spectral density that kmref can sample. Fourier features "
            "need RBF, Laplacian, Matern or RationalQuadratic, or their multiples, sums and "
            "products; kmref.nystrom takes any kernel"
        )
    if orthogonal and any(isinstance(part, Laplacian) for part in kernel.parts()):
        raise ValueError(
            "orthogonal: the Laplacian's spectrum changes under rotation, so orthogonal "
            "frequencies would be biased; leave the option out, or use Matern(nu=0.5)"
        )
