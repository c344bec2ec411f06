"""The lines that kmref and a program exchange. Each is one JSON object.

    program   {"protocol":"kmref","version":1}
    kmref     {"id":1,"operation":"gram","dtype":"float64","sizes":{...},"arguments":{...}}
    program   {"id":1,"outputs":{"K":[[0.5]]}}

A request has no spaces and repeats the length of each axis, so that C can read it with `strstr`
and `strtod`. The readers here raise ValueError, and nothing else, whatever they are given.
"""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kmref.arithmetic import F64
from kmref.cases.encoding import decode_array, dumps
from kmref.laws import Operation

VERSION = 1
GREETING = dumps({"protocol": "kmref", "version": VERSION})

_BYTES_PER_NUMBER = 64
_SPARE_BYTES = 2**20
_MOST_BYTES = 2**29
_EXCUSES = "error", "declined", "unsupported"

# What printf and JSON libraries write for a number that is not finite. Strings are matched only
# so that the words inside them are left alone.
_BARE_WORD = re.compile(
    r'"(?:[^"\\]|\\.?)*+"?|(?P<sign>[-+]?)(?P<word>nan|inf(?:inity)?|null)', re.I
)


@dataclass(frozen=True)
class Answer:
    """The `outputs`, or an `error`, or why this case is `declined` or the check `unsupported`."""

    outputs: dict[str, F64] = field(default_factory=dict)
    error: str | None = None
    unsupported: str | None = None
    declined: str | None = None


def request(
    number: int, operation: Operation[Any], dtype: str, arguments: Mapping[str, Any]
) -> bytes:
    """The line that asks for one call."""
    case, axes = operation.inputs.of(arguments), " ".join(operation.outputs.values()).split()
    axes += [axis for name in operation.arguments for axis in case.axes(name)]
    sizes = {k: length for k, length in case.sizes.items() if k in axes}
    head = {"id": number, "operation": operation.name, "dtype": dtype, "sizes": sizes}
    return dumps(head | {"arguments": dict(arguments)}).encode() + b"\n"


def longest_answer(operation: Operation[Any], arguments: Mapping[str, Any]) -> int:
    """More bytes than any answer to this call needs."""
    sizes = (case := operation.inputs.of(arguments)).sizes
    free = max([*sizes.values(), 1])  # it may be a seed, hence the cap
    longest = (case.output_axes(k, axes, (0,) * 9) for k, axes in operation.outputs.items())
    shapes = (axes.replace("*", "* *").split() for axes in longest)
    numbers = sum(math.prod(sizes.get(axis, free) for axis in shape) for shape in shapes)
    return min(_SPARE_BYTES + _BYTES_PER_NUMBER * numbers, _MOST_BYTES)


def _spelled_out(match: re.Match[str]) -> str:
    if match["word"] is None:
        return match[0]
    if match["word"].lower().startswith("inf"):
        return "-Infinity" if match["sign"] == "-" else "Infinity"
    return "NaN"


def _object(line: bytes) -> dict[str, Any]:
    text = line.decode(errors="replace")
    if any(word in line for word in (b"nan", b"NAN", b"inf", b"Inf", b"INF", b"null")):
        text = _BARE_WORD.sub(_spelled_out, text)
    try:
        value = json.loads(text, parse_int=float)  # as an integer, -0 would lose its sign
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON (column {error.colno}: {error.msg})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def _is(value: object, number: int) -> bool:
    return type(value) is float and value == number


def read_greeting(line: bytes) -> frozenset[str]:
    """The arguments that the program lets kmref leave out."""
    greeting = _object(line)
    if greeting.get("protocol") != "kmref":
        raise ValueError('it has no "protocol":"kmref"')
    if not _is(greeting.get("version"), VERSION):
        raise ValueError(f"this kmref speaks version {VERSION}")
    optional = greeting.get("optional", [])
    if not isinstance(optional, list) or not all(isinstance(name, str) for name in optional):
        raise ValueError('"optional" must be a list of names')
    return frozenset(optional)


def read_answer(line: bytes, number: int) -> Answer:
    """The answer to the request with that number."""
    answer = _object(line)
    if not _is(answer.get("id"), number):
        raise ValueError('it does not repeat the "id" of the request')
    match [(key, answer[key]) for key in ("outputs", *_EXCUSES) if key in answer]:
        case [("outputs", dict(outputs))] if outputs:
            return Answer({name: decode_array(value) for name, value in outputs.items()})
        case [(excuse, str(message))] if excuse in _EXCUSES:
            return Answer({}, **{excuse: message})
    texts = ", ".join(f'"{excuse}":TEXT' for excuse in _EXCUSES)
    raise ValueError(f'it needs one of "outputs":{{NAME:...}}, {texts}')
