"""The exercises of lesson 3, on choosing a kernel."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw, rows_of
from kmref.kernels import RBF, CosineSimilarity, Laplacian, Matern, Polynomial


def cosines(X: F64) -> F64:
    unit: F64 = X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-8)
    return unit @ unit.T


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, shift = rng.normal(size=(n, 2)).round(2), rng.normal(size=2).round(2)
    return {"X": X, "shift": shift, "Q": np.array([[0.6, -0.8], [0.8, 0.6]])}


EXERCISES = (
    Implement("gram", "matern32"),
    Expose(
        cosines,
        lambda X: CosineSimilarity()(rows_of(X)),
        hint="A cosine should not depend on the lengths.",
        moral="The 1e-8 that guards against 0 shrinks the cosines of every short vector.",
    ),
    StateLaw(
        [RBF(), Matern(1.5, 0.7), 2.0 * Matern(0.5, 3.0)],
        {
            "What if all the points move together?": Polynomial(2),
            "What if they all turn about the origin?": Laplacian(),
            "Are all directions alike?": RBF((1.0, 2.0)),
        },
        cases,
    ),
)
