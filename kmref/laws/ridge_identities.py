"""What the theory of ridge regression says about kmref's own fits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.linalg import norm

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import GENTLE
from kmref.cases.scope import Scope
from kmref.kernels import Constant, Kernel, Linear
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.regression_cases import HARD, Joint, draw_regression
from kmref.laws.subject import Subject
from kmref.methods.ridge import fit_ridge, fit_ridge_mean_loss
from kmref.methods.ridge_path import ridge_path


def _fit(kernel: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, F64 | float]:
    fit = fit_ridge(kernel, X, y, ridge=ridge)
    outputs = {"coef": fit.coef, "prediction": fit.predict(Z)}
    return {**outputs, "rkhs_norm": fit.rkhs_norm, "objective": fit.objective}


def _mean_loss(kernel: Kernel, X: F64, y: F64, alpha: float) -> dict[str, F64 | float]:
    fit = fit_ridge_mean_loss(kernel, X, y, alpha=alpha)
    return {"coef": fit.coef, "objective": fit.mean_loss_objective}


def _path(kernel: Kernel, X: F64, y: F64, ridges: F64) -> dict[str, F64]:
    path = ridge_path(kernel, X, y, ridges=ridges)
    return {"coef": path.coef, "loo_residuals": path.loo_residuals, "loo_error": path.loo_error}


_DATA = {"kernel": "", "X": "n d", "y": "n t"}
RIDGE_FIT = Operation(
    "ridge_fit",
    {**_DATA, "Z": "m d", "ridge": ""},
    {"coef": "n t", "prediction": "m t", "rkhs_norm": "t", "objective": "t"},
    _fit,
)
MEAN_LOSS = Operation(
    "ridge_mean_loss", {**_DATA, "alpha": ""}, {"coef": "n t", "objective": "t"}, _mean_loss
)
PATH = Operation(
    "ridge_path",
    {**_DATA, "ridges": "r"},
    {"coef": "r n t", "loo_residuals": "r n t", "loo_error": "r"},
    _path,
)


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    drawn = draw_regression(dice, scope, regime, targets=(dice.integer(1, 2),))
    return drawn and drawn[0].changed(ridge=drawn[1])


def _draw_quadratic(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return _draw(dice, replace(scope, kernels=(Constant(1) + Linear() + Linear() ** 2,)), regime)


def _with(case: Case, **penalty: F64 | float) -> Case:
    return replace(case, arguments={**{name: case[name] for name in _DATA}, **penalty})


def _draw_alpha(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw(dice, scope, regime)
    return case and _with(case, alpha=case["ridge"])


def _draw_ridges(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw(dice, scope, regime)
    return case and _with(case, ridges=case["ridge"] * np.array([30.0, 1.0, 1000.0]))


def _system(subject: Subject, case: Case, ridge: float) -> Joint:
    return Joint.of(subject, case["kernel"], case["X"], np.full(len(case["X"]), ridge))


def _slack(system: Joint, a: F64, y: F64) -> F64:
    """A bound on |y − (K + λI)a|."""
    return system.E @ np.abs(a) + system.rounding * np.abs(y)


def _objective(system: Joint, a: F64, y: F64, ridge: float) -> tuple[F64, F64]:
    """‖y − Ka‖² + λaᵀKa for each target, and a bound on its error."""
    fitted, slack = system.K @ a, _slack(system, a, y)
    value = (np.square(y - fitted) + ridge * a * fitted).sum(axis=0)
    return value, (slack * (2 * np.abs(y - fitted) + 2 * ridge * np.abs(a) + slack)).sum(axis=0)


def _optimality(subject: Subject, case: Case) -> Iterator[Comparison]:
    a, y, system = subject(case)["coef"], case["y"], _system(subject, case, case["ridge"])
    yield Comparison("coef", system.S @ a, y, _slack(system, a, y), label="(K + λI)a")


def _minimum(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, y, ridge = subject(case), case["y"], case["ridge"]
    a, system = got["coef"], _system(subject, case, ridge)
    least, bound = _objective(system, a, y, ridge)
    yield Comparison("objective", got["objective"], least, bound)
    newton = system.solve(y) - a
    sideways = np.roll(a, 1, axis=0)
    for step in (newton, *(size * v for size in (0.1, -0.1, 1e-5, -1e-5) for v in (a, sideways))):
        moved, more = _objective(system, a + step, y, ridge)
        yield Comparison("coef", moved, least, bound + more, relation="≥", label="J(a + δ)")


def _norm(subject: Subject, case: Case) -> Iterator[Comparison]:
    def measured(ridge: float) -> tuple[F64, F64, F64]:
        got, system = subject(case, ridge=ridge), _system(subject, case, ridge)
        a, slack = got["coef"], norm(_slack(system, got["coef"], case["y"]), axis=0)
        bound = slack * (3 * norm(a, axis=0) + slack / ridge)
        return got["rkhs_norm"] ** 2, (a * (system.K @ a)).sum(axis=0), bound

    square, true, bound = measured(case["ridge"])
    yield Comparison("rkhs_norm", square, true, bound, label="‖f‖²")
    smaller, _, more = measured(3 * case["ridge"])
    yield Comparison("rkhs_norm", smaller, square, bound + more, relation="≤", label="‖f‖² at 3λ")


def _quadratic_features(X: F64) -> F64:
    return np.column_stack([np.ones(len(X)), X, (X[:, :, None] * X[:, None]).reshape(len(X), -1)])


def _primal(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, y, ridge = subject(case), case["y"], case["ridge"]
    train, test = _quadratic_features(case["X"]), _quadratic_features(case["Z"])
    U, s, Vt = np.linalg.svd(train, full_matrices=False)
    w = Vt.T @ ((s / (s * s + ridge))[:, None] * (U.T @ y))  # (ΦᵀΦ + λI)⁻¹Φᵀy
    # A residual r moves w by Φᵀ(K + λI)⁻¹r, which is at most ‖r‖/2√λ. The SVD gets as much again.
    system = _system(subject, case, ridge)
    slack = norm(system.E) * norm(got["coef"], axis=0) + system.rounding * norm(y, axis=0)
    moved = 2 * slack / ridge**0.5
    yield Comparison("prediction", got["prediction"], test @ w, np.outer(norm(test, axis=1), moved))
    cancelled = slack * norm(got["coef"], axis=0)
    length = norm(w, axis=0)
    bound = moved * (2 * length + moved) + cancelled
    yield Comparison("rkhs_norm", got["rkhs_norm"] ** 2, length**2, bound, label="‖f‖²")


def _scaled_by_n(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, y, n = subject(case), case["y"], len(case["X"])
    a, system = got["coef"], _system(subject, case, n * case["alpha"])
    yield Comparison("coef", system.S @ a, y, _slack(system, a, y), label="(K + nαI)a")
    least, bound = _objective(system, a, y, n * case["alpha"])
    yield Comparison("objective", got["objective"], least / n, bound / n)


def _leave_one_out(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, y = subject(case), case["y"]
    for index, ridge in enumerate(case["ridges"]):
        a, system = got["coef"][index], _system(subject, case, ridge)
        # An eigensolver's backward error is small beside ‖A‖, not entry by entry.
        backward, size = norm(system.E), system.rounding * norm(y, axis=0)
        slack = backward * norm(a, axis=0) + size
        yield Comparison("coef", system.S @ a, y, slack, label="(K + λI)a")
        refitted, bound = np.empty_like(y), np.empty_like(y)
        for i in range(len(y)):
            rest = np.arange(len(y)) != i
            A, cross = system.S[np.ix_(rest, rest)], system.K[rest, i]
            without, w = np.linalg.solve(A, y[rest]), np.linalg.solve(A, cross)
            refitted[i] = y[i] - cross @ without
            bound[i] = (1 + norm(w)) * (slack + backward * norm(without, axis=0))
        residuals = got["loo_residuals"][index]
        yield Comparison("loo_residuals", residuals, refitted, bound)
        error = np.square(residuals).mean()
        yield Comparison("loo_error", got["loo_error"][index], error, 2 * system.rounding * error)


LAWS = (
    Law("ridge.optimality", "y − Ka = λa", RIDGE_FIT, _draw, _optimality, HARD),
    Law(
        "ridge.minimum",
        "the objective is ‖y − Ka‖² + λaᵀKa, and no change of a lowers it",
        RIDGE_FIT,
        _draw,
        _minimum,
        HARD,
    ),
    Law("ridge.norm", "‖f‖² = aᵀKa, and it falls as λ grows", RIDGE_FIT, _draw, _norm, HARD),
    Law(
        "ridge.primal",
        "the dual fit equals the primal fit on explicit features",
        RIDGE_FIT,
        _draw_quadratic,
        _primal,
        GENTLE,
    ),
    Law(
        "ridge.mean_loss",
        "the mean loss with penalty α gives (K + nαI)a = y",
        MEAN_LOSS,
        _draw_alpha,
        _scaled_by_n,
        GENTLE,
    ),
    Law(
        "ridge.leave_one_out",
        "the closed-form leave-one-out residual equals that of a fit without the point",
        PATH,
        _draw_ridges,
        _leave_one_out,
        HARD,
    ),
)
