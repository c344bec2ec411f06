"""What may be drawn for a subject: its kernels, its precision and its declared limits."""

from dataclasses import dataclass

import numpy as np

from kmref import kernels
from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.families import FAMILIES, Draw, family
from kmref.cases.geometries import EXTREME_PARAMETER, ORDINARY, Geometry
from kmref.cases.precision import Precision
from kmref.kernels import Kernel

_EPOCH = 1.7e9
_ATTEMPTS = 6
_BOUNDED = kernels.RBF, kernels.Laplacian, kernels.Matern, kernels.RationalQuadratic


@dataclass(frozen=True)
class Scope:
    """`harsh` adds what is asked of kmref alone: offsets of 1e10 and scales of 1e±170."""

    kernels: tuple[str | Kernel, ...] = (*FAMILIES, "expression")
    precision: Precision = Precision()  # noqa: RUF009 (it is frozen)
    per_column: bool = False
    dims: tuple[int, ...] | None = None
    max_rows: int | None = None
    integers: bool = False
    harsh: bool = False
    positive: bool = False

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
        """A kernel, and one set of points for each count. None if the subject has no fair case.

        The points are values of the subject's dtype. `dims` is a wish, which the scope overrides.
        """
        sizes = [self.rows(count) for count in counts]
        for _ in range(_ATTEMPTS):
            entry = dice.pick(self.kernels)
            fixed = () if isinstance(entry, str) else tuple(entry.column_counts)
            options = fixed or self.dims or ((dims,) if dims else kind.dims)
            d = dice.rotate(options) if min(options) > 32 else dice.pick(options)  # try every width
            scale = self._scale(dice, kind)
            kernel = self._kernel(dice, entry, d, scale, kind)
            unit = natural_length(kernel, scale)
            points = kind.points(dice, sum(sizes), d, self._reach) * unit
            points = self.precision.round(points + (_EPOCH if kind.scale == "seconds" else 0))
            if self.is_fair(kernel, points):
                return kernel, np.split(points, np.cumsum(sizes)[:-1])
        return None

    def _kernel(
        self, dice: Dice, entry: str | Kernel, d: int, scale: float, kind: Geometry
    ) -> Kernel:
        if not isinstance(entry, str):
            return entry
        per_column = self.per_column or (self.harsh and dice.pick((False, True)))
        largest = self.precision.huge / 16
        spread = min(1e6, largest**0.25) if kind.mixed_units else 1.0
        columns = d if per_column else None
        return family(entry)(Draw(dice, scale, columns, kind.extreme, largest, spread))

    @property
    def _reach(self) -> float:
        """The offset at which the expansion of a squared distance has no digit left."""
        return 1e10 if self.harsh else min(2 / self.precision.u**0.5, self.precision.huge**0.5 / 16)

    def _scale(self, dice: Dice, kind: Geometry) -> float:
        if kind.scale in ("usual", "seconds"):
            return 1.0 if kind.scale == "usual" else dice.pick((60.0, 3600.0, 10.0))
        huge = self.precision.huge
        powers = (17, 9, 40) if huge > 1e300 else (7, 4, 14) if huge > 1e30 else (0.6,)
        power = dice.pick((170, *powers) if self.harsh else powers)
        return float(10.0 ** (-power if kind.scale == "tiny" else power))

    def is_fair(self, kernel: Kernel, points: F64) -> bool:
        """Whether the squares of inputs, distances and parameters, and the values, fit."""
        huge, least = self.precision.huge / 16, self.precision.tiny / self.precision.u
        with np.errstate(all="ignore"):
            for part in kernel.parts():
                if isinstance(part, _BOUNDED):
                    continue
                diagonal = part.in_float64(points[:, None], points[:, None])
                if not np.all(np.abs(diagonal) < huge):
                    return False
                if isinstance(part, kernels.Normalized):
                    inner = part.kernel.in_float64(points[:, None], points[:, None])
                    if not np.all((inner > least**0.5) & (inner < huge**0.5)):
                        return False
            if self.harsh:
                return True
            squares = np.vecdot(points, points)
            lengths = _lengths(kernel) or [1.0]
            if squares.max() > huge * min(1.0, min(lengths)) * min(1.0, min(lengths)) / 2:
                return False
        needs_direction = any(isinstance(p, kernels.CosineSimilarity) for p in kernel.parts())
        in_range = all(huge**-0.5 < length < huge**0.5 for length in lengths)
        return in_range and not (needs_direction and squares.min() < least)


OWN_SCOPE = Scope(harsh=True)


def _lengths(kernel: Kernel) -> list[float]:
    return [v for name, v in kernel.parameters.items() if "lengthscale" in name or "period" in name]


def natural_length(kernel: Kernel, otherwise: float = 1.0) -> F64:
    """The distance, or one per column, over which the kernel changes markedly."""
    for part in kernel.parts():
        fields = part.arguments
        if "period" in fields:
            return np.asarray(fields["period"] * np.minimum(fields.get("lengthscale", 1), 1) / 4)
        if "lengthscale" in fields:
            return np.asarray(fields["lengthscale"])
        if "gamma" in fields:
            return np.asarray(fields["gamma"] ** -0.5)
    return np.asarray(otherwise)
