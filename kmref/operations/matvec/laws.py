"""Laws of the operation `matvec`."""

from collections.abc import Iterator

import numpy as np

from kmref import kernels
from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.cases.arranging import in_order, spread
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.scope import Scope
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject
from kmref.methods.matvec import matvec
from kmref.operations.shared.reference import Reference, entry_difficulty

MATVEC = Operation(
    "matvec",
    {"kernel": "", "X": "n d", "Z": "m d", "v": "m"},
    {"product": "n"},
    own=matvec,
    public=True,
    defaults={"Z": "X"},
    difficulty=lambda case, precision: entry_difficulty(
        case["kernel"], case["X"], case["Z"], precision
    ),
)

# The rows of X, and of Z unless it is X again.
_SHAPES: dict[str, tuple[int, ...]] = {
    "one_row": (1, 5),
    "one_column": (5, 1),
    "one_far_column": (48, 1),
    "square": (6, 6),
    "ragged_tiles": (67, 35),
    "whole_tiles": (64, 128),
}
_LARGE: dict[str, tuple[int, ...]] = {
    "many_tiles": (301, 523),
    "many_tiles_and_sparse_v": (263, 523),
    "tall": (5003, 3),
    "long": (3, 5003),
    "long_and_sparse_v": (3, 5003),
    "large_and_sparse_v": (1031,),
    "long_and_positive_v": (3, 5003),
    "long_and_stalling_v": (3, 5003),
    "many_tiles_in_order": (263, 523),
}
_SIZES_OF_V = ("tiny_v", "huge_v", "mixed_v")
_DOT_PRODUCTS = kernels.Linear, kernels.Polynomial, kernels.CosineSimilarity


def _weights(dice: Dice, scope: Scope, regime: str, m: int) -> F64:
    """In a long sum, one lost term hides in the rounding. So a sparse v has the likely ones."""
    rng = dice.rng()
    v = rng.normal(size=m)
    if regime.endswith("sparse_v"):
        edges = np.add.outer([0, 1, 64, 100, 128, 256, 500, 512, 1000, 1024, 2048, 4096], [-1, 0])
        return np.where(np.isin(np.arange(m), [*edges.flat, m - 1, *rng.integers(m, size=4)]), v, 0)
    if regime.endswith("positive_v"):  # a narrow accumulator stalls, from whichever end it starts
        at_an_end = np.minimum(np.arange(m), np.arange(m)[::-1]) < 8
        return rng.uniform(0.5, 1.5, m) * np.where(at_an_end, 16, 1 / 32)
    if regime.endswith("stalling_v"):  # a block of 64 adds less than half an ulp to the first term
        return np.where(np.arange(m) == 0, 1024, 12 * scope.precision.u)
    if regime.endswith("in_order"):
        return np.linspace(2, 0.25, m)
    if regime in _SIZES_OF_V:
        powers = {"tiny_v": -1, "huge_v": 1}.get(regime) or rng.uniform(-1, 0, m)
        return np.asarray(v * min(scope.precision.huge**0.25, 1e30) ** powers)
    one, some = np.arange(m) == rng.integers(m), rng.random(m) < 0.6
    return dice.pick((v, v * one, v * (one | some))) if m < 16 else v


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    if regime.endswith("stalling_v") and scope.precision.u == scope.precision.u_sum:
        return None  # the bound lets a wide accumulator lose every one of those terms
    shape = (_SHAPES | _LARGE).get(regime)
    shape = shape or (dice.integer(3, 8), dice.integer(2, 7))[: dice.pick((2, 2, 1))]
    geometry, dims = (regime, None) if regime in GEOMETRIES else ("ordinary", 2)
    if regime in ("one_far_column", "many_tiles_in_order"):  # no near point hides a far one
        geometry = "far_tails"
    sample = scope.sample(dice, GEOMETRIES[geometry], *shape, dims=dims)
    if sample is None:
        return None
    kernel, sets = sample
    if regime.endswith("in_order"):
        sets = [in_order(points) for points in sets]
    elif regime.endswith(("positive_v", "stalling_v")):
        # Near the origin, no error is put down to the distances.
        sets = [scope.precision.round(spread(kernel, points, 1 / 8, scope)) for points in sets]
    v = _weights(dice, scope, regime, len(sets[-1]))
    room = scope.precision.huge / 4 / max(float(kernel.diag(np.vstack(sets)).max()), 1)
    v = scope.precision.round(v * min(1, room / float(np.abs(v).sum())))
    layout = dice.pick(("shared", "rows")) if len(sets) == 1 else scope.layout(dice)
    return Case({"kernel": kernel, "X": sets[0], "Z": sets[-1], "v": v}, regime, layout)


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, kernel, X = subject(case)["product"], case["kernel"], case["X"]
    used = case["v"] != 0  # adding a zero rounds nothing
    Z, v = case["Z"][used], case["v"][used]
    if not used.any():
        yield Comparison("product", got, 0.0, subject.rounding.tiny)
        return
    K = Reference(subject, kernel, X, Z)
    # Code with explicit features adds over the points first, so its terms do not cancel in k.
    by_features = all(isinstance(part, _DOT_PRODUCTS) for part in kernel.parts())
    terms = np.abs(kernel(np.abs(X), np.abs(Z)) if by_features else K.values) @ np.abs(v)
    norms = np.sqrt(kernel.diag(X)) * (np.sqrt(kernel.diag(Z)) @ np.abs(v))
    logarithms = np.abs(np.log(np.abs(v))).max()  # what a sum by logsumexp loses

    def bound(B: F64, sizes: F64, rounding: Rounding) -> F64:
        summing = rounding.summing(len(v)) * sizes + len(v) * rounding.tiny
        return np.asarray(B @ np.abs(v) + summing + subject.tolerance * norms)

    yield Comparison(
        "product",
        got,
        (K.values * v).sum(axis=1),
        bound(K.bound, terms, subject.rounding),
        lambda: bound(K.unstable_bound, norms * (1 + logarithms), subject.unstable),
    )


LAWS = (
    Law(
        "matvec.value",
        "product[i] = Σⱼ k(x_i, z_j) v_j",
        MATVEC,
        _draw,
        _value,
        (*GEOMETRIES, *_SHAPES, *_SIZES_OF_V),
        tuple(_LARGE),
        rounds=4,
    ),
)
