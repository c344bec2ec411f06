"""Imports point one way. Those inside functions and those only for type checkers count too."""

import ast
import graphlib
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A package imports only from itself and from those before it.
ORDER = (
    *("runtime", "arithmetic", "kernels", "linalg", "gram", "methods", "exact", "cases"),
    *("files", "strategies", "laws", "searching", "checking", "operations", "auditing", "subjects"),
    *("estimators", "datasets", "plots", "demo", "assertions", "testing", "course"),
    *("cli", "__main__"),
)


# Types that hold each other must name each other, and these modules do so in annotations only.
NAME_THEIR_CALLERS = {
    "kmref.cases.case",
    "kmref.kernels.algebra",
    "kmref.laws.operation",
    "kmref.laws.relations",
    "kmref.laws.sequences",
    "kmref.laws.subject",
}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {name_of(path): path for path in sorted((ROOT / "kmref").rglob("*.py"))}


def imported(path):
    tree = ast.parse(path.read_bytes())
    if name_of(path) in NAME_THEIR_CALLERS:
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            source = ".".join([*above, *filter(None, [node.module])])
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in FILES else source


IMPORTS = {name: set(imported(path)) - {name} for name, path in FILES.items()}


def test_no_module_is_part_of_a_circle():
    own = {name: others & FILES.keys() for name, others in IMPORTS.items()}
    assert len(list(graphlib.TopologicalSorter(own).static_order())) == len(FILES)


def test_each_package_imports_only_those_before_it():
    def rank(module):
        return ORDER.index(module.split(".")[1])

    upwards = [
        f"{name} imports {other}"
        for name, others in IMPORTS.items()
        for other in sorted(others & FILES.keys())
        if other == "kmref" or rank(other) > rank(name)
    ]
    assert upwards == []


def test_every_dependency_is_imported_and_every_import_is_declared():
    def names(requirements):
        return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    optional = names(each for extra in project["optional-dependencies"].values() for each in extra)
    adapters = "kmref.subjects.libraries."  # they import what the library itself brings
    tops = {
        other.partition(".")[0]
        for name, others in IMPORTS.items()
        for other in others
        if not name.startswith(adapters)
    } - {"kmref", *sys.stdlib_module_names}
    known = packages_distributions()
    used = names(known.get(top, [top])[0] for top in tops)
    assert used - optional == names(project["dependencies"])
