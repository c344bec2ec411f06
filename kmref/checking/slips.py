"""Tell a slip in a parameter from the rounding of a half-precision format.

There, cancellation could explain an error of 5% in any one entry. But rounding scatters from entry
to entry and from case to case, and a slip is the same everywhere. So the errors of many ordinary
cases are regressed on the derivatives by the log parameters.
"""

import contextlib
import functools
import itertools
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.ranges import Interval
from kmref.kernels import Kernel
from kmref.laws import Comparison, Subject
from kmref.laws.answers import Fault
from kmref.laws.comparison import Values
from kmref.runtime.errors import PrecisionError

_REGIMES, _ROUNDS = ("ordinary", "line", "far_tails"), 8
_ROUNDINGS = 6  # on its way into a formula, a parameter may be moved steadily by so many
_STANDARD_ERRORS = 4
_LARGEST = 0.5  # an effect that needs a larger slip is not that parameter's
_STEP = 0.05


def has_slipped(subject: Subject, case: Case, comparisons: list[Comparison]) -> bool:
    """Whether one parameter is off by a steady factor, which halves this case's errors too."""
    if subject.rounding.u == subject.rounding.u_sum:
        return False
    with contextlib.suppress(Fault, np.linalg.LinAlgError):
        errors, slopes = _regression(subject, case, comparisons)
        size, least = np.linalg.norm(errors), _ROUNDINGS * subject.rounding.u

        def explains(slope: F64, slip: float) -> bool:
            return least < abs(slip) < _LARGEST and np.linalg.norm(errors - slip * slope) < size / 2

        # The other cases are dear, so this one must first look like a slip by itself.
        if any(explains(each, errors @ each / (each @ each)) for each in slopes[1:]):
            slips = _steady_slips(subject, tuple(case.kernels.values())[:1])
            return any(map(explains, slopes[1:], slips))
    return False


def _stepped(case: Case, step: float) -> list[Case]:
    """The case with each log parameter in turn moved. Those of all columns move together."""
    cases, factor = [], float(np.exp(step))
    for name, value in case.arguments.items():
        if isinstance(value, float):
            cases.append(case.changed(**{name: value * factor}))
        values = value.parameters if isinstance(value, Kernel) else {}
        for _, group in itertools.groupby(values, lambda key: key.partition("[")[0]):
            moved = {key: Interval(*value.ranges[key]).clip(values[key] * factor) for key in group}
            cases.append(case.changed(**{name: value.with_parameters(moved)}))
    return cases


def _change(new: Values, old: Values) -> F64:
    """new − old, to first order. In a kernel's tail, the logarithm moves in proportion."""
    ratio = np.divide(new, old)
    return np.where(ratio > 0, old * np.log(ratio), np.subtract(new, old))


def _regression(subject: Subject, case: Case, comparisons: list[Comparison]) -> tuple[F64, F64]:
    """The errors; and the outputs, then their derivatives. Each is in units of its bound."""
    own = Subject.own(subject.operation)
    plain, ends = own(case), [[*map(own, _stepped(case, step))] for step in (_STEP, -_STEP)]
    blocks = [np.zeros((2 + len(ends[0]), 0))]
    for found in comparisons:
        true = plain.get(found.output)
        if true is not None and not found.label and true.shape == np.shape(found.got):
            up, down = (np.array([_change(o[found.output], true) for o in end]) for end in ends)
            bent = np.abs(up + down).sum(axis=0)  # what no straight line can follow
            rows = np.array([_change(found.got, found.true), true, *(up - down) / (2 * _STEP)])
            rows = np.nan_to_num(rows / (found.bound + bent), posinf=0, neginf=0)
            blocks.append(rows.reshape(len(rows), -1))
    table = np.hstack(blocks)
    return table[0], table[1:]


@functools.lru_cache(maxsize=16)
def _steady_slips(subject: Subject, kernels: tuple[Kernel, ...]) -> F64:
    """For each parameter, the logarithm of its factor; or 0 if rounding or chance could give it."""
    truth, u, found = subject.operation.truth, subject.rounding.u, []
    assert truth is not None
    scope = replace(subject.limits, kernels=kernels)
    regimes = [each for each in truth.regimes if each.name in _REGIMES] or truth.regimes[:1]
    for regime, turn in itertools.product(regimes, range(_ROUNDS)):
        if case := regime.case(Dice.seeded(turn, regime.name), scope):
            with contextlib.suppress(Fault, PrecisionError):
                errors, slopes = _regression(subject, case, truth.comparisons(subject, case))
                found.append(slopes @ np.vstack([errors, slopes]).T)
    if (n := len(found)) < _ROUNDS or len({each.shape for each in found}) > 1:
        return np.zeros(0)
    total = np.sum(found, axis=0)
    total[0, 1] += (1 / (16 * u)) ** 2  # truncation shrinks every output alike, but only a little
    # Errors within a case may move together, so the jackknife leaves out whole cases.
    fits = [np.linalg.lstsq((total - each)[:, 1:], (total - each)[:, 0])[0][1:] for each in found]
    slips, spread = np.mean(fits, axis=0), np.std(fits, axis=0) * (n - 1) ** 0.5
    return np.where(np.abs(slips) > _ROUNDINGS * u + _STANDARD_ERRORS * spread, slips, 0.0)
