"""Attention by blocks of queries, on threads, so that no n × m matrix is stored."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from kmref.kernels.tiles import spans
from kmref.linalg.logits import exponentials
from kmref.methods.overflow import finite
from kmref.methods.tokens import Tokens
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

_BLOCK = 2**17  # numbers held at once by a thread, unless that would be very few rows
_ROWS = 192  # enough for a matrix product at full speed
_SMALL = 2**14  # numbers that are not worth cutting up
_JOBS = 16  # not the number of threads, on which no bit may depend
_SHARES = 2**24  # numbers in the copies of dK and dV, of which each job of a head has its own
_MOST_CANCELLATION = 2.0**18

Where: TypeAlias = tuple[slice, slice]  # some heads, and some of their tokens
Job: TypeAlias = tuple[slice, list[slice]]
Three: TypeAlias = tuple[F64, F64, F64]


class Block(NamedTuple):
    """E is exp(s q·k) over the largest in its row: that factor cancels, and nothing overflows.

    `sums` has the sum of each row, or 1 if it sees no key. `size` is max |K| · max |V|.
    """

    queries: Where
    keys: Where
    E: F64
    sums: F64
    size: float


def block_rows(width: int) -> int:
    """How many rows of `width` numbers to work on at once."""
    return max(_BLOCK // width, min(_ROWS, 16 * _BLOCK // width), 1)


def _jobs(given: Tokens, most: int = _JOBS) -> list[Job]:
    """Small heads go together. A long one is dealt out, so that causal jobs are equally long."""
    (count, n, d), (m, e) = given.Q.shape, given.V.shape[1:]
    if not count * n:
        given.sizes()
        return []
    if count * m * (n + d + e) <= _SMALL:
        return [(slice(0, count), [slice(0, n)])]
    # Where queries see different keys, a shorter block can skip more of them.
    ragged = given.reach < m or (given.mask is not None and given.mask.shape[-2] > 1)
    height = min(block_rows(m), min(max(m // 8, 32), 128) if ragged else n, n)
    together = max(_BLOCK // (height * m + (height + m) * (d + e) // 2), 1)
    stacks, rows = spans(count, together), spans(n, height)[::-1]
    hands = min(len(rows), -(-most // len(stacks)), -(-count * n * m // _BLOCK))
    return [(heads, rows[k::hands]) for heads in stacks for k in range(hands)]


def _blocks(given: Tokens, job: Job) -> Iterator[Block]:
    """Each has only the run of keys that some query of it sees."""
    (heads, strips), m = job, given.K.shape[1]
    q, k, v = given.sizes(heads, strips[0] if len(strips) == 1 else slice(None))
    for rows in strips:
        first, stop = 0, min(given.reach + rows.stop - 1, m)
        mask = given.mask_of(heads, rows)
        if mask is not None and (rows.stop - rows.start) * stop > _SMALL // 4:
            seen = np.flatnonzero(mask[..., :stop].any(axis=(0, 1)))
            first, stop = (int(seen[0]), int(seen[-1]) + 1) if len(seen) else (0, 0)
            mask = None if mask[..., first:stop].all() else mask
        if first < stop:
            queries, keys = (heads, rows), (heads, slice(first, stop))
            reach, mask = (
                given.reach + rows.start - first,
                mask if mask is None else mask[..., keys[1]],
            )
            E, sums = exponentials(given.Q[queries], given.K[keys], given.s, reach, mask, q * k)
            yield Block(queries, keys, E, sums, k * v)


def by_query(given: Tokens, fill: Callable[[F64, Block], None], width: int) -> F64:
    """An array with a row for each query, which starts as 0 and which each block may `fill`."""
    count, n = given.Q.shape[:2]
    remedy = "pass fewer queries; kmref.softmax_attention never stores the weights"
    require_memory(8 * count * n * width, "the result", remedy)
    result = np.zeros((count, n, width))

    def work(job: Job) -> None:
        with np.errstate(all="ignore"):
            for block in _blocks(given, job):
                fill(result, block)

    parallel(work, _jobs(given))
    return given.unstacked(finite(result))


def summed_gradients(given: Tokens, dO: F64, gradients: Callable[..., Three]) -> Three:
    """`gradients(W, Q, K, V, dO, s)` of each block, with those of a key added up."""
    Q, K, V = given.Q, given.K, given.V
    jobs = _jobs(given, min(max(_SHARES // (K.size + V.size + 1), 2), _JOBS))
    copies = 2 + sum(heads.stop - heads.start for heads, _ in jobs) / max(len(K), 1)
    require_memory(Q.nbytes + copies * (K.nbytes + V.nbytes), "the gradients", "pass fewer tokens")
    dQ, dK, dV = np.zeros(Q.shape), np.zeros(K.shape), np.zeros(V.shape)

    @np.errstate(all="ignore")
    def work(job: Job) -> tuple[F64, F64] | None:
        heads, strips = job
        alone = strips[0].stop == Q.shape[1]  # one job of each head writes in place
        of_K, of_V = (A[heads] if alone else np.zeros_like(A[heads]) for A in (dK, dV))
        for queries, keys, W, sums, size in _blocks(given, job):
            W /= sums
            tokens = W, Q[queries], K[keys], V[keys], dO[queries]
            dQ[queries], by_K, by_V = _with_digits(gradients, *tokens, given.s, size)
            of_K[:, keys[1]] += by_K
            of_V[:, keys[1]] += by_V
        return None if alone else (of_K, of_V)

    for (heads, _), more in zip(jobs, parallel(work, jobs), strict=True):
        if more:
            with np.errstate(all="ignore"):
                dK[heads] += more[0]
                dV[heads] += more[1]
    return given.unstacked(finite(dQ)), given.unstacked(finite(dK)), given.unstacked(finite(dV))


def _with_digits(
    gradients: Callable[..., Three], W: F64, Q: F64, K: F64, V: F64, dO: F64, s: float, size: float
) -> Three:
    """An offset that the keys share, or the values, changes no gradient but cancels in each sum.

    Where a row of dQ is far smaller than its terms, measure both from that query's heaviest key.
    """
    dQ, dK, dV = gradients(W, Q, K, V, dO, s)
    terms, kept = s * size * np.abs(dO).sum(axis=2), _MOST_CANCELLATION * np.abs(dQ).max(axis=2)
    if (doubtful := ~(terms < kept)).any():
        others = W[doubtful]  # the heaviest key itself adds no term
        others[np.arange(len(others)), others.argmax(axis=1)] = 0
        terms, rest = terms[doubtful], others.sum(axis=1)
        doubtful[doubtful] = (
            (rest > 0) & dO[doubtful].any(axis=1) & ~(terms * rest < kept[doubtful])
        )
    if doubtful.any():
        dQ, dK, _ = gradients(W, Q, K, V, dO * ~doubtful[..., None], s)
        for head, i in np.argwhere(doubtful):
            row, top = (head, slice(i, i + 1)), W[head, i].argmax()
            moved = K[head] - K[head, top], V[head] - V[head, top]
            dQ[row], more, _ = gradients(W[row], Q[row], *moved, dO[row], s)
            dK[head] += more
    return dQ, dK, dV
