"""What to do where the posterior variance, k(z, z) − k*ᵀA⁻¹k*, cancels. Nothing is ever clamped.

At a training point xⱼ there is a form with no subtraction: cov(xⱼ, z) = noiseⱼ·wⱼ(z), for the
weights w = A⁻¹k*. Any other variance with under three digits left is computed again in balls.
"""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import tiles
from kmref.methods.solution import Solution
from kmref.runtime.arrays import Index, Mask
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

_CANCELLED = 2.0**-10  # a variance under this share of k(z, z) has begun to lose digits
_BYTES_OF_A_BALL = 300
_ENTRIES_AT_ONCE = 2**21


def variance(solution: Solution[Any], Z: F64) -> F64:
    result, lost = np.zeros(len(Z)), np.ones(len(Z), dtype=bool)
    if solution.fast:
        for rows in tiles.spans(len(Z), max(_ENTRIES_AT_ONCE // len(solution.X), 1024)):
            with solution.blas_for(len(Z)):
                result[rows] = solution.fast.variance(Z[rows])
                lost[rows] = _mend(solution, Z[rows], result[rows])[2]
    return _repaired(solution, Z, result, lost)


def covariance(solution: Solution[Any], Z: F64) -> F64:
    """Where a variance is mended or repaired, so are its whole row and column."""
    m, remedy = len(Z), "use fewer points, or variance(Z)"
    each = 8 if solution.fast else _BYTES_OF_A_BALL
    require_memory(each * m * (2 * m + len(solution.X)), f"the covariance of {m:,} points", remedy)
    C, lost = np.zeros((m, m)), np.ones(m, dtype=bool)
    variances = np.zeros(m)
    if (fast := solution.fast) and solution.errors:
        with blas_for(max(m, len(solution.X))):
            C = fast.covariance(Z, Z)
        at, twins, lost = _mend(solution, Z, variances := C.diagonal().copy())
        if at.size:
            noise = _noise(solution)[twins]
            rows = noise[:, None] * solution.errors.weights(Z)[twins]
            for i in np.argsort(-noise):  # the less noise, the smaller the error
                C[at[i]] = C[:, at[i]] = rows[i]
    if solution.certified:
        redo = columns = np.flatnonzero(~_known_exactly(solution, Z))
        scale: F64 | None = None
    else:  # a covariance is at most the product of the two deviations
        deviations = np.sqrt(_repaired(solution, Z, variances, lost))
        redo, columns = np.flatnonzero(lost & (deviations > 0)), np.flatnonzero(deviations > 0)
        scale = np.outer(deviations[redo], deviations[columns])
    C[lost] = C[:, lost] = 0
    if redo.size:
        points = Z[redo]
        others = points if len(columns) == len(redo) else Z[columns]
        rows = solution.in_balls("a covariance", lambda p: p.covariance(points, others), scale)
        for i, row in zip(redo, rows, strict=True):
            C[i, columns] = C[columns, i] = row
    _require_nonnegative(solution, C.diagonal())
    return C


def _mend(solution: Solution[Any], Z: F64, variances: F64) -> tuple[Index, Index, Mask]:
    """Put noise·w into `variances` at the training points where that is the better form.

    It gives those rows of Z, their rows in X, and the other rows that have lost their digits.
    """
    assert solution.errors
    prior, lost = solution.errors.lengths(Z) ** 2, np.zeros(len(Z), dtype=bool)
    at = twins = (variances < _CANCELLED * prior).nonzero()[0]
    if at.size:
        twins = _rows_in_training(solution, Z[at])
        noise, rounding = _noise(solution)[twins], 2.0**-43 * prior[at]
        # It is better while w is near 1, where the variance is near the noise.
        near = (twins >= 0) & (noise < prior[at]) & (variances[at] + rounding > noise / 2)
        at, twins = at[near], twins[near]
        w = solution.errors.weights(Z[at])[twins, np.arange(len(at))]
        at, twins, w = at[w > 1 / 4], twins[w > 1 / 4], w[w > 1 / 4]
        variances[at] = _noise(solution)[twins] * w
    lost[solution.errors.lost_variances(Z, variances)] = True
    lost[at] = False
    return at, twins, lost


def _repaired(solution: Solution[Any], Z: F64, variances: F64, lost: Mask) -> F64:
    """The `variances`, with those that are `lost` computed again in balls."""
    if lost.any():
        variances[lost] = 0
        points = Z[redo := lost & ~_known_exactly(solution, Z)]
        variances[redo] = solution.by_rows(
            "a variance", lambda p, rows: p.variance(points[rows]), len(points)
        )
        _require_nonnegative(solution, variances)
    return variances


def _known_exactly(solution: Solution[Any], Z: F64) -> Mask:
    """Where f was seen without noise. Its variance is 0, which balls are slow to show."""
    twins = _rows_in_training(solution, Z)
    return np.asarray((twins >= 0) & (_noise(solution)[twins] == 0))


def _rows_in_training(solution: Solution[Any], Z: F64) -> Index:
    """The row of X that equals each row of Z, or −1. Of several, the one with the least noise."""
    X, rows = solution.X + 0.0, np.full(len(Z), -1)  # adding 0 turns −0 into 0
    if (maybe := np.flatnonzero(np.isin(Z[:, 0], X[:, 0]))).size:
        row_of = {X[j].tobytes(): j for j in np.argsort(-_noise(solution))}
        rows[maybe] = [row_of.get(z.tobytes(), -1) for z in Z[maybe] + 0.0]
    return rows


def _noise(solution: Solution[Any]) -> F64:
    return np.broadcast_to(solution.noise, len(solution.X))


def _require_nonnegative(solution: Solution[Any], variances: F64) -> None:
    if (variances < 0).any():
        cause = "a posterior variance is negative"
        raise ValueError(f"{solution.kernel} is not positive semidefinite: {cause}")
