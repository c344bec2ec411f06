"""The Hilbert–Schmidt independence criterion: the size of a cross-covariance in feature space."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import Ball
from kmref.gram import matrices
from kmref.gram.centering import centered, u_centered
from kmref.gram.entry_errors import EntryErrors, product_error
from kmref.gram.shuffles import shuffled_rows
from kmref.kernels import Kernel, balls
from kmref.kernels.definiteness import require_definite
from kmref.linalg import Gram, M, dot, total
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import cost_of_gram, with_digits
from kmref.linalg.float64 import Float64Gram
from kmref.methods.pairing import Pairing, require_rows
from kmref.methods.permutation import Permutations, PermutationTest
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory


def centered_gram(k: Gram[M], X: F64, unbiased: bool) -> M:
    """HKH, or for the unbiased form the U-centred K, which ignores each k(x, x)."""
    return u_centered(k(X)) if unbiased else centered(k(X))


def criterion(A: M, B: M, unbiased: bool) -> M:
    """Σᵢⱼ AᵢⱼBᵢⱼ/n² = tr(KHLH)/n², for the two centred matrices."""
    return total(dot(A, B)) / _divisor(len(A), unbiased)


def _divisor(n: int, unbiased: bool) -> int:
    return n * (n - 3) if unbiased else n * n


def hsic(
    kernel_x: Kernel, kernel_y: Kernel, X: ArrayLike, Y: ArrayLike, *, unbiased: bool = False
) -> float:
    """The Hilbert–Schmidt independence criterion of paired samples.

        HSIC = tr(KHLH)/n²,  for K = kernel_x(X), L = kernel_y(Y) and H = I − 11ᵀ/n

    Where the terms cancel, it is computed again with more bits.

    Args:
        kernel_x: A positive semidefinite kernel on X, or one that needs only a constant trend.
        kernel_y: The same, on Y.
        X: Of shape (n, d).
        Y: Of shape (n, e). Row i is paired with row i of X.
        unbiased: Average over distinct rows only. The result can then be negative.

    Returns:
        The squared Hilbert–Schmidt norm of the cross-covariance in feature space.

    Raises:
        ValueError: X and Y differ in length, or the unbiased form has under 4 rows.
        PrecisionError: It would keep under three digits, and n is over about 1,100.
        TooLargeError: The 24n² bytes would not fit in memory.

    Example:
        With linear kernels on a line it is the square of the covariance.

        >>> round(kmref.hsic(kmref.Linear(), kmref.Linear(), [-1.0, 1.0], [-3.0, 3.0]), 4)
        9.0
    """
    return _value(_paired(kernel_x, kernel_y, X, Y, unbiased))


def hsic_test(
    kernel_x: Kernel,
    kernel_y: Kernel,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    rng: int | np.random.Generator,
    permutations: int = 999,
    unbiased: bool = False,
) -> PermutationTest:
    """Test whether paired samples are independent. A small p-value says that they are not.

        p = (1 + the shuffles of the rows of Y that reach the HSIC)/(1 + permutations)

    The test is valid only if the kernels were chosen without knowing the pairing.

    Args:
        kernel_x: As for `hsic`.
        kernel_y: As for `hsic`.
        X: Of shape (n, d).
        Y: Of shape (n, e). Row i is paired with row i of X.
        rng: A seed or a `numpy.random.Generator`.
        permutations: The number of shuffles.
        unbiased: Use the unbiased HSIC as the statistic.

    Returns:
        A `PermutationTest`.

    Raises:
        PrecisionError: Many shuffles are within rounding of the statistic, and cannot soon be
            ranked. It also refuses what `hsic` does.

    Example:
        x and x² are uncorrelated here, but not independent.

        >>> k, x = kmref.RBF(0.5), np.linspace(-1, 1, 40)
        >>> kmref.hsic_test(k, k, x, x**2, rng=0, permutations=99).p_value
        0.01
    """
    draws = Permutations.of(permutations, rng)
    pairing = _paired(kernel_x, kernel_y, X, Y, unbiased)
    statistic, weight = _value(pairing), 1 / _divisor(len(pairing.X), unbiased)
    return draws.test(statistic, partial(shuffled_rows, *pairing.sides, unbiased, weight), pairing)


def _value(pairing: Pairing) -> float:
    """HSIC in float64, or in balls if no bound on its error is small enough."""
    n, unbiased = len(pairing.X), pairing.unbiased
    left, right = (EntryErrors.of(k, X) for k, X in pairing.sides)
    if left.is_constant or right.is_constant:
        return 0.0
    if not 1e-280 < left.trace * right.trace < 1e300 / n:
        raise PrecisionError("products of the two kernels' values leave float64's range; rescale")
    A, B = (centered_gram(Float64Gram(side.formula), side.X, unbiased) for side in (left, right))

    def errors(norms: tuple[float, float]) -> Iterator[float]:
        yield product_error(norms, (left.rough_norm, right.rough_norm)) / _divisor(n, unbiased)
        if unbiased:
            sharp = left.norm(diagonal=False), right.norm(diagonal=False)
            yield product_error(norms, sharp) / _divisor(n, unbiased)

    def in_balls() -> Ball:
        K, L = (centered_gram(BallGram(k), X, unbiased) for k, X in pairing.sides)
        return criterion(K, L, unbiased)

    return with_digits(
        "HSIC",
        float(criterion(A, B, unbiased)),
        errors((matrices.norm(A), matrices.norm(B))),
        is_zero=pairing.is_exactly_independent,
        in_balls=in_balls,
        cost=3 * (cost_of_gram(pairing.X) + cost_of_gram(pairing.Y)),
    )


def _paired(
    kernel_x: Kernel, kernel_y: Kernel, X: ArrayLike, Y: ArrayLike, unbiased: bool
) -> Pairing:
    x, y = validation.points(X), validation.points(Y, "Y")
    if len(x) != len(y):
        raise ValueError(f"Y has {len(y)} rows but X has {len(x)}; HSIC needs paired rows")
    require_rows(x, 4 if unbiased else 1, "X", "the unbiased HSIC" if unbiased else "HSIC")
    kernel_x = require_definite(kernel_x, X, "kernel_x", trend_degree=0)
    kernel_y = require_definite(kernel_y, Y, "kernel_y", trend_degree=0)
    kernel_x.accepted(x, X, "X")
    kernel_y.accepted(y, Y, "Y")
    balls.require_defined_at(kernel_y, y, "Y")
    require_memory(24 * len(x) ** 2, f"HSIC of {len(x):,} pairs", "use a subsample")
    return Pairing(kernel_x, kernel_y, x, y, bool(unbiased))
