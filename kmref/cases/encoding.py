"""Cases as JSON values. Replay files, vectors and the child-process protocol all use this form.

A double is the shortest decimal that reads back to the same bits, or one of the strings "NaN",
"Infinity" and "-Infinity". An array is nested lists. A kernel is an object with its "kind".
The decoders raise ValueError for any JSON value that is not of this form.
"""

import dataclasses
import json
import math
from typing import Any, TypeVar

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, LAYOUTS, C, Case
from kmref.gram import precomputed as precomputed  # a class is known once it is imported
from kmref.kernels import Kernel
from kmref.kernels.catalogue import kernel_kinds, stored_name
from kmref.kernels.formula import made
from kmref.kernels.parameters import declarations

T = TypeVar("T")

_DEEPEST = 200
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def encode(value: Any) -> Any:
    """A kernel, array, number or dict of them as a value for `json.dumps`."""
    match value:
        case Kernel():
            return {"kind": stored_name(type(value)), **encode(value.arguments)}
        case np.ndarray() if value.dtype == bool:
            return value.astype(int).tolist()
        case np.ndarray() | np.generic():
            return value.tolist() if np.isfinite(value).all() else encode(value.tolist())
        case dict():
            return {name: encode(item) for name, item in value.items()}
        case list() | tuple():
            return [encode(item) for item in value]
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def dumps(value: Any) -> str:
    """`value` as strict JSON on one line, with no spaces."""
    return json.dumps(encode(value), separators=(",", ":"), allow_nan=False)


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [item if type(item) is float else _numbers(item) for item in value]
    if isinstance(value, str) and value in _NOT_FINITE:
        return _NOT_FINITE[value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"expected a number, found {value!r:.40}")
    return value


def decode_array(value: Any) -> Any:
    """A number or nested lists of numbers as a float64 array."""
    try:
        numbers = _numbers(value)
    except RecursionError:
        raise ValueError("an array is nested too deeply") from None
    try:
        return np.array(numbers, dtype=np.float64)
    except OverflowError:
        raise ValueError("an array holds a number too large for a double") from None
    except ValueError:
        raise ValueError("the rows of an array differ in length or depth") from None


def member(value: Any, key: str, kind: type[T]) -> T:
    """`value[key]`, if `value` is an object that has such a member of that type."""
    if not isinstance(value, dict):
        raise ValueError(f"expected an object with {key!r}, found {value!r:.40}")
    if key not in value:
        raise ValueError(f"{key!r} is missing")
    found = value[key]
    if not isinstance(found, kind):
        raise ValueError(f"{key!r} must be a {kind.__name__}, not {found!r:.40}")
    return found


def _field(item: object) -> object:
    return math.inf if item == "Infinity" else item


def _has_fields(kind: type[Kernel], value: dict[str, Any]) -> bool:
    return value.keys() - {"kind"} == declarations(kind).keys()


def _kernel(value: Any, kinds: dict[str, type[Kernel]], depth: int) -> Kernel:
    if depth > _DEEPEST:
        raise ValueError(f"a kernel is nested more than {_DEEPEST} deep")
    if (name := member(value, "kind", str)) not in kinds:
        raise ValueError(
            f"unknown kind of kernel {name!r:.40}; import the module that defines it, "
            "or name it to the command as --kernel FILE.py:NAME"
        )
    # A file may be older than the built-in kernel of its name, and then its fields tell.
    fitting = (k for k in (name, f"my.{name}") if k in kinds and _has_fields(kinds[k], value))
    name = next(fitting, name)
    inner = {key for key, each in declarations(kinds[name]).items() if each.kind == "kernel"}
    fields = {
        key: _kernel(item, kinds, depth + 1) if key in inner else _field(item)
        for key, item in value.items()
        if key != "kind"
    }
    complete = _has_fields(kinds[name], value)  # its __init__ may take others
    try:
        return made(kinds[name], fields) if complete else kinds[name](**fields)
    except (TypeError, OverflowError) as error:
        raise ValueError(f"not a valid {name}: {error}") from None


def decode_kernel(value: dict[str, Any]) -> Kernel:
    return _kernel(value, kernel_kinds(), 0)


def decode(value: Any) -> Any:
    """One argument of a case."""
    if isinstance(value, dict):
        return decode_kernel(value)
    if isinstance(value, str):
        return _NOT_FINITE.get(value, value)
    return decode_array(value) if isinstance(value, list) else value


def encode_case(case: Case) -> dict[str, Any]:
    before = {} if case.before is None else {"before": encode_case(case.before)}
    arguments = encode(case.arguments)
    return {"regime": case.regime, "layout": case.layout, "arguments": arguments, **before}


def _argument(name: str, value: Any) -> Any:
    try:
        return decode(value)
    except ValueError as error:
        raise ValueError(f"in {name}, {error}") from None


def _call(value: Any, inputs: type[C]) -> C:
    case = inputs.read({k: _argument(k, v) for k, v in member(value, "arguments", dict).items()})
    if (layout := value.get("layout", "rows")) not in list(LAYOUTS):
        raise ValueError(f"unknown layout {layout!r:.40}")
    for name, array in case.arrays.items() if layout in INTEGER_LAYOUTS else ():
        with np.errstate(invalid="ignore"):
            if not np.array_equal(array.astype(layout), array):
                raise ValueError(f"{name} holds numbers that the layout {layout} cannot")
    return dataclasses.replace(case, regime=str(value.get("regime", "")), layout=layout)


def decode_case(value: dict[str, Any], inputs: type[C]) -> C:
    """A case with the given record of inputs."""
    case = _call(value, inputs)
    before = decode_case(value["before"], inputs) if "before" in value else None
    return dataclasses.replace(case, before=before)
