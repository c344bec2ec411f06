"""The true output of one head, and the error that rounding explains."""

from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.editing import unstacked
from kmref.exact.attention import kernel_in_balls
from kmref.laws import Subject
from kmref.methods.attention import average
from kmref.operations.attention.inputs import AttentionCase
from kmref.runtime.arrays import UNIT_ROUNDOFF, Index, Mask
from kmref.runtime.caching import cached_property

BITS = 192
EXTREME_LOGIT = 1e8  # a finite mask such as −1e9 is a right formula, up to about here
_CHEAP_IN_BALLS = 300


@dataclass(frozen=True, eq=False)
class Softmax:
    """Unless it is `certified`, float64 stands in for the truth, and widens the bound."""

    case: AttentionCase
    seen: Mask
    certified: bool

    @classmethod
    def of_each_head(cls, subject: Subject, case: AttentionCase) -> "list[Softmax]":
        small = case.Q[..., 0].size * case.K.shape[-2] <= _CHEAP_IN_BALLS
        certified = small and subject.rounding.u_sum == UNIT_ROUNDOFF
        return [
            cls(head, head.seen(subject.limits.alignment), certified) for head in unstacked(case)
        ]

    @cached_property
    def sees(self) -> Mask:
        """A column that says which queries see any key. The others are 0, whatever their logits."""
        return np.asarray(self.seen.any(axis=1, keepdims=True))

    @cached_property
    def logits(self) -> F64:
        logits = np.where(self.seen, self.case.scale * (self.case.Q @ self.case.K.T), -np.inf)
        logits[~self.sees[:, 0], 0] = 0
        return logits

    @cached_property
    def shifted(self) -> F64:
        return np.asarray(self.logits - self.logits.max(axis=1, keepdims=True))

    @cached_property
    def weights(self) -> F64:
        weights = np.exp(self.shifted)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def top(self) -> tuple[Index, Index]:
        """Where each row has its largest weight."""
        return np.arange(len(self.weights)), self.weights.argmax(axis=1)

    @cached_property
    def peak(self) -> F64:
        return np.abs(self.logits[self.top])

    @cached_property
    def sizes(self) -> F64:
        """s |q|·|k|, which is what a logit's error is relative to."""
        return np.asarray(self.case.scale * (np.abs(self.case.Q) @ np.abs(self.case.K).T))

    def in_balls(self) -> tuple[Ball, Ball]:
        return kernel_in_balls(self.case.Q, self.case.K, self.case.scale, self.seen)

    @cached_property
    def output(self) -> F64:
        if not self.certified:
            return np.asarray(self.weights @ self.case.V * self.sees)
        with working_precision(BITS):
            return average(*self.in_balls(), Ball.exact(self.case.V)).midpoint()

    def logit_errors(self, rounding: Rounding) -> F64:
        """From the dot product, the shift and the exponential, and from inputs that underflow."""
        Q, K = self.case.Q, self.case.K
        flushed = 1 + np.abs(Q).sum(axis=1)[:, None] + np.abs(K).sum(axis=1)
        lost = rounding.tiny * max(self.case.scale, 1) * flushed
        steps = rounding.u * (4 - 2 * self.shifted)
        return np.where(self.seen, rounding.summing(Q.shape[1]) * self.sizes + steps + lost, 0.0)

    def changes(self, rounding: Rounding) -> F64:
        """How far the errors of the logits can move each weight, but for the largest in its row."""
        W, errors = self.weights, self.logit_errors(rounding)
        change: F64 = W * (errors + (W * errors).sum(axis=1, keepdims=True))
        if errors.max() >= 1e-9:  # below this, the first order is exact enough
            lowest = (self.shifted - errors).max(axis=1, keepdims=True)
            least_sum = np.exp(self.shifted - errors - lowest).sum(axis=1, keepdims=True)
            # The most that a weight can rise, which is also the most that it can fall.
            rise = np.exp(np.minimum(self.shifted + errors - lowest - np.log(least_sum), 1)) - W
            change = np.where(errors < 1e-9, change, np.maximum(rise, change))
        change[self.top] = 0
        return change

    def recomputed(self, u: float, u_sum: float) -> F64:
        """How far apart two computations of each row's largest logit may be."""
        return np.asarray(2 * (self.case.Q.shape[1] * u_sum + 6 * u) * self.sizes[self.top])

    def shared(self, rounding: Rounding, recomputed: F64 | float = 0.0) -> F64:
        """The relative error that all the weights of a row may share, as a column."""
        m, log_sum = len(self.case.K), -np.log(self.weights[self.top])
        # exp(logit − logsumexp) does not renormalise, so it keeps the rounding of the logsumexp.
        kept = np.minimum(2 * rounding.u * (self.peak + log_sum), 2 * log_sum) + recomputed
        if rounding.tier is Tier.UNSTABLE:  # a running logsumexp, or logits computed twice
            twice = self.recomputed(rounding.u_sum, rounding.u_sum)
            kept = kept + rounding.u_sum * m * (self.peak + log_sum) + twice
        relative = 2 * m * rounding.u_sum + 6 * rounding.u + np.expm1(np.minimum(kept, 700))
        return np.asarray(relative[:, None])

    def bound(self, rounding: Rounding) -> F64:
        return self.with_margins(self.output_error(rounding, self.changes(rounding)), rounding)

    def output_error(self, rounding: Rounding, changes: F64) -> F64:
        """Weights sum to 1, so a change in them moves the output by Σ Δwⱼ(vⱼ − v_top)."""
        W, V = self.weights, np.abs(self.case.V)
        moved = changes @ V + changes.sum(axis=1, keepdims=True) * V[self.top[1]]
        flushed = np.where(rounding.tiny > W, W, 0) @ V
        return np.asarray((moved + self.shared(rounding) * (W @ V) + flushed) * self.sees)

    def with_margins(self, error: F64, rounding: Rounding) -> F64:
        """A bound, from an error: with underflow, the truth's own error and a finite mask."""
        extreme = not self.seen.all() and self.peak.max() > EXTREME_LOGIT
        if extreme and rounding.tier is Tier.UNSTABLE:
            return np.full_like(error, np.inf)
        own = 0 if self.certified else UNIT_ROUNDOFF / rounding.u_sum
        return (error + rounding.tiny) * (1 + own)
