"""A property that is computed once, with no lock.

Before Python 3.12, `functools.cached_property` holds one lock for a whole class while it computes.
A process that forks meanwhile inherits that lock, and waits on it for ever.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached_property(Generic[T]):
    """Two threads may both compute the value. They must arrive at the same one."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self.compute.__name__, self.compute(instance))
        return value
