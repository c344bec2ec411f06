"""The checks that every fit starts with, and the part of the data that every fit keeps."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, balls
from kmref.kernels.definiteness import require_definite
from kmref.methods.record import record
from kmref.runtime import validation
from kmref.runtime.arrays import frozen


@record("kernel", "X")
class Training:
    """A kernel, a read-only copy of the training points, and their column names if any."""

    kernel: Kernel
    X: F64
    columns: tuple[object, ...] | None

    def points(self, Z: ArrayLike, name: str = "Z") -> F64:
        """New points, which must have the columns of the training points."""
        points = validation.points_like(Z, self.X.shape[1], self.columns, name, "the training X")
        balls.require_defined_at(self.kernel, self.kernel.accepted(points, Z, name), name)
        return points


def training(kernel: Kernel, X: ArrayLike, *, trend_degree: float = -1) -> Training:
    """Check the kernel and the points, and copy the points. Use the kernel that comes back.

    The kernel must be definite once a trend of `trend_degree` is removed.
    """
    kernel = require_definite(kernel, X, trend_degree=trend_degree)
    points = kernel.points(X)
    if not len(points):
        raise ValueError("X has no rows; a fit needs at least one point")
    return Training(kernel, frozen(points), validation.column_names(X))


def targets(y: ArrayLike, rows: int, *, many: bool = False, name: str = "y") -> F64:
    """A read-only copy of one finite number per row or, if `many`, of one row per row."""
    values = validation.real_array(y, name)
    if values.ndim != 1 and not (many and values.ndim == 2):
        wanted = "one number or one row per point" if many else "one number per point"
        raise ValueError(f"{name} must hold {wanted}, but its shape is {values.shape}")
    require_length(len(values), rows, name)
    if not values.size:
        raise ValueError(f"{name} has no columns")
    return frozen(values)


def checked_weights(weights: ArrayLike, rows: int) -> F64:
    """A read-only copy of one weight for each row: none negative, and not all 0."""
    values = targets(weights, rows, name="weights")
    if (least := values.min()) < 0:
        raise ValueError(f"weights[{values.argmin()}] is {least:g}; a weight must be 0 or more")
    if not values.any():
        raise ValueError("every weight is 0, which leaves no row to fit")
    return values


def checked_noise(noise_variance: ArrayLike, rows: int, of: str = "X") -> F64 | float:
    """One variance as a float, or a read-only copy of one for each row."""
    noise = validation.real_array(noise_variance, "noise_variance")
    if noise.shape not in ((), (rows,)):
        raise ValueError(
            f"noise_variance must be one number or one for each of the {rows} rows of {of}, "
            f"but its shape is {noise.shape}"
        )
    if (least := noise.min(initial=0)) < 0:
        raise ValueError(f"noise_variance must be 0 or more, not {least}")
    return frozen(noise) if noise.ndim else float(noise)


def repeated_rows(X: F64, noise: F64 | float) -> tuple[int, int] | None:
    """Two equal points without noise, which make any system singular."""
    seen: dict[bytes, int] = {}
    for row in np.flatnonzero(np.broadcast_to(noise, len(X)) == 0).tolist():
        if (twin := seen.setdefault((X[row] + 0.0).tobytes(), row)) != row:
            return twin, row
    return None


def require_length(length: int, rows: int, name: str = "y") -> None:
    if length != rows:
        raise ValueError(f"{name} has length {length} but X has {rows} rows")
