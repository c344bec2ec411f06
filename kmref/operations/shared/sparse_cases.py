"""The inputs and the cases of both sparse GPs."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.regimes import ANOTHER_ALGORITHM, LAST_TILE
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Points, Positive, Regime, Targets
from kmref.linalg.span import Span
from kmref.operations.defined.cases import regimes_of, sized_regime

MOST_SIDE = 300


@dataclass(frozen=True)
class SparseCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    Z: Annotated[F64, Points("m d")]
    inducing: Annotated[F64, Points("s d")]
    noise_variance: Annotated[float, Positive()]


def is_modest(case: SparseCase) -> bool:
    """There must be at most 300 inducing points, 1,100 test points and 20,000 training points."""
    return len(case.inducing) <= MOST_SIDE and len(case.Z) <= 1100 and len(case.X) <= 20_000


def _independent(dice: Dice, scope: Scope, case: SparseCase) -> SparseCase | None:
    """With as many of its inducing points as leave k(inducing) well conditioned."""
    with contextlib.suppress(ValueError):  # they span nothing
        span = Span(case.kernel, case.inducing)
        return replace(
            case, inducing=span.basis[np.square(span.whitener).sum(axis=1).cumsum() < 1e3]
        )
    return None


def _among_the_rows(count: int, dice: Dice, scope: Scope, case: SparseCase) -> SparseCase:
    return replace(case, inducing=case.X[dice.rng().permutation(len(case.X))[:count]])


def _crowded(power: float, dice: Dice, scope: Scope, case: SparseCase) -> SparseCase:
    """Two inducing points about uᵖ apart. The nearer, the more a jitter or a cut-off changes."""
    S, gap = case.inducing, scope.precision.u**power
    return replace(
        case, inducing=np.vstack([S[0], scope.precision.round(S[0] + (S[1] - S[0]) * gap)])
    )


def regimes() -> tuple[list[Regime[SparseCase]], list[Regime[SparseCase]]]:
    """The small and the large regimes. Many inducing points get many columns, to stay apart."""
    sized = partial(sized_regime, SparseCase, is_modest)
    on_rows = "a special case for inducing points that are rows of X"
    ordinary, *others = regimes_of(SparseCase, is_modest)[0]
    small = [
        ordinary.then(_independent),
        *others,
        sized("inducing_among_the_rows", on_rows, 3, n=9, m=3).then(partial(_among_the_rows, 3)),
        sized("every_row_inducing", on_rows, 5, n=5, m=3).then(partial(_among_the_rows, 5)),
        sized("at_the_training_points", "a special case for Z = X", 2, n=5, s=2).then(
            lambda dice, scope, case: replace(case, Z=case.X.copy())
        ),
        *(
            sized(name, "a hidden jitter", 2, n=6, m=3, s=2).then(partial(_crowded, power))
            for name, power in (("near_inducing", 0.09), ("crowded_inducing", 0.18))
        ),
    ]
    large = [
        sized("ragged_tiles", LAST_TILE, 40, n=99, m=35, s=67),
        sized("many_test_points", LAST_TILE, 3, n=9, m=263, s=4),
        sized("n_past_1024", ANOTHER_ALGORITHM, 3, n=1031, m=5, s=6),
        sized("n_past_8192", ANOTHER_ALGORITHM, 3, n=8209, m=3, s=4),
    ]
    return small, large
