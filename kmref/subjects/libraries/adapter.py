"""One thing that a library computes, and the kernels that it can compute it with."""

import functools
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from kmref import kernels
from kmref.cases.families import family_name
from kmref.kernels import Kernel
from kmref.kernels.tracing import is_own
from kmref.laws.answers import UsageError

P = ParamSpec("P")
T = TypeVar("T")

# What a name or an argument raises if this version of the library spells it another way.
_MISFITS = AttributeError, ImportError, NameError, TypeError

HALF_INTEGER_MATERNS = ("matern12", "matern32", "matern52")

# The row for a library's sums, products, scalings and constants.
COMBINATION = 2.0 * kernels.RBF(1.3) * kernels.Linear() + kernels.Constant(0.5)

_ALGEBRA = kernels.Sum, kernels.Product, kernels.Scaled, kernels.Constant


def family_of(kernel: Kernel) -> str | None:
    """The narrowest family that holds a kernel."""
    if type(kernel) is kernels.Matern:
        return next((k for k, v in kernel.families.items() if v["nu"] == kernel.nu), "matern")
    return family_name(type(kernel)) if is_own(type(kernel)) else None


def combined(k: Kernel, convert: Callable[[Kernel], Any], library: str) -> Any:
    """A scaling, sum or product, for a library that spells these with operators."""
    match k:
        case kernels.Scaled():
            return k.scale * convert(k.kernel)
        case kernels.Sum():
            return convert(k.left) + convert(k.right)
        case kernels.Product():
            return convert(k.left) * convert(k.right)
    raise UsageError(f"{library} has no {k}")


def guarded(function: Callable[P, T]) -> Callable[P, T]:
    """Make an error of kmref's own adapter a refusal. It is never a verdict on the library."""

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return function(*arguments, **named)
        except (UsageError, MemoryError):
            raise
        except Exception as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            ours = frame.f_globals.get("__name__", "").startswith("kmref.")
            # scikit-learn's error for an option that it does not know is a TypeError too.
            if not ours and not isinstance(error, _MISFITS):
                raise
            library = function.__module__.rpartition(".")[2]
            library = library.removesuffix("_kernels").replace("_", "-")
            raise UsageError(
                f"kmref's adapter {function.__name__} does not fit the installed {library} "
                f"({type(error).__name__}: {error!s:.200}). This is no verdict on {library}; "
                "docs/findings.md names versions that fit"
            ) from error

    return call


@dataclass(frozen=True)
class Adapter:
    """`name` is the library's own, and `function` calls it; `kmref replay` can name that.

    It takes the `families` alone, and the `parts` in sums and products. The whole table has a row
    for each of `shown`, or else for each family: a method is shown with one kernel, since the
    kernels have rows of their own. The other fields are the facts of `kmref.check`.
    """

    name: str
    operation: str
    function: Callable[..., Any]
    families: Sequence[str] = ()
    parts: Sequence[str] = ()
    shown: Sequence[str | Kernel] | None = None
    dtype: str = "float64"
    internal_dtype: str | None = None
    per_column: bool = False
    dims: int | None = None
    max_rows: int | None = None
    integers: bool = False
    weights: bool = False
    declared: Mapping[str, Any] = field(default_factory=dict)  # any other facts

    @property
    def facts(self) -> dict[str, Any]:
        names = "dtype", "internal_dtype", "per_column", "dims", "max_rows", "integers", "weights"
        return {name: getattr(self, name) for name in names} | dict(self.declared)

    def takes(self, kernel: str | Kernel) -> bool:
        if isinstance(kernel, str):
            return kernel in self.families
        if kernel in (self.shown or ()):
            return True
        if self.operation == "kernel" or bool(kernel.column_counts) != self.per_column:
            return False
        if not isinstance(kernel, _ALGEBRA):
            return family_of(kernel) in self.families
        leaves = [part for part in kernel.parts() if not isinstance(part, _ALGEBRA)]
        return bool(self.parts) and all(family_of(leaf) in self.parts for leaf in leaves)
