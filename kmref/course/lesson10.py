"""The exercises of lesson 10, on floating point."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw, rows_of
from kmref.kernels import RBF


def feature_distance(x: F64, z: F64) -> float:
    K = RBF()([x, z])
    return float(np.sqrt(K[0, 0] - 2 * K[0, 1] + K[1, 1]))


def sound(x: F64, z: F64) -> float:
    left, right = rows_of([np.atleast_1d(x), np.atleast_1d(z)])
    return float(np.sqrt(-2 * np.expm1(-np.square(left - right).sum() / 2)))


def expanded(X: F64) -> F64:
    squares = np.square(X).sum(axis=1)
    return np.asarray(np.exp(X @ X.T - squares[:, None] / 2 - squares / 2))


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return {"X": np.round(8 * rng.normal(size=(n, 2))) / 8}


EXERCISES = (
    Implement("gram", "rational_quadratic", stable=True),
    Expose(
        feature_distance,
        sound,
        hint="When is the result far smaller than its terms?",
        moral="For close points 2 − 2k cancels, however good k is. `expm1` gives k − 1 directly.",
    ),
    StateLaw(
        [RBF()],
        {
            "What should not change far from the origin?": expanded,
            "How far from the origin did you go?": lambda X: RBF()(np.asarray(X, np.float32)),
            "Centring hides one offset. What if a far point joins the rest?": lambda X: expanded(
                X - np.mean(X, axis=0)
            ),
        },
        cases,
    ),
)
