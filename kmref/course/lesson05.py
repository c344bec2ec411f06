"""The exercises of lesson 5, on ridge regression."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.kernels import RBF, Kernel
from kmref.methods.ridge import fit_ridge


def ridge_coefficients(k: Kernel, X: F64, y: F64, ridge: float) -> F64:
    A = k(X)
    np.fill_diagonal(A, 1 + ridge)
    return np.linalg.solve(A, y).astype(float)


def mended(k: Kernel, X: F64, y: F64, ridge: float) -> F64:
    """It rounds as the faulty code does, so that a tiny ridge is not taken for the fault."""
    fit_ridge(k, X, y, ridge=ridge)  # refuses unfair input
    return np.linalg.solve(k(X) + ridge * np.eye(len(X)), y).astype(float)


def predict(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> F64:
    return fit_ridge(k, X, y, ridge=ridge).predict(Z)


def on_the_mean_loss(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> F64:
    return predict(k, X, y, Z, len(X) * ridge)


def without_the_scale(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> F64:
    return predict(k.normalized(), X, y, Z, ridge)


def shrinking_to_one(k: Kernel, X: F64, y: F64, Z: F64, ridge: float) -> F64:
    return 1 + predict(k, X, np.subtract(y, 1), Z, ridge)


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, y, Z = (rng.normal(size=shape).round(2) for shape in ((n, 2), n, (2, 2)))
    return {"k": RBF(), "X": X, "y": y, "Z": Z, "ridge": float(rng.choice([0.1, 0.5, 2.0]))}


EXERCISES = (
    Implement(
        "ridge", "rbf", {"outputs": ["coef", "prediction"], "ranges": {"ridge": (1e-4, None)}}
    ),
    Expose(
        ridge_coefficients,
        mended,
        hint="What does it take for granted about the kernel?",
        moral="It takes k(x, x) to be 1, which only a normalised kernel promises.",
    ),
    StateLaw(
        [predict],
        {
            "What if every point is given twice?": on_the_mean_loss,
            "What does a multiple of k do to ‖f‖²?": without_the_scale,
            "What if y is doubled?": shrinking_to_one,
        },
        cases,
    ),
)
