"""Laws that tie the families together: one tends to another, or equals it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.kernels import ExpDot, Kernel, Laplacian, Matern, Periodic, RationalQuadratic
from kmref.kernels.bounds import matrix_bound
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.kernel_identities import OWN_GRAM
from kmref.laws.law import Law
from kmref.laws.subject import Subject


def _limit(
    name: str, statement: str, family: str, near: Callable[[Any], Kernel], gap: float, dims: int = 3
) -> Law:
    """For k in `family`, the kernel `near(k)` is within `gap` of k."""

    def draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
        sample = replace(scope, kernels=(family,), harsh=False).sample(dice, regime, 6, dims=dims)
        return sample and Case({"kernel": sample[0], "X": sample[1][0]}, regime)

    def measure(subject: Subject, case: Case) -> Iterator[Comparison]:
        kernel, X = case["kernel"], case["X"]
        rounding = matrix_bound(kernel, X, X) + matrix_bound(near(kernel), X, X)
        got = subject(case, kernel=near(kernel))["K"]
        yield Comparison("K", got, kernel(X), gap / THRESHOLD + rounding)

    regimes = "ordinary", "duplicates"
    return Law(f"limit.{name}", statement, OWN_GRAM, draw, measure, regimes, examples=10)


LAWS = (
    _limit(
        "matern_rbf",
        "Matérn tends to the RBF as ν grows, to within 1/(4ν)",
        "rbf",
        lambda k: Matern(1000, k.lengthscale),
        1 / 4000,
    ),
    _limit(
        "rational_quadratic_rbf",
        "the rational quadratic tends to the RBF as α grows, to within 1/(3α)",
        "rbf",
        lambda k: RationalQuadratic(1e12, k.lengthscale),
        1 / 3e12,
    ),
    _limit(
        "periodic_rbf",
        "Periodic(p, 2πℓ/p) tends to RBF(ℓ) as p grows",
        "rbf",
        lambda k: Periodic(1e7, 2e-7 * math.pi * k.lengthscale),
        1e-11,
    ),
    _limit(
        "matern_closed_form",
        "the Bessel form of Matérn tends to the closed form as ν tends to 5/2",
        "matern52",
        lambda k: Matern(2.5 + 1e-12, k.lengthscale),
        1e-12,
    ),
    _limit(
        "laplacian_matern",
        "on a line, the Laplacian is Matérn with ν = 1/2",
        "matern12",
        lambda k: Laplacian(k.lengthscale),
        0.0,
        dims=1,
    ),
    _limit(
        "exp_dot_rbf",
        "exp(x·z/ℓ²), normalised, is the RBF",
        "rbf",
        lambda k: ExpDot(2 * k.gamma).normalized(),
        1e-15,
    ),
)
