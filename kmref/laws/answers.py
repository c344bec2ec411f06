"""Read what a function under test returned, or say why it gave no answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kmref.runtime.arrays import F64, Mask
from kmref.runtime.foreign import dense


class UsageError(TypeError, ValueError):
    """The function cannot be checked as it was given. This is never a verdict on it."""


@dataclass(eq=False)
class Fault(Exception):
    """The subject gave no answer that needs an allowance. `entry` is an output and an index.

    It is not to blame if it "declined" the case, or if the case was "outside" its declared limits.
    """

    kind: Literal[
        "exception", "memory", "not finite", "shape", "input", "overwrite", "process",
        "declined", "outside",
    ]  # fmt: skip
    message: str
    entry: tuple[str, tuple[int, ...]] | None = None
    case: Any = None  # the one call of a sequence that is to blame
    decided: bool = False  # whether the entry has digits, however singular the case is elsewhere

    def __str__(self) -> str:
        return self.message

    @property
    def timed_out(self) -> bool:
        """Whether a child process hung, which makes every further try dear."""
        return self.kind == "process" and isinstance(self.__cause__, TimeoutError)


def require_finite(name: str, value: F64, decided: Mask | None = None) -> F64:
    """Where only some entries are `decided`, the others may be anything."""
    if (bad := ~np.isfinite(value) & (True if decided is None else decided)).any():
        index = tuple(np.argwhere(bad)[0].tolist())
        message = f"returned {name}{list(index) or ''} = {value[index]}"
        raise Fault("not finite", message, (name, index), decided=decided is not None)
    return value


def wanted_shape(
    axes: str, sizes: Mapping[str, int], shape: tuple[int, ...]
) -> tuple[int | str, ...]:
    """The shape that these axes call for. A free axis may be as long as it is in `shape`."""
    if axes == "*":
        return shape
    free = dict(zip(axes.split(), shape, strict=True)) if len(axes.split()) == len(shape) else {}
    return tuple(sizes.get(axis, free.get(axis, axis)) for axis in axes.split())


def fault_of(error: BaseException) -> Fault:
    message = f"raised {type(error).__name__}: {' '.join(str(error).split()):.200}"
    # torch and JAX report a full GPU as a RuntimeError.
    full = isinstance(error, MemoryError) or "out of memory" in message.lower()
    declined = isinstance(error, NotImplementedError)
    return Fault("memory" if full else "declined" if declined else "exception", message)


def as_float64(value: Any, name: str) -> F64:
    """A float64 copy of real numbers in any container: sparse, lazy or on a GPU too."""
    kind = type(value).__name__
    try:
        array = np.asarray(dense(value))
        if array.dtype.kind == "c" and not array.imag.any():
            array = array.real
        if value is None or array.dtype.kind in "cUS":
            raise TypeError("it must hold real numbers")
        opaque = array.dtype == object and not array.ndim and not hasattr(value, "__float__")
        if opaque and type(value).__module__ != "builtins":  # it may well hold the right numbers
            raise UsageError(f"cannot read a {kind} as {name}; convert it to a NumPy array")
        return array.astype(np.float64)
    except UsageError:
        raise
    except (TypeError, ValueError) as error:
        raise Fault("shape", f"returned a {kind} as {name}: {error}") from None
    except (RuntimeError, MemoryError) as error:  # a GPU reports only when its result is fetched
        raise fault_of(error) from error
