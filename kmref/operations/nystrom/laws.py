"""Laws of the operation `nystrom`: K̂ = k(X, S) k(S, S)⁺ k(S, X), for given landmarks S."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE, GEOMETRIES
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject
from kmref.methods.nystrom import nystrom
from kmref.operations.nystrom.bounds import Projection
from kmref.operations.shared.reference import Reference, entry_difficulty, positivity


def _own(kernel: Kernel, X: F64, landmarks: F64) -> F64:
    Phi = nystrom(kernel, X, landmarks=landmarks)(X)
    return Phi @ Phi.T


def _projection(subject: Subject, case: Case) -> Projection:
    return Projection(subject, case["kernel"], case["X"], case["landmarks"])


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    found = _projection(Subject(NYSTROM, _own, precision=precision), case)
    if found.is_singular(unstable=False):
        return Difficulty.SINGULAR
    if found.is_singular(unstable=True):
        return Difficulty.DELICATE
    return entry_difficulty(case["kernel"], case["X"], case["landmarks"], precision)


NYSTROM = Operation(
    "nystrom",
    {"kernel": "", "X": "n d", "landmarks": "m d"},
    {"approximation": "n n"},
    own=_own,
    public=True,
    difficulty=_difficulty,
)

# The rows of X, the landmarks, and the columns. More columns keep many landmarks independent.
_SHAPES = {"one_landmark": (5, 1, 2), "one_row": (1, 3, 3), "square": (4, 4, 5)}
_SHAPES |= {"more_landmarks_than_rows": (2, 5, 6), "ragged_tiles": (67, 35, 40)}
_LARGE = {"many_landmarks": (280, 263, 24), "large": (1031, 5, 6), "in_order": (301, 5, 3)}
# A smooth kernel is singular from a gap of √u, and a rough one only from u.
_CROWDINGS = tuple(f"crowded_landmarks_{step}" for step in range(1, 13))


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """Landmarks that are rows of X, or other points. Crowding them raises the condition number."""
    n, m, d = (_SHAPES | _LARGE).get(regime, (dice.integer(4, 8), dice.integer(2, 4), 0))
    sample = scope.sample(
        dice, GEOMETRIES[regime if regime in GEOMETRIES else "ordinary"], n, m, dims=d
    )
    if sample is None:
        return None
    kernel, (X, S) = sample
    if regime == "in_order":
        X, S = in_order(X), in_order(S)
    elif regime in _CROWDINGS:
        within = (dice.rotate((0, 1, 2)) + dice.integer(1, 4) / 4) / 3  # no gap is left to luck
        power = (_CROWDINGS.index(regime) + within) / len(_CROWDINGS)
        S = np.vstack(
            [scope.precision.round(S[0] + (S[1] - S[0]) * scope.precision.u**power), S[0]]
        )
    elif len(S) <= len(X) and dice.pick((False, True)):
        S = X[dice.rng().permutation(len(X))[: len(S)]]
    case = Case({"kernel": kernel, "X": X, "landmarks": S}, regime, scope.layout(dice))
    return case if scope.is_fair(kernel, S) else None


def _draw_containing(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """The landmarks are the first rows of X, and sometimes all of them."""
    case = _draw(dice, scope, regime)
    return case and case.changed(landmarks=case["X"][: dice.pick((2, 3, len(case["X"])))].copy())


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, true = subject(case)["approximation"], _projection(subject, case)
    yield Comparison("approximation", got, true.values, true.bound, true.unstable_bound)


def _psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, true = subject(case)["approximation"], _projection(subject, case)
    K = Reference(subject, case["kernel"], case["X"], case["X"])
    yield positivity("approximation", got, true.bound, true.unstable_bound)
    shortfall = positivity(
        "approximation", K.values - got, true.bound + K.bound, true.unstable_bound
    )
    yield replace(shortfall, label="wᵀ(K − approximation)w")


def _on_landmarks(subject: Subject, case: Case) -> Iterator[Comparison]:
    X, got, true = case["X"], subject(case)["approximation"], _projection(subject, case)
    K = Reference(subject, case["kernel"], X, X)
    chosen = (X[:, None] == case["landmarks"]).all(axis=2).any(axis=1)
    bound = np.where(chosen | chosen[:, None], true.bound + K.bound, np.inf)
    yield Comparison("approximation", got, K.values, bound, true.unstable_bound)


def _nested(subject: Subject, case: Case) -> Iterator[Comparison]:
    fewer = case.changed(landmarks=case["landmarks"][: max(len(case["landmarks"]) - 1, 1)])
    gain = subject(case)["approximation"] - subject(fewer)["approximation"]
    a, b = _projection(subject, case), _projection(subject, fewer)
    found = positivity(
        "approximation", gain, a.bound + b.bound, lambda: a.unstable_bound() + b.unstable_bound()
    )
    yield replace(found, label="wᵀ(gain from the last landmark)w")


_SOME = (*(g.name for g in GENTLE), "near_duplicates", "offset")

LAWS = (
    Law(
        "nystrom.value",
        "approximation = k(X, S) k(S, S)⁺ k(S, X), for the landmarks S",
        NYSTROM,
        _draw,
        _value,
        (*GEOMETRIES, *_SHAPES, *_CROWDINGS),
        tuple(_LARGE),
        rounds=3,
    ),
    Law("nystrom.psd", "K̂ and K − K̂ are positive semidefinite", NYSTROM, _draw, _psd, _SOME),
    Law(
        "nystrom.landmarks",
        "K̂ = K in the row of each landmark, and so everywhere at full rank",
        NYSTROM,
        _draw_containing,
        _on_landmarks,
        _SOME,
    ),
    Law("nystrom.nested", "one more landmark never raises K − K̂", NYSTROM, _draw, _nested, _SOME),
)
