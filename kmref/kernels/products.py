"""k(X, Z) @ v by tiles, so that the matrix is never stored."""

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import tiles
from kmref.kernels.formula import Formula
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_result
from kmref.runtime.progress import progress
from kmref.runtime.threads import parallel
from kmref.runtime.validation import all_finite

_ONE_PIECE = 2**16  # entries
_PENDING = 2**22  # numbers in partial products that wait to be added


def product(kernel: Formula, X: F64, Z: F64, v: F64) -> F64:
    """k(X, Z) @ v for validated points, and a vector or matrix v with one row for each of Z.

    If Z is X, one triangle is computed. The result does not depend on the number of threads.
    """
    require_result(len(X), v)
    with np.errstate(all="ignore"):
        small = len(X) * len(Z) <= _ONE_PIECE
        result = tiles.matrix(kernel, X, Z) @ v if small else _by_tiles(kernel, X, Z, v)
    if not all_finite(result):
        raise PrecisionError(f"a weighted sum of values of {kernel} overflows float64; rescale")
    return result


def _by_tiles(kernel: Formula, X: F64, Z: F64, v: F64) -> F64:
    kernel.require_columns(X.shape[1])

    @np.errstate(all="ignore")
    def terms(where: tiles.Tile) -> list[tuple[slice, F64]]:
        rows, columns = where
        K = tiles.block(kernel, X[rows], Z[columns], (X, Z))
        mirrored = [(columns, K.T @ v[rows])] if Z is X and rows != columns else []
        return [(rows, K @ v[columns]), *mirrored]

    result = np.zeros((len(X), *v.shape[1:]))
    layout = tiles.layout(len(X), len(Z), X.shape[1], symmetric=Z is X)
    per_tile = 2 * result[layout[0][0]].size + 1
    with progress("kernel product", len(layout)) as done:
        for batch in tiles.spans(len(layout), min(max(_PENDING // per_tile, 16), 1024)):
            for found in parallel(terms, layout[batch]):
                for rows, term in found:
                    result[rows] += term
            done(batch.stop)
    return result
