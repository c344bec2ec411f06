"""How far the entries of a float64 Gram matrix may be from the true ones, centring included."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.gram import matrices
from kmref.gram.shifted import for_centering
from kmref.kernels import Constant, Kernel, tiles
from kmref.kernels.bounds import matrix_bound
from kmref.kernels.formula import Formula
from kmref.linalg.cancellation import SECONDS, cost_of_gram
from kmref.linalg.float64 import coarseness
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.caching import cached_property

# An entry, and the sums that it enters, may lose this many roundings of √(k(x, x) k(z, z)).
_ROUNDINGS = 64  # calibrated
_SUMS = 4  # an entry's own bound is at least 5 roundings, and its sums add a few times that


@dataclass(frozen=True, eq=False)
class EntryErrors:
    """The errors of the matrix of `formula` on X. That is `kernel`, or `for_centering`'s form."""

    kernel: Kernel
    formula: Formula
    X: F64

    @classmethod
    def of(cls, kernel: Kernel, X: F64) -> Self:
        return cls(kernel, for_centering(kernel, X, in_balls=cost_of_gram(X) <= SECONDS), X)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.formula, Constant)

    @cached_property
    def _diagonal(self) -> F64:
        return np.abs(tiles.pairs(self.formula, self.X, self.X))

    @property
    def trace(self) -> float:
        return float(self._diagonal.sum())

    @cached_property
    def on_diagonal(self) -> F64:
        """A bound for each k(x, x). That for k(x, z) is the geometric mean of two of them."""
        coarse = coarseness(self.kernel, self.X) if self.formula is self.kernel else 1
        return _ROUNDINGS * UNIT_ROUNDOFF * coarse * self._diagonal

    @property
    def rough_norm(self) -> float:
        """The Frobenius norm of those bounds."""
        return float(self.on_diagonal.sum())

    def norm(self, *, diagonal: bool) -> float:
        """The same from each entry's own bound, which is slow, and less for a narrow kernel."""
        if self.formula is not self.kernel:
            return self.rough_norm
        points, counts = np.unique(self.X, axis=0, return_counts=True)
        norms = []
        for rows in tiles.spans(len(points), max(2**18 // len(points), 1)):
            pairs = pair_counts(counts, rows, diagonal=diagonal)
            bounds = np.where(pairs, matrix_bound(self.kernel, points[rows], points), 0)
            norms.append(matrices.norm(np.sqrt(pairs) * bounds))
        return min(_SUMS * math.hypot(*norms), self.rough_norm)


def pair_counts(counts: Index, rows: slice = slice(None), *, diagonal: bool = False) -> F64:
    """How many entries of a Gram matrix there are for each two points that occur `counts` times."""
    pairs = np.outer(counts[rows], counts).astype(np.float64)
    if not diagonal:
        pairs[np.arange(len(pairs)), np.arange(len(counts))[rows]] -= counts[rows]
    return pairs


def product_error(norms: tuple[float, float], errors: tuple[float, float]) -> float:
    """The error of Σᵢⱼ AᵢⱼBᵢⱼ, by Cauchy–Schwarz, from the norms of A and B and of their errors."""
    return errors[0] * norms[1] + norms[0] * errors[1] + errors[0] * errors[1]
