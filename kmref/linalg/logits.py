"""The logits of attention, right in all that softmax sees of them: their differences in a row.

A rounded s q·k is off by about u·s|q|·|k|, and its weight by that share of itself. For large
tokens that is every digit, so there the differences are summed exactly.
"""

import math

import numpy as np

from kmref.arithmetic.compensated import accurate_sum, two_product
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF
from kmref.runtime.compiled import Written, compiled

_MOST_ERROR = 4e-10  # of a logit; a weight depends on two
_NO_WEIGHT = 746.0  # this far under the largest logit, a weight rounds to 0


def logits(Q: F64, K: F64, s: float, causal: bool, largest: float) -> F64:
    """s QKᵀ, give or take a constant in each row. No entry of K is larger than `largest`.

    If `causal`, the queries are the last tokens, and each has −∞ for the keys after it.
    """
    L: F64 = (s * Q) @ K.T
    n, d = Q.shape
    if causal:
        np.copyto(L[:, len(K) - n :], -np.inf, where=~np.tri(n, dtype=bool))
    errors = np.abs(s * Q).sum(axis=1) * ((d + 2) * UNIT_ROUNDOFF)  # for keys of size 1
    if errors.max(initial=0) * largest > _MOST_ERROR:
        sizes = np.maximum.accumulate(np.abs(K).max(axis=1))
        errors *= sizes[len(K) - n :] if causal else sizes[-1]
        for i in np.flatnonzero(errors > _MOST_ERROR):
            weighty = np.flatnonzero(L[i] - L[i].max() >= -_NO_WEIGHT - 2 * errors[i])
            exact = _below_the_largest(Q[i], K[weighty], s, int(L[i, weighty].argmax()))
            L[i], L[i, weighty] = -np.inf, exact
    return L


def _below_the_largest(q: F64, K: F64, s: float, guess: int) -> F64:
    """s q·k less the largest of them, which rounding may have hidden from `guess`."""
    mantissa, exponent = math.frexp(s)
    gaps = np.empty(len(K))
    while True:
        _gaps(np.ldexp(q, exponent - 1), K, K[guess], gaps)
        if not gaps.max() > 0:
            return 2 * mantissa * gaps
        guess = int(gaps.argmax())


@compiled
def _gaps(q: F64, K: F64, best: F64, out: Written[F64]) -> None:
    """q·k − q·best for each row k, from products that are exact."""
    terms = np.empty(4 * len(q))
    for j in range(len(K)):
        for c in range(len(q)):
            terms[4 * c], terms[4 * c + 1] = two_product(q[c], K[j, c])
            terms[4 * c + 2], terms[4 * c + 3] = two_product(-q[c], best[c])
        out[j] = accurate_sum(terms)
