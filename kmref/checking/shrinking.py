"""Make a failing case as small and as round as it can be, while it fails in the same way."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Generic

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, C
from kmref.cases.editing import column_axes, keeping, row_axes
from kmref.cases.regimes import fits
from kmref.checking.judging import Failure, judge
from kmref.checking.trials import Trials
from kmref.runtime.arrays import F64, Index

_BUDGET = 500  # calls on small cases; it is not a time, so that a seed fixes the result
_ENTRIES_PER_CALL = 15_000
_DEAREST = 30
_CLEAR = 50.0  # a failure is not shrunk to one that is only marginal


def is_dear(failure: Failure[Any]) -> bool:
    """Whether its case is best left as it is."""
    regimes = (*failure.law.regimes, *failure.law.large)
    dear = any(each.name == failure.case.regime and not each.shrinks for each in regimes)
    return dear or failure.case.before is not None or failure.timed_out


def shrink(trials: Trials[C]) -> Failure[C]:
    if is_dear(trials.failure):
        return trials.failure
    shrinker = _Shrinker(trials)
    while True:
        start = shrinker.best
        shrinker.drop_entries()
        shrinker.simplify()
        if shrinker.best is start:
            return start


def _manner(failure: Failure[Any]) -> tuple[object, ...]:
    return failure.verdict, failure.kind, failure.fault and type(failure.fault.__cause__)


class _Shrinker(Generic[C]):
    def __init__(self, trials: Trials[C]) -> None:
        self.trials, self.best = trials, trials.failure
        self.subject, self.scope = trials.bench.subject, trials.bench.scope
        self.budget = float(_BUDGET)
        self.least_ratio = min(self.best.ratio / 2, _CLEAR)

    def attempt(self, case: C) -> bool:
        if self.budget <= 0 or not (self.scope.admits(case) and fits(case, self.scope)):
            return False
        if not self.subject.operation.valid(case):
            return False
        rows, *others = [case.sizes[axis] for axis in row_axes(case)] or [1]
        entries = rows * max([*others, min(rows, 1000)])
        self.budget -= min(1 + entries / _ENTRIES_PER_CALL, _DEAREST)
        outcome = judge(self.best.law, self.subject, case)
        if outcome.failure and outcome.failure.timed_out:
            self.budget = 0
        found = self.trials.same(outcome)
        if not found or _manner(found) != _manner(self.best) or found.ratio < self.least_ratio:
            return False
        self.best = found
        return True

    def drop_entries(self) -> None:
        case = self.best.case
        per_column = any(kernel.column_counts for kernel in case.kernels.values())
        fixed = self.scope.dims or (per_column and not self.scope.draws_kernels)
        axes = list(dict.fromkeys(axis for name in case.arrays for axis in case.axes(name)))
        if self.best.kind == "process":  # few more crashes are allowed, and a long axis takes many
            axes.sort(key=case.sizes.__getitem__)
        for axis in axes:
            if not (fixed and axis in column_axes(case)):
                self._shorten(axis)

    def _shorten(self, axis: str) -> None:
        """Keep only the rows at fault. Failing that, drop ever smaller runs of rows."""
        length = self.best.case.sizes[axis]
        at_fault = np.unique([i for i in self.best.index if i < length] or [0])
        for keep in [*at_fault[:, None], at_fault]:
            if len(keep) < length and self._keep(axis, keep):
                length = len(keep)
                break
        run = length // 2
        while run and self.budget > 0:
            starts = range(length - run, -1, -run) if run < length else range(0)
            # A failure that needs many rows is a matter of size, so only the ends are worth trying.
            for start in starts if length <= 64 else starts[:1]:
                keep = np.delete(np.arange(length), slice(start, start + run))
                if self._keep(axis, keep):
                    length -= run
                    break
            else:
                run //= 2

    def _keep(self, axis: str, keep: Index) -> bool:
        case, sizes = keeping(self.best.case, axis, keep), self.best.case.sizes
        rows = row_axes(case)
        allowed = self.subject.operation.valid(case) and case.suits(self.scope)
        if axis in rows and not allowed:  # it may have to stay square
            for twin in (other for other in rows if other != axis and sizes[other] == sizes[axis]):
                case = keeping(case, twin, keep)
        return self.attempt(case)

    def simplify(self) -> None:
        if self.best.case.layout != "rows":
            self.attempt(replace(self.best.case, layout="rows"))
        for name in self.best.case.named:
            self.attempt(self.best.case.changed(**{name: None}))
        for key, kernel in self.best.case.kernels.items() if self.scope.draws_kernels else ():
            for name, value in list(kernel.parameters.items())[:8]:
                if value != 1:
                    least, most = kernel.ranges[name]
                    simplest = min(max(1.0, least), most)
                    simpler = self.best.case.kernels[key].with_parameters({name: simplest})
                    self.attempt(self.best.case.changed(**{key: simpler}))
        if self.best.case.layout not in INTEGER_LAYOUTS:
            small = [name for name, array in self.best.case.arrays.items() if array.size <= 64]
            for names in [small, *([name] for name in small)] if small else []:
                any(self.attempt(case) for case in self._rounder(names))

    def _rounder(self, names: list[str]) -> Iterator[C]:
        """The case with some arrays rounded to fewer digits, the fewest first."""
        case, seen = self.best.case, []
        for digits in range(-1, 15):
            rounded = {
                name: self.scope.precision.round(_rounded(case[name], digits)) for name in names
            }
            if all(np.array_equal(rounded[name], case[name]) for name in names):
                return
            if (values := [array.tolist() for array in rounded.values()]) not in seen:
                seen.append(values)
                yield case.changed(**rounded)


def _rounded(array: F64, digits: int) -> F64:
    """Rounded to `digits` places after the leading digit of the largest entry."""
    top = math.floor(math.log10(np.abs(array).max() or 1.0))
    values = [round(value, digits - top) + 0.0 for value in array.ravel().tolist()]
    return np.reshape(values, array.shape)
