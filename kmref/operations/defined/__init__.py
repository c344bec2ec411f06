"""An operation from its definition alone, which gives the truth and the allowance."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kmref.cases.case import C, Case
from kmref.laws import Difficulty, Law, Operation, Regime, Subject
from kmref.laws.catalogue import NAMES
from kmref.linalg.definitions import Definition
from kmref.operations.defined.cases import regimes_of
from kmref.operations.defined.suspects import suspects
from kmref.operations.defined.truth import Truth
from kmref.operations.shared.reference import entry_difficulty


def define_operation(
    name: str,
    inputs: type[C],
    outputs: Mapping[str, str],
    definition: Definition,
    *,
    equivalents: Sequence[Definition] = (),
    valid: Callable[[C], bool] = lambda case: True,
    rowwise: str = "",
    unordered: str = "",
    linear: Mapping[str, Sequence[str]] | None = None,
) -> Operation[C]:
    """Make a method of your own checkable, from its inputs and its formula.

    kmref draws the cases, runs the definition for the true outputs, and runs it again with each
    step perturbed to learn what error rounding explains. You derive no bound.

    Args:
        name: One word that no built-in operation has.
        inputs: A frozen dataclass of `kmref.laws.Case`, whose fields are the arguments in order.
        outputs: The axes of each output, such as `{"mean": "m"}`, with "" for a single number.
        definition: Takes the inputs in order, and returns the one output or a dict of them. It is
            written in the vocabulary of `kmref.linalg`, and cannot branch on a value. If its last
            parameter is `jitter=0.0`, it gets that fact there as a plain float.
        equivalents: Other sound ways to the same outputs that round differently. The allowance is
            that of the algorithm as written, and the widest one counts.
        valid: Says whether the method is meant for a case. No other case is tried.
        rowwise: Axes, such as "m", along which a row's outputs depend on no other row.
        unordered: Axes, such as "n", whose order changes only the order of the outputs.
        linear: For an input array, the outputs that are linear in it, as in `{"y": ["mean"]}`.
            Each of these last three adds a law that compares several calls.

    Returns:
        An `Operation`, to pass to `check` as `operation=`.

    Raises:
        ValueError: If the name is taken, or an axis, input or output is unknown.
        TypeError: If `inputs` or `outputs` is not declared as above.

    Example:
        >>> from dataclasses import dataclass
        >>> from typing import Annotated
        >>> @dataclass(frozen=True)
        ... class Sample(kmref.laws.Case):
        ...     kernel: kmref.Kernel
        ...     X: Annotated[np.ndarray, kmref.laws.Points("n d")]
        >>> def row_sums(k, X):
        ...     return kmref.linalg.total(k(X))
        >>> DEGREE = kmref.define_operation("degree", Sample, {"degree": "n"}, row_sums)
        >>> facts = {"operation": DEGREE, "dtype": "float32", "max_rows": 8, "seconds": 0}
        >>> print(kmref.check(lambda k, X: (X @ X.T).sum(axis=1), "linear", **facts).verdict)
        right
    """
    if not (isinstance(name, str) and name.isidentifier()) or name in NAMES:
        raise ValueError(f"name must be one word that no built-in operation has, not {name!r}")
    operation = defined(Truth(name, outputs, definition, equivalents), inputs, valid)
    return replace(operation, rowwise=rowwise, unordered=unordered, linear=linear or {})


def defined(
    truth: Truth,
    inputs: type[C],
    valid: Callable[[C], bool],
    regimes: tuple[Sequence[Regime[C]], Sequence[Regime[C]]] | None = None,
) -> Operation[C]:
    """The same for a built-in operation, which may bring its own small and large `regimes`."""
    name, outputs, definition = truth.name, truth.outputs, truth.definition

    def difficulty(subject: Subject, case: C) -> Difficulty:
        if not truth.is_decided(subject, case):
            return Difficulty.SINGULAR
        if not truth.is_decided(subject, case, unstable=True):
            return Difficulty.DELICATE
        return _of_the_kernels(subject, case)

    statement = (definition.__doc__ or "each output is that of the definition").partition("\n")[0]
    small, large = regimes or regimes_of(inputs, valid)
    return Operation(
        name,
        inputs,
        outputs,
        own=truth.in_float64,
        exact=truth.exact,
        truth=Law(f"{name}.value", statement, truth.comparisons, small, large=large, rounds=3),
        suspects=suspects,
        valid=valid,
        difficulty=difficulty,
        facts=["jitter"] * truth.takes_jitter,
    )


def _of_the_kernels(subject: Subject, case: Case) -> Difficulty:
    for kernel in case.kernels.values():
        points = np.vstack(list(case.point_sets.values()))
        if entry_difficulty(kernel, points, points[:1], subject.precision) is Difficulty.DELICATE:
            return Difficulty.DELICATE
    return Difficulty.ORDINARY
