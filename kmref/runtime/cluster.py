"""Run the blocks of a job here, or on a Dask cluster. Dask does all of the scheduling."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from kmref.runtime.arrays import F64
from kmref.runtime.progress import progress

Result = TypeVar("Result")

_PIECE = 2**19  # numbers in one message; Dask warns of any over 10 MB


class Workers:
    """A `distributed.Client`, or this process if that is None."""

    def __init__(self, client: Any) -> None:
        if client is not None and not _is_client(client):
            raise TypeError(f"client must be a distributed.Client, not {client!r:.60}")
        self.client = client

    def send(self, value: object) -> Any:
        """A stand-in for `value` in `map`. The value travels once, however often it is used.

        Scattered data dies with the worker that holds it. As the result of a task, it can be
        made again from the scheduler's copy.
        """
        if self.client is None:
            return value
        if isinstance(value, np.ndarray) and value.size > _PIECE:
            pieces = np.array_split(value, -(-len(value) // max(_PIECE // value[0].size, 1)))
            return self._submit(_stacked, *(self._submit(_same, piece) for piece in pieces))
        return self._submit(_same, value)

    def map(
        self, title: str, work: Callable[..., Result], shared: Sequence[Any], jobs: Sequence[Any]
    ) -> Iterator[Result]:
        """`work(*shared, job)` for each job. The order is kept, so that sums repeat exactly."""
        pending = [self._submit(work, *shared, job) for job in jobs] if self.client else []
        try:
            with progress(title, len(jobs)) as done:
                for count, job in enumerate(jobs, 1):
                    yield pending.pop(0).result() if pending else work(*shared, job)
                    done(count)
        finally:
            if pending:
                self.client.cancel(pending)

    def _submit(self, function: Callable[..., object], *arguments: object) -> Any:
        return self.client.submit(function, *arguments, pure=False)


def _is_client(client: object) -> bool:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("client needs Dask: in kmref's checkout, pip install '.[dask]'") from None
    return isinstance(client, Client)


def _same(value: object) -> object:
    return value


def _stacked(*pieces: F64) -> F64:
    return np.concatenate(pieces)
