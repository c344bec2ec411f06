"""Attention and its gradients, correctly rounded."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from flint import arb, ctx
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision, require_room
from kmref.methods.attention import AttentionGradients, average, gradients
from kmref.methods.overflow import finite
from kmref.methods.tokens import Alignment, Tokens, tokens
from kmref.runtime.arrays import Mask
from kmref.runtime.progress import progress

_TIE = 4096  # bits, from which an undecided rounding is taken for a tie


def softmax_attention(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike,
    scale: float | None = None,
    causal: bool = False,
    *,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> F64:
    """Attention, with each entry the double nearest to its true value.

        O = softmax(s QKᵀ) V,  of shape (..., n, e)

    `Q`, `K`, `V`, `scale`, `causal`, `mask`, `alignment` and the refusals are as for
    `kmref.softmax_attention`, but it stores the weights of one head. The default scale is 1/√d as
    float64 rounds it. A value that 4,096 bits cannot tell from the middle of two doubles may round
    either way.

    Example:
        >>> V = [1e20, 1.0, -1e20]
        >>> kmref.exact.softmax_attention([0.0], [1.0, 2.0, 3.0], V).item() == 1 / 3
        True
    """
    given = tokens(Q, K, V, scale, causal, mask, alignment)

    def output(head: int, E: Ball, sums: Ball) -> list[Ball]:
        return [average(E, sums, Ball.exact(given.V[head]))]

    return _certified(given, output, [(*given.Q.shape[:2], given.V.shape[2])])[0]


def attention_backward(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike,
    scale: float | None = None,
    causal: bool = False,
    *,
    dO: ArrayLike,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> AttentionGradients:
    """The backward pass of attention, with each entry the double nearest to its true value.

        the gradients of Σ dO∘O by Q, K and V,  for O = softmax(s QKᵀ) V

    `Q`, `K`, `V`, `scale`, `causal`, `dO`, `mask`, `alignment` and the refusals are as for
    `kmref.attention_backward`. It rounds as `kmref.exact.softmax_attention` does.

    Returns:
        An `AttentionGradients`.

    Example:
        >>> kmref.exact.attention_backward([0.0], [-1.0, 1.0], [0.0, 4.0], dO=[1.0]).dQ.item()
        2.0
    """
    given = tokens(Q, K, V, scale, causal, mask, alignment)
    arrays = given.Q, given.K, given.V, given.like_the_output(dO)

    def outputs(head: int, E: Ball, sums: Ball) -> Sequence[Ball]:
        Q, K, V, dO = (Ball.exact(A[head]) for A in arrays)
        return gradients(E / sums, Q, K, V, dO, Ball.exact(given.s))

    return AttentionGradients(*_certified(given, outputs, [A.shape for A in arrays[:3]]))


def kernel_in_balls(Q: F64, K: F64, s: float, seen: Mask) -> tuple[Ball, Ball]:
    """exp(s q·k) over the largest that its query sees, and the sum of each row, or 1 for none."""
    require_room(3 * seen.size)
    logits = (Ball.exact(s) * (Ball.exact(Q) @ Ball.exact(K).T)).entries
    E = Ball(np.full(seen.shape, arb(0)))
    for i in np.flatnonzero(seen.any(axis=1)):
        row = logits[i, seen[i]]
        E.entries[i, seen[i]] = Ball(row - max(map(arb.mid, row))).map(arb.exp).entries
    return E, (E.total() + Ball.exact(~seen.any(axis=1)))[:, None]


def _certified(
    given: Tokens,
    outputs: Callable[[int, Ball, Ball], Sequence[Ball]],
    shapes: Sequence[tuple[int, ...]],
) -> list[F64]:
    given.sizes()
    (count, n), m = given.Q.shape[:2], given.K.shape[1]
    require_room(3 * n * m)
    results = [np.zeros(shape) for shape in shapes]

    def one(head: int) -> list[F64]:
        seen = np.tri(n, m, given.reach - 1, dtype=bool)
        if (mask := given.mask_of(slice(head, head + 1), slice(None))) is not None:
            seen &= mask[0]

        def attempt() -> list[F64] | None:
            balls = outputs(head, *kernel_in_balls(given.Q[head], given.K[head], given.s, seen))
            found = [ball.rounded() if ctx.prec < _TIE else ball.nearest() for ball in balls]
            return None if any(np.isnan(each).any() for each in found) else found

        return at_rising_precision(attempt, "no precision decides how this attention rounds")

    with progress("certified attention", count) as done:
        for head in range(count if n else 0):
            for result, found in zip(results, one(head), strict=True):
                result[head] = finite(found) + 0.0
            done(head + 1)
    return [given.unstacked(result) for result in results]
