"""Proved enclosures of the eigenvalues of kernel PCA.

LAPACK proposes eigenpairs (θ, V) of A = HKH, and balls bound the residual R = AV − V diag(θ).

- Kahan's theorem puts the i-th eigenvalue within ‖R‖/σmin(V) of the i-th θ, repeats included.
- Where that isolates an eigenvalue, the Kato–Temple inequality narrows it to residual²/gap around
  the Rayleigh quotient.
"""

from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.methods.pca import component_count
from kmref.methods.training import training
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_BYTES_PER_ENTRY = 400
_BATCH = 96
_NEGLIGIBLE = arb(2) ** -1200


class Enclosures(NamedTuple):
    """lower[i] ≤ the i-th largest eigenvalue ≤ upper[i]"""

    lower: F64
    upper: F64


def pca_eigenvalues(kernel: Kernel, X: ArrayLike, components: int) -> Enclosures:
    """Intervals that are proved to hold the leading eigenvalues of HKH, however much cancels."""
    points = training(kernel, X).X
    n, count = len(points), component_count(components, len(points))
    require_memory(_BYTES_PER_ENTRY * n * n, f"certifying {n:,} points", "use kmref.fit_pca")
    balls.require_defined(kernel, points, points)
    A, size = _centered(kernel, points)
    with working_precision(balls.PRECISIONS[0]):
        found = _enclosures(Ball(A.entries / size), count) * Ball(size)
        lower = np.nextafter(found.map(arb.lower).midpoint(), -np.inf)
        upper = np.nextafter(found.map(arb.upper).midpoint(), np.inf)
    balls.require_in_range(kernel, upper)
    return Enclosures(lower, upper)


def _centered(kernel: Kernel, X: F64) -> tuple[Ball, arb]:
    """HKH with 80 good bits, and a bound on its entries."""
    n = len(X)
    for bits in balls.PRECISIONS:
        with working_precision(bits):
            rows = [balls.block(kernel, X[part], X).entries for part in tiles.spans(n, _BATCH)]
            K = Ball(np.vstack(rows))
            shift = K.total() / n - K.total().total() / (2 * n * n)
            A = K - shift[:, None] - shift[None]
            if all(entry.is_finite() for entry in A.entries.flat):
                size = max(max(entry.abs_upper() for entry in A.entries.flat), _NEGLIGIBLE)
                radius = max(entry.rad() for entry in A.entries.flat)
                if radius <= _NEGLIGIBLE or radius * 2**80 <= size:
                    return A, size
    raise PrecisionError(f"{kernel} has no finite value on some pair of rows of X")


def _enclosures(A: Ball, count: int) -> Ball:
    n, matrix = len(A.entries), A.to_matrix()
    theta, vectors = np.linalg.eigh(A.midpoint())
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
    reach = (residual.upper() / (1 - skew.upper().sqrt())).upper().sqrt().upper()
    if not reach.is_finite():
        raise PrecisionError("LAPACK's eigenvectors are not independent, so they prove nothing")
    wide = [arb(value, reach) for value in values.entries]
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
    reach = _squares(image - v * Ball(quotient)) / _squares(v) / min(gap.lower() for gap in gaps)
    narrow: arb = quotient + arb(0, reach.abs_upper())
    return narrow if narrow.rad() < wide[i].rad() else wide[i]
