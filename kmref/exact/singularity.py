"""Proofs that K + diag(noise) is singular. No precision could show it, as a ball is never 0."""

import functools

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.methods.training import repeated_rows
from kmref.runtime.errors import PrecisionError
from kmref.runtime.errors import SingularError as SingularError


def evident_singularity(kernel: Kernel, X: F64, noise: F64 | float, terms: int) -> str | None:
    """Why the rows that have no noise are linearly dependent, if it shows without solving.

    Each of a trend's `terms` is one more feature.
    """
    if pair := repeated_rows(X, noise):
        return f"rows {pair[0]} and {pair[1]} of X are equal"
    rows = np.flatnonzero(np.broadcast_to(noise, len(X)) == 0)
    if not rows.size or not kernel.is_known_psd:
        return None
    if len(rows) > (most := kernel.feature_dimension(X.shape[1]) + terms):
        model = f"{kernel} with its trend" if terms else kernel
        return f"{model} has rank at most {most:.0f}, below the {len(rows)} points without noise"
    if terms > 1:  # a slope tells equal features apart
        return None
    if pair := _equal_features(kernel, X[rows]):
        return f"{kernel} cannot tell row {rows[pair[0]]} of X from row {rows[pair[1]]}"
    return None


def _equal_features(kernel: Kernel, X: F64) -> tuple[int, int] | None:
    """Two points at distance exactly 0 in feature space, such as two a whole period apart."""
    try:
        K = tiles.matrix(kernel, X, X)
    except PrecisionError:  # the values overflow float64, which is no obstacle to balls
        return None
    first = np.argmax(K.diagonal()[:, None] == K, axis=1)
    later = np.flatnonzero(first < np.arange(len(X)))
    x, z = X[first[later]], X[later]
    with working_precision(PRECISIONS[3]):
        k = functools.partial(balls.pairs, kernel)
        gaps = (k(x, x) - 2 * k(x, z) + k(z, z)).entries
    found = [int(row) for row, gap in zip(later, gaps, strict=True) if gap.is_zero()]
    return (int(first[found[0]]), found[0]) if found else None
