"""Kernel PCA: the directions in feature space along which the training points vary most."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram.principal import Eigenpairs, centered_eigenpairs
from kmref.gram.shifted import for_centering
from kmref.kernels import Kernel
from kmref.kernels.kernel import require_kernel
from kmref.kernels.wrappers import On
from kmref.linalg import Gram, sqrt
from kmref.linalg.float64 import Float64Gram
from kmref.linalg.matrices import N
from kmref.methods.record import record
from kmref.methods.ridge import RidgeFit, fit_ridge
from kmref.methods.training import Training, training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, frozen
from kmref.runtime.memory import require_result


@dataclass
class Components(Generic[N]):
    """HKH u = μu with ‖u‖ = 1 and μ > 0, where H = I − 11ᵀ/n centres the features."""

    k: Gram[N]
    X: F64
    count: int

    def __post_init__(self) -> None:
        self.pairs: Eigenpairs[N] = centered_eigenpairs(self.k(self.X), self.count)

    def scores(self) -> N:
        """√μ·u, for the training points."""
        return self.pairs.u * sqrt(self.pairs.mu)

    def transform(self, Z: F64) -> N:
        """The centred row k(z, X), times u/√μ. Since 1ᵀu = 0, only K's means need subtracting."""
        a = self.pairs.u / sqrt(self.pairs.mu)
        return self.k(Z, self.X) @ a - self.pairs.column_means @ a


def fit_pca(kernel: Kernel, X: ArrayLike, components: int) -> PCAFit:
    """Find the leading principal components of the points in feature space.

        HKH u = μu,  with ‖u‖ = 1,  where H = I − 11ᵀ/n centres the features
        the scores of the training points are √μ·u

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        components: How many to find, from 1 to n.

    Returns:
        A `PCAFit`.

    Raises:
        ValueError: There are more components than points, or the kernel is indefinite.
        PrecisionError: The kernel's values overflow or underflow float64.
        TooLargeError: The job would not fit in memory.

    Example:
        On a line, with the linear kernel, a score is the distance from the mean.

        >>> fit = kmref.fit_pca(kmref.Linear(), [0.0, 1.0, 5.0], components=1)
        >>> fit.scores.ravel(), fit.eigenvalues, fit.transform([4.0])
        (array([-2., -1.,  3.]), array([14.]), array([[2.]]))
    """
    data = training(kernel, X)
    count = component_count(components, len(data.X))
    found = Components(Float64Gram(for_centering(data.kernel, data.X)), data.X, count)
    eigenvalues, scores = (frozen(_padded(v, count)) for v in (found.pairs.mu, found.scores()))
    sizes = float(found.pairs.resolution), float(found.pairs.trace)
    return PCAFit(data.kernel, data.X, data.columns, eigenvalues, scores, *sizes, found)


@record("kernel", "X", "eigenvalues", "total_variance")
class PCAFit(Training):
    """The leading q principal components in feature space, from `fit_pca`.

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        eigenvalues: The q largest μ of HKH, falling. They are not divided by n.
        scores: A column √μ·u for each, of shape (n, q). In each column, the first of the entries of
            largest size is positive.
        resolution: An estimate of the error of an eigenvalue. One that is no larger cannot be told
            from 0, and is given as 0, with scores of 0.
        total_variance: tr HKH, the sum of all n eigenvalues.

    Example:
        >>> X = [[-2.0, 0.0], [2.0, 0.0], [0.0, -1.0], [0.0, 1.0]]
        >>> fit = kmref.fit_pca(kmref.Linear(), X, components=3)
        >>> fit.eigenvalues / fit.total_variance, fit.rank
        (array([0.8, 0.2, 0. ]), 2)
        >>> np.allclose(fit.preimage(fit.scores, ridge=1e-6), X, atol=1e-5)
        True
    """

    eigenvalues: F64
    scores: F64
    resolution: float
    total_variance: float
    _components: Components[F64]

    @property
    def rank(self) -> int:
        """How many of the components are not 0."""
        return int(np.count_nonzero(self.eigenvalues))

    def transform(self, Z: ArrayLike) -> F64:
        """The centred row k(z, X) times u/√μ: the scores of the m rows of Z, of shape (m, q)."""
        require_result(len(points := self.points(Z)), self.scores)
        return _padded(self._components.transform(points), len(self.eigenvalues))

    def preimage(self, scores: ArrayLike, *, ridge: float, kernel: Kernel | None = None) -> F64:
        """Map scores back to points, by the ridge regression of Bakır, Weston and Schölkopf.

            k(scores, S)(k(S, S) + λI)⁻¹X,  for the training scores S

        As in scikit-learn, X is not centred. Each call fits that regression: `inverse` keeps it.

        Args:
            scores: Of shape (m, q).
            ridge: λ, from 0 up.
            kernel: k. By default it is the fit's own.

        Returns:
            The points, of shape (m, d).

        Raises:
            ValueError: The fit's own kernel is tied to the columns or the range of X. Pass another.
        """
        given, count = validation.points(scores, "scores"), len(self.eigenvalues)
        if given.shape[1] != count:
            raise ValueError(f"scores has {given.shape[1]} columns but the fit has {count}")
        return self.inverse(ridge=ridge, kernel=kernel).predict(given)

    def inverse(self, *, ridge: float, kernel: Kernel | None = None) -> RidgeFit:
        """The regression from `scores` to X. Its `predict` is `preimage` at these arguments."""
        k = self.kernel if kernel is None else require_kernel(kernel)
        tied = k.column_counts or any(isinstance(part, On) for part in k.parts())
        if kernel is None and (tied or k.domain.excludes(self.scores)):
            raise ValueError(f"{k} does not apply to the scores; pass a kernel= that does")
        return fit_ridge(k, self.scores, self.X, ridge=ridge)


def component_count(components: object, rows: int) -> int:
    count = validation.whole_number(components, "components")
    if count > rows:
        raise ValueError(f"components is {count}, but X has only {rows} rows")
    return count


def _padded(values: F64, count: int) -> F64:
    """With a column of 0 for each component past the rank."""
    padded = np.zeros((*values.shape[:-1], count))
    padded[..., : values.shape[-1]] += values
    return padded
