"""Nyström and Fourier features as transformers, to put a linear model after."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from kmref.estimators.base import KernelEstimator, RandomState, rng_of
from kmref.methods.feature_map import FeatureMap
from kmref.methods.fourier import FourierMap, random_fourier
from kmref.methods.nystrom import NystromMap, nystrom
from kmref.runtime import validation
from kmref.runtime.arrays import F64


class _Features(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    fit_: FeatureMap

    def transform(self, X: ArrayLike) -> F64:
        """The features φ(x) of each row of X, of shape (m, features)."""
        points = self._points(X)
        return self.fit_(points)

    @property
    def _n_features_out(self) -> int:
        return self.fit_.features


@dataclass(eq=False, repr=False)
class Nystroem(_Features):
    """Features from a few landmarks S among the points, by `kmref.nystrom`.

        φ(x)·φ(z) = k(x, S) k(S, S)⁻¹ k(S, z) ≈ k(x, z)

    Args:
        kernel: A kmref kernel.
        n_components: The most landmarks, each of which gives a feature. There are fewer if X has
            fewer rows, or if fewer already span them all, to rounding.
        landmarks: "pivoted" favours the points with the most error left. "uniform" is
            scikit-learn's choice. Or give the points, and `n_components` is not used.
        random_state: A seed, a NumPy generator or `RandomState`, or None.

    Attributes:
        fit_: The `NystromMap`, whose `error` is the share of the trace that it misses.
        components_: The landmarks, of shape (features, d).

    Example:
        >>> model = kmref.estimators.Nystroem(kmref.Linear(), random_state=0)
        >>> features = model.fit_transform([[1.0], [2.0]])
        >>> features @ features.T
        array([[1., 2.],
               [2., 4.]])
    """

    _: KW_ONLY
    n_components: int = 100
    landmarks: Literal["pivoted", "uniform"] | ArrayLike = "pivoted"
    random_state: RandomState = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose landmarks for X, of shape (n, d), and return the estimator. y is ignored."""
        kernel, points = self._training(X)
        rank, rng = None, None
        if isinstance(self.landmarks, str):
            rank = validation.whole_number(self.n_components, "n_components")
            rng = rng_of(self.random_state)
        elif names := validation.column_names(X):
            validation.points_like(self.landmarks, len(names), names, "landmarks")
        self.fit_: NystromMap = nystrom(
            kernel, points, rank=rank, rng=rng, landmarks=self.landmarks
        )
        self.components_ = self.fit_.landmarks
        return self


@dataclass(eq=False, repr=False)
class RandomFourier(_Features):
    """Random Fourier features of a stationary kernel, by `kmref.random_fourier`.

        φ(x) = √(2k(0)/D)·cos(ω·x + b),  so that  E φ(x)·φ(z) = k(x, z)

    It takes the place of scikit-learn's `RBFSampler`, for any kernel with a spectral density.

    Args:
        kernel: A kmref kernel with a spectral density.
        n_components: The number D of features. The error falls as 1/√D.
        form: "pairs" gives each frequency a cosine and a sine, which has less variance. "phase"
            gives it a cosine alone, as `RBFSampler` does.
        orthogonal: Whether to draw the frequencies at right angles, for a radial kernel.
        random_state: A seed, a NumPy generator or `RandomState`, or None.

    Attributes:
        fit_: The `FourierMap`.

    Example:
        >>> model = kmref.estimators.RandomFourier(kmref.RBF(), n_components=10, random_state=0)
        >>> features = model.fit_transform([[3.0]])
        >>> features @ features.T
        array([[1.]])
    """

    _: KW_ONLY
    n_components: int = 100
    form: Literal["pairs", "phase"] = "pairs"
    orthogonal: bool = False
    random_state: RandomState = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Draw frequencies for the d columns of X, and return the estimator. y is ignored."""
        kernel, points = self._training(X)
        self.fit_: FourierMap = random_fourier(
            kernel,
            dims=kernel.points(points).shape[1],
            features=validation.whole_number(self.n_components, "n_components"),
            rng=rng_of(self.random_state),
            form=self.form,
            orthogonal=self.orthogonal,
        )
        return self
