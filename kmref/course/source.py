"""The real source of a method, a kernel or a law, as a lesson displays it."""

from __future__ import annotations

import ast
import builtins
import inspect
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from kmref.course.catalogue import exercise
from kmref.course.kinds import Expose
from kmref.kernels import Kernel

_ROOT = Path(__file__).resolve().parents[2]
_SECTION = re.compile(r"\s*(Args|Attributes|Returns|Yields|Raises|Examples?):\s*")
_NO_LAWS = (
    "# The laws are in the folder properties/ of kmref's repository, and are not installed.\n"
    "# Run this lesson from inside a clone to see {name}."
)


@dataclass(frozen=True, repr=False)
class Source:
    title: str
    code: str

    def __repr__(self) -> str:
        return f"# {self.title}\n{self.code}\n"

    def _repr_markdown_(self) -> str:
        """Markdown and not HTML, so that the colours are those of the reader's theme."""
        return f"````python\n{self!r}````"


def show(*things: object) -> None:
    """Display the source that runs: highlighted in a notebook, and printed anywhere else.

    Each docstring is cut off before its arguments and examples. Laws are read from the folder
    `properties/` of a clone, beside the package or above the working directory. Without one, a
    note stands in their place.

    Args:
        things: Each is a function, a class or a kernel; the name of a law, which starts with
            "test_"; or the number of an exercise, such as "5.2", for its faulty code.

    Raises:
        ValueError: There is no such law or exercise, or the exercise has no code to read.
        TypeError: The thing has no source in Python.

    Example:
        >>> kmref.course.show(kmref.Linear)  # doctest: +ELLIPSIS
        # kmref/kernels/dot_product.py
        ...
    """
    display = getattr(builtins, "display", print)  # IPython puts it there
    for thing in things:
        display(source_of(thing))


def source_of(thing: object) -> Source:
    if isinstance(thing, str):
        return _law(thing) if thing.startswith("test_") else _planted(thing)
    target = type(thing) if isinstance(thing, Kernel) else thing
    if not callable(target):
        raise TypeError(f"show takes a function, a class, a kernel or a name, not {thing!r:.60}")
    try:
        code, file = inspect.getsource(target), Path(inspect.getfile(inspect.unwrap(target)))
    except (OSError, TypeError):
        raise TypeError(f"{thing!r:.60} has no Python source to show") from None
    inside = file.resolve().is_relative_to(_ROOT)
    title = file.resolve().relative_to(_ROOT).as_posix() if inside else file.name
    return Source(title, _without_sections(textwrap.dedent(code)))


def _planted(number: str) -> Source:
    if not isinstance(task := exercise(number), Expose):
        raise ValueError(f"exercise {number} has no faulty code to read")
    return Source(f"exercise {number}: this code has a fault", source_of(task.faulty).code)


def _law(name: str) -> Source:
    """The files are parsed and not imported, so a law can be read without pytest."""
    folders = [each / "properties" for each in (_ROOT, Path.cwd(), *Path.cwd().parents)]
    folder = next((each for each in folders if (each / "test_ridge.py").is_file()), None)
    if folder is None:
        return Source("properties/", _NO_LAWS.format(name=name))
    for file in sorted(folder.glob("test_*.py")):
        text = file.read_text("utf-8")
        for node in ast.parse(text).body if name in text else ():
            if isinstance(node, ast.FunctionDef) and node.name == name:
                first = min([node.lineno] + [each.lineno for each in node.decorator_list])
                lines = text.split("\n")[first - 1 : node.end_lineno]
                return Source(f"properties/{file.name}", "\n".join(lines))
    raise ValueError(f"there is no law {name} in {folder}")


def _without_sections(code: str) -> str:
    """Each docstring keeps its summary, its formula and its prose."""
    lines = code.rstrip().split("\n")
    docstrings = [
        node.body[0]
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node)
    ]
    for node in sorted(docstrings, key=lambda each: -each.lineno):
        start, end = node.lineno - 1, node.end_lineno or node.lineno
        cut = next((i for i in range(start, end) if _SECTION.fullmatch(lines[i])), None)
        if cut is not None:
            kept, quotes = "\n".join(lines[start:cut]).rstrip(), lines[end - 1].rstrip()[-3:]
            close = "\n" + " " * node.col_offset if "\n" in kept else ""
            lines[start:end] = [kept + close + quotes]
    return "\n".join(lines)
