"""Version 1 of the file of vectors. `schema.json` describes it."""

import json
import os
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.encoding import decode_array, decode_case, dumps, member
from kmref.checking.vectors.vector import Expected, Vector
from kmref.laws import Case, Operation, operation_named
from kmref.laws.answers import wanted_shape
from kmref.runtime.files import replacing
from kmref.runtime.memory import require_memory

FORMAT = "kmref-vectors"
VERSION = 1

_MEMORY_PER_BYTE = 10  # of a file of numbers, once it is Python lists


def schema() -> dict[str, Any]:
    """The JSON Schema of the file."""
    text = resources.files(__package__).joinpath("schema.json").read_text(encoding="utf-8")
    return dict(json.loads(text))


def _encoded(vector: Vector) -> dict[str, Any]:
    return {
        "id": vector.id,
        "operation": vector.operation,
        "family": vector.family,
        "regime": vector.case.regime,
        "targets": vector.targets,
        **({"facts": dict(vector.facts)} if vector.facts else {}),
        "arguments": vector.case.arguments,
        "outputs": {name: vars(expected) for name, expected in vector.outputs.items()},
    }


def text(vectors: Iterable[Vector]) -> Iterator[str]:
    """The file in pieces, with one vector on each line so that a diff can be read."""
    yield f'{{"format":"{FORMAT}","version":{VERSION},"vectors":['
    for position, vector in enumerate(vectors):
        yield ("\n" if position == 0 else ",\n") + dumps(_encoded(vector))
    yield "\n]}\n"


def write(pieces: Iterable[str], path: str | os.PathLike[str]) -> None:
    """Write the file whole, or leave `path` as it was."""
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(pieces)


def save_vectors(vectors: Iterable[Vector], path: str | os.PathLike[str]) -> None:
    write(text(vectors), path)


def _allowances(output: Any, key: str, true: F64) -> dict[str, F64]:
    found = {dtype: decode_array(value) for dtype, value in member(output, key, dict).items()}
    for dtype, array in found.items():
        if array.shape != true.shape or not np.all(array >= 0):
            raise ValueError(f"{key}.{dtype} must have one number from 0 up for each true value")
    return found


def _expected(output: Any) -> Expected:
    true = decode_array(member(output, "true", object))
    return Expected(true, *(_allowances(output, key, true) for key in ("allowed", "unstable")))


def _require_shape(name: str, true: F64, operation: Operation[Any], case: Case) -> None:
    if name not in operation.outputs:
        raise ValueError(f"{operation.name} has no output {name!r:.40}")
    axes = case.output_axes(name, operation.outputs[name], true.shape)
    if true.shape != (wanted := wanted_shape(axes, case.sizes, true.shape)):
        raise ValueError(f"{name} has the shape {true.shape}, not {wanted}")


def _decoded(value: Any, own: Operation[Any] | None) -> Vector:
    name, kind, family, targets = (
        member(value, key, str) for key in ("id", "operation", "family", "targets")
    )
    operation = own if own and own.name == kind else operation_named(kind)
    operation.require_valid(case := decode_case(value, operation.inputs))
    outputs = {key: _expected(output) for key, output in member(value, "outputs", dict).items()}
    for key, expected in outputs.items():
        _require_shape(key, expected.true, operation, case)
    facts = member(value, "facts", dict) if "facts" in value else {}
    return Vector(name, kind, family, targets, case, outputs, facts)


def load_vectors(
    path: str | os.PathLike[str], *, operation: Operation[Any] | None = None
) -> list[Vector]:
    """Read a file of vectors. A damaged one raises ValueError, which names the place.

    Pass `operation` if the vectors are for one of your own.
    """
    file = Path(path)
    require_memory(_MEMORY_PER_BYTE * file.stat().st_size, f"reading {file}")
    place, vectors = str(file), []
    try:
        document = json.loads(file.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'it has no "format":"{FORMAT}"')
        if (version := member(document, "version", int)) != VERSION:
            raise ValueError(f"it has version {version}, and this kmref reads version {VERSION}")
        for position, value in enumerate(member(document, "vectors", list)):
            place = f"vector {position} of {file}"
            vectors.append(_decoded(value, operation))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {place}: {error}") from None
    return vectors
