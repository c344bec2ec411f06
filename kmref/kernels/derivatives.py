"""The steps of a kernel's gradient or Hessian by its points, and their value in each arithmetic.

The gradient is ∂k/∂x, held as d columns of one row, and the Hessian is ∂²k/∂x∂z.

The chain rule fails where a root ρ = √t is 0, as the distance is at x = z. There
k = k₀ + k₁ρ + k₂t/2 + ..., with k₁ and k₂ its derivatives by ρ. So if k₁ is 0, then k has the
derivatives of k₀ + k₂t/2. The steps `at_roots` are those, and are used only where the others fail.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from flint import arb
from numpy.typing import NDArray

from kmref.arithmetic import F64, Ball, Bounded, total
from kmref.arithmetic.ball import elementwise
from kmref.arithmetic.branches import if_positive
from kmref.arithmetic.calculus import Calculus, Term, ancestors, operands, times
from kmref.arithmetic.number import select
from kmref.arithmetic.rounding import Rounding
from kmref.arithmetic.slopes import SQUARES, Slope
from kmref.arithmetic.symbol import Symbol, as_point, symbol
from kmref.arithmetic.trace import Trace, call
from kmref.kernels.formula import Formula
from kmref.runtime.arrays import Index, Mask
from kmref.runtime.caching import cached_property
from kmref.runtime.compiled import Written, compiled

T = TypeVar("T")

_MOST_KEPT = 128
_kept: dict[tuple[object, ...], "Steps"] = {}


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps of a derivative, as a sum of `Term`s.

    The trace gives one number that is 0 wherever the result holds, called the doubt, and then the
    scale and the two vectors of each term. `places` has each term's rows, columns and `diagonal`.
    """

    trace: Trace
    places: list[tuple[Index, Index, bool]]
    may_cancel: bool


def _inlined(kernel: Formula, x: Symbol, z: Symbol, arguments: list[Symbol]) -> Symbol:
    """The kernel as one expression, in which equal steps are one object."""
    made: dict[tuple[object, ...], Symbol] = {}

    def rule(step: Callable[..., Any], *inputs: Any) -> Any:
        if step is call:
            return inputs[0](*inputs[1:], rule)
        key = step, *(s.serial if isinstance(s, Symbol) else (type(s), s) for s in inputs)
        if key not in made:
            point = step is select and inputs[1] == "point"
            made[key] = as_point(inputs[0], "") if point else step(*inputs)
        return made[key]

    pending = iter(arguments)
    formula: Any = kernel.bind(lambda value, free: next(pending))
    found: Symbol = formula(x, z, rule)
    return found


def _size(value: Slope) -> Symbol:
    """A number that is 0 only if the value is, in every coordinate."""
    return total(abs(value)) if isinstance(value, Symbol) and value.vector else abs(symbol(value))


def _traced(kernel: Formula, values: list[F64], dims: int, order: int, at_roots: bool) -> Steps:
    """The `Steps` for parameters that have the shapes of `values`."""
    x, z = Symbol(varies=True, vector=True), Symbol(varies=True, vector=True)
    arguments = [Symbol(vector=bool(value.ndim)) for value in values]
    widths = {s.serial: v.size for s, v in zip(arguments, values, strict=True)}
    widths |= {x.serial: dims, z.serial: dims}
    k = _inlined(kernel, x, z, arguments)
    used: list[Calculus] = []

    def by(variable: Symbol, held: dict[int, Symbol] | None = None) -> Calculus:
        used.append(Calculus(variable, widths, held))
        return used[-1]

    def terms_of(value: Symbol, dx: Calculus, dz: Calculus) -> list[Term]:
        first = list(dx.gradient(value))
        return first if order == 1 else [each for term in first for each in dz.outer(term)]

    def slope(value: Slope, root: Symbol) -> Slope:
        return sum(by(root).of(value).values())

    roots = [s for s in ancestors(k, {}) if s.step in SQUARES and not s.vector] if at_roots else []
    roots = [root for root in roots if any(Calculus(p, widths).of(root) for p in (x, z))]
    copies = {root.serial: 1 * root for root in roots}
    dx, dz, doubts = by(x, copies), by(z, copies), []
    terms = terms_of(k, dx, dz)
    for root in roots:
        square, k1 = SQUARES[root.step](*operands(root)), slope(k, root)
        vanishing = [*by(x).gradient(square), *by(z).gradient(square)]
        zeros = [k1]
        if order == 2:  # k₁ must also stay 0 as the rest moves
            vanishing += [*dx.gradient(k1), *dz.gradient(k1)]
            zeros += [_at_zero(other, slope(k1, other)) for other in roots if other is not root]
            k2 = _at_zero(root, symbol(slope(k1, root)) / 2)
            terms += [t._replace(scale=times(t.scale, k2)) for t in terms_of(square, by(x), by(z))]
        zeros += [times(term.scale, term.right) for term in vanishing]
        doubts.append(_at_zero(root, sum(map(_size, zeros))))
    doubts += [_size(_at_zero(abs(t), 1)) for each in used for t in each.kinks]

    def vector(value: Slope) -> Symbol:
        return s if (s := symbol(value)).vector else Symbol(select, s, None, vector=True)

    factors = [f for t in terms for f in (symbol(t.scale), vector(t.left), vector(t.right))]
    trace = Trace([x, z, *arguments], Symbol(_together, symbol(sum(doubts)), *factors))
    places = [(np.array(t.rows, np.intp), np.array(t.columns, np.intp), t.diagonal) for t in terms]
    return Steps(trace, places, dx.may_cancel or bool(dx.kinks))


def _at_zero(root: Symbol, value: Slope) -> Symbol:
    """`value` where the root is 0, and 0 elsewhere."""
    return if_positive(root, symbol(0), symbol(value))


def _together(*values: T) -> tuple[T, ...]:
    return values


@compiled
def _add_term(
    scale: F64,
    left: F64,
    right: F64,
    rows: Index,
    columns: Index,
    diagonal: bool,
    out: Written[F64],
    doubt: Written[F64],
) -> None:
    """Add a `Term` for each pair. Factors have their columns first, and axes of 1 are broadcast."""
    spread = np.zeros(out.shape[3], out.dtype)
    wide = left.shape[0] > 1, right.shape[0] > 1
    long = scale.shape[1] > 1, left.shape[2] > 1, right.shape[2] > 1
    for i in range(out.shape[0]):
        si, li, ri = i % len(scale), i % left.shape[1], i % right.shape[1]
        for j in range(out.shape[1]):
            s, lj, rj = scale[si, j * long[0]], j * long[1], j * long[2]
            check = 0 * s
            if len(rows) == 1 or diagonal:
                for b in range(len(columns)):
                    value = s * left[b * wide[0], li, lj] * right[b * wide[1], ri, rj]
                    out[i, j, rows[b * (len(rows) > 1)], columns[b]] += value
                    check += value
            else:
                for b in range(len(spread)):
                    spread[b] = 0
                for b in range(len(columns)):
                    spread[columns[b]] += right[b * wide[1], ri, rj]
                    check += abs(right[b * wide[1], ri, rj])
                size = check
                for a in range(len(rows)):
                    factor, row = s * left[a * wide[0], li, lj], rows[a]
                    check += factor * size
                    for b in range(len(spread)):
                        out[i, j, row, b] += factor * spread[b]
            doubt[i, j] += 0 * check


class Derivative:
    """The gradient (`order` 1) or the Hessian (2) of a kernel, for points of `dims` columns.

    Points broadcast as for `Formula.bind`. Each result comes with the pairs at which it holds.
    """

    def __init__(self, kernel: Formula, dims: int, order: int) -> None:
        self.kernel, self.dims, self.order = kernel, dims, order
        self.shape = dims if order == 2 else 1, dims
        self.values: list[F64] = []
        self.free: list[bool] = []
        kernel.bind(self._note)

    def _note(self, value: F64, free: bool) -> F64:
        self.values.append(value)
        self.free.append(free)
        return value

    def steps(self, at_roots: bool) -> Steps:
        """They serve every value of the parameters."""
        key = (*self._structure, at_roots)
        if (found := _kept.get(key)) is None:
            if len(_kept) >= _MOST_KEPT:
                _kept.clear()
            found = _kept[key] = _traced(self.kernel, self.values, self.dims, self.order, at_roots)
        return found

    @cached_property
    def _structure(self) -> tuple[object, ...]:
        traces = (part.trace for part in self.kernel.parts())
        return *traces, *(value.shape for value in self.values), self.dims, self.order

    def _factors(self, lift: Callable[[F64, bool], T], x: T, z: T, at_roots: bool) -> list[T]:
        trace = self.steps(at_roots).trace
        given = [*map(lift, self.values, self.free), *trace.constants(lambda c: lift(c, False))]
        return list(trace.run(given, x, z))

    def _add(
        self, factors: list[Any], at_roots: bool, out: NDArray[Any], doubt: NDArray[Any]
    ) -> None:
        add = _add_term if out.dtype == np.float64 else _add_term.__wrapped__  # type: ignore[attr-defined]
        for k, place in enumerate(self.steps(at_roots).places):
            scale, *vectors = factors[3 * k : 3 * k + 3]
            left, right = (np.array(v, copy=None, ndmin=3).transpose(2, 0, 1) for v in vectors)
            add(np.array(scale, copy=None, ndmin=2), left, right, *place, out, doubt)

    def in_float64(self, x: F64, z: F64, out: F64, at_roots: bool = False) -> Mask:
        """Add it to `out`."""
        first, *factors = self._factors(lambda value, free: value, x, z, at_roots)
        doubt = np.zeros(out.shape[:2]) + first
        self._add(factors, at_roots, out, doubt)
        return np.asarray(doubt == 0)

    def error(self, x: F64, z: F64, rounding: Rounding, shift: F64, at_roots: bool = False) -> F64:
        """What rounding could do to each entry. It is infinite where it could reach a kink."""

        def lift(value: F64, free: bool) -> Bounded:
            return (
                Bounded.given(value, rounding) if free else Bounded(value, np.zeros(()), rounding)
            )

        points = Bounded.given(x, rounding, shift), Bounded.given(z, rounding, shift)
        first, *found = (f.settled() for f in self._factors(lift, *points, at_roots))
        pairs = np.broadcast_shapes(x.shape[:2], z.shape[:2])
        out = np.zeros((*pairs, *self.shape))
        doubt = np.zeros(pairs) + first.value + np.where(first.error < 1e-30, 0, np.nan)
        # To first order in each factor's error in turn. The scale's has the products' own too.
        own = rounding.summing(len(found) // 3)
        errors = [f.error + (k % 3 == 0) * own * abs(f.value) for k, f in enumerate(found)]
        most = [abs(f.value) + error for f, error in zip(found, errors, strict=True)]
        for turn in range(3):
            factors = [errors[k] if k % 3 == turn else most[k] for k in range(len(found))]
            self._add(factors, at_roots, out, doubt)
        out[doubt != 0] = np.inf
        return out

    def in_balls(self, x: Ball, z: Ball, at_roots: bool) -> tuple[Ball, Mask]:
        first, *factors = self._factors(lambda value, free: Ball.exact(value), x, z, at_roots)
        pairs = np.broadcast_shapes(x.entries.shape[:2], z.entries.shape[:2])
        out = Ball.exact(0).entries + np.zeros((*pairs, *self.shape), object)
        self._add([f.entries for f in factors], at_roots, out, np.zeros(pairs, object))
        finite = elementwise(arb.is_finite, out).astype(bool)
        return Ball(out), (first.entries == 0) & finite.all(axis=(2, 3))
