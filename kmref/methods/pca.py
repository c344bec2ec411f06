"""Kernel PCA: the directions in feature space along which the training points vary most."""

from dataclasses import dataclass, field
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
from kmref.methods.ridge import fit_ridge
from kmref.methods.training import Training, training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, frozen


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


def fit_pca(kernel: Kernel, X: ArrayLike, components: int) -> "PCAFit":
    """The leading `components` principal components of the feature vectors of X."""
    data = training(kernel, X)
    count = component_count(components, len(data.X))
    found = Components(Float64Gram(for_centering(data.kernel, data.X)), data.X, count)
    eigenvalues, scores = (frozen(_padded(v, count)) for v in (found.pairs.mu, found.scores()))
    sizes = float(found.pairs.resolution), float(found.pairs.trace)
    return PCAFit(data.kernel, data.X, data.columns, eigenvalues, scores, *sizes, found)


@dataclass(frozen=True, eq=False)
class PCAFit(Training):
    """`eigenvalues` are those of HKH, falling, and `scores` has one column √μ·u for each.

    In each column, the first of the entries of largest size is positive. `resolution` estimates
    the error of an eigenvalue. One that is no larger cannot be told from 0, and is given as 0 with
    scores of 0. `total_variance` is the sum of all n eigenvalues.
    """

    eigenvalues: F64
    scores: F64 = field(repr=False)
    resolution: float
    total_variance: float
    _components: Components[F64] = field(repr=False)

    @property
    def rank(self) -> int:
        """How many of the components are not 0."""
        return int(np.count_nonzero(self.eigenvalues))

    def transform(self, Z: ArrayLike) -> F64:
        """The scores of new points, one row for each."""
        return _padded(self._components.transform(self.points(Z)), len(self.eigenvalues))

    def preimage(self, scores: ArrayLike, *, ridge: float, kernel: Kernel | None = None) -> F64:
        """A point for each row of scores: (m, components) gives (m, d).

        It is the ridge regression from the training scores S back to X, k(scores, S)(k(S, S) +
        λI)⁻¹X, of Bakır, Weston and Schölkopf. As in scikit-learn, k is the fit's own kernel and X
        is not centred. Pass another `kernel` if that one is tied to the columns or range of X.
        """
        given, count = validation.points(scores, "scores"), len(self.eigenvalues)
        if given.shape[1] != count:
            raise ValueError(f"scores has {given.shape[1]} columns but the fit has {count}")
        k = self.kernel if kernel is None else require_kernel(kernel)
        tied = k.column_counts or any(isinstance(part, On) for part in k.parts())
        if kernel is None and (tied or k.domain.excludes(np.vstack([self.scores, given]))):
            raise ValueError(f"{k} does not apply to the scores; pass a kernel= that does")
        return fit_ridge(k, self.scores, self.X, ridge=ridge).predict(given)


def component_count(components: object, rows: int) -> int:
    count = validation.whole_number(components, "components")
    if count > rows:
        raise ValueError(f"components is {count}, but X has only {rows} rows")
    return count


def _padded(values: F64, count: int) -> F64:
    """With a column of 0 for each component past the rank."""
    missing = np.zeros((*values.shape[:-1], count - values.shape[-1]))
    return np.concatenate([values + 0.0, missing], axis=-1)
