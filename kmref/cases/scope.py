"""What may be drawn for a subject: its kernels, its precision and its declared limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64, cosine
from kmref.cases.dice import Dice
from kmref.cases.families import DEFINITE, Draw, KernelChoice, domain_of, family
from kmref.cases.geometries import EXTREME_PARAMETER, ORDINARY, Geometry
from kmref.cases.precision import Precision
from kmref.kernels import Kernel, Normalized
from kmref.kernels.scales import natural_lengths, roles

_EPOCH = 1.7e9
_ATTEMPTS = 6


@dataclass(frozen=True)
class Scope:
    """`extremes` adds what is asked of kmref alone: offsets of 1e10 and scales of 1e±170."""

    kernels: tuple[KernelChoice, ...] = (*DEFINITE, "expression")
    precision: Precision = Precision()  # noqa: RUF009 (it is frozen)
    per_column: bool = False
    dims: tuple[int, ...] | None = None
    max_rows: int | None = None
    integers: bool = False
    extremes: bool = False
    positive: bool = False
    weights: bool = False
    masks: bool = False

    @property
    def draws_kernels(self) -> bool:
        """A kernel that was given as a value may be the only one that the subject knows."""
        return not any(isinstance(entry, Kernel) for entry in self.kernels)

    def rows(self, wanted: int) -> int:
        """`wanted`, or the subject's limit if that is less."""
        return min(wanted, self.max_rows or wanted)

    def layout(self, dice: Dice) -> str:
        return dice.pick(("rows", "rows", "columns", "strided"))

    def kernel(self, dice: Dice, d: int, scale: float = 1.0, *, extreme: bool = False) -> Kernel:
        """One of the scope's kernels. A kernel given as a value is never altered."""
        kind = EXTREME_PARAMETER if extreme else ORDINARY
        return self._kernel(dice, dice.pick(self.kernels), d, scale, kind)

    def sample(
        self, dice: Dice, kind: Geometry, *counts: int, dims: int | None = None
    ) -> tuple[Kernel, list[F64]] | None:
        """A kernel, and one set of points for each count. None if no such case fits the subject.

        The points are values of the subject's dtype. `dims` is a wish, which the scope overrides.
        """
        sizes = [self.rows(count) for count in counts]
        for _ in range(_ATTEMPTS):
            entry = dice.pick(self.kernels)
            options = self._widths(entry, (dims,) if dims else kind.dims)
            d = dice.rotate(options) if min(options) > 32 else dice.pick(options)  # try every width
            scale = self._scale(dice, kind)
            kernel = self._kernel(dice, entry, d, scale, kind)
            lengths = natural_lengths(kernel) or (scale,)
            unit = dice.pick(lengths) if len(lengths) > 1 else lengths[0]
            points = kind.points(dice, sum(sizes), d, self._largest_offset) * unit
            points = points + (_EPOCH if kind.scale == "seconds" else 0)
            points = self.precision.round(kernel.domain.folded(points))
            if self.fits(kernel, points):
                return kernel, np.split(points, np.cumsum(sizes)[:-1])
        return None

    def _widths(self, entry: KernelChoice, wished: Sequence[int]) -> Sequence[int]:
        if isinstance(entry, Kernel) and entry.column_counts:
            return tuple(entry.column_counts)
        return self.dims or [domain_of(entry).nearest_columns(d) for d in wished]

    def _kernel(
        self, dice: Dice, entry: KernelChoice, d: int, scale: float, kind: Geometry
    ) -> Kernel:
        if isinstance(entry, Kernel):
            return entry
        per_column = self.per_column or (self.extremes and dice.pick((False, True)))
        largest = self.precision.huge / 16
        spread = min(1e6, largest**0.25) if kind.mixed_units else 1.0
        columns = d if per_column else None
        return family(entry)(Draw(dice, scale, columns, kind.extreme, largest, spread))

    @property
    def _largest_offset(self) -> float:
        """The offset at which the expansion of a squared distance has no digit left."""
        return (
            1e10 if self.extremes else min(2 / self.precision.u**0.5, self.precision.huge**0.5 / 16)
        )

    def _scale(self, dice: Dice, kind: Geometry) -> float:
        if kind.scale in ("usual", "seconds"):
            return 1.0 if kind.scale == "usual" else dice.pick((60.0, 3600.0, 10.0))
        huge = self.precision.huge
        powers = (17, 9, 40) if huge > 1e300 else (7, 4, 14) if huge > 1e30 else (0.6,)
        power = dice.pick((170, *powers) if self.extremes else powers)
        return float(10.0 ** (-power if kind.scale == "tiny" else power))

    @np.errstate(all="ignore")
    def fits(self, kernel: Kernel, points: F64) -> bool:
        """Whether the points are in the kernel's domain, and the subject's format holds the case.

        It must hold the values, and the squares of inputs, distances and lengthscales.
        """
        huge, least = self.precision.huge / 16, self.precision.tiny / self.precision.u
        if kernel.domain.excludes(points):
            return False
        for part in kernel.parts():
            if not np.all(np.abs(_diagonal(part, points)) < huge):
                return False
            if isinstance(part, Normalized):
                inner = _diagonal(part.kernel, points)
                if not np.all((inner > least**0.5) & (inner < huge**0.5)):
                    return False
        if self.extremes:
            return True
        squares, values = np.vecdot(points, points), kernel.parameters
        lengths = [abs(values[name]) for name, role in roles(kernel).items() if role != "gamma"]
        if squares.max() > huge * min([1.0, *lengths]) ** 2 / 2:
            return False
        in_range = all(huge**-0.5 < length < huge**0.5 for length in lengths)
        return in_range and not (squares.min() < least and kernel.uses(cosine))


OWN_SCOPE = Scope(extremes=True, weights=True, masks=True)


def _diagonal(kernel: Kernel, points: F64) -> F64:
    """k(x, x) by the plain steps of the formula, with nothing mended in balls."""
    x = np.zeros((1, 1, points.shape[1])) if kernel.is_stationary else points[:, None]
    return kernel.bind(lambda value, free: value)(x, x)
