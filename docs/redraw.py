"""Redraw docs/figures from the pages' own code, and write the catalogue of laws.

python docs/redraw.py [PAGE ...]
"""

import contextlib
import importlib
import io
import sys
import tempfile
import types
from pathlib import Path
from unittest.mock import patch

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


def image_names(page):
    tokens = MARKDOWN.parse(page.read_text("utf-8"))
    children = (child for token in tokens for child in token.children or ())
    return [Path(child.attrs["src"]).name for child in children if child.type == "image"]


def draws(page):
    return any("plt.show()" in block for block in python_blocks(page))


def execute(page, folder):
    """Run the blocks of one of our pages in order, as one module, in `folder`. Return its names.

    Each `plt.show()` saves the figure there, under the name of the page's next image.
    """
    names = iter(image_names(page))

    def save():
        pyplot.savefig(next(names, "not_on_the_page.png"))
        pyplot.close()

    matplotlib.use("Agg")
    # Dataclasses look their module up by name.
    module = sys.modules["documented"] = types.ModuleType("documented")
    try:
        with contextlib.chdir(folder), matplotlib.rc_context(), patch.object(pyplot, "show", save):
            for block in python_blocks(page):
                exec(compile(block, page, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
        pyplot.close("all")
    return vars(module)


def escaped(text):
    return " ".join(text.split()).translate({ord(mark): "\\" + mark for mark in "|*_<"})


def catalogue():
    """The text of docs/laws.md: its introduction as it stands, and lists made from the laws."""
    heading = "## Laws of the mathematics"
    lines = [(DOCS / "laws.md").read_text("utf-8").partition(f"\n{heading}\n")[0], heading]
    for topic, laws in importlib.import_module("properties").laws().items():
        about = importlib.import_module(f"properties.test_{topic}").__doc__
        link = f"[test_{topic}.py](../properties/test_{topic}.py)"
        lines += ["", f"### {topic}", "", f"{link}: {escaped(about.splitlines()[0])}", ""]
        for name, law in laws.items():
            lines.append(f"- `{name}`" + (f". {escaped(law.__doc__)}" if law.__doc__ else ""))
    lines += ["", "## Laws of the operations", "", "| Law | Statement |", "|---|---|"]
    lines += [f"| `{law.id}` | {escaped(law.statement)} |" for law in all_laws()]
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
        for page in pages or filter(draws, sorted(DOCS.rglob("*.md"))):
            with contextlib.redirect_stdout(io.StringIO()):
                execute(page, folder)
        if not pages:
            demo.picture(demo.run()).savefig(folder / "two_rings.png")
        for figure in sorted(folder.glob("*.png")):
            keep(figure)
    if not pages or DOCS / "laws.md" in pages:
        with replacing(DOCS / "laws.md") as scratch:
            scratch.write_bytes(catalogue().encode())


if __name__ == "__main__":
    sys.path.insert(0, str(DOCS.parent))  # for properties/, which is not installed
    main()
