"""The built-in operations. That named "gram" is `kmref.operations.gram.GRAM`, and so on."""

import importlib
from typing import Any, Literal, TypeAlias, get_args

from kmref.laws.operation import Operation
from kmref.laws.statement import Law

OperationName: TypeAlias = Literal[
    "gram",
    "diag",
    "kernel",
    "center",
    "pca",
    "ridge",
    "gp",
    "sparse_gp",
    "fitc",
    "gp_classifier",
    "gradient",
    "input_derivatives",
    "likelihood_gradient",
    "svm",
    "svr",
    "one_class",
    "perceptron",
    "matvec",
    "nystrom",
    "fourier",
    "attention",
    "attention_backward",
    "linear_attention",
    "gp_samples",
    "mmd",
    "hsic",
]
NAMES: tuple[str, ...] = get_args(OperationName)


def operation_named(name: str | Operation[Any]) -> Operation[Any]:
    """The built-in operation of that name. An operation stands for itself."""
    if isinstance(name, Operation):
        return name
    if name not in NAMES:
        raise ValueError(f"unknown operation {name!r:.60}; choose from {', '.join(NAMES)}")
    found: Operation[Any] = getattr(
        importlib.import_module(f"kmref.operations.{name}"), name.upper()
    )
    return found


def is_built_in(operation: Operation[Any]) -> bool:
    return operation.name in NAMES and operation is operation_named(operation.name)


def operations() -> dict[str, Operation[Any]]:
    return {name: operation_named(name) for name in NAMES}


def all_laws() -> tuple[Law[Any], ...]:
    return tuple(law for operation in operations().values() for law in operation.laws)
