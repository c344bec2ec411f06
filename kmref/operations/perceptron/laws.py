"""Laws of the perceptron. One sign changes all that follows, so only sure signs are judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Subject, law
from kmref.laws.answers import Fault
from kmref.laws.comparison import THRESHOLD
from kmref.operations.perceptron.cases import LARGE, SEPARABLE, SMALL, PerceptronCase
from kmref.operations.shared.reference import Reference
from kmref.runtime.arrays import UNIT_ROUNDOFF


@dataclass(frozen=True)
class _Terms:
    """The terms of the scores, their errors, and the sizes at which their sums round."""

    values: F64
    errors: F64
    sizes: F64


def _terms(K: Reference, unstable: bool) -> _Terms:
    # Code that keeps a weight vector rounds at Σ|xₖzₖ|, which may be far above |x·z|.
    norms = np.outer(np.sqrt(K.kernel.diag(K.X)), np.sqrt(K.kernel.diag(K.Z)))
    sizes = np.maximum(np.minimum(norms, K.bound / K.subject.rounding.u), np.abs(K.values))
    return _Terms(K.values, K.unstable_bound if unstable else K.bound, sizes)


def _summing(subject: Subject, counts: F64) -> float:
    """The relative error of a score: the subject's sum, its products and result, and our sum."""
    terms = float(np.abs(counts).sum()) + 2
    return terms * (subject.rounding.u_sum + UNIT_ROUNDOFF) + 2 * subject.rounding.u


def _replay(subject: Subject, case: PerceptronCase, K: _Terms) -> tuple[F64, F64, int]:
    """The true counts and mistakes, and how many epochs pass before some sign is uncertain."""
    y, epochs = case.y, case.epochs
    counts, mistakes = np.zeros(len(y)), np.zeros(epochs)
    scores, errors, sizes = np.zeros((3, len(y)))
    for epoch in range(epochs):
        i = 0
        while i < len(y):
            # Before the first update this is 0, and so is the score in any arithmetic.
            unsure = THRESHOLD * (errors + _summing(subject, counts) * sizes)
            if not (stops := np.flatnonzero(~(y * scores > unsure)[i:])).size:
                break
            i += int(stops[0])
            if not y[i] * scores[i] <= -unsure[i]:
                return counts, mistakes, epoch
            counts[i] += 1
            mistakes[epoch] += 1
            scores, errors, sizes = (
                scores + y[i] * K.values[i],
                errors + K.errors[i],
                sizes + K.sizes[i],
            )
            i += 1
    return counts, mistakes, epochs


def _padded(mistakes: F64, epochs: int) -> F64:
    """Code may stop at the first clean epoch, and may or may not report that one."""
    if len(mistakes) > epochs:
        raise Fault("shape", f"returned mistakes for {len(mistakes)} epochs, not {epochs} or fewer")
    return np.pad(mistakes, (0, epochs - len(mistakes)))


@law(
    "perceptron.rule",
    "rows are visited in order, and each with y·f(x) ≤ 0 adds y·k(x, ·) to f",
    SMALL,
    large=LARGE,
    rounds=3,
)
def rule(subject: Subject, case: PerceptronCase) -> Iterator[Comparison]:
    kernel, X, epochs, got = case.kernel, case.X, case.epochs, subject(case)
    train, test = Reference(subject, kernel, X, X), Reference(subject, kernel, case.Z, X)
    run = cache(lambda unstable: _replay(subject, case, _terms(train, unstable)))
    counts, mistakes, _ = run(False)

    def exactly(epoch: F64 | int, unstable: bool = False) -> F64:
        """The bound on a count that is settled by the end of `epoch`."""
        return np.where(epoch < run(unstable)[2], 0.0, np.inf)

    if "counts" in got:
        last = epochs - 1
        yield Comparison(
            "counts", got["counts"], counts, exactly(last), lambda: exactly(last, True)
        )
    if "mistakes" in got:
        each, padded = np.arange(float(epochs)), _padded(got["mistakes"], epochs)
        yield Comparison("mistakes", padded, mistakes, exactly(each), lambda: exactly(each, True))
    if "decision" in got:
        used = got.get("counts", counts)

        def bound(unstable: bool) -> F64:
            K, sums = _terms(test, unstable), _summing(subject, used)
            error = (K.errors + sums * K.sizes) @ np.abs(used)
            return np.asarray(error if "counts" in got else error + exactly(epochs - 1, unstable))

        true = test.values @ (used * case.y)
        yield Comparison("decision", got["decision"], true, bound(False), lambda: bound(True))


@law(
    "perceptron.mistake_bound",
    "with a margin γ and k(x, x) ≤ R², there are at most R²/γ² mistakes",
    SEPARABLE,
)
def mistake_bound(subject: Subject, case: PerceptronCase) -> Iterator[Comparison]:
    got, K = subject(case), Reference(subject, case.kernel, case.X, case.X)
    f, largest = K.values[0] - K.values[1], K.values.diagonal().max()

    def limit(error: float) -> float:
        """R²/γ², where each kernel value and each score may be off by `error`."""
        margin = (case.y * f).min() - 2 * error
        return (
            (largest + 3 * error) * (f[0] - f[1] + 4 * error) / margin**2 if margin > 0 else np.inf
        )

    updates = len(f) * case.epochs
    sums = subject.rounding.summing(updates) * largest
    for output in sorted(got.keys() - {"decision"}) if np.isfinite(true := limit(0)) else ():
        total = np.abs(got[output]).sum()
        count = min(total, updates)
        sound, wide = (limit(count * (B.max() + sums)) - true for B in (K.bound, K.unstable_bound))
        yield Comparison(output, total, true, sound, partial(float, wide), "≤", f"Σ {output}")
