"""Random Fourier features: φ(x) = √(2k(0)/D)·cos(ω·x + b), so that E φ(x)·φ(z) = k(x, z).

With b uniform, 2cos(ω·x + b)cos(ω·z + b) has the mean cos(ω·(x − z)), and Bochner's theorem
does the rest. A sine beside each cosine gives that value exactly, and so less variance.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.catalogue import built_in, example
from kmref.kernels.kernel import require_kernel
from kmref.kernels.spectra import Sampler
from kmref.linalg.waves import cosines_and_sines
from kmref.methods.feature_map import FeatureMap
from kmref.methods.record import record
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory


def draw_map(kernel: Kernel, sampler: Sampler, D: int) -> FourierMap:
    """ω from the kernel's spectral density, b uniform, and the amplitude √(2k(0)/D)."""
    spectrum = kernel.spectrum(sampler)
    omega, b = spectrum.frequencies, sampler.rng.uniform(-np.pi, np.pi, sampler.count)
    amplitude = math.sqrt(spectrum.variance) * math.sqrt(2 / D)
    shape = kernel, sampler.dims, D, kernel.column_names
    return FourierMap(*shape, frozen(omega), frozen(b), amplitude, spectrum.finest)


@record("kernel", "dims", "features")
class FourierMap(FeatureMap):
    """A `FeatureMap` of random waves, from `random_fourier`.

        φ(x) = amplitude · [cos(ωx + b), sin(ωx + b)]

    It has a cosine for each frequency, and then as many of their sines as `features` leaves.

    Attributes:
        frequencies: ω, with one frequency in each row and `dims` columns.
        phases: b, one for each frequency, from −π to π.
        amplitude: √(2k(0)/features).

    Example:
        >>> phi = kmref.random_fourier(kmref.RBF(), dims=3, features=8, rng=0)
        >>> phi.frequencies.shape, phi.amplitude
        ((4, 3), 0.5)
    """

    frequencies: F64
    phases: F64
    amplitude: float
    _finest: F64 | float  # a coordinate nearer than this to 0 would need a frequency past float64

    def block(self, X: F64) -> F64:
        """amplitude · [cos(Xωᵀ + b), sin(Xωᵀ + b)], for an X that came from `points`."""
        _require_resolved(X, self._finest, self.kernel)
        return cosines_and_sines(X, self.frequencies, self.phases, self.amplitude, self.features)


def random_fourier(
    kernel: Kernel,
    *,
    dims: int,
    features: int,
    rng: int | np.random.Generator,
    form: Literal["pairs", "phase"] = "pairs",
    orthogonal: bool = False,
) -> FourierMap:
    """Draw random Fourier features for a stationary kernel.

        φ(x) = √(2k(0)/D)·cos(ω·x + b),  for ω from k's spectral density and b uniform
        E φ(x)·φ(z) = k(x, z),  with an error that falls as 1/√D

    Args:
        kernel: One with a spectral density, such as `RBF`, `Laplacian`, `Matern` or
            `RationalQuadratic`, or their multiples, sums and products.
        dims: The number of columns of a point.
        features: D.
        rng: A seed or a `numpy.random.Generator`.
        form: "pairs" gives each frequency a cosine and a sine, which has less variance. "phase"
            gives it a cosine alone, as scikit-learn's `RBFSampler` does.
        orthogonal: Draw each run of `dims` frequencies at right angles, which lowers the variance.

    Returns:
        A `FourierMap`.

    Raises:
        ValueError: The kernel has no density that kmref can sample; `nystrom` needs none. Or
            `orthogonal` would be biased, as the kernel changes under rotation.
        PrecisionError: The frequencies overflow float64.

    Example:
        >>> Phi = kmref.random_fourier(kmref.RBF(), dims=1, features=10_000, rng=0)([0.0, 1.0])
        >>> (Phi @ Phi.T).round(1)  # k(0, 1) = 0.61
        array([[1. , 0.6],
               [0.6, 1. ]])
    """
    dims = validation.whole_number(dims, "dims")
    features = validation.whole_number(features, "features")
    count, random = _frequency_count(form, features), validation.generator(rng)
    _require_spectrum(require_kernel(kernel), orthogonal)
    kernel.accepted(np.empty((0, dims)), None, "dims: a point")
    require_memory(8 * count * (4 * dims + 4), f"drawing {count:,} frequencies", "ask for fewer")

    with np.errstate(all="ignore"):
        phi = draw_map(kernel, Sampler(count, dims, random, orthogonal), features)
    if not (np.abs(phi.frequencies).max() < 1e304 and math.isfinite(phi.amplitude)):
        raise PrecisionError(f"the spectrum of {kernel} overflows float64; rescale the points")
    return phi


def _require_resolved(X: F64, finest: F64 | float, kernel: Kernel) -> None:
    if np.any(finest) and ((X != 0) & (np.abs(X) < finest)).any():
        raise PrecisionError(
            f"X has a coordinate so near 0 that {kernel} needs frequencies beyond "
            "float64 to resolve it; round it to 0, or use kmref.nystrom"
        )


def _require_spectrum(kernel: Kernel, orthogonal: bool) -> None:
    if not kernel.has_spectrum:
        known = ", ".join(kind.__name__ for kind in built_in() if example(kind).has_spectrum)
        raise ValueError(
            f"kernel: {kernel} has no spectral density that kmref can sample. Fourier features "
            f"need {known}, or their multiples, sums and products; kmref.nystrom takes any kernel"
        )
    for part in kernel.parts() if orthogonal else ():
        if not part.trace.ignores("rotation"):
            raise ValueError(
                f"orthogonal: the spectrum of {part} changes under rotation, so orthogonal "
                "frequencies would be biased; leave the option out"
            )


def _frequency_count(form: str, features: int) -> int:
    if form not in ("pairs", "phase"):
        raise ValueError(f"form must be 'pairs' or 'phase', not {form!r}")
    return features if form == "phase" else (features + 1) // 2
