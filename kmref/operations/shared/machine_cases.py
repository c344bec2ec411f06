"""Problems for the support vector machines, with a `tol` that any sound solver can attain."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.keywords import keyword_regimes, with_keyword
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Regime
from kmref.linalg.decomposition import minimise
from kmref.linalg.programme import Programme
from kmref.linalg.rows import Rows
from kmref.linalg.smo import smo
from kmref.operations.shared.labelled import draw_overlapping, neighbours, thinned

_TOLS = (1e-9, 1e-6, 1e-3)
_MOST_VARIABLES = 5000


@dataclass(frozen=True, eq=False)
class Side:
    """With α = signs·coef, a margin signs·(f − origin) is ≥ `goal` unless α fills its box, and
    ≤ `goal` unless α = 0. `labels` name these two conditions in a report.
    """

    signs: F64 | float
    origin: F64 | float
    goal: float
    labels: tuple[str, str]


@dataclass(frozen=True, eq=False)
class Problem:
    """A case of any machine, whose output on Z has the name `output`. Σ coef must be `total`.

    `unit` is a power of ten that `tol` is a share of, and `size` the size of what a solver sums.
    """

    kernel: Kernel
    X: F64
    Z: F64
    tol: float
    output: str
    programme: Callable[[Rows], Programme]
    box: F64
    sides: Sequence[Side]
    unit: float
    size: float
    total: float = 0.0

    def optimum(self) -> F64:
        """kmref's coefficients, as good as rounding allows."""
        best = minimise(dual := self.programme(Rows(self.kernel, self.X)), 1e-300)
        return np.bincount(dual.rows, best.a).astype(float)


@dataclass(frozen=True)
class MachineCase(Case):
    @property
    def problem(self) -> Problem:
        raise NotImplementedError


M = TypeVar("M", bound=MachineCase)


def decade(value: float) -> float:
    """The power of ten from a fifth of a value to twice it, or 1 for 0."""
    return float(f"1e{math.floor(math.log10(2 * value))}") if value else 1.0


def wished_tol(dice: Dice, rows: int, *, slow: bool = False) -> float:
    return min(_TOLS) if slow else 1e-3 if rows > 1000 else dice.pick((1e-6, 1e-9, 1e-3, 1e-9))


def drawn_C(
    dice: Dice, scope: Scope, top: float, rows: int, hardness: Sequence[float], *, slow: bool
) -> float | None:
    """SMO's steps grow with the `hardness` C·k(x, x), where `top` is the largest k(x, x)."""
    chosen = dice.pick(hardness)
    if rows > 100:
        chosen = 15.0 if slow else 6.0 if rows < 1000 else 2.0
    C = float(f"{chosen / max(top, chosen / 500):.1e}")
    if C < 1e-3 and scope.draws_kernels and not scope.extremes:
        return None  # sound solvers take a smaller α for 0
    return 1.5 if C == 1 else C


def held(scope: Scope, name: str, value: float) -> float:
    """The nearest value of that argument that the subject takes."""
    return scope.ranges.of(name).clip(float(scope.precision.round(np.array(value))))


def settled(scope: Scope, case: M, *, slow: bool = False) -> M | None:
    """The case with its `tol` loosened until plain SMO gets there soon in the subject's format.

    SMO never stops if `tol` is below its rounding. On a few problems it crawls, and sound code may
    give up. A `slow` case may take more steps.
    """
    problem, precision = case.problem, scope.precision
    n, unit = len(problem.X), problem.unit
    if not precision.tiny <= problem.box.max() or n * len(problem.sides) > _MOST_VARIABLES:
        return None
    terms = min(n, 4 * neighbours(problem.kernel, problem.X)) if slow else n
    rounding = (4 * precision.u + 8 * terms * precision.u_sum) * problem.size
    if not 0 < rounding < math.inf:
        return None
    least = max(problem.tol, min(_TOLS), float(f"1e{math.ceil(math.log10(rounding))}"))
    dual = problem.programme(Rows(problem.kernel, problem.X, problem.kernel(problem.X)))
    for tol in sorted({max(float(f"{share * unit:.0e}"), least) for share in _TOLS}):
        tol = scope.ranges.of("tol").clip(tol)
        if rounding <= tol <= 0.11 * unit and _is_quick(dual, tol, 40 if slow or n > 1000 else 12):
            return case.changed(tol=tol)
    return None


def _is_quick(dual: Programme, tol: float, steps_per_variable: int) -> bool:
    """Whether plain SMO reaches `tol` in about so many steps, by both usual choices of pair."""
    n = len(dual.p)
    Q = dual.K.store if n == len(dual.K.X) else dual.K.block(dual.rows)

    def reached(steps: int, second_order: bool) -> bool:
        state = dual.p + Q @ dual.start, dual.start.copy()
        return smo(Q, *state, dual.low, dual.high, dual.groups, tol, steps, second_order)

    # The textbook's choice, always the steepest pair, can zigzag where a better one does not.
    by_gain = reached(100 + steps_per_variable * n, True)
    return by_gain and (len(dual.K.X) > 100 or reached(1000 + 100 * n, False))


def weighted(inputs: type[M], plain: Regime[M], *others: Regime[M]) -> list[Regime[M]]:
    """Every pattern of weights on the plain regime, and some weights of 0 on the others."""
    kind = inputs.keywords()["weights"]
    zeros = (with_keyword(regime, "weights", kind, "some_zero") for regime in others)
    return [*keyword_regimes(plain, inputs), *zeros]


# Points far enough apart that most are free support vectors, which SMO must visit many times each.
# Few neighbours also make a margin round little.
MANY_STEPS = Regime("many_steps", draw_overlapping, shape=(1543, 5), dims=6, shrinks=False).then(
    partial(thinned, 10)
)
