"""Every law and operation, gathered from the modules of this package."""

import functools
import importlib
import pkgutil
from pathlib import Path

from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.sequences import sequence_law


@functools.cache
def all_laws() -> tuple[Law, ...]:
    modules = pkgutil.walk_packages(
        [str(Path(__file__).parents[1] / "operations")], "kmref.operations."
    )
    laws: list[Law] = []
    for module in modules:
        laws += getattr(importlib.import_module(module.name), "LAWS", ())
    first: dict[Operation, Law] = {}
    for law in laws:
        if law.operation.public and law.operation.has_truth:
            first.setdefault(law.operation, law)
    return (*laws, *map(sequence_law, first.values()))


def laws_of(operation: Operation) -> list[Law]:
    """The laws of one operation, starting with the one that compares it with the truth."""
    return [law for law in all_laws() if law.operation is operation]


def operations() -> dict[str, Operation]:
    """The operations that `kmref.check` offers."""
    return {law.operation.name: law.operation for law in all_laws() if law.operation.public}


def operation_named(name: str) -> Operation:
    known = operations()
    if name not in known:
        raise ValueError(f"unknown operation {name!r}; choose from {', '.join(sorted(known))}")
    return known[name]
