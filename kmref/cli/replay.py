"""`kmref replay`"""

from pathlib import Path

import click

from kmref.cli.options import (
    TakesSubject,
    Target,
    json_option,
    kernel_at,
    operation_at,
    timeout_option,
)
from kmref.cli.printing import Printout


@click.command("replay", cls=TakesSubject)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("address", metavar="[FILE.py:NAME | MODULE:NAME | -- PROGRAM ...]", required=False)
@click.option("--operation", metavar="FILE.py:NAME", help="The operation, if it is your own.")
@click.option(
    "--kernel",
    "kernels",
    multiple=True,
    metavar="FILE.py:NAME",
    help="The kernel's class, if it is your own. The case has its parameters.",
)
@timeout_option
@json_option
def command(
    file: Path,
    address: str | None,
    program: tuple[str, ...],
    operation: str | None,
    kernels: tuple[str, ...],
    timeout: float | None,
    as_json: bool,
) -> Printout:
    """Judge a subject on one saved case.

    All code is named here, so that opening someone's file never runs any of theirs.
    """
    from kmref.checking.replay import Replay

    target = Target(address, program, timeout)
    for text in kernels:
        if isinstance(kernel_at(text), str):
            raise click.UsageError(f"--kernel takes FILE.py:NAME here, not {text}")
    saved = Replay.load(file, operation_at(operation) if operation else None)
    with target.opened(saved.operation, saved.precision) as function:
        report = saved.run(function, target.name)
    return Printout.of(report, as_json)
