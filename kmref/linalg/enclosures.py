"""Proved enclosures of the eigenvalues of a symmetric matrix A.

LAPACK proposes eigenpairs (θ, V) of A, and balls bound the residual R = AV − V diag(θ).

- Kahan's theorem puts the i-th eigenvalue within ‖R‖/σmin(V) of the i-th θ, repeats included.
- Where that isolates an eigenvalue, the Kato–Temple inequality narrows it to residual²/gap around
  the Rayleigh quotient.
"""

import numpy as np
from flint import arb

from kmref.arithmetic import Ball
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import tiles
from kmref.linalg.eigenpairs import eigendecomposition
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

_BATCH = 96
_NEGLIGIBLE = arb(2) ** -1200


def enclosed_eigenvalues(A: Ball, count: int) -> Ball:
    """The `count` largest, falling. They are NaN unless the entries of A have 80 good bits."""
    if all(entry.is_finite() for entry in A.entries.flat):
        size = max(max(entry.abs_upper() for entry in A.entries.flat), _NEGLIGIBLE)
        radius = max(entry.rad() for entry in A.entries.flat)
        if radius <= _NEGLIGIBLE or radius * 2**80 <= size:
            with working_precision(PRECISIONS[0]):
                return _enclosures(Ball(A.entries / size), count) * Ball(size)
    return Ball.exact(np.full(count, np.nan))


def _enclosures(A: Ball, count: int) -> Ball:
    n, matrix = len(A.entries), A.to_matrix()
    theta, vectors = eigendecomposition(A.midpoint())
    values, Vt = Ball.exact(theta[::-1]), Ball.exact(vectors.T[::-1])
    V, residual, skew = Vt.T.to_matrix(), arb(0), arb(0)
    leading: list[tuple[Ball, Ball]] = []
    with progress("certified eigenvalues", n) as done:
        for part in tiles.spans(n, _BATCH):
            rows = Vt[part].to_matrix()
            images = Ball.from_matrix(rows * matrix)
            residual += _squares(images - Vt[part] * values[part, None])
            skew += _squares(Ball.from_matrix(rows * V) - Ball.exact(np.eye(n)[part]))
            leading += [(Vt[i], images[i - part.start]) for i in range(n)[part] if i < count]
            done(part.stop)
    radius = (residual.upper() / (1 - skew.upper().sqrt())).upper().sqrt().upper()
    if not radius.is_finite():
        raise PrecisionError("LAPACK's eigenvectors are not independent, so they prove nothing")
    wide = [arb(value, radius) for value in values.entries]
    return Ball([_narrowed(wide, i, *pair) for i, pair in enumerate(leading)])


def _squares(values: Ball) -> arb:
    """The sum of the squares of the entries."""
    total: arb = np.sum(values.entries * values.entries)
    return total


def _narrowed(wide: list[arb], i: int, v: Ball, image: Ball) -> arb:
    quotient = (v * image).entries.sum() / _squares(v)
    gaps = [
        quotient - other if j > i else other - quotient
        for j, other in enumerate(wide)
        if abs(j - i) == 1
    ]
    if not gaps or not all(gap > 0 for gap in gaps):
        return wide[i]
    radius = _squares(image - v * Ball(quotient)) / _squares(v) / min(gap.lower() for gap in gaps)
    narrow: arb = quotient + arb(0, radius.abs_upper())
    return narrow if narrow.rad() < wide[i].rad() else wide[i]
