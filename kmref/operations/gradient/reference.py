"""The true derivatives of a kernel by its log parameters, and the error that rounding explains."""

from dataclasses import dataclass

import numpy as np
from flint import arb, ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.kernels import Kernel
from kmref.kernels.bounds import largest_shift, negligible_error
from kmref.kernels.gradients import ball_gradient
from kmref.laws import Subject
from kmref.methods.gp_gradient import kernel_gradient
from kmref.operations.shared.reference import Reference
from kmref.runtime.arrays import Index
from kmref.runtime.caching import cached_property

_ENOUGH_BITS = 1024  # what is still wide then is reported with its radius
_NEGLIGIBLE = 2.0**-70
_STEPS = 4  # the chain rule takes a few steps for each one in the formula


def central_differences(kernel: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
    """The derivatives, in balls, and their radii. Nothing here knows a rule of differentiation."""
    rows, columns = np.indices((len(X), len(Z))).reshape(2, -1)
    size = np.abs(kernel(X, Z)).ravel() + np.finfo(np.float64).tiny / _NEGLIGIBLE
    values = np.zeros((len(kernel.parameters), len(rows)))
    radii = np.full_like(values, np.inf)

    def wide() -> Index:
        return np.flatnonzero(~(radii <= _NEGLIGIBLE * (size + np.abs(values))).all(axis=0))

    def attempt() -> bool | None:
        todo = wide()
        x, z = Ball.exact(X[rows[todo], None]), Ball.exact(Z[columns[todo], None])
        for index, slope in enumerate(ball_gradient(kernel, x, z)):
            values[index, todo] = slope.midpoint().ravel()
            radii[index, todo] = slope.map(arb.rad).midpoint().ravel()
        return not wide().size or ctx.prec >= _ENOUGH_BITS or None

    at_rising_precision(attempt, "no precision gives a derivative")
    known, shape = np.isfinite(values + radii), (len(values), len(X), len(Z))
    return np.where(known, values, 0).reshape(shape), np.where(known, radii, np.inf).reshape(shape)


@dataclass(frozen=True, eq=False)
class GradientReference:
    """The derivatives of k(X, Z) for a subject. Equal rows are worked out once.

    Unless they are `certified` they are kmref's own in float64, whose error the bound leaves out.
    """

    subject: Subject
    kernel: Kernel
    X: F64
    Z: F64
    certified: bool = True

    @cached_property
    def _distinct(self) -> tuple[F64, F64, tuple[slice, np.ndarray, np.ndarray]]:
        (X, rows), (Z, columns) = (
            np.unique(points, axis=0, return_inverse=True) for points in (self.X, self.Z)
        )
        return X, Z, (slice(None), rows.reshape(-1, 1), columns.reshape(1, -1))

    @cached_property
    def _truth(self) -> tuple[F64, F64]:
        if not self.certified:
            return kernel_gradient(self.kernel, *self._distinct[:2]), np.zeros(())
        return central_differences(self.kernel, *self._distinct[:2])

    @property
    def values(self) -> F64:
        return self._truth[0][self._distinct[2]]

    def _moved(self, X: F64, Z: F64, shift: F64 | float) -> F64:
        """How far the derivatives move when each coordinate of X in turn is rounded."""
        n, d = X.shape
        steps = self.subject.rounding.summing(d) * (np.abs(X) + shift)[:, None] * np.eye(d)
        points = X[:, None, None] + np.stack([0 * steps, steps, -steps], axis=1)
        G = kernel_gradient(self.kernel, points.reshape(-1, d), Z)
        G = G.reshape(len(G), n, 3, d, len(Z))
        return np.asarray(np.abs(G - G[:, :, :1]).max(axis=2).sum(axis=2))

    def bound(self, *, unstable: bool = False) -> F64:
        """The error of the inputs, of the kernel value, and of the factors of the chain rule."""
        (X, Z, everywhere), (G, radii) = self._distinct, self._truth
        shift = largest_shift(X, Z) if unstable else 0.0
        by_x = self._moved(X, Z, shift)
        inputs = by_x + (by_x if self.Z is self.X else self._moved(Z, X, shift)).transpose(0, 2, 1)
        relative, B = np.zeros_like(G), np.zeros(())
        # Only the parts that hold a parameter are factors of its derivative.
        for prefix, part, columns in self.kernel.walk(np.arange(X.shape[1])):
            if not part.parameters:
                continue
            true = Reference(self.subject, part, X[:, columns], Z[:, columns])
            entries = true.unstable_bound if unstable else true.bound
            held = np.isin(
                list(self.kernel.parameters), [k for k, _, _ in part.real_fields(prefix)]
            )
            # A negligible error says nothing of the factors, though it may be all of a far tail.
            floor = negligible_error(part, true.X[:, None], true.Z[None], self.subject.rounding)
            proper = np.maximum(entries - 3 * floor, true.bound)
            relative[held] = np.maximum(relative[held], proper / np.abs(part(true.X, true.Z)))
            B = entries if part is self.kernel else B
        bound = inputs + _STEPS * (B + np.minimum(relative, 1) * np.abs(G)) + radii
        lost = np.isnan(bound) | (unstable & (relative >= 1))
        return np.where(lost, np.inf, bound)[everywhere]
