"""Call a kernel's formula with symbols, to record its steps."""

import inspect
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

from kmref import arithmetic
from kmref.arithmetic import FormulaError
from kmref.arithmetic.symbol import Symbol
from kmref.arithmetic.trace import Inner, Trace
from kmref.kernels.parameters import declarations

_PRIMITIVES = {name: getattr(arithmetic, name) for name in arithmetic.__all__} | {"abs": None}
_MOST_KEPT = 512
_kept: dict[tuple[object, ...], Trace] = {}


def is_own(definition: object) -> bool:
    """Whether a class or a function is kmref's, and so is held to kmref's laws by its tests."""
    module = str(getattr(definition, "__module__", ""))
    return module.startswith("kmref.") and not module.startswith("kmref.subjects.")


def traced(kernel: Any, arguments: Mapping[str, Any]) -> Trace:
    """The steps of the kernel's own formula. An inner kernel is one step.

    The trace of a formula that reads only its arguments serves every value of the free parameters.
    Any other may read a global that changes, and is traced anew for each kernel.
    """
    kind: Any = type(kernel)
    if not (is_own(formula := kind.formula) or _is_closed(formula, kernel)):
        return _trace(kernel, arguments)
    key: tuple[object, ...] = (kind, getattr(formula, "__code__", None), formula)
    for value, declared in zip(arguments.values(), declarations(kind).values(), strict=True):
        if declared.kind not in ("kernel", "table"):
            key += (isinstance(value, tuple) if declared.free else value,)
    if (trace := _kept.get(key)) is None:
        if len(_kept) >= _MOST_KEPT:
            forget_traces()
        trace = _kept[key] = _trace(kernel, arguments)
    return trace


def _is_closed(formula: Any, kernel: Any) -> bool:
    """Whether it is a plain function in which every name but its arguments is a primitive."""
    if type(formula) is not FunctionType or kernel.formula is not formula:
        return False
    code, known = formula.__code__, formula.__globals__
    nested = any(isinstance(each, CodeType) for each in code.co_consts)
    plain = all(known.get(name) is _PRIMITIVES.get(name, _PRIMITIVES) for name in code.co_names)
    return plain and not (nested or formula.__closure__ or formula.__defaults__)


def forget_traces() -> None:
    _kept.clear()


def _trace(kernel: Any, arguments: Mapping[str, Any]) -> Trace:
    kind: Any = type(kernel)
    x, z = Symbol(varies=True, vector=True), Symbol(varies=True, vector=True)
    # A method's `self` holds symbols too, or a parameter read from it would have no derivative.
    stand_in = object.__new__(kind)
    vars(stand_in).update({k: v for k, v in vars(kernel).items() if not _holds_floats(v)})
    given, symbols = dict(arguments), [x, z]
    for name, declared in declarations(kind).items():
        value = arguments[name]
        symbols.append((Inner if declared.kind == "kernel" else Symbol)())
        symbols[-1].vector = isinstance(value, tuple)
        if declared.kind in ("real", "kernel", "table"):
            given[name] = symbols[-1]
        object.__setattr__(stand_in, name, value if declared.fixed else given[name])
    try:
        return Trace(symbols, stand_in.formula(x, z, **given))
    except FormulaError as error:
        message = f"{kind.__name__}.formula: {error}"
        raise FormulaError(message).with_traceback(error.__traceback__) from None
    except (TypeError, AttributeError) as error:
        if explanation := _misdeclared(kernel, list(given), error):
            raise FormulaError(f"{kind.__name__}.formula: {explanation}") from error
        raise


def _holds_floats(value: object) -> bool:
    if isinstance(value, tuple | list | dict):
        return any(map(_holds_floats, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) or hasattr(type(value), "dtype")


def _misdeclared(kernel: Any, names: list[str], error: Exception) -> str | None:
    if isinstance(error, AttributeError) and error.name in vars(kernel):
        return f"self.{error.name} was rounded beforehand; compute it inside the formula"
    try:
        inspect.signature(kernel.formula).bind(None, None, **dict.fromkeys(names))
    except TypeError:
        return (
            f"it must be a @staticmethod formula({', '.join(['x', 'z', *names])}). Its arguments "
            "after x and z are the annotated fields of a class under @dataclass(frozen=True)"
        )
    return None
