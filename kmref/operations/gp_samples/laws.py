"""Laws of posterior draws, by the test in `shared.sequential`.

Each draw must be normal, with the posterior's mean and covariance. The draws of one call may depend
on each other as far as antithetic pairs do: an average of them may have twice its usual variance.
They are judged at some test points, and along the eigenvectors at each end of the spectrum.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier, solver_error
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.laws.comparison import THRESHOLD
from kmref.operations.gp import GP
from kmref.operations.gp_samples.cases import FEW_DRAWS, LARGE, SMALL, SamplesCase
from kmref.operations.shared.sequential import persistent
from kmref.runtime.caching import cached_property

_DEPENDENCE = 2
_POINTS = 8
_CALLS = 128


def posterior(subject: Subject, case: SamplesCase, jitter: float = 0.0) -> list[Comparison]:
    """The true mean and covariance, with the bounds of the operation `gp`."""
    m, gp = len(case.Z), Subject(GP, GP.own, precision=subject.precision, tier=subject.tier)
    blank = gp.answering({"mean": np.zeros(m), "covariance": np.zeros((m, m))})
    blank = replace(blank, tolerance=subject.tolerance)
    found = blank.against_truth(case.gp.with_shift(case.noise_variance + jitter))
    return [found["mean"], found["covariance"]]


@dataclass(frozen=True, eq=False)
class Moments:
    """Of the draws along each direction: the mean, and the second and fourth moments about it."""

    subject: Subject
    case: SamplesCase

    @cached_property
    def _posterior(self) -> list[Comparison]:
        return posterior(self.subject, self.case)

    @cached_property
    def mean(self) -> F64:
        return np.asarray(self._posterior[0].true)

    @cached_property
    def covariance(self) -> F64:
        return np.asarray(self._posterior[1].true)

    @cached_property
    def points(self) -> list[int]:
        return sorted({*np.linspace(0, len(self.mean) - 1, _POINTS).round().astype(int).tolist()})

    @cached_property
    def directions(self) -> F64:
        """Columns for the `points`, and then for the eigenvectors."""
        m, vectors = len(self.mean), np.linalg.eigh(self.covariance)[1]
        ends = sorted({0, 1 % m, m // 2, (m - 2) % m, m - 1})
        return np.hstack([np.eye(m)[:, self.points], vectors[:, ends]])

    @cached_property
    def spread(self) -> F64:
        return np.asarray(self.directions.T @ self.covariance @ self.directions)

    def of(self, draws: F64) -> F64:
        T = (draws - self.mean) @ self.directions
        squares = T * T
        return _joined(T.mean(axis=0), T.T @ T / len(T), (squares * squares).mean(axis=0))

    @cached_property
    def true(self) -> F64:
        return _joined(np.zeros(len(self.spread)), self.spread, 3 * self.spread.diagonal() ** 2)

    def allowed(self, rounding: Rounding, draws: int) -> tuple[F64, F64]:
        """The standard deviation of each moment, and how far rounding could move its mean."""
        D, m, wide = np.abs(self.directions), len(self.mean), rounding.tier is Tier.UNSTABLE
        of_mean, of_C = (c.wider() if wide else c.bound for c in self._posterior)
        if jitter := self.subject.jitter:  # on either diagonal, or on both
            mean, C = (c.true for c in posterior(self.subject, self.case, jitter))
            of_mean = of_mean + np.abs(mean - self.mean)
            of_C = of_C + 2 * (np.abs(C - self.covariance) + jitter * np.eye(m))
        sizes = np.abs(self.covariance).sum(axis=1).max() + self.case.kernel.diag(self.case.Z).max()
        root = (solver_error(rounding, m) + solver_error(OWN_ROUNDING, m)) * sizes
        slack = THRESHOLD * (D.T @ of_C @ D + root)
        deviation = np.sqrt(np.abs(self.spread.diagonal()) + slack.diagonal())
        drawn = np.abs(self.mean) + 2 * np.sqrt(np.abs(self.covariance.diagonal()))
        noise = (2 * rounding.u * drawn + rounding.tiny) @ D  # each draw is rounded
        shift = THRESHOLD * of_mean @ D + noise
        slack += np.outer(shift, shift) + np.outer(noise, deviation) + np.outer(deviation, noise)
        most, share = deviation + shift, np.sqrt(_DEPENDENCE / draws)
        deviations = _joined(most, 2**0.5 * np.outer(most, most), 96**0.5 * most**4)
        return share * deviations, _joined(shift, slack, 6 * slack.diagonal() * most**2)

    def parts(self) -> Iterator[tuple[str, Callable[[F64], F64]]]:
        """What a report calls each kind of moment, and how to pick it out."""
        p, q = len(self.points), len(self.spread)
        at = "" if p == len(self.mean) else f" at Z{self.points}"

        def second(moments: F64) -> F64:
            return moments[q:-q].reshape(q, q)

        yield f"typical error of the mean{at}", lambda moments: moments[:p]
        yield f"typical covariance{at}", lambda moments: second(moments)[:p, :p]
        yield "typical mean along an eigenvector", lambda moments: moments[p:q]
        yield "typical variance along an eigenvector", lambda v: second(v).diagonal()[p:]
        yield "typical fourth moment", lambda moments: moments[-q:]


def _joined(first: F64, second: F64, fourth: F64) -> F64:
    return np.concatenate([first, second.ravel(), fourth])


def draws(subject: Subject, case: SamplesCase, turn: int = 0, calls: int = 1) -> F64:
    """Those of `calls` seeds, which no other turn uses."""
    seeds = range(case.seed + turn * calls, case.seed + (turn + 1) * calls)
    return np.vstack([subject(replace(case, seed=seed))["samples"] for seed in seeds])


def _judged(subject: Subject, case: SamplesCase, calls: int) -> Iterator[Comparison]:
    first, moments = draws(subject, case, 0, calls), Moments(subject, case)
    deviation, slack = moments.allowed(subject.rounding, len(first))
    if not np.isfinite(deviation + slack).all():
        yield Comparison("samples", 0.0, 0.0, np.inf, label="moments")
        return

    def error(turn: int) -> F64:
        return moments.of(draws(subject, case, turn, calls) if turn else first) - moments.true

    typical, bound = persistent(error, deviation, slack)
    spreads = np.sqrt(np.abs(moments.spread.diagonal()))
    scale = _joined(spreads, np.outer(spreads, spreads), 3 * spreads**4)

    def wider() -> F64:
        more, extra = moments.allowed(subject.unstable, len(first))
        return np.asarray(bound * more / deviation + extra)

    for label, pick in moments.parts():
        got, true = pick(moments.true + typical), pick(moments.true)
        found = Comparison("samples", got, true, pick(bound), label=label, scale=pick(scale))
        yield replace(found, unstable=lambda pick=pick: pick(wider()))  # type: ignore[misc]
        if not found.holds():  # the later kinds would only repeat it
            return


def difficulty(subject: Subject, case: SamplesCase) -> Difficulty:
    """A Cholesky factor of a covariance that is singular to rounding may be refused."""
    gp = Subject(GP, GP.own, precision=subject.precision).difficulty(case.gp)
    covariance = posterior(subject, case)[1]
    least = np.linalg.eigvalsh(np.asarray(covariance.true))[0] + subject.jitter
    if gp is Difficulty.SINGULAR or least > THRESHOLD * np.sum(covariance.wider(), axis=-1).max():
        return gp
    return Difficulty.NEARLY_SINGULAR


@law(
    "gp_samples.value",
    "each row is a normal draw with the posterior's mean and covariance",
    SMALL,
    large=LARGE,
    rounds=1,
)
def value(subject: Subject, case: SamplesCase) -> Iterator[Comparison]:
    return _judged(subject, case, 1)


@law(
    "gp_samples.seeds",
    "so are a few draws from each of many seeds",
    FEW_DRAWS,
    rounds=1,
    examples=1,
)
def seeds(subject: Subject, case: SamplesCase) -> Iterator[Comparison]:
    return _judged(subject, case, -(-2 * _CALLS // case.count))
