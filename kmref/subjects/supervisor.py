"""Run a check in a worker process, so that native code that exits, crashes or hangs is reported.

The whole check runs in the worker, beside the subject, so arrays and kernels never cross between
processes. The same seed makes the same calls in the same order. When a call ends the worker, the
check is therefore run again in a new one, where that call raises a Fault instead of being made.
"""

import json
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from kmref.runtime.frames import is_users
from kmref.subjects.sessions import GRACE_SECONDS, Session, ended_with_us, ending
from kmref.subjects.watch import Breakdown

IMPORT_SECONDS = 10.0  # an import gets this much longer than a call
_EXIT_SECONDS = 5.0
_TICK = 0.05
# Shrinking a crash starts a worker for each step. The budget counts calls, so that a seed fixes
# the report. The time is for subjects that are slow to import.
_BUDGET, _CALLS_PER_START, _SHRINKING_SECONDS = 1300, 150, 30.0
_START = "import json, runpy, sys; sys.path[:] = json.loads(sys.argv.pop(1)); "
_FRAME = re.compile(rb'  File "(.*)", line (\d+) in ')


@dataclass
class _Run:
    """What is known of one worker: its last message, and the stack that it printed after that."""

    message: dict[str, Any] = field(default_factory=lambda: {"stage": "starting"})
    frames: list[tuple[Path, int]] = field(default_factory=list)
    over: threading.Event = field(default_factory=threading.Event)
    hung_after: float | None = None
    code: int | None = None

    def listen(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if line.startswith(b'{"stage"') and line.endswith(b"\n"):
                    self.message, self.frames = json.loads(line), []
                    if self.message["stage"] == "done":
                        self.over.set()
                elif found := _FRAME.match(line):
                    self.frames.append((Path(found[1].decode("unicode_escape")), int(found[2])))
        self.over.set()

    def __str__(self) -> str:
        lines = (f", at {path.name}:{line}" for path, line in self.frames if is_users(path))
        place = next(lines, "")
        if self.hung_after is not None:
            return f"did not return within {self.hung_after:g} s{place}"
        return ("stopped answering" if self.code is None else ending(self.code)) + place


def supervise(module: str, words: Sequence[str], timeout: float) -> dict[str, Any]:
    """Run `module` with the breakdowns so far and `words`, until it tells that it is "done".

    Returns that message, with the "breakdowns" and what went wrong "afterwards". Raises
    ChildProcessError if a worker ends in a way for which no call can be blamed.
    """
    start = _START + f"runpy.run_module({module!r}, run_name='__main__')"
    path = json.dumps([each for each in sys.path if isinstance(each, str)])
    breakdowns: list[Breakdown] = []
    budget, deadline = _BUDGET, time.monotonic() + _SHRINKING_SECONDS
    while True:
        argv = [sys.executable, "-P", "-c", start, path, json.dumps(breakdowns)]
        # The subject's own output has been shown once already.
        run = _run([*argv, *words], timeout, quiet=bool(breakdowns))
        if run.message["stage"] == "done":
            afterwards = "did not exit" if run.code is None else run.code and str(run)
            return run.message | {"afterwards": afterwards, "breakdowns": breakdowns}
        call = _blamed_call(run)
        budget -= call + _CALLS_PER_START
        breakdowns = [each for each in breakdowns if each.call < call]
        breakdowns.append(_breakdown(run, call, last=budget < 0 or time.monotonic() > deadline))


def _blamed_call(run: _Run) -> int:
    stage = run.message["stage"]
    if stage == "importing":
        advice = "; if it is only slow, raise --timeout" if run.hung_after else ""
        raise ChildProcessError(f"cannot import {run.message['name']}: it {run}{advice}")
    # Signal 9 comes from outside, as when memory runs out while kmref works out the truth.
    if "call" not in run.message or (stage == "judging" and run.code == -9):
        raise ChildProcessError(f"the check {run} while the subject was not being called")
    return int(run.message["call"])


def _breakdown(run: _Run, call: int, *, last: bool) -> Breakdown:
    if run.hung_after is not None:
        advice = "if it is only slow, raise --timeout or set --max-rows"
        return Breakdown(call, f"{run};\n{advice}", hung=True, last=True)
    if run.message["stage"] == "judging":
        advice = "this or an earlier call may have damaged memory, or left a thread running"
        return Breakdown(call, f"{run} after it returned;\n{advice}", hung=False, last=True)
    advice = ";\nif it ran out of memory, set --max-rows" if run.code == -9 else ""
    return Breakdown(call, f"{run}{advice}", hung=False, last=last)


def _run(argv: Sequence[str], timeout: float, *, quiet: bool) -> _Run:
    run, log = _Run(), subprocess.DEVNULL if quiet else None
    # Open files are handed on, since a path such as /dev/fd/63 names one.
    worker = Session(argv, stdout=subprocess.PIPE, stderr=log, close_fds=False)
    listener = threading.Thread(target=run.listen, args=[worker.stdout], daemon=True)
    with ended_with_us(worker.end):
        try:
            listener.start()
            run.hung_after = _wait(worker, run, timeout)
            if run.hung_after is not None:
                worker.terminate()  # it prints its stack first
            _await_exit(worker, GRACE_SECONDS if run.hung_after else _EXIT_SECONDS)
        except KeyboardInterrupt:
            if sys.platform != "win32":  # where the console has told the worker already
                worker.send_signal(signal.SIGINT)
            _await_exit(worker, GRACE_SECONDS)  # so that the subject can clean up
            raise
        run.code = worker.returncode
    listener.join(GRACE_SECONDS)
    return run


def _wait(worker: Session, run: _Run, timeout: float) -> float | None:
    """Wait for the worker's end. If the subject outlasts its limit first, return that limit."""
    limits = {"importing": timeout + IMPORT_SECONDS, "calling": timeout}
    seen, spent, clock, noted = run.message, 0.0, time.monotonic(), time.monotonic()
    # A process that the subject forked can hold the pipe open after the worker has died.
    while not run.over.wait(_TICK) and worker.poll() is None:
        message, now = run.message, time.monotonic()
        # A long tick means that this process was suspended, and heard nothing meanwhile.
        spent = spent + min(now - clock, 10 * _TICK) if message is seen else 0.0
        seen, clock = message, now
        if (limit := limits.get(message["stage"])) is not None and spent > limit:
            return limit
        if now - noted > GRACE_SECONDS:
            worker.note_descendants()
            noted = now
    return None


def _await_exit(worker: Session, seconds: float) -> None:
    worker.note_descendants()
    with suppress(subprocess.TimeoutExpired):
        worker.wait(seconds)
