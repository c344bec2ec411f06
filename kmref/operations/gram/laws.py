"""Laws of the operations `gram` and `diag`."""

from collections.abc import Iterator

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.geometries import GENTLE
from kmref.cases.precision import Precision
from kmref.kernels.bounds import pair_bound
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law, Measure
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject
from kmref.operations.gram.cases import LARGE, SMALL, draw_gram, draw_one_set
from kmref.operations.shared.reference import Reference, entry_difficulty, positivity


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


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    yield Comparison("K", K, true.values, true.bound, lambda: true.unstable_bound)


def _symmetry(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case["kernel"], *point_sets(case))
    yield Comparison(
        "K", K, K.T, 2 * true.bound, lambda: 2 * true.unstable_bound, against="its mirror image"
    )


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
        "K",
        block,
        K[part],
        2 * true.bound[part],
        lambda: 2 * true.unstable_bound[part],
        against="in the whole matrix",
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


_ONE_SET = (*(g.name for g in GENTLE), "near_duplicates", "wide_kernel", "offset", "outlier")


def _structure(name: str, statement: str, measure: Measure) -> Law:
    return Law(f"gram.{name}", statement, GRAM, draw_one_set, measure, _ONE_SET)


LAWS = (
    Law(
        "gram.value",
        "K[i, j] = k(x_i, z_j)",
        GRAM,
        draw_gram,
        _value,
        SMALL,
        LARGE,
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
        SMALL,
        large=("many_tiles", "tall"),
        rounds=4,
    ),
)
