"""For each law, a fault that it must catch.

The faults for `properties/test_ridge.py` are `FAULTS` in `ridge.py` here, by the name of each law.
A fault is planted on a public name, so it outlives any change to the code behind that name.
"""

import pkgutil
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Fault(NamedTuple):
    """`name`, such as "kmref.fit_ridge", becomes `stand_in(the real function, *its arguments)`."""

    name: str
    stand_in: Callable

    def plant(self, monkeypatch):
        real = pkgutil.resolve_name(self.name)
        monkeypatch.setattr(self.name, lambda *args, **named: self.stand_in(real, *args, **named))


class Changed:
    """An object with some attributes, or the results of some methods, changed."""

    def __init__(self, original, **changes):
        self._original, self._changes = original, changes

    def __getattr__(self, name):
        found, change = getattr(self._original, name), self._changes.get(name)
        if change is None:
            return found
        if callable(found):
            return lambda *args, **named: change(found(*args, **named))
        return change(found)

    def __call__(self, *args):
        return self.__getattr__("__call__")(*args)

    def __bool__(self):
        return bool(self._original)


def altered(name, change=None, **parts):
    """The result of `name` goes through `change`, or each of its named `parts` through its own."""
    change = change or (lambda result: Changed(result, **parts))
    return Fault(name, lambda real, *args, **named: change(real(*args, **named)))


def misread(name, **changes):
    """`name` changes these keyword arguments before it uses them."""

    def stand_in(real, *args, **named):
        return real(*args, **named | {key: f(named[key]) for key, f in changes.items()})

    return Fault(name, stand_in)


def off_by(share):
    return lambda value: value * (1 + share)


def thin_diagonal(share):
    return lambda K: K - share * np.diag(np.diag(K))
