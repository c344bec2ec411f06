"""A kernel in a notebook: its expression, and then the formula of each class in it."""

import inspect
import re
import textwrap
from html import escape

from kmref.kernels.formula import Formula
from kmref.kernels.tracing import is_own

_SCRIPT = re.compile(r"([_^])(?:\((.*?)\)|(−?\w))")  # as in K_ν, ^−α and ^(j + q)
_TAGS = {"_": "sub", "^": "sup"}
_CELL = '<td style="text-align: left; vertical-align: baseline; padding: 0.2em 1em 0.2em 0">'
_MATHEMATICS = "font: 1.15em/1.5 'STIX Two Text', Cambria, serif; white-space: pre-wrap"


def as_html(kernel: Formula) -> str:
    """Plain HTML in the reader's own colours, with nothing to fetch."""
    kinds = dict.fromkeys(type(part) for part in kernel.parts())
    rows = "".join(
        f"<tr>{_CELL}<code>{escape(kind.__name__)}</code></td>{_CELL}{shown}</td></tr>"
        for kind in kinds
        if (shown := _stated(kind) if is_own(kind.formula) else _source(kind))
    )
    return f"<div><p><code>{escape(repr(kernel))}</code></p><table>{rows}</table></div>"


def _stated(kind: type[Formula]) -> str:
    """The indented block after the summary, in the docstring of the class that wrote the formula.

    A sum or a product has none, since the expression shows it.
    """
    author = next(base for base in kind.__mro__ if "formula" in vars(base))
    _, block, *_ = (inspect.cleandoc(author.__doc__ or "") + "\n\n").split("\n\n")
    if not block.startswith("    "):
        return ""
    text = escape(textwrap.dedent(block)).replace(",  ", ",&emsp;")
    typeset = _SCRIPT.sub(lambda m: f"<{_TAGS[m[1]]}>{m[2] or m[3]}</{_TAGS[m[1]]}>", text)
    return f'<span style="{_MATHEMATICS}">{typeset}</span>'


def _source(kind: type[Formula]) -> str:
    """A user's formula as it was written, if Python still has its text."""
    try:
        code = textwrap.dedent(inspect.getsource(kind.formula))
    except (OSError, TypeError):
        return ""
    code = code.removeprefix("@staticmethod\n").rstrip()
    return f'<pre style="margin: 0">{escape(code)}</pre>'
