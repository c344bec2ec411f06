"""Docstrings are written for `help()`. This spells them in reStructuredText, for Napoleon.

They have `code` in single backticks, formulas in indented blocks and tables between bars. A `*`
or a `|` in their prose is mathematics, and no markup.
"""

import re
import textwrap
from itertools import groupby

SECTION = re.compile(r"(Args|Attributes|Returns|Yields|Raises|Examples?):")
PYTHON = re.compile(r"(def|class|from|import|with|for) .*[:\w]$|@\w")


def prose(text):
    parts = re.split(r"`([^`]+)`", text)
    for i, part in enumerate(parts):
        if i % 2:  # a literal must stand between spaces, and an escaped space prints as nothing
            before = "" if re.search(r"(^|[\s(])$", parts[i - 1]) else "\\ "
            after = "" if re.match(r"$|[\s.,:;)]", parts[i + 1]) else "\\ "
            parts[i] = f"{before}``{part}``{after}"
        else:
            parts[i] = re.sub(r"[*|\\`]|_(?!\w)", r"\\\g<0>", part)
    return "".join(parts)


def depth(line):
    return len(line) - len(line.lstrip())


def display(lines):
    body = textwrap.dedent("\n".join(lines))
    head = ["python"] if PYTHON.match(body.partition("\n")[0]) else ["none", "    :class: formula"]
    return [f".. code-block:: {head[0]}", *head[1:], "", *textwrap.indent(body, "    ").split("\n")]


def table(lines):
    rows = [re.split(r"(?<!\\)\|", line.strip())[1:-1] for line in (lines[0], *lines[2:])]
    cells = [
        f"    {' ' if i else '*'} - {prose(cell.strip().replace(chr(92) + '|', '|'))}"
        for row in rows
        for i, cell in enumerate(row)
    ]
    return [".. list-table::", "    :header-rows: 1", "", *cells]


def restructured(lines):
    """The same docstring, paragraph by paragraph."""
    result, margin = [], 0
    for has_text, group in groupby(lines, lambda line: bool(line.strip())):
        block = list(group)
        if not has_text:
            result.append("")
        elif any(line.lstrip().startswith(">>>") for line in block):
            result += block
        elif depth(block[0]) >= margin + 4:
            result += [" " * margin + line for line in display(block)]
        elif len(block) > 1 and re.fullmatch(r"\|[-:| ]+\|", block[1].strip()):
            result += [" " * margin + line for line in table(block)]
        else:
            margin = 4 if SECTION.fullmatch(block[0]) else depth(block[0])
            result += prose("\n".join(block)).split("\n")
    return result


def convert(app, what, name, found, options, lines):
    lines[:] = restructured(lines)


def setup(app):
    app.setup_extension("sphinx.ext.napoleon")
    app.connect("autodoc-process-docstring", convert, priority=400)  # before Napoleon
    return {"parallel_read_safe": True}
