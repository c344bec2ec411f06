"""`kmref check`"""

import contextlib
import json
import shlex
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kmref.cli.options import (
    TakesSubject,
    Target,
    code_files,
    fact_options,
    json_option,
    kernel_at,
    operation_at,
    timeout_option,
)
from kmref.cli.printing import Printout, say
from kmref.runtime.files import require_apart

if TYPE_CHECKING:
    from kmref.checking.report import Report


@click.command("check", cls=TakesSubject)
@click.argument("address", metavar="[FILE.py:NAME | MODULE:NAME | -- PROGRAM ...]", required=False)
@click.option(
    "--kernel",
    "kernels",
    multiple=True,
    help='A family such as rbf, a kernel such as "Matern(nu=2.5)", or FILE.py:NAME '
    "for your own class or kernel. It may be repeated.",
)
@click.option(
    "--operation",
    help="What the subject computes: a name, or FILE.py:NAME for your own.  [default: gram]",
)
@fact_options()
@click.option(
    "--library", help="Check a known library instead: sklearn, scipy, gpytorch, tinygp or torch."
)
@click.option("--reports", is_flag=True, help="With --library: each row's whole report too.")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where a failing case goes.  [default: a file in .kmref/]",
)
@timeout_option
@json_option
def command(
    address: str | None,
    program: tuple[str, ...],
    kernels: tuple[str, ...],
    operation: str | None,
    library: str | None,
    reports: bool,
    save: Path | None,
    timeout: float | None,
    as_json: bool,
    **facts: Any,
) -> Printout:
    """Judge an implementation: right, unstable, wrong or undecided.

    \b
    kmref check mine.py:my_rbf --kernel rbf     calls my_rbf(kernel, X, Z)
    kmref check mine.py:fit --kernel rbf --operation gp --dtype float32
    kmref check mine.py:similarity --operation kernel --dims 2
                                                is similarity(X, Z) a kernel at all?
    kmref check --kernel rbf -- ./program
    kmref check --library sklearn               a table; --kernel and --operation narrow it
    """
    if library is not None:
        return _check_library(library, kernels, operation, facts, reports, as_json)
    if reports:
        raise click.UsageError("--reports needs --library")
    from kmref.cases.precision import Precision
    from kmref.checking.plan import make_plan
    from kmref.subjects.loading import kernel_place

    place = save and save.absolute()  # the subject may change the working folder
    target, kind = Target(address, program, timeout), operation_at(operation or "gram")
    chosen = [kernel_at(text) for text in kernels]
    with target.opened(kind, Precision(facts["dtype"], facts["internal_dtype"])) as function:
        require_apart(place, "--save", code_files(program))
        report = make_plan(function, chosen, kind, name=target.name, **facts).run()
    require_apart(place, "--save", code_files())  # and what it loaded only when it was called
    own = ["--operation", operation] if operation and operation != kind.name else []
    own += [word for text in kernels if kernel_place(text) for word in ("--kernel", text)]
    return _printout(report, target, save, as_json, own)


def _check_library(
    name: str,
    kernels: tuple[str, ...],
    operation: str | None,
    facts: dict[str, Any],
    whole: bool,
    as_json: bool,
) -> Printout:
    from kmref.subjects.libraries import library_named
    from kmref.subjects.libraries.table import Table, rows_of

    _refuse_all_but("library", "kernels", "operation", "seed", "seconds", "reports", "as_json")
    library = library_named(name)
    with contextlib.redirect_stdout(sys.stderr):
        rows = rows_of(library, kernels, operation)
        table = Table.of(library, rows, facts["seed"], facts["seconds"] or 0.0)
    if whole and not as_json:
        for row, report in table.results:
            _printout(report, Target(row.address, ()), None, as_json).show()
            say("")
    return Printout.of(replace(table, hint=not whole), as_json)


def _refuse_all_but(*allowed: str) -> None:
    """A library's adapters declare their own facts, so any other option would be ignored."""
    context = click.get_current_context()
    if context.params["address"] or context.params["program"]:
        raise click.UsageError("name one subject: --library, FILE.py:NAME or -- PROGRAM")
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if source is ParameterSource.COMMANDLINE and option.name not in allowed:
            raise click.UsageError(f"{option.opts[0]} does not go with --library")


def _printout(
    report: "Report", target: Target, path: Path | None, as_json: bool, options: Sequence[str] = ()
) -> Printout:
    """The report, and for a failure the place for its case and the command that replays it."""
    if not report.failure:
        return Printout.of(report, as_json)
    digest = zlib.crc32(json.dumps(report.to_json()).encode())
    path = path or Path(".kmref", f"{report.subject.operation.name}-{digest:08x}.json")
    limit = ["--timeout", f"{target.timeout:g}"] if target.timeout else []
    replay = shlex.join(["kmref", "replay", str(path), *options, *limit, *target.words])
    return Printout.of(replace(report, replay=replay), as_json, path)
