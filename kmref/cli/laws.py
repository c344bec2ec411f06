"""`kmref laws`"""

import json

import click

from kmref.cli.options import json_option
from kmref.cli.printing import say


@click.command("laws")
@click.argument("prefix", default="")
@json_option
def command(prefix: str, as_json: bool) -> None:
    """List the laws that `kmref check` runs, or those whose id starts with PREFIX."""
    from kmref.laws import all_laws

    laws = sorted((law for law in all_laws() if law.id.startswith(prefix)), key=lambda law: law.id)
    if not laws:
        raise click.UsageError(f"no law has an id that starts with {prefix!r}")
    if as_json:
        say(json.dumps([{"id": law.id, "statement": law.statement} for law in laws]))
        return
    width = max(len(law.id) for law in laws)
    for law in laws:
        say(f"{law.id:<{width}}  {law.statement}")
