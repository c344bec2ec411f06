"""What a method returns: a frozen dataclass, which displays as one short line."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")

_MOST_VALUES = 4
_MOST_CHARACTERS = 200  # of one attribute; a kernel may have a lengthscale for each of many columns


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(*shown: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass whose `repr` has these attributes, less any that is None.

    Show only what is quick to read and cannot raise: a debugger or a notebook calls `repr` unasked.
    """

    def __repr__(self: object) -> str:
        values = ((name, getattr(self, name)) for name in shown)
        parts = (f"{name}={_brief(value)}" for name, value in values if value is not None)
        return f"{type(self).__name__}({', '.join(parts)})"

    def decorate(cls: Any) -> Any:
        cls.__repr__ = __repr__
        return dataclass(frozen=True, eq=False, repr=False)(cls)

    return decorate


def _brief(value: object) -> str:
    """A number to four digits, a short vector in full, and any other array by its shape."""
    if isinstance(value, float):
        return f"{value:.4g}"
    if not isinstance(value, np.ndarray):
        return textwrap.shorten(repr(value), _MOST_CHARACTERS, placeholder=" ...")
    if value.ndim != 1:
        return f"<{'x'.join(map(str, value.shape))} array>"
    if len(value) > _MOST_VALUES:
        return f"<{len(value)} values>"
    return f"[{', '.join(map(_brief, value.tolist()))}]"
