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
_NOT_WORTH_ASKING = 2**25  # a job's tiles and blocks take about as much, beside what it asks for
_COMPILER = 250 * 10**6  # covers the address space that numba maps as its first loop is called


def available_memory() -> int:
    """The bytes that this process may still take, under the machine's, cgroup's and own limits."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        room.append(_own_room("RLIMIT_AS", "vms") - _COMPILER * ("numba" not in sys.modules))
        room += [_own_room("RLIMIT_DATA", "data"), *cgroups.rooms()]
    return max(min(room), 0)


def require_room_to_compile() -> None:
    """Under `ulimit -v`, numba would fail to load, and say that its library is missing."""
    to_load = sys.platform == "linux" and "numba" not in sys.modules
    if to_load and (room := _own_room("RLIMIT_AS", "vms")) < _COMPILER:
        raise _refusal("loading the compiler of kmref's loops", _COMPILER, room, "raise ulimit -v")


def _own_room(limit: str, use: str) -> int:
    import resource

    import psutil

    if (most := resource.getrlimit(getattr(resource, limit))[0]) == resource.RLIM_INFINITY:
        return sys.maxsize
    return max(most - int(getattr(psutil.Process().memory_info(), use)), 0)


def require_result(rows: int, weights: NDArray[Any]) -> None:
    """Raise TooLargeError unless a result with these rows and the columns of `weights` fits.

    Partial sums, or a correction to the result, take as much again.
    """
    columns = math.prod(weights.shape[1:])
    job = f"a result of {rows:,} × {columns:,} numbers"
    require_memory(16 * rows * columns, job, "pass fewer rows or columns at a time")


def require_memory(size: float, job: str, remedy: str = WITHOUT_THE_MATRIX) -> None:
    """Raise TooLargeError unless `size` more bytes fit, with some room to work in."""
    if size > _NOT_WORTH_ASKING and size + _NOT_WORTH_ASKING > (room := available_memory()):
        raise _refusal(job, size + _NOT_WORTH_ASKING, room, remedy)


def _refusal(job: str, size: float, room: float, remedy: str) -> TooLargeError:
    need, left = (f"{x / 1e6:.0f} MB" if x < 1e9 else f"{x / 1e9:,.1f} GB" for x in (size, room))
    return TooLargeError(f"{job} would take {need} of memory and {left} is available; {remedy}")


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from handing each tile's temporaries back, to be faulted in again for the next.

    It keeps twice the largest block that it has seen freed. This one is never touched, and without
    it a Matérn matrix takes four times as long.
    """
    np.empty(2**24, dtype=np.uint8)
