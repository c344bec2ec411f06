"""A function under test: hand it a case, and take back float64 arrays or a fault."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.precision import Precision
from kmref.laws.operation import Operation
from kmref.runtime.foreign import on_host


class UsageError(TypeError, ValueError):
    """The function cannot be checked as it was given. This is never a verdict on it."""


@dataclass(eq=False)
class Fault(Exception):
    """The subject failed in a way that needs no allowance. `entry` is an output and an index."""

    kind: Literal["exception", "memory", "not finite", "shape", "input", "overwrite", "process"]
    message: str
    entry: tuple[str, tuple[int, ...]] | None = None
    case: Case | None = None  # the one call of a sequence that is to blame

    def __str__(self) -> str:
        return self.message

    @property
    def timed_out(self) -> bool:
        """Whether a child process hung, which makes every further try dear."""
        return self.kind == "process" and isinstance(self.__cause__, TimeoutError)


@dataclass
class Memory:
    """The buffers and results of earlier calls, for a law about sequences of calls."""

    buffers: dict[str, NDArray[Any]] = field(default_factory=dict)
    results: list[object] = field(default_factory=list)
    answers: list[dict[str, F64]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Subject:
    """`tolerance` is the relative residual at which an iterative solver says that it stops."""

    operation: Operation
    function: Callable[..., Any]
    name: str = "subject"
    precision: Precision = Precision()  # noqa: RUF009 (it is frozen)
    tolerance: float = 0.0
    tier: Tier = Tier.BACKWARD
    memory: Memory | None = None

    @classmethod
    def own(cls, operation: Operation, function: Callable[..., Any] | None = None) -> Self:
        """kmref's own function, or a stand-in for it, held to the forward bound."""
        return cls(operation, function or operation.own, "kmref", tier=Tier.FORWARD)

    @property
    def rounding(self) -> Rounding:
        """The rounding that a right answer may show."""
        return self.precision.rounding(self.tier)

    @property
    def unstable(self) -> Rounding:
        """The rounding that an unstable answer may show."""
        return self.precision.rounding(Tier.UNSTABLE)

    def answering(self, outputs: Mapping[str, F64]) -> Self:
        """A subject that gives these outputs whatever it is asked."""
        answer = dict(outputs) if len(self.operation.outputs) > 1 else next(iter(outputs.values()))
        return replace(self, function=lambda *arguments: answer)

    def accepts(self, count: int) -> bool:
        """Whether the function can be called with this many arguments."""
        try:
            if self._signature is not None:
                self._signature.bind(*range(count))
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
    def _has_defaults(self) -> bool:
        parameters = list(self._signature.parameters.values()) if self._signature else []
        optional = parameters[len(self.operation.arguments) - 1 :][:1]
        return any(p.default is not inspect.Parameter.empty for p in optional)

    def __call__(self, case: Case, **changes: Any) -> dict[str, F64]:
        """The outputs for `case`, with some arguments changed. Raises Fault."""
        case = case.changed(**changes)
        passed = self._handed_over(case)
        saved = {k: v.copy() for k, v in passed.items() if isinstance(v, np.ndarray)}
        earlier = self.memory.results if self.memory else []
        snapshots = [self._outputs(result) for result in earlier]
        result = self._run(list(passed.values()))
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
        sizes = self.operation.sizes(case)
        return {k: self._checked(k, v, sizes) for k, v in self._outputs(result).items()}

    def _handed_over(self, case: Case) -> dict[str, Any]:
        passed: dict[str, Any] = {}
        for name, value in self.operation.completed(case).items():
            twin = self.operation.defaults.get(name)
            if twin and name not in case and self._has_defaults:
                continue
            if twin and (name not in case or case.layout == "shared") and _same(value, case[twin]):
                value = passed[twin]
            elif isinstance(value, np.ndarray):
                value = self._buffer(name, value, case.layout)
            passed[name] = value
        return passed

    def _buffer(self, name: str, values: F64, layout: str) -> NDArray[Any]:
        dtype = layout if layout in INTEGER_LAYOUTS else self.precision.carrier
        buffer: NDArray[Any]
        if layout == "strided" and values.ndim:
            every_other = (slice(None, None, 2),) * values.ndim
            buffer = np.full([2 * length for length in values.shape], 7, dtype)[every_other]
        else:
            buffer = np.empty(values.shape, dtype, order="F" if layout == "columns" else "C")
        # `ascontiguousarray` passes a single row with whatever strides it has, and some of torch's
        # GPU kernels refuse all but the usual ones.
        if buffer.flags.c_contiguous:
            buffer = np.empty(values.shape, dtype)
        if self.memory:
            buffer = self.memory.buffers.setdefault(f"{name}{values.shape}", buffer)
        buffer[...] = values
        return buffer

    def _run(self, arguments: list[Any]) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return self.function(*arguments)
        except (Fault, UsageError, KeyboardInterrupt):
            raise
        except ImportError as error:
            raise UsageError(f"{self.name} cannot import what it needs: {error}") from error
        except BaseException as error:  # such as SystemExit, or a panic in Rust
            raise _raised(error) from error

    def _outputs(self, result: Any) -> dict[str, F64]:
        names = list(self.operation.outputs)
        if not isinstance(result, Mapping) or (len(names) == 1 and not result):
            if len(names) > 1:
                found = type(result).__name__
                raise UsageError(
                    f"{self.name} must return a dict with any of {names}, not a {found}"
                )
            result = {names[0]: result}
        if unknown := [key for key in result if key not in names]:
            raise UsageError(f"{self.name} returned the unknown key {unknown[0]!r}; use {names}")
        return {name: as_float64(result[name], name) for name in names if name in result}

    def _checked(self, name: str, value: F64, sizes: dict[str, int]) -> F64:
        axes = self.operation.outputs[name]
        if axes == "" and value.size == 1:
            value = value.reshape(())
        elif axes != "*":
            wanted = tuple(sizes.get(axis, axis) for axis in axes.split())
            lengths = zip(wanted, value.shape, strict=False)
            if value.ndim != len(wanted) or any(isinstance(a, int) and a != b for a, b in lengths):
                raise Fault("shape", f"returned {name} of shape {value.shape}, not {wanted}")
        if not np.isfinite(value).all():
            index = tuple(np.argwhere(~np.isfinite(value))[0].tolist())
            message = f"returned {name}{list(index) or ''} = {value[index]}"
            raise Fault("not finite", message, (name, index))
        return value


def _same(left: F64, right: F64) -> bool:
    return left is right or np.array_equal(left, right)


def _raised(error: BaseException) -> Fault:
    message = f"raised {type(error).__name__}: {' '.join(str(error).split()):.200}"
    # torch and JAX report a full GPU as a RuntimeError.
    full = isinstance(error, MemoryError) or "out of memory" in message.lower()
    return Fault("memory" if full else "exception", message)


def as_float64(value: Any, name: str) -> F64:
    """A float64 copy of anything that NumPy can convert, or of an array on a GPU."""
    try:
        array = np.asarray(on_host(value))
        if value is None or array.dtype.kind in "cUS":
            raise TypeError("it must hold real numbers")
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise Fault("shape", f"returned a {type(value).__name__} as {name}: {error}") from None
    except (RuntimeError, MemoryError) as error:  # a GPU reports only when its result is fetched
        raise _raised(error) from error
