"""Softmax and its derivative, right in all that they see: the differences within a row.

A rounded s q·k is off by about u·s|q|·|k|, and its weight by that share of itself. For large
tokens that is every digit, so there the differences are summed exactly.
In float64 every array here has a first axis for the heads.
"""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import Ball
from kmref.arithmetic.compensated import accurate_sum, two_product, two_sum
from kmref.arithmetic.elementary import decay
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Mask
from kmref.runtime.compiled import Written, compiled

A = TypeVar("A", F64, Ball)

_MOST_ERROR = 4e-10  # of a logit; a weight depends on two
_NO_WEIGHT = 746.0  # this far under the largest logit, a weight rounds to 0
_ALL_BUT_THE_SIGN = 2**63 - 1


def exponentials(
    Q: F64, K: F64, s: float, reach: int, mask: Mask | None, size: float
) -> tuple[F64, F64]:
    """exp(s q·k) over the largest in its row, and the sum of each row, or 1 if it sees no key.

    Query i sees those of the first `reach` + i keys that the mask allows, and has 0 for the rest.
    No product of an entry of Q and one of K is larger than `size`.
    """
    L: F64 = (s * Q) @ K.mT
    if mask is not None:
        _hide(L, mask.view(np.uint8))
    d = Q.shape[-1]
    if s * d * size * (d + 2) * UNIT_ROUNDOFF > _MOST_ERROR:
        for head in zip(L, Q, K, strict=True):
            _sharpen(*head, s, reach)
    sums = np.empty((*L.shape[:2], 1))
    _exponentiate(L, reach, sums)
    return L, sums


def through_softmax(W: A, dW: A) -> A:
    """The gradient by the logits, W∘(dW − Σ W∘dW), from that by the weights. It overwrites dW."""
    if isinstance(W, Ball):
        return W * (dW - (W * dW).total()[:, None])
    # A constant in a row changes nothing, and with this one a weight near 1 does not cancel.
    rows = dW.reshape(-1, dW.shape[-1])
    rows -= rows[np.arange(len(rows)), W.argmax(axis=-1).ravel(), None]
    _centre_and_weigh(rows, W.reshape(rows.shape), np.vecdot(W, dW).ravel())
    return dW


@compiled
def _centre_and_weigh(rows: Written[F64], W: F64, means: F64) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            rows[i, j] = W[i, j] * (rows[i, j] - means[i])


@compiled
def largest_entries(Q: F64, K: F64, V: F64) -> tuple[float, float, float]:
    """max |entry| of each, which is NaN if any entry is."""
    return _size(Q.reshape(-1)), _size(K.reshape(-1)), _size(V.reshape(-1))


def _size(entries: F64) -> float:
    """Sizes are in the order of their bits, and the compiler takes several integers at once."""
    bits, most = entries.view(np.int64), 0
    for j in range(len(bits)):
        most = max(most, bits[j] & _ALL_BUT_THE_SIGN)
    return np.int64(most).view(np.float64)


@compiled
def _hide(L: Written[F64], mask: NDArray[np.uint8]) -> None:
    """A mask with one row serves every query."""
    for head in range(len(L)):
        for i in range(L.shape[1]):
            row, seen = L[head, i], mask[head, min(i, mask.shape[1] - 1)]
            for j in range(len(row)):
                row[j] += 0.0 if seen[j] else -math.inf


@compiled
def _exponentiate(L: Written[F64], reach: int, sums: Written[F64]) -> None:
    """Row by row, so that each stays in the nearest cache for its three passes."""
    for head in range(len(L)):
        for i in range(L.shape[1]):
            row = L[head, i, : max(reach + i, 0)]
            top = _largest(row)
            for j in range(len(row)):
                row[j] = decay(row[j] - top)
            L[head, i, len(row) :] = 0.0
            sums[head, i, 0] = max(_total(row), 1.0)  # the largest term is exactly 1


def _largest(row: F64) -> float:
    """In four lanes, which need not wait for each other. It is finite even if no entry is."""
    a = b = c = d = -1e308
    for k in range(len(row) >> 2):
        a, b = max(a, row[4 * k]), max(b, row[4 * k + 1])
        c, d = max(c, row[4 * k + 2]), max(d, row[4 * k + 3])
    for j in range(len(row) & 3):
        a = max(a, row[-1 - j])
    return max(max(a, b), max(c, d))


def _total(row: F64) -> float:
    """Sixteen terms at a time, keeping what the running sum rounds away."""
    total = lost = 0.0
    for k in range(len(row) >> 4):
        part = (_four(row, 4 * k) + _four(row, 4 * k + 1)) + (
            _four(row, 4 * k + 2) + _four(row, 4 * k + 3)
        )
        total, error = two_sum(total, part)
        lost += error
    for j in range(len(row) & 15):
        lost += row[-1 - j]
    return total + lost


def _four(row: F64, k: int) -> float:
    four: float = (row[4 * k] + row[4 * k + 1]) + (row[4 * k + 2] + row[4 * k + 3])
    return four


def _sharpen(L: F64, Q: F64, K: F64, s: float, reach: int) -> None:
    """Mend the rows of one head whose rounding matters. A hidden key has no say in which."""
    errors = np.abs(s * Q).sum(axis=1) * ((Q.shape[1] + 2) * UNIT_ROUNDOFF)  # for keys of size 1
    seen = np.isfinite(L) & np.tri(len(Q), len(K), reach - 1, dtype=bool)
    errors *= (seen * np.abs(K).max(axis=1)).max(axis=1)
    for i in np.flatnonzero(errors > _MOST_ERROR):
        least = L[i, seen[i]].max() - _NO_WEIGHT - 2 * errors[i]
        weighty = np.flatnonzero(seen[i] & (L[i] >= least))
        exact = _below_the_largest(Q[i], K[weighty], s, int(L[i, weighty].argmax()))
        L[i], L[i, weighty] = -np.inf, exact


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
