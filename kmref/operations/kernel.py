"""Laws of the operation `kernel`: is fn(X, Z) a kernel at all? There is no reference to ask."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import RBF, Linear
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject
from kmref.operations.shared.reference import positivity
from kmref.runtime.arrays import UNIT_ROUNDOFF

_NUDGES = 3
_ROWS = {"three_points": (3, 3), "four_points": (4, 4), "lattice": (5, 9), "cloud": (10, 40)}
_ROWS |= {"grid": (16, 36), "many_points": (300, 300)}
_FINE = {f"grid_of_spacing_{h}": h for h in (1.0, 0.45, 0.2, 0.09)}


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    """A kernel such as exp(x·z) may overflow on large points and still be a kernel."""
    largest = max(np.vecdot(points, points).max() for points in case.arrays.values())
    return Difficulty.SINGULAR if largest > np.log(precision.huge) / 8 else Difficulty.ORDINARY


KERNEL = Operation(
    "kernel",
    {"X": "n d", "Z": "m d"},
    {"K": "n m"},
    own=lambda X, Z: (RBF() + Linear())(X, Z),
    public=True,
    has_truth=False,
    defaults={"Z": "X"},
    valid=lambda case: all(points.any(axis=1).all() for points in case.arrays.values()),
    difficulty=_difficulty,
)


def _grid(n: int, d: int) -> F64:
    """About n points of a grid with spacing 1, in up to five of the d columns."""
    used = min(d, 5)
    side = max(int(n ** (1 / used) + 1e-9), 2)
    grid = np.indices((side,) * used).reshape(used, -1).T[:n] - (side - 1) / 2 + 0.25
    return np.pad(grid, ((0, 0), (0, d - used)))


def _points(dice: Dice, scope: Scope, regime: str) -> F64:
    """The function's lengthscale is unknown, so the scale is drawn apart from the shape."""
    d = dice.pick(scope.dims or ((2, 3) if regime in _FINE else (1, 2, 3, 5, 10)))
    if regime in _FINE:  # a faint negative direction needs many points, evenly spaced
        return _grid(scope.rows(min(14**d, 729)), d) * _FINE[regime]
    n = scope.rows(dice.integer(*_ROWS[regime]))
    power = dice.integer(-3, 2) if dice.pick((True, False)) else dice.integer(-8, 8)
    if regime in ("cloud", "many_points"):
        return dice.rng().normal(size=(n, d)) * dice.log_uniform(0.7, 1.4) * 2.0**power
    return (_grid(n, d) / 4 if regime == "grid" else dice.quarters(n, d)) * 2.0**power


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    shape = _points(dice, scope, regime)
    X = scope.precision.round(np.abs(shape) if scope.positive else shape)
    case = Case({"X": X[X.any(axis=1)]}, regime)  # the origin has no cosine
    in_range = np.vecdot(X, X).max() < scope.precision.huge / 16
    return case if len(case["X"]) > 1 and in_range else None


@dataclass(frozen=True)
class _Observed:
    """fn(X, X), with its rounding error estimated from how it moves when X moves by a few ulps."""

    subject: Subject
    case: Case

    def matrix(self, X: F64, Z: F64) -> F64:
        return self.subject(self.case, X=X, Z=Z)["K"]

    @cached_property
    def K(self) -> F64:
        return self.matrix(self.case["X"], self.case["X"])

    @cached_property
    def _sizes(self) -> F64:
        """√(KᵢᵢKⱼⱼ) bounds the terms that make up an entry of a kernel."""
        norms = np.sqrt(np.abs(np.diag(self.K)))
        return np.asarray(np.maximum(np.outer(norms, norms), np.abs(self.K)))

    @cached_property
    def bound(self) -> F64:
        X, rounding, rng = self.case["X"], self.subject.rounding, np.random.default_rng(0)
        noise = np.zeros_like(self.K)
        for _ in range(_NUDGES):
            steps = rng.choice((-4, -2, 2, 4), (2, *X.shape)) * rounding.u
            left, right = self.subject.precision.round(X * (1 + steps))
            noise = np.maximum(noise, np.abs(self.matrix(left, right) - self.K))
        # Special functions are computed in float64, where they lose up to some hundreds of ulps.
        relative = rounding.summing(X.shape[1] + 8) + 256 * UNIT_ROUNDOFF
        return 2 * noise + relative * self._sizes + rounding.tiny

    def unstable(self) -> F64:
        """A distance that has cancelled is off by √u. A few rows may not show that when nudged."""
        X = self.case["X"]
        reach = max(float(np.linalg.norm(X, axis=1).max()), 1.0)
        root = min(8 * reach * self.subject.rounding.u_sum**0.5, 1e-2) if len(X) <= 40 else 0.0
        return 4 * self.bound + root * self._sizes


def _psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    seen = _Observed(subject, case)
    yield positivity("K", seen.K, seen.bound, seen.unstable)


def _symmetric(subject: Subject, case: Case) -> Iterator[Comparison]:
    seen = _Observed(subject, case)
    yield Comparison(
        "K",
        seen.K,
        seen.K.T,
        2 * seen.bound,
        lambda: 2 * seen.unstable(),
        against="its mirror image",
    )


def _pointwise(subject: Subject, case: Case) -> Iterator[Comparison]:
    seen, X = _Observed(subject, case), case["X"]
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


_SMALL = tuple(name for name in _ROWS if name != "many_points")
_LARGE = ("many_points",)

LAWS = (
    Law(
        "kernel.psd",
        "K is finite, and wᵀKw ≥ 0 for every w",
        KERNEL,
        _draw,
        _psd,
        _SMALL,
        (*_LARGE, *_FINE),
        120,
    ),
    Law("kernel.symmetry", "fn(x, z) = fn(z, x)", KERNEL, _draw, _symmetric, _SMALL, _LARGE, 8),
    Law(
        "kernel.pointwise",
        "each entry depends on its own two points, and not on the other rows",
        KERNEL,
        _draw,
        _pointwise,
        _SMALL,
        _LARGE,
        8,
    ),
)
