"""Inside the worker process that runs a check: tell the supervisor what the subject is doing.

The worker's stdout is the line to the supervisor. Each message is one line of JSON.
"""

import ctypes
import faulthandler
import functools
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

_PR_SET_PDEATHSIG = 1


class Breakdown(NamedTuple):
    """What ended an earlier worker at this call. After a `last` one, no more calls are made."""

    call: int
    message: str
    hung: bool
    last: bool


class Watch:
    """It takes over stdout: whatever is printed from here on, by C code too, goes to stderr."""

    def __init__(self, breakdowns: Sequence[Breakdown]) -> None:
        self._breakdowns = {each.call: each for each in breakdowns}
        self._last = min((each.call for each in breakdowns if each.last), default=sys.maxsize)
        self._calls = 0
        self._line = os.fdopen(os.dup(1), "w", encoding="ascii")
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        faulthandler.enable(self._line, all_threads=False)
        if sys.platform != "win32":  # so that a hang shows its line, as a crash does
            faulthandler.register(signal.SIGTERM, self._line, all_threads=False, chain=True)
        if sys.platform == "linux":  # a supervisor that is killed cannot end a hung worker
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

    def tell(self, stage: str, **details: object) -> None:
        try:
            self._line.write(f"\n{json.dumps({'stage': stage, **details})}\n")
            self._line.flush()
        except OSError:  # the supervisor is gone
            os._exit(2)

    @contextmanager
    def importing(self, name: str) -> Iterator[None]:
        self.tell("importing", name=name)
        yield
        self.tell("planning")

    def watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, but a call that ended an earlier worker raises a Fault instead."""
        from kmref.laws.answers import Fault

        @functools.wraps(function, updated=())
        def call(*arguments: Any, **named: Any) -> Any:
            self._calls += 1
            if known := self._breakdowns.get(self._calls):
                cause = TimeoutError() if known.hung else ChildProcessError()
                raise Fault("process", known.message) from cause
            if self._calls > self._last:  # to the shrinker, time has run out
                raise Fault("process", "was not called again") from TimeoutError()
            self.tell("calling", call=self._calls)
            try:
                return _awaited(function(*arguments, **named))
            finally:
                self.tell("judging", call=self._calls)

        return call


def _awaited(result: Any) -> Any:
    """A GPU, or JAX anywhere, returns at once and works on. The wait belongs to the call."""
    import numpy as np

    from kmref.runtime.foreign import dense

    with suppress(Exception):  # the checker meets the same error, and reports it
        for value in result.values() if isinstance(result, Mapping) else [result]:
            np.asarray(dense(value))
    return result
