"""`kmref demo`"""

from pathlib import Path

import click

from kmref.cli.printing import say


@click.command("demo")
@click.option(
    "--out",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the picture and its two tables.  [default: the current one]",
)
@click.pass_context
def command(ctx: click.Context, out: Path) -> None:
    """Separate two rings with a kernel, and draw the result.

    It prints one line for each claim that it tests, and exits with 1 if any fails.
    """
    from kmref import demo

    result = demo.run()
    claims = demo.claims(result)
    for claim in claims:
        say(str(claim))
    for path in demo.write(result, out):
        say(f"wrote {path}", err=True)
    ctx.exit(0 if all(claim.holds for claim in claims) else 1)
