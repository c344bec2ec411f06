"""Laws of attention, with its truth and the error that rounding explains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64, Ball, exp
from kmref.arithmetic.ball import working_precision
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.operations.attention.cases import CAUSAL, LARGE, SMALL, AttentionCase, with_new_future
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.caching import cached_property

_CHEAP_IN_BALLS = 300
_EXTREME_LOGIT = 1e8  # a finite mask such as −1e9 is a right formula, up to about here


@dataclass(frozen=True, eq=False)
class Softmax:
    """The true output of a case, and how far rounding could move it."""

    case: AttentionCase

    @cached_property
    def logits(self) -> F64:
        logits: F64 = self.case.scale * (self.case.Q @ self.case.K.T)
        if self.case.causal:
            logits[~np.tri(len(logits), dtype=bool)] = -np.inf
        return logits

    @cached_property
    def shifted(self) -> F64:
        return np.asarray(self.logits - self.logits.max(axis=1, keepdims=True))

    @cached_property
    def weights(self) -> F64:
        weights = np.exp(self.shifted)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def sizes(self) -> F64:
        """s |q|·|k|, which is what a logit's error is relative to."""
        return np.asarray(self.case.scale * (np.abs(self.case.Q) @ np.abs(self.case.K).T))

    @cached_property
    def output(self) -> F64:
        if self.logits.size > _CHEAP_IN_BALLS:
            return np.asarray(self.weights @ self.case.V)
        case = self.case
        with working_precision(192):
            Q, K, V = map(Ball.exact, (case.Q, case.K, case.V))
            seen, top = np.isfinite(self.logits), self.logits.max(axis=1, keepdims=True)
            E = exp(Ball.exact(case.scale) * (Q @ K.T) - Ball.exact(top)) * Ball.exact(seen)
            return ((E @ V) / E.total()[:, None]).midpoint()

    def logit_errors(self, rounding: Rounding) -> F64:
        """From the dot product, the shift and the exponential, and from inputs that underflow."""
        Q, K = self.case.Q, self.case.K
        flushed = 1 + np.abs(Q).sum(axis=1)[:, None] + np.abs(K).sum(axis=1)
        lost = rounding.tiny * max(self.case.scale, 1) * flushed
        steps = rounding.u * (4 - 2 * self.shifted)
        errors = rounding.summing(Q.shape[1]) * self.sizes + steps + lost
        return np.where(np.isfinite(self.logits), errors, 0.0)

    def bound(self, rounding: Rounding) -> F64:
        """Weights sum to 1, so a change in them moves the output by Σ Δwⱼ(vⱼ − v_top)."""
        W, V, errors = self.weights, np.abs(self.case.V), self.logit_errors(rounding)
        rows, top, m = np.arange(len(W)), W.argmax(axis=1), len(V)
        lowest = (self.shifted - errors).max(axis=1, keepdims=True)
        least_sum = np.exp(self.shifted - errors - lowest).sum(axis=1, keepdims=True)
        # The most that a weight can rise, which is also the most that it can fall. Where that is
        # too small to find by subtraction, the first order is exact enough.
        rise = np.exp(np.minimum(self.shifted + errors - lowest - np.log(least_sum), 1)) - W
        first_order = W * (errors + (W * errors).sum(axis=1, keepdims=True))
        change = np.where(errors < 1e-9, first_order, np.maximum(rise, first_order))
        change[rows, top] = 0
        moved = change @ V + change.sum(axis=1, keepdims=True) * V[top]
        # exp(logit − logsumexp) does not renormalise, so it keeps the rounding of the logsumexp.
        peak, log_sum = np.abs(self.logits[rows, top]), -np.log(W[rows, top])
        kept = np.minimum(2 * rounding.u * (peak + log_sum), 2 * log_sum)
        if rounding.tier is Tier.UNSTABLE:  # a running logsumexp, or logits computed twice
            twice = 2 * (self.case.Q.shape[1] + 6) * self.sizes[rows, top]
            kept = kept + rounding.u_sum * (m * (peak + log_sum) + twice)
        relative = 2 * m * rounding.u_sum + 6 * rounding.u + np.expm1(np.minimum(kept, 700))
        flushed = np.where(rounding.tiny > W, W, 0) @ V + rounding.tiny
        bound: F64 = moved + relative[:, None] * (W @ V) + flushed
        if rounding.tier is Tier.UNSTABLE and self.case.causal and peak.max() > _EXTREME_LOGIT:
            return np.full_like(bound, np.inf)
        return bound if W.size <= _CHEAP_IN_BALLS else bound * (1 + UNIT_ROUNDOFF / rounding.u_sum)


def difficulty(subject: Subject, case: AttentionCase) -> Difficulty:
    """Where a logit is uncertain by more than 1, code that rounds it twice may overflow."""
    true = Softmax(case)
    delicate = subject.rounding.u_sum * true.sizes.max() > 1 or true.sizes.max() > _EXTREME_LOGIT
    return Difficulty.DELICATE if delicate else Difficulty.ORDINARY


@law("attention.value", "output = softmax(scale · QKᵀ) V", SMALL, large=LARGE, rounds=6)
def value(subject: Subject, case: AttentionCase) -> Iterator[Comparison]:
    got, true = subject(case)["output"], Softmax(case)
    bound = true.bound(subject.rounding)
    yield Comparison("output", got, true.output, bound, lambda: true.bound(subject.unstable))


@law("attention.future", "a future token changes nothing", CAUSAL, examples=10)
def future(subject: Subject, case: AttentionCase) -> Iterator[Comparison]:
    """kmref must not change a bit. Others may round differently."""
    if not case.causal:
        return
    past, true = slice(len(case.K) // 2), Softmax(case)
    before, after = (subject(c)["output"][past] for c in (case, with_new_future(case)))
    bound = 0.0 if subject.tier is Tier.FORWARD else 2 * true.bound(subject.rounding)[past]
    wider = None if subject.tier is Tier.FORWARD else lambda: 2 * true.bound(subject.unstable)[past]
    yield Comparison("output", after, before, bound, wider)
