"""The kernel rows of each pair of classes, without computing any class's own block again."""

from collections.abc import Iterator, Sequence

import numpy as np

from kmref.kernels import Kernel, tiles
from kmref.linalg.rows import Rows, excess_of, is_small
from kmref.runtime.arrays import F64, Index, frozen
from kmref.runtime.memory import require_memory

_STRIP = 2**20  # entries between one class and some others, computed in one call


def by_pairs(
    kernel: Kernel, X: F64, members: Sequence[Index]
) -> Iterator[tuple[int, int, Index, Rows]]:
    """i < j, the rows of X in class i and then those in j, and K on these rows.

    A large pair needs few of its kernel rows, and computes them when it does.
    """
    points, ends = X[order := np.concatenate(members)], np.cumsum([0, *map(len, members)]).tolist()
    spans = [slice(*ends[i : i + 2]) for i in range(len(members))]
    excess, own = excess_of(kernel, points), dict[int, F64]()

    def square(i: int) -> F64:
        if i not in own:
            require_memory(8 * len(members[i]) ** 2, "a Gram matrix for each class", "merge some")
            own[i] = tiles.matrix(kernel, part := points[spans[i]], part)
        return own[i]

    every = np.arange(len(points))
    whole = tiles.matrix(kernel, points, points) if is_small(*points.shape) else None
    for i, first in enumerate(spans):
        strip, start, size = np.empty((0, 0)), 0, len(members[i])
        for j, second in enumerate(spans[i + 1 :], i + 1):
            places = np.concatenate([every[first], every[second]])
            if whole is not None:
                K = _joined(whole[first, first], whole[second, first], whole[second, second])
            elif is_small(len(places), X.shape[1] / 2):  # half of it is at hand
                if second.stop > start + len(strip):
                    start, stop = second.start, max(second.stop, second.start + _STRIP // size)
                    strip = tiles.matrix(kernel, points[start:stop], points[first])
                K = _joined(square(i), strip[second.start - start : second.stop - start], square(j))
            else:
                K = None
            yield i, j, order[places], Rows(kernel, frozen(points[places]), K, excess[places])
        own.pop(i, None)


def _joined(first: F64, between: F64, second: F64) -> F64:
    n = len(first)
    K = np.empty((n + len(second),) * 2)
    K[:n, :n], K[:n, n:], K[n:, :n], K[n:, n:] = first, between.T, between, second
    return K
