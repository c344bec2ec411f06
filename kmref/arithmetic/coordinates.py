"""Primitives that take two points coordinate by coordinate. `columnwise` has their loops."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmref.arithmetic import columnwise, distances, spread
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.branches import minimum, where
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.geometry import dot
from kmref.arithmetic.primitive import Form, Primitive, R, fused, implemented_by, total
from kmref.arithmetic.rounding import Tier

_MOST_AT_ONCE = 2**20  # pairs of coordinates


def _multiplied(v: Any) -> Any:
    """By halves, so that d columns take log d steps."""
    if (d := v.value.shape[-1]) < 2:
        return v[..., 0] if d else v.total() + 1
    found = _multiplied(v[..., : d // 2] * v[..., d // 2 : d - d % 2])
    return found * v[..., -1] if d % 2 else found


def _dual_product(v: Dual) -> Dual:
    value = columnwise.product(v.value)
    return Dual(value, (_multiplied(v) * Dual(1 + 0 * value)).slopes)


@implemented_by(
    Primitive(
        Form("product(v)"),
        columnwise.product,
        lambda v: Ball(v.entries.prod(axis=-1, initial=Ball.exact(1).entries[()])),
        _dual_product,
        _multiplied,
    )
)
def product(v: R, /) -> R:
    """Πₖ vₖ, over the coordinates of a vector v, such as `minimum(x, z)`.

    Example:
        >>> kmref.arithmetic.product(np.array([[2.0, 3.0, 4.0]]))
        array([24.])
    """


def _bounded_overlap(x: Bounded, z: Bounded) -> Bounded:
    if (d := x.value.shape[-1]) == 1 or np.broadcast(x.value, z.value).size <= _MOST_AT_ONCE:
        return product(minimum(x, z))
    left, right = slice(d // 2), slice(d // 2, d)
    return overlap(x[..., left], z[..., left]) * overlap(x[..., right], z[..., right])


@fused(Form("overlap(x, z)"), columnwise.overlap, bounded=_bounded_overlap)
def overlap(x: R, z: R) -> R:
    """Π min(xₖ, zₖ), the volume that the boxes from 0 to x and from 0 to z share."""
    return product(minimum(x, z))


@fused(
    Form("chi_squared(x, z)", (1, 0), alike=(0, 1)),
    columnwise.chi_squared,
    bounded=lambda x, z: spread.chi_squared(columnwise.chi_squared(x.value, z.value), x, z),
)
def chi_squared(x: R, z: R) -> R:
    """Σ (xₖ − zₖ)²/(xₖ + zₖ), with 0/0 as 0."""
    return total(where(x + z > 0, (x - z) ** 2 / (x + z), 0))


@fused(Form("common(x, z)", (1, 1), ignores=("rotation",)), columnwise.common)
def common(x: R, z: R) -> R:
    """x·z, which for bits is the number that both have set."""
    return dot(x, z)


def _bounded_same(x: Bounded, z: Bounded) -> Bounded:
    """Rounding may join two close points, but it parts no equal ones."""
    value = columnwise.same(x.value, z.value)
    reach = sum(np.broadcast_to(p.error, p.value.shape).sum(axis=-1) for p in (x, z))
    near = distances.l1dist(x.value, z.value, np.ones(())) < reach
    if x.rounding.tier is not Tier.FORWARD:  # there, an error says that the points are not known
        near &= value == 0
    return Bounded(value, near.astype(np.float64), x.rounding)


@fused(
    Form("same(x, z)", (0, 0), alike=(0, 1), ignores=("translation", "rotation")),
    columnwise.same,
    bounded=_bounded_same,
)
def same(x: R, z: R) -> R:
    """1 where x = z, else 0."""
    found: R = where(total(abs(x - z)) > 0, 0, 1)
    return found
