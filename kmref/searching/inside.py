"""Look inside a Python subject: the branches that it takes, and the numbers in its code.

Only the subject's own files are traced: not kmref, the standard library or an installed package,
unless the subject is part of that package. A tracer that is already there, such as coverage.py's
or a debugger's, still gets every event.
"""

import dis
import functools
import inspect
import itertools
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np

_FINE_EVENTS = 1500  # of a call are single instructions, which shows each part of `a and b`
_PATIENCE = 3  # calls that enter none of the subject's files, before tracing stops
_KMREF = str(Path(__file__).parents[1])
_GENERATED = "<frozen", "<string>", "<eval", "<lambdifygenerated"
_INSTALLED = (_KMREF, *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")))


class Inside:
    """What the calls of `watched` have shown. `steps` collects the branches that they take."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.steps: set[tuple[int, int, int]] = set()
        self.numbers: dict[float, None] = {}
        self._unseen: dict[CodeType, set[int]] = {}
        self._own: dict[str, bool] = {}
        self._home = _home(inspect.unwrap(function))
        self._idle = self._events = 0

    @property
    def watched(self) -> Callable[..., Any]:
        @functools.wraps(self.function, updated=())
        def call(*arguments: Any, **named: Any) -> Any:
            if self._idle >= _PATIENCE and not self._unseen:
                return self.function(*arguments, **named)
            outer, self._idle, self._events = sys.gettrace(), self._idle + 1, 0
            sys._getframe().f_trace_opcodes = outer is None  # Python 3.12 needs to be told early
            sys.settrace(self._tracer(outer))
            try:
                return self.function(*arguments, **named)
            finally:
                sys.settrace(outer)

        return call

    @property
    def unreached(self) -> dict[str, list[int]]:
        """The lines of each file that never ran, in the functions that were entered."""
        lines: dict[str, set[int]] = {}
        for code, unseen in self._unseen.items():
            lines.setdefault(code.co_filename, set()).update(unseen)
        return {file: sorted(found) for file, found in lines.items() if found}

    def _is_own(self, file: str) -> bool:
        if file not in self._own:
            installed = file.startswith((*_INSTALLED, *_GENERATED)) or "site-packages" in file
            self._own[file] = not installed or bool(self._home and file.startswith(self._home))
        return self._own[file]

    def _tracer(self, outer: Any) -> Any:
        def on_call(frame: FrameType, event: str, arg: object) -> Any:
            theirs = outer and outer(frame, event, arg)
            if outer:
                sys.settrace(on_call)  # coverage.py puts itself back
            code = frame.f_code
            if not self._is_own(code.co_filename) or code.co_name == "<module>":
                return theirs
            if code not in self._unseen:
                self._unseen[code] = _lines(code)
                self.numbers |= dict.fromkeys(_numbers(frame))
            fine = self._events < _FINE_EVENTS
            frame.f_trace = self._follower(code, theirs) if fine or self._unseen[code] else theirs
            frame.f_trace_opcodes = fine  # Python 3.13 heeds this only once f_trace is set
            return frame.f_trace

        return on_call

    def _follower(self, code: CodeType, theirs: Any) -> Any:
        unseen, key, last = self._unseen[code], id(code), -1

        def on_event(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal last
            if event == "opcode":
                self.steps.add((key, last, last := frame.f_lasti))
                self._events += 1
                frame.f_trace_opcodes = self._events < _FINE_EVENTS
                return on_event
            if frame.f_lineno in unseen:
                unseen.remove(frame.f_lineno)
                self.steps.add((key, -1, -frame.f_lineno))
            if theirs:
                theirs(frame, event, arg)
            return on_event if theirs or unseen or frame.f_trace_opcodes else None

        return on_event


def _home(function: object) -> str:
    """The folder of the package in which the subject is defined, or else its file."""
    package = sys.modules.get(str(getattr(function, "__module__", "")).partition(".")[0])
    folder = next(iter(getattr(package, "__path__", ())), None)
    file = getattr(getattr(function, "__code__", None), "co_filename", "")
    return "" if folder == _KMREF else f"{folder}{os.sep}" if folder else file


def _lines(code: CodeType) -> set[int]:
    """The lines that a call may run. Those that only raise an error are for bad input."""
    lines, raising = set(), {code.co_firstlineno}
    for step in dis.get_instructions(code):
        first, last = step.positions[:2] if step.positions else (None, None)
        if first and step.opname == "RAISE_VARARGS":
            raising.update(range(first, (last or first) + 1))
        elif first:
            lines.add(first)
    return lines - raising


def _numbers(frame: FrameType) -> Iterator[float]:
    """Constants, and the numbers in the globals, defaults and attributes that the code names."""
    code = frame.f_code
    words = [*code.co_names, *(each for each in code.co_consts if isinstance(each, str))]
    named = [*frame.f_locals.values(), *map(frame.f_globals.get, code.co_names)]
    members = (_member(owner, word) for owner in named for word in words)
    for value in _flat(itertools.chain(code.co_consts, named, members)):
        if isinstance(value, type) and issubclass(value, np.integer) and value is not np.integer:
            yield float(np.iinfo(value).max)  # an index of that type wraps round there
        elif isinstance(value, int | float | np.integer | np.floating):
            yield float(value) if -1e300 < value < 1e300 else 0.0


def _member(owner: object, name: str) -> object:
    """An item or an attribute, without running any of the subject's code."""
    if type(owner) is dict or isinstance(owner, ModuleType):
        return (owner if isinstance(owner, dict) else vars(owner)).get(name)
    if type(owner) is not type and type(owner).__module__.startswith(("kmref.", "numpy")):
        return None
    return inspect.getattr_static(owner, name, None)


def _flat(values: Iterable[Any]) -> Iterator[object]:
    for value in values:
        is_short = type(value) in (tuple, list, frozenset) and len(value) <= 16
        yield from value if is_short else [value]
