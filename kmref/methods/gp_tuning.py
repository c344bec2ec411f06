"""The hyperparameters of greatest marginal likelihood, for the exact GP and its approximations."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel, balls
from kmref.methods.baseline import Baseline, Trend, degree_of
from kmref.methods.gp import GPFit, condition_on
from kmref.methods.gp_classifier import GPClassifierFit, classify
from kmref.methods.labels import two_classes
from kmref.methods.record import record
from kmref.methods.sparse_gp import Problem, SparseGPFit, SparseMethod
from kmref.methods.training import Training, checked_noise, targets, training
from kmref.methods.tuning.approximate import LaplaceLandscape, SparseLandscape
from kmref.methods.tuning.climb import Peak, climb
from kmref.methods.tuning.landscape import Landscape
from kmref.methods.tuning.search import finished, highest_peak
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory

_Bounds: TypeAlias = Mapping[str, tuple[float, float]]

_ROWS_TO_SEARCH = 2000


@record("at_edge", "flat")
class _Tuned:
    """What `tune_gp` adds to a fit. With neither mark, it is at a maximum within the bounds."""

    at_edge: bool
    flat: tuple[str, ...]


@record("kernel", "X", "noise_variance", "trend", "at_edge", "flat")
class TunedGPFit(_Tuned, GPFit):
    """A `GPFit` from `tune_gp`, whose `kernel` and `noise_variance` are those that it found.

    Attributes:
        at_edge: Whether the likelihood still rises where float64 gives out, as it does on data
            without noise. This is then the best fit along that edge.
        flat: The names of the parameters that the data do not determine: a factor of e moves the
            log likelihood by under about 0.001. Their values mean nothing.

    Example:
        One point says nothing about a lengthscale.

        >>> fit = kmref.tune_gp(kmref.RBF(), [0.0], [3.0], noise_variance=1.0)
        >>> round(fit.noise_variance, 1), fit.at_edge, fit.flat
        (8.0, False, ('lengthscale',))
    """


@record("kernel", "inducing", "noise_variance", "method", "objective", "at_edge", "flat")
class TunedSparseGPFit(_Tuned, SparseGPFit):
    """A `SparseGPFit` from `tune_gp`, with the `at_edge` and `flat` of a `TunedGPFit`.

    Example:
        >>> fit = kmref.tune_gp(kmref.Linear(), [1.0], [3.0], noise_variance=1.0, inducing=[1.0])
        >>> round(fit.noise_variance, 1), fit.at_edge, fit.flat
        (8.0, False, ())
    """


@record("kernel", "X", "classes", "at_edge", "flat")
class TunedGPClassifierFit(_Tuned, GPClassifierFit):
    """A `GPClassifierFit` from `tune_gp`, with the `at_edge` and `flat` of a `TunedGPFit`.

    Example:
        >>> fit = kmref.tune_gp(kmref.RBF(), [0, 1, 5, 6], list("aabb"), likelihood="logistic")
        >>> fit.predict([0.5, 5.5]).tolist(), fit.at_edge
        (['a', 'b'], False)
    """


class _Search(TypedDict, total=False):
    fixed: Collection[str]
    bounds: _Bounds | None
    max_evaluations: int


@overload
def tune_gp(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike,
    mean: ArrayLike = 0.0, trend: Trend | None = None, **search: Unpack[_Search],
) -> TunedGPFit: ...  # fmt: skip
@overload
def tune_gp(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike,
    inducing: ArrayLike, method: SparseMethod = "vfe", **search: Unpack[_Search],
) -> TunedSparseGPFit: ...  # fmt: skip
@overload
def tune_gp(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, likelihood: Literal["logistic"],
    **search: Unpack[_Search],
) -> TunedGPClassifierFit: ...  # fmt: skip
def tune_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise_variance: ArrayLike | None = None,
    mean: ArrayLike = 0.0,
    trend: Trend | None = None,
    inducing: ArrayLike | None = None,
    method: SparseMethod = "vfe",
    likelihood: Literal["gaussian", "logistic"] = "gaussian",
    fixed: Collection[str] = (),
    bounds: _Bounds | None = None,
    max_evaluations: int = 2000,
) -> TunedGPFit | TunedSparseGPFit | TunedGPClassifierFit:
    """Fit a Gaussian process, with the parameters of greatest marginal likelihood.

        maximise log p(y | X, θ, noise_variance),  over the logarithms of θ and of the noise

    It climbs from the given values and from the data's own scales, so it needs no good start and no
    standardised data, though no search can promise the global maximum. A parameter at 0 stays 0.

    Args:
        kernel: The kernel to start from. It has a signal variance only if given one: `1.0 * RBF()`.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The observations, as for `fit_gp`, whose columns share the parameters; or two labels.
        noise_variance: The noise to start from. One for each point moves by a common factor.
        mean: The known prior mean, as for `fit_gp`.
        trend: As for `fit_gp`. The likelihood is then the restricted one (REML).
        inducing: Points, which make it maximise the objective of `fit_sparse_gp`. They do not move.
        method: "vfe" or "fitc", with `inducing`.
        likelihood: "logistic" maximises that of `fit_gp_classifier`, which has no noise.
        fixed: Names to hold, from `kernel.parameters` and "noise_variance".
        bounds: Such names, each mapped to a (low, high) that holds its given value.
        max_evaluations: The most steps of one climb.

    Returns:
        A `TunedGPFit`; with `inducing` a `TunedSparseGPFit`; for labels a `TunedGPClassifierFit`.

    Raises:
        TypeError: A regression has no `noise_variance`.
        ValueError: A name is unknown, or a sparse GP or a classifier is given a mean or a trend.
        ConvergenceError: The best climb needs more than `max_evaluations`.
        PrecisionError: float64 can solve no start at all, as for repeated points without noise.

    Example:
        One observation of 3 is likeliest under a variance of 9, of which the noise is 1.

        >>> k = 1.0 * kmref.Linear()
        >>> fit = kmref.tune_gp(k, [1.0], [3.0], noise_variance=1.0, fixed=["noise_variance"])
        >>> round(fit.kernel.parameters["scale"], 1)
        8.0
    """
    budget, bounds = validation.whole_number(max_evaluations, "max_evaluations"), bounds or {}
    if likelihood not in ("gaussian", "logistic"):
        raise ValueError(f"likelihood must be 'gaussian' or 'logistic', not {likelihood!r:.40}")
    if inducing is None and method != "vfe":
        raise ValueError(f"method={method!r:.40} is for a sparse GP, and needs inducing points")
    if (inducing is not None or likelihood == "logistic") and (trend or np.any(mean)):
        raise ValueError("a sparse GP or a classifier takes no mean and no trend")
    if likelihood == "logistic":
        if noise_variance is not None or inducing is not None:
            raise ValueError("a classifier takes no noise_variance and no inducing points")
        return _classifier(training(kernel, X), y, fixed, bounds, budget)
    if noise_variance is None:
        raise TypeError('give a noise_variance to start from, or likelihood="logistic" for labels')
    if inducing is not None:
        problem = Problem.of(kernel, X, y, inducing, noise_variance, method)
        return _sparse(problem, fixed, bounds, budget)
    data = training(kernel, X, trend_degree=degree_of(trend))
    n = len(data.X)
    values, noise = targets(y, n, many=True), checked_noise(noise_variance, n)
    require_memory(2 * 8 * n * n, f"tuning on {n:,} points", "tune on a subsample")
    balls.require_defined_at(data.kernel, data.X, "X")
    baseline = Baseline.of(data, values, noise, mean, trend)
    rest = baseline.taken_from(np.asarray, data.X, values) if baseline else values
    landscape = Landscape.of(data.kernel, data.X, rest, noise, fixed, bounds)
    landscape.h = baseline.h if baseline else None
    if not landscape.count:
        raise ValueError(f"a {trend} trend fits any {n} points, which leaves nothing to tune on")

    kernel, noise, marks = _best(landscape, lambda: highest_peak(landscape, budget))
    fit = condition_on(replace(data, kernel=kernel), values, checked_noise(noise, n), mean, trend)
    return TunedGPFit(**vars(fit), **vars(marks))


def _classifier(
    data: Training, y: ArrayLike, fixed: Collection[str], bounds: _Bounds, budget: int
) -> TunedGPClassifierFit:
    labels, signs = two_classes(y, n := len(data.X))
    require_memory(5 * 8 * n * n, f"tuning on {n:,} points", "tune on a subsample")
    balls.require_defined_at(data.kernel, data.X, "X")
    landscape = LaplaceLandscape.of(data.kernel, data.X, signs, 0.0, fixed, bounds)
    kernel, _, marks = _best(landscape, lambda: highest_peak(landscape, budget))
    fit = classify(replace(data, kernel=kernel), labels, signs)
    return TunedGPClassifierFit(**vars(fit), **vars(marks))


def _sparse(
    given: Problem, fixed: Collection[str], bounds: _Bounds, budget: int
) -> TunedSparseGPFit:
    S = given.inducing
    whole = SparseLandscape.of(S.kernel, given.X, given.y, given.noise, fixed, bounds)
    whole.S, whole.fitc = S.X, given.method == "fitc"

    def search() -> Peak:
        """The hills are sought on some of the rows, and only the last climb reads them all."""
        peak = highest_peak(some := whole.thinned(max(_ROWS_TO_SEARCH, 4 * len(S.X))), budget)
        if some is whole:
            return peak
        if (start := whole.highest([peak.point.sizes, whole.given])) is None:
            raise PrecisionError(f"float64 cannot fit all the rows: {whole.refusal}")
        return finished(whole, climb(whole, start, budget), budget)

    kernel, noise, marks = _best(whole, search)
    try:
        fit = given._replace(inducing=replace(S, kernel=kernel), noise=noise).fit()
    except PrecisionError as refusal:
        reached = f"tuning reached {kernel} with noise_variance {np.max(noise)}"
        raise PrecisionError(f"{reached}, where {refusal}") from None
    return TunedSparseGPFit(**vars(fit), **vars(marks))


def _best(landscape: Landscape, search: Callable[[], Peak]) -> tuple[Kernel, F64 | float, _Tuned]:
    """The kernel and the noise at the peak, if anything is free to move."""
    if not landscape.names:
        return landscape.kernel, landscape.noise, _Tuned(False, ())
    peak = search()
    return *landscape.model(peak.point.sizes), _Tuned(peak.at_edge, peak.flat)
