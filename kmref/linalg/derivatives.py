"""What the gradient of a likelihood needs of the vocabulary, in float64 and in balls."""

import numpy as np
from scipy.linalg.blas import dgemm, dger

from kmref.arithmetic import F64, Ball
from kmref.kernels import tiles
from kmref.kernels.formula import Formula
from kmref.kernels.gradients import ball_gradient, weighted_gradient
from kmref.linalg.matrices import Gram, N
from kmref.runtime.threads import parallel

_HEIGHT, _WIDTH = 64, 512  # of a tile; a formula holds many arrays of this size at once


def minus_outer(W: N, a: N) -> N:
    """W − aaᵀ for a symmetric W, which it may overwrite. For several columns a, the sum."""
    if isinstance(W, Ball):
        columns = Ball(a.entries.reshape(len(a), -1))
        return len(columns.T) * W - columns @ columns.T
    if a.ndim == 2:
        return np.asarray(dgemm(-1.0, a, a, a.shape[1], W.T, trans_b=1, overwrite_c=1)).T
    return np.asarray(dger(-1.0, a, a, a=W.T, overwrite_a=1)).T


def derivative_traces(k: Gram[N], X: F64, noise: N, W: N) -> N:
    """tr(W ∂A/∂log θ) for A = k(X) + diag(noise): for k's parameters, and then the noise."""
    if isinstance(W, Ball):
        parts: list[Ball] = [_in_balls(k.kernel, X, W, tile) for tile in _upper_tiles(len(X))]
        by_noise = (noise.entries * W.entries.diagonal()).sum()
        return Ball([*np.sum([part.entries for part in parts], axis=0), by_noise])

    @np.errstate(all="ignore")
    def share(tile: tiles.Tile) -> F64:
        return weighted_gradient(k.kernel, X[tile[0]], X[tile[1]], W[tile] * _counts(tile))

    by_kernel = np.add.reduce(parallel(share, _upper_tiles(len(X))))
    return np.append(by_kernel, (noise * W.diagonal()).sum())


def _upper_tiles(n: int) -> list[tiles.Tile]:
    """Flat tiles that start on the diagonal, so that little of the lower triangle is computed."""
    return [
        (rows, slice(rows.start + piece.start, rows.start + piece.stop))
        for rows in tiles.spans(n, _HEIGHT)
        for piece in tiles.spans(n - rows.start, _WIDTH)
    ]


def _counts(tile: tiles.Tile) -> F64:
    """How many entries of a symmetric matrix each column of the tile stands for."""
    rows, columns = tile
    return np.where(np.arange(columns.start, columns.stop) < rows.stop, 1.0, 2.0)


def _in_balls(kernel: Formula, X: F64, W: Ball, tile: tiles.Tile) -> Ball:
    weights = W[tile] * Ball.exact(_counts(tile))
    slopes = ball_gradient(kernel, Ball.exact(X[tile[0], None]), Ball.exact(X[None, tile[1]]))
    return Ball([(weights * slope).entries.sum() for slope in slopes])
