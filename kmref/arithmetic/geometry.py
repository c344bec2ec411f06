"""The primitives that turn two points into one number: distances, dot products and cosines.

Each has a plain definition, which balls use as it stands. `distances` has the careful float64
forms, and `spread` the error bounds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from flint import arb

from kmref.arithmetic import distances, spread
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.normalizing import normalize
from kmref.arithmetic.primitive import (
    Form,
    Primitive,
    R,
    Unary,
    function,
    implemented_by,
    total,
)
from kmref.arithmetic.rounding import Tier
from kmref.runtime.arrays import F64

sin_pi: Unary = function(
    Form("sin_pi(t)"),
    lambda t: np.sin(np.pi * t),
    arb.sin_pi,
    (lambda y, t: np.pi * np.cos(np.pi * t),),
)


def _dot(x: R, z: R) -> R:
    return total(x * z)


def _sqdist(x: R, z: R, lengthscale: R) -> R:
    return total(((x - z) / lengthscale) ** 2)


def _dist(x: R, z: R, lengthscale: R) -> R:
    return sqrt(sqdist(x, z, lengthscale))


def _l1dist(x: R, z: R, lengthscale: R) -> R:
    return total(abs(x - z) / lengthscale)


def _cosine(x: R, z: R) -> R:
    return normalize(dot, x, z)


def _sqsine(x: R, z: R, lengthscale: R, period: R) -> R:
    return total((sin_pi((x - z) / period) / lengthscale) ** 2)


def _ball_dot(x: Ball, z: Ball) -> Ball:
    if distances.all_pairs(x.entries.shape, z.entries.shape):
        return x[:, 0] @ z[0].T
    return _dot(x, z)


def _ball_sqdist(x: Ball, z: Ball, lengthscale: Ball) -> Ball:
    """A matrix product is far faster, and whatever it cancels shows in the radius."""
    if not distances.all_pairs(x.entries.shape, z.entries.shape) or x.entries.shape[-1] == 1:
        return _sqdist(x, z, lengthscale)
    a, b = (x[:, 0] - z[0, 0]) / lengthscale, (z[0] - z[0, 0]) / lengthscale
    left = np.column_stack([a.entries, _dot(a, a).entries, np.full(len(a.entries), arb(1))])
    right = np.column_stack([(-2 * b).entries, np.full(len(b.entries), arb(1)), _dot(b, b).entries])
    result = Ball(left) @ Ball(right.T)
    # Equal points must be at exactly 0, or a rough kernel would lose half its bits to the root.
    rows, columns = np.nonzero(~(result.entries > arb(0)))
    result.entries[rows, columns] = _sqdist(x[rows, 0], z[0, columns], lengthscale).entries
    return result


def by_lengthscale(
    distance: Callable[..., F64], degree: int, x: Dual, z: Dual, lengthscale: Dual, *rest: F64
) -> Dual:
    """A sum of terms cₖ/ℓₖ^q, whose derivative by log ℓₖ is −q times term k."""
    scale = lengthscale.value
    value = distance(x.value, z.value, scale, *rest)

    def source() -> Iterator[tuple[int, F64]]:
        for index, derivative in lengthscale.derivatives():
            if scale.ndim == 0:
                yield index, -degree * derivative / scale * value
                continue
            rates = -degree * (derivative / scale)
            for k in rates.nonzero()[0].tolist():
                term = distance(x.value[..., k, None], z.value[..., k, None], scale[k], *rest)
                yield index, np.multiply(term, rates[k], out=term)

    return Dual.of_source(value, source)


def _dual_distance(
    distance: Callable[..., F64], degree: int, definition: Callable[..., Dual]
) -> Callable[[Dual, Dual, Dual], Dual]:
    def on_duals(x: Dual, z: Dual, lengthscale: Dual) -> Dual:
        if x.slopes or z.slopes:  # the formula has moved the points by a parameter
            return definition(x, z, lengthscale)
        return by_lengthscale(distance, degree, x, z, lengthscale)

    return on_duals


def _dual_dist(x: Dual, z: Dual, lengthscale: Dual) -> Dual:
    """Where the square underflows, a rough kernel still has a slope, which only balls can find."""
    r = _dist(x, z, lengthscale)
    if (close := r.value < 1e-100).any():
        close &= (x.value != z.value).any(axis=-1)
    return r * Dual(np.where(close, np.nan, 1.0)) if close.any() else r


def _bounded_dist(x: Bounded, z: Bounded, lengthscale: Bounded) -> Bounded:
    """Where the square underflows, kmref's own distance still has a value, and a rounding of it."""
    r = _dist(x, z, lengthscale)
    if r.rounding.tier is not Tier.FORWARD or not (close := r.value[0] < 1e-140).any():
        return r
    true = np.where(close, distances.dist(x.value, z.value, lengthscale.value), 0)
    true, g = np.nan_to_num(true, nan=1e-290), r.rounding.summing(x.value.shape[-1])
    return Bounded(np.maximum(r.value, true), r.error + g * true, r.rounding, r.origin)


def _dual_sqsine(x: Dual, z: Dual, lengthscale: Dual, period: Dual) -> Dual:
    if x.slopes or z.slopes:
        return _sqsine(x, z, lengthscale, period)
    fixed = by_lengthscale(distances.sqsine, 2, x, z, lengthscale, period.value)
    values = x.value, z.value, lengthscale.value, period.value
    return Dual.chain(
        fixed.value,
        (fixed, lambda: np.ones(())),
        (period, lambda: distances.sqsine_by_log_period(*values) / period.value),
    )


def _dual_pairing(
    pairing: Callable[[F64, F64], F64], definition: Callable[[Dual, Dual], Dual]
) -> Callable[[Dual, Dual], Dual]:
    return lambda x, z: (
        definition(x, z) if x.slopes or z.slopes else Dual(pairing(x.value, z.value))
    )


_BOTH = "translation", "rotation"


@implemented_by(
    Primitive(
        Form("dot(x, z)", (1, 1), ignores=("rotation",)),
        distances.dot,
        _ball_dot,
        _dual_pairing(distances.dot, _dot),
        spread.dot,
    )
)
def dot(x: R, z: R, /) -> R:
    """The dot product x·z = Σₖ xₖzₖ of two points.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[2.0, 1.0]]])
        >>> kmref.arithmetic.dot(x, z)
        array([[10.]])
    """


@implemented_by(
    Primitive(
        Form("cosine(x, z)", (0, 0), ignores=("rotation",)),
        distances.cosine,
        _cosine,
        _dual_pairing(distances.cosine, _cosine),
        spread.cosine,
    )
)
def cosine(x: R, z: R, /) -> R:
    """x·z / (‖x‖‖z‖), at any scale, for two points other than 0.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[2.0, 0.0]]])
        >>> kmref.arithmetic.cosine(x, z)
        array([[0.6]])
    """


@implemented_by(
    Primitive(
        Form("sqdist(x, z, lengthscale)", (2, 0, -2), (0, 1), _BOTH),
        distances.sqdist,
        _ball_sqdist,
        _dual_distance(distances.sqdist, 2, _sqdist),
        spread.sqdist,
    )
)
def sqdist(x: R, z: R, lengthscale: R | float, /) -> R:
    """‖(x − z)/ℓ‖², which keeps its digits however far from 0 the two points lie.

    The `lengthscale` ℓ is one number, such as 1, or one per column. It cannot depend on the points.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[0.0, 0.0]]])
        >>> kmref.arithmetic.sqdist(x, z, 2)
        array([[6.25]])
    """


@implemented_by(
    Primitive(
        Form("dist(x, z, lengthscale)", (1, 0, -1), (0, 1), _BOTH),
        distances.dist,
        _dist,
        _dual_dist,
        _bounded_dist,
    )
)
def dist(x: R, z: R, lengthscale: R | float, /) -> R:
    """‖(x − z)/ℓ‖, even where its square underflows. The `lengthscale` ℓ is as for `sqdist`.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[0.0, 0.0]]])
        >>> kmref.arithmetic.dist(x, z, 1)
        array([[5.]])
    """


@implemented_by(
    Primitive(
        Form("l1dist(x, z, lengthscale)", (1, 0, -1), (0, 1), ("translation",)),
        distances.l1dist,
        _l1dist,
        _dual_distance(distances.l1dist, 1, _l1dist),
        spread.l1dist,
    )
)
def l1dist(x: R, z: R, lengthscale: R | float, /) -> R:
    """Σₖ |xₖ − zₖ|/ℓₖ, for two points x and z. The `lengthscale` ℓ is as for `sqdist`.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[0.0, 0.0]]])
        >>> kmref.arithmetic.l1dist(x, z, 1)
        array([[7.]])
    """


@implemented_by(
    Primitive(
        Form("sqsine(x, z, lengthscale, period)", (0, 0, -2, 0), (0, 1, 3), ("translation",)),
        distances.sqsine,
        _sqsine,
        _dual_sqsine,
        spread.sqsine,
    )
)
def sqsine(x: R, z: R, lengthscale: R | float, period: R | float, /) -> R:
    """Σₖ sin²(π(xₖ − zₖ)/p)/ℓₖ², which keeps its digits however many periods part x and z.

    The `lengthscale` ℓ is as for `sqdist`. The `period` p is one number.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[0.0, 0.0]]])
        >>> kmref.arithmetic.sqsine(x, z, 1, 2)
        array([[1.]])
    """


def _counting(name: str, group: int) -> Primitive:
    def count(points: F64) -> F64:
        return np.asarray(float(points.shape[-1] // group))

    return Primitive(
        Form(f"{name}(x)", (0,), ignores=_BOTH),
        count,
        lambda x: Ball.exact(count(x.entries)),
        lambda x: Dual(count(x.value)),
        lambda x: Bounded(count(x.value), np.zeros(()), x.rounding),
    )


half_columns: Unary = _counting("half_columns", 2)  # ⌊d/2⌋


@implemented_by(_counting("columns", 1))
def columns(x: R, /) -> R:
    """The number of coordinates of the point x.

    Example:
        >>> kmref.arithmetic.columns(np.array([[[3.0, 4.0]]]))
        array(2.)
    """
