"""Derivatives of a kernel by its points: the covariances of a Gaussian process's slopes.

    Cov(∂f(x)/∂xₐ, f(z)) = ∂k/∂xₐ        Cov(∂f(x)/∂xₐ, ∂f(z)/∂z_b) = ∂²k/∂xₐ∂z_b

Each pair of points is tried in float64, then in balls, and last by difference quotients.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.arithmetic.compensated import two_sum
from kmref.kernels import Kernel, balls, quotients, tiles
from kmref.kernels.bounds import OWN_ROUNDING
from kmref.kernels.derivatives import Derivative
from kmref.kernels.kernel import require_kernel
from kmref.runtime.arrays import Index, Mask
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import keep_freed_memory, require_memory
from kmref.runtime.progress import progress
from kmref.runtime.threads import parallel

# float64 stands where its worst-case error is under this share of a pair's largest entry. In a
# formula of over _LONG steps the worst case is ever less likely, so the share grows by up to 2¹⁰.
_SHARE, _LONG = 2.0**-40, 256
_MODEST = 100  # a binary exponent, up to which no product of a few factors leaves float64's range
_TILE = 2**15  # pairs of coordinates
_BATCH = 2**12  # entries in balls


def input_gradient(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The derivatives of a kernel by its first point.

        G[i, j, a] = ∂k(xᵢ, zⱼ)/∂xₐ = Cov(∂f(xᵢ)/∂xₐ, f(zⱼ)),  for f ~ GP(0, k)

    They come from the kernel's formula, so your own kernels have them too.

    Args:
        kernel: Any kernel.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.

    Returns:
        G, of shape (n, m, d).

    Raises:
        ValueError: Some pair has no derivative, as at x = z for Matérn 1/2. It names the rows.

    Example:
        For the RBF it is (z − x)·k(x, z).

        >>> kmref.input_gradient(kmref.RBF(), [0.0], [1.0])
        array([[[0.6065]]])
    """
    return derivative(kernel, X, Z, 1)[:, :, 0]


def input_hessian(kernel: Kernel, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
    """The mixed second derivatives of a kernel, once by each of its points.

        H[i, j, a, b] = ∂²k(xᵢ, zⱼ)/∂xₐ∂z_b = Cov(∂f(xᵢ)/∂xₐ, ∂f(zⱼ)/∂z_b),  for f ~ GP(0, k)

    Args:
        kernel: Any kernel.
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.

    Returns:
        H, of shape (n, m, d, d).

    Raises:
        ValueError: Some pair has none, as at x = z for a Matérn ν up to 1. It names the rows.

    Example:
        Under the RBF, a slope has the variance 1/ℓ².

        >>> kmref.input_hessian(kmref.RBF(2.0), [0.0])
        array([[[[0.25]]]])
    """
    return derivative(kernel, X, Z, 2)


class NoDerivativeError(ValueError):
    """The kernel has a kink or a jump at some pair of points."""


def derivative(
    kernel: Kernel, X: ArrayLike, Z: ArrayLike | None, order: int, *, exact: bool = False
) -> F64:
    """Of shape (n, m, 1, d) or (n, m, d, d). With `exact`, each entry is correctly rounded."""
    kernel = require_kernel(kernel, X)
    left, right = kernel.point_pair(X, Z)
    balls.require_defined(kernel, left, right)
    for part in kernel.parts():
        if not part.inner_kernels and part.domain.whole:
            raise NoDerivativeError(f"{part} has no derivative: its points are whole numbers")
    D = Derivative(kernel, left.shape[1], order)
    shape = len(left), len(right), *D.shape
    require_memory(
        8 * (np.prod(shape, dtype=float) + 3 * shape[0] * shape[1]),
        f"derivatives of shape {shape}",
        "pass fewer rows at a time",
    )
    out = np.zeros(shape)
    done = np.zeros(shape[:2], bool) if exact or not out.size else _in_float64(D, left, right, out)
    if not done.all():
        _in_balls(kernel, D, left, right, np.argwhere(~done), out, Ball.rounded if exact else _near)
    return out


def _is_modest(values: F64) -> Mask:
    return np.asarray(np.abs(np.frexp(values)[1]) <= _MODEST)


def _in_float64(D: Derivative, X: F64, Z: F64, out: F64) -> Mask:
    """Fill `out`, and say for which pairs float64 could deliver."""
    done = np.zeros(out.shape[:2], bool)
    if not all(_is_modest(value).all() for value in D.values):
        return done
    watched = D.kernel.is_watched or D.steps(False).may_cancel
    share = _SHARE * np.clip(len(D.steps(False).trace.steps) / _LONG, 1, 32) ** 2

    @np.errstate(all="ignore")
    def attempt(x: F64, z: F64, found: F64, at_roots: bool = False) -> Mask:
        holds = D.in_float64(x, z, found, at_roots)
        if watched:
            error = D.error(x, z, OWN_ROUNDING, np.zeros(()), at_roots).max(axis=(2, 3))
            holds &= error <= share * np.abs(found).max(axis=(2, 3)) + 1e-290
        return holds

    def fill(tile: tiles.Tile) -> None:
        keep_freed_memory()
        # With each column in one run, NumPy's inner loops are long.
        x, z = np.asfortranarray(X[tile[0]])[:, None], np.asfortranarray(Z[tile[1]])[None]
        done[tile] = attempt(x, z, out[tile])

    pairs = max(min(_TILE, 4 * _TILE // D.dims), 1)  # a tile is whole rows, or part of one
    down, across = tiles.spans(len(X), max(pairs // len(Z), 1)), tiles.spans(len(Z), pairs)
    parallel(fill, [(rows, columns) for rows in down for columns in across])
    if not done.all():  # try again with the rule for a distance of 0, as at x = z
        failed = np.argwhere(~done)
        for batch in tiles.spans(len(failed), pairs):
            i, j = failed[batch].T
            found = np.zeros((len(i), 1, *D.shape))
            done[i, j] = attempt(X[i, None], Z[j, None], found, at_roots=True)[:, 0]
            out[i, j] = found[:, 0]
    done[~_is_modest(X).all(axis=1)] = done[:, ~_is_modest(Z).all(axis=1)] = False
    return done


def _near(found: Ball) -> F64:
    """To a rounding of the largest entry for the pair. What may be 0 at that size is 0."""
    size = np.abs(found.midpoint()).max(axis=(-2, -1), keepdims=True)
    return found.nearest(size) * ((found.entries > 0) | (found.entries < 0)) + 0.0


def _in_balls(
    kernel: Kernel,
    D: Derivative,
    X: F64,
    Z: F64,
    pairs: Index,
    out: F64,
    settle: Callable[[Ball], F64],
) -> None:
    """Fill `out` at these pairs. Equal pairs, or equal gaps if k is stationary, are done once."""
    batches = tiles.spans(len(pairs), max(_BATCH // out[0, 0].size, 1))
    known: dict[bytes, F64] = {}
    with progress("derivatives in high precision", len(pairs)) as show:
        for batch in batches:
            i, j = pairs[batch].T
            with np.errstate(all="ignore"):  # the gap is exact, unless it overflows
                keys = np.hstack(two_sum(X[i], -Z[j]))
            if not (kernel.is_stationary and np.isfinite(keys).all()):
                keys = np.hstack([X[i], Z[j]])
            _, first, again = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            found = _by_the_rules(D, X[i[first]], Z[j[first]], settle)
            for k in np.flatnonzero(np.isnan(found).any(axis=(1, 2))):
                if (key := keys[first[k]].tobytes()) not in known:
                    known[key] = _limit(kernel, D.order, X, Z, pairs[batch][first[k]], settle)
                found[k] = known[key]
            balls.require_in_range(kernel, found)
            out[i, j] = found[again.ravel()] + 0.0  # NumPy 2.0.0 gives it two axes
            show(batch.stop)


@np.errstate(all="ignore")
def _by_the_rules(D: Derivative, X: F64, Z: F64, settle: Callable[[Ball], F64]) -> F64:
    """At the pairs (X[i], Z[i]), or NaN where the rules of differentiation do not hold."""
    found, todo = np.full((len(X), *D.shape), np.nan), np.arange(len(X))
    for bits in PRECISIONS:
        rest = todo
        with working_precision(bits):
            for at_roots in (False, True):
                if len(rest):
                    x, z = Ball.exact(X[rest, None]), Ball.exact(Z[rest, None])
                    values, holds = D.in_balls(x, z, at_roots)
                    found[rest[holds[:, 0]]] = settle(values[holds])
                    rest = rest[~holds[:, 0]]
        todo = todo[np.isnan(found[todo]).any(axis=(1, 2))]
        # A ball that has no value by now is on a kink. Only a proof is worth waiting for.
        if bits >= PRECISIONS[3] or settle is _near:
            todo = np.setdiff1d(todo, rest)
        if not len(todo):
            return found
    raise PrecisionError(
        f"{bits} bits cannot decide how a derivative of {D.kernel} rounds "
        f"at x = {X[todo[0]]}, z = {Z[todo[0]]}"
    )


def _limit(
    kernel: Kernel, order: int, X: F64, Z: F64, pair: Index, settle: Callable[[Ball], F64]
) -> F64:
    i, j = pair.tolist()
    if (found := quotients.limit(kernel, X[i], Z[j], order, settle)) is None:
        where = "x = z" if np.array_equal(X[i], Z[j]) else f"x = {X[i]}, z = {Z[j]}"
        raise NoDerivativeError(
            f"{kernel} has no {'gradient' if order == 1 else 'Hessian'} at {where} "
            f"(row {i} of X and row {j} of Z): it is not smooth enough there"
        )
    return found
