"""`fit_pca` as a transformer."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kmref.estimators.base import KernelEstimator
from kmref.kernels import Kernel
from kmref.methods.pca import PCAFit, fit_pca
from kmref.methods.ridge import RidgeFit
from kmref.runtime import validation
from kmref.runtime.arrays import F64


@dataclass(eq=False, repr=False)
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Kernel principal components, by `kmref.fit_pca`.

        HKH u = μu,  where H = I − 11ᵀ/n,  and the training scores are √μ·u

    Args:
        kernel: A kmref kernel.
        n_components: How many to keep, or as many as X has rows if that is fewer. None keeps
            each one whose eigenvalue can be told from 0.
        alpha: The ridge of the map from scores back to points, for `inverse_transform`.
        inverse_kernel: The kernel of that map, on the scores. None is `kernel` itself, as in
            scikit-learn, which will not do if that is tied to the columns or the range of X.
        fit_inverse_transform: Whether `fit` solves that map and keeps it. Otherwise each call of
            `inverse_transform` solves it, which costs as much as a ridge fit on X.

    Attributes:
        fit_: The `PCAFit`.
        eigenvalues_: The eigenvalues μ, falling, one for each component.

    Example:
        >>> model = kmref.estimators.KernelPCA(kmref.Linear(), n_components=1)
        >>> model.fit_transform([[4.0], [0.0], [-1.0]]).ravel()
        array([ 3., -1., -2.])
    """

    _: KW_ONLY
    n_components: int | None = None
    alpha: float = 1.0
    inverse_kernel: Kernel | None = None
    fit_inverse_transform: bool = False

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the components of X, of shape (n, d), and return the estimator. y is ignored."""
        kernel, points = self._training(X)
        count = len(points)
        if self.n_components is not None:
            count = min(count, validation.whole_number(self.n_components, "n_components"))
        fit = fit_pca(kernel, points, count)
        self._inverse = self._inverse_of(fit) if self.fit_inverse_transform else None
        self.fit_ = fit
        self._n_features_out = self.fit_.rank if self.n_components is None else count
        self.eigenvalues_ = self.fit_.eigenvalues[: self._n_features_out]
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> F64:
        """Fit, and give the scores of X, of shape (n, components). y is ignored."""
        return self.fit(X).fit_.scores[:, : self._n_features_out].copy()

    def transform(self, X: ArrayLike) -> F64:
        """The scores of each row of X, of shape (m, components)."""
        points = self._points(X)
        return self.fit_.transform(points)[:, : self._n_features_out]

    def inverse_transform(self, X: ArrayLike) -> F64:
        """A point for each row of scores: (m, components) gives (m, d).

        It is the ridge regression from the training scores back to the training points.
        """
        check_is_fitted(self)
        scores = validation.points_like(X, self._n_features_out, None, "X", "transform's result")
        scores = np.pad(scores, [(0, 0), (0, len(self.fit_.eigenvalues) - scores.shape[1])])
        return (self._inverse or self._inverse_of(self.fit_)).predict(scores)

    def _inverse_of(self, fit: PCAFit) -> RidgeFit:
        ridge = validation.number(self.alpha, "alpha", zero=True)
        return fit.inverse(ridge=ridge, kernel=self.inverse_kernel)
