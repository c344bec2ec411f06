"""Start a process so that it, and all that it starts, can be ended."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

GRACE_SECONDS = 1.0


class Session(subprocess.Popen[bytes]):
    """A child in a session of its own. On Windows, only the noted descendants can be found."""

    def __init__(self, argv: Sequence[str], **streams: Any) -> None:
        super().__init__(argv, start_new_session=True, **streams)
        self._descendants: set[psutil.Process] = set()

    def note_descendants(self) -> None:
        """One that leaves the session can be traced only while its parent lives."""
        if self.returncode is None:
            with suppress(psutil.Error):
                self._descendants.update(psutil.Process(self.pid).children(recursive=True))

    def end(self) -> None:
        """Kill the child, its session, and every descendant that it is known to have."""
        try:
            self.note_descendants()
        finally:
            self.kill()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            for pid in psutil.pids():
                with suppress(OSError, psutil.Error):
                    if os.getsid(pid) == self.pid:
                        self._descendants.add(psutil.Process(pid))
        for process in self._descendants:
            with suppress(psutil.Error):
                for member in (*process.children(recursive=True), process):
                    member.kill()
        with suppress(subprocess.TimeoutExpired):
            self.wait(GRACE_SECONDS)


def ending(code: int) -> str:
    """An exit status in words."""
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code if code < 256 else hex(code)}"  # Windows: 0xc0000005


@contextmanager
def ended_with_us(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` on leaving the block, or before a signal ends kmref.

    A child has its own session, so such a signal would leave it running.
    """

    def die(number: int, frame: object) -> None:
        try:
            end()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    with ExitStack() as exits:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                fatal = number.name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
                if fatal and signal.getsignal(number) is signal.SIG_DFL:
                    exits.callback(signal.signal, number, signal.signal(number, die))
        exits.callback(end)
        yield
