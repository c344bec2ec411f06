"""The support vector machines as estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from kmref.estimators.base import KernelEstimator, weights_of
from kmref.kernels.tiles import spans
from kmref.methods.one_class import fit_one_class
from kmref.methods.svm import fit_svm
from kmref.methods.svr import fit_svr
from kmref.runtime.arrays import F64, Index
from kmref.runtime.memory import require_memory

_DECISIONS_AT_ONCE = 2**19


class _Machine(KernelEstimator):
    """f = k(X, support_vectors_) @ dual_coef_.T + intercept_"""

    fit_: Any

    @property
    def support_(self) -> Index:
        """The training rows that are support vectors, in rising order."""
        return np.asarray(self.fit_.support)

    @property
    def support_vectors_(self) -> F64:
        """Those rows of X, of shape (s, d)."""
        return np.asarray(self.fit_.X[self.support_])

    @property
    def dual_coef_(self) -> F64:
        """Their coefficients, of shape (1, s). Three or more classes have a row for each pair."""
        return np.atleast_2d(self.fit_.coef[self.support_].T)

    @property
    def intercept_(self) -> F64:
        """The bias b, one for each row of `dual_coef_`."""
        return np.atleast_1d(self.fit_.bias)


@dataclass(eq=False, repr=False)
class SVC(ClassifierMixin, _Machine):
    """The support vector classifier, by `kmref.fit_svm`.

        minimise ½‖w‖² + C Σ weightᵢ·max(0, 1 − yᵢf(xᵢ)),  where f(x) = ⟨w, φ(x)⟩ + b

    Three or more classes go one against one, with libsvm's vote. For probabilities, wrap it in
    scikit-learn's `CalibratedClassifierCV`.

    Args:
        kernel: A kmref kernel.
        C: The cost of a margin error, above 0.
        class_weight: A factor on C for each label, or "balanced" for n/(classes × its count).
        decision_function_shape: "ovr" for a column for each class, or "ovo" for each pair.
        tol: The relative duality gap at which the solver stops.

    Attributes:
        fit_: The `SVMFit`, or the `OneAgainstOne`.
        classes_: The labels, sorted. One whose rows all have the weight 0 is left out.

    Example:
        >>> model = kmref.estimators.SVC(kmref.Linear()).fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.decision_function([[3.0]]), model.predict([[3.0]]).tolist()
        (array([3.]), ['yes'])
    """

    _: KW_ONLY
    C: float = 1.0
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    tol: float = 1e-10

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the labels, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: The n labels, of at least two classes.
            sample_weight: A factor on C for each row, from 0 up.

        Raises:
            PrecisionError: If rounding swamps the margins.
        """
        kernel, (points, labels) = self._training(X, y)
        check_classification_targets(labels)
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise ValueError(f"decision_function_shape must be 'ovr' or 'ovo', not {shape!r:.40}")
        weights = weights_of(sample_weight, len(points))
        if self.class_weight is not None:
            by_class = compute_sample_weight(self.class_weight, labels)
            weights = by_class if weights is None else by_class * weights
        self.fit_ = fit_svm(kernel, points, labels, self.C, weights=weights, tolerance=self.tol)
        self.classes_: NDArray[Any] = self.fit_.classes
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row of X, of shape (m,). A tied vote goes to the first class."""
        points = self._points(X)
        return np.asarray(self.fit_.predict(points))

    def decision_function(self, X: ArrayLike) -> F64:
        """f at each row of X, in scikit-learn's shapes.

        Returns:
            For two classes f, of shape (m,), which is above 0 for the second. For more, "ovo"
            gives f for the pairs (0, 1), (0, 2), ..., (1, 2), ..., above 0 for the first of the
            pair. "ovr" gives each class its votes, plus under a third of a vote that grows with
            its f, of shape (m, classes).
        """
        points, count = self._points(X), len(self.classes_)
        if count == 2 or self.decision_function_shape == "ovo":
            return np.asarray(self.fit_.decision(points))
        points, job = self.fit_.points(points, "X"), f"{count:,} scores at {len(points):,} points"
        require_memory(8 * len(points) * count, job, "pass fewer rows at a time")
        scores = np.empty((len(points), count))
        for rows in spans(len(points), _DECISIONS_AT_ONCE // len(self.fit_.machines) + 1):
            scores[rows] = _by_class(self.fit_.decision(points[rows]), count)
        return scores


@dataclass(eq=False, repr=False)
class SVR(RegressorMixin, _Machine):
    """Support vector regression, by `kmref.fit_svr`.

        minimise ½‖w‖² + C Σ weightᵢ·max(0, |yᵢ − f(xᵢ)| − ε),  where f(x) = ⟨w, φ(x)⟩ + b

    For several targets, wrap it in scikit-learn's `MultiOutputRegressor`.

    Args:
        kernel: A kmref kernel.
        C: The cost of an error past ε, above 0.
        epsilon: The error ε that costs nothing, from 0 up.
        tol: The relative duality gap at which the solver stops.

    Attributes:
        fit_: The `SVRFit`.

    Example:
        >>> model = kmref.estimators.SVR(kmref.Linear(), epsilon=0.5)
        >>> model.fit([[-1.0], [1.0]], [-1.0, 1.0]).predict([[4.0]])
        array([2.])
    """

    _: KW_ONLY
    C: float = 1.0
    epsilon: float = 0.1
    tol: float = 1e-10

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the targets, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: The targets, of shape (n,).
            sample_weight: A factor on C for each row, from 0 up.

        Raises:
            PrecisionError: If rounding swamps the fit.
        """
        kernel, (points, values) = self._training(X, y, y_numeric=True)
        weights = weights_of(sample_weight, len(points))
        self.fit_ = fit_svr(
            kernel, points, values, self.C, self.epsilon, weights=weights, tolerance=self.tol
        )
        return self

    def predict(self, X: ArrayLike) -> F64:
        """f at each row of X, of shape (m,)."""
        points = self._points(X)
        return np.asarray(self.fit_.predict(points))


@dataclass(eq=False, repr=False)
class OneClassSVM(OutlierMixin, _Machine):
    """A region that holds most of the points, by `kmref.fit_one_class`.

        minimise ½‖w‖² + νnb + Σ max(0, −f(xᵢ)),  where f(x) = ⟨w, φ(x)⟩ + b

    Args:
        kernel: A kmref kernel.
        nu: The largest share ν of the training rows that may fall outside, above 0 and up to 1.
        tol: The relative duality gap at which the solver stops.

    Attributes:
        fit_: The `OneClassFit`.
        offset_: −b, of shape (1,), so that `decision_function` is `score_samples` less it.

    Example:
        >>> model = kmref.estimators.OneClassSVM(kmref.RBF()).fit([[-0.5], [0.5]])
        >>> model.predict([[0.0], [5.0]])
        array([ 1, -1])
    """

    _: KW_ONLY
    nu: float = 0.5
    tol: float = 1e-10

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the region, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: Ignored.
            sample_weight: How many rows each row counts as, from 0 up.

        Raises:
            PrecisionError: If w is 0, or f is otherwise lost in rounding.
        """
        kernel, points = self._training(X)
        weights = weights_of(sample_weight, len(points))
        self.fit_ = fit_one_class(kernel, points, self.nu, weights=weights, tolerance=self.tol)
        self.offset_: F64 = -self.intercept_
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """1 for each row of X that is inside the region, and −1 for an outlier."""
        points = self._points(X)
        return np.asarray(self.fit_.predict(points))

    def decision_function(self, X: ArrayLike) -> F64:
        """f at each row of X, of shape (m,). It is above 0 inside the region."""
        # scikit-learn holds this identity to 7 digits, even on the boundary, where f is tiny.
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: ArrayLike) -> F64:
        """f − b at each row of X, of shape (m,). The lower it is, the more unusual the row."""
        points = self._points(X)
        return np.asarray(self.fit_.decision(points) + self.offset_)


def _by_class(decisions: F64, classes: int) -> F64:
    """scikit-learn's score for each class, from a column for each pair."""
    first, second = np.triu_indices(classes, 1)
    scores = np.empty((len(decisions), classes))
    for label in range(classes):
        ahead, behind = decisions[:, first == label], decisions[:, second == label]
        votes = (ahead > 0).sum(axis=1) + (behind <= 0).sum(axis=1)
        total = ahead.sum(axis=1) - behind.sum(axis=1)
        scores[:, label] = votes + total / (3 * (np.abs(total) + 1))
    return scores
