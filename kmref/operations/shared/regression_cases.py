"""Cases for regression: points, targets, and a ridge that gives the system a chosen condition."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Literal, Self, TypeVar

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Tier, solver_error
from kmref.cases.arranging import in_order, spread
from kmref.cases.dice import Dice
from kmref.cases.geometries import DUPLICATES, GEOMETRIES, LINE, ORDINARY, WIDE_KERNEL, Geometry
from kmref.cases.regimes import ANOTHER_ALGORITHM, LAST_TILE, SQUEEZED, TRANSPOSED
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Points, Regime, Targets
from kmref.linalg.polynomials import term_count
from kmref.methods.baseline import degree_of
from kmref.operations.shared.targets import TargetKind, shaped_targets


@dataclass(frozen=True)
class RegressionCase(Case, ABC):
    """What ridge and a GP share. Each has its own name for the `shift` λ of K + λI."""

    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    Z: Annotated[F64, Points("m d")]

    @property
    @abstractmethod
    def shift(self) -> float: ...

    @abstractmethod
    def with_shift(self, shift: float) -> Self: ...

    def output_axes(self, name: str, axes: str, shape: tuple[int, ...]) -> str:
        """Several targets add a last axis. It is optional where they can share the output."""
        if self.y.ndim == 1:
            return axes
        shared = name in ("variance", "covariance", "log_marginal_likelihood")
        if len(shape) == len(axes.split()) and (shared or self.y.shape[1] == 1):
            return axes
        return f"{axes} once" if name == "variance" and shape[-1:] == (1,) else f"{axes} t"


R = TypeVar("R", bound=RegressionCase)


def has_targets(case: RegressionCase) -> bool:
    """y must not be all 0, on the rows that have some weight."""
    return bool(case.y[case.named.get("weights", np.ones(len(case.y))) > 0].any())


@dataclass(frozen=True)
class System:
    """A kind of system (K + λI)a = y, and the `fault` that it is there to find.

    `rows` and `tests` are ranges for the numbers of training and test points. λ is about
    ‖K‖/condition. The condition is one of `conditions`, lowered if need be to where a solver's
    rounding is `blur` times λ, or else u⁻ᵖ for one of `powers`. If `unshifted`, λ is 0, and only
    a K within that condition will do.
    """

    name: str
    fault: str = ""
    geometry: Geometry = ORDINARY
    _: KW_ONLY
    rows: tuple[int, int] = (3, 9)
    tests: tuple[int, int] = (2, 5)
    dims: int | None = None
    conditions: tuple[float, ...] = (10, 3, 100, 30, 1000)
    blur: float = 0.01
    powers: tuple[float, ...] = ()
    targets: tuple[TargetKind | Literal["smooth"], ...] = ("noisy", "smooth")
    spread: float = 1.0  # a power of two that moves the points apart, or together
    test_points: Literal["new", "some_old", "old"] = "some_old"
    ordered: bool = False
    unshifted: bool = False

    def regime(self, record: type[R]) -> Regime[R]:
        is_geometry = self.name == self.geometry.name
        return Regime(
            self.name,
            lambda dice, scope, regime: _draw(dice, scope, self, record),
            geometry=self.geometry,
            shape=(self.rows[0], self.tests[0]),
            columns=(self.geometry if is_geometry else ORDINARY).columns,
            targets=self.fault,
        )


_EXACT = (0.6, 0.85, 0.4, 1.1)
_CENTRED = "targets that are centred or rescaled unasked"
_CLAMPED = "an absolute tolerance or clamp on the targets"
_JITTER = "a hidden jitter or floor"
_INEXACT = "an explicit inverse, or a solver that stops early"
_CUT_OFF = "a cut-off on small eigenvalues"
_MOST_TERMS = 40

BY_GEOMETRY = (
    System(
        "ordinary",
        ORDINARY.targets,
        rows=(5, 9),
        conditions=(10, 30, 5),
        targets=("noisy",),
        test_points="new",
    ),
    *(
        System(each.name, each.targets, each)
        for each in GEOMETRIES.values()
        if each is not ORDINARY
    ),
)
TRAINING_POINTS = System(
    "training_points",
    "noise or a ridge added where the test points are the training points",
    test_points="old",
)
# A tiny ridge on a well-conditioned K leaves a jitter or a floor nowhere to hide.
INTERPOLATION = System("interpolation", _JITTER, rows=(2, 3), dims=5, powers=_EXACT, spread=2)
ILL_CONDITIONED = System("ill_conditioned", _INEXACT, LINE, rows=(12, 30), powers=(0.3, 0.4, 0.5))
FAR_APART = System("repeated_eigenvalues", "a solver that needs distinct eigenvalues", spread=64)
SOME_DOZENS = System(
    "some_dozens", ANOTHER_ALGORITHM, rows=(33, 70), tests=(5, 9), conditions=(30, 1000)
)
SMALL = (
    *BY_GEOMETRY,
    System("one_row", SQUEEZED, rows=(1, 1)),
    # Below three rows no eigensolver is allowed for, so the bounds are at their tightest.
    System("two_rows", rows=(2, 2), tests=(5, 9), dims=3, conditions=(2,), test_points="new"),
    System("one_test_point", SQUEEZED, tests=(1, 1), test_points="new"),
    System("square", TRANSPOSED, rows=(6, 6), tests=(6, 6), test_points="new"),
    TRAINING_POINTS,
    SOME_DOZENS,
    System("heavy_ridge", "a ridge that is scaled or capped", conditions=(1e-2, 1e-3)),
    System("class_labels", _CENTRED, targets=("labels",)),
    System("offset_targets", _CENTRED, targets=("offset", "constant")),
    System("tiny_targets", _CLAMPED, targets=("tiny",)),
    System("huge_targets", _CLAMPED, targets=("huge",)),
    FAR_APART,
    INTERPOLATION,
    System("one_row_interpolation", _JITTER, rows=(1, 1), powers=(0.85, 1.1), test_points="old"),
    # Even a distance that cancels is exact here, so it can explain nothing away.
    System("origin", _JITTER, rows=(1, 1), powers=(0.85, 1.1), spread=0, test_points="old"),
    System(
        "close_pair", _JITTER, WIDE_KERNEL, rows=(2, 2), powers=(0.5, 0.65, 0.3), targets=("noisy",)
    ),
    ILL_CONDITIONED,
    System("very_ill_conditioned", _INEXACT, LINE, rows=(8, 20), powers=(0.6, 0.68, 0.75)),
    System(
        "conflicting_duplicates", _CUT_OFF, DUPLICATES, powers=(0.5, 0.65, 0.8), targets=("noisy",)
    ),
    System("singular", _CUT_OFF, DUPLICATES, rows=(6, 20), powers=(0.88, 0.95, 1.1)),
)
# Libraries change solver at powers of two and at round numbers such as 800 and 1,000.
MANY_BLOCKS = System(
    "many_blocks",
    LAST_TILE,
    rows=(263, 263),
    tests=(67, 67),
    dims=3,
    conditions=(1e4,),
    blur=0.1,
    spread=2,
)
PAST_1000 = System(
    "past_1000_rows", ANOTHER_ALGORITHM, rows=(1037, 1037), dims=3, conditions=(10,), spread=8
)
# The bounds are at their tightest, and the error of a solver that stops early is smooth, so it
# shows in the predictions too.
_IN_ORDER = replace(
    PAST_1000,
    name="past_1000_rows_in_order",
    fault="",
    tests=(33, 33),
    dims=1,
    conditions=(1,),
    targets=("trend",),
    ordered=True,
)
_HARD = replace(
    PAST_1000,
    name="past_1000_rows_ill_conditioned",
    conditions=(1e5,),
    blur=0.25,
    targets=("noisy",),
    spread=2,
)


def large(name: str, tests: int) -> tuple[System, ...]:
    """The large systems, with one of that name that has so many test points."""
    many_tests = System(name, ANOTHER_ALGORITHM, tests=(tests, tests), dims=2)
    return MANY_BLOCKS, many_tests, PAST_1000, _IN_ORDER, _HARD


def _targets(dice: Dice, kind: TargetKind | Literal["smooth"], K: F64, u: float) -> F64:
    """Targets of size about 1 unless the kind says otherwise. Their mean is not 0."""
    noise = dice.rng().normal(size=K.shape[1:]) + 0.6
    if kind != "smooth":
        return shaped_targets(dice, kind, noise, u)
    smooth = noise[: len(K)] @ K
    return smooth / float(np.abs(smooth).max()) if smooth.any() else noise


def _ridge(dice: Dice, system: System, norm: float, n: int, scope: Scope) -> float:
    rounding = scope.precision.rounding(Tier.BACKWARD)
    if system.powers:
        condition = rounding.u ** -dice.pick(system.powers)
    else:
        resolved = max(system.blur / solver_error(rounding, n), 1.0)
        condition = min(dice.pick(system.conditions), resolved)
    ridge = float(f"{max(norm / condition, 4 * rounding.tiny):.1e}")
    return 1.3 if ridge == 1 else ridge  # at 1, a variance and a standard deviation agree


def _sample(dice: Dice, scope: Scope, system: System) -> tuple[Kernel, list[F64]] | None:
    """A trend takes as many rows as it has terms, so each beyond the first adds one."""
    rows, tests = dice.integer(*system.rows), dice.integer(*system.tests)
    if (degree := degree_of(scope.trend)) < 1:
        return scope.sample(dice, system.geometry, rows, tests, dims=system.dims)
    # Few rows are there to make the bounds tight, and then the terms must be few too.
    most = 3 if system.rows[1] <= 3 else min(_MOST_TERMS, scope.rows(2 * _MOST_TERMS) // 2)
    wished = (system.dims,) if system.dims else system.geometry.dims
    dims = dice.pick([d for d in wished if term_count(d, degree) <= most] or [1])
    terms = term_count(max(scope.dims or (dims,)), degree)
    sample = scope.sample(
        dice, system.geometry, rows + (terms - 1) * (rows < 100), tests, dims=dims
    )
    return sample if sample and len(X := sample[1][0]) >= term_count(X.shape[1], degree) else None


def _columns(dice: Dice, y: F64) -> F64:
    """y and up to two more targets, each with a mean and a scale of its own."""
    noise = dice.rng().normal(size=(len(y), 2)) * [1 / 8, 3] + [-1 / 4, 5]
    return np.column_stack([y, noise * np.abs(y).max()])[:, : dice.rotate((2, 3, 2, 1))]


def _draw(dice: Dice, scope: Scope, system: System, record: type[R]) -> R | None:
    if (sample := _sample(dice, scope, system)) is None:
        return None
    (kernel, sets), precision = sample, scope.precision
    X, Z = np.split(spread(kernel, np.vstack(sets), system.spread, scope), [len(sets[0])])
    if system.test_points == "old":
        Z = X.copy()
    elif system.test_points == "some_old":
        Z[0] = X[-1]
    K = kernel(X[:64], X)
    X = in_order(X) if system.ordered else X  # after K, whose rows must be a random sample
    sizes = kernel.diag(X) if kernel.is_definite else np.abs(K)
    level, norm = float(sizes.max()) or 1.0, np.abs(K).sum(axis=1).max()
    if level < precision.huge**-0.25 or max(level, kernel.diag(Z).max()) > precision.huge**0.25:
        return None  # conjugate gradients form k*ᵀAk*, the cube of a kernel value
    ridge = _ridge(dice, system, max(norm, level), len(X), scope)
    if system.unshifted and not np.abs(np.linalg.eigvalsh(K)).min() * system.conditions[0] > norm:
        return None
    y = _targets(dice, dice.pick(system.targets), K, precision.u) * level**0.5
    y = precision.round(_columns(dice, y) if scope.targets else y)
    given = kernel, X, y, Z, 0.0 if system.unshifted else ridge
    case = record.of(dict(zip(record.declared(), given, strict=False)))
    return replace(case, layout=scope.layout(dice)) if has_targets(case) else None
