"""GP classification with the logistic link, by Laplace's approximation."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kmref import exact
from kmref.arithmetic import F64, Ball
from kmref.arithmetic.nudged import Nudged
from kmref.arithmetic.rounding import Tier
from kmref.kernels import Kernel, tiles
from kmref.linalg import Gram, M, diagonal, with_diagonal
from kmref.linalg.nudged import NudgedGram
from kmref.methods.gp_classifier import GPClassifierFit, fit_gp_classifier
from kmref.methods.laplace import Laplace, enclosed, factor, root_curvature, slope
from kmref.methods.laplace_float64 import mode_coefficients
from kmref.operations.defined import defined
from kmref.operations.defined.truth import Truth
from kmref.operations.gp_classifier.cases import LARGE, SMALL, is_modest
from kmref.operations.gp_classifier.suspects import suspects
from kmref.operations.shared.labelled import LabelledCase
from kmref.operations.shared.work import trained
from kmref.runtime.errors import ConvergenceError, PrecisionError

_OUTPUTS = {"mode": "n", "log_marginal_likelihood": "", "probability": "m"}


def _laplace(k: Gram[M], X: M, y: M, Z: M, jitter: float = 0.0) -> dict[str, M]:
    """the mode is stationary, and the probability of +1 is the mean of the logistic"""
    K = k(X).computed()
    if jitter:
        K = with_diagonal(K, diagonal(K) + k.array(jitter))
    if isinstance(K, Ball):
        a = enclosed(K, y, 0 * y)
    elif isinstance(K, np.ndarray):
        a = _in_float64(K, y)
    else:
        return _nudged(k, X.given(), y, Z.given(), K, jitter)
    p = Laplace(k, k(X).X, y, K, a, K @ a)
    return dict(
        zip(_OUTPUTS, (p.f, p.log_marginal_likelihood(), p.probability(k(Z).X)), strict=True)
    )


def _nudged(
    k: Gram[Nudged], X: F64, y: Nudged, Z: F64, K: Nudged, jitter: float
) -> dict[str, Nudged]:
    """From the plain mode, one more step of the book's Algorithm 3.1 carries every nudge."""
    assert isinstance(k, NudgedGram)
    if "mode" not in k.known:
        plain = tiles.matrix(k.kernel, X, X) + jitter * np.eye(len(X))
        k.known["mode"] = (a := _in_float64(plain, y.given())), plain @ a
    f = Nudged(k.known["mode"][1], K.nudges)
    root = root_curvature(f)
    b = root * root * f + slope(y, f)
    f = K @ (b - root * factor(K, root).solve(root * (K @ b)))
    f = _stopped(f, max(np.abs(f.value).max(), min(K.value.max(), 1)))
    p = Laplace(k, X, y, K, slope(y, f), f)
    found = f, p.log_marginal_likelihood(), _stopped(p.probability(Z), 1.0)
    return dict(zip(_OUTPUTS, found, strict=True))


def _in_float64(K: F64, y: F64) -> F64:
    with contextlib.suppress(PrecisionError, ConvergenceError):
        return mode_coefficients(K, y)
    return y * np.nan


def _stopped(values: Nudged, scale: float) -> Nudged:
    """The values, moved as far as other code may stop short in its search or its quadrature.

    A search that watches its objective cannot place the mode more finely than √u.
    """
    rounding, tolerance = values.nudges.rounding, values.nudges.tolerance
    share = 0.0 if rounding.tier is Tier.FORWARD else max(rounding.u_sum**0.5 / 8, tolerance)
    return values.nudges.moved(values.value, np.asarray(share * scale))


def _outputs(
    fit_by: Callable[..., GPClassifierFit], kernel: Kernel, X: F64, y: F64, Z: F64
) -> dict[str, F64 | float]:
    fit = fit_by(kernel, X, y)
    found = fit.mode, fit.log_marginal_likelihood, fit.probability(Z)
    return dict(zip(_OUTPUTS, found, strict=True))


_TRUTH = Truth("gp_classifier", _OUTPUTS, _laplace)
GP_CLASSIFIER = replace(
    defined(_TRUTH, LabelledCase, is_modest, (SMALL, LARGE)),
    suspects=partial(suspects, _TRUTH),
    work=lambda n, m, d: 1e6 + 10 * trained(n, m, d),
    trend_degree=-1,
    rowwise="m",
    unordered="n",
    scales={"probability": lambda case: 1.0},
    own=partial(_outputs, fit_gp_classifier),
    exact=partial(_outputs, exact.fit_gp_classifier),
)
