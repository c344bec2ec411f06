"""Run one definition in each arithmetic: for its values, for its truth, and for its allowance.

A definition is a function in the vocabulary that returns an array, or a dict of arrays. It gets
each kernel as a `Gram`, each array and float in the arithmetic, and anything else as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.arithmetic.nudged import LOST, Nudges
from kmref.arithmetic.rounding import Rounding
from kmref.kernels.formula import Formula
from kmref.linalg.balls import BallGram
from kmref.linalg.float64 import Float64Gram
from kmref.linalg.matrices import Gram, M, computed
from kmref.linalg.nudged import NudgedGram, nudged_input
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.threads import on_this_thread

Definition = Callable[..., Any]

_RANDOM_RUNS = 8
_MARGIN = 4
_MAGNIFIED = 16  # float64's nudges, so that they stand above the rounding of the run itself


def _run(
    definition: Definition,
    arguments: Sequence[object],
    gram: Callable[[Formula], Gram[M]],
    array: Callable[[Any], M],
) -> dict[str, M]:
    def converted(value: object) -> object:
        if isinstance(value, Formula):
            return gram(value)
        return array(value) if isinstance(value, np.ndarray | float) else value

    with np.errstate(all="ignore"):
        result = definition(*map(converted, arguments))
    outputs = result if isinstance(result, Mapping) else {"": result}
    return {name: computed(value) for name, value in outputs.items()}


def float64_values(definition: Definition, arguments: Sequence[object]) -> dict[str, F64]:
    """Run a definition in plain float64.

    Args:
        definition: A function in the vocabulary, which returns an array or a dict of arrays.
        arguments: Its arguments: kernels, arrays, floats and anything else.

    Returns:
        Each output by name. A bare output has the name "".

    Example:
        >>> kmref.linalg.float64_values(lambda a, b: a + b - a, [1e20, 1.0])
        {'': np.float64(0.0)}
    """
    return _run(definition, arguments, Float64Gram, np.asarray)


def true_values(definition: Definition, arguments: Sequence[object]) -> dict[str, F64]:
    """The doubles nearest to the true outputs of a definition. A tie may go either way.

    It takes the `definition` and `arguments` of `float64_values`, and names its outputs alike.

    Raises:
        PrecisionError: The definition has no finite value there.

    Example:
        >>> kmref.linalg.true_values(lambda a, b: a + b - a, [1e20, 1.0])
        {'': np.float64(1.0)}
    """

    def attempt() -> dict[str, F64] | None:
        found = _run(definition, arguments, BallGram, Ball.exact)
        values = {name: ball.nearest() for name, ball in found.items()}
        return None if any(np.isnan(value).any() for value in values.values()) else values

    return at_rising_precision(attempt, "the definition has no finite value on these arguments")


@np.errstate(all="ignore")
def allowances(
    definition: Definition, arguments: Sequence[object], rounding: Rounding, tolerance: float = 0.0
) -> dict[str, F64]:
    """How far rounding could move each entry of each output. It is calibrated, not proved.

    It is four times the largest deviation in nine runs with each step nudged, plus four roundings
    at the output's scale. It is infinite where rounding may leave no digit, or may overflow.

    Args:
        definition: A function in the vocabulary, which returns an array or a dict of arrays.
        arguments: Its arguments: kernels, arrays, floats and anything else.
        rounding: The arithmetic's unit roundoff and range.
        tolerance: The relative residual that each solve may leave.

    Example:
        >>> from kmref.arithmetic.rounding import Rounding
        >>> allowed = kmref.linalg.allowances(lambda a: a * a, [3.0], Rounding())[""]
        >>> bool(1e-15 < allowed < 1e-13)
        True
    """
    known: dict[object, tuple[F64, F64]] = {}
    data = [value for value in arguments if isinstance(value, np.ndarray) and value.ndim == 2]

    def run(nudges: Nudges) -> dict[str, F64]:
        gram = partial(NudgedGram, nudges=nudges, known=known, data=data)
        with on_this_thread():  # the nudges must come in one order
            found = _run(definition, arguments, gram, partial(nudged_input, nudges=nudges))
        return {name: output.value for name, output in found.items()}

    strength, rng = _MAGNIFIED if rounding.u == UNIT_ROUNDOFF else 1, np.random.default_rng(0)
    plains = run(still := Nudges(rounding, 0, None))
    sources = (None, *[rng] * _RANDOM_RUNS)
    runs = [run(Nudges(rounding, strength, each, tolerance, still.divisors)) for each in sources]
    result = {}
    for name, plain in plains.items():
        deviation = np.max([np.abs(outputs[name] - plain) for outputs in runs], axis=0)
        scale = np.abs(plain[np.isfinite(plain)]).max(initial=0)
        bound = _MARGIN * (deviation / strength + rounding.u * scale) + rounding.tiny
        result[name] = np.where(deviation <= LOST * scale, bound, np.inf)
    return result
