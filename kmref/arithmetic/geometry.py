"""The primitives that turn two points into one number: distances, dot products and cosines.

Each has a plain definition, which balls use as it stands. `distances` has the careful float64
forms, and `spread` the error bounds.
"""

from collections.abc import Callable, Iterator

import numpy as np
from flint import arb

from kmref.arithmetic import distances, spread
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.primitive import Primitive, R, primitive, total
from kmref.runtime.arrays import F64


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


def _ball_sqsine(x: Ball, z: Ball, lengthscale: Ball, period: Ball) -> Ball:
    return total((((x - z) / period).map(arb.sin_pi) / lengthscale) ** 2)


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


def _by_lengthscale(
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
        return _by_lengthscale(distance, degree, x, z, lengthscale)

    return on_duals


def _dual_sqsine(x: Dual, z: Dual, lengthscale: Dual, period: Dual) -> Dual:
    if x.slopes or z.slopes:
        raise TypeError("sqsine has no gradient for points that depend on a parameter")
    fixed = _by_lengthscale(distances.sqsine, 2, x, z, lengthscale, period.value)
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


def _normalize(k: Callable[[R, R], R], x: R, z: R) -> R:
    return k(x, z) / (sqrt(k(x, x)) * sqrt(k(z, z)))


def _float64_normalize(x: F64, z: F64, k: Callable[[F64, F64], F64]) -> F64:
    def norm(point: F64) -> F64:
        square = k(point, point)  # one that overflowed or lost bits to underflow is no divisor
        return np.sqrt(np.where((square > 1e-290) & (square < np.inf), square, np.nan))

    return k(x, z) / (norm(x) * norm(z))


def _ball_normalize(x: Ball, z: Ball, k: Callable[[Ball, Ball], Ball]) -> Ball:
    """Exact wherever it can be, because a later sum may land on a tie between two doubles."""
    squares = k(x, x) * k(z, z)
    ratio = k(x, z) / sqrt(squares)
    if distances.all_pairs(x.entries.shape, z.entries.shape) and ratio.entries.size > 1:
        return ratio
    same = (x.entries == z.entries).all(axis=-1) & (squares.entries > 0)
    return Ball(np.where(same, Ball.exact(1).entries, ratio.entries))


def _dual_normalize(x: Dual, z: Dual, k: Callable[[Dual, Dual], Dual]) -> Dual:
    return _normalize(k, x, z)


def _bounded_normalize(x: Bounded, z: Bounded, k: Callable[[Bounded, Bounded], Bounded]) -> Bounded:
    return _normalize(k, x, z)


_normalized = primitive(_float64_normalize, _ball_normalize, _dual_normalize, _bounded_normalize)


def normalize(k: Callable[[R, R], R], x: R, z: R) -> R:
    """k(x, z) / √(k(x, x) k(z, z))"""
    return _normalized(x, z, k)


# dot(x, z) = x·z
dot: Primitive = primitive(distances.dot, _ball_dot, _dual_pairing(distances.dot, _dot), spread.dot)
# cosine(x, z) = x·z / ‖x‖‖z‖
cosine = primitive(
    distances.cosine, _cosine, _dual_pairing(distances.cosine, _cosine), spread.cosine
)
# sqdist(x, z, ℓ) = ‖(x − z)/ℓ‖²
sqdist: Primitive = primitive(
    distances.sqdist, _ball_sqdist, _dual_distance(distances.sqdist, 2, _sqdist), spread.sqdist
)
# dist(x, z, ℓ) = ‖(x − z)/ℓ‖, also where its square underflows
dist = primitive(distances.dist, _dist, _dist, _dist)
# l1dist(x, z, ℓ) = ‖(x − z)/ℓ‖₁
l1dist = primitive(
    distances.l1dist, _l1dist, _dual_distance(distances.l1dist, 1, _l1dist), spread.l1dist
)
# sqsine(x, z, ℓ, p) = Σ sin²(π(xₖ − zₖ)/p)/ℓₖ²
sqsine = primitive(distances.sqsine, _ball_sqsine, _dual_sqsine, spread.sqsine)
