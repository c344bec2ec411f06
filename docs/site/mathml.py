"""Formulas become MathML at build time, so reading them needs no script and no network."""

import re
from importlib import resources
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging

FONT = "STIXTwoMath-Regular.ttf"

# The converter misses some symbols, and a browser would set others with gaps that TeX lacks.
TIGHT = r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>'
NAME = "(cos|det|diag|exp|inf|log|max|min|sin|sup|tanh|tr)"
MENDS = {
    r">\\(?:[lr]Vert|\|)<": ">&#x02016;<",
    r"<m[io][^>]*>(?:~|&#x0007E;)</m[io]>": "<mo>&#x0223C;</mo>",
    r"<mo(?![^>]*(?:true|minsize))[^>]*>(&#x0(?:007C|2016|002F|2202|2207);)</mo>": TIGHT,
    r"<mi>(&#x027E[89];)</mi>": TIGHT,
    r"<mo>&#x0002A;</mo>": "<mo>&#x02217;</mo>",
    rf"<m[io]>{NAME}</m[io]>(?=<mo[^>]*>&#x00028;)": r'<mo lspace="0.1em" rspace="0">\1</mo>',
    rf"<mi>{NAME}</mi>": r'<mo lspace="0.1em" rspace="0.17em">\1</mo>',
}


def typeset(latex, display):
    markup = convert(latex, display=display)
    for pattern, replacement in MENDS.items():
        markup = re.sub(pattern, replacement, markup)
    if unknown := re.search(r">(\\[^<]+|&)<", markup):  # the converter passes these on
        raise ValueError(f"{unknown[1]} is not known")
    return markup


def mathml(node, display):
    try:
        return typeset(node.astext(), display)
    except Exception as error:  # the converter's own errors have no common class
        logger = logging.getLogger(__name__)
        logger.warning("cannot typeset %s: %r", node.astext(), error, location=node)
        return ""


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
