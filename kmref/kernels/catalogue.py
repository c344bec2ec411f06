"""The kernel classes that exist. Defining one is all that it takes to be found."""

from collections.abc import Iterator
from typing import TypeVar

from kmref.kernels import Kernel, Linear
from kmref.kernels.formula import made
from kmref.kernels.parameters import Declared, declarations
from kmref.kernels.tracing import is_own

K = TypeVar("K", bound=Kernel)


def _descendants(kind: type[Kernel]) -> Iterator[type[Kernel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def kernel_kinds() -> dict[str, type[Kernel]]:
    """Every kernel class that has been imported, by name. kmref's own names come first."""
    kinds = sorted(_descendants(Kernel), key=is_own)
    return {kind.__name__: kind for kind in kinds if hasattr(kind, "formula")}


def built_in() -> list[type[Kernel]]:
    """kmref's own kernels in order of name, without those that hold a kernel or a matrix."""
    own = [kind for _, kind in sorted(kernel_kinds().items()) if is_own(kind)]
    holds = {"kernel", "table"}
    return [k for k in own if not any(each.kind in holds for each in declarations(k).values())]


def example(kind: type[K], **fields: object) -> K:
    """A kernel of that class, with its defaults for the `fields` that are not given."""
    typical = {k: _typical(k, each) for k, each in declarations(kind).items() if k not in fields}
    return made(kind, typical | fields)


def _typical(name: str, declared: Declared) -> object:
    if declared.default is not None:
        return declared.default
    if declared.usual:
        return declared.usual[0]
    if declared.kind == "setting":
        raise ValueError(f"{name} has no default: declare it as parameter(usual=[...])")
    return Linear() if declared.kind == "kernel" else min(max(1, declared.least), declared.most)
