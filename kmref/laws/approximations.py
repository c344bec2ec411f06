"""Laws that kmref's own approximations obey, beyond what the checker asks of anyone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import GENTLE, REGIMES
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.fourier import FALSE_ALARM
from kmref.laws.law import Law, Measure
from kmref.laws.lengths import length
from kmref.laws.operation import Operation
from kmref.laws.reference import Reference, positivity
from kmref.laws.subject import Subject
from kmref.methods.feature_ridge import fit_feature_ridge
from kmref.methods.fourier import random_fourier
from kmref.methods.nystrom import nystrom
from kmref.methods.ridge_cg import fit_ridge_cg

_TOL = 1e-8
_LARGE = ("large",)


def _nystrom_map(
    kernel: Kernel, X: F64, Z: F64, rank: int, seed: int, uniform: bool
) -> dict[str, F64 | float]:
    phi = nystrom(kernel, X, rank=rank, rng=seed, landmarks="uniform" if uniform else "pivoted")
    return {"Phi": phi(X), "test_Phi": phi(Z), "trace_error": phi.trace_error}


def _ridge_cg(kernel: Kernel, X: F64, y: F64, ridge: float, rank: int) -> dict[str, object]:
    fit = fit_ridge_cg(kernel, X, y, ridge=ridge, rng=0, tol=_TOL, rank=rank)
    return {"coef": fit.coef, "relative_residual": fit.relative_residual}


def _feature_ridge(kernel: Kernel, X: F64, y: F64, ridge: float, features: int, seed: int) -> F64:
    """No features stands for the Nyström map at full rank."""
    if features:
        phi = random_fourier(kernel, dims=X.shape[1], features=features, rng=seed)
        return fit_feature_ridge(phi, X, y, ridge=ridge).predict(X)
    full = nystrom(kernel, X, rank=len(X), rng=seed)
    return fit_feature_ridge(full, X, y, ridge=ridge).predict(X)


_FIT = {"kernel": "", "X": "n d", "y": "n", "ridge": ""}

NYSTROM_MAP = Operation(
    "nystrom_map",
    {"kernel": "", "X": "n d", "Z": "m d", "rank": "", "seed": "", "uniform": ""},
    {"Phi": "n r", "test_Phi": "m r", "trace_error": ""},
    own=_nystrom_map,
)
RIDGE_CG = Operation(
    "ridge_cg", _FIT | {"rank": ""}, {"coef": "n", "relative_residual": ""}, own=_ridge_cg
)
FEATURE_RIDGE = Operation(
    "feature_ridge", _FIT | {"features": "", "seed": ""}, {"fitted": "n"}, own=_feature_ridge
)


def _draw_map(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n, rank = (400, 300) if regime == "large" else (dice.integer(1, 24), dice.integer(1, 24))
    sample = scope.sample(dice, regime if regime in REGIMES else "ordinary", n, 4)
    if sample is None:
        return None
    kernel, (X, Z) = sample
    choices = {"rank": rank, "seed": dice.integer(0, 999), "uniform": dice.pick((False, True))}
    return Case({"kernel": kernel, "X": X, "Z": Z, **choices}, regime, scope.layout(dice))


def _gram_with_bound(subject: Subject, kernel: Kernel, X: F64) -> tuple[F64, F64]:
    """K, and the backward error of Cholesky's method on it, with each pivot rounded up."""
    K = Reference(subject, kernel, X, X)
    roots = np.sqrt(K.bound.diagonal() + (len(X) + 16) * subject.rounding.u * K.values.diagonal())
    return K.values, K.bound + np.outer(roots, roots)


def _below(subject: Subject, case: Case) -> Iterator[Comparison]:
    found = subject(case)
    Phi = np.vstack([found["Phi"], found["test_Phi"]])
    K, bound = _gram_with_bound(subject, case["kernel"], np.vstack([case["X"], case["Z"]]))
    least = positivity("Phi", K - Phi @ Phi.T, bound, lambda: bound)
    yield replace(least, label="wᵀ(K − ΦΦᵀ)w", scale=K.max())


def _honest(subject: Subject, case: Case) -> Iterator[Comparison]:
    found, (K, bound) = subject(case), _gram_with_bound(subject, case["kernel"], case["X"])
    lost = float((K.diagonal() - np.square(found["Phi"]).sum(axis=1)).sum())
    reported, slack = found["trace_error"], float(np.trace(bound))
    yield Comparison("trace_error", reported, lost, 2 * slack, scale=np.trace(K))
    yield Comparison("trace_error", reported, lost, 0.0, relation="≥")


def _full_rank(subject: Subject, case: Case) -> Iterator[Comparison]:
    Phi = subject(case, rank=len(case["X"]))["Phi"]
    K, bound = _gram_with_bound(subject, case["kernel"], case["X"])
    yield Comparison("Phi", Phi @ Phi.T, K, 10 * bound, label="ΦΦᵀ")


def _draw_system(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n = 300 if regime == "large" else dice.integer(1, 24)
    sample = scope.sample(dice, regime if regime in REGIMES else "ordinary", n)
    size = float(sample[0].diag(sample[1][0]).max()) if sample else 0.0
    if sample is None or not 1e-100 < size < 1e100:
        return None
    y = dice.rng().normal(size=n) * dice.pick((1, 1e-170, 1e170))
    ridge = size * dice.log_uniform(1e-4, 10)
    return Case({"kernel": sample[0], "X": sample[1][0], "y": y, "ridge": ridge}, regime)


def _draw_cg(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw_system(dice, scope, regime)
    return case and case.changed(rank=dice.pick((3, 12, 40) if regime != "large" else (100,)))


def _residual(subject: Subject, case: Case) -> Iterator[Comparison]:
    found, (K, bound) = subject(case), _gram_with_bound(subject, case["kernel"], case["X"])
    size = length(case["y"])
    y, a = case["y"] / size, found["coef"] / size
    true = float(np.linalg.norm(y - K @ a - case["ridge"] * a))
    slack = float(np.linalg.norm(bound @ np.abs(a))) + 8 * subject.rounding.u
    yield Comparison("coef", true, _TOL, slack, relation="≤", label="‖y − Aa‖/‖y‖", scale=1.0)
    yield Comparison("relative_residual", found["relative_residual"], true, slack, scale=1.0)


def _draw_features(dice: Dice, scope: Scope, regime: str) -> Case | None:
    if regime != "fourier":
        case = _draw_system(dice, scope, regime)
        return case and case.changed(features=0, seed=dice.integer(0, 999))
    radial = replace(scope, kernels=("rbf", "laplacian", "matern"))
    case = _draw_system(dice, radial, "ordinary")
    return case and case.changed(
        X=case["X"][:4], y=case["y"][:4], ridge=1.5, features=2**17, seed=dice.integer(0, 999)
    )


def _converges(subject: Subject, case: Case) -> Iterator[Comparison]:
    """The fitted values are y − λ(K + λI)⁻¹y, so an error E in K moves them by ‖Ea‖ at most."""
    K, bound = _gram_with_bound(subject, case["kernel"], case["X"])
    bound = 10 * bound  # as in nystrom_map.full_rank
    if features := case["features"]:  # Hoeffding, on D/2 independent terms in [−1, 1]
        bound = bound + np.sqrt(4 * np.log(2 * K.size / FALSE_ALARM) / features) / THRESHOLD
    y, ridge = case["y"], case["ridge"]
    a = np.linalg.solve(K + ridge * np.eye(len(K)), y)
    slack = length(bound @ np.abs(a) + 16 * subject.rounding.u * np.abs(y))
    yield Comparison("fitted", subject(case)["fitted"], K @ a, slack)


def _of_map(name: str, statement: str, measure: Measure) -> Law:
    regimes = tuple(REGIMES)
    return Law(f"nystrom_map.{name}", statement, NYSTROM_MAP, _draw_map, measure, regimes, _LARGE)


_SYSTEMS = (*GENTLE, "near_duplicates", "wide_kernel", "offset", "tiny_scale", "huge_scale")

LAWS = (
    _of_map("psd", "K − ΦΦᵀ is PSD to rounding, at new points too, at any conditioning", _below),
    _of_map("error", "the reported error is tr(K − ΦΦᵀ), and never less", _honest),
    _of_map("full_rank", "ΦΦᵀ = K when the rank runs out", _full_rank),
    Law(
        "ridge_cg.residual",
        "‖y − (K + λI)a‖/‖y‖ is within tol, and is what the fit reports",
        RIDGE_CG,
        _draw_cg,
        _residual,
        _SYSTEMS,
        _LARGE,
    ),
    Law(
        "feature_ridge.converges",
        "ridge on features tends to exact ridge as ΦΦᵀ tends to K",
        FEATURE_RIDGE,
        _draw_features,
        _converges,
        (*_SYSTEMS, "fourier"),
        _LARGE,
    ),
)
