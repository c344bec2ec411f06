"""The navigation is read from the pages, and the lessons are run as notebooks."""

import re
import shutil
from pathlib import Path, PurePosixPath

import jupytext

LINK = re.compile(r"\]\(([^):#]+)\.md\)")
KERNEL = {"name": "python3", "language": "python", "display_name": "Python 3"}


def toctree(pages, caption=None):
    options = ":hidden:\n" + (f":caption: {caption}\n" if caption else "")
    return "\n\n```{toctree}\n" + options + "\n" + "\n".join(dict.fromkeys(pages)) + "\n```\n"


def jobs(readme):
    """Each row of the README's last table is a section of the site."""
    rows = [row.split("|")[1:3] for row in readme.rpartition("|---|---|\n")[2].splitlines()]
    return {row[0].strip(): LINK.findall(row[1]) for row in rows if row}


def neighbours(index, text, pages):
    """The other pages of a folder, in the order in which its README links to them."""
    folder = PurePosixPath(index).parent
    names = {page.name for page in map(PurePosixPath, pages) if page.parent == folder} - {"README"}
    return [name for name in LINK.findall(text) if name in names]


def as_notebook(text):
    """A lesson keeps its stored picture, for GitHub, in a raw cell. The notebook draws its own."""
    notebook = jupytext.reads(text, "md")
    notebook.metadata = {"kernelspec": KERNEL}
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type != "raw"]
    return jupytext.writes(notebook, "md:myst")


def prepare(app, page, source):
    if page == app.config.root_doc:
        source[0] += "".join(toctree(pages, job) for job, pages in jobs(source[0]).items())
    elif page.endswith("/README"):
        source[0] += toctree(neighbours(page, source[0], app.env.found_docs))
    elif page == "docs/speed":
        source[0] += toctree(["/benchmarks/results"])
    elif re.match(r"docs/lessons/\d", page) and app.config.nb_execution_mode != "off":
        source[0] = as_notebook(source[0])


def front_page(app, error):
    if not error:
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", prepare)
    app.connect("build-finished", front_page)
    return {"parallel_read_safe": True}
