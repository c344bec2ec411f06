"""What kmref's own SVM promises beyond the operation `svm`, on problems as hard as they come."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.labelled import LABELLED, draw_labelled, has_both_labels
from kmref.cases.regimes import GENTLE
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.reference import Reference, positivity
from kmref.laws.subject import Subject
from kmref.methods.svm import fit_svm, svm_dual_matrix
from kmref.runtime.arrays import UNIT_ROUNDOFF

_NUMBERS = ("bias", "dual_objective", "primal_objective", "duality_gap")


def _own(kernel: Kernel, X: F64, y: F64, C: float) -> dict[str, object]:
    fit = fit_svm(kernel, X, y, C)
    return {name: getattr(fit, name) for name in ("coef", "kkt_residuals", *_NUMBERS)}


SVM_FIT = Operation(
    "svm_fit",
    {"kernel": "", "X": "n d", "y": "n", "C": ""},
    {"coef": "n", "kkt_residuals": "n"} | dict.fromkeys(_NUMBERS, ""),
    own=_own,
    valid=has_both_labels,
)
DUAL_MATRIX = Operation(
    "svm_dual_matrix",
    {"kernel": "", "X": "n d", "y": "n"},
    {"Q": "n n"},
    own=svm_dual_matrix,
    valid=has_both_labels,
)


def _draw_labels(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = draw_labelled(dice, scope, regime)
    return case and Case({k: case[k] for k in DUAL_MATRIX.arguments}, regime, case.layout)


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    if (case := _draw_labels(dice, scope, regime)) is None:
        return None
    top = max(case["kernel"].diag(case["X"]).max(), 1e-100)
    C = float(f"{dice.pick((3.0, 100.0, 0.01, 1e4, 1e6, 1e9, 1e-9)) / top:.1e}")
    return case.changed(C=C) if C > 1e-280 else None


@dataclass(frozen=True)
class _Fit:
    """The subject's answer, with its margins by the true kernel, and their rounding."""

    got: dict[str, F64]
    K: F64
    alpha: F64
    margins: F64
    noise: F64

    @property
    def dual(self) -> float:
        return float(self.alpha.sum() - self.got["coef"] @ self.K @ self.got["coef"] / 2)


def _fit(subject: Subject, case: Case, **changes: F64) -> _Fit:
    got, y = subject(case, **changes), changes.get("y", case["y"])
    K = Reference(subject, case["kernel"], case["X"], case["X"])
    norms, alpha = np.sqrt(K.values.diagonal()), y * got["coef"]
    sums = subject.rounding.summing(len(y) + 16) * (1 + norms * (norms @ np.abs(alpha)))
    noise = K.bound @ np.abs(alpha) + sums + UNIT_ROUNDOFF * abs(got["bias"])
    margins = y * (K.values @ got["coef"] + got["bias"])
    return _Fit(got, K.values, alpha, margins, noise + noise[alpha != 0].min(initial=np.inf))


def _dual_matrix(subject: Subject, case: Case) -> Iterator[Comparison]:
    Q, K = subject(case)["Q"], Reference(subject, case["kernel"], case["X"], case["X"])
    yield Comparison("Q", Q, np.outer(case["y"], case["y"]) * K.values, K.bound)
    yield positivity("Q", Q, K.bound, lambda: K.bound)


def _feasible(subject: Subject, case: Case) -> Iterator[Comparison]:
    coef = subject(case)["coef"]
    alpha, size = case["y"] * coef, np.abs(coef).sum()
    yield Comparison("coef", alpha, 0.0, 0.0, None, "≥", "α")
    yield Comparison("coef", alpha, case["C"], 0.0, None, "≤", "α")
    bound = len(coef) * UNIT_ROUNDOFF * size
    yield Comparison("coef", coef.sum(), 0.0, bound, label="y·α", scale=size)


def _kkt(subject: Subject, case: Case) -> Iterator[Comparison]:
    fit = _fit(subject, case)
    below = np.where(fit.alpha < case["C"], 1 - fit.margins, 0)
    residuals = np.maximum(below, np.where(fit.alpha > 0, fit.margins - 1, 0))
    yield Comparison("coef", residuals, 0.0, 5e-11 + fit.noise, label="KKT residual", scale=1.0)
    yield Comparison("kkt_residuals", fit.got["kkt_residuals"], residuals, fit.noise, scale=1.0)


def _gap(subject: Subject, case: Case) -> Iterator[Comparison]:
    fit, C = _fit(subject, case), case["C"]
    primal = fit.alpha.sum() - fit.dual + C * np.maximum(1 - fit.margins, 0).sum()
    rounding = fit.alpha @ fit.noise
    hinge = rounding + C * fit.noise[fit.margins < 1 + fit.noise].sum()
    gap = fit.got["duality_gap"]
    yield Comparison("dual_objective", fit.got["dual_objective"], fit.dual, rounding)
    yield Comparison("primal_objective", fit.got["primal_objective"], primal, hinge)
    yield Comparison("duality_gap", gap, primal - fit.dual, hinge, scale=fit.dual)
    yield Comparison("duality_gap", gap, 0.0, 0.0, relation="≥")
    # However large C is, only the rounding of the margins may keep the gap above 1e-10.
    yield Comparison("duality_gap", gap, 0.0, 5e-11 * fit.dual + 16 * rounding, scale=fit.dual)


def _weak_duality(subject: Subject, case: Case) -> Iterator[Comparison]:
    """The fit's dual is under the primal of any w and b, and its primal over any feasible dual."""
    fit, y, C = _fit(subject, case), case["y"], case["C"]
    rounding = 4 * fit.alpha @ fit.noise
    for factor in (0.0, 0.5, 0.999, 1.0, 1.001, 2.0):
        energy, margins = factor**2 * (fit.alpha.sum() - fit.dual), factor * fit.margins
        primal = energy + C * np.maximum(1 - margins + factor * fit.noise, 0).sum()
        yield Comparison("dual_objective", fit.got["dual_objective"], primal, rounding, None, "≤")
    even = y * fit.alpha.max() * min((y > 0).sum(), (y < 0).sum()) / (y[:, None] == y).sum(axis=1)
    for share in (1.0, 0.1, 1e-3, 0.0):
        a = share * even + (1 - share) * fit.got["coef"]
        sums = subject.rounding.summing(2 * len(a) + 64) * (np.abs(a) @ np.abs(fit.K) @ np.abs(a))
        dual = y @ a - a @ fit.K @ a / 2
        got = fit.got["primal_objective"]
        yield Comparison("primal_objective", got, dual, rounding + sums, None, "≥")


def _flip(subject: Subject, case: Case) -> Iterator[Comparison]:
    fit, flipped = _fit(subject, case), _fit(subject, case, y=-case["y"])
    gap = 1e-10 * fit.dual + 16 * fit.alpha @ fit.noise
    yield Comparison("dual_objective", flipped.got["dual_objective"], fit.dual, gap)
    # α need not be unique, but w is, and ‖Δw‖² is at most twice the gap.
    reach = np.sqrt(2 * gap * fit.K.diagonal()) + fit.noise
    sums = fit.K @ flipped.got["coef"], -fit.K @ fit.got["coef"]
    yield Comparison("coef", *sums, reach, label="K·coef")


def _law(name: str, statement: str, measure: Callable[..., Iterator[Comparison]]) -> Law:
    thorough = name in ("kkt", "gap")
    regimes = LABELLED if thorough else (*GENTLE, "unbalanced", "near_duplicates", "wide_kernel")
    return Law(f"svm.{name}", statement, SVM_FIT, _draw, measure, regimes)


LAWS = (
    Law(
        "svm.dual_matrix",
        "Q[i, j] = y_i y_j k(x_i, x_j), and wᵀQw ≥ 0 for every w",
        DUAL_MATRIX,
        _draw_labels,
        _dual_matrix,
        GENTLE,
    ),
    _law("feasible", "0 ≤ α ≤ C exactly, and y·α = 0", _feasible),
    _law("kkt", "y·f(x) ≥ 1 unless α = C, and y·f(x) ≤ 1 unless α = 0", _kkt),
    _law("gap", "primal − dual ≤ 1e-10 of the dual, where float64 can resolve that", _gap),
    _law("weak_duality", "no feasible dual value is above any primal value", _weak_duality),
    _law("label_flip", "swapping the labels negates w and keeps the objective", _flip),
)
