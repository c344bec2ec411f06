"""`kmref laws`"""

import json

import click

from kmref.cli.options import json_option
from kmref.cli.printing import say


@click.command("laws")
@click.argument("prefix", default="")
@json_option
def command(prefix: str, as_json: bool) -> None:
    """List the laws, or those whose id starts with PREFIX.

    A star marks those that `kmref check` runs on other people's code.
    """
    from kmref.laws import all_laws

    laws = sorted((law for law in all_laws() if law.id.startswith(prefix)), key=lambda law: law.id)
    if not laws:
        raise click.UsageError(f"no law has an id that starts with {prefix!r}")
    if as_json:
        rows = [{"id": x.id, "statement": x.statement, "public": x.operation.public} for x in laws]
        say(json.dumps(rows))
        return
    width = max(len(law.id) for law in laws)
    for law in laws:
        say(f"{law.id:<{width}} {'*' if law.operation.public else ' '} {law.statement}")
