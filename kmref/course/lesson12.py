"""The exercises of lesson 12, on MMD and HSIC."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.kernels import Polynomial
from kmref.methods.hsic import hsic
from kmref.runtime import validation


def p_value(observed: float, shuffled: F64) -> float:
    return (1 + int(np.sum(shuffled > observed))) / (1 + len(shuffled))


def sound(observed: float, shuffled: F64) -> float:
    if np.ndim(observed) or np.ndim(shuffled) != 1:
        raise ValueError("observed is one statistic, and shuffled is a list of them")
    pooled = validation.real_array([observed, *shuffled], "the statistics")
    return float(np.mean(pooled >= observed))


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, Y = rng.normal(size=(2, n + 2, 2)).round(2)
    return {"kx": Polynomial(2), "ky": Polynomial(3), "X": X, "Y": Y}


EXERCISES = (
    Implement("mmd", "rbf", {"outputs": ["biased", "unbiased"]}),
    Expose(
        p_value,
        sound,
        hint="Data that are counts or labels give few different statistics.",
        moral="A tie must count as reaching the statistic. If all tie, this p is the least of all.",
    ),
    StateLaw(
        [hsic],
        {
            "Would it notice if the features were not centred?": (
                lambda kx, ky, X, Y: np.mean(kx(X) * ky(Y))
            ),
            "Would it notice a division by (n − 1)²?": (
                lambda kx, ky, X, Y: hsic(kx, ky, X, Y) * (len(X) / (len(X) - 1)) ** 2
            ),
            "Does it try two different kernels?": lambda kx, ky, X, Y: hsic(kx, kx, X, Y),
        },
        cases,
    ),
)
