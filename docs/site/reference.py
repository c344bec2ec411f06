"""Write the API reference into docs/reference, from the `__all__` of kmref and its subpackages.

Each name of `kmref` has a page, and so has each subpackage.
"""

import importlib
import inspect
import sys
from collections import defaultdict
from pathlib import Path

from sphinx.pycode import ModuleAnalyzer

import kmref
from docs.site.docstrings import restructured
from docs.site.pages import toctree

OPTIONAL = ["kmref.estimators"]  # `kmref.__all__` leaves out what needs another library


def members(module):
    return {name: getattr(module, name) for name in module.__all__ if not name.startswith("_")}


def subpackages(module=kmref):
    for found in members(module).values():
        if inspect.ismodule(found):
            yield found
            yield from subpackages(found)


def is_ours(found):
    is_callable = (
        inspect.isclass(found) or inspect.isroutine(found) or hasattr(found, "__wrapped__")
    )
    return is_callable and found.__module__.startswith("kmref")


def heading(text, mark="="):
    return f"{text}\n{mark * len(text)}\n"


def indented(lines):
    return "".join(f"    {line}\n" for line in lines)


def description(name, found):
    """Of a constant or a type alias: the docstring that follows its assignment, or its own."""
    for module in sorted(key for key in sys.modules if key.startswith("kmref.")):
        is_there = vars(sys.modules[module]).get(name) is found
        if is_there and ("", name) in (texts := ModuleAnalyzer.for_module(module).find_attr_docs()):
            return texts["", name]
    return (inspect.getdoc(found) or "").splitlines() if is_ours(type(found)) else []


def entry(name, found, public):
    if not is_ours(found):
        return f".. py:data:: {name}\n\n{indented(restructured(description(name, found)))}"
    if not inspect.isclass(found):
        return f".. autofunction:: {name}\n"
    if issubclass(found, Exception):
        return f".. autoexception:: {name}\n    :show-inheritance:\n"
    # It shows the members that it has from kmref, but for those that a public base describes.
    parent = next((base for base in found.__mro__[1:] if base in public), object)
    known = [base for base in found.__mro__[1:] if base in parent.__mro__ or not is_ours(base)]
    silent = [key for key in dir(parent) if key in vars(found) and not vars(found)[key].__doc__]
    # scikit-learn writes methods into each subclass.
    silent += [key for key, made in vars(found).items() if "sklearn" in type(made).__module__]
    is_callable = "__call__" in dir(found) and found.__call__.__doc__
    options = [
        ":members:",
        *([":special-members: __call__"] if is_callable else []),
        f":inherited-members: {', '.join(base.__name__ for base in known)}",
        f":exclude-members: {', '.join(silent)}",
    ]
    text = f".. autoclass:: {name}\n{indented(options)}"
    if parent in public:
        text += f"\n    It has the members of :py:class:`~{public[parent]}` too.\n"
    return text


def summary(names):
    return f".. autosummary::\n    :nosignatures:\n\n{indented(names)}"


def overview(names):
    """The names of `kmref` by the package that defines them, the largest first."""
    groups = defaultdict(list)
    for name, found in names.items():
        groups[found.__module__.split(".")[1]].append(name)
    parts = [heading("kmref"), ".. module:: kmref\n"]
    for package, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        group.sort(key=lambda name: (names[name].__module__, inspect.isclass(names[name])))
        parts += [heading(package.capitalize(), "-"), summary(group)]
    return parts


def pages():
    modules = {*subpackages(), *map(importlib.import_module, OPTIONAL)}
    listed = {
        module.__name__: {k: v for k, v in members(module).items() if not inspect.ismodule(v)}
        for module in (*sorted(modules, key=lambda module: module.__name__), kmref)
    }
    public = {
        found: f"{module}.{name}"
        for module, names in listed.items()
        for name, found in names.items()
        if inspect.isclass(found)
    }
    top = listed.pop("kmref")
    yield "kmref", overview(top)
    for name, found in top.items():
        start = [":orphan:\n", heading(f"kmref.{name}"), ".. currentmodule:: kmref\n"]
        yield f"kmref.{name}", [*start, entry(name, found, public), ":doc:`All names <kmref>`\n"]
    for module, names in listed.items():
        start = [heading(module), f".. automodule:: {module}\n"]
        start.append(summary(name for name, found in names.items() if is_ours(found)))
        yield module, [*start, *(entry(name, found, public) for name, found in names.items())]


def write(app):
    folder = Path(app.confdir, "reference")
    folder.mkdir(exist_ok=True)
    texts = {folder / f"{name}.rst": "\n".join(parts) for name, parts in pages()}
    for path in set(folder.glob("*.rst")) - set(texts):
        path.unlink()
    for path, text in texts.items():
        if not path.exists() or path.read_text("utf-8") != text:  # or Sphinx would read it again
            path.write_text(text, "utf-8")


def list_modules(app, page, source):
    if page == "docs/api":
        names = sorted({"kmref", *OPTIONAL, *(module.__name__ for module in subpackages())})
        source[0] += "\n## Modules\n\n```{eval-rst}\n" + summary(names) + "```\n"
        source[0] += toctree(f"reference/{name}" for name in names)


def setup(app):
    app.setup_extension("sphinx.ext.autosummary")
    app.connect("builder-inited", write)
    app.connect("source-read", list_modules)
    return {"parallel_read_safe": True}
