"""A GP classifier, with each output from float64, or else from balls, or else refused."""

import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import F64, Ball
from kmref.kernels import Kernel, balls, tiles
from kmref.linalg import cholesky
from kmref.linalg.balls import BallGram
from kmref.linalg.logistic import mean_logistic
from kmref.linalg.sums import signed_sums
from kmref.methods.expansion import Expansion
from kmref.methods.labels import Labels, two_classes
from kmref.methods.laplace import Laplace, enclosed
from kmref.methods.laplace_float64 import FastLaplace
from kmref.methods.repair import InBalls, tolerance
from kmref.methods.training import Training, training
from kmref.runtime.arrays import frozen
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.memory import require_result

_CAUSE = "the kernel's values are too large. Standardise the columns of X, or scale the kernel down"
_ENTRIES_AT_ONCE = 2**22


def fit_gp_classifier(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> "GPClassifierFit":
    """A zero-mean GP f with P(second label | x) = 1/(1 + e^−f(x)), by Laplace's approximation.

    X is (n, d), and y holds two labels of any kind, one for each row. There is no jitter, and
    points may repeat. Raises PrecisionError if float64 would keep under three digits and ball
    arithmetic would take more than some seconds.
    """
    data = training(kernel, X)
    return classify(data, *two_classes(y, len(data.X)))


def classify(
    data: Training, labels: Labels, y: F64, *, certified: bool = False
) -> "GPClassifierFit":
    n, fast = len(y), None
    balls.require_defined_at(data.kernel, data.X, "X")
    steps = 10 + np.log1p(np.abs(tiles.pairs(data.kernel, data.X, data.X)).max())
    cost = steps * n * n * (2 + n / 80)
    with contextlib.suppress(PrecisionError, ConvergenceError):
        fast = FastLaplace(data.kernel, data.X, y, tolerance(cost))
    start = fast.a if fast else np.zeros(n)
    build = partial(_in_balls, data, y, start)
    slow = InBalls(build, certified, _CAUSE, cost, n * (2 + n / 50))
    if fast and not certified:
        coef, mode = fast.a, fast.f
    else:
        fast, mode = None, slow.values("the mode", lambda p: p.f, 1e-30)
        coef = slow.values("a coefficient", lambda p: p.a)
    kept = data.kernel, data.X, data.columns, frozen(coef), frozen(y), frozen(mode)
    return GPClassifierFit(*kept, labels, fast, slow)


def _in_balls(data: Training, labels: F64, start: F64) -> Laplace[Ball] | None:
    k, X = BallGram(data.kernel), data.X
    # Where no theorem says that K is positive semidefinite, its pivots must.
    if not k.kernel.is_known_psd:
        determinant = cholesky(k(np.unique(X, axis=0))).log_determinant()
        if not determinant.entries.item().is_finite():
            return None
    K, y = k(X).computed(), k.array(labels)
    a = enclosed(K, y, k.array(start))
    sharp = all(each.rel_accuracy_bits() > 60 for each in a.entries)
    return Laplace(k, X, y, K, a, K @ a) if sharp else None


@dataclass(frozen=True, eq=False)
class GPClassifierFit(Expansion):
    """`mode` is f at the training points, and `y` holds their labels as ±1."""

    y: F64 = field(repr=False)
    mode: F64 = field(repr=False)
    labels: Labels = field(repr=False)
    _fast: FastLaplace | None = field(repr=False)
    _slow: InBalls[Laplace[Ball]] = field(repr=False)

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
        """The mean of the latent f at each row of Z."""
        points = self.points(Z)
        values = self._fast.mean(points) if self._fast else np.zeros(len(points))
        lost = self._fast.lost_means(points, values) if self._fast else values == 0
        return self._slow.mended("the mean", Laplace.mean, points, values, lost)

    __call__ = mean

    def variance(self, Z: ArrayLike) -> F64:
        """The variance of the latent f at each row of Z."""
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
        """That of the second of `classes`: the integral of the logistic over the latent normal."""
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
