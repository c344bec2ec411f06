"""What every law allows beyond rounding: a declared accuracy or jitter, and a negligible error."""

from dataclasses import replace

import numpy as np

from kmref.cases.case import Case
from kmref.cases.inputs import Targets
from kmref.kernels.scales import value_scales
from kmref.laws.comparison import Comparison, Values
from kmref.laws.subject import Subject

_TERMS = 4  # answers that one comparison may combine
_LARGER = 16  # a law between calls may also ask for an answer of a larger scale


def kernel_scale(case: Case) -> float:
    """The largest k(x, x): the scale of a kernel value or a variance, however small this one is."""
    kernel, sets = next(iter(case.kernels.values())), case.point_sets.values()
    return max(_largest(value_scales(kernel, X, Z) ** 2) for X in sets for Z in sets)


def target_scale(case: Case) -> float:
    """The largest |y|: the scale of a prediction, however far from the data it is made."""
    kinds = case.declared()
    return max(_largest(y) for name, y in case.arrays.items() if isinstance(kinds[name], Targets))


def _largest(values: Values) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0))


def _size(found: Comparison) -> float:
    return _largest(found.true if found.scale is None else found.scale)


def with_leeway(
    comparisons: list[Comparison], subject: Subject, case: Case, *, truth: bool
) -> list[Comparison]:
    """The comparisons of a law, which is the operation's `truth` or else follows from it."""
    if subject.accuracy or subject.jitter:
        unique = truth and subject.operation.exact is not None
        judged = {each.output for each in comparisons if unique and not each.label}
        comparisons = [
            each.widened(_promised(each, subject, case, truth=truth))
            for each in comparisons
            # A residual magnifies an error that the output itself is allowed.
            if not (subject.accuracy and each.label and each.output in judged)
        ]
    return [_forgiving(each, subject.rounding.negligible) for each in comparisons]


def _promised(found: Comparison, subject: Subject, case: Case, *, truth: bool) -> float:
    """How far the compared quantity moves if each entry of the output is as far off as declared."""
    natural = subject.operation.scales.get(found.output, lambda case: 0.0)
    entry = subject.accuracy * max(_size(found), natural(case)) if subject.accuracy else 0.0
    if truth and not found.label:
        return entry
    rows = max(map(len, case.arrays.values()), default=1) if found.label else 1
    return _TERMS * rows * (entry if truth else _LARGER * entry + subject.jitter)


def _forgiving(found: Comparison, share: float) -> Comparison:
    """The comparison, in which an error under this share of the output is at worst unstable."""
    return replace(found, unstable=lambda: np.maximum(found.wider(), share * _size(found)))
