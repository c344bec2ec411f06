"""Delimited text as rows of cells, and cells as numbers."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kmref.files import digits
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory

_NUMBER = re.compile(r"[-+−]?((\d[\d.,]*|[.,]\d+)([ed][-+−]?\d+)?|inf(inity)?|nan?)", re.I | re.A)
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_THIN_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3})")  # it groups thousands
_QUOTED_NAME = re.compile(r'\s*"[^",]*"[\s,;|]+[^\s,;|"]')  # quotes round a comma only protect it
_LONGEST_NUMBER = 400
_BYTES_PER_CHARACTER = 25


@dataclass(frozen=True)
class Row:
    """`blanks` counts the empty cells that followed `cells`.

    It is `named` if its first cell was in quotes and its second was not, as R writes row names.
    """

    line: int
    cells: list[str]
    blanks: int = 0
    named: bool = False


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty, without their empty cells at the end."""
    spaced = (" ".join(line.split()) for line in lines) if separator == " " else lines
    reader = csv.reader(spaced, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            named = _QUOTED_NAME.match(lines[reader.line_num - 1]) is not None
            yield Row(reader.line_num, cells, len(row) - len(cells), named)


def _separator(lines: list[str]) -> str:
    """The one that finds most numbers in the last lines. A comma may also be a decimal mark."""
    last = [line[:10_000] for line in lines if any(map(str.isdigit, line))][-5:]

    def score(separator: str) -> tuple[float, bool]:
        rows = [row.cells for row in _split(last, separator)]
        cells = [cell for row in rows for cell in row[len(row) > 1 :] if cell]
        several = 2 * sum(len(row) > 1 for row in rows) >= max(len(rows), 1)  # not a header alone
        return sum(map(is_number, cells)) / max(len(cells), 1) > 0.4, several

    return max(("\t", ";", "|", " ", ","), key=lambda each: (*score(each), _alone(each, last)))


def _alone(separator: str, lines: list[str]) -> bool:
    """In "1, 2" the space is padding, and in "1,5 2,5" it is the separator."""
    return separator != " " or not any(re.search(r"[,;|]\s|\s[,;|]", line) for line in lines)


def rows_of(path: Path, encoding: str | None) -> tuple[list[Row], str]:
    """The rows and their separator, without comment lines and empty columns on the left."""
    size = _BYTES_PER_CHARACTER * path.stat().st_size
    require_memory(size, f"reading {path}", "save it as .npy, which is read by tiles")
    try:  # only the numbers matter, so a label may come out garbled
        text = path.read_text(encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding: {encoding!r} is not an encoding of text") from None
    text = _THIN_SPACE.sub("", text) if not text.isascii() else text
    lines = ["" if line.startswith(("# ", "%", "##")) else line for line in text.split("\n")]
    try:
        separator = _separator(lines)
        rows = list(_split(lines, separator))
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from None
    margin = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [replace(row, cells=row.cells[margin:]) for row in rows], separator


def decimal_mark(path: Path, rows: list[Row], separator: str, decimal: str | None) -> str:
    """The point or the comma. `decimal` settles a file in which each could group thousands."""
    unsure = None
    for row in rows:
        for cell in row.cells:
            if (last := max(cell.rfind("."), cell.rfind(","))) < 0 or not is_number(cell):
                continue
            if not _GROUPED.fullmatch(cell) or (cell[last] == "." and separator != ";"):
                return cell[last]
            unsure = unsure or (row.line, cell)
    if unsure and decimal is None:
        raise ValueError(
            f"{path}, line {unsure[0]}: the mark in {unsure[1]} may be decimal or may group "
            "thousands; give --decimal , or --decimal ."
        )
    return decimal or "."


def _plain(cell: str, mark: str) -> str:
    """A number as Python writes it."""
    group = "," if mark == "." else "."
    whole, point, fraction = cell.partition(mark)
    if _GROUPED.fullmatch(whole):
        whole = whole.replace(group, "")
    if group in whole or not is_number(cell) or len(cell) > _LONGEST_NUMBER:
        raise ValueError(cell)
    plain = f"{whole}{point and '.'}{fraction}".lower().replace("−", "-").replace("d", "e")
    float(plain := "nan" if plain == "na" else plain)
    return plain


def _unusual(path: Path, row: Row, mark: str, first: int) -> Iterator[str]:
    for column, cell in enumerate(row.cells, first + 1):
        try:
            yield _plain(cell, mark)
        except ValueError:
            problem = f"{cell!r:.40} is not a number" if cell else "the cell is empty"
            if is_number(cell):
                problem += f" with the decimal mark {mark!r}, as the others are"
            raise ValueError(f"{path}, line {row.line}, column {column}: {problem}") from None


def numbers(path: Path, rows: list[Row], mark: str, first: int) -> tuple[F64, NDArray[np.int16]]:
    """The values and their digits. The rows begin at column `first` of the file."""
    values = np.empty((len(rows), len(rows[0].cells)))
    shown = np.empty((3, *values.shape), dtype=np.int16)
    usual = re.compile(rf"[-+\de{mark}\n]*", re.A)
    for i, row in enumerate(rows):
        text = "\n".join(row.cells).lower()
        try:
            if not usual.fullmatch(text) or max(map(len, row.cells)) > _LONGEST_NUMBER:
                raise ValueError(text)
            plain = text.replace(mark, ".").split("\n")
            values[i] = list(map(float, plain))
        except ValueError:
            plain = list(_unusual(path, row, mark, first))
            values[i] = list(map(float, plain))
        shown[:, i] = digits.shown(np.array(plain, dtype=np.bytes_))
    return values, shown
