"""Laws of the operations `gram` and `diag`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.regimes import GENTLE, REGIMES
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.bounds import pair_bound
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law, Measure
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.reference import Reference, entry_difficulty, positivity
from kmref.laws.subject import Subject


def point_sets(case: Case) -> tuple[F64, F64]:
    """X and Z, which is X if the case has none."""
    return case["X"], case["Z" if "Z" in case else "X"]


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    return entry_difficulty(case["kernel"], *point_sets(case), precision)


GRAM = Operation(
    "gram",
    {"kernel": "", "X": "n d", "Z": "m d"},
    {"K": "n m"},
    own=lambda kernel, X, Z=None: kernel(X, Z),
    public=True,
    defaults={"Z": "X"},
    difficulty=_difficulty,
)
DIAG = Operation(
    "diag",
    {"kernel": "", "X": "n d"},
    {"diagonal": "n"},
    own=lambda kernel, X: kernel.diag(X),
    public=True,
    difficulty=_difficulty,
)

# Shapes, as the rows of X and of Z if there is one. Libraries change algorithm at powers of two
# and at round numbers, and tiled code slips at a last partial tile.
_SHAPES: dict[str, tuple[int, ...]] = {
    "one_row": (1, 5),
    "one_column": (5, 1),
    "one_entry": (1, 1),
    "square": (6, 6),
}
_SHAPES |= {"ragged_tiles": (67, 35), "whole_tiles": (64, 128), "past_25_rows": (27, 29)}
_LARGE: dict[str, tuple[int, ...]] = {
    "many_tiles": (301, 523),
    "tall": (5003, 3),
    "long": (3, 5003),
    "large": (1031,),
}
_LARGE |= {"large_with_many_columns": (131, 261), "large_and_offset": (263, 9)}
_LARGE_POINTS = {"large_with_many_columns": ("ordinary", 67), "large_and_offset": ("offset", 2)}


def _draw_integers(dice: Dice, scope: Scope) -> Case | None:
    """Integers whose differences, squares or powers wrap round in their own type."""
    layout = dice.pick(INTEGER_LAYOUTS)
    top = {"uint8": 255, "int32": 60_000, "int64": 2**22}[layout]
    sample = scope.sample(dice, "ordinary", 1) if scope.integers else None
    if sample is None:
        return None
    d = sample[1][0].shape[1]
    kernel = scope.kernel(dice, d, scale=dice.pick((1.0, top)))
    points = dice.rng().integers(1, top, (7, d)).astype(np.float64)
    case = Case({"kernel": kernel, "X": points[:4], "Z": points[4:]}, "integers", layout)
    return case if scope.is_fair(kernel, points) else None


def draw_gram(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """Two sets of points, or one set alone, or one set twice."""
    if regime == "integers":
        return _draw_integers(dice, scope)
    if regime not in REGIMES:
        geometry, dims = _LARGE_POINTS.get(regime, ("ordinary", 2))
        sample = scope.sample(dice, geometry, *(_SHAPES | _LARGE)[regime], dims=dims)
        return sample and _case(*sample, regime, scope.layout(dice))
    sample = scope.sample(dice, regime, dice.integer(3, 8), dice.integer(2, 6))
    if sample is None:
        return None
    kernel, (X, Z) = sample
    form = dice.pick(("cross", "alone", "cross", "copy", "shared", "cross"))
    sets = {"cross": [X, Z], "alone": [X]}.get(form, [X, X.copy()])
    return _case(kernel, sets, regime, form if form == "shared" else scope.layout(dice))


def _case(kernel: Kernel, sets: list[F64], regime: str, layout: str) -> Case:
    return Case({"kernel": kernel, **dict(zip("XZ", sets, strict=False))}, regime, layout)


def draw_one_set(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = draw_gram(dice, scope, regime)
    return case and replace(case, arguments={"kernel": case["kernel"], "X": case["X"]})


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    yield Comparison("K", K, true.values, true.bound, lambda: true.unstable_bound)


def _symmetry(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    yield Comparison("K", K, K.T, 2 * true.bound, lambda: 2 * true.unstable_bound)


def _cauchy_schwarz(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    norms = np.sqrt(np.abs(np.diag(K)))

    def slack(B: F64) -> F64:
        most = np.sqrt(np.abs(np.diag(K)) + np.diag(B))
        return np.asarray(B + np.outer(most, most) - np.outer(norms, norms))

    limit = np.outer(norms, norms)
    bound = slack(true.bound) + 4 * subject.rounding.u * limit
    yield Comparison("K", abs(K), limit, bound, lambda: slack(true.unstable_bound), "≤", "|K|")


def _psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    yield positivity("K", K, true.bound, lambda: true.unstable_bound)


def _rearranged(subject: Subject, case: Case, rows: slice, columns: slice) -> Comparison:
    """Some rows against some columns, computed on their own, against the whole matrix."""
    X, part = case["X"], (rows, columns)
    K, true = subject(case)["K"], Reference(subject, case["kernel"], X, X)
    block = subject(case, X=X[rows].copy(), Z=X[columns].copy())["K"]
    return Comparison(
        "K", block, K[part], 2 * true.bound[part], lambda: 2 * true.unstable_bound[part]
    )


def _blocks(subject: Subject, case: Case) -> Iterator[Comparison]:
    half = len(case["X"]) // 2
    yield _rearranged(subject, case, slice(None), slice(None))
    yield _rearranged(subject, case, slice(half + 1), slice(half, None))


def _permutation(subject: Subject, case: Case) -> Iterator[Comparison]:
    yield _rearranged(subject, case, slice(None, None, -1), slice(None))


def _diagonal(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X, got = case["kernel"], case["X"], subject(case)["diagonal"]
    certified = X.size <= 4000
    true = exact.diag(kernel, X) if certified else kernel.diag(X)
    bound = pair_bound(kernel, X, X, subject.rounding) * (1 if certified else 2)
    yield Comparison(
        "diagonal", got, true, bound, lambda: pair_bound(kernel, X, X, subject.unstable)
    )


_SMALL = (*REGIMES, *_SHAPES, "integers")
_ONE_SET = (*GENTLE, "near_duplicates", "wide_kernel", "offset", "outlier")


def _structure(name: str, statement: str, measure: Measure) -> Law:
    return Law(f"gram.{name}", statement, GRAM, draw_one_set, measure, _ONE_SET)


LAWS = (
    Law(
        "gram.value",
        "K[i, j] = k(x_i, z_j)",
        GRAM,
        draw_gram,
        _value,
        _SMALL,
        tuple(_LARGE),
        8,
        150,
    ),
    _structure("symmetry", "K[i, j] = K[j, i]", _symmetry),
    _structure("cauchy_schwarz", "K[i, j]² ≤ K[i, i] K[j, j]", _cauchy_schwarz),
    _structure("psd", "wᵀKw ≥ 0 for every w", _psd),
    _structure("blocks", "k(X), k(X, a copy of X) and the blocks of k(X) agree", _blocks),
    _structure("permutation", "reordering the points reorders the matrix", _permutation),
    Law(
        "diag.value",
        "diagonal[i] = k(x_i, x_i)",
        DIAG,
        draw_one_set,
        _diagonal,
        _SMALL,
        large=("many_tiles", "tall"),
        rounds=4,
    ),
)
