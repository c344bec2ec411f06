"""The maximum mean discrepancy: the distance between two samples' means in feature space."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram.entry_errors import EntryErrors
from kmref.gram.shuffles import shuffled_labels
from kmref.kernels import Kernel, Linear, balls
from kmref.kernels.definiteness import require_definite
from kmref.linalg import Gram, M, off_diagonal_total, total
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import cost_of_gram, with_digits
from kmref.linalg.float64 import Float64Gram
from kmref.methods.pairing import Pairing, require_rows
from kmref.methods.permutation import Permutations, PermutationTest
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory


def squared_mmd(k: Gram[M], X: F64, Z: F64, unbiased: bool) -> M:
    """mean k(x, x′) + mean k(z, z′) − 2 mean k(x, z)"""

    def mean(A: F64, B: F64) -> M:
        return total(total(k(A, B))) / (len(A) * len(B))

    def mean_within(A: F64) -> M:
        return off_diagonal_total(k(A)) / (len(A) * (len(A) - 1)) if unbiased else mean(A, A)

    return mean_within(X) + mean_within(Z) - 2 * mean(X, Z)


def mmd(kernel: Kernel, X: ArrayLike, Z: ArrayLike, *, unbiased: bool = False) -> float:
    """The squared maximum mean discrepancy between two samples.

        MMD² = ‖mean φ(x) − mean φ(z)‖² = mean k(x, x′) + mean k(z, z′) − 2 mean k(x, z)

    It stores no matrix. Where the terms cancel, it is computed again with more bits.

    Args:
        kernel: A positive semidefinite kernel, or one that needs only a constant trend.
        X: One sample, of shape (n, d).
        Z: The other, of shape (m, d).
        unbiased: Leave out the pairs of a point with itself. The result can then be negative.

    Returns:
        MMD², not its root.

    Raises:
        ValueError: A sample has no rows, or for the unbiased form only one.
        PrecisionError: It would keep under three digits, and n + m is over about 2,700.

    Example:
        With the linear kernel it is the squared distance between the means.

        >>> round(kmref.mmd(kmref.Linear(), [0.0, 2.0], [3.0, 5.0]), 4)
        9.0
    """
    kernel = require_definite(kernel, X, trend_degree=0)
    x, z = _samples(kernel, X, Z, unbiased)
    return _value(kernel, x, z, unbiased)


def mmd_test(
    kernel: Kernel,
    X: ArrayLike,
    Z: ArrayLike,
    *,
    rng: int | np.random.Generator,
    permutations: int = 999,
    unbiased: bool = False,
) -> PermutationTest:
    """Test whether two samples come from one distribution. A small p-value says that they do not.

        p = (1 + the random splits of the pooled points that reach the MMD²)/(1 + permutations)

    The test is valid only if the kernel was chosen without knowing which point is in which sample.

    Args:
        kernel: As for `mmd`.
        X: One sample, of shape (n, d).
        Z: The other, of shape (m, d).
        rng: A seed or a `numpy.random.Generator`.
        permutations: The number of random splits.
        unbiased: Use the unbiased MMD² as the statistic.

    Returns:
        A `PermutationTest`.

    Raises:
        PrecisionError: Many splits are within rounding of the statistic, and cannot soon be ranked.
        TooLargeError: The 16(n + m)² bytes would not fit in memory.

    Example:
        >>> x = np.linspace(0, 1, 20)
        >>> kmref.mmd_test(kmref.RBF(), x, x + 2, rng=0, permutations=99).p_value
        0.01
    """
    kernel = require_definite(kernel, X, trend_degree=0)
    draws = Permutations.of(permutations, rng)
    x, z = sorted(_samples(kernel, X, Z, unbiased), key=len)  # the shorter sums round less
    n, m = len(x), len(z)
    require_memory(16 * (n + m) ** 2, f"a test on {n + m:,} points", "test a subsample")
    # The rows of a centred K sum to 0, so its blocks for (x, x), (x, z), (z, z) sum to s, −s, s.
    # So MMD² is s times this weight.
    left_out = bool(unbiased)  # the pair of a point with itself
    weight = 1 / (n * (n - left_out)) + 2 / (n * m) + 1 / (m * (m - left_out))
    statistic, pairing = _value(kernel, x, z, unbiased), _labelled(kernel, x, z, unbiased)
    return draws.test(
        statistic, partial(shuffled_labels, kernel, pairing.Y, n, unbiased, weight), pairing
    )


def _value(kernel: Kernel, x: F64, z: F64, unbiased: bool) -> float:
    """MMD² in float64, or in balls if no bound on its error is small enough."""
    pairing, n, m = _labelled(kernel, x, z, unbiased), len(x), len(z)
    entries = EntryErrors.of(kernel, pairing.Y)

    def errors() -> Iterator[float]:
        yield 2 * (entries.on_diagonal[:n].mean() + entries.on_diagonal[n:].mean())
        if unbiased:  # by Cauchy–Schwarz
            yield (1 / (n - 1) + 1 / (m - 1)) * entries.norm(diagonal=False)

    return with_digits(
        "MMD²",
        float(squared_mmd(Float64Gram(entries.formula), x, z, unbiased)),
        errors(),
        is_zero=pairing.is_exactly_independent,
        in_balls=lambda: squared_mmd(BallGram(kernel), x, z, unbiased),
        cost=cost_of_gram(pairing.Y),
    )


def _labelled(kernel: Kernel, x: F64, z: F64, unbiased: bool) -> Pairing:
    """Up to a factor, MMD² is the HSIC of the pooled points and the label of their sample."""
    labels = np.repeat([[1.0], [0.0]], [len(x), len(z)], axis=0)
    return Pairing(Linear(), kernel, labels, np.vstack([x, z]), bool(unbiased))


def _samples(kernel: Kernel, X: ArrayLike, Z: ArrayLike, unbiased: bool) -> tuple[F64, F64]:
    x = validation.points(X)
    z = validation.points_like(Z, x.shape[1], validation.column_names(X))
    for name, points in (("X", x), ("Z", z)):
        require_rows(points, 1 + bool(unbiased), name, "the unbiased MMD" if unbiased else "MMD")
    balls.require_defined(kernel, kernel.accepted(x, X, "X"), kernel.accepted(z, Z, "Z"))
    return x, z
