"""The kernel classes that exist. Defining one is all that it takes to be found."""

from collections.abc import Iterator
from typing import TypeVar

from kmref.kernels import Kernel, Linear
from kmref.kernels.formula import made
from kmref.kernels.kernel import OWN_KINDS
from kmref.kernels.parameters import Declared, declarations
from kmref.kernels.tracing import is_own

K = TypeVar("K", bound=Kernel)


def _descendants(kind: type[Kernel]) -> Iterator[type[Kernel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def every_kind() -> list[type[Kernel]]:
    """Every kernel class that has been imported."""
    return [kind for kind in _descendants(Kernel) if kind.formula is not Kernel.formula]


def kernel_kinds() -> dict[str, type[Kernel]]:
    """Those classes by name. Where a user's has the name of one of kmref's, it is "my.NAME"."""
    return {stored_name(kind): kind for kind in every_kind()}


def stored_name(kind: type[Kernel]) -> str:
    """The name that tells a class from kmref's own, in a file or a message to a program."""
    taken = not is_own(kind) and kind.__name__ in OWN_KINDS
    return "my." * taken + kind.__name__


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
