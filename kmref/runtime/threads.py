"""Run independent jobs on threads, within the user's thread limits.

The limit is BLAS's own, so `OMP_NUM_THREADS`, `OPENBLAS_NUM_THREADS` and `threadpoolctl` all
apply. No thread outlives a call, so a forked child inherits no pool.
"""

import concurrent.futures
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from kmref.runtime.memory import keep_freed_memory

Job = TypeVar("Job")
Result = TypeVar("Result")

_owner = threading.Lock()
_here = threading.local()
_limits_in_force: list[AbstractContextManager[object]] = []


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (SciPy has its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> list[int]:
    return [library.num_threads for library in _blas().lib_controllers]


def thread_limit() -> int:
    """How many threads the user allows at this moment."""
    asked = os.environ.get("OMP_NUM_THREADS", "")  # Apple's Accelerate does not say
    limits = _blas_threads() or [int(asked) if asked.isdigit() else os.cpu_count() or 1]
    return max(min(limits), 1)


@contextmanager
def cores() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads may work in its place.

    That is 1 within a job, for a second caller, and for one that threadpoolctl ignores, as it does
    while another thread has set a limit.
    """
    if spare := getattr(_here, "spare", 0):  # `blas_for` holds them, and is not using them
        with _sparing(0):
            yield spare
        return
    owner = _owner
    if not owner.acquire(blocking=False):
        yield 1
        return
    try:
        count = thread_limit()
        with _blas().limit(limits=1) as limit:  # only leaving this lets other threads set theirs
            _limits_in_force.append(limit)
            yield count if max(_blas_threads(), default=1) == 1 else 1
    finally:
        _limits_in_force.clear()
        owner.release()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Keep the jobs of `parallel` on the caller, which holds a lock that they may need."""
    before, _here.alone = getattr(_here, "alone", False), True
    try:
        yield
    finally:
        _here.alone = before


def blas_for(rows: int, columns: int = 0) -> AbstractContextManager[object]:
    """Hold BLAS to one thread where more would gain little. `parallel` still has the cores.

    NumPy and SciPy each have a BLAS, whose threads spin after a call, in the way of the other's and
    of the kernel's. The work is on a square matrix, and on so many `columns` beside it.
    """
    would_spin = rows * max(rows, columns) > 64**2
    return _one_blas_thread() if would_spin and rows <= 1200 else nullcontext()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with cores() as count, _sparing(count):
        yield


@contextmanager
def _sparing(count: int) -> Iterator[None]:
    before, _here.spare = getattr(_here, "spare", 0), count
    try:
        yield
    finally:
        _here.spare = before


def _after_fork() -> None:
    """The thread that held the cores is not in the child, so give them back for it."""
    global _owner
    _owner = threading.Lock()
    while _limits_in_force:
        with _limits_in_force.pop():
            pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _limit_own_blas() -> None:
    """MKL, and OpenBLAS under OpenMP, keep a limit for each thread."""
    for library in _blas().lib_controllers:
        library.set_num_threads(1)


def parallel(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[work(job) for job in jobs]`. An exception or Ctrl-C stops it after the jobs in hand.

    The caller works too, and a job that calls `parallel` does those jobs itself.
    """
    if len(jobs) < 2 or getattr(_here, "alone", False):
        return [work(job) for job in jobs]
    keep_freed_memory()
    results: dict[int, Result] = {}
    waiting = list(reversed(range(len(jobs))))

    def take() -> int | None:
        with suppress(IndexError):
            return waiting.pop()
        return None

    def drain() -> None:
        try:
            for index in iter(take, None):
                results[index] = work(jobs[index])
        finally:
            waiting.clear()

    helpers = []
    with cores() as count, ExitStack() as stack:
        if extra := min(count, len(jobs)) - 1:
            with suppress(RuntimeError):  # no threads are to be had, or the main one has ended
                pool = concurrent.futures.ThreadPoolExecutor(extra, "kmref", _limit_own_blas)
                stack.enter_context(pool)
                stack.callback(waiting.clear)
                for _ in range(extra):
                    helpers.append(pool.submit(drain))
        drain()
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(jobs))]
