"""Prove from its steps that a formula is positive semidefinite, and count its features.

x·z is a kernel with d features, and a constant c ≥ 0 is one with a single feature. A sum of kernels
has the features of both, and a product every product of two. Powers and exp follow from those.
"""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from kmref.arithmetic import F64, cosine, dot, exp, power, sqrt
from kmref.arithmetic.normalizing import normalized
from kmref.arithmetic.number import Picked, select
from kmref.arithmetic.trace import call
from kmref.arithmetic.waves import wave
from kmref.kernels.tracing import is_own

if TYPE_CHECKING:
    from kmref.kernels.formula import Formula


class _Fact(NamedTuple):
    """What is known of a value: which of the two `points` it reads, and its `features`.

    `features` is None unless the value is proved to be a kernel. `view` is None unless the value is
    x or z itself, and then lists each choice of columns that has been made from it.
    """

    points: frozenset[str]
    features: float | None = None
    view: tuple[Picked, ...] | None = None


_X, _Z = _Fact(frozenset("x"), view=()), _Fact(frozenset("z"), view=())


def features(kernel: "Formula", dims: int) -> float | None:
    """A bound on the dimension of the feature space, or None if none is proved to exist."""

    def given(value: F64) -> _Fact:
        return _Fact(frozenset(), float(value > 0) if not value.ndim and value >= 0 else None)

    def width(x: _Fact) -> int:
        return len(x.view[-1]) if x.view else dims

    def inner(part: "Formula", x: _Fact, z: _Fact) -> _Fact:
        return _Fact(x.points | z.points, features(part, width(x)) if _are_points(x, z) else None)

    def rule(step: Callable[..., Any], *inputs: Any) -> Any:
        if step is call:
            return call(*inputs)
        points = frozenset().union(*(each.points for each in inputs if isinstance(each, _Fact)))
        if step is select and isinstance(inputs[1], Picked) and inputs[0].view is not None:
            return _Fact(points, view=(*inputs[0].view, inputs[1]))
        if step is wave:  # a cosine and a sine
            return _Fact(points, 2 if _are_points(*inputs[:2]) else None)
        if step in (dot, cosine):
            return _Fact(points, width(inputs[0]) if _are_points(*inputs) else None)
        count = _combined(step, *inputs)
        return _Fact(points, count if points or count is None else min(count, 1))

    if any(each.kind == "table" for each in kernel.declarations.values()):
        return None  # a matrix that was rounded may have an eigenvalue just below 0
    found = kernel.analyse(_X, _Z, rule, given, inner).features
    # A theorem, such as Bochner's, stands behind each of kmref's own definite kernels.
    if found is None and is_own(type(kernel)) and not kernel.trace.uses(call):
        return math.inf if getattr(kernel, "is_definite", False) else None
    return found


def _are_points(x: _Fact, z: _Fact) -> bool:
    return (x.points, z.points) == (_X.points, _Z.points) and x.view == z.view is not None


def _combined(step: Callable[..., Any], a: _Fact, *rest: Any) -> float | None:
    """The features of a step on values that have some, by the rules that keep a kernel one."""
    if a.features is None:
        return None
    if step is power:
        return _monomials(a.features, rest[0])
    if step is exp:
        return math.inf
    if step is sqrt:
        return None if a.points else a.features
    if step is normalized:
        return a.features if rest[0].points <= _X.points and rest[1].points <= _Z.points else None
    if step not in (operator.add, operator.mul, operator.truediv) or rest[0].features is None:
        return None
    b: float = rest[0].features
    if step is operator.truediv:
        return a.features if b and not rest[0].points else None
    return a.features + b if step is operator.add else a.features and b and a.features * b


def _monomials(variables: float, degree: int) -> float:
    """How many have exactly this degree. A count that no data set could pass is left infinite."""
    if not variables < 1e9 or min(variables, degree) > 30:
        return math.inf
    count = math.comb(int(variables) + degree - 1, degree)
    return count if count < 1e9 else math.inf
