"""Laws of kernel PCA."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE, GEOMETRIES
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope, natural_length
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Fault, Subject
from kmref.methods.pca import fit_pca
from kmref.operations.pca.bounds import Truth
from kmref.operations.shared.reference import entry_difficulty


def _own(kernel: Kernel, X: F64, Z: F64, components: int) -> dict[str, F64]:
    fit = fit_pca(kernel, X, components)
    return {"eigenvalues": fit.eigenvalues, "scores": fit.scores, "test_scores": fit.transform(Z)}


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    truth = Truth(Subject(PCA, _own, precision=precision), case)
    if not truth.mu[-1] > 2 * truth.sound.epsilon:
        return Difficulty.SINGULAR
    squares_fit = precision.tiny**0.5 < truth.mu[-1] and truth.mu[0] < precision.huge**0.5
    if not squares_fit or not np.isfinite(truth.unstable.products()).all():
        return Difficulty.DELICATE
    return entry_difficulty(case["kernel"], case["X"], case["Z"], precision)


PCA = Operation(
    "pca",
    {"kernel": "", "X": "n d", "Z": "m d", "components": ""},
    {"eigenvalues": "components", "scores": "n components", "test_scores": "m components"},
    own=_own,
    public=True,
    valid=lambda case: case["components"] < len(case["X"]),
    difficulty=_difficulty,
)

# The rows of X and of Z, the components, and the columns wished for. Libraries change solver at
# 200, 500 or 1,000 rows, and at 10 components.
_SHAPES = {"two_points": (2, 3, 1, 2), "one_test_row": (7, 1, 2, 3), "square": (6, 6, 2, 3)}
_SHAPES |= {"every_component": (6, 4, 5, 8), "ragged_tiles": (67, 35, 4, 5)}
_SHAPES |= {"repeated_eigenvalues": (12, 4, 4, 3)}
_LARGE = {"past_200_rows": (211, 9, 3, 5), "large_and_repeated": (336, 5, 5, 4)}
_LARGE |= {"many_components": (523, 7, 12, 17), "tall": (9, 5003, 2, 3), "large": (1031, 5, 3, 4)}
_LARGE |= {"many_tiles_in_order": (301, 9, 3, 2)}


def _symmetric_points(kernel: Kernel, n: int, d: int) -> F64:
    """Points ±r·eₖ for several r. No axis is special, so eigenvalues come d at a time."""
    radii = np.linspace(1, 0.3, max(n // (2 * d), 1))[:, None, None]
    points: F64 = (radii * np.vstack([np.eye(d), -np.eye(d)])).reshape(-1, d)[:n]
    return points * natural_length(kernel)


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    small = dice.integer(5, 12), dice.integer(2, 5), dice.pick((2, 1, 3)), None
    n, m, components, dims = (_SHAPES | _LARGE).get(regime, small)
    sample = scope.sample(
        dice, GEOMETRIES[regime if regime in GEOMETRIES else "ordinary"], n, m, dims=dims
    )
    if sample is None:
        return None
    kernel, (X, Z) = sample
    if regime.endswith("in_order"):
        X = in_order(X)
    if "repeated" in regime:
        X = scope.precision.round(_symmetric_points(kernel, *X.shape))
    points = np.vstack([X, Z])
    largest = min(scope.precision.huge / 4, 1e290 / len(X)) / len(X)  # so that the trace fits
    if not scope.is_fair(kernel, points) or kernel.diag(points).max() > largest:
        return None
    arguments = {"kernel": kernel, "X": X, "Z": Z, "components": min(components, len(X) - 1)}
    return Case(arguments, regime, scope.layout(dice))


def _answer(subject: Subject, case: Case) -> dict[str, F64]:
    try:
        return subject(case)
    except Fault as fault:
        # To leave out a component of variance 0 is one more way of refusing it.
        if fault.kind == "shape" and _difficulty(case, subject.precision) is Difficulty.SINGULAR:
            raise Fault("exception", fault.message) from None
        raise


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    yield from Truth(subject, case).comparisons(_answer(subject, case))


def _orthogonality(subject: Subject, case: Case) -> Iterator[Comparison]:
    if (scores := _answer(subject, case).get("scores")) is not None:
        yield Truth(subject, case).orthogonality(scores)


def _transform(subject: Subject, case: Case) -> Iterator[Comparison]:
    case = case.changed(Z=case["X"].copy())
    outputs = _answer(subject, case)
    if {"scores", "test_scores"} <= outputs.keys():
        *_, projected = Truth(subject, case).comparisons(outputs)
        # The scores differ from their own projection by a residual, which the same bound covers.
        wider = projected.unstable or (lambda: projected.bound)
        yield replace(
            projected,
            true=outputs["scores"],
            bound=2 * projected.bound,
            unstable=lambda: 2 * wider(),
        )


_SMALL = (*GEOMETRIES, *_SHAPES)
_PLAIN = (*(g.name for g in GENTLE), "repeated_eigenvalues", "every_component")

LAWS = (
    Law(
        "pca.value",
        "HKH·u = μu for the largest μ; scores = √μ·u; test_scores = centred k(Z, X)·u/√μ",
        PCA,
        _draw,
        _value,
        _SMALL,
        tuple(_LARGE),
        rounds=4,
        examples=40,
    ),
    Law(
        "pca.orthogonality",
        "scoresᵀ·scores = diag(μ)",
        PCA,
        _draw,
        _orthogonality,
        _PLAIN,
        examples=10,
    ),
    Law(
        "pca.transform",
        "the training points, taken as new points, get their own scores",
        PCA,
        _draw,
        _transform,
        _PLAIN,
        examples=10,
    ),
)
