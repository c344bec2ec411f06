"""Laws of MMD and HSIC: each is a squared length that explicit features give directly."""

import itertools
from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import GENTLE
from kmref.cases.scope import Scope
from kmref.gram.features import polynomial_features
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.gram_tools import draw_polynomial
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject
from kmref.methods.hsic import hsic
from kmref.methods.mmd import mmd
from kmref.runtime.arrays import UNIT_ROUNDOFF

_FORMS = {"biased": False, "unbiased": True}


def _mmd(kernel: Kernel, X: F64, Z: F64) -> dict[str, float]:
    return {name: mmd(kernel, X, Z, unbiased=flag) for name, flag in _FORMS.items()}


def _hsic(kernel: Kernel, kernel_y: Kernel, X: F64, Y: F64) -> dict[str, float]:
    return {name: hsic(kernel, kernel_y, X, Y, unbiased=flag) for name, flag in _FORMS.items()}


MMD = Operation(
    "mmd",
    {"kernel": "", "X": "n d", "Z": "m d"},
    dict.fromkeys(_FORMS, ""),
    own=_mmd,
    valid=lambda case: min(len(case["X"]), len(case["Z"])) >= 2,
)
HSIC = Operation(
    "hsic",
    {"kernel": "", "kernel_y": "", "X": "n d", "Y": "n e"},
    dict.fromkeys(_FORMS, ""),
    own=_hsic,
    valid=lambda case: len(case["X"]) >= 4,
)


def _draw_samples(dice: Dice, scope: Scope, regime: str) -> Case | None:
    counts = (301, 270) if regime == "large" else (dice.integer(2, 8), dice.integer(2, 8))
    if sample := draw_polynomial(dice, scope, "ordinary" if regime == "large" else regime, *counts):
        kernel, (X, Z) = sample
        return Case({"kernel": kernel, "X": X, "Z": Z}, regime, scope.layout(dice))
    return None


def _draw_pairs(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n = dice.integer(4, 7)
    left, right = (draw_polynomial(dice, scope, regime, n) for _ in range(2))
    if left is None or right is None:
        return None
    arguments = {"kernel": left[0], "kernel_y": right[0], "X": left[1][0], "Y": right[1][0]}
    return Case(arguments, regime, scope.layout(dice))


def _size(features: F64) -> float:
    return float(np.vecdot(features, features).max())


def _mean_embedding(subject: Subject, case: Case) -> Iterator[Comparison]:
    x, z = (polynomial_features(case["kernel"], case[name]) for name in "XZ")
    got, distance = subject(case), np.square(x.mean(axis=0) - z.mean(axis=0)).sum()
    bound = 8 * (len(x) + len(z) + x.shape[1] + 32) * UNIT_ROUNDOFF * max(_size(x), _size(z))
    yield Comparison("biased", got["biased"], distance, bound)
    # The bias is the variance of the two means.
    bias = x.var(axis=0, ddof=1).sum() / len(x) + z.var(axis=0, ddof=1).sum() / len(z)
    yield Comparison("unbiased", got["unbiased"], distance - bias, bound)


def _cross_covariance(subject: Subject, case: Case) -> Iterator[Comparison]:
    x = polynomial_features(case["kernel"], case["X"])
    y = polynomial_features(case["kernel_y"], case["Y"])
    got, n = subject(case), len(x)
    bound = 8 * (n + x.shape[1] + y.shape[1] + 32) * UNIT_ROUNDOFF * _size(x) * _size(y)
    covariance = (x - x.mean(axis=0)).T @ (y - y.mean(axis=0)) / n
    yield Comparison("biased", got["biased"], np.square(covariance).sum(), bound)
    # (xᵢ − xⱼ)(yᵢ − yⱼ)ᵀ/2 estimates the covariance, and two disjoint pairs do so independently.
    i, j, k, m = np.array(list(itertools.permutations(range(n), 4))).T
    terms = np.vecdot(x[i] - x[j], x[k] - x[m]) * np.vecdot(y[i] - y[j], y[k] - y[m]) / 4
    yield Comparison("unbiased", got["unbiased"], terms.mean(), bound)


LAWS = (
    Law(
        "mmd.features",
        "MMD² = ‖mean φ(X) − mean φ(Z)‖², less the variance of the means if it is unbiased",
        MMD,
        _draw_samples,
        _mean_embedding,
        (*GENTLE, "outlier"),
        ("large",),
    ),
    Law(
        "hsic.features",
        "HSIC = ‖cov(φ(X), ψ(Y))‖², or its mean over distinct rows if it is unbiased",
        HSIC,
        _draw_pairs,
        _cross_covariance,
        GENTLE,
    ),
)
