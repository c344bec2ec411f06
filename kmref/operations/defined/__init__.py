"""An operation from its definition alone, which gives the truth and the allowance."""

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
    """An operation for `kmref.check`, whose cases are drawn from its declared `inputs`.

    `inputs` is a frozen dataclass of `kmref.laws.Case`, and `outputs` has the axes of each output.
    `definition` takes the inputs in order and is written in the vocabulary of `kmref.linalg`.
    The allowance is that of the algorithm as written, so list as `equivalents` any other sound way
    to the same outputs that rounds differently. Only cases that are `valid` are tried.
    A definition whose last parameter is `jitter=0.0` gets that fact there, as a plain float.
    `rowwise`, `unordered` and `linear` add laws between calls, as `Operation` describes.
    """
    if not (isinstance(name, str) and name.isidentifier()) or name in NAMES:
        raise ValueError(f"name must be one word that no built-in operation has, not {name!r}")
    operation = defined(Truth(name, outputs, definition, equivalents), inputs, valid)
    return replace(operation, rowwise=rowwise, unordered=unordered, linear=linear or {})


def defined(
    truth: Truth,
    inputs: type[C],
    valid: Callable[[C], bool] = lambda case: True,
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
