"""Derivatives of a kernel and of the marginal likelihood, by the logarithm of each parameter."""

import math

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.gradients import gradient_block, weighted_gradient
from kmref.kernels.kernel import require_kernel
from kmref.methods.gp import GPFit
from kmref.runtime import validation
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

NOISE = "noise_variance"
_TILE = 2**15  # entries; a formula holds many arrays of this size at once


def likelihood_gradient(fit: GPFit) -> dict[str, float]:
    """∂ log p(y)/∂log θ = ½ tr((aaᵀ − A⁻¹) ∂A/∂log θ), for `kernel.parameters` and the noise.

    For per-point noise, the last entry is the derivative by the log of a common factor.
    """
    if not isinstance(fit, GPFit):
        raise TypeError(f"fit must come from kmref.fit_gp, not be {fit!r:.60}")
    names, X, a, n = hyperparameter_names(fit.kernel), fit.X, fit.coef, len(fit.X)
    require_memory(8 * n * n, f"the inverse of a {n:,} × {n:,} matrix", "use fewer points")
    inverse = fit.uncertainty.A.inverse()

    @np.errstate(all="ignore")
    def share(tile: tiles.Tile) -> F64:
        rows, columns = tile
        W = a[rows, None] * a[columns] - inverse[rows, columns]
        if rows.start == columns.start:  # each pair counts once for two, and the diagonal by half
            square, steps = W[:, : len(W)], np.arange(len(W))
            square[np.tri(len(W), k=-1, dtype=bool)] = 0
            square[steps, steps] /= 2
        return weighted_gradient(fit.kernel, X[rows], X[columns], W)

    with np.errstate(all="ignore"):
        by_noise = (fit.noise_variance * a * a - fit.noise_variance * inverse.diagonal()).sum() / 2
        gradient = [*np.add.reduce(parallel(share, _upper_tiles(n))).tolist(), float(by_noise)]
    if not all(map(math.isfinite, gradient)):
        raise PrecisionError("the likelihood gradient overflows float64; rescale y or the kernel")
    return dict(zip(names, gradient, strict=True))


def kernel_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """G[p, i, j] = ∂k(xᵢ, zⱼ)/∂log θₚ, with θ in the order of `kernel.parameters`."""
    left, right = validation.point_pair(X, Z)
    require_kernel(kernel).require_columns(left.shape[1])
    shape = len(kernel.parameters), len(left), len(right)
    remedy = "kmref.likelihood_gradient never stores it"
    require_memory(8 * shape[0] * shape[1] * shape[2], f"an array of shape {shape}", remedy)
    G = np.empty(shape)

    def fill(tile: tiles.Tile) -> None:
        rows, columns = tile
        for p, block in enumerate(gradient_block(kernel, left[rows], right[columns])):
            tiles.place(block, G[p], rows.start, columns.start, right is left)

    if G.size:
        parallel(fill, tiles.layout(*shape[1:], left.shape[1], symmetric=right is left))
    return G


def hyperparameter_names(kernel: Kernel) -> list[str]:
    if NOISE in (names := list(kernel.parameters)):
        raise ValueError(f"the kernel has a parameter named {NOISE}; give it another name")
    return [*names, NOISE]


def _upper_tiles(n: int) -> list[tiles.Tile]:
    """Flat tiles that start on the diagonal, so that little of the lower triangle is computed."""
    found = []
    for rows in tiles.spans(n, 64):
        pieces = tiles.spans(n - rows.start, _TILE // 64)
        found += [(rows, slice(rows.start + s.start, rows.start + s.stop)) for s in pieces]
    return found
