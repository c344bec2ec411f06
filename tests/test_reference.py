"""Every public name is documented, its examples run, and its signature can be read."""

import doctest
import importlib
import importlib.metadata
import importlib.util
import inspect
import re
from types import ModuleType

import numpy as np
import pytest

import kmref
from kmref.runtime.caching import cached_property

NEEDS = {}  # each subpackage that `kmref.__all__` leaves out, and the library that it needs
MEMBERS = (property, cached_property, classmethod, staticmethod)


def public_names(module=kmref):
    """Each function and class of the package and of its public subpackages, by its dotted name."""
    for name in {*module.__all__, *(NEEDS if module is kmref else ())}:
        if name.startswith("_") or (name in NEEDS and not importlib.util.find_spec(NEEDS[name])):
            continue
        found = importlib.import_module(f"kmref.{name}") if name in NEEDS else getattr(module, name)
        if isinstance(found, ModuleType):
            yield from public_names(found)
        elif callable(found) and (inspect.getmodule(found) or np).__name__.startswith("kmref"):
            yield f"{module.__name__}.{name}", found


def members(found):
    """The public methods and properties that a class has from kmref."""
    ours = [c for c in getattr(found, "__mro__", ()) if c.__module__.startswith("kmref")]
    for name in sorted({name for c in ours for name in vars(c) if not name.startswith("_")}):
        member = inspect.getattr_static(found, name)
        if inspect.isfunction(member) or isinstance(member, MEMBERS):
            yield name, getattr(found, name)


def run_examples(name, text):
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, "kmref": kmref}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with np.printoptions(precision=4, suppress=True):
        return runner.run(examples)


PUBLIC = dict(sorted(public_names()))
each = pytest.mark.parametrize("name", PUBLIC)


@each
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = PUBLIC[name]
    own = run_examples(name, found.__doc__ or "")
    assert not own.failed
    assert own.attempted or (inspect.isclass(found) and issubclass(found, Exception)), "no example"
    for member, value in members(found):
        if member in vars(found):
            assert not run_examples(f"{name}.{member}", value.__doc__ or "").failed


@each
def test_each_argument_and_member_is_described(name):
    found = PUBLIC[name]
    text = found.__doc__ or ""
    assert text and not text.startswith(f"{name.rpartition('.')[2]}("), "no docstring"
    if not inspect.isclass(found):
        words = set(re.findall(r"\w+", text.partition("Example")[0]))
        assert not set(inspect.signature(found).parameters) - words
    assert not [member for member, value in members(found) if not inspect.getdoc(value)]


@each
def test_help_shows_the_types_by_their_names(name):
    for found in (PUBLIC[name], *dict(members(PUBLIC[name])).values()):
        if inspect.isfunction(found) or (inspect.isclass(found) and "__init__" in vars(found)):
            assert not re.search(r"numpy\.|kmref\.\w+\.|typing\.", str(inspect.signature(found)))


def test_a_false_example_is_caught():
    assert run_examples("false", ">>> kmref.Linear()([[2.0]])\narray([[5.]])").failed


def test_the_version_is_that_of_the_distribution():
    assert kmref.__version__ == importlib.metadata.version("kmref")
