"""Keep the digits that centring would cancel.

Where the feature vectors lie close together and far from 0, as for a linear kernel on offset
data or a very wide RBF, a rounded K has already lost their differences. Kernel PCA, MMD and HSIC
ignore the origin of feature space, so they can move it to one of the points before rounding.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kmref import arithmetic as formula
from kmref.arithmetic import F64, Ball, R
from kmref.arithmetic.ball import PRECISIONS, at_rising_precision, working_precision
from kmref.arithmetic.trace import call
from kmref.kernels import Constant, Kernel, balls, tiles
from kmref.kernels.formula import Formula
from kmref.kernels.parameters import parameter
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError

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
        p = origin
        return (kernel(x, z) - kernel(x, p)) - (kernel(p, z) - kernel(p, p))

    @cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        def evaluate(x: F64, z: F64) -> F64:
            found = _closed_form(self.kernel, x, z, np.array([[self.origin]]))
            return self._in_balls(x, z) if found is None else found

        return evaluate

    def _in_balls(self, x: F64, z: F64) -> F64:
        def attempt() -> F64 | None:
            values = balls.in_balls(self)(Ball.exact(x), Ball.exact(z)).nearest(self.size)
            return None if np.isnan(values).any() else values

        return at_rising_precision(attempt, f"{self} has no finite value at some of these points")

    def __repr__(self) -> str:
        return repr(self.kernel)


class _Distance(NamedTuple):
    """A distance, its root or a multiple of it, from x to z, from x to p and from p to z."""

    values: list[F64]


class _Centred(NamedTuple):
    """f(x, z) − f(x, p) − f(p, z) + f(p, p)"""

    value: F64


@np.errstate(all="ignore")
def _closed_form(kernel: Formula, x: F64, z: F64, p: F64) -> F64 | None:
    """The shifted value, for a sum of multiples of x·z and of exp or a power of a distance.

    The steps run on constants, `_Distance`s and `_Centred`s. Anything else is None.
    """
    left, right = object(), object()

    def inner(part: Formula, a: object, b: object) -> Any:
        usable = a is left and b is right and not part.may_cancel
        found = part.analyse(a, b, rule, lambda value: value, inner) if usable else None
        if isinstance(found, _Distance):
            return _Centred(found.values[0] - (found.values[1] + found.values[2]))
        return found

    def rule(step: Callable[..., Any], *inputs: Any) -> Any:
        if step is call:
            return call(*inputs)
        fixed = [isinstance(each, np.ndarray | np.generic | int) for each in inputs]
        if all(fixed):
            return step(*inputs)
        if inputs[0] is left and inputs[1:2] and inputs[1] is right and all(fixed[2:]):
            if step is formula.dot:
                return _Centred(step(x - p, z - p))
            if step in (formula.sqdist, formula.dist, formula.l1dist, formula.sqsine):
                return _Distance([step(*pair, *inputs[2:]) for pair in ((x, z), (x, p), (p, z))])
        if step is operator.sub and fixed[0] and not np.any(inputs[0]):
            return _step(operator.neg, inputs[1])
        if step in (operator.add, operator.mul) and fixed[0]:
            return _step(step, inputs[1], inputs[0])
        both_centred = step is operator.add and isinstance(inputs[1], _Centred)
        return _step(step, *inputs) if all(fixed[1:]) or both_centred else None

    found = inner(kernel, left, right)
    if isinstance(found, np.ndarray | np.generic):
        return np.zeros(())
    return found.value if isinstance(found, _Centred) else None


def _step(step: Callable[..., Any], a: object, *rest: Any) -> _Distance | _Centred | None:
    """One step on a distance or a centred value. expm1 keeps the digits that exp would lose."""
    scales = step in (operator.mul, operator.truediv, operator.neg)
    if isinstance(a, _Centred) and step is operator.add:
        return _Centred(a.value + rest[0].value) if isinstance(rest[0], _Centred) else a
    if isinstance(a, _Centred) and (scales or (step is formula.power and rest == (1,))):
        return _Centred(step(a.value, *rest))
    if not isinstance(a, _Distance):
        return None
    if scales or step in (formula.sqrt, formula.power):
        return _Distance([step(each, *rest) for each in a.values])
    if step not in (formula.exp, formula.pow1p):
        return None
    logarithms = a.values if step is formula.exp else [rest[0] * formula.log1p(t) for t in a.values]
    xz, xp, pz = map(np.expm1, logarithms)
    return _Centred(xz - (xp + pz))


def for_centering(kernel: Kernel, X: F64, *, in_balls: bool = True) -> Formula:
    """`kernel`, or a formula with the same centred matrix on X that keeps more of its digits.

    Moving the origin takes balls, unless the kernel has a closed form for it. Without `in_balls`, a
    definite kernel that would need them is left as it is. The origin always moves for a kernel that
    needs a constant trend, since that makes it definite.
    """
    n, squares = len(X), tiles.pairs(kernel, X, X)
    size = _mean_size(kernel, squares)
    probes = [0, n // 2, -1]  # three, since any one of them may be an outlier
    products = tiles.matrix(kernel, X, X[probes]).sum(axis=0) / n
    spread = (size - 2 * products + squares[probes]).min()  # the mean of ‖φ(x) − φ(probe)‖²
    cheap = _closed_form(kernel, *[X[:1, None]] * 3) is not None
    keeps_digits = spread > max(size / (_LOSS_IF_CHEAP if cheap else _LOSS_IF_IN_BALLS), _LEAST)
    if kernel.is_definite and (keeps_digits or not (cheap or in_balls)):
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
