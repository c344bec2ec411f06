"""Make a failing case as small and as round as it can be, while it fails in the same way."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, judge
from kmref.kernels import Kernel
from kmref.laws import Operation, Subject
from kmref.runtime.arrays import F64, Index

_BUDGET = 500  # calls on small cases; it is not a time, so that a seed fixes the result
_ENTRIES_PER_CALL = 15_000
_DEAREST = 30
_CLEAR = 50.0  # a failure is not shrunk to one that is only marginal


def shrink(failure: Failure, subject: Subject, scope: Scope) -> Failure:
    if failure.case.before is not None or failure.timed_out:
        return failure
    shrinker = _Shrinker(failure, subject, scope)
    while True:
        start = shrinker.best
        shrinker.drop_entries()
        shrinker.simplify()
        if shrinker.best is start:
            return start


def _manner(failure: Failure) -> tuple[object, ...]:
    return failure.verdict, failure.kind, failure.fault and type(failure.fault.__cause__)


class _Shrinker:
    def __init__(self, failure: Failure, subject: Subject, scope: Scope) -> None:
        self.best, self.subject, self.scope = failure, subject, scope
        self.operation = failure.law.operation
        self.budget = float(_BUDGET)
        self.least_ratio = min(failure.ratio / 2, _CLEAR)
        # A kernel that was given as a value may be the only one that the subject knows.
        self.free_kernel = all(isinstance(entry, str) for entry in scope.kernels)

    def attempt(self, case: Case) -> bool:
        if self.budget <= 0 or not self._fair(case):
            return False
        sizes = self.operation.sizes(case)
        entries = sizes.get("n", 1) * max(sizes.get("m", 1), min(sizes.get("n", 1), 1000))
        self.budget -= min(1 + entries / _ENTRIES_PER_CALL, _DEAREST)
        found = judge(self.best.law, self.subject, case).failure
        if found and found.timed_out:
            self.budget = 0
        if not found or _manner(found) != _manner(self.best) or found.ratio < self.least_ratio:
            return False
        self.best = found
        return True

    def _fair(self, case: Case) -> bool:
        axes = self.operation.arguments
        points = [array for name, array in case.arrays.items() if axes.get(name, "").endswith(" d")]
        if (
            "kernel" in case
            and points
            and not self.scope.is_fair(case["kernel"], np.vstack(points))
        ):
            return False
        return self.operation.valid(case)

    def drop_entries(self) -> None:
        case, axes = self.best.case, self.operation.arguments
        names = dict.fromkeys(axis for name in case.arrays for axis in axes.get(name, "").split())
        per_column = "kernel" in case and case["kernel"].column_counts and not self.free_kernel
        for axis in names:
            if axis != "*" and not (axis == "d" and (self.scope.dims or per_column)):
                self._shorten(axis)

    def _shorten(self, axis: str) -> None:
        """Keep only the rows at fault. Failing that, drop ever smaller runs of rows."""
        length = self.operation.sizes(self.best.case)[axis]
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
        case = _keeping(self.operation, self.best.case, axis, keep)
        sizes, twin = self.operation.sizes(self.best.case), {"n": "m", "m": "n"}.get(axis, "")
        if sizes.get(twin) == sizes[axis] and not self.operation.valid(case):
            case = _keeping(self.operation, case, twin, keep)  # it may have to stay square
        return self.attempt(case)

    def simplify(self) -> None:
        if self.best.case.layout != "rows":
            self.attempt(replace(self.best.case, layout="rows"))
        kernel = self.best.case.arguments.get("kernel")
        for name, value in (
            list(kernel.parameters.items())[:8] if kernel and self.free_kernel else ()
        ):
            if value != 1:
                simpler = self.best.case["kernel"].with_parameters({name: 1.0})
                self.attempt(self.best.case.changed(kernel=simpler))
        if self.best.case.layout not in INTEGER_LAYOUTS:
            small = [name for name, array in self.best.case.arrays.items() if array.size <= 64]
            for names in [small, *([name] for name in small)] if small else []:
                any(self.attempt(case) for case in self._rounder(names))

    def _rounder(self, names: list[str]) -> Iterator[Case]:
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


def _keeping(operation: Operation, case: Case, axis: str, keep: Index) -> Case:
    """The case with only some positions of one axis."""
    changes: dict[str, object] = {}
    for name, array in case.arrays.items():
        for position, label in enumerate(operation.arguments.get(name, "").split()):
            if label == axis:
                changes[name] = array = array.take(keep, axis=position)
    if axis == "d":
        kernels = {k: v for k, v in case.arguments.items() if isinstance(v, Kernel)}
        changes |= {name: _on_columns(kernel, keep) for name, kernel in kernels.items()}
    return case.changed(**changes)


def _on_columns(kernel: Kernel, keep: Index) -> Kernel:
    arguments = kernel.arguments
    for name, value in arguments.items():
        if isinstance(value, Kernel):
            arguments[name] = _on_columns(value, keep)
        elif isinstance(value, tuple):
            arguments[name] = tuple(value[k] for k in keep)
    return type(kernel)(**arguments)
