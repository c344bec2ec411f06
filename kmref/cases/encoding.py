"""Cases as JSON values. Replay files, vectors and the child-process protocol all use this form.

A double is the shortest decimal that reads back to the same bits, or one of the strings "NaN",
"Infinity" and "-Infinity". An array is nested lists. A kernel is an object with its "kind".
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kmref.cases.case import LAYOUTS, Case
from kmref.kernels import Kernel

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def encode(value: Any) -> Any:
    """A kernel, array, number or dict of them as a value for `json.dumps`."""
    match value:
        case Kernel():
            return {"kind": type(value).__name__, **encode(value.arguments)}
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
        return np.array(_numbers(value), dtype=np.float64)
    except (OverflowError, RecursionError) as error:
        raise ValueError(f"not an array of doubles: {error}") from None


def _descendants(kind: type[Kernel]) -> Iterator[type[Kernel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def kernel_kinds() -> dict[str, type[Kernel]]:
    """Every kernel class that has been imported, by name. kmref's own names come first."""
    import kmref.deep  # noqa: F401 (it defines kernels)

    kinds = sorted(_descendants(Kernel), key=lambda kind: kind.__module__.startswith("kmref."))
    return {kind.__name__: kind for kind in kinds}


def decode_kernel(value: dict[str, Any]) -> Kernel:
    fields = dict(value)
    kinds, name = kernel_kinds(), str(fields.pop("kind", None))
    if name not in kinds:
        raise ValueError(f"unknown kind of kernel {name!r}; import the module that defines it")
    fields = {k: decode_kernel(v) if isinstance(v, dict) else v for k, v in fields.items()}
    return kinds[name](**fields)


def decode(value: Any) -> Any:
    """One argument of a case."""
    if isinstance(value, dict):
        return decode_kernel(value)
    return decode_array(value) if isinstance(value, list) else value


def encode_case(case: Case) -> dict[str, Any]:
    before = {} if case.before is None else {"before": encode_case(case.before)}
    arguments = encode(dict(case.arguments))
    return {"regime": case.regime, "layout": case.layout, "arguments": arguments, **before}


def decode_case(value: dict[str, Any]) -> Case:
    if (layout := value.get("layout", "rows")) not in LAYOUTS:
        raise ValueError(f"unknown layout {layout!r}")
    arguments = {name: decode(item) for name, item in value["arguments"].items()}
    before = decode_case(value["before"]) if "before" in value else None
    return Case(arguments, str(value.get("regime", "")), layout, before)
