"""Grade the entries of one tile. Each wider allowance is computed only where the last failed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64, Bounded
from kmref.arithmetic.rounding import Tier
from kmref.auditing.screen import truth_and_floor
from kmref.cases.precision import Precision
from kmref.files.digits import Format, Printing, half_units
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import OWN_ROUNDING, largest_shift, tile_bound
from kmref.kernels.scales import value_scales
from kmref.laws.comparison import THRESHOLD
from kmref.runtime.arrays import Index, Mask
from kmref.runtime.caching import cached_property

# An allowance of this share of √(k(x, x) k(z, z)), or of the largest entry, has decided nothing.
VACUOUS = 0.5
# Points that only seem to be rounded may excuse an error up to this share, and no more.
_EXCUSABLE = 0.01


class Grade(IntEnum):
    """What it takes to explain an entry."""

    ROUNDING = 0
    PRINTED_POINTS = 1
    UNJUDGED = 2
    UNSTABLE = 3
    WRONG = 4


@dataclass(frozen=True, eq=False)
class Graded:
    """The entries of a tile that the screen did not pass."""

    rows: Index
    columns: Index
    error: F64
    allowed: F64
    grade: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class SavedMatrix:
    """A saved matrix and what it should be. `stored` is the format of K's own array.

    Its diagonal has the declared `jitter` added, and any entry may be off by the `promised` error.
    """

    K: Any
    kernel: Kernel
    X: F64
    Z: F64
    precision: Precision
    stored: Precision
    printing: tuple[Printing, Printing, Printing]  # of K, X and Z
    points_declared: bool = False
    jitter: float = 0.0
    promised: float = 0.0

    def declaring(self, jitter: float, accuracy: float) -> "SavedMatrix":
        """With these two facts. The scale of K is its largest k(x, x), or else its first rows."""
        if jitter and not np.array_equal(self.X, self.Z):
            raise ValueError("a jitter goes on the diagonal of k(X), so leave out Z or the jitter")
        promised = 8 * self.precision.u * jitter
        if accuracy:
            with np.errstate(invalid="ignore"):
                sizes = [np.fmax.reduce(norms, initial=0) ** 2 for norms in self._norms]
            promised += accuracy * max(*sizes, np.abs(self.kernel(self.X[:8], self.Z)).max())
        return replace(self, jitter=jitter, promised=promised)

    def only(self, i: int, j: int) -> "SavedMatrix":
        """One entry alone. It holds copies, so the caller may go on to change K or X."""
        places = np.ix_([i], [j]), [i], [j]
        K, X, Z = self.K[places[0]], self.X[[i]], self.Z[[j]]
        of_K, of_X, of_Z = map(Printing.at, self.printing, places)
        jitter = self.jitter * (i == j)
        return replace(self, K=K, X=X, Z=Z, printing=(of_K, of_X, of_Z), jitter=jitter)

    @cached_property
    def _shift(self) -> F64:
        return largest_shift(self.X, self.Z)

    @cached_property
    def _norms(self) -> tuple[F64, F64]:
        return value_scales(self.kernel, self.X, self.Z), value_scales(self.kernel, self.Z, self.X)

    @property
    def _factor(self) -> float:
        """The truth is kmref's float64 value, whose bound has the same form and scales with u."""
        return THRESHOLD * (1 + OWN_ROUNDING.u / self.precision.rounding(Tier.BACKWARD).u_sum)

    def _each(self, bound: Callable[..., F64], rows: Index, columns: Index) -> F64:
        """`bound(i, j)` of these entries, from their whole block if that is quicker."""
        if not len(rows):
            return np.zeros(0)
        top, left = rows.min(), columns.min()
        down, across = np.arange(top, rows.max() + 1), np.arange(left, columns.max() + 1)
        dims = self.X.shape[1]
        if len(rows) * (1.5 + dims / 8) > len(down) * len(across):
            found: F64 = bound(down[:, None], across[None])[rows - top, columns - left]
            return found
        batches = tiles.spans(len(rows), 2**17 // dims + 1)
        return np.concatenate([bound(rows[b, None], columns[b, None])[:, 0] for b in batches])

    def rounding_allowance(self, tier: Tier, rows: Index, columns: Index) -> F64:
        def bound(i: Index, j: Index) -> F64:
            rounding = self.precision.rounding(tier)
            return tile_bound(self.kernel, self.X[i], self.Z[j], rounding, self._shift)

        return self._factor * self._each(bound, rows, columns)

    def _moved(self, roundings: list[Format | F64 | None], i: Index, j: Index) -> F64:
        x, z = (
            Bounded(P[k], np.zeros(P[k].shape) if r is None else half_units(r, P, k), OWN_ROUNDING)
            for r, P, k in zip(roundings, (self.X, self.Z), (i, j), strict=True)
        )
        exactly = self.kernel.bind(lambda value, free: Bounded(value, np.zeros(()), OWN_ROUNDING))
        error = exactly(x, z).settled().error
        return np.where(np.isnan(error), np.full(np.broadcast(i, j).shape, np.inf), error)

    def point_allowance(self, rows: Index, columns: Index, *, lenient: bool = False) -> F64:
        """How far the printing of the points may have moved these entries."""
        roundings = [_rounding(each, lenient) for each in self.printing[1:]]
        if all(each is None for each in roundings):
            return np.zeros(len(rows))
        return self._each(partial(self._moved, roundings), rows, columns)

    def saving_allowance(self, where: Any, size: F64, *, lenient: bool = False) -> F64 | float:
        """What K[where] lost in print or in a narrower dtype, with the error that is promised."""
        rounding = _rounding(self.printing[0], lenient)
        lost = self.promised + (0.0 if rounding is None else half_units(rounding, self.K, where))
        if self.stored.u > self.precision.u or self.stored.tiny > self.precision.tiny:
            return lost + self.stored.u * (size + self.stored.tiny)
        return lost

    def screened(self, tile: tiles.Tile) -> tuple[F64, F64, Mask]:
        """The true sizes, the errors, and the entries that need their full allowance."""
        X, Z = self.X[tile[0]], self.Z[tile[1]]
        rounding = self.precision.rounding(Tier.BACKWARD)
        true, limit = truth_and_floor(self.kernel, X, Z, rounding, (self.X, self.Z))
        if self.jitter:
            true = true + self.jitter * np.eye(len(X), len(Z), tile[0].start - tile[1].start)
        error = np.subtract(self.K[tile], true, dtype=np.float64, casting="unsafe")
        error, size = np.abs(error, out=error), np.abs(true)
        limit *= self._factor
        limit += self.saving_allowance(tile, size)
        return size, error, ~(error < limit)

    def graded(
        self, rows: Index, columns: Index, error: F64, size: F64, *, lenient: bool = False
    ) -> Graded:
        """With `lenient`, short numbers are taken to be rounded even if they may be exact."""
        saving = self.saving_allowance((rows, columns), size, lenient=lenient)
        sound = self.rounding_allowance(Tier.BACKWARD, rows, columns)
        allowed, finite = sound + saving, np.isfinite(error)
        grade = np.zeros(len(rows), dtype=np.int8)
        scale = self._norms[0][rows] * self._norms[1][columns]

        over = np.flatnonzero(~(error <= allowed))
        allowed[over] += self.point_allowance(rows[over], columns[over], lenient=lenient)
        excusable = self.points_declared | (allowed[over] <= _EXCUSABLE * scale[over])
        grade[over] = np.where(excusable, Grade.PRINTED_POINTS, Grade.UNJUDGED)
        grade[~(allowed < VACUOUS * scale)] = Grade.UNJUDGED

        bad = np.flatnonzero(~(error <= allowed) | ~finite)
        wider = self.rounding_allowance(Tier.UNSTABLE, rows[bad], columns[bad])
        cancels = error[bad] <= allowed[bad] + np.fmax(wider - sound[bad], 0)
        cancels = np.where(finite[bad], cancels, wider > self.precision.huge)
        grade[bad] = np.where(cancels, Grade.UNSTABLE, Grade.WRONG)
        grade[~finite & (size > min(self.precision.huge, self.stored.huge))] = Grade.UNJUDGED
        return Graded(rows, columns, error, allowed, grade)

    @property
    def may_be_rounded(self) -> bool:
        """Whether some file has numbers so short that they may or may not have been rounded."""
        return any(each.possible is not None for each in self.printing)


def _rounding(printing: Printing, lenient: bool) -> Format | F64 | None:
    return printing.possible if lenient and printing.possible is not None else printing.evident
