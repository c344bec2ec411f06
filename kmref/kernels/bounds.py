"""How far rounding could move a kernel's value, from the kernel's own formula."""

import numpy as np

from kmref.arithmetic import F64, Bounded
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.kernels import tiles
from kmref.kernels.formula import Formula

OWN_ROUNDING = Rounding()


@np.errstate(all="ignore")
def tile_bound(kernel: Formula, x: F64, z: F64, rounding: Rounding, shift: F64) -> F64:
    """The bound for points that broadcast. `shift` is that of the whole data set."""

    def lift(value: F64, free: bool) -> Bounded:
        error = Bounded.given(value, rounding).error + rounding.stored(value)
        return Bounded(value, error if free else np.zeros(()), rounding)

    points = Bounded.given(x, rounding, shift), Bounded.given(z, rounding, shift)
    result = kernel.bind(lift)(*points).settled()
    error = result.error
    if rounding.tier is Tier.FORWARD and kernel.is_watched:
        redone = np.isnan(kernel.in_float64(x, z))  # in balls, and then rounded once
        error = error * np.where(redone, rounding.u, 1)
    # Other code may multiply one rounded factor for each column.
    factors = 0 if rounding.tier is Tier.FORWARD else x.shape[-1] - 1
    relative = rounding.u + factors * rounding.u_sum
    error = error + relative * np.abs(result.value) + rounding.tiny
    if rounding.tier is Tier.UNSTABLE and rounding.floors:
        error = error + negligible_error(kernel, x, z, rounding)
    shape = np.broadcast_shapes(x.shape[:2], z.shape[:2])
    bound: F64 = np.where(np.isnan(error), np.full(shape, np.inf), error)
    return bound


@np.errstate(all="ignore")
def negligible_error(kernel: Formula, x: F64, z: F64, rounding: Rounding) -> F64:
    """A floor under the tails, or a zero that another spelling just misses, leaves this much."""
    plain = kernel.bind(lambda value, free: value)
    a, b = (np.sqrt(np.abs(np.nan_to_num(plain(p, p), posinf=0, neginf=0))) for p in (x, z))
    return np.asarray(rounding.negligible * a * b)


def largest_shift(X: F64, Z: F64) -> F64:
    """How far centring on any mix of the points could move each column."""
    shift: F64 = np.abs(np.vstack([X, Z])).max(axis=0, initial=0)
    return shift


def matrix_bound(
    kernel: Formula, X: F64, Z: F64, rounding: Rounding = OWN_ROUNDING, shift: F64 | None = None
) -> F64:
    """A bound on the error of each entry of k(X, Z). It is infinite where nothing can be said."""
    shift = largest_shift(X, Z) if shift is None else shift
    return tiles.assemble(
        lambda x, z: tile_bound(kernel, x[:, None], z[None], rounding, shift), X, Z
    )


def pair_bound(
    kernel: Formula, X: F64, Z: F64, rounding: Rounding = OWN_ROUNDING, shift: F64 | None = None
) -> F64:
    """A bound on the error of each k(X[i], Z[i]). `shift` is that of the whole data set."""
    shift = largest_shift(X, Z) if shift is None else shift
    return tile_bound(kernel, X[:, None], Z[:, None], rounding, shift)[:, 0]
