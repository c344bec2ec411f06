"""What each arithmetic must supply: kernel matrices, and a factor that solves with them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.nudged import Nudged
from kmref.arithmetic.number import Deferred
from kmref.kernels.formula import Formula

M = TypeVar("M", F64, Ball, Nudged)
N = TypeVar("N", F64, Ball)  # for a text that needs more than the vocabulary, and has no allowance


class Gram(ABC, Generic[M]):
    """A kernel in one arithmetic, as a method's text receives it.

    `k(X, Z)` is its matrix of shape (n, m), `k(X)` is `k(X, X)`, and `k.diag(X)` is the diagonal.
    A text needs no more. The other methods are what a new arithmetic must supply.

    Example:
        >>> def smoothed(k, X, y):
        ...     return k(X) @ y / k.diag(X)
        >>> X, y = np.array([[1.0], [2.0]]), np.array([1.0, 1.0])
        >>> kmref.linalg.float64_values(smoothed, [kmref.Linear(), X, y])
        {'': array([3. , 1.5])}
    """

    def __init__(self, kernel: Formula) -> None:
        self.kernel = kernel

    def __call__(self, X: F64 | M, Z: F64 | M | None = None) -> KernelMatrix[M]:
        left = _points(X)
        return KernelMatrix(self, left, left if Z is None or Z is X else _points(Z))

    def diag(self, X: F64 | M) -> M:
        """k(x, x) for each row of X, of shape (n,)."""
        return self.diagonal(_points(X))

    @abstractmethod
    def array(self, values: F64 | float) -> M:
        """Given numbers, in this arithmetic."""

    @abstractmethod
    def entries(self, X: F64, Z: F64) -> M:
        """k(X, Z) as a new array. It is symmetric if Z is X."""

    @abstractmethod
    def diagonal(self, X: F64) -> M:
        """`diag`, for points that are a plain array."""

    @abstractmethod
    def factor(self, X: F64, shift: M) -> Factor[M]:
        """The factor of k(X) + diag(shift)."""

    def times(self, X: F64, Z: F64, v: M) -> M:
        """k(X, Z) @ v"""
        return self.entries(X, Z) @ v


def _points(X: F64 | Ball | Nudged) -> F64:
    return X if isinstance(X, np.ndarray) else X.given()


@dataclass(frozen=True, eq=False)
class KernelMatrix(Deferred, Generic[M]):
    """k(X, Z), computed once its use is known, so that a product never stores it."""

    k: Gram[M]
    X: F64
    Z: F64

    def computed(self) -> M:
        return self.k.entries(self.X, self.Z)

    @property
    def T(self) -> Self:
        return type(self)(self.k, self.Z, self.X)

    def __matmul__(self, v: Matrix[M]) -> M:
        return self.k.times(self.X, self.Z, computed(v))

    @overload
    def __add__(self, other: Diagonal[M]) -> Shifted[M]: ...
    @overload
    def __add__(self, other: Matrix[M]) -> M: ...
    def __add__(self, other: Diagonal[M] | Matrix[M]) -> Shifted[M] | M:
        if isinstance(other, Diagonal):
            return Shifted(self, other.entries)
        return self.computed() + computed(other)

    def __sub__(self, other: Matrix[M]) -> M:
        return self.computed() - computed(other)

    def __mul__(self, other: Matrix[M]) -> M:
        return self.computed() * computed(other)

    def __truediv__(self, other: Matrix[M]) -> M:
        return self.computed() / computed(other)

    def __radd__(self, other: M | int) -> M:
        return other + self.computed()

    def __rsub__(self, other: M | int) -> M:
        return other - self.computed()

    def __rmul__(self, other: M | int) -> M:
        return other * self.computed()

    def __rmatmul__(self, other: M) -> M:
        return other @ self.computed()


Matrix: TypeAlias = KernelMatrix[M] | M


def computed(matrix: Matrix[M]) -> M:
    return matrix.computed() if isinstance(matrix, KernelMatrix) else matrix


def raw(values: F64 | Ball) -> NDArray[Any]:
    """The array of entries, to write into."""
    return values.entries if isinstance(values, Ball) else values


def is_same(B: Matrix[M], C: Matrix[M]) -> bool:
    """Whether these are one matrix, as far as that shows without computing them."""
    if isinstance(B, KernelMatrix) and isinstance(C, KernelMatrix):
        return B.k is C.k and B.X is C.X and B.Z is C.Z
    return B is C


@dataclass(frozen=True, eq=False)
class Diagonal(Deferred, Generic[M]):
    """λI, or diag(λ) if there is one λ for each row."""

    entries: M

    def __radd__(self, matrix: M) -> Shifted[M]:
        return Shifted(matrix, self.entries)


class _Identity(Deferred):
    def __rmul__(self, entries: M) -> Diagonal[M]:
        return Diagonal(entries)


I = _Identity()  # noqa: E741


@dataclass(frozen=True, eq=False)
class Shifted(Generic[M]):
    """matrix + diag(shift), on its way to `cholesky`."""

    matrix: Matrix[M]
    shift: M


class Factor(ABC, Generic[M]):
    """A symmetric positive definite matrix A, ready to solve with. `cholesky` makes one.

    Each B or C is a matrix with a row for each row of A. `solve` also takes a vector.

    Example:
        >>> A = kmref.linalg.cholesky(np.diag([4.0, 25.0]))
        >>> A.solve(np.array([4.0, 50.0])), A.quadratic_diagonal(np.eye(2))
        (array([1., 2.]), array([0.25, 0.04]))
    """

    @abstractmethod
    def solve(self, B: Matrix[M]) -> M:
        """A⁻¹B"""

    @abstractmethod
    def log_determinant(self) -> M:
        """log det A"""

    @abstractmethod
    def inverse(self) -> M:
        """A⁻¹"""

    def whiten(self, B: Matrix[M]) -> M:
        """L⁻¹B, where A = LLᵀ. Not every solver has such an L."""
        raise NotImplementedError

    def back_solve(self, B: M) -> M:
        """L⁻ᵀB"""
        raise NotImplementedError

    def quadratic_form(self, B: Matrix[M], C: Matrix[M]) -> M:
        """BᵀA⁻¹C"""
        left = computed(B)
        return self.solve(left).T @ (left if is_same(B, C) else computed(C))

    def quadratic_diagonal(self, B: Matrix[M]) -> M:
        """The diagonal of BᵀA⁻¹B."""
        columns = computed(B)
        terms = (columns * self.solve(columns)).T
        return np.asarray(terms.sum(axis=-1)) if isinstance(terms, np.ndarray) else terms.total()
