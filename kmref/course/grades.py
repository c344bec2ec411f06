"""A grade, and what every kind of exercise does to arrive at one."""

from __future__ import annotations

import inspect
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from kmref.checking.report import Report

Answer: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, repr=False)
class Grade:
    """What kmref makes of an answer. It is true only if the answer passed.

    Attributes:
        status: "passed", "try again", or "not yet" for a stub.
        message: Why, in a sentence or two.
        details: The evidence: an input on which the answer failed, or the text of the report.
        report: The report of `kmref.check`, if that was the judge.

    Example:
        >>> kmref.course.Grade("try again", "The sign is wrong.")
        Try again. The sign is wrong.
    """

    status: Literal["passed", "try again", "not yet"]
    message: str
    details: str = ""
    report: Report | None = None

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        return f"{self.status.capitalize()}. {self.message}\n{self.details}".rstrip()

    def _repr_markdown_(self) -> str:
        evidence = f"\n\n````text\n{self.details}\n````" if self.details else ""
        return f"**{self.status.capitalize()}.** {self.message}{evidence}"


NOT_YET = Grade("not yet", "Put your answer in place of `raise NotImplementedError`.")


class Exercise(ABC):
    """A task whose answer is a function. A new kind of exercise defines `judge`.

    Example:
        >>> class Seven(kmref.course.Exercise):
        ...     def judge(self, answer):
        ...         return kmref.course.Grade("passed" if answer() == 7 else "try again", "")
        >>> Seven().grade(lambda: 7)
        Passed.
    """

    def grade(self, answer: Answer) -> Grade:
        """The grade that `judge` gives, or "not yet" if the answer raises NotImplementedError."""
        if not callable(answer):
            raise TypeError(f"the answer must be your function itself, not {answer!r:.60}")
        if _is_stub(answer):
            return NOT_YET
        try:
            return self.judge(answer)
        except NotImplementedError:
            return NOT_YET

    @abstractmethod
    def judge(self, answer: Answer) -> Grade:
        """The grade of an answer that has been written."""


def _is_stub(answer: Answer) -> bool:
    """Whether its whole body is that of a stub, so that a fresh lesson spends no time on it."""

    def stub() -> None:
        raise NotImplementedError

    code, empty = getattr(answer, "__code__", None), stub.__code__
    return code is not None and (code.co_code, code.co_names) == (empty.co_code, empty.co_names)


def explained(error: Exception, answer: Answer) -> str:
    """The error, after the last line that it passed in the answer's own file or cell."""
    file = inspect.getfile(answer) if inspect.isfunction(answer) else None
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == file]
    place = f"at line {frames[-1].lineno}: {frames[-1].line}\n" if frames else ""
    return place + "".join(traceback.format_exception_only(error)).strip()
