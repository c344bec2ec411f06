"""Is fn(X, Z) a kernel at all? There is no reference to ask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import USUAL_DIMS, Scope
from kmref.kernels import RBF, Linear
from kmref.laws import Case, Comparison, Difficulty, Operation, Points, Regime, Subject, law
from kmref.operations.shared.reference import positivity
from kmref.operations.shared.work import factored
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.caching import cached_property

_NUDGES = 3


@dataclass(frozen=True)
class KernelCase(Case):
    X: Annotated[F64, Points("n d")]
    Z: Annotated[F64 | None, Points("m d", default="X")] = None


def _grid(n: int, d: int) -> F64:
    """About n points of a grid with spacing 1, in up to five of the d columns."""
    used = min(d, 5)
    side = max(int(n ** (1 / used) + 1e-9), 2)
    grid = np.indices((side,) * used).reshape(used, -1).T[:n] - (side - 1) / 2 + 0.25
    return np.pad(grid, ((0, 0), (0, d - used)))


def _case(points: F64, scope: Scope) -> KernelCase | None:
    X = scope.precision.round(scope.domain.folded(np.abs(points) if scope.positive else points))
    case = KernelCase(X[X.any(axis=1)])  # the origin has no cosine
    in_range = np.vecdot(X, X).max() < scope.precision.huge / 16
    return case if len(case.X) > 1 and in_range else None


def _cloud(dice: Dice, n: int, d: int) -> F64:
    return dice.rng().normal(size=(n, d)) * dice.log_uniform(0.7, 1.4)


def _at_any_scale(
    name: str, shape: Callable[[Dice, int, int], F64], rows: tuple[int, int]
) -> Regime[KernelCase]:
    """The function's lengthscale is unknown, so the scale is drawn apart from the shape."""

    def draw(dice: Dice, scope: Scope, regime: Regime[KernelCase]) -> KernelCase | None:
        d, n = dice.pick(scope.dims or USUAL_DIMS), scope.rows(dice.integer(*rows))
        power = dice.integer(-3, 2) if dice.pick((True, False)) else dice.integer(-8, 8)
        return _case(shape(dice, n, d) * 2.0**power, scope)

    return Regime(name, draw, shape=rows[:1])


def _about_one_apart(dice: Dice, scope: Scope, regime: Regime[KernelCase]) -> KernelCase | None:
    rows = regime.shape[0] if regime.shape else 8
    sample = replace(scope, kernels=(RBF(),)).sample(dice, regime.geometry, rows)
    return sample and _case(sample[1][0], scope)


def _fine_grid(spacing: float) -> Regime[KernelCase]:
    """A faint negative direction needs many points, evenly spaced."""

    def draw(dice: Dice, scope: Scope, regime: Regime[KernelCase]) -> KernelCase | None:
        d = dice.pick(scope.dims or (2, 3))
        return _case(_grid(scope.rows(min(14**d, 729)), d) * spacing, scope)

    return Regime(f"grid_of_spacing_{spacing}", draw)


SMALL = (
    Regime("ordinary", _about_one_apart),
    _at_any_scale("three_points", Dice.quarters, rows=(3, 3)),
    _at_any_scale("four_points", Dice.quarters, rows=(4, 4)),
    _at_any_scale("lattice", Dice.quarters, rows=(5, 9)),
    _at_any_scale("cloud", _cloud, rows=(10, 40)),
    _at_any_scale("grid", lambda dice, n, d: _grid(n, d) / 4, rows=(16, 36)),
)
LARGE = (_at_any_scale("many_points", _cloud, rows=(300, 300)),)
FINE_GRIDS = tuple(map(_fine_grid, (1.0, 0.45, 0.2, 0.09)))


@dataclass(frozen=True)
class _Observed:
    """fn(X, X), with its rounding error estimated from how it moves when X moves by a few ulps."""

    subject: Subject
    case: KernelCase

    def matrix(self, X: F64, Z: F64) -> F64:
        return self.subject(replace(self.case, X=X, Z=Z))["K"]

    @cached_property
    def K(self) -> F64:
        return self.matrix(self.case.X, self.case.X)

    @cached_property
    def _sizes(self) -> F64:
        """√(KᵢᵢKⱼⱼ) bounds the terms that make up an entry of a kernel."""
        norms = np.sqrt(np.abs(np.diag(self.K)))
        return np.asarray(np.maximum(np.outer(norms, norms), np.abs(self.K)))

    @cached_property
    def bound(self) -> F64:
        X, rounding, rng = self.case.X, self.subject.rounding, np.random.default_rng(0)
        noise = np.zeros_like(self.K)
        for _ in range(_NUDGES):
            steps = rng.choice((-4, -2, 2, 4), (2, *X.shape)) * rounding.u
            moved = self.subject.precision.round(X * (1 + steps))
            left, right = (X if self.subject.limits.domain.excludes(p) else p for p in moved)
            noise = np.maximum(noise, np.abs(self.matrix(left, right) - self.K))
        # Special functions are computed in float64, where they lose up to some hundreds of ulps.
        relative = rounding.summing(X.shape[1] + 8) + 256 * UNIT_ROUNDOFF
        return 2 * noise + relative * self._sizes + rounding.tiny

    def unstable(self) -> F64:
        """A distance that has cancelled is off by √u. A few rows may not show that when nudged."""
        X = self.case.X
        radius = max(float(np.linalg.norm(X, axis=1).max()), 1.0)
        root = min(8 * radius * self.subject.rounding.u_sum**0.5, 1e-2) if len(X) <= 40 else 0.0
        return 4 * self.bound + root * self._sizes


@law(
    "kernel.psd",
    "K is finite, and wᵀKw ≥ 0 for every w",
    SMALL,
    large=LARGE + FINE_GRIDS,
    rounds=120,
)
def psd(subject: Subject, case: KernelCase) -> Iterator[Comparison]:
    seen = _Observed(subject, case)
    yield positivity("K", seen.K, seen.bound, seen.unstable)


@law("kernel.symmetry", "fn(x, z) = fn(z, x)", SMALL, large=LARGE, rounds=8)
def symmetry(subject: Subject, case: KernelCase) -> Iterator[Comparison]:
    seen = _Observed(subject, case)
    yield Comparison(
        "K",
        seen.K,
        seen.K.T,
        2 * seen.bound,
        lambda: 2 * seen.unstable(),
        against="its mirror image",
    )


@law(
    "kernel.pointwise",
    "each entry depends on its own two points, and not on the other rows",
    SMALL,
    large=LARGE,
    rounds=8,
)
def pointwise(subject: Subject, case: KernelCase) -> Iterator[Comparison]:
    seen, X = _Observed(subject, case), case.X
    rows, columns = slice(len(X) // 2, None), slice(len(X) // 2, None, -1)
    block, part = seen.matrix(X[rows], X[columns]), (rows, columns)
    yield Comparison(
        "K",
        block,
        seen.K[part],
        2 * seen.bound[part],
        lambda: 2 * seen.unstable()[part],
        against="in the whole matrix",
    )


def _valid(case: KernelCase) -> bool:
    """No point may be the origin."""
    return all(points.any(axis=1).all() for points in case.point_sets.values())


def _difficulty(subject: Subject, case: KernelCase) -> Difficulty:
    """A kernel such as exp(x·z) may overflow on large points and still be a kernel."""
    largest = max(np.vecdot(points, points).max() for points in case.point_sets.values())
    may_overflow = largest > np.log(subject.precision.huge) / 8
    return Difficulty.SINGULAR if may_overflow else Difficulty.ORDINARY


KERNEL = Operation(
    "kernel",
    KernelCase,
    {"K": "n m"},
    own=lambda X, Z: (RBF() + Linear())(X, Z),
    truth=None,
    further=(psd, symmetry, pointwise),
    valid=_valid,
    difficulty=_difficulty,
    work=lambda n, m, d: 2 * factored(n, 0, d) + m,
)
