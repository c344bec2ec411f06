"""`fit_gp_classifier` as an estimator, with one fit for each class if there are over two."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from kmref.estimators.base import KernelEstimator
from kmref.kernels import Kernel
from kmref.methods.gp_classifier import GPClassifierFit, fit_gp_classifier
from kmref.methods.gp_tuning import tune_gp
from kmref.methods.labels import listed
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory


@dataclass(eq=False, repr=False)
class GaussianProcessClassifier(ClassifierMixin, KernelEstimator):
    """Gaussian process classification, by `kmref.fit_gp_classifier` or `kmref.tune_gp`.

        f ~ GP(0, k),  P(second class | x) = 1/(1 + exp(−f(x)))

    The posterior is Laplace's approximation. With three or more classes, each is fitted against
    the rest, and their probabilities are divided by their sum, as in scikit-learn.

    Args:
        kernel: A kmref kernel. Write `1.0 * RBF()` to give it a variance that can be tuned.
        tune: Whether to maximise the marginal likelihood over the kernel's parameters, for each
            fit apart. Without it, they are used as they are given.
        fixed: Names that tuning leaves alone, from `kernel.parameters`.
        bounds: Such names, each with its (low, high).

    Attributes:
        fit_: The `GPClassifierFit`, or with three or more classes a tuple of one for each.
        kernel_: The kernel of the fit after any tuning, or likewise a tuple of them.
        classes_: The labels, sorted.

    Example:
        >>> model = kmref.estimators.GaussianProcessClassifier(kmref.RBF())
        >>> model.fit([[-1.0], [1.0]], ["no", "yes"]).predict([[2.0]]).tolist()
        ['yes']
        >>> model.predict_proba([[0.0]])
        array([[0.5, 0.5]])
    """

    _: KW_ONLY
    tune: bool = False
    fixed: Collection[str] = ()
    bounds: Mapping[str, tuple[float, float]] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the labels, after any tuning, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: The n labels, of at least two classes.

        Raises:
            PrecisionError: If the kernel's values are too large for float64 to find the mode.
        """
        kernel, (points, labels) = self._training(X, y)
        check_classification_targets(labels)
        self.classes_: NDArray[Any] = np.unique(labels)
        n, count = len(points), len(self.classes_)
        if count == 1:
            raise ValueError(f"y has {listed(self.classes_)}; a classifier needs two or more")
        if count > 2:
            job, remedy = f"{count:,} GP classifiers on {n:,} points", "use SVC, or fewer rows"
            require_memory(8 * n * n * (count + 2), job, remedy)
        each = [labels == label for label in self.classes_] if count > 2 else [labels]
        self._fits = tuple(self._fitted(kernel, points, two) for two in each)
        kernels = tuple(fit.kernel for fit in self._fits)
        self.kernel_ = kernels if count > 2 else kernels[0]
        self.fit_ = self._fits if count > 2 else self._fits[0]
        return self

    @property
    def log_marginal_likelihood_value_(self) -> float:
        """The log marginal likelihood of the fit, or the mean over the fits, as in scikit-learn."""
        return statistics.fmean(fit.log_marginal_likelihood for fit in self._fits)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row of X, of shape (m,)."""
        points = self._points(X)
        if len(self._fits) == 1:
            return self._fits[0].predict(points)
        winners: NDArray[Any] = self.classes_[self._probabilities(points).argmax(axis=1)]
        return winners

    def predict_proba(self, X: ArrayLike) -> F64:
        """The probability of each of `classes_` at each row of X, of shape (m, classes)."""
        found = self._probabilities(self._points(X))
        if len(self._fits) == 1:
            return np.hstack([1 - found, found])
        found /= found.sum(axis=1, keepdims=True)
        return found

    def latent_mean_and_variance(self, X: ArrayLike) -> tuple[F64, F64]:
        """The mean and the variance of f at each row of X, each of shape (m,), for two classes."""
        points = self._points(X)
        if len(self._fits) > 1:
            raise ValueError("each class has an f of its own; call mean and variance on fit_[i]")
        return self._fits[0].mean(points), self._fits[0].variance(points)

    def _fitted(self, kernel: Kernel, X: ArrayLike, y: ArrayLike) -> GPClassifierFit:
        if not self.tune:
            return fit_gp_classifier(kernel, X, y)
        return tune_gp(kernel, X, y, likelihood="logistic", fixed=self.fixed, bounds=self.bounds)

    def _probabilities(self, points: ArrayLike) -> F64:
        return np.column_stack([fit.probability(points) for fit in self._fits])
