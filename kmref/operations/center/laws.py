"""Laws of the operation `center`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.gram.centering import center
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject
from kmref.operations.center.bounds import centered, centering_bound


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    overflows = np.abs(case["K"]).sum() > precision.huge
    return Difficulty.DELICATE if overflows else Difficulty.ORDINARY


CENTER = Operation(
    "center",
    {"K": "n n", "K_test": "m n"},
    {"train": "n n", "test": "m n"},
    own=lambda K, K_test: {"train": center(K), "test": center(K, K_test)},
    public=True,
    valid=lambda case: np.array_equal(case["K"], case["K"].T),
    difficulty=_difficulty,
)

_SOURCES = "rbf", "linear", "polynomial", "laplacian", "linear"
_GEOMETRIES = "ordinary", "lattice", "duplicates", "far_tails", "wide_kernel", "offset", "outlier"
# The rows of K and of K_test.
_SHAPES = {"one_point": (1, 3), "two_points": (2, 4), "one_test_row": (6, 1), "square": (7, 7)}
_SHAPES |= {"ragged_tiles": (67, 35), "whole_tiles": (128, 64)}
_LARGE = {"many_tiles": (301, 523), "tall": (5, 5003), "large": (1031, 3)}
_LARGE |= {"many_tiles_in_order": (301, 67), "large_and_in_order": (1031, 3)}
_MATRICES = "tiny_scale", "huge_scale", "nearly_centred", "training_rows", "integers"


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n, m = (_SHAPES | _LARGE).get(regime, (dice.integer(3, 9), dice.integer(2, 6)))
    if regime == "integers":
        return _draw_integers(dice, n, m) if scope.integers else None
    geometry = regime if regime in _GEOMETRIES else "ordinary"
    sample = replace(scope, kernels=_SOURCES, dims=None).sample(dice, GEOMETRIES[geometry], n, m)
    if sample is None:
        return None
    kernel, (X, Z) = sample
    if regime.endswith("in_order"):
        X, Z = in_order(X), in_order(Z)
    K, M, huge = kernel(X), kernel(X if regime == "training_rows" else Z, X), scope.precision.huge
    if regime == "nearly_centred":
        K, M = (center(K, rows) + scope.precision.u**0.6 for rows in (None, M))
    elif regime in GEOMETRIES and GEOMETRIES[regime].scale != "usual":
        scale = huge ** dice.pick((0.4, 0.1, 0.8) if huge > 1e30 else (0.3,))
        K, M = (rows * (scale if regime == "huge_scale" else 1 / scale) for rows in (K, M))
    if max(np.abs(K).sum(axis=1).max(), np.abs(M).sum(axis=1).max()) > huge / 4:
        return None
    arrays = {"K": scope.precision.round(K), "K_test": scope.precision.round(M)}
    return Case(arrays, regime, scope.layout(dice))


def _draw_integers(dice: Dice, n: int, m: int) -> Case:
    points = dice.rng().integers(0, 9, (n + m, 3)).astype(np.float64)
    products = points @ points[:n].T
    return Case({"K": products[:n], "K_test": products[n:]}, "integers", dice.pick(INTEGER_LAYOUTS))


def _rows(case: Case, output: str) -> F64:
    rows: F64 = case["K" if output == "train" else "K_test"]
    return rows


def _against(subject: Subject, case: Case, output: str, got: F64, true: F64) -> Comparison:
    K, M = case["K"], _rows(case, output)
    bound = centering_bound(K, M, subject.rounding)
    return Comparison(output, got, true, bound, lambda: centering_bound(K, M, subject.unstable))


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    for output, got in subject(case).items():
        yield _against(subject, case, output, got, centered(case["K"], _rows(case, output)))


def _sums(entries: Comparison, axis: int, name: str) -> Comparison:
    got, wider = np.asarray(entries.got), entries.unstable
    assert wider is not None
    return Comparison(
        entries.output,
        got.sum(axis),
        0.0,
        np.sum(entries.bound, axis),
        lambda: np.sum(wider(), axis),
        label=f"{name} sums of {entries.output}",
        scale=np.abs(got).sum(axis),
    )


def _zero_sums(subject: Subject, case: Case) -> Iterator[Comparison]:
    for entries in _value(subject, case):
        yield _sums(entries, 1, "row")
        if entries.output == "train":
            yield _sums(entries, 0, "column")


def _idempotence(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, rounding = case["K"], subject.precision.round
    once = center(K), center(K, case["K_test"])
    case = case.changed(K=rounding(once[0]), K_test=rounding(once[1]))
    for output, got in subject(case).items():
        rows, columns = _rows(case, output), case["K"].mean(axis=0)
        found = _against(subject, case, output, got, rows)
        # Rounding left the matrix off centre: much so, if nearly all of it had cancelled.
        means = np.abs(rows.mean(axis=1))[:, None] + np.abs(columns) + abs(columns.mean())
        yield replace(found, bound=2 * found.bound + means)


def _draw_features(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """Inner products of features so short that every format holds them exactly."""
    n, m, rng = scope.rows(dice.integer(4, 9)), dice.integer(1, 5), dice.rng()
    features = rng.integers(-3, 6, (n + m, dice.integer(1, 4))).astype(np.float64)
    products = features @ features[:n].T
    return Case({"K": products[:n], "K_test": products[n:], "features": features}, regime)


def _features(subject: Subject, case: Case) -> Iterator[Comparison]:
    features, n = case["features"], len(case["K"])
    if not np.array_equal(features @ features[:n].T, np.vstack([case["K"], case["K_test"]])):
        return
    moved = n * features - features[:n].sum(axis=0)  # times n, so that it stays exact
    products = moved @ moved[:n].T / n**2
    for output, got in subject(case).items():
        yield _against(
            subject, case, output, got, products[:n] if output == "train" else products[n:]
        )


LAWS = (
    Law(
        "center.value",
        "train = HKH and test = (K_test − 11ᵀK/n)H, for H = I − 11ᵀ/n",
        CENTER,
        _draw,
        _value,
        (*_GEOMETRIES, *_SHAPES, *_MATRICES),
        tuple(_LARGE),
        rounds=4,
    ),
    Law(
        "center.zero_sums",
        "every centred row sums to 0, as does every column of HKH",
        CENTER,
        _draw,
        _zero_sums,
        _GEOMETRIES,
    ),
    Law(
        "center.idempotence",
        "centring a centred matrix changes nothing",
        CENTER,
        _draw,
        _idempotence,
        _GEOMETRIES,
    ),
    Law(
        "center.features",
        "centring the inner products equals centring the features",
        CENTER,
        _draw_features,
        _features,
        rounds=8,
    ),
)
