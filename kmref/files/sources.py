"""Read a Gram matrix and its points together. Their shapes settle how most files are to be read."""

import itertools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kmref.files import binary, tables
from kmref.files.cells import is_number
from kmref.files.reading import LABELS, Labels, Reading

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".rds", ".rdata", ".rda", ".pkl", ".pickle", ".pt"}
_OTHER_FORMATS |= {".pth", ".h5", ".hdf5", ".parquet", ".json", ".gz", ".zip"}


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def file_and_variable(name: str) -> tuple[Path, str | None]:
    stem, _, variable = name.rpartition(":")
    named = Path(stem).suffix.lower() in (".npz", ".mat") and not Path(name).exists()
    return (Path(stem), variable) if named else (Path(name), None)


def readings(
    source: str | os.PathLike[str],
    labels: Labels | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> list[Reading]:
    """The ways to read `FILE`, or `FILE:VARIABLE` of a .npz or .mat file."""
    if labels not in (None, *LABELS):
        raise ValueError(f"labels must be one of {', '.join(LABELS)}, not {labels!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    name = os.fspath(source)
    path, variable = file_and_variable(name)
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(f"{path} is a folder" if path.is_dir() else f"no file {path}")
    if (suffix := path.suffix.lower()) in _OTHER_FORMATS:
        raise ValueError(f"{path}: {suffix} is not read; save it as CSV, .npy, .npz or .mat")
    if suffix in binary.READERS:
        return [Reading(name, binary.read(path, variable))]
    return tables.read(path, labels, decimal, encoding)


def _shape(points: Reading) -> tuple[int, int]:
    shape = points.values.shape
    return (shape[0], int(np.prod(shape[1:]))) if shape else (0, 0)


def _fits(K: Reading, X: Reading, Z: Reading | None) -> bool:
    (n, d), (m, e) = _shape(X), _shape(Z or X)
    return bool(K.values.shape == (n, m) and d == e)


def _as_column(points: Reading) -> Reading:
    """MATLAB has no 1-D arrays: n points on a line are saved as one row."""
    if points.values.ndim != 2 or len(points.values) != 1:
        return points
    digits: Any = None if points.digits is None else points.digits.transpose(0, 2, 1)
    notes = (*points.notes, "from its one row")
    return replace(points, values=points.values.T, digits=digits, notes=notes, columns=())


def matched(
    K: list[Reading], X: list[Reading], Z: list[Reading] | None, *, turn: bool
) -> tuple[Reading, Reading, Reading | None]:
    """The one choice of readings in which K has a row for each x and a column for each z.

    With `turn`, a single row may stand for points on a line.
    """
    second: list[Reading | None] = [*Z] if Z else [None]
    choices = list(itertools.product(K, X, second))
    fitting = [choice for choice in choices if _fits(*choice)]
    if not fitting and turn:
        turned = [(k, _as_column(x), z and _as_column(z)) for k, x, z in choices]
        fitting = [choice for choice in turned if _fits(*choice)]
    if len(fitting) == 1:
        _require_one_order(*fitting[0])
        return fitting[0]
    if not fitting:
        raise ValueError(_mismatch(*choices[0]))
    for position in (1, 2, 0):
        options = {each.labels: each for choice in fitting if (each := choice[position])}
        if len(options) > 1:
            option = "--point-labels" if position else "--gram-labels"
            ways = (f"{option} {k} for {v.values.shape}" for k, v in options.items())
            first = next(iter(options.values()))
            raise ValueError(f"{first.name}: {first.ambiguity}; give {' or '.join(ways)}")
    raise ValueError(f"{K[0].name} can be read in several ways; give --gram-labels")


def _require_one_order(K: Reading, X: Reading, Z: Reading | None) -> None:
    """Entries are matched by position, so the same names in another order would blame K.

    Numbers prove nothing: pandas labels a new matrix 0, 1, 2 however its points were shuffled.
    """
    sides = [(K, "rows", X, "rows"), (K, "columns", Z or X, "rows")]
    sides += [(Z, "columns", X, "columns")] if Z else [(K, "columns", K, "rows")]
    for one, side, other, other_side in sides:
        names, others = getattr(one, side), getattr(other, other_side)
        telling = one is Z or not all(map(is_number, names))
        if telling and names != others and sorted(names) == sorted(others):
            raise ValueError(
                f"{one.name} has the {side} {', '.join(names):.40} but {other.name} has the "
                f"{other_side} {', '.join(others):.40}; put them in one order"
            )


def _mismatch(K: Reading, X: Reading, Z: Reading | None) -> str:
    (n, d), (m, e), shape = _shape(X), _shape(Z or X), K.values.shape
    if d != e:
        cause = "the two sets of points must have the same columns"
    elif len(shape) != 2:
        cause = "the matrix must have two dimensions"
    elif shape == (m, n):
        cause = "the matrix is transposed, or the two sets of points are exchanged"
    elif shape[0] == d != n and (Z is not None or shape[1] == d):
        cause = "the points seem to be in columns, and must be in rows"
    else:
        cause = f"the matrix must be {n:,} × {m:,}"
        if Z is None and shape[0] == n:
            cause += "; a cross matrix needs its second set of points (Z, or --against)"
        for each, extra in ((X, n - shape[0]), (Z or X, m - shape[1]), (K, shape[0] - n)):
            if extra == 1 and (each.rows or each.digits is not None):
                name = f" ({each.rows[-1]!r:.40})" if each.rows else ""
                cause += f"; if the last row of {each.name}{name} holds totals, remove it"
                break
        if any(each and each.digits is not None for each in (K, X, Z)):
            cause += "; --gram-labels and --point-labels set a header or row names aside"
    return f"{cause}. Read {'; '.join(str(each) for each in (K, X, Z) if each)}"
