"""The maximum mean discrepancy: the distance between two samples' means in feature space."""

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram import matrices
from kmref.gram.centering import center
from kmref.gram.shifted import for_centering
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.kernel import require_kernel
from kmref.kernels.products import product
from kmref.methods.permutation import PermutationTest, Shuffles, lifted, require_rows
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.memory import require_memory


def mmd(kernel: Kernel, X: ArrayLike, Z: ArrayLike, *, unbiased: bool = False) -> float:
    """MMD² = mean k(x, x′) + mean k(z, z′) − 2 mean k(x, z), without storing a matrix.

    The unbiased form leaves out the pairs of a point with itself, and can be negative.
    """
    x, z = _samples(kernel, X, Z, unbiased)
    formula = for_centering(kernel, np.vstack([x, z]))

    def mean(a: F64, b: F64) -> float:
        total = product(formula, a, b, np.ones(len(b))).sum()
        if unbiased and a is b:
            return float(total - tiles.pairs(formula, a, a).sum()) / (len(a) * (len(a) - 1))
        return float(total) / (len(a) * len(b))

    value = mean(x, x) + mean(z, z) - 2 * mean(x, z)
    if value < 0 and not unbiased:
        size = max(np.abs(tiles.pairs(formula, a, a)).max() for a in (x, z))
        return float(lifted(np.array(value), _rounding(len(x) + len(z), size)))
    return value


def mmd_test(
    kernel: Kernel,
    X: ArrayLike,
    Z: ArrayLike,
    *,
    rng: int | np.random.Generator,
    permutations: int = 999,
    unbiased: bool = False,
) -> PermutationTest:
    """Could X and Z come from one distribution? A small p-value says that they do not."""
    shuffles = Shuffles.of(permutations, rng)
    x, z = _samples(kernel, X, Z, unbiased)
    x, z = (x, z) if len(x) <= len(z) else (z, x)  # sums over the smaller sample cancel less
    n, m, pooled = len(x), len(z), np.vstack([x, z])
    require_memory(16 * (n + m) ** 2, f"a test on {n + m:,} points", "test a subsample")
    K = tiles.matrix(for_centering(kernel, pooled), pooled, pooled)
    tolerance = _rounding(n + m, matrices.largest(K.diagonal()))
    K = center(K)

    def statistics(orders: Index) -> F64:
        # The rows of a centred K sum to 0, so its blocks for (x, x), (x, z) and (z, z) sum to
        # s, −s and s. One matrix product gives s for many orders.
        in_x = np.zeros(orders.shape)
        np.put_along_axis(in_x, orders[:, :n], 1.0, axis=1)
        s: F64 = np.vecdot(in_x @ K, in_x)
        if not unbiased:
            return lifted(s * (1 / n + 1 / m) ** 2, tolerance)
        own = in_x @ K.diagonal()
        within: F64 = (s - own) / (n * (n - 1)) + (s - (K.trace() - own)) / (m * (m - 1))
        return within + 2 * s / (n * m)

    return shuffles.test(statistics, n + m, tolerance)


def _rounding(rows: int, size: float) -> float:
    """The error of MMD²: four means, each of two nested sums of entries up to `size`."""
    return float(8 * (rows + 64) * UNIT_ROUNDOFF * size)


def _samples(kernel: Kernel, X: ArrayLike, Z: ArrayLike, unbiased: bool) -> tuple[F64, F64]:
    require_kernel(kernel)
    x = validation.points(X)
    z = validation.points_like(Z, x.shape[1], validation.column_names(X)).view()
    for name, points in (("X", x), ("Z", z)):
        require_rows(points, 1 + bool(unbiased), name, "the unbiased MMD" if unbiased else "MMD")
    kernel.require_columns(x.shape[1])
    balls.require_defined(kernel, x, z)
    return x, z
