"""A function under test: hand it a case, and take back float64 arrays or a fault."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.case import Case
from kmref.cases.precision import Precision
from kmref.cases.scope import OWN_SCOPE, Scope
from kmref.laws.answers import Fault, UsageError, as_float64, fault_of, require_finite, wanted_shape
from kmref.laws.buffers import Memory, as_views, buffer_of
from kmref.laws.comparison import Comparison
from kmref.runtime.caching import cached_property
from kmref.runtime.foreign import is_always_2d

if TYPE_CHECKING:
    from kmref.laws.operation import Difficulty, Operation


@dataclass(frozen=True, eq=False)
class Subject:
    """The function under test with the facts that were declared of it, as a law gets it.

    `subject(case)` calls the function, and gives its outputs by name as float64 arrays. If it
    raises, changes an input, or returns NaN or a wrong shape, a `Fault` is raised instead, which a
    law leaves for the checker to report.

    Attributes:
        operation: What it computes.
        function: The function itself.
        name: What reports call it.
        precision: The format of its arrays, and any narrower one that it uses inside.
        tolerance: The relative residual at which it stops, if it iterates.
        tier: Which errors count as sound. A user's code may also round its inputs; kmref's may not.
        memory: The buffers and results of earlier calls, during a sequence of them.
        jitter: What it adds to the diagonal.
        accuracy: The share of each output's scale to which it approximates.
        outputs: The outputs that must come back.
        limits: The cases that it takes. It is never called on another, whichever law made that.
        facts: Every fact of `kmref.check`, as declared or by default.

    Example:
        >>> diag = kmref.laws.operation_named("diag")
        >>> subject = kmref.laws.Subject(diag, lambda k, X: (X * X).sum(axis=1))
        >>> case = diag.inputs(kmref.Linear(), np.array([[3.0, 4.0]]))
        >>> subject(case), subject.against_truth(case)["diagonal"].holds()
        ({'diagonal': array([25.])}, True)
    """

    operation: Operation[Any]
    function: Callable[..., Any]
    name: str = "subject"
    precision: Precision = Precision()  # noqa: RUF009 (it is frozen)
    tolerance: float = 0.0
    tier: Tier = Tier.BACKWARD
    memory: Memory | None = None
    jitter: float = 0.0
    accuracy: float = 0.0
    outputs: tuple[str, ...] = ()
    limits: Scope = OWN_SCOPE
    facts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def own(cls, operation: Operation[Any], function: Callable[..., Any] | None = None) -> Self:
        """kmref's own function, or a stand-in for it, held to the tighter bounds of kmref."""
        return cls(operation, function or operation.own, "kmref", tier=Tier.FORWARD)

    @property
    def rounding(self) -> Rounding:
        """The rounding that a right answer may show."""
        return self.precision.rounding(self.tier)

    @property
    def unstable(self) -> Rounding:
        """The rounding that an unstable answer may show."""
        return self.precision.rounding(Tier.UNSTABLE)

    def difficulty(self, case: Case) -> Difficulty:
        """What it means to give no answer here. That depends on the format alone."""
        with np.errstate(all="ignore"):
            return self.operation.difficulty(replace(self, tolerance=0.0, tier=Tier.BACKWARD), case)

    def against_truth(self, case: Case) -> dict[str, Comparison]:
        """Each output of one call beside its true value and its bound, for a law to build on."""
        if self.operation.truth is None:
            raise UsageError(f"the operation {self.operation.name} has no truth")
        found = self.operation.truth.comparisons(self, case)
        # A comparison with a label is of some derived quantity, such as a residual.
        return {each.output: each for each in found if not each.label and each.relation == "="}

    def answering(self, outputs: Mapping[str, F64]) -> Self:
        """A subject that gives these outputs whatever it is asked."""
        answer = dict(outputs) if len(self.operation.outputs) > 1 else next(iter(outputs.values()))
        return replace(self, function=lambda *arguments, **named: answer, outputs=())

    def accepts(self, count: int, keywords: Iterable[str] = ()) -> bool:
        """Whether the function can be called with this many arguments, and these by name."""
        try:
            if self._signature is not None:
                self._signature.bind(*range(count), **dict.fromkeys([*keywords, *self.insists_on]))
        except TypeError:
            return False
        return self._signature is not None or count == len(self.operation.arguments)

    @cached_property
    def _signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self.function)
        except ValueError:  # a compiled function
            return None

    @cached_property
    def insists_on(self) -> list[str]:
        """The keyword inputs for which the function has no default."""
        parameters = list(self._signature.parameters.values()) if self._signature else []
        return [
            p.name
            for position, p in enumerate(parameters)
            if p.name in self.operation.inputs.keywords() and p.default is p.empty
            if p.kind is p.KEYWORD_ONLY or position >= len(self.operation.arguments)
        ]

    def _has_default(self, position: int) -> bool:
        parameters = list(self._signature.parameters.values()) if self._signature else []
        return any(p.default is not p.empty for p in parameters[position : position + 1])

    def __call__(self, case: Case) -> dict[str, F64]:
        """The outputs for `case`. Raises Fault."""
        return {name: require_finite(name, got) for name, got in self.answer(case).items()}

    def answer(self, case: Case) -> dict[str, F64]:
        """The outputs for `case`, as a call gives them, except that they need not be finite."""
        if not self.limits.supports(case):
            raise Fault("outside", "the case is outside the declared facts")
        passed = self._handed_over(case)
        saved = {k: v.copy() for k, v in passed.items() if isinstance(v, np.ndarray)}
        earlier = self.memory.results if self.memory else []
        snapshots = [self._outputs(result) for result in earlier]
        result = self._run(passed)
        for name, original in saved.items():
            if not np.array_equal(passed[name], original):
                raise Fault("input", f"the call changed its input {name}")
        for old, snapshot in zip(earlier, snapshots, strict=True):
            for name, now in self._outputs(old).items():
                if not np.array_equal(now, snapshot[name], equal_nan=True):
                    raise Fault("overwrite", f"this call overwrote the {name} of the call before")
        if self.memory:
            self.memory.results.append(result)
            self.memory.answers.append(self._outputs(result))
        return {k: self._shaped(k, v, case) for k, v in self._outputs(result).items()}

    def _handed_over(self, case: Case) -> dict[str, Any]:
        """An argument that was left out is its default's own buffer, if it must be passed."""
        passed: dict[str, Any] = {}
        given, points = case.arguments, case.point_sets if case.layout == "shared" else {}
        for name, value in case.completed.items():
            if name in case.keywords():
                continue
            equal = (k for k in passed if k in points and np.array_equal(points[k], value))
            if name not in given:
                if self._has_default(len(passed)):
                    break
                value = passed[self.operation.defaults[name]]
            elif name in points and (twin := next(equal, None)):
                value = passed[twin]
            elif isinstance(value, np.ndarray):
                turn = ("columns", "rows", "strided")[len(passed) % 3]
                value = self._buffer(name, value, turn if case.layout == "mixed" else case.layout)
            passed[name] = value
        if case.layout == "views":
            passed |= as_views({name: passed[name] for name in case.point_sets})
        ones = {name: np.ones(case.shape_of(name)) for name in self.insists_on}
        for name, value in case.changed(**ones | case.named).named.items():
            passed[name] = self._buffer(name, value, case.layout)
        return passed

    def _buffer(self, name: str, values: F64, layout: str) -> NDArray[Any]:
        if self.facts.get("batched") and values.ndim == 2:  # it may take nothing else
            values = values[None, None]
        return buffer_of(name, values, layout, self.precision.carrier, self.memory)

    def _run(self, passed: dict[str, Any]) -> Any:
        named = {k: passed[k] for k in self.operation.inputs.keywords() if k in passed}
        arguments = [value for name, value in passed.items() if name not in named]
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return self.function(*arguments, **named)
        except (Fault, UsageError, KeyboardInterrupt):
            raise
        except ImportError as error:
            raise UsageError(f"{self.name} cannot import what it needs: {error}") from error
        except BaseException as error:  # such as SystemExit, or a panic in Rust
            raise fault_of(error) from error

    def _outputs(self, result: Any) -> dict[str, F64]:
        names = list(self.operation.outputs)
        named = isinstance(result, Mapping) and not hasattr(
            result, "shape"
        )  # SciPy's DOK is a dict
        if not named or (len(names) == 1 and not result):
            if len(names) > 1:
                found = type(result).__name__
                raise UsageError(
                    f"{self.name} must return a dict with any of {names}, not a {found}"
                )
            result = {names[0]: result}
        if unknown := [key for key in result if key not in names]:
            raise UsageError(f"{self.name} returned the unknown key {unknown[0]!r}; use {names}")
        if missing := [name for name in self.outputs if name not in result]:
            raise Fault("shape", f"returned no {' and no '.join(missing)}, which outputs requires")
        return {name: self._output(name, result[name]) for name in names if name in result}

    def _output(self, name: str, value: object) -> F64:
        array, axes = as_float64(value, name), self.operation.outputs[name]
        is_vector = axes != "*" and len(axes.split()) == 1
        return array.ravel() if is_vector and is_always_2d(value) and 1 in array.shape else array

    def _shaped(self, name: str, value: F64, case: Case) -> F64:
        axes, sizes = case.output_axes(name, self.operation.outputs[name], value.shape), case.sizes
        if self.facts.get("batched") and not case.leading and value.shape[:-2] == (1, 1):
            value = value[0, 0]
        if axes == "" and value.size == 1:
            value = value.reshape(())
        if value.shape != (wanted := wanted_shape(axes, sizes, value.shape)):
            raise Fault("shape", f"returned {name} of shape {value.shape}, not {wanted}")
        return value
