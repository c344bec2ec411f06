"""The functions of the vocabulary. Each takes any arithmetic, and answers in the same one."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from flint import arb
from scipy import special

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.nudged import Nudged
from kmref.linalg.balls import BallFactor
from kmref.linalg.float64 import Cholesky
from kmref.linalg.matrices import Factor, KernelMatrix, M, Matrix, Shifted, computed
from kmref.linalg.nudged import NudgedFactor

_STORED_ROWS = 256


def cholesky(A: Shifted[M] | Matrix[M]) -> Factor[M]:
    """Factor a symmetric positive definite matrix, to solve with it.

    Args:
        A: Of shape (n, n): an array, `k(X)`, or either of them `+ ridge * I`.

    Raises:
        PrecisionError: In float64, a solution would keep under three digits.

    Example:
        >>> kmref.linalg.cholesky(np.eye(2) + 3.0 * kmref.linalg.I).solve(np.array([4.0, 8.0]))
        array([1., 2.])
    """
    K = A.matrix if isinstance(A, Shifted) else A
    if isinstance(K, KernelMatrix) and K.Z is K.X:
        return K.k.factor(K.X, A.shift if isinstance(A, Shifted) else K.k.array(0.0))
    dense = computed(K)
    shift = A.shift if isinstance(A, Shifted) else 0 * dense[0, 0]
    if isinstance(dense, Ball):
        return BallFactor.of(Ball(dense.entries.copy()), shift, arb(0))
    if isinstance(dense, Nudged):
        return NudgedFactor.of(dense, shift)
    return Cholesky.of(np.array(dense, order="C"), shift)


def total(v: Matrix[M]) -> M:
    """Sum `v` over its last axis: a vector, or each row of a matrix.

    Example:
        >>> kmref.linalg.total(np.array([[1.0, 2.0], [3.0, 4.0]]))
        array([3., 7.])
    """
    if isinstance(v, KernelMatrix):
        return v @ v.k.array(np.ones(len(v.Z)))
    return np.asarray(v.sum(axis=-1)) if isinstance(v, np.ndarray) else v.total()


def dot(u: M, v: M) -> M:
    """uᵀv for two vectors `u` and `v`, and for each pair of columns of two matrices.

    Example:
        >>> kmref.linalg.dot(np.array([1.0, 2.0]), np.array([3.0, 4.0]))
        array(11.)
    """
    return total((u * v).T)


def diagonal(A: Matrix[M]) -> M:
    """The entries A[i, i], of shape (n,).

    Example:
        >>> kmref.linalg.diagonal(np.array([[1.0, 2.0], [3.0, 4.0]]))
        array([1., 4.])
    """
    dense = computed(A)
    return dense[np.arange(len(dense)), np.arange(len(dense))]


def with_diagonal(A: Matrix[M], entries: M | int) -> M:
    """`A` with these `entries` on its diagonal: one for each row, or an integer. It overwrites A.

    Example:
        >>> kmref.linalg.with_diagonal(np.ones((2, 2)), 0)
        array([[0., 1.], [1., 0.]])
    """
    dense = computed(A)
    new = 0 * diagonal(dense) ** 0 + entries if isinstance(entries, int) else entries
    if isinstance(dense, Ball):
        np.fill_diagonal(dense.entries, new.entries)
    elif isinstance(dense, Nudged):
        np.fill_diagonal(dense.value, new.value)
    else:
        np.fill_diagonal(dense, new)
    return dense


def off_diagonal_total(K: KernelMatrix[M]) -> M:
    """The sum of `K` = `k(X)` without its diagonal. Subtracting the trace could leave no digit.

    Example:
        >>> def pairs(k, X):
        ...     return kmref.linalg.off_diagonal_total(k(X))
        >>> kmref.linalg.true_values(pairs, [kmref.Linear(), np.array([[1e-20], [1e20]])])
        {'': np.float64(2.0)}
    """
    if (n := len(K.X)) <= _STORED_ROWS:
        return total(total(with_diagonal(K, 0)))
    k, top, rest = K.k, K.X[: n // 2], K.X[n // 2 :]
    return off_diagonal_total(k(top)) + off_diagonal_total(k(rest)) + 2 * total(total(k(top, rest)))


def _entrywise(x: Matrix[M], fast: Callable[[F64], F64], ball: Callable[[arb], arb]) -> M:
    dense = computed(x)
    if isinstance(dense, Ball):
        return dense.map(ball)
    if isinstance(dense, Nudged):
        return dense.nudges.rounded(fast(dense.value), 2)
    return fast(dense)


def exp(x: Matrix[M]) -> M:
    """eˣ of each entry of `x`.

    Example:
        >>> kmref.linalg.exp(np.array([0.0, 1.0]))
        array([1.    , 2.7183])
    """
    return _entrywise(x, np.exp, arb.exp)


def log(x: Matrix[M]) -> M:
    """The natural logarithm of each entry of `x`.

    Example:
        >>> kmref.linalg.log(np.array([2.0]))
        array([0.6931])
    """
    return _entrywise(x, np.log, arb.log)


def sqrt(x: Matrix[M]) -> M:
    """The square root of each entry of `x`.

    Example:
        >>> kmref.linalg.sqrt(np.array([4.0, 9.0]))
        array([2., 3.])
    """
    return _entrywise(x, np.sqrt, _root)


def _root(x: arb) -> arb:
    if x < 0:
        raise ValueError("a square is negative, so the kernel is not positive semidefinite")
    return x.nonnegative_part().sqrt() if x.is_finite() else x  # around a true 0, it dips below


def logistic(x: M) -> M:
    """1/(1 + e⁻ˣ) of each entry."""
    return _entrywise(x, special.expit, lambda t: 1 / (1 + (-t).exp()))


def log_logistic(x: M) -> M:
    """−log(1 + e⁻ˣ) of each entry, with its digits in both tails."""
    return _entrywise(x, special.log_expit, lambda t: -(-t).exp().log1p())


def pi(like: M) -> M:
    """π, in the arithmetic of `like`.

    Example:
        >>> kmref.linalg.pi(np.zeros(3))
        array(3.1416)
    """
    return _entrywise(like**0, lambda _: np.asarray(np.pi), lambda _: arb.pi())


def normal_quantile(level: M) -> M:
    """The c at which a standard normal variable lies within ±c with the probability `level`."""
    return _entrywise(
        level, lambda p: math.sqrt(2) * special.erfinv(p), lambda p: arb(2).sqrt() * p.erfinv()
    )
