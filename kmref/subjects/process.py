"""A program in any language, as a function with an operation's signature."""

import inspect
import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.precision import Precision
from kmref.laws import Operation
from kmref.laws.answers import Fault, UsageError
from kmref.runtime import validation
from kmref.subjects import protocol
from kmref.subjects.pipes import Flood, Program
from kmref.subjects.sessions import ended_with_us

TIMEOUT = 20.0

_GREETING_BYTES = 2**16
_LOG_LINES = 5
_BREAKDOWNS = (TimeoutError, ChildProcessError, Flood, ValueError)


def _printable(text: str | bytes | bytearray, most: int) -> str:
    """One short line, with nothing that a terminal would act on."""
    words = text if isinstance(text, str) else text[: 4 * most + 4].decode(errors="replace")
    words = " ".join(words.split())
    shown = "".join(c if c.isprintable() else "?" for c in words[:most])
    return shown + (" ..." if len(words) > most else "")


class ChildProcess:
    """A context manager whose value calls the program `argv`, which speaks `protocol`.

    `timeout` is the limit in seconds for the greeting and for each answer. A program that breaks
    down is killed with its descendants, and the next call starts it afresh.
    """

    def __init__(
        self,
        argv: Sequence[str | os.PathLike[str]],
        operation: Operation[Any],
        precision: Precision = Precision(),  # noqa: B008 (it is frozen)
        timeout: float = TIMEOUT,
    ) -> None:
        if isinstance(argv, str | os.PathLike) or not argv:
            raise UsageError(f"argv must be a list of a program and its arguments, not {argv!r}")
        if os.name != "posix":
            raise UsageError("checking a program needs Linux, macOS or WSL")
        self.argv = [os.fspath(word) for word in argv]
        self.operation, self.precision = operation, precision
        self.timeout = validation.number(timeout, "timeout")
        self.__name__ = _printable(shlex.join(self.argv), 60)
        self._program: Program | None = None
        self._exits: ExitStack | None = None
        self._calls = 0

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            exits.enter_context(ended_with_us(self._kill))
            try:
                optional = self._start()
            except Fault as fault:
                raise UsageError(f"{self.__name__} {fault}") from None
            self.__signature__ = self._signature(optional)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        exits, self._exits = self._exits, None
        with exits or ExitStack():
            if self._program and kind is None:
                self._program.finish()

    def _signature(self, optional: frozenset[str]) -> inspect.Signature:
        left_out, named = optional & self.operation.defaults.keys(), inspect.Parameter
        return inspect.Signature(
            [
                named(
                    name, named.POSITIONAL_ONLY, default=None if name in left_out else named.empty
                )
                for name in self.operation.arguments
            ]
            + [named(k, named.KEYWORD_ONLY, default=None) for k in self.operation.inputs.keywords()]
        )

    def _start(self) -> frozenset[str]:
        try:
            program = self._program = Program(self.argv)
        except OSError as error:
            raise Fault("process", f"cannot be started: {error.strerror}") from error
        self._calls, line = 0, b""
        try:
            line = program.exchange(b"", self.timeout, _GREETING_BYTES)
            optional = protocol.read_greeting(line)
        except _BREAKDOWNS as error:
            advice = f"it must first print the line {protocol.GREETING} and flush"
            raise self._breakdown(program, error, line, advice) from error
        program.note_descendants()
        return optional

    def _kill(self) -> None:
        if self._program:
            self._program.kill()
            self._program = None

    def __call__(self, *values: Any, **named: Any) -> dict[str, F64]:
        if self._exits is None:
            raise UsageError("a ChildProcess can be called only inside its `with` block")
        given = {each.dtype for each in values if isinstance(each, np.ndarray)}
        if others := [d for d in given if d.kind == "f" and d != self.precision.carrier]:
            raise UsageError(
                f"the program would be told {self.precision.dtype} and given {others[0]}; "
                "pass ChildProcess the precision that the check has as its dtype"
            )
        answer = self._ask(dict(zip(self.operation.arguments, values, strict=False)) | named)
        if answer.unsupported is not None:
            reason = _printable(answer.unsupported, 200)
            raise UsageError(f"{self.__name__} does not support this check: {reason}")
        if answer.declined is not None:
            raise NotImplementedError(_printable(answer.declined, 200))
        if answer.error is not None:
            raise Fault("exception", f"answered with an error: {_printable(answer.error, 200)}")
        return answer.outputs

    def _ask(self, arguments: dict[str, Any]) -> protocol.Answer:
        if self._program is None:
            self._start()
        assert self._program is not None
        self._calls += 1
        program, line = self._program, b""
        request = protocol.request(self._calls, self.operation, self.precision.dtype, arguments)
        most_bytes = protocol.longest_answer(self.operation, arguments)
        try:
            line = program.exchange(request, self.timeout, most_bytes)
            return protocol.read_answer(line, self._calls)
        except _BREAKDOWNS as error:
            advice = "it must answer each request with one line, flush, and log to stderr"
            raise self._breakdown(program, error, line, advice) from error

    def _breakdown(self, program: Program, error: Exception, line: bytes, advice: str) -> Fault:
        """Kill the program, and say what it did. The fault's cause is the kind of breakdown."""
        self._kill()
        if isinstance(error, ValueError):
            lines = [f"printed `{_printable(line, 60)}`, but {error};", advice]
        elif isinstance(error, TimeoutError):
            way_out = "raise --timeout" + (" or set --max-rows" if self._calls else "")
            lines = [f"{error} within {self.timeout:g} s;", f"{advice};"]
            lines.append(f"if it is only slow, {way_out}")
        elif self._calls and str(error) != "exited with code 0":
            lines = [str(error)]
        else:
            lines = [f"{error};", advice]
        if not line and program.unread.strip():
            lines.append(f"unfinished line: {_printable(program.unread, 60)}")
        log = [row for row in program.log_tail.splitlines() if row.strip()][-_LOG_LINES:]
        lines += [f"stderr: {_printable(row, 160)}" for row in log]
        return Fault("process", "\n".join(lines))
