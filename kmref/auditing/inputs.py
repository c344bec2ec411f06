"""Arrays or files, as a problem to grade. The matrix is never copied."""

from dataclasses import replace
from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.auditing.grading import Problem
from kmref.cases.parsing import parse_kernel
from kmref.cases.precision import Precision
from kmref.files import digits, sources
from kmref.files.digits import Printing
from kmref.files.reading import Reading
from kmref.kernels import Kernel
from kmref.kernels.kernel import require_kernel
from kmref.runtime import validation
from kmref.runtime.foreign import format_of, on_host


def _matrix(value: Any, name: str) -> Any:
    """Unlike a point, an entry may be NaN: that is a finding, not bad input."""
    K = validation.numeric_array(value, name)
    return K.astype(np.float64) if K.dtype == object else K


def matrix_readings(K: Any, **options: Any) -> list[Reading]:
    if not sources.is_file(K):
        return [Reading("K", _matrix(K := on_host(K), "K"), stored=format_of(K).name)]
    found = sources.readings(K, **options)
    return [
        replace(each, values=_matrix(each.values, each.name), stored=format_of(each.values).name)
        for each in found
    ]


def point_readings(points: Any, name: str, **options: Any) -> list[Reading]:
    if sources.is_file(points):
        return sources.readings(points, **options)
    columns = tuple(map(str, validation.column_names(points) or ()))
    return [Reading(name, validation.points(points, name), columns=columns)]


def _points(found: Reading, form: str | None) -> tuple[F64, Printing]:
    values = validation.points(found.values, found.name)
    if not len(values):
        raise ValueError(f"{found.name} holds no points, so there is nothing to judge")
    if form is not None:
        return values, digits.declared(form, "point_format")
    return values, Printing() if found.digits is None else digits.of_points(values, found.digits)


def problem_of(
    readings: tuple[Reading, Reading, Reading | None],
    kernel: Kernel | str,
    dtype: Any,
    internal_dtype: Any,
    gram_format: str | None,
    point_format: str | None,
) -> Problem:
    K, left, right = readings
    kernel = parse_kernel(kernel) if isinstance(kernel, str) else require_kernel(kernel)
    X, x_printing = _points(left, point_format)
    Z, z_printing = (X, x_printing) if right is None else _points(right, point_format)
    kernel.require_columns(X.shape[1])
    printing = Printing()
    if gram_format is not None:
        printing = digits.declared(gram_format, "gram_format")
    elif K.digits is not None:
        printing = digits.of_matrix(K.values, K.digits)
    stored = Precision(K.stored)
    precision = Precision(stored.dtype if dtype is None else dtype, internal_dtype)
    printings = printing, x_printing, z_printing
    return Problem(K.values, kernel, X, Z, precision, stored, printings, point_format is not None)
