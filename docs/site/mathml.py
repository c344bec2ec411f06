"""Formulas become MathML at build time, so reading them needs no script and no network."""

import re
from importlib import resources
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging

FONT = "STIXTwoMath-Regular.ttf"


def mathml(node, display):
    markup = convert(node.astext(), display=display)
    # The converter passes on a command that it does not know.
    for command in re.findall(r">(\\[a-zA-Z]+)<", markup):
        logging.getLogger(__name__).warning("cannot typeset %s", command, location=node)
    return markup


def inline(writer, node):
    writer.body.append(mathml(node, "inline"))
    raise nodes.SkipNode


def block(writer, node):
    writer.body.append(f'<div class="equation">{mathml(node, "block")}</div>')
    raise nodes.SkipNode


def copy_font(app):
    """A browser needs a font with a MATH table to stretch a root or a bracket."""
    target = Path(app.outdir, "_static", FONT)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes((resources.files("ziamath.fonts") / FONT).read_bytes())


def setup(app):
    app.add_html_math_renderer("mathml", (inline, None), (block, None))
    app.config.html_math_renderer = "mathml"
    app.connect("builder-inited", copy_font)
    return {"parallel_read_safe": True}
