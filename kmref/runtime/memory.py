"""Refuse a job that cannot fit, before it starts."""

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmref.runtime import cgroups
from kmref.runtime.errors import TooLargeError

WITHOUT_THE_MATRIX = (
    "kmref.matvec and kmref.fit_ridge_cg never store the matrix; "
    "kmref.nystrom and kmref.random_fourier approximate it"
)
_NOT_WORTH_ASKING = 2**25


def available_memory() -> int:
    """The bytes that this process may still take, under the machine's, cgroup's and own limits."""
    import psutil

    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                room.append(limit - taken)
        room += cgroups.rooms()
    return max(min(room), 0)


def require_result(rows: int, weights: NDArray[Any]) -> None:
    """Raise TooLargeError unless a result with these rows and the columns of `weights` fits.

    Partial sums, or a correction to the result, take as much again.
    """
    columns = math.prod(weights.shape[1:])
    job = f"a result of {rows:,} × {columns:,} numbers"
    require_memory(16 * rows * columns, job, "pass fewer rows or columns at a time")


def require_memory(size: float, job: str, remedy: str = WITHOUT_THE_MATRIX) -> None:
    """Raise TooLargeError unless `size` more bytes fit."""
    if size > _NOT_WORTH_ASKING and size > (room := available_memory()):
        need = f"{job} would take {size / 1e9:,.1f} GB of memory"
        raise TooLargeError(f"{need} and {room / 1e9:,.1f} GB is available; {remedy}")


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each tile's temporaries back, to be faulted in again for the next.

    It keeps twice the largest block that it has seen freed. This one is never touched, and without
    it a Matérn matrix takes four times as long.
    """
    np.empty(2**24, dtype=np.uint8)
