"""Suspects for random Fourier features, tried on the mean of many calls."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import each, kernel_suspects, read_as
from kmref.kernels import RBF
from kmref.kernels.scales import natural_length
from kmref.laws.answers import Fault
from kmref.laws.subject import Subject
from kmref.operations.fourier.cases import FourierCase
from kmref.operations.fourier.laws import estimate, truth

Model = Callable[[FourierCase], F64]

_CALLS = 16


class Mean(NamedTuple):
    """ΦΦᵀ over many seeds, and the rms of its standard errors."""

    case: FourierCase
    values: F64
    noise: float

    @classmethod
    def of(cls, subject: Subject, case: FourierCase) -> Self:
        draws = np.array([estimate(subject, case, turn) for turn in range(_CALLS)])
        noise = math.sqrt(draws.var(axis=0, ddof=1).mean() / _CALLS)
        return cls(case, draws.mean(axis=0), noise + 4 * subject.precision.u * draws.max())


def suspects(evidence: Evidence[FourierCase]) -> Iterator[str]:
    between_calls = evidence.failure.law in evidence.subject.operation.relations
    if evidence.failure.fault or between_calls or not evidence.probes:
        return
    try:
        yield from _seeds(evidence, evidence.probes[0])
        means = [Mean.of(evidence.subject, case) for case in evidence.probes]
        if not all(mean.max() > 0 for _, mean, _ in means):
            return
        yield from _shapes(means)
        # Single answers can single out a misreading only where they rule out the truth.
        if evidence.failure.law is evidence.law and not evidence.explained_by():
            yield from kernel_suspects(evidence)
        yield from _bandwidth(means)
    except (Fault, ValueError):  # the kernel may have no lengthscale to change
        return


def _seeds(evidence: Evidence[FourierCase], case: FourierCase) -> Iterator[str]:
    first, again, other = (estimate(evidence.subject, case, turn) for turn in (0, 0, 1))
    if np.abs(first - again).max() > np.abs(first - other).max() / 10:
        yield "the seed does not fix the features: some other generator is in use"
    elif np.array_equal(first, other):
        yield "the seed is ignored: every seed gives the same features"


def _fits(means: list[Mean], model: Model) -> bool:
    """Whether the model is within the noise of every mean, and the truth is not."""

    def misfit(theory: Model) -> float:
        """The mean square of the errors, in standard errors."""
        squares = [np.mean(((mean - theory(c)) / noise) ** 2) for c, mean, noise in means]
        return float(np.mean(squares))

    return misfit(model) < min(2.5, misfit(truth) / 4)


def _shapes(means: list[Mean]) -> Iterator[str]:
    def without_phase(case: FourierCase) -> F64:
        return truth(case) + case.kernel(case.X, -case.X)

    def gaussian(case: FourierCase) -> F64:
        return RBF(natural_length(case.kernel))(case.X)

    factor = float(np.mean([np.trace(mean) / np.trace(truth(c)) for c, mean, _ in means]))
    if _fits(means, lambda case: factor * truth(case)):
        hint = ": √(1/D) stands where √(2/D) belongs" if abs(factor - 0.5) < 0.02 else ""
        yield f"ΦΦᵀ is multiplied by {factor:.2g}{hint}"
    if _fits(means, without_phase):
        yield "the random phase is missing, which adds k(x + z)"
    if _fits(means, gaussian):
        yield "the frequencies are normal, which is the spectrum of the RBF"


def _bandwidth(means: list[Mean]) -> Iterator[str]:
    def rescaled(log_factor: float) -> Model:
        reading = read_as(each("lengthscale", lambda length: length * math.exp(log_factor)))
        return lambda case: truth(reading(case))

    def squares(log_factor: float) -> float:
        return sum(float(np.square(mean - rescaled(log_factor)(c)).sum()) for c, mean, _ in means)

    from scipy import optimize  # it is slow to load, and a pass never needs it

    best = float(optimize.minimize_scalar(squares, bounds=(-2.5, 2.5)).x)
    if _fits(means, rescaled(best)):
        yield f"the lengthscale is rescaled by about {math.exp(best):.3g}"
