"""What the commands share: naming a subject, and printing a report."""

import contextlib
import json
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from kmref.auditing.api import AuditReport
    from kmref.cases.precision import Precision
    from kmref.checking.report import Report
    from kmref.laws import Operation
    from kmref.subjects.libraries.table import Table

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="How long a program may take over one case.",
)


class TakesProgram(click.Command):
    """A command that keeps the words after `--` as `program`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["program"] = tuple(args[cut + 1 :])
        return rest


@dataclass(frozen=True)
class Target:
    """A Python function by its address, or a program by its command line."""

    address: str | None
    program: tuple[str, ...]
    timeout: float | None = None

    def __post_init__(self) -> None:
        if bool(self.address) == bool(self.program):
            raise click.UsageError("name one subject: FILE.py:NAME, MODULE:NAME or -- PROGRAM")
        if self.address and self.timeout:
            raise click.UsageError("--timeout limits a program after --, not a Python function")

    @property
    def name(self) -> str:
        return self.address.rpartition(":")[2] if self.address else shlex.join(self.program)

    @property
    def words(self) -> list[str]:
        return [self.address] if self.address else ["--", *self.program]

    @contextlib.contextmanager
    def opened(
        self, operation: "Operation", precision: "Precision"
    ) -> Iterator[Callable[..., Any]]:
        """The subject as a function. What it prints goes to stderr, clear of the report."""
        with contextlib.redirect_stdout(sys.stderr):
            if self.address:
                from kmref.subjects.loading import load_function

                yield load_function(self.address)
                return
            from kmref.subjects.process import ChildProcess

            limit = {} if self.timeout is None else {"timeout": self.timeout}
            with ChildProcess(self.program, operation, precision, **limit) as child:
                yield child


def finish(report: "Report | AuditReport | Table", as_json: bool) -> None:
    """Print the report and exit with the code of its verdict."""
    if as_json:
        click.echo(json.dumps(report.to_json()))
    else:
        verdict, _, rest = str(report).partition(" ")
        colour = {0: "green", 1: "red"}.get(report.verdict.exit_code, "yellow")
        click.echo(f"{click.style(verdict, colour, bold=True)} {rest}")
    raise SystemExit(report.verdict.exit_code)
