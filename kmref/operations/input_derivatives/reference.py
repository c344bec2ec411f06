"""The true derivatives of a kernel by its points, and the error that rounding explains."""

from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.kernels import Kernel
from kmref.kernels.bounds import OWN_ROUNDING, largest_shift, matrix_bound
from kmref.kernels.derivatives import Derivative
from kmref.kernels.scales import natural_lengths
from kmref.laws import Subject
from kmref.methods.input_derivatives import NoDerivativeError, derivative
from kmref.runtime.arrays import Mask, length
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError

ORDERS = {"gradient": 1, "hessian": 2}

_CHEAP_IN_BALLS = 400  # entries
_SHORT = 30  # steps of a formula
_STEPS = 4  # other code takes its steps in another order, and may take more
_NEARBY = np.array([1 / 2, 1 / 3, 1 / 4, 1 / 8])  # powers of the unit roundoff


def true_values(kernel: Kernel, X: F64, Z: F64 | None, output: str, *, exact: bool) -> F64:
    try:
        found = derivative(kernel, X, Z, ORDERS[output], exact=exact)
    except NoDerivativeError as error:  # a theory of the fault may make a kernel rough
        raise PrecisionError(str(error)) from None
    return found if output == "hessian" else found[:, :, 0]


@dataclass(frozen=True, eq=False)
class DerivativeReference:
    """One `output` for a subject."""

    subject: Subject
    kernel: Kernel
    X: F64
    Z: F64
    output: str

    @cached_property
    def values(self) -> F64:
        """Unless it is certified, its own error is among the `_STEPS`."""
        small = self.X.size * self.Z.size <= _CHEAP_IN_BALLS
        short = len(self.kernel.trace.steps) <= _SHORT
        exact = small and short and self.subject.rounding.u == OWN_ROUNDING.u
        return true_values(self.kernel, self.X, self.Z, self.output, exact=exact)

    @cached_property
    def bound(self) -> F64:
        return self._bound(self.subject.rounding)

    @cached_property
    def unstable_bound(self) -> F64:
        return np.maximum(self._bound(self.subject.unstable), self.bound)

    @cached_property
    def _rates(self) -> tuple[F64, F64, F64]:
        """Inverse lengths for each coordinate of X and of Z, and the inverse gap of each pair."""
        rates, closeness = [np.zeros(P.shape) for P in (self.X, self.Z)], np.zeros(())
        for _, part, columns in self.kernel.walk(np.arange(self.X.shape[1])):
            if part.inner_kernels or not part.trace.varies:
                continue
            X, Z = self.X[:, columns], self.Z[:, columns]
            for rate, P in zip(rates, (X, Z), strict=True):
                sizes = [] if part.is_stationary else [length(P, 1)[:, None]]
                for size in (*sizes, *natural_lengths(part)):
                    rate[:, columns] = np.maximum(rate[:, columns], _inverse(size))
            closeness = np.maximum(closeness, _inverse(length(X[:, None] - Z, 2)))
        return rates[0], rates[1], closeness

    def _bound(self, rounding: Rounding) -> F64:
        """That of kmref's own steps, and that of the kernel's value over the lengths in play."""
        X, Z, unstable = self.X, self.Z, rounding.tier is Tier.UNSTABLE
        D, shift = Derivative(self.kernel, X.shape[1], ORDERS[self.output]), largest_shift(X, Z)
        error = _STEPS * D.error(X[:, None], Z[None], rounding, shift)
        equal = (X[:, None] == Z).all(axis=-1) & ~np.isfinite(error).all(axis=(2, 3))
        if equal.any():
            error[equal] = self._from_nearby(D, equal, rounding, shift)
        by_x, by_z, closeness = self._rates
        B = _STEPS * matrix_bound(self.kernel, X, Z, rounding)[..., None]
        floor = (B * by_x[:, None])[:, :, None]
        if D.order == 2:  # automatic differentiation divides what has cancelled by the distance
            floor = floor.mT * (by_z + unstable * closeness[..., None])[..., None, :]
        bound = error + floor + rounding.tiny * (error > 0)
        bound[np.isnan(bound) | ~self._fits(unstable)[..., None, None]] = np.inf
        return bound.reshape(self.values.shape)

    def _from_nearby(self, D: Derivative, equal: Mask, rounding: Rounding, shift: F64) -> F64:
        """At x = z the steps may be 0/0. Allow the error a little way off, and the change there."""
        rows, _ = equal.nonzero()
        x, rates = self.X[rows, None], self._rates[0][rows, None]
        way = np.where(rates > 0, 1 / rates, 1) * np.linspace(1, 0.3, D.dims)
        z = x + rounding.u ** _NEARBY[:, None] * way
        there = np.zeros((*z.shape[:2], *D.shape))
        D.in_float64(x, z, there)
        change = np.abs(there - self.values[equal].reshape(len(x), 1, *D.shape))
        units = way[:, :, None] * (way[..., None] if D.order == 2 else 1)
        change = (change * units).max(axis=(2, 3), keepdims=True) / units  # whatever the way taken
        bounds = _STEPS * (D.error(x, z, rounding, shift) + change)
        return np.asarray(np.fmin.reduce(bounds, axis=1))

    def _fits(self, unstable: bool) -> Mask:
        """The pairs for which the format holds the result, and the powers of lengths on the way.

        A Hessian takes fourth powers. The quotient rule may take a norm to the tenth.
        """
        precision, (by_x, by_z, closeness) = self.subject.precision, self._rates
        power = 10 if unstable and not self.kernel.is_stationary else 4

        def within(rates: F64, power: int) -> Mask:
            low, high = precision.tiny ** (1 / power), precision.huge ** (1 / power)
            inside = (rates > max(low, 1 / high)) & (rates < min(high, 1 / low))
            return np.asarray(inside | (rates == 0))

        fits = np.outer(within(by_x, power).all(axis=1), within(by_z, power).all(axis=1))
        size = np.abs(self.values).reshape(*fits.shape, -1).max(axis=2)
        return np.asarray(
            fits & (size < precision.huge / 64) & (within(closeness, 4) | (not unstable))
        )


def _inverse(sizes: F64) -> F64:
    return np.where(sizes > 0, 1 / sizes, 0.0)
