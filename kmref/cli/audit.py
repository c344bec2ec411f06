"""`kmref audit`"""

from typing import Any

import click

from kmref.cli.options import code_files, fact_options, json_option, kernel_at
from kmref.cli.printing import Printout, say
from kmref.runtime.files import require_apart

_LABELS = click.Choice(["none", "header", "rows", "both"])


@click.command("audit")
@click.argument("gram")
@click.option("--points", required=True, metavar="FILE", help="The points, one for each row.")
@click.option("--against", metavar="FILE", help="The points of the columns, for a cross matrix.")
@click.option(
    "--kernel",
    required=True,
    help='Such as "2 * RBF(lengthscale=1.3) + Linear()", or "mine.py:Cauchy(2.0)" for your own.',
)
@click.option("--dtype", help="What it was computed in.  [default: the file's; float64 for text]")
@click.option("--internal-dtype", help="A narrower format used inside, or tf32.")
@fact_options("jitter", "accuracy")
@click.option(
    "--sample",
    type=float,
    metavar="SHARE",
    help="Check the edges, the diagonal and this share of the other tiles, such as 0.05.",
)
@click.option("--seed", type=int, default=0, help="Which tiles the sample takes.")
@click.option("--map", "picture", metavar="FILE", help="Draw the errors as .png, .svg or .pdf.")
@click.option("--gram-format", metavar="FORMAT", help="How GRAM was printed: exact, %.6f, %.5g.")
@click.option("--point-format", metavar="FORMAT", help="The same for the points.")
@click.option("--gram-labels", type=_LABELS, help="Which numbers in GRAM are labels.")
@click.option("--point-labels", type=_LABELS, help="The same for the points.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The mark, if a file is ambiguous.")
@click.option("--encoding", help="That of the text files.  [default: UTF-8]")
@json_option
def command(
    gram: str,
    points: str,
    against: str | None,
    kernel: str,
    picture: str | None,
    as_json: bool,
    **facts: Any,
) -> None:
    """Judge a saved Gram matrix on the points that it was made from.

    Files are .npy, .npz, .mat or delimited text. FILE:NAME picks one variable of several.

    \b
    kmref audit K.npy --points X.npy --kernel "RBF(lengthscale=1.3)" --map errors.png
    kmref audit run.mat:K --points run.mat:X --against run.mat:Z --kernel "Matern(nu=2.5)"
    """
    from kmref.auditing.api import audit
    from kmref.files.sources import file_and_variable

    if isinstance(chosen := kernel_at(kernel), type):
        raise click.UsageError(f'the matrix needs its parameters: --kernel "{kernel}(...)"')
    if picture is not None:
        from kmref.auditing.picture import require_picture_path

        inputs = [file_and_variable(name)[0] for name in (gram, points, against) if name]
        require_apart(picture, "--map", [*inputs, *code_files()])
        require_picture_path(picture)
    report = audit(gram, chosen, points, against, **facts)
    if picture is not None:
        try:
            report.draw(picture)
        except OSError as error:  # a failure to save never hides the verdict
            say(f"The map was not saved: {error}", err=True)
    Printout.of(report, as_json).finish()
