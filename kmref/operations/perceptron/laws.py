"""The operation `perceptron`. One sign changes all that follows, so only sure signs are judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Fault, Subject
from kmref.methods.perceptron import fit_perceptron
from kmref.operations.shared.labelled import (
    LABELLED,
    LARGE,
    draw_labelled,
    draw_perceptron,
    has_both_labels,
)
from kmref.operations.shared.reference import Reference, entry_difficulty
from kmref.runtime.arrays import UNIT_ROUNDOFF


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, epochs: int) -> dict[str, object]:
    fit = fit_perceptron(kernel, X, y, epochs)
    return {"counts": fit.counts, "mistakes": fit.mistakes, "decision": fit.decision(Z)}


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    top = case["kernel"].diag(np.vstack([case["X"], case["Z"]])).max()
    underflows = case["kernel"].diag(case["X"]).max() < 1e-290
    if underflows or top * len(case["X"]) * case["epochs"] > precision.huge:
        return Difficulty.SINGULAR
    return entry_difficulty(case["kernel"], case["X"], case["Z"], precision)


PERCEPTRON = Operation(
    "perceptron",
    {"kernel": "", "X": "n d", "y": "n", "Z": "m d", "epochs": ""},
    {"counts": "n", "mistakes": "run", "decision": "m"},
    own=_own,
    public=True,
    valid=has_both_labels,
    difficulty=_difficulty,
)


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


def _replay(subject: Subject, case: Case, K: _Terms) -> tuple[F64, F64, int]:
    """The true counts and mistakes, and how many epochs pass before some sign is in doubt."""
    y, epochs = case["y"], case["epochs"]
    counts, mistakes = np.zeros(len(y)), np.zeros(epochs)
    scores, errors, sizes = np.zeros((3, len(y)))
    for epoch in range(epochs):
        i = 0
        while i < len(y):
            # Before the first update this is 0, and so is the score in any arithmetic.
            doubt = THRESHOLD * (errors + _summing(subject, counts) * sizes)
            if not (stops := np.flatnonzero(~(y * scores > doubt)[i:])).size:
                break
            i += int(stops[0])
            if not y[i] * scores[i] <= -doubt[i]:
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


def _rule(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X, epochs, got = case["kernel"], case["X"], case["epochs"], subject(case)
    train, test = Reference(subject, kernel, X, X), Reference(subject, kernel, case["Z"], X)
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

        true = test.values @ (used * case["y"])
        yield Comparison("decision", got["decision"], true, bound(False), lambda: bound(True))


def _draw_separable(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """The rows that f = k(x₀, ·) − k(x₁, ·) puts well on one side, labelled by that side."""
    case = draw_labelled(dice, scope, regime)
    if case is None:
        return None
    f = np.array([1, -1]) @ case["kernel"](case["X"][:2], case["X"])
    if not f[0] > 0 > f[1]:
        return None
    clear = np.abs(f) >= min(f[0], -f[1]) / 2
    return case.changed(X=case["X"][clear], y=np.sign(f[clear]), epochs=60)


def _mistake_bound(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, K = subject(case), Reference(subject, case["kernel"], case["X"], case["X"])
    f, largest = K.values[0] - K.values[1], K.values.diagonal().max()

    def limit(error: float) -> float:
        """R²/γ², where each kernel value and each score may be off by `error`."""
        margin = (case["y"] * f).min() - 2 * error
        return (
            (largest + 3 * error) * (f[0] - f[1] + 4 * error) / margin**2 if margin > 0 else np.inf
        )

    updates = len(f) * case["epochs"]
    sums = subject.rounding.summing(updates) * largest
    for output in sorted(got.keys() - {"decision"}) if np.isfinite(true := limit(0)) else ():
        total = np.abs(got[output]).sum()
        count = min(total, updates)
        sound, wide = (limit(count * (B.max() + sums)) - true for B in (K.bound, K.unstable_bound))
        yield Comparison(output, total, true, sound, partial(float, wide), "≤", f"Σ {output}")


LAWS = (
    Law(
        "perceptron.rule",
        "rows are visited in order, and each with y·f(x) ≤ 0 adds y·k(x, ·) to f",
        PERCEPTRON,
        draw_perceptron,
        _rule,
        (*LABELLED, "many_epochs", "faint_neighbours"),
        tuple(LARGE),
        rounds=3,
    ),
    Law(
        "perceptron.mistake_bound",
        "with a margin γ and k(x, x) ≤ R², there are at most R²/γ² mistakes",
        PERCEPTRON,
        _draw_separable,
        _mistake_bound,
        (*(g.name for g in GENTLE), "past_64_rows"),
    ),
)
