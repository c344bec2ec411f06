"""One running program: lines in and out within limits, and an end to all that it started."""

import os
import selectors
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from kmref.subjects.sessions import GRACE_SECONDS, Session, ending

_CHUNK = 2**16
_POLL_SECONDS = 0.05  # a grandchild can hold the pipes open after the child has died
_TAIL_BYTES = 2000
_LOG_BYTES = 2**26


class Flood(Exception):
    """The program wrote more than any answer needs."""


class Program:
    """A child in a session of its own. No method blocks past its time limit."""

    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._child = Session(argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._in, self._out, self._log = self._child.stdin, self._child.stdout, self._child.stderr
        self._selector = selectors.PollSelector()
        for stream in (self._in, self._out, self._log):
            os.set_blocking(stream.fileno(), False)
        for stream in (self._out, self._log):
            self._selector.register(stream, selectors.EVENT_READ)
        self._unsent = bytearray()
        self._written = {self._out: 0, self._log: 0}
        self.unread = bytearray()
        self.log_tail = b""

    def exchange(self, request: bytes, seconds: float, most_bytes: int) -> bytes:
        """Send `request`, and return the next line that is not blank.

        Raises TimeoutError, Flood, or ChildProcessError if the program ends first.
        """
        deadline = time.monotonic() + seconds
        self._written = dict.fromkeys(self._written, 0)
        if request and not self._unsent:
            self._selector.register(self._in, selectors.EVENT_WRITE)
        self._unsent += request
        searched = 0
        while (end := self.unread.find(b"\n", searched)) < 0 or not self.unread[:end].strip():
            if end >= 0:
                self.unread, searched = self.unread.lstrip(), 0
                continue
            searched = len(self.unread)
            self._require_within(deadline, most_bytes)
            ended = self._child.poll() is not None or self._out not in self._selector.get_map()
            if not self._transfer(0 if ended else _POLL_SECONDS) and ended:
                raise ChildProcessError(self._ending())
        line = bytes(self.unread[:end])
        del self.unread[: end + 1]
        return line

    def _require_within(self, deadline: float, most_bytes: int) -> None:
        if self._written[self._out] > most_bytes:
            raise Flood("flooded stdout with more than any answer needs")
        if self._written[self._log] > _LOG_BYTES + most_bytes:
            raise Flood(f"flooded stderr with more than {_LOG_BYTES >> 20} MiB in one call")
        if time.monotonic() > deadline:
            raise TimeoutError("did not read the request" if self._unsent else "gave no answer")

    def _transfer(self, seconds: float) -> bool:
        """Serve all three pipes at once, so that neither side waits on a full one."""
        ready: list[Any] = [key.fileobj for key, _ in self._selector.select(seconds)]
        for stream in ready:
            with suppress(BlockingIOError):
                self._send() if stream is self._in else self._receive(stream)
        return bool(ready)

    def _send(self) -> None:
        try:
            del self._unsent[: os.write(self._in.fileno(), self._unsent[:_CHUNK])]
        except BrokenPipeError:  # what it says as it dies, or its silence, tells more
            self._unsent.clear()
        if not self._unsent:
            self._selector.unregister(self._in)

    def _receive(self, stream: IO[bytes]) -> None:
        data = os.read(stream.fileno(), _CHUNK)
        self._written[stream] += len(data)
        if not data:
            self._selector.unregister(stream)
        elif stream is self._out:
            self.unread += data
        else:
            self.log_tail = (self.log_tail + data)[-_TAIL_BYTES:]

    def _await_exit(self) -> int | None:
        deadline = time.monotonic() + GRACE_SECONDS
        while self._child.poll() is None and time.monotonic() < deadline:
            self._transfer(0.002)
            del self.unread[_CHUNK:]
        self._transfer(0)
        return self._child.returncode

    def _ending(self) -> str:
        code = self._await_exit()
        return "closed stdout" if code is None else ending(code)

    def note_descendants(self) -> None:
        self._child.note_descendants()

    def finish(self) -> None:
        """Close stdin, and give the program a moment to end by itself."""
        self.note_descendants()
        if self._unsent:
            self._selector.unregister(self._in)
        self._in.close()
        self._await_exit()

    def kill(self) -> None:
        """End the program, its session, and every descendant that it is known to have."""
        self._child.end()
        self._selector.close()
        for stream in (self._in, self._out, self._log):
            stream.close()
