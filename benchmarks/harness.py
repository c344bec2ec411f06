"""Time kmref and its peers in turns, in one process, and check that their answers agree."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

_BATCH_SECONDS = 0.02
_ROW_SECONDS = 1.5
_TRACED_IS_FAIR = 10.0  # tracing slows small allocations, so a shorter slow row runs again
_REST_SECONDS = 0.12  # BLAS and OpenMP threads spin after a call, at the next one's expense
_UNTHREADED_SECONDS = 1e-3  # a row that is quicker than this on every side needs no rest


def relative_difference(ours: object, theirs: object) -> float:
    mine, other = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    return float(np.abs(mine - other).max() / np.abs(mine).max())


@dataclass(frozen=True)
class Row:
    """One job. Each function takes no argument and returns the answer.

    `differ(ours, theirs)` must stay under `agreement` for each peer. A row without peers reports
    time and memory alone. A `slow` row runs once, and only when it is asked for.
    `one_product` marks a job that is one matrix product on both sides, and `narrow` an RBF or
    Matérn matrix from n = 2,000 at d ≤ 20. They have targets of their own.
    """

    name: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object]]
    agreement: float = 1e-9
    differ: Callable[[object, object], float] = relative_difference
    slow: bool = False
    one_product: bool = False
    narrow: bool = False
    one_thread: bool = False


def on_one_thread(row: Row) -> Row:
    return replace(row, name=f"{row.name}, one thread", one_thread=True, narrow=False)


@dataclass(frozen=True)
class Timing:
    seconds: float
    peers: dict[str, float]
    peak_bytes: int
    disagreements: dict[str, float]


def _timed(function: Callable[[], object], calls: int = 1) -> tuple[float, object]:
    start = time.perf_counter()
    for _ in range(calls):
        answer = function()
    return (time.perf_counter() - start) / calls, answer


@contextmanager
def _one_thread() -> Iterator[None]:
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # threadpoolctl does not see the BLAS inside it
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield


def measure(row: Row) -> Timing:
    """The best time of each side over several turns, and kmref's peak of NumPy memory."""
    with _one_thread() if row.one_thread else nullcontext():
        return _measure(row)


def _measure(row: Row) -> Timing:
    if not row.slow:
        row.ours()  # loading its compiled loops is no part of the peak
    tracemalloc.start()
    first, ours = _timed(row.ours)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    best, disagreements = {"": first}, {}
    for name, peer in row.peers.items():
        best[name], theirs = _timed(peer)
        if not (difference := row.differ(ours, theirs)) <= row.agreement:
            disagreements[name] = difference
    ours = theirs = None
    if row.slow and first < _TRACED_IS_FAIR:
        best[""] = _timed(row.ours)[0]
    turns = 0 if row.slow else int(np.clip(_ROW_SECONDS / sum(best.values()), 2, 4))
    for _ in range(turns):
        for name, function in {"": row.ours, **row.peers}.items():
            if best[name] > 2 * _ROW_SECONDS and name:
                continue
            time.sleep(_REST_SECONDS * (max(best.values()) > _UNTHREADED_SECONDS))
            for _ in range(3 if best[name] < _BATCH_SECONDS else 1):
                calls = max(int(_BATCH_SECONDS / best[name]), 1)
                best[name] = min(best[name], _timed(function, calls)[0])
    return Timing(best.pop(""), best, peak, disagreements)
