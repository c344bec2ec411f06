"""The exercises of lesson 1, on feature maps."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees, rows_of
from kmref.gram.features import polynomial_features
from kmref.kernels import Polynomial


def gives_the_kernel(features: Answer, X: F64) -> None:
    F = np.asarray(features(X))
    if F.ndim != 2 or len(F) != len(X):
        raise AssertionError(f"there should be a row for each point, but the shape is {F.shape}")
    assert_agrees(F @ F.T, Polynomial(2)(X))
    alone = np.ravel(features(X[:1]))
    if len(alone) != F.shape[1] or not np.allclose(alone, F[0]):
        raise AssertionError("the features of a point must not depend on the other points")


def squared_dot_products(X: F64) -> F64:
    F = np.column_stack([X**2, np.sqrt(2) * X[:, :-1] * X[:, 1:]])
    return F @ F.T


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return {"k": Polynomial(2, coef0=2.0), "X": rng.normal(size=(n, 2)).round(2)}


def reversed_and_negated(k: Polynomial, X: F64) -> F64:
    return -polynomial_features(k, X)[:, ::-1]


def only_the_lengths(k: Polynomial, X: F64) -> F64:
    return np.sqrt(k.diag(X))[:, None]


EXERCISES = (
    Satisfy(
        gives_the_kernel,
        lambda rng, n: {"X": rng.normal(size=(n, 2)).round(2)},
        hint="The inner products of your rows should be the kernel. Multiply out the square.",
    ),
    Expose(
        squared_dot_products,
        lambda X: Polynomial(2, coef0=0)(rows_of(X)),
        hint="How many features should there be, and how many are there?",
        moral="It pairs neighbouring columns, which from three columns up is not all pairs.",
    ),
    StateLaw(
        [polynomial_features, reversed_and_negated],
        {
            "Does it tie the features to k?": lambda k, X: polynomial_features(Polynomial(2), X),
            "Does it fix their scale?": lambda k, X: 2 * polynomial_features(k, X),
            "Does it say anything of two different points?": only_the_lengths,
        },
        cases,
    ),
)
