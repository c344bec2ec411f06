"""What the report of a check and that of an audit can both do."""

import html
from abc import ABC, abstractmethod
from typing import Any

from kmref.checking.judging import Verdict, VerdictWord

# Each can be read on a light page and on a dark one.
_COLOURS = {"right": "#2e8b57", "undecided": "#808080", "unstable": "#c47a00", "wrong": "#dc3d3d"}


class Judgement(ABC):
    """What every report can do."""

    verdict: VerdictWord

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The report as plain values, for `json.dump`."""

    def require(self) -> None:
        """Raise AssertionError, with the report as its message, unless the verdict is right."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        """So that `assert report` cannot pass by mistake."""
        return self.verdict is Verdict.RIGHT

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Judgement) and self.to_json() == other.to_json()

    def _repr_html_(self) -> str:
        """For a notebook: the same text, with the verdict in colour."""
        word, rest = html.escape(str(self)).split(" ", 1)
        verdict = f'<b style="color: {_COLOURS[self.verdict]}">{word}</b>'
        return f'<pre style="white-space: pre; overflow-x: auto">{verdict} {rest}</pre>'
