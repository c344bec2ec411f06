"""The kernel rows of each pair of classes, without computing any class's own block again."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from kmref.kernels import Kernel, tiles
from kmref.linalg.rows import Rows, excess_of, is_small
from kmref.runtime.arrays import F64, Index, sealed
from kmref.runtime.compiled import compiled
from kmref.runtime.threads import parallel

_MOST_SHARED = 2500  # rows, whose triangle takes 25 MB


def by_pairs(
    kernel: Kernel, X: F64, members: Sequence[Index]
) -> Iterator[tuple[int, int, Index, Rows]]:
    """i < j, the rows of X in class i and then those in j, and K on these rows.

    A large pair needs few of its kernel rows, and computes them when it does.
    """
    sizes, excess = list(map(len, members)), excess_of(kernel, X)
    starts = [0, *itertools.accumulate(sizes)]
    shared = starts[-1] <= _MOST_SHARED and is_small(sum(sorted(sizes)[-2:]), X.shape[1] / 2)
    strips = _strips(kernel, X[np.concatenate(members)], starts) if shared else []
    for i, j in itertools.combinations(range(len(members)), 2):
        rows, K = np.concatenate([members[i], members[j]]), None
        if strips:
            between = strips[i][starts[j] - starts[i] :][: sizes[j]]
            K = _joined(strips[i][: sizes[i]], between, strips[j][: sizes[j]])
        yield i, j, rows, Rows(kernel, sealed(X.take(rows, axis=0)), K, excess[rows])


def _strips(kernel: Kernel, X: F64, starts: list[int]) -> list[F64]:
    """The columns of K of each class, from the diagonal down."""
    spans = list(itertools.pairwise(starts))
    if len(X) <= 200:  # one call costs less than several
        K = tiles.block(kernel, X, X)
        return [K[start:, start:stop].copy() for start, stop in spans]

    def strip(span: tuple[int, int]) -> F64:
        return tiles.block(kernel, X[span[0] :], X[slice(*span)])

    return list(map(strip, spans)) if is_small(*X.shape) else parallel(strip, spans)


@compiled
def _joined(first: F64, between: F64, second: F64) -> F64:
    """[[first, betweenᵀ], [between, second]]"""
    m, n = between.shape
    K = np.empty((n + m, n + m))
    for i in range(n):
        for j in range(n):
            K[i, j] = first[i, j]
        right = K[i, n:]
        for j in range(m):
            right[j] = between[j, i]
    for i in range(m):
        left, right = K[n + i, :n], K[n + i, n:]
        for j in range(n):
            left[j] = between[i, j]
        for j in range(m):
            right[j] = second[i, j]
    return K
