"""One test vector, and the comparison that a consumer makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.precision import Precision
from kmref.checking.facts import DType
from kmref.checking.judging import Verdict, VerdictWord
from kmref.laws.answers import as_float64


@dataclass(frozen=True, eq=False)
class Expected:
    """The correctly rounded value of an output, and for each dtype the error of each entry.

    `allowed` is what a sound algorithm may show, and `unstable` what one that cancels may show.
    A dtype is missing from `unstable` where such an algorithm may return anything, even NaN.
    """

    true: F64
    allowed: Mapping[str, F64]
    unstable: Mapping[str, F64]

    def verdict(self, got: F64, dtype: str) -> Verdict:
        if got.shape != self.true.shape:
            return Verdict.WRONG
        with np.errstate(over="ignore"):
            error = np.abs(got - self.true)
        if np.all(error <= self.allowed[dtype]):
            return Verdict.RIGHT
        explained = dtype not in self.unstable or np.all(error <= self.unstable[dtype])
        return Verdict.UNSTABLE if explained else Verdict.WRONG


@dataclass(frozen=True, eq=False)
class Vector:
    """A call and its expected outputs. `targets` is the fault that the case is there to find.

    `facts` are those that the outputs depend on, such as a trend.
    """

    id: str
    operation: str
    family: str
    targets: str
    case: Case
    outputs: Mapping[str, Expected]
    facts: Mapping[str, str] = field(default_factory=dict)

    def verdict(self, got: Any, dtype: DType = "float64") -> VerdictWord:
        """Judge one output, or a dict of them. It is undecided if none has an allowance."""
        format_name = Precision(cast(str, dtype)).dtype
        if not isinstance(got, Mapping):
            if len(self.outputs) > 1:
                raise TypeError(f"got must be a dict with any of {list(self.outputs)}")
            got = dict.fromkeys(self.outputs, got)
        verdicts = [
            expected.verdict(as_float64(got[name], name), format_name)
            for name, expected in self.outputs.items()
            if name in got and format_name in expected.allowed
        ]
        return max(verdicts, key=lambda verdict: verdict.severity, default=Verdict.UNDECIDED)
