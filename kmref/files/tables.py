"""Tell the numbers of a table from its title, header and row names.

pandas labels rows and columns 0, 1, 2, and so may the data themselves. Such a table has several
readings, and all are returned, for the shapes of the other files or the user to choose from.
"""

import itertools
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from kmref.files import cells
from kmref.files.cells import Row, is_number
from kmref.files.reading import LABELS, Labels, Reading
from kmref.runtime.arrays import F64

MAY_BE_FRACTIONS = "whole numbers (give --decimal , for one column of fractions)"
_SPLIT_FRACTION = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_WORD = re.compile(r"(?!(nan?|inf(inity)?|true|false)$)[^\W\d_]", re.I)
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|all", re.I)


def is_old_index(name: object) -> bool:
    """Whether this is what pandas or R's readr call a column of row names that they read back."""
    return re.fullmatch(r"Unnamed: 0(\.\d+)*|\.\.\.1", str(name)) is not None


def _heads_names(cell: str) -> bool:
    return not cell or is_old_index(cell)


def _counts(labels: list[str]) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return labels[0] in ("0", "1") and labels == [
        str(k + int(labels[0])) for k in range(len(labels))
    ]


def _is_data(row: Row) -> bool:
    """Whether it holds numbers, after what may be its name."""
    rest = row.cells[len(row.cells) > 1 :]
    return any(rest) and all(is_number(cell) for cell in rest if cell)


def _rejoined(
    path: Path, rows: list[Row], decimal: str | None
) -> tuple[list[Row], tuple[str, ...]]:
    """One column with decimal commas looks like two columns of whole numbers."""
    start = next((i for i, row in enumerate(rows) if is_number(row.cells[0])), len(rows))
    body, named = rows[start:], start > 0 and len(rows[start - 1].cells) == 2
    if named or decimal == "." or not any(len(row.cells) == 2 for row in body):
        return rows, ()
    if not all(_SPLIT_FRACTION.fullmatch(",".join(row.cells)) for row in body):
        return rows, ()
    if decimal == ",":
        return [Row(row.line, [",".join(row.cells)]) for row in rows], ()
    longest = max(len(row.cells[0].lstrip("+-")) for row in body)
    for row in body:
        fraction = row.cells[-1].lower().partition("e")[0]
        if len(row.cells) == 1 or len(fraction) > max(longest, 2) or re.match(r"0\d", fraction):
            pair = next(each for each in body if len(each.cells) == 2)
            raise ValueError(
                f"{path}, line {pair.line}: {','.join(pair.cells)} may be one number or two; "
                "give --decimal , for one or --decimal . for two"
            )
    return rows, (MAY_BE_FRACTIONS,)


def _body(path: Path, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows above the numbers, and the rest, which must be of one length."""
    numeric = [row for row in rows[::-1] if any(map(is_number, row.cells[:3]))]
    if not numeric:
        found = f"; line {rows[0].line} begins {rows[0].cells[0]!r:.40}" if rows else ""
        hint = "; if it is not UTF-8, give --encoding (a spreadsheet's Unicode text is utf-16)"
        raise ValueError(f"{path} holds no table of numbers{found and found + hint}")
    width = Counter(len(row.cells) for row in numeric).most_common(1)[0][0]

    def begins(row: Row) -> bool:  # a damaged row of numbers must not pass for a title
        fractions = sum(is_number(cell) and not cell.isdigit() for cell in row.cells)
        if len(row.cells) == width:
            return fractions > 0 or _is_data(row)
        return 2 * fractions > len(row.cells)

    start = next((i for i, row in enumerate(rows) if begins(row)), None)
    start = rows.index(numeric[-1]) if start is None else start
    for row in rows[start:]:
        if len(row.cells) != width:
            raise ValueError(
                f"{path}, line {row.line} ({row.cells[0]!r:.40} ...): other lines have {width} "
                f"cells, and this has {len(row.cells)}; complete it or remove it"
            )
    if start and width < len(rows[start - 1].cells) <= width + rows[start].blanks:
        raise ValueError(f"{path}: the column {rows[start - 1].cells[width]!r:.40} has no values")
    if start and _is_data(rows[start - 1]) and len(rows[start - 1].cells) > width:
        raise ValueError(f"{path}, line {rows[start - 1].line}: more cells than other lines have")
    return rows[:start], rows[start:]


def _without_words(rows: list[Row]) -> tuple[list[Row], tuple[str, ...]]:
    """Set aside the last columns while they hold only words, such as the names of classes."""
    numeric = [row for row in rows if any(map(is_number, row.cells[:2]))][1:]
    count = 0
    while numeric and all(
        len(row.cells) > count + 1 and _WORD.match(row.cells[-1 - count]) for row in numeric
    ):
        count += 1
    if not count:
        return rows, ()
    width = len(numeric[-1].cells)
    least = max(width - 1, count + 1)
    rows = [Row(r.line, r.cells[:-count], 0, r.named) if len(r.cells) >= least else r for r in rows]
    return rows, ("without the last column" if count == 1 else f"without the last {count} columns",)


def _without_old_indexes(rows: list[Row]) -> tuple[list[Row], tuple[str, ...]]:
    """Each round trip through pandas adds a column of row names, as does each level of an index.

    The first is dealt with later.
    """
    for start, header in enumerate(rows[:10]):
        old = {k: name for k, name in enumerate(header.cells) if k and is_old_index(name)}
        if not start and len(header.cells) == len(rows[-1].cells):
            levels = next((k for k, name in enumerate(header.cells) if name), 0)
            old |= {k: f"column {k + 1}, which has no name" for k in range(1, levels)}
        if old:
            kept = (
                replace(row, cells=[cell for k, cell in enumerate(row.cells) if k not in old])
                for row in rows[start:]
            )
            return [*rows[:start], *kept], (f"without {', '.join(old.values())}",)
    return rows, ()


def _require_no_summary(path: Path, row: Row, values: F64) -> None:
    """A point may be named Total, so the numbers must agree too."""
    if len(values) > 2 and _SUMMARY.fullmatch(row.cells[0]):
        rest, slack = values[:-1], 0.01 * np.abs(values).max(axis=0)
        if any((np.abs(values[-1] - each) <= slack).all() for each in (rest.sum(0), rest.mean(0))):
            raise ValueError(
                f"{path}, line {row.line}: {row.cells[0]!r} holds the totals or means of the "
                "rows above it; remove it"
            )


def _options(above: list[Row], body: list[Row]) -> tuple[list[bool], list[bool]]:
    """Whether the first row of the body may be a header, and its first column the row names."""
    top, width = body[0].cells, len(body[0].cells)
    side = [row.cells[0] for row in body]
    header = above[-1].cells if above and len(above[-1].cells) in (width, width - 1) else None
    worded = width > 1 and not any(map(is_number, side[len(side) > 1 :]))
    repeated = not top[0] and top[1:] == side[1:]  # the same labels on both sides, of any kind
    labelled = repeated or "".join(top[1:]).isdigit() or (worded and not header)
    cornered = width > 1 and len(body) > 1 and not is_number(top[0]) and not (worded and top[0])
    if cornered and labelled and (not header or not top[0]):
        above_names = _heads_names(top[0]) or worded  # a numeric header, such as ",0,1,2"
        return [True], [True] if above_names else [False, True]
    if worded:
        return [False, True] if len(body) > 1 and not header else [False], [True]
    if header and width > 1 and len(header) == width and _heads_names(header[0]):
        return [False], [True]
    short = header is not None and len(header) == width - 1  # as R's write.table leaves it
    if width > 1 and (all(row.named for row in body) or (short and width > 2 and _counts(side))):
        return [False], [True]
    headers = [False, True] if not header and len(body) > 1 and _counts(top) else [False]
    # One word above two columns is more often a title, unless the first could be row names.
    short = short and (width > 2 or (len(set(side)) == len(side) and "".join(side).isdigit()))
    counted = len(body) > 1 and (_counts(side) or (len(headers) > 1 and _counts(side[1:])))
    return headers, [False, True] if width > 1 and (counted or short) else [False]


def read(
    path: Path, labels: Labels | None, decimal: str | None, encoding: str | None
) -> list[Reading]:
    """Every reading of a delimited text file that `labels` leaves open."""
    rows, separator = cells.rows_of(path, encoding)
    rows, common = _rejoined(path, rows, decimal) if separator == "," else (rows, ())
    rows, old = _without_old_indexes(rows) if labels not in ("none", "header") else (rows, ())
    rows, dropped = _without_words(rows)
    above, body = _body(path, rows)
    width = len(body[0].cells)
    named = above[-1] if above and len(above[-1].cells) in (width, width - 1) else None
    headers, sides = _options(above, body)
    if labels is not None:
        headers, sides = [labels in ("header", "both") and not named], [labels in ("rows", "both")]
    top, left = int(min(headers)), int(min(sides))
    if top == len(body) or left == width:
        raise ValueError(f"{path} holds no numbers apart from its labels")
    inner = [Row(row.line, row.cells[left:]) for row in body[top:]] if left else body[top:]
    mark = cells.decimal_mark(path, inner, separator, decimal)
    values, digits = cells.numbers(path, inner, mark, left)
    _require_no_summary(path, body[-1], values)
    ambiguity = ""
    if len(sides) > 1:
        first = ", ".join(row.cells[0] for row in body[top : top + 3])
        ambiguity = f"its first column ({first:.40}, ...) may be row names or data"
    elif len(headers) > 1:
        ambiguity = f"line {body[0].line} may be a header or data"
    readings = []
    for header, side in itertools.product(headers, sides):
        part = np.s_[header - top :, side - left :]
        names = body[0] if header else named
        start = body[header].line
        notes = [f"from line {start}"] * (start > 1) + ["without the first column"] * side
        notes += ["with decimal commas"] * (mark == ",")
        readings.append(
            Reading(
                str(path),
                values[part],
                digits[:, *part],
                (*notes, *old, *dropped, *common),
                LABELS[bool(names) + 2 * side],
                tuple(names.cells[side - width :]) if names else (),
                tuple(row.cells[0] for row in body[header:]) if side else (),
                ambiguity,
            )
        )
    return readings
