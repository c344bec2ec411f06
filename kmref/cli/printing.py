"""What a command prints, on a stream of any encoding."""

import codecs
import io
import json
import sys
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import click

from kmref.runtime.files import replacing

if TYPE_CHECKING:
    from kmref.auditing.report import AuditReport
    from kmref.checking.report import Report
    from kmref.subjects.libraries.table import Table

_SPELLINGS = {
    "−": "-",
    "–": "-",
    "×": "x",
    "·": "*",
    "±": "+-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "≠": "!=",
    "‖": "||",
    "√": "sqrt ",
    "∂": "d",
    "∇": "grad ",
    "∞": "inf",
    "′": "'",
    "⟨": "<",
    "⟩": ">",
    "↦": "->",
    "→": "->",
    "⁄": "/",
    "Σ": "sum ",
    "λ": "lambda",
}
_MARKS = {"<super>": "^", "<sub>": "_"}


def _plain(character: str) -> str:
    """Such as <= for ≤, gamma for γ and ^T for ᵀ."""
    if character.isascii() or character in _SPELLINGS:
        return _SPELLINGS.get(character, character)
    if (name := unicodedata.name(character, "")).startswith("GREEK"):
        letter = name.split()[-1]
        return letter.title() if character.isupper() else letter.lower()
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        mark = _MARKS.get(unicodedata.decomposition(character).partition(" ")[0], "")
        return mark + "".join(map(_plain, parts))
    return "" if unicodedata.combining(character) else ascii(character)[1:-1]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_plain, error.object[error.start : error.end])), error.end


def allow_any_encoding() -> None:
    """Have stdout and stderr spell out what they cannot encode, as a Windows pipe cannot ≤."""
    codecs.register_error("kmref", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="kmref")


def say(text: str, *, err: bool = False) -> None:
    """Left to itself, click would write UTF-8 to an ASCII stream."""
    click.echo(text, sys.stderr if err else sys.stdout)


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
        return cls(text, report.verdict.exit_code, as_json, case)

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
                quoted = json.dumps if self.as_json else str
                text = text.replace(quoted(command), quoted(note))
        if not self.as_json:
            verdict, _, rest = text.partition(" ")
            colour = {0: "green", 1: "red"}.get(self.code, "yellow")
            text = f"{click.style(verdict, colour, bold=True)} {rest}"
        say(text)

    def finish(self) -> NoReturn:
        self.show()
        raise SystemExit(self.code)
