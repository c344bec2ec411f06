"""Regression problems: points, targets, and a ridge that gives the system a chosen condition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Tier, solver_error
from kmref.cases.arranging import in_order, spread
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.scope import Scope


@dataclass(frozen=True)
class Problem:
    """`rows` and `tests` are ranges for the numbers of training and test points.

    The ridge is about ‖K‖/condition. The condition is one of `conditions`, lowered if need be to
    where a solver's rounding is `blur` times the ridge, or else u⁻ᵖ for one of `powers`.
    """

    geometry: str = "ordinary"
    rows: tuple[int, int] = (3, 9)
    tests: tuple[int, int] = (2, 5)
    dims: int | None = None
    conditions: tuple[float, ...] = (10, 3, 100, 30, 1000)
    blur: float = 0.01
    powers: tuple[float, ...] = ()
    targets: tuple[str, ...] = ("noisy", "smooth")
    spread: float = 1.0  # a power of two that moves the points apart, or together
    test_points: Literal["new", "some_old", "old"] = "some_old"
    ordered: bool = False


_EXACT = (0.6, 0.85, 0.4, 1.1)

PROBLEMS = {
    "ordinary": Problem(rows=(5, 9), conditions=(10, 30, 5), targets=("noisy",), test_points="new"),
    **{name: Problem(name) for name in GEOMETRIES if name != "ordinary"},
    "one_row": Problem(rows=(1, 1)),
    # Below three rows no eigensolver is allowed for, so the bounds are at their tightest.
    "two_rows": Problem(rows=(2, 2), tests=(5, 9), dims=3, conditions=(2,), test_points="new"),
    "one_test_point": Problem(tests=(1, 1), test_points="new"),
    "square": Problem(rows=(6, 6), tests=(6, 6), test_points="new"),
    "training_points": Problem(test_points="old"),
    "some_dozens": Problem(rows=(33, 70), tests=(5, 9), conditions=(30, 1000)),
    "heavy_ridge": Problem(conditions=(1e-2, 1e-3)),
    "class_labels": Problem(targets=("labels",)),
    "offset_targets": Problem(targets=("offset", "constant")),
    "tiny_targets": Problem(targets=("tiny",)),
    "huge_targets": Problem(targets=("huge",)),
    "repeated_eigenvalues": Problem(spread=64),
    # A tiny ridge on a well-conditioned K leaves a jitter or a floor nowhere to hide.
    "interpolation": Problem(rows=(2, 3), dims=5, powers=_EXACT, spread=2),
    "one_row_interpolation": Problem(rows=(1, 1), powers=(0.85, 1.1), test_points="old"),
    # Even a distance that cancels is exact here, so it can explain nothing away.
    "origin": Problem(rows=(1, 1), powers=(0.85, 1.1), spread=0, test_points="old"),
    "close_pair": Problem("wide_kernel", rows=(2, 2), powers=(0.5, 0.65, 0.3), targets=("noisy",)),
    "ill_conditioned": Problem("line", rows=(12, 30), powers=(0.3, 0.4, 0.5)),
    "very_ill_conditioned": Problem("line", rows=(8, 20), powers=(0.6, 0.68, 0.75)),
    "conflicting_duplicates": Problem("duplicates", powers=(0.5, 0.65, 0.8), targets=("noisy",)),
    "singular": Problem("duplicates", rows=(6, 20), powers=(0.88, 0.95, 1.1)),
}
# λ = 0 exactly, and only where the condition number of K is at most the one given.
WITHOUT_RIDGE = {"no_ridge": Problem(rows=(1, 4), dims=5, conditions=(100,), spread=2)}
# Libraries change solver at powers of two and at round numbers such as 800 and 1,000.
LARGE_PROBLEMS = {
    "many_blocks": Problem(
        rows=(263, 263), tests=(67, 67), dims=3, conditions=(1e4,), blur=0.1, spread=2
    ),
    "many_test_points": Problem(tests=(1037, 1037), dims=2),
    "thousands_of_test_points": Problem(tests=(5003, 5003), dims=2),
    "past_1000_rows": Problem(rows=(1037, 1037), dims=3, conditions=(10,), spread=8),
    # The bounds are at their tightest, and the error of a solver that stops early is smooth, so it
    # shows in the predictions too.
    "past_1000_rows_in_order": Problem(
        rows=(1037, 1037),
        tests=(33, 33),
        dims=1,
        conditions=(1,),
        spread=8,
        targets=("trend",),
        ordered=True,
    ),
    "past_1000_rows_ill_conditioned": Problem(
        rows=(1037, 1037), dims=3, conditions=(1e5,), blur=0.25, targets=("noisy",), spread=2
    ),
}


def _targets(dice: Dice, kind: str, K: F64, u: float) -> F64:
    """Targets of size about 1 unless the kind says otherwise. Their mean is not 0."""
    noise = dice.rng().normal(size=K.shape[1:]) + 0.6
    smooth = noise[: len(K)] @ K
    kinds: dict[str, Callable[[], F64]] = {
        "noisy": lambda: noise,
        "smooth": lambda: smooth / np.abs(smooth).max() if smooth.any() else noise,
        "labels": lambda: np.where(noise > 0.6, 1.0, -1.0),
        "constant": lambda: np.full_like(noise, 1.5),
        "trend": lambda: np.linspace(0.25, 2, len(noise)) ** 2 + noise / 16,
        "offset": lambda: noise + u**-0.25,
        "tiny": lambda: noise * u ** (dice.rotate((1, 0.6)) if u < 1e-6 else 0.3),
        "huge": lambda: noise * u ** (-0.6 if u < 1e-6 else -0.3),
    }
    return kinds[kind]()


def _ridge(dice: Dice, problem: Problem, norm: float, n: int, scope: Scope) -> float:
    rounding = scope.precision.rounding(Tier.BACKWARD)
    if problem.powers:
        condition = rounding.u ** -dice.pick(problem.powers)
    else:
        resolved = max(problem.blur / solver_error(rounding, n), 1.0)
        condition = min(dice.pick(problem.conditions), resolved)
    ridge = float(f"{max(norm / condition, 4 * rounding.tiny):.1e}")
    return 1.3 if ridge == 1 else ridge  # at 1, a variance and a standard deviation agree


def draw_problem(dice: Dice, scope: Scope, regime: str, ridge_name: str) -> Case | None:
    """A kernel, X, y, Z, and a ridge under the name `ridge_name`."""
    problem, precision = (PROBLEMS | WITHOUT_RIDGE | LARGE_PROBLEMS)[regime], scope.precision
    counts = dice.integer(*problem.rows), dice.integer(*problem.tests)
    sample = scope.sample(dice, GEOMETRIES[problem.geometry], *counts, dims=problem.dims)
    if sample is None:
        return None
    kernel, sets = sample
    X, Z = np.split(spread(kernel, np.vstack(sets), problem.spread, scope), [len(sets[0])])
    if problem.test_points == "old":
        Z = X.copy()
    elif problem.test_points == "some_old":
        Z[0] = X[-1]
    K = kernel(X[:64], X)
    X = in_order(X) if problem.ordered else X  # after K, whose rows must be a fair sample
    level = float(kernel.diag(X).max()) or 1.0
    if level < precision.huge**-0.25 or max(level, kernel.diag(Z).max()) > precision.huge**0.25:
        return None  # conjugate gradients form k*ᵀAk*, the cube of a kernel value
    ridge = _ridge(dice, problem, max(np.abs(K).sum(axis=1).max(), level), len(X), scope)
    if regime in WITHOUT_RIDGE:
        if not np.linalg.eigvalsh(K)[0] * problem.conditions[0] > np.abs(K).sum(axis=1).max():
            return None
        ridge = 0.0
    y = precision.round(_targets(dice, dice.pick(problem.targets), K, precision.u) * level**0.5)
    arguments = {"kernel": kernel, "X": X, "y": y, "Z": Z, ridge_name: ridge}
    return Case(arguments, regime, scope.layout(dice)) if y.any() else None
