"""The exercises of lesson 14, on the SVM family."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.kernels import RBF
from kmref.methods.one_against_one import vote
from kmref.methods.one_class import fit_one_class
from kmref.runtime import validation


def is_gap(answer: Answer, K: F64, y: F64, a: F64, b: float, C: float, epsilon: float) -> None:
    """Where Σa = 0, the gap is a sum over the points, each of which is at least 0."""
    errors = y - K @ a - b
    gaps = C * np.maximum(abs(errors) - epsilon, 0) + epsilon * abs(a) - a * errors
    assert_agrees(answer(K, y, a, b, C, epsilon), gaps.sum())


def feasible(rng: np.random.Generator, n: int) -> dict[str, Any]:
    x, y = rng.normal(size=(2, n)).round(2)
    a = rng.uniform(-1, 1, n)
    return {"K": RBF()(x), "y": y, "a": a - a.mean(), "b": 0.25, "C": 2.0, "epsilon": 0.3}


def winner(f01: float, f02: float, f12: float) -> int:
    """The class 0, 1 or 2. Each decision is above 0 for the first class of its pair."""
    return int(np.argmax([f01 + f02, f12 - f01, -f02 - f12]))


def sound(*decisions: float) -> int:
    return int(vote(validation.real_array(decisions, "the decisions").reshape(1, 3), 3)[0])


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X = rng.normal(size=(4 * n, 2)).round(2)
    return {"k": RBF(2.0), "X": X, "nu": float(rng.choice([0.25, 0.5]))}


EXERCISES = (
    Satisfy(is_gap, feasible, "Both objectives hold ½aᵀKa, and f(X) is Ka + b."),
    Expose(
        winner,
        sound,
        hint="Can a class win both its pairs, and still lose here?",
        moral="It adds decisions where it should count votes. Two machines need not share a scale.",
    ),
    StateLaw(
        [fit_one_class],
        {
            "How many outliers may there be?": lambda k, X, nu: fit_one_class(k, X, (1 + nu) / 2),
            "How few support vectors may there be?": lambda k, X, nu: fit_one_class(k, X, nu / 2),
        },
        cases,
    ),
)
