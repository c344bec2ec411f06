"""What Nyström and Fourier features share: φ(x)·φ(z) ≈ k(x, z), with finitely many features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.tiles import spans
from kmref.runtime import validation
from kmref.runtime.memory import require_memory

_BLOCK = 2**22  # entries


@dataclass(frozen=True, eq=False)
class FeatureMap(ABC):
    """Takes points of `dims` columns to `features` columns."""

    kernel: Kernel
    dims: int
    features: int
    columns: tuple[object, ...] | None = field(repr=False)

    def __call__(self, X: ArrayLike) -> F64:
        """Φ, with φ(x) as the row for each point x."""
        points = self.points(X)
        job = f"a {len(points):,} × {self.features:,} feature matrix"
        remedy = "map the rows in blocks, as kmref.fit_feature_ridge does"
        require_memory(8 * len(points) * self.features, job, remedy)
        return self.block(points)

    def points(self, X: ArrayLike, name: str = "X") -> F64:
        """Points that the map can take."""
        points = validation.points_like(X, self.dims, self.columns, name, "the feature map")
        return self.kernel.accepted(points, X, name)

    def row_blocks(self, rows: int) -> list[slice]:
        """Runs of rows whose features take 32 MB at most."""
        return spans(rows, max(_BLOCK // max(self.features, 1), 1))

    @abstractmethod
    def block(self, X: F64) -> F64:
        """Φ for validated points."""
