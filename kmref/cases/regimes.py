"""Named kinds of case. Each is there because some kind of fault shows nowhere else."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Generic, TypeVar, cast

import numpy as np

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES, ORDINARY, Geometry
from kmref.cases.scope import Scope
from kmref.kernels.scales import depends_on

C_co = TypeVar("C_co", bound=Case, covariant=True)
D = TypeVar("D", bound=Case)

# Faults that the regimes of several operations target.
SQUEEZED = "an axis of length 1 that is squeezed or broadcast"
TRANSPOSED = "a transposed matrix, or a square one taken to be symmetric"
LAST_TILE = "a slip in the last partial tile"
ANOTHER_ALGORITHM = "a change of algorithm at some size"


@dataclass(frozen=True, eq=False)
class Regime(Generic[C_co]):
    """A named kind of case, which is there because some kind of fault shows nowhere else.

    Attributes:
        name: What reports call it, such as "far_clusters".
        draw: `draw(dice, scope, regime)` makes a case, or None if the scope allows none. It takes
            its choices from the dice, and the kernels and declared limits from the scope.
        geometry: The kind of point set, for `draw` to read.
        shape: The rows of each array, for `draw` to read. If the subject takes fewer, the case is
            still tried, but not under this name.
        dims: The number of columns to draw, if the subject takes it.
        columns: The least and most columns at which the name holds.
        targets: The fault that it is there to find.
        shrinks: False if its cases are dear, and fail only at their full size.
        fact: If given, it has cases only for a subject that declares this fact.

    Example:
        >>> diag = kmref.laws.operation_named("diag")
        >>> def at_the_origin(dice, scope, regime):
        ...     return diag.inputs(kmref.RBF(), np.zeros((dice.integer(1, 5), 2)))
        >>> origin = kmref.laws.Regime("origin", at_the_origin)
        >>> law = kmref.laws.Law("diag.origin", "k(0, 0) is right", diag.truth.measure, [origin])
        >>> [case.regime for case in law.cases()]
        ['origin', 'origin']
    """

    name: str
    draw: Callable[[Dice, Scope, Regime[Any]], C_co | None]
    _: KW_ONLY
    geometry: Geometry = ORDINARY
    shape: tuple[int, ...] = ()
    dims: int | None = None
    columns: tuple[int, float] = (1, math.inf)
    targets: str = ""
    shrinks: bool = True
    fact: str = ""

    def case(self, dice: Dice, scope: Scope) -> C_co | None:
        """Draw one case within the scope's limits, or None if it allows none."""
        if self.fact and not getattr(scope, self.fact):
            return None
        if (drawn := self.draw(dice, scope, self)) is None:
            return None
        case = scope.confined(drawn, dice, ends=self.name != ORDINARY.name)
        if case is None or not is_in_domain(case) or not (case is drawn or fits(case, scope)):
            return None
        kept = self.name == self.geometry.name or _is_near(case, drawn)
        return replace(case, regime=self.name if kept and self._describes(case, scope) else "")

    def then(self, step: Callable[[Dice, Scope, C_co], D | None]) -> Regime[D]:
        """The same regime, with each case passed through `step(dice, scope, case)`."""

        def draw(dice: Dice, scope: Scope, regime: Regime[Any]) -> D | None:
            case = self.draw(dice, scope, regime)
            return None if case is None else step(dice, scope, case)

        return replace(cast(Regime[D], self), draw=draw)

    def _describes(self, case: Case, scope: Scope) -> bool:
        least, most = self.columns
        return (
            all(scope.rows(count) == count for count in self.shape)
            and all(least <= points.shape[1] <= most for points in case.point_sets.values())
            and _kernels_allow(self.geometry, case, scope)
        )


def _is_near(case: Case, drawn: Case) -> bool:
    """Whether the declared ranges have left each number within a factor of 100 of that drawn.

    If not, the regime's name may be untrue, as that of a tiny ridge would be.
    """
    numbers = ((v, drawn[k]) for k, v in case.arguments.items() if isinstance(v, float))
    return all(new / 100 <= old <= new * 100 for new, old in numbers if new != old)


def _kernels_allow(geometry: Geometry, case: Case, scope: Scope) -> bool:
    """Whether the case really has a geometry that rests on the kernel's parameters.

    Those may be fixed or absent, and then the case does not go under the geometry's name.
    """
    if geometry.extreme:
        usual, extreme = (scope.kernel(Dice.seeded(0), 1, extreme=flag) for flag in (False, True))
        return usual != extreme
    drawn = scope.draws_kernels
    if geometry.mixed_units:
        return drawn and any(kernel.column_counts for kernel in case.kernels.values())
    if geometry.scale in ("tiny", "huge") and (scope.ranges or not drawn):
        # The points follow the kernel's lengthscale.
        size = max(np.abs(points).max() for points in case.point_sets.values())
        return bool(size < 1e-3 if geometry.scale == "tiny" else size > 1e3)
    return True


def fits(case: Case, scope: Scope) -> bool:
    """Whether each kernel's values on the points are within the subject's format."""
    sets = list(case.point_sets.values())
    return not sets or all(scope.fits(k, np.vstack(sets)) for k in case.kernels.values())


def is_in_domain(case: Case) -> bool:
    """Whether each kernel is a kernel on the points."""
    sets = case.point_sets.values()
    return not any(k.domain.excludes(points) for k in case.kernels.values() for points in sets)


def shows_its_kernels(case: Case, scope: Scope) -> bool:
    """Whether some entry of each kernel depends on the points. If not, any formula would pass."""
    sets, u, tiny = list(case.point_sets.values()), scope.precision.u, scope.precision.tiny
    if len({points.shape[1] for points in sets}) != 1:
        return True
    return all(depends_on(kernel, np.vstack(sets), u, tiny) for kernel in case.kernels.values())


def by_geometry(
    draw: Callable[[Dice, Scope, Regime[Any]], D | None],
    geometries: Iterable[Geometry] = GEOMETRIES.values(),
) -> tuple[Regime[D], ...]:
    """One regime for each kind of point set, under its name."""
    return tuple(
        Regime(each.name, draw, geometry=each, columns=each.columns, targets=each.targets)
        for each in geometries
    )
