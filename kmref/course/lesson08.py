"""The exercises of lesson 8, on large data."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw, rows_of
from kmref.kernels import RBF, Kernel
from kmref.methods.nystrom import nystrom
from kmref.runtime import validation


def fitted_values(Phi: F64, y: F64, ridge: float) -> F64:
    D = Phi.shape[1]
    A, b = np.zeros((D, D)), np.zeros(D)
    for start in range(0, len(Phi), 100):
        block = Phi[start : start + 100]
        A += block.T @ block + ridge * np.eye(D)
        b += block.T @ y[start : start + 100]
    return Phi @ np.linalg.solve(A, b)


def sound(Phi: F64, y: F64, ridge: float) -> F64:
    """It rounds as the faulty code does, so that a tiny ridge is not taken for the fault."""
    Phi = rows_of(Phi)
    A = Phi.T @ Phi + validation.number(ridge, "ridge") * np.eye(Phi.shape[1])
    return Phi @ np.linalg.solve(A, Phi.T @ y)


def approximate(k: Kernel, X: F64, D: int) -> F64:
    Phi = nystrom(k, X, landmarks=X[:D])(X)
    return Phi @ Phi.T


def too_large_elsewhere(k: Kernel, X: F64, D: int) -> F64:
    K = approximate(k, X, D)
    return K + 1.5 * (k(X) - K)


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return {"k": RBF(), "X": rng.normal(size=(n + 1, 2)).round(2), "D": min(n, 3)}


EXERCISES = (
    Implement("nystrom", "rbf"),
    Expose(
        fitted_values,
        sound,
        hint="Which lines have run only once so far?",
        moral="It adds the ridge once for each block, so λ grows with the number of rows.",
    ),
    StateLaw(
        [approximate],
        {
            "What does it get exactly right?": lambda k, X, D: 0.9 * approximate(k, X, D),
            "Does it use every landmark?": lambda k, X, D: approximate(k, X, max(D - 1, 1)),
            "Can a projection be longer than the vector?": too_large_elsewhere,
        },
        cases,
    ),
)
