"""Docstrings are written for `help()`. This spells them in reStructuredText, for Napoleon.

They have `code` in single backticks, formulas in indented blocks and tables between bars. A `*`
or a `|` in their prose is mathematics, and no markup.
"""

import inspect
import re
import textwrap
from itertools import groupby

from sphinx.util.inspect import stringify_signature

SECTION = re.compile(r"(Args|Keyword Args|Attributes|Returns|Yields|Raises|Examples?):")
PYTHON = re.compile(r"(def|class|from|import) \w+[ (:.]|@\w")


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
    head = ["python"] if PYTHON.match(body) else ["none", "    :class: formula"]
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
    """Napoleon would take what precedes a colon for a type, so give it an empty one."""
    text = "\n".join(restructured(lines))
    text = re.sub(r"^((?:Returns|Yields):\n +)", r"\1: ", text, flags=re.MULTILINE)
    has_type = text.strip() and what in ("attribute", "data", "property")
    lines[:] = (": " + text if has_type else text).split("\n")


def is_result(cls):
    """A class with attributes and no arguments, which not even its own example constructs."""
    text = cls.__doc__ or ""
    return "Attributes:" in text and not re.search(
        rf"Args:|(>>>|\.\.\.) .*\b{cls.__name__}\(", text
    )


def as_written(app, what, name, found, options, *resolved):
    """The signature with the source's names for types, such as F64, which Sphinx would expand."""
    if what == "class" and is_result(found):
        return "", None
    if what not in ("class", "function", "method"):
        return None
    signature = inspect.signature(found)
    shown = [each for each in signature.parameters.values() if each.name not in ("self", "cls")]
    written = stringify_signature(signature.replace(parameters=shown), unqualified_typehints=True)
    arguments, _, result = written.rpartition(") -> ")
    return (f"{arguments})", None if what == "class" else result) if arguments else (written, None)


def setup(app):
    app.setup_extension("sphinx.ext.napoleon")
    app.connect("autodoc-process-docstring", convert, priority=400)  # before Napoleon
    app.connect("autodoc-process-signature", as_written)
    return {"parallel_read_safe": True}
