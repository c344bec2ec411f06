"""Walk over the tiles of a saved matrix, and keep a summary whose size does not grow with it."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.auditing.grading import Grade, Graded, SavedMatrix
from kmref.kernels import tiles
from kmref.runtime.progress import progress
from kmref.runtime.threads import parallel

EDGE = 16
NOT_GRADED = -1
# After so many wrong entries the verdict is settled, and the rest are only measured.
ENOUGH_WRONG = 2**23
_BATCH = 64
_SIDE = 256
_MAP_CELLS = 400
_MOST_MASKED = 2**24


@dataclass(frozen=True, order=True)
class Peak:
    """The entry with the highest score. The order of the threads has no say in a tie."""

    score: tuple[float, ...] = (-1.0,)
    negated: tuple[int, int] = (0, 0)

    @classmethod
    def at(cls, row: Any, column: Any, *score: Any) -> "Peak":
        return cls(tuple(map(float, score)), (-int(row), -int(column)))

    @property
    def index(self) -> tuple[int, int]:
        return -self.negated[0], -self.negated[1]


def _with_edges(length: int) -> list[slice]:
    if length <= 3 * EDGE:
        return [slice(0, length)]
    inner = [slice(s.start + EDGE, s.stop + EDGE) for s in tiles.spans(length - 2 * EDGE, _SIDE)]
    return [slice(0, EDGE), *inner, slice(length - EDGE, length)]


def sampled_tiles(n: int, m: int, share: float, seed: int) -> tuple[list[tiles.Tile], float]:
    """The edges, the diagonal and a `share` of the other tiles; and that share, rounded up."""
    certain: list[tiles.Tile] = []
    others: list[tiles.Tile] = []
    across = _with_edges(m)
    for rows in _with_edges(n):
        for columns in across:
            edge = 0 in (rows.start, columns.start) or rows.stop == n or columns.stop == m
            diagonal = rows.start < columns.stop and columns.start < rows.stop
            (certain if edge or diagonal else others).append((rows, columns))
    count = int(np.ceil(share * len(others)))
    drawn = np.random.default_rng(seed).choice(len(others), count, replace=False)
    return certain + [others[k] for k in drawn], count / len(others) if others else 1.0


@dataclass(frozen=True, eq=False)
class ErrorMap:
    """The worst of each cell of `cell` rows and columns. An error of NaN was not sampled."""

    errors: F64
    grades: NDArray[np.int8]
    cell: tuple[int, int]
    shape: tuple[int, int]


class Survey:
    """`errors` and `grades` are maps: each cell holds the worst of `cell` rows and columns."""

    def __init__(self, saved: SavedMatrix, chosen: list[tiles.Tile]) -> None:
        self.saved, self.chosen, self._lock = saved, chosen, threading.Lock()
        n, m = self.shape = saved.K.shape
        self.cell = max(-(-n // _MAP_CELLS), 1), max(-(-m // _MAP_CELLS), 1)
        self.errors = np.full((-(-n // self.cell[0]), -(-m // self.cell[1])), np.nan)
        self.grades = np.zeros(self.errors.shape, dtype=np.int8)
        self.checked, self.counts = 0, np.zeros(len(Grade), dtype=np.int64)
        self.largest_true = 0.0
        self.ungraded, self._settled = 0, False
        self.largest_error = Peak()
        self.worst = Peak()  # by grade, then by error over allowance
        self.widest = Peak()  # the widest allowance that an entry needed
        self.lenient = Grade.ROUNDING  # the worst grade, if all short numbers were rounded
        self.bad_rows, self.bad_columns = np.zeros(n, dtype=bool), np.zeros(m, dtype=bool)
        self.bad = np.zeros((n, m), dtype=bool) if n * m <= _MOST_MASKED else None

    def run(self) -> "Survey":
        # In the order of the file, so that a mapped matrix is read from the disk once.
        major = int(self.saved.K.flags.fnc)
        ordered = sorted(self.chosen, key=lambda tile: (tile[major].start, tile[1 - major].start))
        total = sum((r.stop - r.start) * (c.stop - c.start) for r, c in ordered)
        with progress("audit", total) as update:

            def work(tile: tiles.Tile) -> None:
                with np.errstate(all="ignore"):
                    self._visit(tile)
                update(self.checked)

            for batch in tiles.spans(len(ordered), _BATCH):
                parallel(work, ordered[batch])
                excusable = self.saved.may_be_rounded and self.lenient < Grade.WRONG
                self._settled = self.counts[Grade.WRONG] > ENOUGH_WRONG and not excusable
        return self

    def _visit(self, tile: tiles.Tile) -> None:
        saved, top, left = self.saved, tile[0].start, tile[1].start
        size, error, unscreened = saved.screened(tile)
        if left_over := bool(unscreened.any()):
            error[np.isnan(error)] = np.inf
        if left_over and not self._settled:
            i, j = np.nonzero(unscreened)
            graded = saved.graded(i + top, j + left, error[i, j], size[i, j])
            self._add_grades(graded)
            bad = graded.grade >= Grade.UNSTABLE
            if saved.may_be_rounded and bad.any() and self.lenient < Grade.WRONG:
                i, j = i[bad], j[bad]
                again = saved.graded(i + top, j + left, error[i, j], size[i, j], lenient=True)
                with self._lock:
                    self.lenient = max(self.lenient, Grade(again.grade.max()))
        row, column = divmod(int(error.argmax()), error.shape[1])
        peak = Peak.at(row + top, column + left, error[row, column])
        cells, coarse = self._coarse(tile, error)
        with self._lock:
            self.checked += error.size
            if left_over and self._settled:
                self.ungraded += error.size
                self.grades[cells][self.grades[cells] < Grade.UNJUDGED] = NOT_GRADED
            self.largest_true = max(self.largest_true, float(size.max()))
            self.largest_error = max(self.largest_error, peak)
            self.errors[cells] = np.fmax(self.errors[cells], coarse)

    def _coarse(self, tile: tiles.Tile, error: F64) -> tuple[tuple[slice, ...], F64]:
        """The cells of the map that a tile touches, and its largest error in each."""
        cells = []
        for span, side in zip(tile, self.cell, strict=True):
            first, last = span.start // side, (span.stop - 1) // side
            # Repeating a cell's end rows makes all cells equally long, for one reduction.
            rows = np.arange(first * side, (last + 1) * side) - span.start
            error = error.take(rows, axis=0, mode="clip").reshape(-1, side, error.shape[1])
            error = error.max(axis=1).T
            cells.append(slice(first, last + 1))
        return tuple(cells), error

    def _add_grades(self, found: Graded) -> None:
        rows, columns, grade = found.rows, found.columns, found.grade
        ratio = np.nan_to_num(found.error / found.allowed, nan=np.inf, posinf=np.inf)
        clearest = found.error if grade.max() == Grade.UNJUDGED else ratio
        k = np.where(grade == grade.max(), clearest, -1).argmax()
        w = found.allowed.argmax()
        bad = grade >= Grade.UNSTABLE
        with self._lock:
            self.counts += np.bincount(grade, minlength=len(Grade))
            self.worst = max(self.worst, Peak.at(rows[k], columns[k], grade[k], clearest[k]))
            self.widest = max(self.widest, Peak.at(rows[w], columns[w], found.allowed[w]))
            cells = rows // self.cell[0] * len(self.grades.T) + columns // self.cell[1]
            np.maximum.at(self.grades.reshape(-1), cells, grade)
            self.bad_rows[rows[bad]] = self.bad_columns[columns[bad]] = True
            if self.bad is not None:
                self.bad[rows[bad], columns[bad]] = True
