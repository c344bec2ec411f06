"""The fields of a kernel as an estimator's parameters, such as `kernel__season__period`.

scikit-learn would set a field in place. A kernel is frozen, so here it is replaced by a new one.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from kmref.kernels import Kernel
from kmref.kernels.formula import made
from kmref.kernels.wrappers import Named, On

PREFIX = "kernel__"


def fields(kernel: Kernel, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each number and setting, under its path in `kernel.parameters` with "__" for each dot."""
    for name, value in kernel.arguments.items():
        if name in kernel.inner_kernels:
            yield from fields(value, kernel.prefix_of(path, name))
        elif kernel.declarations[name].kind != "table" and not isinstance(kernel, On | Named):
            yield _key(path + name), value


def with_fields(kernel: Kernel, changes: Mapping[str, object]) -> Kernel:
    """A kernel with these fields changed. A name may leave out the start of its path."""
    known = [key for key, _ in fields(kernel)]
    meant = {_in_full(key, known, kernel): value for key, value in changes.items()}
    if len(meant) < len(changes):
        raise ValueError(f"two of {list(changes)} name the same parameter of {kernel}")
    return _changed(kernel, meant, "")


def _key(path: str) -> str:
    return PREFIX + path.replace(".", "__")


def _in_full(key: str, known: list[str], kernel: Kernel) -> str:
    if key in known:
        return key
    fitting = [each for each in known if each.endswith(key.removeprefix("kernel"))]
    if len(fitting) > 1:
        raise ValueError(f"{key!r} could be any of {fitting}; give one in full")
    if not fitting:
        raise ValueError(f"Invalid parameter {key!r}: those of {kernel} are {known}")
    return fitting[0]


def _changed(kernel: Kernel, changes: Mapping[str, object], path: str) -> Kernel:
    """A part that does not change is kept, with all that it has worked out about itself."""
    old = kernel.arguments
    new = {name: changes.get(_key(path + name), value) for name, value in old.items()}
    for name, part in kernel.inner_kernels.items():
        new[name] = _changed(part, changes, kernel.prefix_of(path, name))
    return kernel if all(new[name] is old[name] for name in old) else made(type(kernel), new)
