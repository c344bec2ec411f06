"""Random Fourier features Φ, for which ΦΦᵀ estimates K."""

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.spectra import Sampler
from kmref.laws import Difficulty, Operation, Subject
from kmref.methods.fourier import random_fourier
from kmref.operations.fourier import laws
from kmref.operations.fourier.cases import FourierCase
from kmref.operations.fourier.suspects import suspects


def _own(kernel: Kernel, X: F64, features: int, seed: int) -> F64:
    """Each form in turn, since all must be unbiased."""
    radial = all(part.trace.ignores("rotation") for part in kernel.parts())
    return random_fourier(
        kernel,
        dims=X.shape[1],
        features=features,
        rng=seed,
        form="phase" if seed % 2 else "pairs",
        orthogonal=radial and seed % 4 > 1 and X.shape[1] < 20,
    )(X)


def _difficulty(subject: Subject, case: FourierCase) -> Difficulty:
    """A rough kernel has heavy tails, and an honest draw from them can overflow."""
    kernel, precision = case.kernel, subject.precision
    tail = kernel.spectrum(Sampler(1, case.X.shape[1], np.random.default_rng(0))).tail
    rough = tail < np.inf and precision.u > 2.0**-53
    shapes = [value for _, value, declared in kernel.real_fields() if declared.extreme]
    extreme = any(not 0.1 < value < precision.huge**0.5 for value in shapes)
    return Difficulty.DELICATE if rough or extreme else Difficulty.ORDINARY


def _settled(scope: Scope, case: FourierCase) -> FourierCase:
    """Sound code may make its features in pairs. Many rows get fewer, to keep Φ small."""
    features = min(case.features, 2048, max(2**21 // len(case.X), 64))
    return case.changed(features=features + features % 2)


def _valid(case: FourierCase) -> bool:
    """The kernel must have a spectral density."""
    return case.kernel.has_spectrum


FOURIER = Operation(
    "fourier",
    FourierCase,
    {"Phi": "n width"},
    own=_own,
    truth=laws.value,
    further=(laws.unbiased, laws.rate, laws.repeatable),
    suspects=suspects,
    valid=_valid,
    difficulty=_difficulty,
    rowwise="n",
    settled=_settled,
    work=lambda n, m, d: 50_000 + 500 * min(n, 2000) + n * d,
)
