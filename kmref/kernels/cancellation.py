"""Find the entries at which a user's formula loses its digits in float64.

First the steps are read, to see whether any could lose digits. Most cannot, and such a formula runs
at full speed on points of modest size. Otherwise it also runs as `Bounded` values, which say what
each entry may have lost.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kmref import arithmetic as formula
from kmref.arithmetic import F64, Bounded
from kmref.arithmetic.distances import all_pairs
from kmref.arithmetic.functions import times_pi
from kmref.arithmetic.normalizing import normalized
from kmref.arithmetic.number import select
from kmref.arithmetic.rounding import Rounding
from kmref.arithmetic.trace import Trace, call

# What an entry may lose: this many roundings of √(k(x, x) k(z, z)), and this share of itself.
# Both limit a worst case, which is typically ten times the error.
_ROUNDINGS, _SHARE = 512, 2.0**-34
_NEGLIGIBLE = 1e-300
_MODEST = 100  # a binary exponent, beyond which a few powers of a number may vanish unseen
_MOST_AT_ONCE = 2**18  # numbers
_OWN = Rounding()

Function: TypeAlias = Callable[[F64, F64], F64]


class Digits(IntEnum):
    """How many of a value's digits survive in float64, from best to worst."""

    EXACT = 0
    KEPT = 1  # the error is a few roundings of the value
    KERNEL = 2  # a sum or product of kernels: a few roundings of √(k(x, x) k(z, z))
    LOST = 3


class Fact(NamedTuple):
    """`sign` is 1 for a value that is never negative, −1 if never positive, and 0 if unknown."""

    digits: Digits
    sign: int = 0


_LOST = Fact(Digits.LOST)


def given(value: F64) -> Fact:
    """What is known of a parameter or a constant."""
    items = value.tolist() if value.ndim else [float(value)]
    if any(abs(math.frexp(item)[1]) > _MODEST for item in items):
        return _LOST
    return Fact(Digits.EXACT, 1 if min(items) >= 0 else -1 if max(items) <= 0 else 0)


@functools.lru_cache(maxsize=64)
def can_lose_digits(trace: Trace, arguments: tuple[object, ...]) -> bool:
    """Whether some step could, given the facts about the formula's arguments and constants."""
    return trace.run(arguments, Fact(Digits.EXACT), Fact(Digits.EXACT), _rule).digits is Digits.LOST


def _rule(step: Callable[..., Any], *inputs: Any) -> Fact:
    """What is known of a step's result. A step that is not listed may lose anything."""
    facts = [each for each in inputs if isinstance(each, Fact)]
    a, b, worst = facts[0], facts[-1], max(each.digits for each in facts)
    if step is call:  # it looks after its own digits, but not those of points that were rounded
        return Fact(Digits.KERNEL) if worst is Digits.EXACT else _LOST
    if worst is Digits.KERNEL:
        return _of_kernels(step, facts)
    if worst is Digits.LOST:
        return _LOST
    if step is select:
        return a
    if step in (operator.neg, operator.abs):
        return Fact(a.digits, -a.sign if step is operator.neg else 1)
    if step in (operator.add, operator.sub):
        sign = a.sign if a.sign == (b.sign if step is operator.add else -b.sign) else 0
        return Fact(Digits.KEPT, sign) if sign or worst is Digits.EXACT else _LOST
    if step in (operator.mul, operator.truediv):
        return Fact(Digits.KEPT, 1 if a is b else a.sign * b.sign)
    if step in (formula.minimum, formula.maximum):
        decisive = 1 if step is formula.maximum else -1
        return Fact(
            worst, decisive if decisive in (a.sign, b.sign) else a.sign * (a.sign == b.sign)
        )
    if step in (times_pi, formula.tanh):
        return Fact(Digits.KEPT, a.sign)
    if step is formula.power:
        return Fact(Digits.KEPT, a.sign if inputs[1] % 2 else 1) if inputs[1] <= 64 else _LOST
    if step in (formula.sqdist, formula.dist, formula.l1dist, formula.sqsine):
        rounded = [each for each in facts[:2] + facts[3:] if each.digits is not Digits.EXACT]
        return _LOST if rounded or facts[2].sign != 1 else Fact(Digits.KEPT, 1)
    if step in (formula.dot, formula.cosine):
        return Fact(Digits.KEPT, 1) if a is b else Fact(Digits.KERNEL)
    falling = (
        (step is formula.exp and a.sign == -1)
        or (step is formula.pow1p and (a.sign, b.sign) == (1, -1))
        or (step is formula.bessel_correlation and a.sign == 1)
    )
    rising = step in (formula.sqrt, formula.log1p, formula.total) and a.sign == 1
    return Fact(Digits.KEPT, 1) if falling or rising or step is formula.columns else _LOST


def _of_kernels(step: Callable[..., Any], facts: list[Fact]) -> Fact:
    """A step that reads a kernel. Those that keep it a kernel keep its digits too."""
    if step is normalized:
        return Fact(Digits.KERNEL)
    closed = step in (operator.add, operator.mul, formula.power, formula.exp) or (
        step is operator.truediv and facts[1].digits is not Digits.KERNEL
    )
    positive = all(each.digits is Digits.KERNEL or each.sign == 1 for each in facts)
    return Fact(Digits.KERNEL) if closed and positive else _LOST


def watched(plain: Function, bind: Callable[..., Any], may_cancel: bool) -> Function:
    """`plain`, with NaN for each entry that may have lost digits. `bind` is the formula's."""

    def evaluate(x: F64, z: F64) -> F64:
        if not may_cancel and _is_modest(x) and _is_modest(z):
            # What overflows may still end as a finite number, such as the 0 of a/∞.
            with contextlib.suppress(FloatingPointError), np.errstate(over="raise"):
                return plain(x, z)
        return _sifted(plain(x, z), bind(lambda value, free: Bounded.given(value, _OWN)), x, z)

    return evaluate


def by_rows(function: Function) -> Function:
    """For a formula that holds a vector for each pair of points, which would outgrow the cache."""

    def evaluate(x: F64, z: F64) -> F64:
        if not all_pairs(x.shape, z.shape) or (pieces := len(x) * z.size // _MOST_AT_ONCE) < 2:
            return function(x, z)
        parts = np.array_split(x, min(pieces, len(x)))
        return np.vstack([np.broadcast_to(function(p, z), (len(p), z.shape[1])) for p in parts])

    return evaluate


def _is_modest(values: F64) -> bool:
    return bool(np.abs(np.frexp(values)[1]).max(initial=0) <= _MODEST)


def _sifted(values: F64, bounded: Callable[[Bounded, Bounded], Bounded], x: F64, z: F64) -> F64:
    # The square of a smaller difference than this vanishes, as if the points had moved.
    """`values`, with NaN wherever the bound on an entry's error is more than it may lose."""
    unseen = np.asarray(0.0 if _is_modest(x) and _is_modest(z) else 2.0**-537)

    def error_and_size(a: F64, b: F64) -> tuple[F64, F64]:
        found = bounded(*(Bounded(p, unseen + np.zeros_like(p), _OWN) for p in (a, b))).settled()
        return found.error, np.fmax(np.abs(found.value) - found.error, 0)

    error, size = error_and_size(x, z)
    scale = np.sqrt(error_and_size(x, x)[1]) * np.sqrt(error_and_size(z, z)[1])
    allowed = (_ROUNDINGS + 4 * x.shape[-1]) * _OWN.u * np.maximum(scale, size)
    # Past the edge of a compact kernel the value is exactly 0, and has no digits to keep.
    allowed = np.where(values == 0, allowed, np.minimum(allowed, _SHARE * size))
    return np.where(error <= allowed + _NEGLIGIBLE, values, np.nan)
