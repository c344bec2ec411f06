"""Run independent jobs on threads, within the user's thread limits.

The limit is BLAS's own, so `OMP_NUM_THREADS`, `OPENBLAS_NUM_THREADS` and `threadpoolctl` all
apply. Each call starts its own threads, so a forked child inherits no pool.
"""

import _thread
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_owner = threading.Lock()
_blas_limits: list[Any] = []


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (SciPy has its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def thread_limit() -> int:
    """How many threads the user allows at this moment."""
    limits: list[int] = [library.num_threads for library in _blas().lib_controllers]
    if not limits:  # Apple's Accelerate does not say
        asked = os.environ.get("OMP_NUM_THREADS", "")
        limits = [int(asked) if asked.isdigit() else os.cpu_count() or 1]
    return max(min(limits), 1)


@contextmanager
def cores() -> Iterator[int]:
    """Take the cores over from BLAS. Its limit is global, so a second caller gets one core."""
    owner = _owner
    if not owner.acquire(blocking=False):
        yield 1
        return
    try:
        count = thread_limit()
        _blas_limits.append(_blas().limit(limits=1))
        yield count
    finally:
        _restore_blas()
        owner.release()


def blas_for(rows: int) -> AbstractContextManager[object]:
    """Hold BLAS to one thread where more would gain little, and then spin in the kernel's way."""
    return cores() if 64 < rows <= 1200 else nullcontext()


def _restore_blas() -> None:
    while _blas_limits:
        _blas_limits.pop().restore_original_limits()


def _after_fork() -> None:
    global _owner
    _owner = threading.Lock()
    _restore_blas()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def parallel(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[work(job) for job in jobs]`. An exception or Ctrl-C stops it after the jobs in hand."""
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    waiting = list(reversed(range(len(jobs))))

    def drain() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = work(jobs[index])
        finally:
            waiting.clear()

    def assist(busy: _thread.LockType) -> None:
        with busy:
            try:
                drain()
            except BaseException as error:
                errors.append(error)

    # `Thread.start` and `join` wait for the thread to be scheduled, which on a busy machine takes
    # longer than a small job. A helper that comes too late just finds nothing to do.
    with cores() as count:
        helpers = [_thread.allocate_lock() for _ in range(min(count, len(jobs)) - 1)]
        try:
            for busy in helpers:
                _thread.start_new_thread(assist, (busy,))
            drain()
        finally:
            waiting.clear()
            for busy in helpers:
                with busy:
                    pass
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(jobs))]
