"""Cases from the declared kinds of input: each geometry, each axis short and long, and so on."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import C, require_record
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE, GEOMETRIES, Geometry
from kmref.cases.inputs import AnyKernel, Array, Count, Input, Points, Positive, Seed, Targets
from kmref.cases.keywords import keyword_regimes
from kmref.cases.regimes import (
    ANOTHER_ALGORITHM,
    LAST_TILE,
    SQUEEZED,
    TRANSPOSED,
    Regime,
    by_geometry,
    fits,
)
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.scales import natural_length, value_scales
from kmref.operations.shared.targets import TargetKind, shaped_targets

_TARGETS: tuple[TargetKind, ...] = ("labels", "offset", "constant", "tiny", "huge")
# The sets of points, from the first and the later ones as they were drawn.
Arrange: TypeAlias = Callable[[Kernel, F64, list[F64]], list[F64]]


def _usual(dice: Dice, u: float) -> float:
    """Never 1, where a number, its square and its inverse all agree."""
    return dice.pick((0.3, 0.05, 2.0, 0.7, 0.12, 5.0))


def _small(dice: Dice, u: float) -> float:
    return float(f"{u ** dice.rotate((0.5, 0.85, 0.3)):.1e}")


def _large(dice: Dice, u: float) -> float:
    return dice.pick((30.0, 200.0))


def _ordered(kernel: Kernel, first: F64, later: list[F64]) -> list[F64]:
    return [in_order(points) for points in (first, *later)]


def _repeated(kernel: Kernel, first: F64, later: list[F64]) -> list[F64]:
    return [first, *(np.resize(first, points.shape) for points in later)]


def _at_the_origin(kernel: Kernel, first: F64, later: list[F64]) -> list[F64]:
    """Even a distance that cancels is exact there, so it can explain nothing away."""
    return [np.zeros_like(points) for points in (first, *later)]


def _receding(kernel: Kernel, first: F64, later: list[F64]) -> list[F64]:
    """Each row is farther from the first set, so that kernel values pass any epsilon on the way."""
    ray = natural_length(kernel) / math.sqrt(first.shape[1])
    return [first, *(Z + np.geomspace(2, 100, len(Z))[:, None] * ray for Z in later)]


@dataclass(frozen=True)
class _Draw(Generic[C]):
    """What is not set here is drawn as usual: a few rows, noisy targets and moderate numbers."""

    inputs: type[C]
    valid: Callable[[C], bool]
    lengths: Mapping[str, int] = field(default_factory=dict)
    numbers: Mapping[str, Callable[[Dice, float], float]] = field(default_factory=dict)
    targets: TargetKind = "noisy"
    arrange: Arrange = lambda kernel, first, later: [first, *later]

    def __call__(self, dice: Dice, scope: Scope, regime: Regime[C]) -> C | None:
        kinds = self.inputs.declared()
        sizes = {k: dice.pick((3, 1, 2, 5)) for k, kind in kinds.items() if isinstance(kind, Count)}
        for axis in (axis for name in kinds for axis in self.inputs.axes(name)):
            sizes.setdefault(axis, scope.rows(self.lengths.get(axis) or dice.integer(2, 8)))
        if (sample := self._points(dice, scope, regime, sizes)) is None:
            return None
        kernel, arguments = sample[0], dict[str, object](sample[1])
        for name, points in sample[1].items():
            sizes |= zip(self.inputs.axes(name), points.shape, strict=True)
        columns = next((points.shape[1] for points in sample[1].values()), 1)
        for name, kind in kinds.items():
            if isinstance(kind, AnyKernel):
                first = not any(isinstance(value, Kernel) for value in arguments.values())
                arguments[name] = kernel if first else scope.kernel(dice, columns)
            elif name not in arguments and name not in self.inputs.keywords():
                arguments[name] = self._other(dice, scope, name, kind, sizes)
        case = replace(self.inputs.read(arguments), layout=scope.layout(dice))
        for name, kind in kinds.items():
            if (
                isinstance(kind, Array)
                and kind.default
                and not regime.shape
                and dice.pick((0, 0, 1))
            ):
                case = case.changed(**{name: None})
        return (
            case if fits(case, scope) and _is_moderate(case, scope) and self.valid(case) else None
        )

    def _points(
        self, dice: Dice, scope: Scope, regime: Regime[C], sizes: Mapping[str, int]
    ) -> tuple[Kernel, dict[str, F64]] | None:
        """Without a kernel to set their scale, the points are about one unit apart."""
        names = [k for k, kind in self.inputs.declared().items() if isinstance(kind, Points)]
        counts = [sizes[self.inputs.axes(name)[0]] for name in names] or [1]
        source = scope if scope.kernels else replace(scope, kernels=("rbf",))
        if (sample := source.sample(dice, regime.geometry, *counts, dims=regime.dims)) is None:
            return None
        kernel, (first, *later) = sample
        arranged = self.arrange(kernel, first, later)
        sets = (scope.precision.round(abs(each) if scope.positive else each) for each in arranged)
        return kernel, dict(zip(names, sets, strict=False))

    def _other(
        self, dice: Dice, scope: Scope, name: str, kind: Input, sizes: Mapping[str, int]
    ) -> object:
        precision = scope.precision
        if isinstance(kind, Array):
            values = dice.rng().normal(size=[sizes[axis] for axis in self.inputs.axes(name)])
            if isinstance(kind, Targets):
                values = shaped_targets(dice, self.targets, values + 0.6, precision.u)
            return precision.round(values)
        if isinstance(kind, Positive):
            return self.numbers.get(name, _usual)(dice, precision.u)
        return sizes[name] if isinstance(kind, Count) else dice.pick((False, True))


def _is_moderate(case: C, scope: Scope) -> bool:
    """Another sound algorithm may form powers of a kernel value that the definition does not."""
    huge, sets = scope.precision.huge, case.point_sets.values()
    levels = (max(value_scales(k, X, X).max() ** 2 for X in sets) for k in case.kernels.values())
    return all(huge**-0.25 < level < huge**0.25 for level in levels)


def _require_drawable(inputs: type[C]) -> None:
    require_record(inputs)
    kinds = inputs.declared()
    columns = {inputs.axes(name)[1] for name, kind in kinds.items() if isinstance(kind, Points)}
    if len(inputs.keywords()) > 1:
        raise ValueError("a definition can take one keyword input at most")
    if len(columns) > 1:
        raise ValueError("all Points must share their last axis; declare the others as Array")
    if AnyKernel() in kinds.values() and not columns:
        raise ValueError(f"{inputs.__name__} has a kernel, but no Points to apply it to")
    for name, kind in kinds.items():
        if isinstance(kind, Seed):
            raise ValueError(f"{name} is a seed, and a random answer has no true value to define")
        if isinstance(kind, Array) and not inputs.axes(name):
            raise ValueError(f"{name} needs named axes to be drawn, not {kind.axes!r}")


def _special_values(plain: _Draw[C]) -> Iterator[Regime[C]]:
    kinds = plain.inputs.declared()
    if sum(isinstance(kind, Points) for kind in kinds.values()) > 1:
        yield Regime("repeated_points", replace(plain, arrange=_repeated))
        later = [name for name, kind in kinds.items() if isinstance(kind, Points)][1:]
        dozen = {plain.inputs.axes(name)[0]: 12 for name in later}
        if AnyKernel() in kinds.values():
            yield Regime("ever_farther_points", replace(plain, lengths=dozen, arrange=_receding))
    if any(isinstance(kind, Targets) for kind in kinds.values()):
        for targets in _TARGETS:
            name = "class_labels" if targets == "labels" else f"{targets}_targets"
            yield Regime(name, replace(plain, targets=targets))
    for name, kind in kinds.items():
        if isinstance(kind, Positive):
            yield Regime(f"small_{name}", replace(plain, numbers={name: _small}))
            # One point and itself leave a floor or a jitter nowhere to hide.
            ones = {axis: 1 for each in kinds for axis in plain.inputs.axes(each)[:1]}
            alone = replace(plain, numbers={name: _small}, lengths=ones, arrange=_repeated)
            yield Regime(f"small_{name}_on_one_point", alone)
            yield Regime(f"small_{name}_at_the_origin", replace(alone, arrange=_at_the_origin))
            yield Regime(f"large_{name}", replace(plain, numbers={name: _large}))
            if kind.zero:
                yield Regime(f"zero_{name}", replace(plain, numbers={name: lambda dice, u: 0.0}))


def sized_regime(
    inputs: type[C], valid: Callable[[C], bool], name: str, targets: str, dims: int, **lengths: int
) -> Regime[C]:
    """Ordinary cases whose axes have these lengths."""
    draw = _Draw(inputs, valid, lengths)
    return Regime(name, draw, shape=tuple(lengths.values()), dims=dims, targets=targets)


def regimes_of(
    inputs: type[C], valid: Callable[[C], bool]
) -> tuple[list[Regime[C]], list[Regime[C]]]:
    """The small regimes and the large ones."""
    _require_drawable(inputs)
    kinds, plain = inputs.declared(), _Draw(inputs, valid)
    rows = list(
        dict.fromkeys(axis for name in kinds for axis in inputs.axes(name)[:1] if axis not in kinds)
    )

    def sized(
        name: str, targets: str, lengths: Mapping[str, int], draw: _Draw[C] = plain
    ) -> Regime[C]:
        draw = replace(draw, lengths=lengths)
        return Regime(name, draw, shape=tuple(lengths.values()), dims=3, targets=targets)

    # Without a kernel, nothing says which scales and offsets the function is meant for.
    geometries: tuple[Geometry, ...] = (
        (*GEOMETRIES.values(),) if AnyKernel() in kinds.values() else GENTLE
    )
    has_points = any(isinstance(kind, Points) for kind in kinds.values())
    small = [
        *by_geometry(plain, geometries if has_points else geometries[:1]),
        *(sized(f"{axis}_is_1", SQUEEZED, {axis: 1}) for axis in rows),
        sized("equal_lengths", TRANSPOSED, dict.fromkeys(rows, 6)),
        *_special_values(plain),
        *keyword_regimes(Regime("plain", plain), inputs),
    ]
    large = [
        sized("ragged_tiles", LAST_TILE, {axis: 67 + 32 * k for k, axis in enumerate(rows)}),
        sized(
            "many_tiles_in_order",
            LAST_TILE,
            {axis: 263 + 8 * k for k, axis in enumerate(rows)},
            replace(plain, arrange=_ordered),
        ),
        *(sized(f"{axis}_past_1024", ANOTHER_ALGORITHM, {axis: 1031}) for axis in rows),
    ]
    return small, large
