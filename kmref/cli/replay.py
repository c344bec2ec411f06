"""`kmref replay`"""

from pathlib import Path

import click

from kmref.cli.options import TakesSubject, Target, json_option, timeout_option
from kmref.cli.printing import Printout


@click.command("replay", cls=TakesSubject)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("address", metavar="[FILE.py:NAME | MODULE:NAME | -- PROGRAM ...]", required=False)
@timeout_option
@json_option
def command(
    file: Path, address: str | None, program: tuple[str, ...], timeout: float | None, as_json: bool
) -> Printout:
    """Judge a subject on one saved case.

    The subject is always named here, so that opening someone's file never runs their code.
    """
    from kmref.checking.replay import Replay

    saved, target = Replay.load(file), Target(address, program, timeout)
    with target.opened(saved.law.operation, saved.precision) as function:
        report = saved.run(function, target.name)
    return Printout.of(report, as_json)
