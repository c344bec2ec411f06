"""The GP classifier's fit. Its algorithm is in `laplace`.

Each output comes from float64 if that keeps its digits, or else from balls, or else is refused.
"""

from __future__ import annotations

import contextlib
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import require_room
from kmref.kernels import Kernel, balls, tiles
from kmref.linalg import cholesky
from kmref.linalg.balls import BallGram
from kmref.linalg.logistic import mean_logistic
from kmref.linalg.sums import signed_sums
from kmref.methods.expansion import Expansion
from kmref.methods.labels import Labels, two_classes
from kmref.methods.laplace import Laplace, enclosed
from kmref.methods.laplace_float64 import FastLaplace
from kmref.methods.record import record
from kmref.methods.repair import Repair, tolerance
from kmref.methods.training import Training, training
from kmref.runtime.arrays import frozen
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_result

_CAUSE = "the kernel's values are too large. Standardise the columns of X, or scale the kernel down"
_ENTRIES_AT_ONCE = 2**21


def fit_gp_classifier(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> GPClassifierFit:
    """Fit a Gaussian process classifier to two labels, by Laplace's approximation.

        f ~ GP(0, k),  P(y | x) = σ(y f(x))  for y = ±1,  σ(t) = 1/(1 + e⁻ᵗ)
        the mode of the posterior minimises ½‖f‖² − Σ log σ(yᵢf(xᵢ))

    The posterior is replaced by the normal distribution with that mode, and its curvature there.
    It holds three n × n matrices. There is no jitter, and points may repeat, with either label.

    Args:
        kernel: A positive semidefinite kernel. `tune_gp` can choose its parameters.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: One of two labels for each point, of any type. The larger counts as +1.

    Returns:
        A `GPClassifierFit`.

    Raises:
        ValueError: y does not hold exactly two classes, or a label is missing.
        PrecisionError: The kernel's values are so large that float64 would keep under three digits,
            and more bits would take over some seconds.
        TooLargeError: The job would not fit in memory.

    Example:
        >>> fit = kmref.fit_gp_classifier(kmref.RBF(), [-1.0, 1.0], ["no", "yes"])
        >>> fit.predict([-2.0, 2.0]).tolist()
        ['no', 'yes']
        >>> fit.probability([0.0, 100.0])  # midway, and far from the data
        array([0.5, 0.5])
    """
    data = training(kernel, X)
    return classify(data, *two_classes(y, len(data.X)))


def classify(data: Training, labels: Labels, y: F64, *, certified: bool = False) -> GPClassifierFit:
    """`fit_gp_classifier`, for data that have been checked and labels as ±1."""
    n, fast = len(y), None
    balls.require_defined_at(data.kernel, data.X, "X")
    # What a fit in balls would cost: about so many Newton steps, each of which factors a matrix.
    steps = 10 + np.log1p(np.abs(tiles.pairs(data.kernel, data.X, data.X)).max())
    cost = steps * n * n * (2 + n / 80)
    with contextlib.suppress(PrecisionError, ConvergenceError):
        fast = FastLaplace(data.kernel, data.X, y, tolerance(cost))
    start = fast.a if fast else np.zeros(n)
    build = partial(_in_balls, data, y, start)
    slow = Repair(build, certified, _CAUSE, cost, n * (2 + n / 50))
    if fast and not certified:
        coef, mode = fast.a, fast.f
    else:
        fast, mode = None, slow.values("the mode", lambda p: p.f, 1e-30)
        coef = slow.values("a coefficient", lambda p: p.a)
    kept = data.kernel, data.X, data.columns, frozen(coef), frozen(y), frozen(mode)
    return GPClassifierFit(*kept, labels, fast, slow)


def _in_balls(data: Training, labels: F64, start: F64) -> Laplace[Ball] | None:
    """The posterior at the working precision, or None if that is too low to enclose the mode."""
    k, X = BallGram(data.kernel), data.X
    require_room(3 * len(X) ** 2)  # K, B and the factors of B are held at once
    # Where no theorem says that K is positive semidefinite, its pivots must.
    if not k.kernel.is_known_psd:
        determinant = cholesky(k(np.unique(X, axis=0))).log_determinant()
        if not determinant.entries.item().is_finite():
            return None
    K, y = k(X).computed(), k.array(labels)
    a = enclosed(K, y, k.array(start))
    sharp = all(each.rel_accuracy_bits() > 60 for each in a.entries)
    return Laplace(k, X, y, K, a, K @ a) if sharp else None


@record("kernel", "X", "classes")
class GPClassifierFit(Expansion):
    """Laplace's approximation to the posterior of the latent f, from `fit_gp_classifier`.

        W = diag(σ(mode) σ(−mode)),  k* = k(X, z)

    Z is of shape (m, d), and each method gives one value for each of its rows.

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        y: The labels as ±1, of shape (n,).
        mode: The likeliest f at the training points, K·coef, of shape (n,).
        coef: y σ(−y·mode), of shape (n,).
        labels: The map between `classes` and ±1.

    Example:
        >>> fit = kmref.fit_gp_classifier(kmref.RBF(), [0.0, 100.0], ["no", "yes"])
        >>> fit.mode  # the points are independent, so each |f| solves f = σ(−f)
        array([-0.4011,  0.4011])
        >>> fit.mean([50.0]), fit.variance([50.0])
        (array([0.]), array([1.]))
    """

    y: F64
    mode: F64
    labels: Labels
    _fast: FastLaplace | None
    _slow: Repair[Laplace[Ball]]

    @property
    def classes(self) -> NDArray[Any]:
        """The labels that stand for −1 and +1."""
        return self.labels.classes

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """Σ log σ(yᵢfᵢ) − ½ fᵀK⁻¹f − ½ log det(I + WK), at the mode."""
        if self._fast:
            return float(self._fast.log_marginal_likelihood())
        return float(self._slow.values("the likelihood", Laplace.log_marginal_likelihood))

    def mean(self, Z: ArrayLike) -> F64:
        """k*ᵀcoef, the mean of the latent f."""
        points = self.points(Z)
        values = self._fast.mean(points) if self._fast else np.zeros(len(points))
        lost = self._fast.lost_means(points, values) if self._fast else values == 0
        return self._slow.mended("the mean", Laplace.mean, points, values, lost)

    __call__ = mean

    def variance(self, Z: ArrayLike) -> F64:
        """k(z, z) − k*ᵀ(K + W⁻¹)⁻¹k*, the variance of the latent f."""
        points = self.points(Z)
        require_result(len(points), self.coef)
        values, lost = np.zeros(len(points)), np.ones(len(points), dtype=bool)
        if self._fast:
            for rows in tiles.spans(len(points), max(_ENTRIES_AT_ONCE // len(self.X), 1024)):
                values[rows] = self._fast.variance(points[rows])
            lost = self._fast.lost_variances(points, values)
        if (self._slow.mended("the variance", Laplace.variance, points, values, lost) < 0).any():
            raise ValueError(f"{self.kernel} is not positive semidefinite: a variance is negative")
        return values

    def probability(self, Z: ArrayLike) -> F64:
        """∫ σ(f) N(f | mean, variance) df, the probability of the second of `classes`."""
        if not self._slow.certified:
            return mean_logistic(self.mean(Z), self.variance(Z))
        values = np.zeros(len(points := self.points(Z)))
        return self._slow.mended(
            "the probability", Laplace.probability, points, values, values == 0
        )

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """The likelier label: the second where the latent mean is above 0, and else the first."""
        scores = self.mean(points := self.points(Z))
        if (far := scores == 0).any():  # a mean that underflows still has a sign
            scores[far] = signed_sums(self.kernel, points[far], self.X, self.coef, 0.0)
        return self.labels.of(scores)
