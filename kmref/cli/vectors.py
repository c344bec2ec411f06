"""`kmref vectors`"""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import click

from kmref.checking.facts import OF_VECTORS
from kmref.cli.options import code_files, fact_options, kernel_at, operation_at
from kmref.cli.printing import say
from kmref.runtime.files import require_apart


@click.command("vectors")
@click.option(
    "--kernel",
    "kernels",
    multiple=True,
    help="A family, a kernel or FILE.py:NAME. It may be repeated.  [default: every family]",
)
@click.option(
    "--operation",
    default="gram",
    help="Such as gram, gp or attention, or FILE.py:NAME.  [default: gram]",
)
@click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    help="The format to draw cases for. It may be repeated.  [default: all four]",
)
@fact_options(*OF_VECTORS)
@click.option("--rounds", type=int, help="How many cases of each regime.  [default: 4]")
@click.option("--max-numbers", type=int, help="Leave out larger cases.  [default: 3000]")
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: standard output]",
)
@click.option("--schema", "as_schema", is_flag=True, help="Write the JSON Schema instead.")
def command(
    kernels: tuple[str, ...], operation: str, out: Path | None, as_schema: bool, **options: Any
) -> None:
    """Export cases, true values and allowances as JSON.

    \b
    kmref vectors --kernel rbf --dtype float32 --out rbf.json
    An entry is right if |got - true| <= allowed.
    """
    from kmref.checking.vectors import draw_vectors, files

    if as_schema:
        pieces = iter([json.dumps(files.schema(), indent=2), "\n"])
    else:
        given = {name: value for name, value in options.items() if value not in (None, ())}
        vectors = draw_vectors(
            [*map(kernel_at, kernels)], operation=operation_at(operation), **given
        )
        require_apart(out, "--out", code_files())
        if (first := next(vectors, None)) is None:
            raise click.UsageError("no case fits this kernel, --dtype and --max-numbers")
        pieces = files.text(itertools.chain([first], vectors))
    if out is None:
        sys.stdout.writelines(pieces)
    else:
        files.write(pieces, out)
        say(f"wrote {out}" + f" ({out.stat().st_size:,} bytes)" * out.is_file(), err=True)
