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


def sound(k: Kernel, X: F64, y: F64, ridge: float) -> F64:
    return fit_ridge(k, X, y, ridge=ridge).coef


def mended(k: Kernel, X: F64, y: F64, ridge: float) -> F64:
    """It rounds as the faulty code does, so that a tiny ridge is not taken for the fault."""
    sound(k, X, y, ridge)  # refuses unfair input
    return np.linalg.solve(k(X) + ridge * np.eye(len(X)), y).astype(float)


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, y = rng.normal(size=(n, 2)).round(2), rng.normal(size=n).round(2)
    return {"k": RBF(1.0), "X": X, "y": y, "ridge": float(rng.choice([0.1, 0.5, 2.0]))}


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
        [sound],
        {
            "Does your law depend on the size of λ?": lambda k, X, y, ridge: sound(
                k, X, y, len(X) * ridge
            ),
            "Would it notice if a constant were added to y?": lambda k, X, y, ridge: sound(
                k, X, y - y.mean(), ridge
            ),
            "Does it say which kernel was used?": lambda k, X, y, ridge: sound(k * k, X, y, ridge),
        },
        cases,
    ),
)
