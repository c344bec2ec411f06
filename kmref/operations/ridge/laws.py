"""Laws of the operation `ridge`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.kernels import Kernel
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject
from kmref.methods.ridge import fit_ridge
from kmref.operations.shared.lengths import length
from kmref.operations.shared.regression_bounds import Judge, difficulty, is_problem
from kmref.operations.shared.regression_cases import (
    LARGE_PROBLEMS,
    PROBLEMS,
    WITHOUT_RIDGE,
    draw_problem,
)


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> dict[str, F64]:
    fit = fit_ridge(kernel, X, y, ridge=ridge)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


RIDGE: Operation = Operation(
    "ridge",
    {"kernel": "", "X": "n d", "y": "n", "Z": "m d", "ridge": ""},
    {"coef": "n", "prediction": "m"},
    own=_own,
    public=True,
    valid=is_problem,
    difficulty=lambda case, precision: difficulty(RIDGE, case, precision),
)


def _residual(judge: Judge, coef: F64) -> Comparison:
    """This stays sharp however ill-conditioned the system is."""
    true = judge.true
    # A solver that drops numerically zero eigenvalues is sound, and its â is the smaller.
    size = np.maximum(np.abs(coef), np.abs(true.coef))
    return Comparison(
        "coef",
        got=length(true.A @ coef - true.y),
        true=0.0,
        bound=judge.sound.residual(size),
        unstable=lambda: judge.unstable.residual(size),
        label="residual",
        scale=length(true.y),
    )


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    outputs, judge = subject(case), Judge.of(subject, case)
    for name, got in outputs.items():
        yield (found := judge.against_truth(name, got))
        # A coefficient that is plainly wrong reads better than its residual.
        if name == "coef" and (
            found.holds() or found.ratio(judge.unstable[name]).max() <= THRESHOLD
        ):
            yield _residual(judge, got)


LAWS = (
    Law(
        "ridge.value",
        "(K + λI)·coef = y, and prediction = k(Z, X)·coef",
        RIDGE,
        partial(draw_problem, ridge_name="ridge"),
        _value,
        (*PROBLEMS, *WITHOUT_RIDGE),
        tuple(name for name in LARGE_PROBLEMS if name != "many_test_points"),
        rounds=4,
        examples=60,
    ),
)
