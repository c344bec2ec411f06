"""Kernel PCA: the directions in feature space along which the training points vary most.

With HKH u = μu and ‖u‖ = 1, the scores of the training points are √μ·u, and a new point scores
its centred kernel row times u/√μ.
"""

from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dsymv

from kmref.gram import lanczos
from kmref.gram.centering import center
from kmref.gram.eigenpairs import dense_eigenpairs
from kmref.gram.shifted import for_centering
from kmref.gram.spectrum import eigenvalue_noise
from kmref.kernels import Kernel, tiles
from kmref.kernels.formula import Formula
from kmref.kernels.products import product
from kmref.methods.training import Training, training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, frozen
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import cores

_WORTH_THREADS = 700  # rows; with fewer, the threads of BLAS mostly wait for each other
_TIE = 1e-6  # the sign rule takes scores this close in size to be equal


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
    _formula: Formula = field(repr=False)
    _coef: F64 = field(repr=False)
    _offset: F64 = field(repr=False)

    @property
    def rank(self) -> int:
        """How many of the components are not 0."""
        return int(np.count_nonzero(self.eigenvalues))

    def transform(self, Z: ArrayLike) -> F64:
        """The scores of new points, one row for each."""
        return product(self._formula, self.points(Z), self.X, self._coef) - self._offset


def fit_pca(kernel: Kernel, X: ArrayLike, components: int) -> PCAFit:
    """The leading `components` principal components of the feature vectors of X."""
    data = training(kernel, X)
    count, n = component_count(components, len(data.X)), len(data.X)
    _require_room(n, 1.4)
    formula = for_centering(kernel, data.X)
    with cores() if n < _WORTH_THREADS else nullcontext():
        mu, u, means, trace = _centered_spectrum(formula, data.X, count)

    removed = float(means.sum())  # 1ᵀK1/n: centring takes it away, but not its rounding
    resolution = 2 * eigenvalue_noise(n) * float(abs(mu[0]) + abs(removed))
    _require_positive(kernel, min(mu[-1], trace - removed), resolution)
    mu = np.where(mu > resolution, mu, 0.0)
    u = u - u.sum(axis=0) / n  # so that the rows of new points need no centring of their own
    u *= _signs(u)
    scores = u * np.sqrt(mu) + 0.0
    coef = u / np.where(mu > 0, np.sqrt(mu), np.inf)
    public = frozen(mu), frozen(scores), resolution, trace - removed
    return PCAFit(
        kernel, data.X, data.columns, *public, formula, frozen(coef), frozen(means @ coef)
    )


def component_count(components: object, rows: int) -> int:
    count = validation.whole_number(components, "components")
    if count > rows:
        raise ValueError(f"components is {count}, but X has only {rows} rows")
    return count


def _centered_spectrum(formula: Formula, X: F64, count: int) -> tuple[F64, F64, F64, float]:
    """The leading eigenvalues and eigenvectors of HKH, and the row means and the trace of K."""
    n = len(X)
    if lanczos.is_worthwhile(n, count):
        K = tiles.matrix(formula, X, X, mirror=False)
        means = dsymv(1 / n, K.T, np.ones(n), lower=1)
        if found := lanczos.centered_eigenpairs(K, count, abs(means.sum())):
            return *found, means, float(K.trace())
        del K
    _require_room(n, 5)
    K = tiles.matrix(formula, X, X)
    means, trace, K = K.sum(axis=1) / n, float(K.trace()), center(K)
    return *dense_eigenpairs(K, count), means, trace


def _require_room(n: int, matrices: float) -> None:
    remedy = "apply plain PCA to kmref.nystrom features"
    require_memory(8 * n * n * matrices, f"kernel PCA of {n:,} points", remedy)


def _signs(u: F64) -> F64:
    sizes = np.abs(u)
    leading = np.argmax(sizes >= (1 - _TIE) * sizes.max(axis=0), axis=0)
    return np.where(u[leading, np.arange(u.shape[1])] < 0, -1.0, 1.0)


def _require_positive(kernel: Kernel, least: float, resolution: float) -> None:
    if least < -1e6 * resolution:
        raise ValueError(
            f"{kernel} is not positive semidefinite on X: a variance of {least:.3g} has no scores; "
            "kmref.psd_test gives a witness"
        )
