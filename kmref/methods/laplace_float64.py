"""Laplace's approximation in float64: quick Newton steps, and the error of each output.

The fit is that of a K with errors of about ε‖x‖‖z‖, as in `accuracy`. With ω = (K + W⁻¹)⁻¹k* and
reach = ‖z‖ + size(ω), that moves a mean by ε·size(a)·reach and a variance by ε·reach².
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dsymv

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg import Factor
from kmref.linalg.float64 import Cholesky, Float64Gram, coarseness
from kmref.methods.laplace import Laplace, factor, newton, newton_step
from kmref.runtime.arrays import UNIT_ROUNDOFF, Mask, length
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

_ROWS_FOR_A_PRODUCT = 12  # a factor of n rows costs as much as n/12 products with K
_LEAST_PRODUCTS = 12
_ROUGH = 1e-3
_PROBES = 16


class FastLaplace(Laplace[F64]):
    """It raises PrecisionError unless the mode is likely to be within the `tolerance`."""

    @np.errstate(all="ignore")
    def __init__(
        self, kernel: Kernel, X: F64, y: F64, tolerance: float, start: F64 | None = None
    ) -> None:
        n, k, self.tolerance = len(X), Float64Gram(kernel), tolerance
        require_memory(24 * n * n, f"a GP classifier on {n:,} points", "use fewer, or fit_svm")
        K = k(X).computed()
        self.roundoff, self.D = 4 * UNIT_ROUNDOFF * coarseness(kernel, X), np.sqrt(K.diagonal())
        with blas_for(n):
            if not kernel.is_known_psd:
                _require_semidefinite(kernel, K, n * self.roundoff)
            a = newton(K, y, np.zeros(n) if start is None else start, _Solver(K))
            super().__init__(k, X, y, K, a)
            rest = newton_step(K, y, a, self.f, lambda root, b: self.B.solve(b))
        self.size_of_a = length(self.D * a)
        # The step that is left shows the errors of the search, but not those in K.
        lost = self._past(
            X, self.tolerance - np.abs(K @ rest), lambda reach: self.size_of_a * reach
        )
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


class _Solver:
    """B⁻¹b by conjugate gradients, which the last factor guides, until a new one costs less."""

    def __init__(self, K: F64) -> None:
        self.K, self.products = K, len(K) // _ROWS_FOR_A_PRODUCT
        self.last: Factor[F64] | None = None

    def __call__(self, root: F64, b: F64) -> F64:
        if self.products >= _LEAST_PRODUCTS:
            from scipy.sparse.linalg import LinearOperator, cg

            B, guide = (
                LinearOperator(self.K.shape, apply, dtype=float)
                for apply in (
                    lambda v: v + root * dsymv(1.0, self.K.T, root * v),
                    self.last.solve if self.last else np.copy,
                )
            )
            # Newton's method mends a rough step. The trace of B bounds its condition number.
            rough = _ROUGH / np.sqrt(1 + root**2 @ self.K.diagonal())
            x, failed = cg(B, b, rtol=rough, maxiter=self.products, M=guide)
            if not failed:
                return np.asarray(x)
        self.last = None  # its memory is needed
        self.last = factor(self.K, root)
        return self.last.solve(b)


def _require_semidefinite(kernel: Kernel, K: F64, rounding: float) -> None:
    """Otherwise Newton's method could stop at a point that is no mode."""
    if Cholesky.attempt(K.copy(), rounding * np.abs(K.diagonal()) + 1e-280) is None:
        raise ValueError(f"{kernel} is not positive semidefinite on these points")
