"""The built-in operations. That named "gram" is `kmref.operations.gram.GRAM`, and so on."""

from __future__ import annotations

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
    """Get a built-in operation, to see how it calls a function or to add a law to it.

    Args:
        name: One of the names in `operations()`. An `Operation` is returned as it is.

    Returns:
        The `Operation`.

    Raises:
        ValueError: If there is none of that name. The message lists those that there are.

    Example:
        >>> ridge = kmref.laws.operation_named("ridge")
        >>> ridge, ridge.outputs
        (<operation ridge(kernel, X, y, Z, ridge)>, {'coef': 'n', 'prediction': 'm'})
    """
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
    """Get every built-in operation.

    Returns:
        A dict from each name that `kmref.check` takes as `operation` to its `Operation`.

    Example:
        >>> kmref.laws.operations()["gram"].arguments
        {'kernel': '', 'X': 'n d', 'Z': 'm d'}
    """
    return {name: operation_named(name) for name in NAMES}


def all_laws() -> tuple[Law[Any], ...]:
    """Get the laws of every built-in operation, as the command `kmref laws` lists them.

    Returns:
        The `Law`s, in the order of their operations.

    Example:
        >>> kmref.laws.all_laws()[0]
        <law gram.value: K[i, j] = k(x_i, z_j)>
    """
    return tuple(law for operation in operations().values() for law in operation.laws)
