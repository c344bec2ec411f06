"""The gradients of the two approximate likelihoods, by the logarithm of each parameter.

Each is a weighted sum of derivatives of kernel values, so no array of derivatives is stored.
"""

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels import tiles
from kmref.kernels.formula import Formula
from kmref.kernels.gradients import weighted_gradient
from kmref.linalg.derivatives import derivative_traces, minus_outer
from kmref.linalg.span import Span, summed
from kmref.methods.laplace import Laplace
from kmref.methods.sparse import SparsePosterior

_DIAGONAL_TILE = 64


def laplace_gradient(p: Laplace[F64]) -> F64:
    """Algorithm 5.1 of Rasmussen and Williams: ½ tr((aaᵀ − R)∂K) + bᵀ∂K a, for R = (K + W⁻¹)⁻¹.

    The second term is from the mode, which moves with K, and takes W and its determinant along.
    """
    R = p.B.inverse()
    by_mode = (1 - R.diagonal()) * np.tanh(p.f / 2) / 2
    R *= p.root
    R *= p.root[:, None]
    b = by_mode - R @ (p.k(p.X) @ by_mode)
    W = minus_outer(R, p.a + b)
    W += np.outer(b, b)
    return derivative_traces(p.k, p.X, np.zeros(()), W) / -2


def sparse_gradient(p: SparsePosterior[F64], span: Span, X: F64, y: F64, noise: F64) -> F64:
    """½ tr(G ∂Q) + ½ h·∂r, for G = aaᵀ − A⁻¹. For FITC h is G's diagonal, and for VFE −1/noise.

    With W = k(S, S)⁻¹k(S, X), ∂Q = ∂k(X, S)W + Wᵀ∂k(S, X) − Wᵀ∂k(S, S)W. The noise comes last.
    """
    kernel, S, inverse, T = span.kernel, p.S, p.B.inverse(), span.whitener / span.D

    def terms(rows: slice) -> list[F64]:
        V, r, d = p.coordinates(X[rows], noise[rows])
        a, solved = (y[rows] - p.weights @ V) / d, inverse @ V / d  # A⁻¹y and VA⁻¹
        g = a * a - (1 - np.einsum("ij,ij->j", V, solved)) / d
        h = g if p.fitc else -1 / d
        P = np.outer(p.weights, a) - solved - V * h  # V(G − diag h)
        by_kernel = weighted_gradient(kernel, S, X[rows], T.T @ P)
        by_kernel += _of_the_diagonal(kernel, X[rows], h / 2)
        by_noise = g @ noise[rows] + (0 if p.fitc else np.sum(r / d))
        return [np.append(by_kernel, by_noise / 2), P @ V.T]

    slopes, H = summed(terms, len(X), len(S), "the gradient of the sparse GP")
    return slopes - derivative_traces(p.k, S, np.zeros(()), T.T @ (H + H.T) @ T) / 4


def _of_the_diagonal(kernel: Formula, X: F64, weights: F64) -> F64:
    """Σᵢ weightsᵢ ∂k(xᵢ, xᵢ)"""
    if kernel.is_stationary:
        X, weights = X[:1], weights.sum(keepdims=True)
    pieces = tiles.spans(len(X), _DIAGONAL_TILE)
    parts = [weighted_gradient(kernel, X[i], X[i], np.diag(weights[i])) for i in pieces]
    return np.asarray(np.sum(parts, axis=0))
