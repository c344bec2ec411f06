"""Find the function, the operation or the kernel that FILE.py:NAME or MODULE:NAME names."""

import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from kmref.cases.parsing import parse_kernel
from kmref.kernels import Kernel
from kmref.laws import Operation, operation_named
from kmref.laws.answers import UsageError


def _from_file(path: Path) -> ModuleType:
    """Import a file as Python would run it, with its neighbours importable."""
    for known in map(sys.modules.get, (path.stem, f"_kmref_subject_{path.stem}")):
        file = getattr(known, "__file__", None)
        if known and file and Path(file).resolve() == path.resolve():
            return known  # one file may hold both an operation and its subject
    name = path.stem if path.stem not in sys.modules else f"_kmref_subject_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    sys.path.insert(0, str(path.resolve().parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _module(place: str) -> ModuleType:
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise UsageError(f"no such file: {place}")
    if "" not in sys.path:
        sys.path.append("")
    try:
        return _from_file(Path(place)) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        if is_file and isinstance(error, ImportError) and "relative import" in cause:
            cause += "; name a part of a package as PACKAGE.MODULE:NAME"
        raise UsageError(f"cannot import {place}: {cause}") from error


def _load(address: str) -> object:
    """What is at `address`. Whatever stands in the way is a UsageError."""
    place, _, name = address.rpartition(":")
    if not place or not name:
        raise UsageError(
            f"name a function as FILE.py:NAME or MODULE:NAME, not {address!r}; "
            "a program goes last, after --"
        )
    try:
        return functools.reduce(getattr, name.split("."), _module(place))
    except AttributeError:
        raise UsageError(f"{place} has nothing named {name!r}") from None


def load_operation(address: str) -> Operation[Any]:
    """A built-in operation by its name, or a user's by its address."""
    if ":" not in address:
        return operation_named(address)
    if not isinstance(found := _load(address), Operation):
        raise UsageError(f"{address} is not an operation; its type is {type(found).__name__}")
    return found


def kernel_place(text: str) -> str:
    """The file or the module that the text of a kernel begins with, or ""."""
    found = re.match(r"""([^'"]+?\.py|[\w.]+):""", text)
    return found[1] if found else ""


def load_kernel(text: str) -> str | type[Kernel] | Kernel:
    """A user's class or kernel by its address, or spelt out: "mine.py:Cauchy(2.0) + RBF()".

    Text with no address is left as it is.
    """
    if not (place := kernel_place(text)):
        return text
    if "(" in (rest := text[len(place) + 1 :]):
        return parse_kernel(rest, vars(_module(place)))
    found = _load(text) if rest else None
    if isinstance(found, Kernel) or (isinstance(found, type) and issubclass(found, Kernel)):
        return found
    raise UsageError(f"{text} is not a kernel or a subclass of kmref.Kernel")


def load_function(address: str) -> Callable[..., Any]:
    if not callable(function := _load(address)):
        raise UsageError(f"{address} is not a function; its type is {type(function).__name__}")
    return function
