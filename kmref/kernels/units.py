"""The units of a kernel's parameters, by dimensional analysis of its formula.

Let each parameter be multiplied by an unknown power of c. Every value in the formula is then
multiplied by a power that is linear in the unknowns. The terms of a sum must have the same power,
and the argument of exp must have none, which gives linear equations.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from kmref.arithmetic import F64, power
from kmref.arithmetic.number import select
from kmref.arithmetic.primitive import Primitive
from kmref.arithmetic.trace import Trace, call
from kmref.kernels.formula import Formula

# One row for each term of a sum. It holds the coefficients of the unknowns, and then a constant.
Terms: TypeAlias = F64
# A trace, and for each field its full name, and whether it is free or else its inner structure.
Structure: TypeAlias = tuple[Trace, tuple[tuple[str, "Structure | bool | None"], ...]]

_MOST_TERMS = 32


@dataclass(frozen=True)
class Scaling:
    """Multiplying each parameter by c to its exponent multiplies the kernel by c to the `degree`.

    The degree is None if the terms of a sum disagree. `exponents` has the fixed parameters too.
    """

    exponents: dict[str, float]
    degree: float | None


def by_length(kernel: Formula) -> Scaling:
    """For points times c. A lengthscale has the exponent 1, and the degree is 0 if it can."""
    return _scaling(kernel, points=1, degree=0)


def by_amplitude(kernel: Formula) -> Scaling:
    """For the same points. An outer scale has the exponent 1, and so has the degree if it can."""
    return _scaling(kernel, points=0, degree=1)


def _scaling(kernel: Formula, points: int, degree: int) -> Scaling:
    by_field, found = _solved(_structure(kernel), points, degree)
    fields = list(kernel.real_fields())
    exponents = {name: by_field[name.partition("[")[0]] for name, _, _ in fields}
    held = any(exponents[name] and value for name, value, declared in fields if declared.fixed)
    return Scaling(exponents, None if held else found)


def _structure(kernel: Formula, prefix: str = "") -> Structure:
    def of(name: str) -> Structure | bool | None:
        declared = kernel.declarations[name]
        if declared.kind == "kernel":
            return _structure(getattr(kernel, name), kernel.prefix_of(prefix, name))
        return declared.free if declared.kind == "real" else None

    return kernel.trace, tuple((prefix + name, of(name)) for name in kernel.declarations)


def _unknowns(structure: Structure) -> list[tuple[str, bool]]:
    found = []
    for name, field in structure[1]:
        if isinstance(field, tuple):
            found += _unknowns(field)
        elif field is not None:
            found.append((name, field))
    return found


@functools.lru_cache(maxsize=256)
def _solved(
    structure: Structure, points: int, degree: int
) -> tuple[dict[str, float], float | None]:
    # An equation is solved for its first unknown: an outer one before an inner, a fixed one last.
    """The exponent of each field, and the kernel's degree, for points of the degree `points`."""
    names = [name for name, _ in sorted(_unknowns(structure), key=lambda pair: not pair[1])]
    system = _System(len(names))
    basis = np.eye(len(names) + 1)[:, None]

    def units(structure: Structure, x: Terms, z: Terms) -> Terms:
        trace, fields = structure
        given: list[Any] = [
            functools.partial(units, field)
            if isinstance(field, tuple)
            else (field is not None and basis[names.index(name)])
            for name, field in fields
        ]
        # The constant 0 has whatever units are wanted, so it is a sum of no terms.
        given += trace.constants(lambda value: 0 * basis[-1][: int(value != 0)])
        found: Terms = trace.run(given, x, z, system.rule)
        return found

    terms = units(structure, points * basis[-1], points * basis[-1])
    holds = system.holds
    for term in terms:
        system.require(term - degree * basis[-1, 0])
    solution = system.solution()
    degrees = set(map(_ratio, terms @ solution))
    exponents = dict(zip(names, map(_ratio, solution[:-1]), strict=True))
    return exponents, degrees.pop() if holds and len(degrees) == 1 else None


def _ratio(value: float) -> float:
    """The ratio of whole numbers that elimination has rounded."""
    return float(Fraction(value).limit_denominator(10**7))


class _System:
    """Linear equations in reduced form. One that contradicts the earlier ones is left out."""

    def __init__(self, count: int) -> None:
        self.rows, self.holds = np.zeros((count, count + 1)), True

    def require(self, zero: F64) -> None:
        zero = zero - zero[:-1] @ self.rows
        if not (present := np.flatnonzero(np.abs(zero) > 1e-9)).size:
            return
        if (first := present[0]) == len(self.rows):
            self.holds = False
            return
        zero = zero / zero[first]
        self.rows -= np.outer(self.rows[:, first], zero)
        self.rows[first] = zero

    def solution(self) -> F64:
        """An unknown that no equation fixes is 0."""
        return np.append(-self.rows[:, -1], 1)

    def one(self, terms: Terms) -> Terms:
        """The units that all the terms must share."""
        for a, b in itertools.pairwise(terms):
            self.require(a - b)
        return terms[:1]

    def rule(self, step: Callable[..., Any], *inputs: Any) -> Any:
        if step is call:
            return call(*inputs)
        a, b = inputs[0], inputs[-1]
        if step in (operator.neg, operator.abs, select):
            return a
        if step in (operator.add, operator.sub):
            terms = np.concatenate([a, b])
            return terms if len(terms) <= _MOST_TERMS else self.one(terms)
        if step is operator.mul:
            return a + b if 1 in (len(a), len(b)) else self.one(a) + self.one(b)
        if step is operator.truediv:
            return a - self.one(b) if len(b) else b
        if step is power:
            return b * self.one(a)
        assert isinstance(step, Primitive)
        values = [self.one(each) for each in inputs if isinstance(each, np.ndarray)]
        if step.form.alike:
            shared = self.one(np.concatenate([values[k] for k in step.form.alike]))
            values = [shared if k in step.form.alike else each for k, each in enumerate(values)]
        none = np.zeros((1, len(self.rows) + 1))
        if not step.form.degrees:
            return self.one(np.concatenate([none, *values]))
        return sum((q * each for q, each in zip(step.form.degrees, values, strict=True) if q), none)
