"""Arrays or files, as a matrix to grade. The matrix is never copied."""

from dataclasses import replace
from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.auditing.grading import SavedMatrix
from kmref.cases.parsing import parse_kernel
from kmref.cases.precision import Precision
from kmref.files import digits, sources, tables
from kmref.files.digits import Printing
from kmref.files.reading import Labels, Reading
from kmref.kernels import Kernel
from kmref.kernels.kernel import require_kernel
from kmref.runtime import validation
from kmref.runtime.foreign import format_of, on_host


def _matrix(value: Any, name: str) -> Any:
    """Unlike a point, an entry may be NaN: that is a finding, not bad input."""
    K = validation.numeric_array(value, name)
    return K.astype(np.float64) if K.dtype == object else K


def _in_memory(value: Any, name: str, labels: Labels | None) -> Reading:
    """An array or a frame. A frame that pandas read from a file may hold its old row names."""
    columns = validation.column_names(value) or ()
    old = [c for c in columns if tables.is_old_index(c) and labels not in ("none", "header")]
    if old:
        value = value[[c for c in columns if c not in old]]
    notes = (f"without {', '.join(map(str, old))}",) if old else ()
    names = tuple(map(str, validation.column_names(value) or ()))
    return Reading(name, on_host(value), notes=notes, columns=names)


def matrix_readings(K: Any, **options: Any) -> list[Reading]:
    if sources.is_file(K):
        found = sources.readings(K, **options)
    else:
        found = [replace(_in_memory(K, "K", options["labels"]), columns=())]
    return [
        replace(each, values=_matrix(each.values, each.name), stored=format_of(each.values).name)
        for each in found
    ]


def point_readings(points: Any, name: str, **options: Any) -> list[Reading]:
    if sources.is_file(points):
        return sources.readings(points, **options)
    found = _in_memory(points, name, options["labels"])
    return [replace(found, values=validation.points(found.values, name))]


def _points(found: Reading, form: str | None) -> tuple[F64, Printing]:
    values = validation.points(found.values, found.name)
    if not len(values):
        raise ValueError(f"{found.name} holds no points, so there is nothing to judge")
    if form is not None:
        return values, digits.declared(form, "point_format")
    return values, Printing() if found.digits is None else digits.of_points(values, found.digits)


def saved_matrix(
    readings: tuple[Reading, Reading, Reading | None],
    kernel: Kernel | str,
    dtype: Any,
    internal_dtype: Any,
    gram_format: str | None,
    point_format: str | None,
) -> SavedMatrix:
    K, left, right = readings
    kernel = require_kernel(parse_kernel(kernel) if isinstance(kernel, str) else kernel, left)
    X, x_printing = _points(left, point_format)
    Z, z_printing = (X, x_printing) if right is None else _points(right, point_format)
    kernel.accepted(X, left, "X")
    kernel.accepted(Z, right or left, "Z")
    printing = Printing()
    if gram_format is not None:
        printing = digits.declared(gram_format, "gram_format")
    elif K.digits is not None:
        printing = digits.of_matrix(K.values, K.digits)
    stored = Precision(K.stored)
    precision = Precision(stored.dtype if dtype is None else dtype, internal_dtype)
    printings = printing, x_printing, z_printing
    return SavedMatrix(
        K.values, kernel, X, Z, precision, stored, printings, point_format is not None
    )
