"""Derivatives of a kernel and of the marginal likelihood, by the logarithm of each parameter."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.gradients import gradient_block
from kmref.kernels.kernel import require_kernel
from kmref.linalg.derivatives import derivative_traces, minus_outer
from kmref.linalg.matrices import N
from kmref.methods.accuracy import TOLERANCE
from kmref.methods.gp import GPFit, Posterior
from kmref.methods.kriging import Kriging
from kmref.methods.solution import Solution
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

NOISE = "noise_variance"
_SOLVES = 30  # a gradient in balls costs as much as so many solves
_FEW = 100  # up to so many points that is quick, even without noise
_NEGLIGIBLE = 1e-12  # a smaller derivative gets as many decimals as this one, since it may be 0
_SHARP = 1e-7  # a gradient with a larger relative error is worth some seconds in balls


def gradient(p: Posterior[N] | Kriging[N]) -> N:
    """∂ log p(y)/∂log θ = ½ tr((aaᵀ − A⁻¹) ∂A/∂log θ), summed over the columns of y.

    With a trend, A⁻¹ is the upper left block of the inverse of the bordered matrix.
    """
    return derivative_traces(p.k, p.X, p.noise, minus_outer(p.A.inverse(), p.a)) / -2


def _shuffled_gradient(p: Posterior[F64]) -> F64:
    """Sorted points give long runs of terms of one sign, whose sums are huge and round coarsely."""
    order = np.random.default_rng(0).permutation(len(p.X))
    W = minus_outer(p.A.inverse(), p.a)
    for row in W:
        row[:] = row[order]
    for column in W.T:
        column[:] = column[order]
    return derivative_traces(p.k, p.X[order], np.broadcast_to(p.noise, len(W))[order], W) / -2


def likelihood_gradient(fit: GPFit) -> dict[str, float]:
    """The derivatives of a GP's log marginal likelihood, by the logarithm of each parameter.

        ∂ log p(y)/∂log θ = ½ tr((aaᵀ − A⁻¹) ∂A/∂log θ),  for A = K + diag(noise) and a = A⁻¹y

    Args:
        fit: A `GPFit`. With a trend, the likelihood is the restricted one.

    Returns:
        A derivative for each name in `fit.kernel.parameters`, and last for "noise_variance". If
        each point has its own noise, that one is by the logarithm of a common factor.

    Raises:
        PrecisionError: Its two terms cancel in float64, and there are too many points to use more
            bits: over about 300, or 100 without noise.

    Example:
        Here A = 2 and a = 2, and the scale and the noise are each 1 of A: ½(4 − ½) = 1.75.

        >>> fit = kmref.fit_gp(1.0 * kmref.Linear(), [1.0], [4.0], noise_variance=1.0)
        >>> {name: round(slope, 4) for name, slope in kmref.likelihood_gradient(fit).items()}
        {'scale': 1.75, 'noise_variance': 1.75}
    """
    if not isinstance(fit, GPFit):
        raise TypeError(f"fit must come from kmref.fit_gp, not be {fit!r:.60}")
    names = hyperparameter_names(fit.kernel)
    return dict(zip(names, _with_its_digits(fit.solution).tolist(), strict=True))


def _with_its_digits(solution: Solution[Posterior[Any]]) -> F64:
    """The gradient, with any entry whose two terms cancel computed again in balls."""
    what = "the likelihood gradient"
    quick = solution.certified or len(solution.X) <= _FEW or solution.is_quick(_SOLVES)
    values, lost, scale = np.zeros(()), np.ones((), dtype=bool), np.full((), _NEGLIGIBLE)
    if solution.errors:
        values = solution.value(what, gradient)
        allowed = _SHARP * np.abs(values) if quick else TOLERANCE * np.maximum(np.abs(values), 1)
        if solution.errors.of_long_sums() > allowed.min():
            values = solution.value(what, _shuffled_gradient)
        errors = solution.errors.of_gradient(allowed)
        if not (lost := errors > allowed).any():
            return values
        scale = np.where(lost, np.minimum(errors, 1), np.inf)
    if not quick:
        raise solution.refusal(f"{what} cancels in float64")
    return np.where(lost, solution.in_balls(what, gradient, scale), values)


def kernel_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The derivatives of a Gram matrix, by the logarithm of each of the kernel's parameters.

        G[p, i, j] = ∂k(xᵢ, zⱼ)/∂log θₚ

    Args:
        kernel: Any kernel. θ is in the order of `kernel.parameters`.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.

    Returns:
        G, of shape (parameters, n, m).

    Raises:
        TooLargeError: G would not fit in memory. `likelihood_gradient` never stores it.

    Example:
        For the RBF it is r²·exp(−r²/2).

        >>> kmref.kernel_gradient(kmref.RBF(), [0.0], [0.0, 1.0])
        array([[[0.    , 0.6065]]])
    """
    kernel = require_kernel(kernel, X)
    left, right = kernel.point_pair(X, Z)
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
