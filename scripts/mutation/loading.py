"""Import kmref afresh in a forked child, with one file changed in memory and none on disk."""

import contextlib
import dis
import importlib
import inspect
import os
import pkgutil
import signal
import sys
import time
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType

import numba
import numpy as np
import pytest

from kmref.runtime import compiled


def import_afresh(mutant=None):
    """From here on, kmref and its tests are imported again, so module constants change too."""
    for name in list(sys.modules):
        ours = name.partition(".")[0] in ("kmref", "properties", "tests")
        if ours and not name.startswith("kmref.runtime"):
            del sys.modules[name]
    if mutant:
        file, usual = str(Path(mutant.path).resolve()), SourceFileLoader.get_code
        code = compile(mutant.source(), file, "exec")
        SourceFileLoader.get_code = lambda self, name: (
            code if self.path == file else usual(self, name)
        )


def import_all(folders):
    for package in folders:
        for module in pkgutil.walk_packages([package], package.replace("/", ".") + "."):
            with contextlib.suppress(ModuleNotFoundError):  # an optional library
                importlib.import_module(module.name)


def collect_again(parent, path):
    """The tests of a file by id, on the kmref that is imported now."""
    module = pytest.Module.from_parent(parent, path=path)
    items = {item.nodeid: item for item in module.session.genitems(module)}
    if ledger := sys.modules.get("kmref.checking.ledger"):  # or the checker would shrink a failure
        ledger.Ledger.file = lambda *_: pytest.fail("a law is broken")
    return items


def fingerprint(loop):
    """All that numba reads to compile a loop: its code, its helpers' code and their constants."""

    def read(function):
        steps = [(step.opname, step.argrepr) for step in dis.get_instructions(function)]
        named = [function.__globals__.get(name) for name in function.__code__.co_names]
        return steps, function.__defaults__, [v for v in named if not isinstance(v, FunctionType)]

    return repr([read(function) for function in (loop, *compiled._called_by(loop))])


class Loops:
    """Stands in for kmref's compiler. A changed loop is compiled anew, and is never cached.

    numba's cache goes by the file on disk, so it would hand a mutant the unchanged machine code.
    """

    def __init__(self):
        self.kept, self.uses, self.seconds, self.trusts_disk = {}, [], 0.0, True
        self.readers = defaultdict(set)  # the loops that read each function of each file
        self.usual, self.njit = compiled._compile, numba.njit
        compiled._compile = self.compile
        numba.njit = lambda *given, cache=False, **options: self.njit(
            *given, cache=cache and self.trusts_disk, **options
        )
        numba.njit(lambda x: np.abs(x).sum() + np.empty(2)[0])(np.ones(2))  # numba's own start-up

    def compile(self, loop, kinds, arguments):
        """The time that it takes is not counted against a test."""
        arrays = [np.asarray(argument) for argument in arguments]
        types = [(array.dtype.str, array.ndim) for array in arrays]
        self.uses.append((loop.__module__, loop.__name__, types))
        if (key := fingerprint(loop)) not in self.kept:
            start, timer = time.process_time(), signal.setitimer(signal.ITIMER_PROF, 0)
            self.kept[key] = self.usual(loop, kinds, arguments)
            self.seconds += time.process_time() - start
            signal.setitimer(signal.ITIMER_PROF, *timer)
        return self.kept[key]

    def load(self, uses):
        """Load these loops once, for all children."""
        for module, name, types in uses:
            if (module, name) in self.readers[module.replace(".", "/") + ".py", name]:
                continue
            loop = getattr(importlib.import_module(module), name)
            loop = getattr(loop, "__wrapped__", loop)
            kinds = list(inspect.get_annotations(loop, eval_str=True).values())[: len(types)]
            self.compile(loop, kinds, [np.zeros((1,) * ndim, dtype) for dtype, ndim in types])
            for function in {loop, *compiled._called_by(loop)}:
                path = os.path.relpath(function.__code__.co_filename)
                for part in (function.__name__, ""):
                    self.readers[path, part].add((module, name))
        self.uses.clear()

    def clock(self):
        """This process's processor time, apart from compilation."""
        return time.process_time() - self.seconds
