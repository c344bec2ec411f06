"""Keep the digits that centring would cancel.

Where the feature vectors lie close together and far from 0, as for a linear kernel on offset
data or a very wide RBF, a rounded K has already lost their differences. Kernel PCA, MMD and HSIC
ignore the origin of feature space, so they can move it to one of the points before rounding.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb

from kmref.arithmetic import F64, Ball, R, dot, sqdist
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import RBF, Constant, Kernel, Linear, balls, tiles
from kmref.kernels.formula import Formula, parameter
from kmref.kernels.kernel import Scaled, Sum
from kmref.runtime.errors import PrecisionError

_CLOSED_FORMS = Linear, RBF, Constant, Sum, Scaled
# The factor by which centring may magnify rounding, before the origin is moved.
_LOSS_IF_CHEAP, _LOSS_IF_IN_BALLS = 2.0**4, 2.0**16
_LEAST, _MOST = 1e-280, 1e300


@dataclass(frozen=True)
class Shifted(Formula):
    """⟨φ(x) − φ(p), φ(z) − φ(p)⟩ for the origin p. Errors far below `size` do not matter."""

    kernel: Kernel
    origin: tuple[float, ...] = parameter(least=-np.inf, most=np.inf, fixed=True, per_column=True)
    size: float = parameter(0.0, least=0, most=np.inf, fixed=True)

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R], origin: R, size: R) -> R:
        p = origin[None, None]  # type: ignore[index]
        return (kernel(x, z) - kernel(x, p)) - (kernel(p, z) - kernel(p, p))

    @functools.cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        return functools.partial(self._part, self.kernel)

    def _part(self, kernel: Kernel, x: F64, z: F64) -> F64:
        p = np.array([[self.origin]])
        if type(kernel) not in _CLOSED_FORMS:
            return self._in_balls(kernel, x, z)
        match kernel:
            case Sum():
                return self._part(kernel.left, x, z) + self._part(kernel.right, x, z)
            case Scaled():
                return kernel.scale * self._part(kernel.kernel, x, z)
            case Linear():
                return np.asarray(dot(x - p, z - p))
            case RBF():
                scale = np.array(kernel.lengthscale)
                xz, xp, pz = (
                    np.expm1(sqdist(*pair, scale) / -2) for pair in ((x, z), (x, p), (p, z))
                )
                return np.asarray(xz - (xp + pz))
        return np.zeros(())

    def _in_balls(self, kernel: Kernel, x: F64, z: F64) -> F64:
        """An entry that no precision settles is NaN, which the driver reports."""
        for bits in PRECISIONS:
            with working_precision(bits):
                found = balls.in_balls(Shifted(kernel, self.origin))(Ball.exact(x), Ball.exact(z))
                values, radii = found.midpoint(), found.map(arb.rad).midpoint()
            settled = radii <= 2.0**-56 * np.maximum(np.abs(values), self.size)
            if settled.all():
                break
        return np.where(settled, values, np.nan)

    def __repr__(self) -> str:
        return repr(self.kernel)


def for_centering(kernel: Kernel, X: F64) -> Formula:
    """`kernel`, or a formula with the same centred matrix on X that keeps more of its digits."""
    n, squares = len(X), tiles.pairs(kernel, X, X)
    size = _mean_size(kernel, squares)
    probes = [0, n // 2, -1]  # three, since any one of them may be an outlier
    products = tiles.matrix(kernel, X, X[probes]).sum(axis=0) / n
    spread = (size - 2 * products + squares[probes]).min()  # the mean of ‖φ(x) − φ(probe)‖²
    cheap = all(type(part) in _CLOSED_FORMS for part in kernel.parts())
    if spread > max(size / (_LOSS_IF_CHEAP if cheap else _LOSS_IF_IN_BALLS), _LEAST):
        return kernel
    origin = _central_row(X)
    shifted = Shifted(kernel, tuple(origin.tolist()))
    if (spread := _mean_size(kernel, tiles.pairs(shifted, X, X))) > _LEAST:
        return Shifted(kernel, shifted.origin, spread)
    others = np.unique(X[(origin != X).any(axis=1)], axis=0)
    with working_precision(PRECISIONS[-2]):
        if spread or (len(others) and np.any(balls.pairs(shifted, others, others).entries > 0)):
            raise PrecisionError(f"the centred values of {kernel} underflow float64; rescale X")
    return Constant(0.0)


def _mean_size(kernel: Kernel, squares: F64) -> float:
    size = float(np.abs(squares / len(squares)).sum())
    if size > _MOST / len(squares) ** 2:
        raise PrecisionError(f"sums of the values of {kernel} overflow float64; rescale X")
    return size


def _central_row(X: F64) -> F64:
    middle = np.sort(X, axis=0)[len(X) // 2]
    with np.errstate(over="ignore"):
        row: F64 = X[np.abs(X - middle).max(axis=1).argmin()]
    return row
