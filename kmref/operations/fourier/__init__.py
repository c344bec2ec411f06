"""Random Fourier features Φ, for which ΦΦᵀ estimates K."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel, Laplacian, Matern
from kmref.laws import Difficulty, Operation, Subject
from kmref.methods.fourier import random_fourier
from kmref.operations.fourier import laws
from kmref.operations.fourier.cases import FourierCase
from kmref.operations.fourier.suspects import suspects


def _own(kernel: Kernel, X: F64, features: int, seed: int) -> F64:
    """Each form in turn, since all must be unbiased."""
    radial = not any(isinstance(part, Laplacian) for part in kernel.parts())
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
    parts, precision = case.kernel.parts(), subject.precision
    orders = [getattr(p, "nu", 0.5) for p in parts if isinstance(p, Matern | Laplacian)]
    rough = orders and (min(orders) < 0.1 or precision.u > 2.0**-53)
    shapes = [value for name, value in case.kernel.parameters.items() if "alpha" in name]
    extreme = any(not 0.1 < value < precision.huge**0.5 for value in shapes)
    return Difficulty.DELICATE if rough or extreme else Difficulty.ORDINARY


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
)
