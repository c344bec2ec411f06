"""The ν-SVM of Schölkopf, Smola, Williamson and Bartlett, in libsvm's scale.

Primal: minimise ½‖w‖² − νnρ + Σᵢ max(0, ρ − yᵢf(xᵢ)), over w, b and the margin ρ.
Dual:   minimise ½αᵀQα, with 0 ≤ α ≤ 1, and Σα = νn/2 over each class.

An error has α = 1, so at most νn rows are errors, and at least νn are support vectors. Divided by
ρ, the solution is that of the SVM with C = 1/ρ. With weights, α ≤ weight, and n is their sum.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.decomposition import minimise
from kmref.linalg.point import Point
from kmref.linalg.programme import Programme
from kmref.linalg.restarts import corner, refined
from kmref.linalg.rows import Rows
from kmref.methods import machine
from kmref.methods.one_against_one import OneAgainstOne, Pair, classified
from kmref.methods.svm import SVMFit, is_resolved, separating
from kmref.methods.training import training
from kmref.runtime.arrays import F64, sealed
from kmref.runtime.errors import PrecisionError


def nu_svm(K: Rows, y: F64, weights: F64, half: float) -> Programme:
    """The dual in a = yα: minimise ½aᵀKa, where a adds up to ±`half` over each class."""
    low, high, n = np.minimum(y * weights, 0), np.maximum(y * weights, 0), len(y)
    start, groups = corner(K, y, weights, half), (y > 0).astype(np.intp)
    return Programme(K, np.zeros(n), low, high, start, np.arange(n), groups)


def _margin(best: Point) -> float:
    """ρ. The multipliers of the two sums are b + ρ and b − ρ."""
    return float(best.multipliers[0] - best.multipliers[1]) / 2


def fit_nu_svm(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    nu: float = 0.5,
    *,
    weights: ArrayLike | None = None,
    tolerance: float = 1e-10,
) -> SVMFit | OneAgainstOne[SVMFit]:
    """Fit a ν-SVM: a support vector machine that is given a share of support vectors in place of C.

        the SVM at the C for which Σα = νnC,  where n is the sum of the weights

    At most a share ν of the rows have a margin under 1, and at least that share are support
    vectors. The scale of f is libsvm's.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: A label of any type for each point. Of two labels, the larger counts as +1.
        nu: ν, above 0 and up to 1.
        weights: As for `fit_svm`. Shares are then by weight.
        tolerance: As for `fit_svm`.

    Returns:
        An `SVMFit`, whose `C` is the one found. For three or more classes, a `OneAgainstOne`.

    Raises:
        ValueError: ν is over twice the smaller class's share of some pair, which is infeasible.
        PrecisionError: ν is so small that the overlap of the classes leaves no margin.

    Example:
        f(z) = z − 1 has Σα = 1, so C = 1/(νn) = 1.

        >>> fit = kmref.fit_nu_svm(kmref.Linear(), [-3, 0, 2, 5], [0, 0, 1, 1], nu=0.25)
        >>> fit.decision([3.0]), round(fit.C, 4)
        (array([2.]), 1.0)
    """
    data, nu = training(kernel, X), machine.checked_nu(nu)
    box = machine.checked_box(1.0, weights, len(data.X))
    tolerance = machine.checked_tolerance(tolerance)
    return classified(data, y, box, partial(_fit_pair, nu, tolerance))


def _half(nu: float, pair: Pair) -> float:
    """νn/2, which each class must be able to hold."""
    sizes = [math.fsum(pair.box[pair.y == sign].tolist()) for sign in (-1, 1)]
    if nu > (most := 2 * min(sizes) / sum(sizes)):
        raise ValueError(
            f"nu = {nu} is infeasible for the classes {pair.names}: it can be at most {most}, "
            "which is twice the smaller one's share"
        )
    return min(nu * sum(sizes) / 2, *sizes)


def _fit_pair(nu: float, tolerance: float, pair: Pair) -> SVMFit:
    y, half = pair.y, _half(nu, pair)
    best = minimise(nu_svm(pair.K, y, pair.box, half), tolerance)
    best = refined(best, tolerance * _margin(best))
    if 1e-300 < (rho := _margin(best)) < math.inf:
        C, low, high = 1 / rho, best.programme.low, best.programme.high
        dual = machine.Dual(y, sealed(C * low), sealed(C * high), sums=(-C * half, C * half))
        bias, noise = C * float(best.multipliers.mean()), C * best.resolution
        fit = separating(pair, dual, C, C * best.a, C * best.Qa, bias, noise)
        if best.is_sharp(tolerance) or is_resolved(fit, tolerance):
            return fit
    raise PrecisionError(
        f"with nu = {nu}, the margin between the classes {pair.names} is 0 or lost in rounding: "
        "more than that share of the rows may overlap; raise nu, or centre and rescale X"
    )
