"""The arithmetic that a formula is called with. It computes nothing, and records each step.

It admits only what has one meaning in every other arithmetic, and refuses the rest with a message
that shows what to write.
"""

import itertools
import math
import numbers
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, NoReturn, TypeAlias, cast

import numpy as np

from kmref.arithmetic.advice import FormulaError, about_constant, instead_of, refused
from kmref.arithmetic.conditions import Compared, Condition, exceeds
from kmref.arithmetic.number import Picked, Selection, power, select

Operand: TypeAlias = "Symbol | int | float | Fraction"

_serials = itertools.count()
_REFLECTED = {np.add: "radd", np.subtract: "rsub", np.multiply: "rmul", np.divide: "rtruediv"}


class Symbol(Compared):
    """`step(*inputs)`. With no step it is an argument of the formula, or else a constant.

    It `varies` if it depends on the points, and is a `vector` if it has a number for each column.
    """

    __slots__ = ("inputs", "serial", "step", "varies", "vector")

    raised: ClassVar[Callable[["Symbol", Any], "Symbol"]]  # a real power: `functions` defines it

    def __init__(
        self,
        step: Callable[..., Any] | None = None,
        *inputs: Any,
        varies: bool = False,
        vector: bool = False,
    ) -> None:
        self.step, self.inputs, self.varies, self.vector = step, inputs, varies, vector
        self.serial = next(_serials)

    def __add__(self, other: Operand) -> "Symbol":
        return self if type(other) is int and not other else entrywise(operator.add, self, other)

    def __sub__(self, other: Operand) -> "Symbol":
        return entrywise(operator.sub, self, other)

    def __mul__(self, other: Operand) -> "Symbol":
        return entrywise(operator.mul, self, other)

    def __truediv__(self, other: Operand) -> "Symbol":
        return entrywise(operator.truediv, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: float) -> "Symbol":
        return entrywise(operator.sub, other, self)

    def __rtruediv__(self, other: float) -> "Symbol":
        return entrywise(operator.truediv, other, self)

    def __neg__(self) -> "Symbol":
        return entrywise(operator.neg, self)

    def __pos__(self) -> "Symbol":
        return self

    def __abs__(self) -> "Symbol":
        return entrywise(operator.abs, self)

    def __pow__(self, exponent: Operand) -> "Symbol":
        if not isinstance(exponent, numbers.Real) or exponent % 1 != 0:
            return Symbol.raised(self, exponent)
        if exponent < 0:
            return 1 / self ** -int(exponent)
        if exponent == 0:
            return 0 * self + 1 if self.vector else symbol(1)
        return Symbol(power, self, int(exponent), varies=self.varies, vector=self.vector)

    def __rpow__(self, base: float) -> "Symbol":
        # Python may round the base of Fraction(1, 3) ** t before it asks here.
        if isinstance(base, float) and math.isfinite(base) and not _is_exact(base):
            raise about_constant(base, as_base=True)
        return Symbol.raised(symbol(base), self)

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return exceeds(abs(self - symbol(other)), 0)

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return ~self.__ne__(other)

    def __getitem__(self, index: object) -> "Symbol":
        """Coordinates, as in x[..., 0] or x[..., :2]. Any other index would pick points."""
        match index:
            case (rest, None) if rest is ... and not self.vector:
                return self
            case (rest, numbers.Integral() as k) if rest is ... and self.vector:
                return self._selected(int(k), vector=False)
            case (rest, slice() as some) if rest is ... and self.vector:
                return self._selected((some.start, some.stop, some.step), vector=True)
            case (rest, [*some]) if rest is ... and self.vector and {*map(type, some)} == {int}:
                return self._selected(Picked(cast(list[int], some)), vector=True)
        raise instead_of(f"the index {index!r}", "index")

    def _selected(self, selection: Selection, *, vector: bool) -> "Symbol":
        """Some of its coordinates. None spreads a single number over the columns."""
        return Symbol(select, self, selection, varies=self.varies, vector=vector)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and ufunc in _REFLECTED and not isinstance(inputs[0], Symbol):
            return getattr(self, f"__{_REFLECTED[ufunc]}__")(inputs[0])  # a NumPy number times this
        raise instead_of(f"np.{ufunc.__name__}", ufunc.__name__ if method == "__call__" else "sum")

    def __array_function__(self, function: Any, *arguments: object) -> NoReturn:
        module = function.__module__.replace("numpy", "np")
        raise instead_of(f"{module}.{function.__name__}", function.__name__)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name == "columns":  # libraries probe for these
            raise AttributeError(name)
        raise instead_of(f".{name}", name)

    __bool__ = refused("a branch on a value", "comparison")
    __float__ = __int__ = __index__ = __complex__ = refused("math, float() or int()", "number")
    __array__ = refused("a function of arrays", "array")
    __len__ = refused("len()", "shape")
    __iter__ = refused("a loop over a value", "sum")
    __matmul__ = __rmatmul__ = refused("@", "dot")
    __setitem__ = refused("an assignment to an index", "index")
    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = refused("% or //", "mod")
    __round__ = __floor__ = __ceil__ = __trunc__ = refused("rounding", "mod")
    __xor__ = __rxor__ = refused("^", "square")


def symbol(value: object) -> Symbol:
    """A value as it is, or a constant if the number written is exactly the number meant."""
    if isinstance(value, Symbol):
        return value
    if getattr(value, "shape", None) == ():  # as sqrt(0.5) gives
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, numbers.Integral) and abs(whole := int(value)) < 10**308:
        rest = whole - int(float(whole))  # a long integer is a sum of doubles
        return Symbol(None, float(whole)) + rest
    if isinstance(value, Fraction):
        return symbol(value.numerator) / value.denominator
    if isinstance(value, Condition):
        raise instead_of("a comparison as a number", "indicator")
    if isinstance(value, float) and math.isfinite(value) and _is_exact(value):
        return Symbol(None, float(value))
    raise about_constant(value)


def _is_exact(value: float) -> bool:
    """1e22 and 2**-30 are. 0.1 and np.sqrt(5) were rounded before a certificate could begin."""
    return Fraction(f"{value:.15g}") == value or (math.frexp(value)[0] * 2**16).is_integer()


def entrywise(step: Callable[..., Any], *operands: object) -> Symbol:
    """A step on numbers. Beside a vector, a single number stands for each of its columns."""
    inputs = [symbol(operand) for operand in operands]
    varies = vector = False
    for each in inputs:
        varies, vector = varies or each.varies, vector or each.vector
    if vector:
        inputs = [s._selected(None, vector=True) if s.varies > s.vector else s for s in inputs]
    return Symbol(step, *inputs, varies=varies, vector=vector)


def as_point(value: object, form: str) -> Symbol:
    """An argument of `form` that must have coordinates. A per-column parameter has them too."""
    if not (point := symbol(value)).vector:
        raise FormulaError(
            f"{form} takes points, and was given a single number; "
            "write a * b, abs(a - b) or (a - b) ** 2 for numbers, and x[..., :1] for one column"
        )
    return point if point.varies else Symbol(select, point, "point", varies=True, vector=True)
