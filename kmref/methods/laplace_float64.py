"""Laplace's approximation in float64: quick Newton steps, and the error of each output.

The fit is that of a K with errors of about ε‖x‖‖z‖, as in `accuracy`. With ω = (K + W⁻¹)⁻¹k* and
reach = ‖z‖ + size(ω), that moves a mean by ε·size(a)·reach and a variance by ε·reach².
"""

from collections.abc import Callable
from itertools import islice

import numpy as np
from scipy.linalg.blas import dsymv

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg import Factor
from kmref.linalg.conjugate_gradients import Operator, steps
from kmref.linalg.float64 import Cholesky, Float64Gram, coarseness
from kmref.methods.laplace import (
    Laplace,
    factor,
    log_posterior,
    newton,
    newton_step,
    root_curvature,
)
from kmref.runtime.arrays import UNIT_ROUNDOFF, Mask, length
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

_ROWS_FOR_A_PRODUCT = 16  # a factor of n rows costs as much as n/16 products with K
_LEAST_PRODUCTS = 12
_ROUGH = 1e-3  # the relative error that a Newton step may have
_NEAR = 0.05  # the relative change in W^½ up to which an old factor is a good preconditioner
_PROBES = 16


class FastLaplace(Laplace[F64]):
    """It raises PrecisionError unless the mode is likely to be within the `tolerance`."""

    @np.errstate(all="ignore")
    def __init__(
        self, kernel: Kernel, X: F64, y: F64, tolerance: float, guess: F64 | None = None
    ) -> None:
        n, k, self.tolerance = len(X), Float64Gram(kernel), tolerance
        require_memory(24 * n * n, f"a GP classifier on {n:,} points", "use fewer, or fit_svm")
        K = k(X).computed()
        self.roundoff, self.D = 4 * UNIT_ROUNDOFF * coarseness(kernel, X), np.sqrt(K.diagonal())
        with blas_for(n):
            if not kernel.is_known_psd:
                _require_semidefinite(kernel, K, n * self.roundoff)
            a = mode_coefficients(K, y, guess)
            super().__init__(k, X, y, K, a, K @ a)
            rest = newton_step(K, y, a, self.f, lambda root, b: self.B.solve(b))
            self.size_of_a = length(self.D * a)
            # The step that is left shows the errors of the search, but not those in K.
            allowed = self.tolerance - np.abs(K @ rest)
            lost = self._past(X, allowed, lambda reach: self.size_of_a * reach)
        if lost.any():
            raise PrecisionError("the mode of the posterior keeps too few digits in float64")

    def lost_means(self, Z: F64, values: F64) -> Mask:
        allowed = self.tolerance * np.maximum(np.abs(values), 1)
        return self._past(Z, allowed, lambda reach: self.size_of_a * reach)

    def lost_variances(self, Z: F64, values: F64) -> Mask:
        return self._past(Z, self.tolerance * values, np.square)

    @np.errstate(all="ignore")
    def _past(self, Z: F64, allowed: F64, error: Callable[[F64], F64]) -> Mask:
        """Where ε·error(reach) is more than is allowed: by a bound, and then by random probes."""
        norms = np.sqrt(np.abs(self.k.diag(Z)))
        lost = ~(self.roundoff * error(norms * (1 + (self.D * self.root).max())) <= allowed)
        if lost.any():
            G = np.random.default_rng(0).normal(0, _PROBES**-0.5, (len(self.X), _PROBES))
            probes = self.root[:, None] * self.B.solve((self.root * self.D)[:, None] * G)
            reach = norms[lost] + length(self.k(Z[lost], self.X) @ probes, 1)
            lost[lost] = ~(self.roundoff * error(reach) <= allowed[lost])
        return lost


def mode_coefficients(K: F64, y: F64, guess: F64 | None = None) -> F64:
    """From 0, or from the step at a `guess` for f if that is better."""
    a, solve = np.zeros(len(y)), _Solver(K)
    if guess is not None:
        near = newton_step(K, y, -(root_curvature(guess) ** 2) * guess, guess, solve)
        a = near if log_posterior(y, near, K @ near) > log_posterior(y, a, a) else a
    return newton(K, y, a, solve)


class _Solver:
    """B⁻¹b by conjugate gradients where they cost less than a factor.

    They do so if B is well conditioned, or so near the last one that its factor can guide them.
    """

    def __init__(self, K: F64) -> None:
        self.K, self.products = K, len(K) // _ROWS_FOR_A_PRODUCT
        self.last: tuple[F64, Factor[F64]] | None = None

    def __call__(self, root: F64, b: F64) -> F64:
        if self.products >= _LEAST_PRODUCTS and (x := self._iterated(root, b)) is not None:
            return x
        self.last = None  # its memory is needed
        self.last = root, factor(self.K, root)
        return self.last[1].solve(b)

    def _iterated(self, root: F64, b: F64) -> F64 | None:
        guide: Operator = np.copy
        if self.last:
            if not np.abs(root - self.last[0]).max() < _NEAR * root.max():
                return None
            guide = self.last[1].solve
        # Newton's method mends a rough step. The trace of B bounds its condition number.
        enough = _ROUGH**2 * (b @ b) / (1 + root**2 @ self.K.diagonal())
        found = steps(lambda v: v + root * dsymv(1.0, self.K.T, root * v), guide, b)
        return next((x for x, r in islice(found, self.products) if r @ r <= enough), None)


def _require_semidefinite(kernel: Kernel, K: F64, rounding: float) -> None:
    """Otherwise Newton's method could stop at a point that is no mode."""
    if Cholesky.attempt(K.copy(), rounding * np.abs(K.diagonal()) + 1e-280) is None:
        raise ValueError(f"{kernel} is not positive semidefinite on these points")
