"""What Nyström and Fourier features share: φ(x)·φ(z) ≈ k(x, z), with finitely many features."""

from __future__ import annotations

from abc import ABC, abstractmethod

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.tiles import spans
from kmref.methods.record import record
from kmref.runtime import validation
from kmref.runtime.memory import require_memory

_BLOCK = 2**22  # entries


@record("kernel", "dims", "features")
class FeatureMap(ABC):
    """A map φ from points to finitely many features, from `nystrom` or `random_fourier`.

        φ(x)·φ(z) ≈ k(x, z)

    Call it on points of shape (n, dims) for Φ, of shape (n, features).

    Attributes:
        kernel: The kernel that it approximates.
        dims: The number of columns of a point.
        features: The length of φ(x).
        columns: The names that the columns of a data frame must have, or None for any.

    Example:
        >>> phi = kmref.random_fourier(kmref.RBF(), dims=2, features=8, rng=0)
        >>> isinstance(phi, kmref.FeatureMap), phi(np.zeros((5, 2))).shape
        (True, (5, 8))
    """

    kernel: Kernel
    dims: int
    features: int
    columns: tuple[object, ...] | None

    def __call__(self, X: ArrayLike) -> F64:
        """Φ, with φ(x) as the row for each point x."""
        points = self.points(X)
        job = f"a {len(points):,} × {self.features:,} feature matrix"
        remedy = "map the rows in blocks, as kmref.fit_feature_ridge does"
        require_memory(8 * len(points) * self.features, job, remedy)
        return self.block(points)

    def points(self, X: ArrayLike, name: str = "X") -> F64:
        """X as float64 of shape (n, dims), or a ValueError that calls it by this `name`."""
        points = validation.points_like(X, self.dims, self.columns, name, "the feature map")
        return self.kernel.accepted(points, X, name)

    def row_blocks(self, rows: int) -> list[slice]:
        """Slices that split so many `rows` into runs whose features take 32 MB at most."""
        return spans(rows, max(_BLOCK // max(self.features, 1), 1))

    @abstractmethod
    def block(self, X: F64) -> F64:
        """Φ, for an X that came from `points`."""
