"""Redraw docs/figures from the lessons' own code, and write the catalogue of laws.

python docs/redraw.py [PAGE ...]
"""

import contextlib
import itertools
import sys
import tempfile
import types
from pathlib import Path

import click
import matplotlib
from markdown_it import MarkdownIt
from matplotlib import pyplot
from PIL import Image

from kmref import demo
from kmref.laws import all_laws
from kmref.runtime.files import replacing

DOCS = Path(__file__).resolve().parent
LESSONS = sorted(DOCS.glob("lessons/[0-9]*.md"))
MARKDOWN = MarkdownIt("commonmark").enable("table")


def python_blocks(page):
    """Each Python block, moved down to its own lines so that a traceback points into the page."""
    tokens = MARKDOWN.parse(page.read_text("utf-8"))
    fences = [token for token in tokens if token.type == "fence" and token.info == "python"]
    return ["\n" * (fence.map[0] + 1) + fence.content for fence in fences]


def execute(page, folder):
    """Run the blocks of one of our pages in order, as one module, with `folder` as the cwd."""
    matplotlib.use("Agg")
    # Dataclasses look their module up by name.
    module = sys.modules["documented"] = types.ModuleType("documented")
    try:
        with contextlib.chdir(folder), matplotlib.rc_context():
            for block in python_blocks(page):
                exec(compile(block, page, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
        pyplot.close("all")


def catalogue():
    """The text of docs/laws.md."""
    laws = sorted(all_laws(), key=lambda law: law.id.split("."))
    public = len(laws)
    lines = [
        "# Laws",
        "",
        f"`pytest properties` runs these {len(laws)} laws on kmref, and `kmref laws` lists them.",
        f"[`kmref check`](checking.md) also runs the {public} marked ✓ on other people's code.",
        "`python docs/redraw.py` writes this page from the laws themselves.",
    ]
    for topic, group in itertools.groupby(laws, key=lambda law: law.id.split(".")[0]):
        lines += ["", f"## {topic}", "", "| Law | Statement | `kmref check` |", "|---|---|---|"]
        for law in group:
            statement = law.statement.translate({ord(mark): "\\" + mark for mark in "|*_<"})
            lines.append(f"| `{law.id}` | {statement} | ✓ |")
    return "\n".join([*lines, ""])


def keep(figure):
    """Copy a figure into the docs with a palette, which makes it about a third of the size."""
    target = DOCS / "figures" / figure.name
    with Image.open(figure) as image, replacing(target) as scratch:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        small.save(scratch, optimize=True)
    click.echo(f"{target.relative_to(DOCS.parent)}  {target.stat().st_size // 1000} kB")


@click.command(help=__doc__)
@click.argument("pages", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(pages):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for page in pages or LESSONS:
            execute(page, folder)
        if not pages:
            demo.picture(demo.run()).savefig(folder / "two_rings.png")
        for figure in sorted(folder.glob("*.png")):
            keep(figure)
    with replacing(DOCS / "laws.md") as scratch:
        scratch.write_bytes(catalogue().encode())


if __name__ == "__main__":
    main()
