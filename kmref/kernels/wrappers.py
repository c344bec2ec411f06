"""Two ways to place a kernel in an expression: on some of the columns, and under a name."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import R
from kmref.kernels.combinations import Power, Product, Scaled, Sum, operand
from kmref.kernels.domain import Domain
from kmref.kernels.kernel import Kernel
from kmref.kernels.parameters import Columns, Labelled
from kmref.kernels.spectra import Sampler, Spectrum
from kmref.runtime.caching import cached_property

_LOOSER = Sum, Product, Scaled, Power


@dataclass(frozen=True)
class On(Kernel):
    """k(x[columns], z[columns]), which `Kernel.on` makes."""

    kernel: Kernel
    columns: Columns

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R], columns: Any) -> R:
        if isinstance(columns[0], str):
            raise ValueError(
                f"the kernel reads the columns {list(columns)} by name: pass a data frame that "
                "has them, or give their order first, as in kernel.for_columns(frame.columns)"
            )
        return kernel(x[..., list(columns)], z[..., list(columns)])

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "columns", chosen := _chosen(self.columns))
        self.kernel.require_columns(len(chosen))
        if names := self._names:
            self.kernel.require_column_names(names, "the choice of columns")
            object.__setattr__(self, "kernel", self.kernel.for_columns(names))
        no_points = np.empty((0, len(chosen)))
        if not self.kernel.unplaced and (reason := self.kernel.domain.excludes(no_points)):
            raise ValueError(f"the choice {self._shown} {reason} for {self.kernel}")

    @property
    def _chosen(self) -> tuple[Any, ...]:
        assert isinstance(self.columns, tuple)
        return self.columns

    @property
    def _names(self) -> tuple[object, ...] | None:
        """The names that were asked for. Once placed, `columns` is `Labelled` positions."""
        if isinstance(self.columns, Labelled):
            return self.columns.names
        return self._chosen if isinstance(self._chosen[0], str) else None

    @property
    def _shown(self) -> list[object]:
        return list(self._names or self._chosen)

    @property
    def unplaced(self) -> bool:
        return isinstance(self._chosen[0], str) or self.kernel.unplaced

    def for_columns(self, names: Sequence[object] | None) -> Self:
        if names is None:
            return self
        known = list(names)
        if not self._names:
            inside = all(-len(known) <= k < len(known) for k in self._chosen)
            inner = self.kernel.for_columns([known[k] for k in self._chosen] if inside else None)
            return self if inner is self.kernel else replace(self, kernel=inner)
        for name in self._names:
            if known.count(name) != 1:
                how_many = "more than one" if name in known else "no"
                raise ValueError(f"the points have {how_many} column named {name!r}: {known}")
        places = Labelled(map(known.index, self._names))
        places.names = self._names
        return self if places == self.columns else replace(self, columns=places)

    def passed_on(self, points: NDArray[Any]) -> NDArray[Any]:
        return points[..., list(self._chosen)]

    def prefix_of(self, prefix: str, field: str) -> str:
        return prefix

    @cached_property
    def is_stationary(self) -> bool:
        return self.kernel.is_stationary

    @cached_property
    def column_counts(self) -> frozenset[int]:
        return frozenset()

    @cached_property
    def column_names(self) -> None:
        return None

    @cached_property
    def domain(self) -> Domain:
        reads = Domain(fewest_columns=self.trace.fewest_columns)
        return reads & self.kernel.domain.on(self._chosen)

    def spectrum(self, draw: Sampler) -> Spectrum:
        """The other columns have the frequency 0."""
        inner = self.kernel.spectrum(replace(draw, dims=len(self._chosen)))
        frequencies, finest = np.zeros((draw.count, draw.dims)), np.zeros(draw.dims)
        np.add.at(frequencies.T, list(self._chosen), inner.frequencies.T)
        finest[list(self._chosen)] = inner.finest
        return replace(inner, frequencies=frequencies, finest=finest)

    def __repr__(self) -> str:
        return f"{operand(self.kernel, *_LOOSER)}.on({self._shown})"


def _chosen(columns: object) -> tuple[Any, ...]:
    """One position or name, or several of the same kind, as a tuple."""
    if isinstance(columns, Labelled):
        return columns
    listed: Any = columns.tolist() if hasattr(columns, "tolist") else columns
    items = list(listed) if isinstance(listed, list | tuple | range) else [listed]
    if all(isinstance(k, numbers.Integral) and not isinstance(k, bool) for k in items):
        items = [int(k) for k in items]
    elif not all(isinstance(k, str) for k in items):
        raise TypeError(
            f"columns must be all positions, as in [0, 2], or all names, not {columns!r:.60}"
        )
    if not items or len(set(items)) < len(items):
        raise ValueError(f"columns must hold at least one column, and each once, not {items}")
    return tuple(items)


@dataclass(frozen=True)
class Named(Kernel):
    """k, whose parameters begin with `name` wherever it stands. `Kernel.named` makes it."""

    kernel: Kernel
    name: str

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R], name: str) -> R:
        return kernel(x, z)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise ValueError(f'name must be one word, such as "season", not {self.name!r:.60}')
        super().__post_init__()

    def named(self, name: str) -> Kernel:
        return replace(self, name=name)

    def prefix_of(self, prefix: str, field: str) -> str:
        return f"{self.name}."

    def spectrum(self, draw: Sampler) -> Spectrum:
        return self.kernel.spectrum(draw)

    def __repr__(self) -> str:
        return f"{operand(self.kernel, *_LOOSER)}.named({self.name!r})"
