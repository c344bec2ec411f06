"""What a command prints, on a stream of any encoding."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import click

from kmref.runtime.files import replacing
from kmref.runtime.text import SPELL_OUT, printable

if TYPE_CHECKING:
    from kmref.auditing.report import AuditReport
    from kmref.checking.report import Report
    from kmref.subjects.libraries.table import Table


def allow_any_encoding() -> None:
    """Have stdout and stderr spell out what they cannot encode."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL_OUT)


def say(text: str, *, err: bool = False) -> None:
    """Left to itself, click would write UTF-8 to an ASCII stream."""
    if stream := sys.stderr if err else sys.stdout:
        click.echo(text, stream)


class Printout(NamedTuple):
    """A report in plain values, which can leave a worker.

    `case` is where a failing case is to be saved, its JSON, and the command that replays it.
    """

    text: str
    code: int
    as_json: bool
    case: tuple[str, str, str] | None = None

    @classmethod
    def of(
        cls, report: "Report | AuditReport | Table", as_json: bool, save: Path | None = None
    ) -> "Printout":
        values = report.to_json() if as_json or save else {}
        case = (str(save), json.dumps(values) + "\n", values["replay"]) if save else None
        text = json.dumps(values) if as_json else str(report)
        from kmref.checking.judging import Verdict

        return cls(text, Verdict(report.verdict).exit_code, as_json, case)

    def show(self) -> None:
        """Save the case and print the report. A failure to save never hides the verdict."""
        text = self.text
        if self.case:
            path, contents, command = self.case
            try:
                with replacing(path) as scratch:
                    scratch.write_text(contents, encoding="ascii")
            except OSError as error:
                note = f"not saved ({error}); choose another place with --save"
                quoted = json.dumps if self.as_json else printable
                text = text.replace(quoted(command), json.dumps(note) if self.as_json else note)
        if not self.as_json:
            verdict, _, rest = text.partition(" ")
            colour = {0: "green", 1: "red"}.get(self.code, "yellow")
            text = f"{click.style(verdict, colour, bold=True)} {rest}"
        say(text)

    def finish(self) -> NoReturn:
        self.show()
        raise SystemExit(self.code)
