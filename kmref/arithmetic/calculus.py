"""Differentiate a formula by its points. The result is a formula too, so it runs in any arithmetic.

A value's differential is a sum of multiples of a few `Direction`s, such as (x − z)·dx. So the chain
rule works on one number for each pair of points, and the d or d² entries are formed at the end.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from kmref.arithmetic.branches import if_positive, maximum, minimum
from kmref.arithmetic.careful import either
from kmref.arithmetic.coordinates import product
from kmref.arithmetic.number import Picked, select
from kmref.arithmetic.primitive import total
from kmref.arithmetic.slopes import DEFINITIONS, SLOPES, SQUARES, Slope
from kmref.arithmetic.symbol import Symbol, symbol

_DEEP = 150  # steps; a longer chain is done in order, or it would pass the recursion limit


@dataclass(frozen=True, eq=False)
class Direction:
    """Σₖ weights[k]·dx[columns[k]]"""

    columns: tuple[int, ...]
    weights: Slope


# A plain tuple of columns is for a vector: its entry k moves with dx[columns[k]] alone.
Differential: TypeAlias = dict[Direction | tuple[int, ...], Slope]


class Term(NamedTuple):
    """scale·left[a]·right[b] at [rows[a], columns[b]], for every a and b or only for a = b."""

    scale: Slope
    left: Slope
    right: Slope
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    diagonal: bool = False


def operands(value: Symbol) -> list[Any]:
    """Its inputs. A number that was spread over the columns is that number again."""
    return [s.inputs[0] if _is(s, select) and s.inputs[1] is None else s for s in value.inputs]


def _is(value: object, *steps: object) -> bool:
    return isinstance(value, Symbol) and any(value.step is step for step in steps)


def ancestors(value: Symbol, known: Mapping[int, object]) -> list[Symbol]:
    """It and all that it is made from, earliest first, but for those whose serials are `known`."""
    found: dict[int, Symbol] = {}
    pending: list[Any] = [value]
    while pending:
        if isinstance(s := pending.pop(), Symbol) and not (s.serial in known or s.serial in found):
            found[s.serial] = s
            pending += operands(s)
    return [found[serial] for serial in sorted(found)]


def times(a: Slope, b: Slope) -> Slope:
    """a·b. Where one is a branch that gives 0, so is the product, even if the other is NaN."""
    if isinstance(a, int) and (isinstance(b, int) or abs(a) > 1):
        return a * b
    if isinstance(a, int):
        return b if a == 1 else -b if a else 0
    if isinstance(b, int):
        return times(b, a)
    for branch, other in ((b, a), (a, b)):
        if _is(branch, if_positive):
            t, yes, no = operands(branch)
            if _is_zero(yes) or _is_zero(no):
                return if_positive(
                    t, *(s if _is_zero(s) else symbol(times(other, s)) for s in (yes, no))
                )
    return a * b


def _is_zero(value: Symbol) -> bool:
    return value.step is None and value.inputs == (0.0,)


class Calculus:
    """Differentials by one `variable`: x, z, or any number inside the formula.

    `widths` has the number of columns of each vector argument, by its serial. A root whose serial
    is `held` counts as a constant where it is 0, by a branch on the copy of it that is given there.
    """

    def __init__(
        self, variable: Symbol, widths: dict[int, int], held: Mapping[int, Symbol] | None = None
    ) -> None:
        self.widths, self.held = widths, held or {}
        own = tuple(range(self.width(variable)))
        seed: Differential = {own if variable.vector else Direction(own, 1): 1}
        self.known = {variable.serial: seed}
        self.moves = {variable.serial: True}
        self.kinks: list[Symbol] = []  # the rules do not hold where one of these is 0
        self.may_cancel = False

    def width(self, value: Slope) -> int:
        """Its number of coordinates, or 1 for a single number."""
        if isinstance(value, int):
            return 1
        for each in ancestors(value, self.widths):
            found = [self.widths[s.serial] for s in operands(each) if isinstance(s, Symbol)]
            if each.step is select and each.vector:
                found = [len(_chosen(range(found[0]), each.inputs[1]))]
            self.widths[each.serial] = max(found, default=1) if each.vector else 1
        return self.widths[value.serial]

    def _moves(self, value: object) -> bool:
        """Whether it depends on the variable. x − x and sqdist(x, x, ℓ) do not."""
        if not isinstance(value, Symbol):
            return False
        for each in ancestors(value, self.moves):
            inputs, form = operands(each), getattr(each.step, "form", None)
            reads_gap = each.step is operator.sub or (form and "translation" in form.ignores)
            counts = form and form.degrees == (0,)  # as columns(x) does
            fixed = counts or (reads_gap and len(inputs) < 5 and inputs[0] is inputs[1])
            moved = (self.moves[s.serial] for s in inputs if isinstance(s, Symbol))
            self.moves[each.serial] = not fixed and any(moved)
        return self.moves[value.serial]

    def of(self, value: Slope) -> Differential:
        """The differential of `value`, which is empty if the variable does not move it."""
        if isinstance(value, int) or not self._moves(value):
            return {}
        if value.serial not in self.known and len(ancestors(value, self.known)) > _DEEP:
            for each in ancestors(value, self.known)[:-1]:
                if self._moves(each) and each.serial not in self.known:
                    self.known[each.serial] = self._step(each)
        if value.serial not in self.known:
            self.known[value.serial] = self._step(value)
        return self.known[value.serial]

    def _step(self, y: Symbol) -> Differential:
        """The differential of y, from those of its inputs."""
        step, inputs = y.step, operands(y)
        if step is select:
            return self._selected(y, *inputs)
        if step in (minimum, maximum):
            a, b = inputs if step is maximum else inputs[::-1]
            return self.of(a) if a is b else self._branch(y, if_positive, a - b, *inputs)
        if step in (if_positive, either):
            return self._branch(y, step, *inputs)
        if step in SQUARES:
            slope = 1 / (2 * y)
            if y.serial in self.held:
                slope = if_positive(self.held[y.serial], slope, symbol(0))
            return self._chain(y, [SQUARES[step](*inputs)], [slope])
        if rule := SLOPES.get(step) or getattr(step, "slopes", None):
            self.may_cancel |= step is product
            return self._chain(y, inputs, rule(y, *inputs))
        self.may_cancel = True
        if definition := DEFINITIONS.get(step) or getattr(step, "definition", None):
            return self.of(definition(*inputs))
        self.kinks.append(symbol(0))  # there is no rule, so every pair goes to difference quotients
        return {}

    def _fitted(self, value: Symbol, width: int) -> Differential:
        """Its differential, where a vector of one column may be spread over more."""
        found = self.of(value).items()
        return {k * (width // len(k)) if isinstance(k, tuple) else k: c for k, c in found if k}

    def _chain(self, y: Symbol, inputs: Sequence[Any], slopes: Sequence[Slope]) -> Differential:
        vectors = [s for s in inputs[: len(slopes)] if s.vector]
        width, found = max(map(self.width, [y, *vectors])), Differential()
        for value, slope in zip(inputs, slopes, strict=False):
            for key, inner in self._fitted(value, width).items():
                self._add(found, key, times(slope, inner))
        return self._summed(found, width) if vectors and not y.vector else found

    def _add(self, found: Differential, key: Direction | tuple[int, ...], slope: Slope) -> None:
        self.may_cancel |= key in found
        found[key] = found[key] + slope if key in found else slope

    def _summed(self, vector: Differential, width: int) -> Differential:
        """The differential of a sum over the coordinates, from that of the vector."""
        found = Differential()
        for key, slope in vector.items():
            if isinstance(key, tuple):
                scale, weights = _factored(slope)
                found[Direction(key, weights)] = scale
            else:
                added = total(slope) if isinstance(slope, Symbol) and slope.vector else slope
                found[key] = times(width // self.width(slope), added)
        return found

    def _selected(self, y: Symbol, vector: Symbol, selection: Any) -> Differential:
        places = Picked(_chosen(range(self.width(vector)), selection))
        found = Differential()
        for key, slope in self.of(vector).items():
            part = (
                slope[..., list(places)]
                if isinstance(slope, Symbol) and self.width(slope) > 1
                else slope
            )
            self._add(found, tuple(key[k] for k in places) if isinstance(key, tuple) else key, part)
        return found if y.vector else self._summed(found, 1)

    def _branch(
        self, y: Symbol, branch: Callable[..., Symbol], t: Symbol, a: Symbol, b: Symbol
    ) -> Differential:
        if branch is if_positive and self._moves(t) and all(t is not s for s in self.held.values()):
            self.kinks.append(t)
        first, second = (self._fitted(each, self.width(y)) for each in (a, b))
        return {k: branch(t, first.get(k, 0), second.get(k, 0)) for k in first | second}

    def gradient(self, value: Slope) -> Iterator[Term]:
        for form, scale in self.of(value).items():
            assert isinstance(form, Direction)
            yield Term(scale, 1, form.weights, (0,), form.columns)

    def outer(self, term: Term) -> Iterator[Term]:
        """The derivative of a term of a gradient by the other point."""
        scale, _, weights, _, rows, _ = term
        for each in self.gradient(scale):
            yield Term(each.scale, weights, each.right, rows, each.columns)
        found = self._fitted(weights, len(rows)) if isinstance(weights, Symbol) else {}
        for key, slope in found.items():
            if isinstance(key, tuple):
                yield Term(scale, slope, 1, rows, key, diagonal=True)
            else:
                yield Term(scale, slope, key.weights, rows, key.columns)


def _chosen(places: range, selection: Any) -> Sequence[int]:
    if isinstance(selection, Picked):
        return [places[k] for k in selection]
    if isinstance(selection, tuple):
        return places[slice(*selection)]
    return [places[selection]] if isinstance(selection, int) else places


def _factored(vector: Slope) -> tuple[Slope, Slope]:
    """A number and a vector with this product. Numbers are cheaper to work on."""
    if isinstance(vector, int) or not vector.vector:
        return vector, 1
    inputs = operands(vector)
    if vector.step is operator.neg:
        scale, rest = _factored(inputs[0])
        return -scale, rest
    if vector.step is operator.mul and not inputs[0].vector:
        scale, rest = _factored(inputs[1])
        return times(inputs[0], scale), rest
    return 1, vector
