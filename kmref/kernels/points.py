"""Which points a kernel takes, and the errors that other points get."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, FormulaError
from kmref.kernels import tiles
from kmref.kernels.domain import EVERYWHERE, Domain
from kmref.kernels.formula import Formula
from kmref.kernels.parameters import Labelled
from kmref.runtime import validation
from kmref.runtime.caching import cached_property


@dataclass(frozen=True, init=False, eq=False)
class TakesPoints(Formula):
    """A formula that checks a user's points against its domain and its columns."""

    _domain: ClassVar[Domain] = EVERYWHERE

    @cached_property
    def domain(self) -> Domain:
        """The points that it takes: the `Domain` that all of its parts share."""
        domains = [self._domain, *(part.domain for part in self.inner_kernels.values())]
        domain = functools.reduce(operator.and_, domains)
        domain &= Domain(fewest_columns=self.trace.fewest_columns)
        return EVERYWHERE if domain == EVERYWHERE else domain

    @cached_property
    def column_names(self) -> tuple[object, ...] | None:
        """The names that a pandas Series gave to its per-column parameters."""
        own = [value.names for value in self.arguments.values() if isinstance(value, Labelled)]
        inner = [part.column_names for part in self.inner_kernels.values()]
        found = list(dict.fromkeys(filter(None, own + inner)))
        if len(found) > 1:
            raise ValueError(f"the kernel names its columns both {found[0]} and {found[1]}")
        return found[0] if found else None

    def points(self, X: ArrayLike, name: str = "X") -> F64:
        """X as a matrix of points that this kernel accepts."""
        return self.accepted(validation.points(X, name), X, name)

    def point_pair(self, X: ArrayLike, Z: ArrayLike | None) -> tuple[F64, F64]:
        """Two such matrices with the same columns. Without `Z`, both are the same object."""
        left, right = validation.point_pair(X, Z)
        self.accepted(left, X, "X")
        return left, right if right is left else self.accepted(right, Z, "Z")

    def accepted(self, points: F64, given: object, name: str) -> F64:
        """`points`, if their columns and range suit it. `given` is the user's object, for names."""
        self.require_columns(points.shape[1])
        if columns := validation.column_names(given):
            self.require_column_names(columns, name)
            if not self.unplaced and self.for_columns(columns) is not self:
                raise ValueError(f"{name} has the columns {columns}, in a new order for {self}")
        if reason := self.domain.excludes(points):
            hint = "; its points are row numbers, as in np.arange(n)" if self.domain.whole else ""
            raise ValueError(f"{name} {reason} for {self}{hint}")
        if len(points) > 1 and points.shape[1] not in self._tried and self.is_watched:
            self._try_on(points[np.linspace(0, len(points) - 1, 4, dtype=int)])
        return points

    def require_column_names(self, columns: Sequence[object], name: str) -> None:
        """Raise unless the per-column parameters are for these columns, if they say."""
        mine = self.column_names
        if mine and not _agree(list(map(str, mine)), list(map(str, columns))):
            raise ValueError(
                f"{name} has the columns {columns}, but the kernel's parameters are for {mine}; "
                "put them in the same order, as in lengthscales[X.columns]"
            )

    @cached_property
    def _tried(self) -> set[int]:
        """The numbers of columns for which a user's formula has passed `_try_on`."""
        return set()

    @np.errstate(all="ignore")
    def _try_on(self, X: F64) -> None:
        """Try a user's formula on a few points, and refuse it if it fails or is not symmetric.

        Only one triangle of k(X) is ever computed, so nothing later would show an asymmetry.
        """
        try:
            K = tiles.unrepaired(self, X, X)
        except ValueError as error:
            raise FormulaError(
                f"{self} combines vectors of different lengths: take the same columns of x, z "
                "and each per-column parameter, as in sqdist(x[..., :2], z[..., :2], 1)"
            ) from error
        for i, j in np.argwhere(np.abs(K - K.T) > 1e-9 * np.abs(K[np.isfinite(K)]).max(initial=0)):
            raise FormulaError(
                f"{self} is not symmetric: k(x, z) is {K[i, j]} but k(z, x) is {K[j, i]}, "
                f"for x = {X[i]} and z = {X[j]}. Write abs(x - z) or (x - z) ** 2 for x - z"
            )
        self._tried.add(X.shape[1])


def _agree(names: list[str], columns: list[str]) -> bool:
    """Columns that are only numbered, as pandas does by default, go by position."""
    numbered = columns == [str(k) for k in range(len(columns))]
    return names == columns or (numbered and set(columns).isdisjoint(names))
