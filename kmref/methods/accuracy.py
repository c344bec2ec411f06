"""How much rounding error each output of a float64 fit is likely to carry.

The fit is exact for A + E, where Eᵢⱼ is about ε√(AᵢᵢAⱼⱼ) with a random sign. So vᵀEw is about
ε·size(v)·size(w), where size(v)² = Σ Aᵢᵢvᵢ². With w = A⁻¹k*, to first order:

    a coefficient   ε·size(a)·size(a row of A⁻¹)
    a prediction    ε·size(a)·(√k(z, z) + size(w))
    a variance      ε·(k(z, z) + size(w)²)

The noise alone bounds size(w), and on most data that settles it. Otherwise a few random vectors
measure it: for normal g and D² = diag(A), the product k*·A⁻¹Dg has the variance size(w)².

With a trend all this holds for the kriging weights w, and the larger D of `linalg.bordered.Sizes`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.gradients import gradient_product
from kmref.kernels.products import product
from kmref.linalg.bordered import Bordered
from kmref.linalg.float64 import (
    Cholesky,
    Float64Gram,
    IllConditioned,
    coarseness,
    require_representable,
)
from kmref.methods.baseline import CANCELLED
from kmref.methods.kriging import Kriging
from kmref.runtime.arrays import UNIT_ROUNDOFF, Index, length
from kmref.runtime.caching import cached_property

TOLERANCE = 2.0**-8  # for an estimate, which is some times the usual error: about three digits

_ROUNDOFF = 4 * UNIT_ROUNDOFF
_COARSE = 256  # a first look allows this much coarseness, since measuring it takes time
_PROBES = 16
_PROBED_FLOOR = 1e-5  # below it, predictions are likely to need the probes


@np.errstate(all="ignore")
def scale_of_predictions(y: F64, a: F64, noise: F64 | float) -> F64:
    """For each target, the largest |f| on the training points. Where f is 0, a trace of y."""
    fitted = np.abs(y - (noise * a.T).T).max(axis=0)
    return np.asarray(np.maximum(fitted, 1e-9 * np.abs(y).max(axis=0)))


class Errors:
    """The estimates for a = A⁻¹y, where A = k(X) + diag(noise)."""

    def __init__(
        self, kernel: Kernel, X: F64, y: F64, noise: F64 | float, A: Cholesky, a: F64
    ) -> None:
        self.kernel, self.X, self.y, self.noise, self.a = kernel, X, y, noise, a
        self.A: Cholesky | Bordered[F64] | None = A
        self.floor, self.D = A.floor, np.sqrt(A.diagonal)
        self.size_of_a = self.size(a)

    def size(self, v: F64) -> F64:
        """Of a vector, or of each column."""
        with np.errstate(over="ignore"):
            if v.ndim == 1:
                return np.asarray(dnrm2(v * self.D))  # it is right at any scale too, and quicker
            return length((v.T * self.D).T)

    def factor(self) -> Cholesky | Bordered[F64]:
        return self.A or Float64Gram(self.kernel).factor(self.X, np.asarray(self.noise))

    def forget_factor(self) -> None:
        if self.floor < _PROBED_FLOOR:
            self.probes  # noqa: B018 (it is computed now, and kept)
        self.A = None

    @cached_property
    def roundoff(self) -> float:
        """ε"""
        return _ROUNDOFF * coarseness(self.kernel, self.X)

    @property
    def least_eigenvalue(self) -> float:
        """An estimate from well below."""
        with np.errstate(all="ignore"):
            return float(self.D.min() ** 2 / max(16 * length(self.size(self.probes)), 1))

    @cached_property
    def probes(self) -> F64:
        """Columns A⁻¹Dg, scaled so that the length of v·probes estimates size(A⁻¹v)."""
        return self.factor().solve(self.D[:, None] * self._normals)

    @cached_property
    def _normals(self) -> F64:
        """G, with E GGᵀ = I. For a few points it can be exactly so."""
        if (n := len(self.X)) <= _PROBES:
            return np.eye(n, _PROBES)
        return np.random.default_rng(0).normal(0, _PROBES**-0.5, (n, _PROBES))

    @np.errstate(all="ignore")
    def loses_coefficients(self) -> bool:
        """Whether they have under three digits, beside the largest of them."""
        needed = TOLERANCE * np.abs(self.a).max(axis=0) / self.size_of_a
        if not (_COARSE * _ROUNDOFF / (self.floor * self.D.min()) > needed).any():
            return False
        return bool((_ROUNDOFF * length(self.probes, 1).max() > needed).any())

    @np.errstate(all="ignore")
    def lost_predictions(self, Z: F64, values: F64) -> Index:
        """The rows with under three digits, beside the larger of themselves and f on X."""
        return self._past(self._allowed(values, self.size_of_a), Z, np.add, self._weight_sizes)

    def _allowed(self, values: F64, size: F64) -> F64:
        per_size = np.abs(values)
        np.maximum(per_size, self._scale, out=per_size)
        per_size /= size
        return TOLERANCE * (per_size if values.ndim == 1 else np.fmin.reduce(per_size, axis=1))

    @cached_property
    def _scale(self) -> F64:
        return scale_of_predictions(self.y, self.a, self.noise)

    def lost_variances(self, Z: F64, values: F64) -> Index:
        """The rows with under three digits."""
        return self._past(TOLERANCE * values, Z, _variance_error, self._weight_sizes)

    @np.errstate(all="ignore")
    def of_variances(self, Z: F64) -> F64:
        return self.roundoff * _variance_error(self.lengths(Z), self._weight_sizes(Z))

    @np.errstate(all="ignore")
    def _past(
        self, allowed: F64, Z: F64, error: Callable[[F64, F64], F64], sizes: Callable[[F64], F64]
    ) -> Index:
        """The rows at which ε·error(√k(z, z), size(w)) is more than is allowed."""
        lengths = self.lengths(Z)
        most = lengths / self.floor**0.5 if self.floor else np.where(lengths > 0, np.inf, 0.0)
        rows = (_COARSE * _ROUNDOFF * error(lengths, most) > allowed).nonzero()[0]
        if not rows.size:
            return rows
        likely = self.roundoff * error(lengths[rows], sizes(Z[rows]))
        return rows[likely > allowed[rows]]

    def lengths(self, Z: F64) -> F64:
        """The root of the size of the terms that make up each variance."""
        return np.sqrt(np.abs(tiles.pairs(self.kernel, Z, Z)))

    def weights(self, Z: F64) -> F64:
        """The columns w, for which f(z) = w·y."""
        return self.factor().solve(tiles.matrix(self.kernel, Z, self.X).T)

    def _weight_sizes(self, Z: F64) -> F64:
        return length(product(self.kernel, Z, self.X, self.probes), 1)

    @np.errstate(all="ignore")
    def of_norm(self) -> F64:
        """A bound on the RKHS distance from f to the true function, for each target."""
        inverse_trace = len(self.X) / self.floor if self.floor > _PROBED_FLOOR else self._trace()
        return np.asarray(_ROUNDOFF * self.size_of_a * np.sqrt(inverse_trace))

    def _trace(self) -> float:
        """tr(DA⁻¹D)"""
        return float((self.probes * self.D[:, None] * self._normals).sum())

    @np.errstate(all="ignore")
    def of_likelihood(self) -> float:
        """aᵀEa + tr(A⁻¹E). The condition limit keeps the second term under three digits."""
        misfit = float(np.sum(self.size_of_a**2))
        return misfit * (_ROUNDOFF if _COARSE * _ROUNDOFF * misfit < TOLERANCE else self.roundoff)

    @np.errstate(all="ignore")
    def of_long_sums(self) -> float:
        """What Σ aᵢaⱼAᵢⱼ may lose if the order of its terms is not random."""
        return float(UNIT_ROUNDOFF * np.sum((self.D @ np.abs(self.a)) ** 2))

    @np.errstate(all="ignore")
    def of_gradient(self, negligible: F64) -> F64:
        """For each entry of the likelihood gradient; or, if that is `negligible`, a bound."""
        t, size_of_a = self.a[0].size, length(np.ravel(self.size_of_a))  # over all t targets
        inverse_size = length(self.size(self.probes))  # the Frobenius norm of DA⁻¹D
        weights = size_of_a**2 + t * inverse_size  # the same for aaᵀ − A⁻¹
        if (bound := np.full_like(negligible, 2**10 * _ROUNDOFF * weights))[0] < negligible.min():
            return bound
        V = np.column_stack([self.a, self.probes, self._normals / self.D[:, None]])
        errors: list[F64] = []
        for GV in (*gradient_product(self.kernel, self.X, V), (self.noise * V.T).T):  # G = ∂A
            moved = self.size(self.factor().solve(GV[:, : t + _PROBES]))
            entries = length(length(GV[:, t + _PROBES :] / self.D[:, None])) / len(V)
            if len(errors) < len(self.kernel.parameters):  # ∂k may cancel, to an error of ε·k
                entries = np.maximum(entries, 1)
            errors.append(size_of_a * length(moved[:t]) + t * length(moved[t:]) + entries * weights)
        return np.asarray(self.roundoff * np.array(errors))


class KrigingErrors(Errors):
    """The right-hand side is y less its baseline, and the rounding of that counts too."""

    def __init__(
        self, kernel: Kernel, X: F64, y: F64, noise: F64 | float, fit: Kriging[F64]
    ) -> None:
        assert isinstance(fit.A.inner, Cholesky)
        super().__init__(kernel, X, y, noise, fit.A.inner, fit.a)
        self.A, self.h, self.sizes, self.C = fit.A, fit.h, fit.A.sizes, fit.A.C
        with np.errstate(all="ignore"):
            self._range = np.abs(y - y[self.h.anchors[0]]).max(axis=0) / self.D.min()
            rest = np.abs(fit.y).max(axis=0) / (CANCELLED * self.D.min())
            self.size_of_a = self.size_of_a + np.minimum(self._range, rest)
        if self.floor < _PROBED_FLOOR:  # the probes are needed anyway, and show a better one
            self.floor = max(self.floor, float(self.least_eigenvalue / self.D.min() ** 2))
        bound = max(fit.A.trace, 1) / self.floor if self.floor else np.inf
        fit.A.inner.require_digits(bound, lambda: coarseness(kernel, X))

    def factor(self) -> Bordered[F64]:
        if isinstance(self.A, Bordered):
            return self.A
        return Bordered(Float64Gram(self.kernel), self.X, np.asarray(self.noise), self.h)

    @np.errstate(all="ignore")
    def lost_predictions(self, Z: F64, values: F64, *, trend: bool = False) -> Index:
        """Of the whole prediction, or of its `trend`."""
        allowed = self._allowed(values, self.size_of_a + self._range)
        return self._past(allowed, Z, np.add, partial(self._weight_sizes, trend=trend))

    def lengths(self, Z: F64) -> F64:
        return self.sizes.at(Z)

    def weights(self, Z: F64) -> F64:
        return self.factor().weights(Z)

    def _weight_sizes(self, Z: F64, *, trend: bool = False) -> F64:
        b = (self.D[:, None] * self._normals)[self.h.anchors] - self.C.T @ self.probes
        by_kernel = 0 if trend else product(self.kernel, Z, self.X, self.probes)
        return length(self.h.at(np.asarray, Z) @ b + by_kernel, 1)


def errors_of(kernel: Kernel, y: F64, noise: F64 | float, fit: Any) -> Errors:
    """The estimates for a fit in float64. It raises if its coefficients are lost."""
    require_representable(fit.a, fit.y)
    if isinstance(fit, Kriging):
        errors: Errors = KrigingErrors(kernel, fit.X, y, noise, fit)
    else:
        errors = Errors(kernel, fit.X, y, noise, fit.A, fit.a)
    if errors.loses_coefficients():
        raise IllConditioned("leaves the coefficients under three digits")
    return errors


def _variance_error(deviation: F64, weight_size: F64) -> F64:
    return deviation**2 + weight_size**2
