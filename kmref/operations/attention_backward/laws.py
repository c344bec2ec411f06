"""The true gradients of attention, and the error that rounding explains.

The bounds follow each step of the chain rule. They cover code that stores the weights, and code
that makes them again from a stored logsumexp and takes Σ W∘dW from dO·O, as FlashAttention does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.methods.attention import AttentionGradients, gradients
from kmref.operations.attention import laws as forward
from kmref.operations.attention.truth import BITS, Softmax
from kmref.operations.attention_backward.cases import LARGE, SMALL, BackwardCase
from kmref.runtime.caching import cached_property


@dataclass(frozen=True, eq=False)
class Backward:
    """For one head."""

    forward: Softmax

    @classmethod
    def of_each_head(cls, subject: Subject, case: BackwardCase) -> "list[Backward]":
        return [cls(head) for head in Softmax.of_each_head(subject, case)]

    @cached_property
    def arrays(self) -> tuple[F64, ...]:
        """Q, K, V and dO, which counts for nothing where its query sees no key."""
        case = self.forward.case
        return case.Q, case.K, case.V, case["dO"] * self.forward.sees

    @cached_property
    def centred(self) -> F64:
        """dW − Σ W∘dW"""
        dW = self.arrays[3] @ self.arrays[2].T
        return np.asarray(dW - np.vecdot(self.forward.weights, dW)[:, None])

    @cached_property
    def true(self) -> AttentionGradients:
        W, s, (Q, K, _, dO) = self.forward.weights, self.forward.case.scale, self.arrays
        if not self.forward.certified:  # by none of kmref's own code, which this also judges
            dL = s * W * self.centred
            return AttentionGradients(dL @ K, dL.T @ Q, W.T @ dO)
        with working_precision(BITS):
            E, sums = self.forward.in_balls()
            found = gradients(E / sums, *(Ball.exact(A) for A in (*self.arrays, np.asarray(s))))
            return AttentionGradients(*(ball.midpoint() for ball in found))

    def recomputed(self, rounding: Rounding) -> F64:
        """Unstable code scales an input and rounds it in one pass, but not in the other."""
        u = rounding.u if rounding.tier is Tier.UNSTABLE else rounding.u_sum
        return self.forward.recomputed(u, rounding.u_sum) * (rounding.tier is not Tier.FORWARD)

    def bounds(self, rounding: Rounding) -> AttentionGradients:
        true, tiny, s = self.forward, rounding.tiny, self.forward.case.scale
        W, (Q, K, V, dO), changes = true.weights, map(np.abs, self.arrays), true.changes(rounding)
        # A sum of products is rounded to the subject's format, and again once it is scaled.
        over_n, over_m, over_e = (k * rounding.u_sum + 2 * rounding.u for k in (*W.shape, len(V.T)))
        shared = true.shared(rounding, self.recomputed(rounding))
        of_O = true.output_error(rounding, changes)
        changes[true.top] = changes.sum(axis=1)
        of_W = changes + W * (shared + (tiny > W))
        sizes = dO @ V.T
        lost = tiny * (1 + 2 * dO.sum(axis=1, keepdims=True) + V.sum(axis=1)) * true.sees
        of_dW = over_e * sizes + lost
        # Σ W∘dW may come from the output, or from the weights.
        of_mean = np.maximum(np.vecdot(dO, of_O), np.vecdot(of_W, sizes)) + np.vecdot(W, of_dW)
        dL = W * np.abs(self.centred)
        of_dL = (
            of_W * np.abs(self.centred)
            + (W + of_W) * (of_dW + of_mean[:, None])
            + 2 * rounding.u * dL
        )
        of_dL += np.minimum(dL + of_dL, tiny / min(s, 1))
        flushed = tiny * max(s, 1)  # of an entry of Q or K, before or after it is scaled
        errors = (
            s * (of_dL + over_m * dL) @ K + flushed * (1 + dL.sum(axis=1))[:, None],
            s * (of_dL + over_n * dL).T @ Q + flushed * (1 + dL.sum(axis=0))[:, None],
            (of_W + over_n * W).T @ dO + tiny * W.sum(axis=0)[:, None],
        )
        return AttentionGradients(*(true.with_margins(error, rounding) for error in errors))

    @cached_property
    def terms(self) -> AttentionGradients:
        """Each gradient, and any partial sum of it, if nothing cancelled and the scale were 1."""
        W, (Q, K, V, dO) = self.forward.weights, map(np.abs, self.arrays)
        dW = dO @ V.T
        dL = W * (dW + np.vecdot(W, dW)[:, None])
        return AttentionGradients(dL @ K, dL.T @ Q, W.T @ dO)


def scale(name: str, case: BackwardCase) -> float:
    """The size of one term of a gradient, which an approximation's error is relative to."""
    Q, K, V, dO = (float(np.abs(A).max()) for A in (case.Q, case.K, case.V, case.dO))
    return {"dQ": case.scale * dO * V * K, "dK": case.scale * dO * V * Q, "dV": dO}[name]


def difficulty(subject: Subject, case: BackwardCase) -> Difficulty:
    """Weights that are made again overflow if their logits differ much from the first time."""
    heads = Backward.of_each_head(subject, case)
    dW = 2 * np.abs(case.dO).sum(axis=-1).max() * np.abs(case.V).max()
    largest = max(dW, *(A.max() for head in heads for A in head.terms)) * max(case.scale, 1)
    sound, unstable = (
        max(head.recomputed(rounding).max() for head in heads)
        for rounding in (subject.rounding, subject.unstable)
    )
    if sound > 1 or not largest < subject.precision.huge / 4:
        return Difficulty.SINGULAR
    return Difficulty.DELICATE if unstable > 4 else forward.difficulty(subject, case)


@law(
    "attention_backward.value",
    "dQ, dK and dV are the gradients of Σ dO∘attention(Q, K, V)",
    SMALL,
    large=LARGE,
    rounds=4,
)
def value(subject: Subject, case: BackwardCase) -> Iterator[Comparison]:
    outputs, heads = subject(case), Backward.of_each_head(subject, case)
    bounds = cache(lambda rounding: [head.bounds(rounding) for head in heads])

    def stacked(name: str, parts: list[AttentionGradients]) -> F64:
        return case.stacked(parts, lambda part: getattr(part, name))

    def bound(name: str, rounding: Rounding) -> F64:
        return stacked(name, bounds(rounding))

    for name, got in outputs.items():
        true, wider = stacked(name, [h.true for h in heads]), partial(bound, name, subject.unstable)
        yield Comparison(name, got, true, bound(name, subject.rounding), wider)
