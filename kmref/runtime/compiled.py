"""`@compiled` turns a plain Python loop into machine code, with numba, when it is first called.

A loop releases the GIL, and rounds exactly as it is written: no `fastmath` flag is on, so write
`muladd` or `fma` to join a product and a sum. It may call other plain functions by name.
"""

import dis
import functools
import inspect
import logging  # noqa: F401 (see the fork hook)
import os
import signal
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar, get_origin

import numpy as np

from kmref.runtime.memory import require_room_to_compile

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Marks an array that the loop writes to. It must be C-contiguous, as it cannot be copied.
Written: TypeAlias = Annotated[Value, "written"]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_compiling = threading.RLock()

# A child must not inherit numba's locks in another's hands. The hook that is registered last runs
# first, so this one waits for numba before `logging` takes a lock that numba needs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


def muladd(a: float, b: float, c: float) -> float:
    """a·b + c. A compiled loop rounds it once, in one instruction, if the processor can."""
    return a * b + c


def fma(a: float, b: float, c: float) -> float:
    """a·b + c, always rounded once. That is slow on a processor without the instruction."""
    if not np.isfinite([a, b, a * b + c]).all():
        return a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def compiled(loop: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Compile `loop` once, for positional arguments that are arrays, `float`, `int` or `bool`.

    An array keeps its dtype and its number of axes from call to call. Unless it is `Written`, it
    may be read-only or strided, and is then copied, so that every call runs the same code.
    """
    kinds = [p.annotation for p in inspect.signature(loop, eval_str=True).parameters.values()]
    read = [i for i, kind in enumerate(kinds) if not _scalar(kind) and not _written(kind)]
    machine_code: list[Callable[..., Value]] = []

    @functools.wraps(loop)
    def call(*given: Any) -> Value:
        arguments = list(given)
        for i in read:
            if not ((flags := given[i].flags).c_contiguous and flags.aligned):
                arguments[i] = given[i].copy()
        if not machine_code:
            with _compiling, _uninterrupted():
                if not machine_code:
                    machine_code.append(_compile(loop, kinds, arguments))
        return machine_code[0](*arguments)

    return call  # type: ignore[return-value]


def _scalar(kind: object) -> bool:
    return kind in (float, int, bool)


def _written(kind: object) -> bool:
    return get_origin(kind) is Annotated


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back for a moment, as numba stays broken once its import has been cut short."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    pressed: list[int] = []
    signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _compile(loop: Any, kinds: list[Any], arguments: list[Any]) -> Any:
    require_room_to_compile()
    import numba

    signature = tuple(
        numba.typeof(kind())
        if _scalar(kind)
        else numba.typeof(argument).copy(layout="C", readonly=not _written(kind))
        for kind, argument in zip(kinds, arguments, strict=True)
    )
    helpers = set(_called_by(loop))
    for helper in helpers:
        _teach_numba(helper)
    try:
        # numba notices a change to the loop's own file only, so the others go into its name.
        others = {helper.__code__.co_filename for helper in helpers} - {loop.__code__.co_filename}
        named = FunctionType(loop.__code__, loop.__globals__)
        named.__qualname__ += (
            f"{zlib.crc32(b''.join(Path(p).read_bytes() for p in sorted(others)))}"
        )
        return numba.njit(signature, cache=True, **_OPTIONS)(named)
    except Exception:  # nowhere to write, a full disk or a damaged cache; a real error recurs
        return numba.njit(signature, **_OPTIONS)(loop)


def _called_by(function: Any) -> Iterator[FunctionType]:
    """The plain functions that `function` calls by name, and those that they call."""
    for step in dis.get_instructions(function):
        found = function.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
        if isinstance(found, FunctionType):
            yield found
            if found is not fma:
                yield from _called_by(found)


@functools.cache
def _teach_numba(helper: FunctionType) -> None:
    from llvmlite import ir
    from numba import extending, float64

    if helper not in (fma, muladd):
        extending.register_jitable(forceinline=True, **_OPTIONS)(helper)
        return
    name, three = "llvm.fma" if helper is fma else "llvm.fmuladd", (float64, float64, float64)

    def lowered(context: object, builder: Any, signature: object, values: Any) -> object:
        double = values[0].type
        kind = ir.FunctionType(double, [double] * 3)
        return builder.call(builder.module.declare_intrinsic(name, [double], kind), values)

    extending.type_callable(helper)(lambda context: lambda a, b, c: float64(*three))
    extending.lower_builtin(helper, *three)(lowered)
