"""Laws of linear attention, by the test in `shared.sequential`.

Let the estimate of weight j, before it is divided by the sum, have the relative variance ρⱼ², and
let r² = Σ wⱼρⱼ². The error of an output o is e = N + e(1 − S), for the estimated Σ wⱼ(vⱼ − o) and
Σ wⱼ. Positive weights keep |e| within the reach R of the values, so √E e² ≤ r(R + their deviation).
Independent features have ρ² = (exp(s‖q + k‖²) − 1)/D, and twice that is allowed, for ±k.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.cases.dice import Dice
from kmref.checking.suspects.evidence import Evidence
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.laws.answers import Fault
from kmref.operations.attention.truth import Softmax
from kmref.operations.linear_attention.cases import CAUSAL, LARGE, SMALL, TELLING, LinearCase
from kmref.operations.shared.sequential import persistent

_DEPENDENCE = 2


def _softmax(case: LinearCase) -> Softmax:
    return Softmax(case.softmax, case.softmax.seen(None), certified=False)


def _over_the_seen(extreme: np.ufunc, case: LinearCase, V: F64) -> F64:
    return np.asarray(extreme.accumulate(V) if case.causal else extreme.reduce(V, keepdims=True))


def _deviation(case: LinearCase, true: Softmax) -> F64:
    """σ, the most that the root of the mean squared error of each output may be."""
    Q, K, W = case.Q, case.K, true.weights
    squares = np.vecdot(Q, Q)[:, None] + np.vecdot(K, K) + 2 * np.abs(Q @ K.T)
    r = np.sqrt(np.vecdot(W, np.expm1(case.scale * squares)) * _DEPENDENCE / case.features)
    V = case.V - case.V[0]
    output = W @ V
    low, high = (_over_the_seen(extreme, case, V) for extreme in (np.minimum, np.maximum))
    reach, spread = np.maximum(high - output, output - low), W @ (V * V) - output * output
    return np.asarray(r[:, None] * (reach + np.sqrt(np.maximum(spread, 0))))


def _rounding(case: LinearCase, rounding: Rounding) -> F64:
    """Of the features' logarithms, and of the two sums. That over many features is calibrated."""
    (m, d), count = case.K.shape, case.features
    logarithms = rounding.summing(d) * (4 * case.longest + 8 * (case.longest * d) ** 0.5)
    sums = 4 * rounding.summing(m + min(count, 16 * int(count**0.5)))
    low, high, size = (
        _over_the_seen(extreme, case, V)
        for extreme, V in ((np.minimum, case.V), (np.maximum, case.V), (np.maximum, abs(case.V)))
    )
    return np.asarray(logarithms * (high - low) + sums * size + m * rounding.tiny)


def difficulty(subject: Subject, case: LinearCase) -> Difficulty:
    """Code that divides only at the end may overflow in half precision."""
    total = len(case.K) * case.features * np.exp(2 * case.longest) * max(np.abs(case.V).max(), 1)
    return Difficulty.ORDINARY if 4 * total < subject.precision.huge else Difficulty.DELICATE


def _output(subject: Subject, case: LinearCase, turn: int = 0) -> F64:
    return subject(replace(case, seed=case.seed + turn))["output"]


@law(
    "linear_attention.value",
    "the output is within a concentration bound of softmax(scale · QKᵀ) V",
    SMALL,
    large=LARGE,
    rounds=2,
    examples=10,
)
def value(subject: Subject, case: LinearCase) -> Iterator[Comparison]:
    true = _softmax(case)
    slack = _rounding(case, subject.rounding) + 0 * true.output
    error, bound = persistent(
        lambda turn: _output(subject, case, turn) - true.output, _deviation(case, true), slack
    )
    scale = np.ptp(case.V, axis=0) / 2 + np.abs(true.output)
    yield Comparison(
        "output", true.output + error, true.output, bound, label="typical output", scale=scale
    )


@law("linear_attention.future", "a future token changes nothing", CAUSAL, examples=5)
def future(subject: Subject, case: LinearCase) -> Iterator[Comparison]:
    if not case.causal:
        return
    past = len(case.K) // 2
    Q, K, V = (np.vstack([A[:past], -2 * A[past:]]) for A in (case.Q, case.K, case.V))
    before, after = (_output(subject, c)[:past] for c in (case, replace(case, Q=Q, K=K, V=V)))
    bound = 2 * _rounding(case, subject.rounding)[:past]
    yield Comparison("output", after, before, bound, against="with another future")


def _with_long_keys(sign: float) -> Callable[[LinearCase], F64]:
    def output(case: LinearCase) -> F64:
        W = _softmax(case).weights * np.exp(sign * case.scale * np.vecdot(case.K, case.K) / 2)
        return np.asarray(W @ case.V / W.sum(axis=1, keepdims=True))

    return output


def _rescaled(rule: Callable[[float], float]) -> Callable[[LinearCase], F64]:
    return lambda case: _softmax(replace(case, scale=rule(case.scale))).output


_MODELS: dict[str, Callable[[LinearCase], F64]] = {
    "causal is ignored": lambda case: _softmax(replace(case, causal=False)).output,
    "the factor exp(−s‖k‖²/2) of a key's features is missing": _with_long_keys(1),
    "a key's features have exp(−s‖k‖²), without the half": _with_long_keys(-1),
    "Q and K are each multiplied by the scale, and not by its root": _rescaled(lambda s: s * s),
}


def suspects(evidence: Evidence[LinearCase]) -> Iterator[str]:
    """Another formula, if it is five times as near as the true one to the mean of some calls."""
    failure, subject = evidence.failure, evidence.subject
    if failure.law is not value or failure.fault:
        return
    drawn = (regime.case(Dice.seeded(0), subject.limits) for regime in TELLING)
    cases = [*filter(None, drawn), failure.case]
    try:
        means = [np.mean([_output(subject, c, turn) for turn in range(8)], axis=0) for c in cases]
    except Fault:
        return

    def misfit(model: Callable[[LinearCase], F64]) -> float:
        pairs = zip(cases, means, strict=True)
        return max(float(np.abs(mean - model(c)).max() / np.abs(c.V).max()) for c, mean in pairs)

    worst = misfit(lambda case: _softmax(case).output)
    yield from (cause for cause, model in _MODELS.items() if 5 * misfit(model) < worst)
