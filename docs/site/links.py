"""A link to a source file opens a highlighted copy, and a public name links to its entry."""

import inspect
import re
import sys
from functools import reduce
from html import escape
from pathlib import Path

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

ROOT = Path(__file__).resolve().parents[2]
SCHEME = "source:"
# Here a bare `RBF` may be another library's.
OTHER_LIBRARIES = {"docs/conventions", "docs/findings", "benchmarks/results"}
LINKS = ("download_reference", "pending_xref")
LINKED = set()


def definition(domain, info):
    """Where a documented object is defined, for its [source] link."""
    try:
        found = reduce(getattr, info["fullname"].split("."), sys.modules[info["module"]])
        found = inspect.unwrap(getattr(found, "fget", getattr(found, "compute", found)))
        path = Path(inspect.getsourcefile(found)).resolve().relative_to(ROOT)
        return f"{SCHEME}{path.as_posix()}#L-{inspect.getsourcelines(found)[1]}"
    except (AttributeError, OSError, TypeError, ValueError):  # a field, a constant, or not ours
        return None


def mark_files(app, tree):
    """MyST would offer a file as a download, and find no target for a folder."""
    for link in list(tree.findall(lambda node: getattr(node, "tagname", "") in LINKS)):
        path = app.env.relfn2path(link["reftarget"] or "#")[0]
        is_file = isinstance(link, addnodes.download_reference)
        if not is_file and not (link["reftype"] == "myst" and (ROOT / path).is_dir()):
            continue
        app.env.note_dependency(ROOT / path)
        words = [child for wrapper in link.children for child in wrapper.children]
        link.replace_self(nodes.reference("", "", *words, refuri=SCHEME + path))


def link_files(app, tree, page):
    for link in tree.findall(nodes.reference):
        if link.get("refuri", "").startswith(SCHEME):
            path, mark, line = link["refuri"].removeprefix(SCHEME).partition("#")
            LINKED.add(path)
            link["refuri"] = app.builder.get_relative_uri(page, f"source/{path}") + mark + line
            link["internal"] = True


def link_names(app, tree, page):
    entries = app.env.domains["py"].objects
    for code in list(tree.findall(nodes.literal)):
        call = re.fullmatch(r"([\w.]+)(\(.*\))?", code.astext())
        if not call or not isinstance(code.parent, nodes.paragraph):
            continue
        name = call[1]
        # A plain word such as `center` may be an operation or an argument.
        is_distinct = call[2] or not (name.isalpha() and name.islower())
        if not name.startswith("kmref.") and is_distinct and page not in OTHER_LIBRARIES:
            name = f"kmref.{name}"
        if name != "kmref" and (entry := entries.get(name)):
            link = make_refnode(app.builder, page, entry.docname, entry.node_id, code.deepcopy())
            code.replace_self(link)


def source_page(path):
    if (ROOT / path).is_dir():
        files = sorted(file for file in (ROOT / path).iterdir() if file.is_file())
        items = (f'<li><a href="{f.parent.name}/{f.name}.html">{f.name}</a></li>' for f in files)
        body = f"<ul>{''.join(items)}</ul>"
        for file in files:
            yield from source_page(f"{path}/{file.name}")
    else:
        lexer = (find_lexer_class_for_filename(path) or TextLexer)(stripnl=False)
        layout = HtmlFormatter(linenos="inline", linespans="L")
        body = highlight((ROOT / path).read_text("utf-8"), lexer, layout)
    body = f'<h1>{escape(path)}</h1><div class="source">{body}</div>'
    yield f"source/{path}", {"title": escape(path), "body": body}, "page.html"


def source_pages(app):
    return (page for path in sorted(LINKED) for page in source_page(path))


def setup(app):
    app.setup_extension("sphinx.ext.linkcode")
    app.config.linkcode_resolve = definition
    app.connect("doctree-read", mark_files, priority=400)  # before downloads are collected
    app.connect("doctree-resolved", link_files)
    app.connect("doctree-resolved", link_names)
    app.connect("html-collect-pages", source_pages)
    return {"parallel_read_safe": True}
