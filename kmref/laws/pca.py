"""Laws of kernel PCA."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.regimes import GENTLE, REGIMES
from kmref.cases.scope import Scope, natural_length
from kmref.kernels import Kernel, Linear
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.pca_bounds import Truth
from kmref.laws.reference import entry_difficulty
from kmref.laws.subject import Fault, Subject
from kmref.methods.pca import fit_pca
from kmref.runtime.arrays import UNIT_ROUNDOFF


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
# kmref's own fit is held to more: its error is relative to HKH, however much of K cancels.
_OWN_PCA = replace(PCA, name="fit_pca", public=False, difficulty=lambda *_: Difficulty.ORDINARY)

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
    sample = scope.sample(dice, regime if regime in REGIMES else "ordinary", n, m, dims=dims)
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


def _draw_linear(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return _draw(dice, replace(scope, kernels=(Linear(),)), regime)


def _linear(subject: Subject, case: Case) -> Iterator[Comparison]:
    X, Z, count = case["X"], case["Z"], case["components"]
    mean = (X - X[0]).mean(axis=0)
    X, Z, got = X - X[0] - mean, Z - X[0] - mean, subject(case)
    _, sigma, axes = np.linalg.svd(X, full_matrices=False)
    mu = np.append(sigma**2, np.zeros(count + 1))[: count + 1]
    epsilon = 64 * (len(X) + X.shape[1]) * UNIT_ROUNDOFF * np.sum(sigma**2)
    yield Comparison("eigenvalues", got["eigenvalues"], mu[:count], epsilon)
    gaps = np.minimum(-np.diff(mu), -np.diff(mu, prepend=np.inf)[:-1])
    for j in np.flatnonzero(gaps > 4 * epsilon):
        axis = axes[j] * np.sign(got["scores"][:, j] @ X @ axes[j] or 1.0)
        turn = epsilon / gaps[j] * sigma[0] / sigma[j]
        for output, points in (("scores", X), ("test_scores", Z)):
            reach = np.linalg.norm(points, axis=1) + np.abs(X).max()
            yield Comparison(output, got[output][:, j], points @ axis, turn * reach)


def _enclosed(subject: Subject, case: Case) -> Iterator[Comparison]:
    lower, upper = exact.pca_eigenvalues(case["kernel"], case["X"], case["components"])
    bound = (upper - lower) + 2e-10 * upper[0]
    yield Comparison("eigenvalues", subject(case)["eigenvalues"], lower, bound)


_SMALL = (*REGIMES, *_SHAPES)
_PLAIN = (*GENTLE, "repeated_eigenvalues", "every_component")
_CANCELLING = "ordinary", "wide_kernel", "offset", "timestamps", "near_duplicates", "outlier"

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
    Law(
        "pca.linear",
        "with the linear kernel it is plain PCA, at any offset",
        _OWN_PCA,
        _draw_linear,
        _linear,
        (*_CANCELLING, "lattice", "mixed_scales", "many_columns"),
        ("large",),
    ),
    Law(
        "pca.enclosure",
        "the eigenvalues agree with their proved enclosures, however much centring cancels",
        _OWN_PCA,
        _draw,
        _enclosed,
        _CANCELLING,
        rounds=6,
    ),
)
