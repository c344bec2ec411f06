"""A formula as a list of steps. Every arithmetic runs the same list, so all mean the same by it."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kmref.arithmetic.advice import FormulaError
from kmref.arithmetic.number import Picked, select
from kmref.arithmetic.primitive import Primitive
from kmref.arithmetic.symbol import Symbol, as_point, symbol
from kmref.runtime.arrays import F64

# rule(function, *inputs) stands in for function(*inputs), to learn something about a formula.
Rule: TypeAlias = Callable[..., Any]


def call(kernel: Callable[[Any, Any], Any], x: Any, z: Any) -> Any:
    """The step that evaluates an inner kernel."""
    return kernel(x, z)


class Inner(Symbol):
    """An argument that is a kernel."""

    __slots__ = ()

    def __call__(self, x: Symbol, z: Symbol) -> Symbol:
        return Symbol(call, self, as_point(x, "a kernel"), as_point(z, "a kernel"), varies=True)


class Step(NamedTuple):
    """`inputs` are places in the list of values. `spent` are those that no later step reads."""

    function: Callable[..., Any]
    inputs: tuple[int, ...]
    spent: tuple[int, ...]


class Trace:
    """The values are x, z, the other arguments, the `literals`, and then the result of each step.

    A literal is a constant, which is a float, or an option such as an exponent. Equal steps are
    taken once, and those that the result does not need are dropped.
    """

    def __init__(self, arguments: Sequence[Symbol], returned: object) -> None:
        if returned is None:
            raise FormulaError("it returns nothing")
        if (result := symbol(returned)).vector:
            raise FormulaError(
                "it returns a number for each column: sum over the coordinates, "
                "as in exp(-total((x - z) ** 2)), or write dot(x, z) or sqdist(x, z, lengthscale)"
            )
        symbols, literals = _needed(result)
        places = {argument.serial: place for place, argument in enumerate(arguments)}
        known: dict[object, int] = {key: k for k, key in enumerate(literals, len(arguments))}

        def place(value: object) -> int:
            return places[value.serial] if isinstance(value, Symbol) else known[type(value), value]

        steps = []
        for each in symbols:
            if each.step is not None:
                step = each.step, tuple(map(place, each.inputs))
                if step not in known:
                    known[step] = len(arguments) + len(known)
                    steps.append(step)
                places[each.serial] = known[step]
            elif each.inputs:
                places[each.serial] = place(each.inputs[0])
            elif each.serial not in places:
                raise FormulaError("it uses a value that was kept from an earlier call")

        last = {k: turn for turn, (_, inputs) in enumerate(steps) for k in inputs}
        self.steps = [
            Step(function, inputs, tuple(k for k in inputs if last[k] == turn))
            for turn, (function, inputs) in enumerate(steps)
        ]
        self.literals = [value for _, value in literals]
        self.result, self.varies = place(result), result.varies
        # Whether some step gives a number for each column, as x - z does.
        self.pairs_coordinates = any(
            s.vector and s.varies and s.step not in (None, select) for s in symbols
        )
        picked = [
            self.literals[inputs[1] - len(arguments)]
            for function, inputs in steps
            if function is select and inputs[0] < 2
        ]
        picked += [k for some in picked if isinstance(some, Picked) for k in some]
        self.fewest_columns = max([1, *(max(k + 1, -k) for k in picked if isinstance(k, int))])

    def constants(self, lift: Callable[[F64], object]) -> list[object]:
        """The literals, with each constant in the arithmetic that `lift` converts to."""
        number: Any = np.float64
        return [lift(number(each)) if type(each) is float else each for each in self.literals]

    def run(self, given: Sequence[Any], x: Any, z: Any, rule: Rule = operator.call) -> Any:
        """The formula's value, `given` the other arguments and then the constants."""
        values = [x, z, *given]
        for function, inputs, spent in self.steps:
            operands = tuple([values[k] for k in inputs])
            for k in spent:  # frees the array, or lets NumPy write the result into it
                values[k] = None
            values.append(rule(function, *operands))
        return values[self.result]

    def uses(self, *functions: object) -> bool:
        return any(step.function in functions for step in self.steps)

    def ignores(self, motion: str) -> bool:
        """Whether each step that reads the points ignores a "translation" or a "rotation" of both.

        That is taken to hold of inner kernels, which have traces of their own.
        """
        for function, inputs, _ in self.steps:
            if (points := sum(place < 2 for place in inputs)) == 0:
                continue
            if isinstance(function, Primitive):
                wanted = len({"x", "z"}.intersection(function.names))
                ignored = motion in function.form.ignores and points == wanted
            else:
                subtracts = function is operator.sub and motion == "translation"
                ignored = (subtracts or function is call) and points == 2
            if not ignored:
                return False
        return True


def _needed(result: Symbol) -> tuple[list[Symbol], list[tuple[type, object]]]:
    """The symbols that `result` depends on, in the order of their making, and their literals."""
    found, pending = {result.serial: result}, [result]
    literals: dict[tuple[type, object], None] = {}
    while pending:
        for each in pending.pop().inputs:
            if not isinstance(each, Symbol):
                literals[type(each), each] = None
            elif each.serial not in found:
                found[each.serial] = each
                pending.append(each)
    return [found[serial] for serial in sorted(found)], list(literals)
