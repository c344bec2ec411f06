"""Try the checker's suspects on two small blocks of a saved matrix."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kmref.arithmetic import F64, dist, sqdist
from kmref.arithmetic.rounding import Tier
from kmref.auditing.grading import Grade, SavedMatrix
from kmref.auditing.survey import Survey
from kmref.cases.precision import Precision
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.formats import by_size
from kmref.files.digits import half_units
from kmref.kernels import tiles
from kmref.laws import Subject
from kmref.laws.answers import Fault
from kmref.operations.gram import GRAM, laws
from kmref.operations.gram.cases import GramCase
from kmref.runtime.arrays import Index

UNUSED_COLUMN = "the {} column of the points was not used; it may hold labels"
_SIDE = 12
_TELLING = 300  # rounded points leave an entry this near the truth only by rare chance
_FEWEST_BAD = 3  # a theory with one unknown fits one or two entries by chance


@dataclass(frozen=True)
class _Printed(Precision):
    """A precision that also loses what printing lost: a share of each input, and a fixed amount."""

    relative: float = 0.0
    absolute: float = 0.0

    @property
    def u(self) -> float:
        return max(super().u, self.relative)

    @property
    def tiny(self) -> float:
        return max(super().tiny, self.absolute)


def _precision(saved: SavedMatrix, rows: Index, columns: Index) -> Precision:
    where = np.ix_(rows, columns)
    size = np.abs(saved.K[where].astype(np.float64))
    absolute, relative = float(np.max(saved.saving_allowance(where, size))), 0.0
    sets = (saved.X, saved.printing[1], rows), (saved.Z, saved.printing[2], columns)
    for points, printing, chosen in sets:
        if printing.evident is not None and points[chosen].any():
            lost = half_units(printing.evident, points, chosen).max()
            relative = max(relative, lost / np.abs(points[chosen]).mean())
    return _Printed(saved.precision.dtype, saved.precision.internal, relative, absolute)


def _spread(length: int, *wanted: int) -> Index:
    even = np.linspace(0, length - 1, _SIDE if wanted else _SIDE - 1).astype(np.intp)
    return np.union1d(even, np.array([k for k in wanted if k < length], dtype=np.intp))


def _cannot_be_asked(*arguments: Any) -> F64:
    raise Fault("exception", "a saved matrix answers no new case")


def _evidence(saved: SavedMatrix, index: tuple[int, int]) -> Evidence[GramCase] | None:
    """A block spread over the matrix, and another that also holds the entry at `index`."""
    (n, m), answers = saved.K.shape, []
    near = [k + step for k in index for step in (0, 1)]
    # The same positions on both sides keep the diagonal of K on the diagonal of a block.
    extents = (n, m) if n != m and saved.Z is not saved.X else (n, n)
    for wanted in ((), near):
        rows, columns = (_spread(length, *wanted) for length in extents)
        Z = None if saved.Z is saved.X else saved.Z[columns]
        case = GramCase(saved.kernel, saved.X[rows], Z)
        answers.append((case, {"K": saved.K[np.ix_(rows, columns)].astype(np.float64)}))
    if not all(np.isfinite(outputs["K"]).all() for _, outputs in answers):
        return None
    subject = Subject(GRAM, _cannot_be_asked, precision=_precision(saved, rows, columns))
    law = laws.value
    failure = judge(law, subject.answering(answers[-1][1]), case).failure
    if failure is None or failure.bad is None or failure.bad.sum() < _FEWEST_BAD:
        return None
    return Evidence(subject, law, failure, answers)


def _mixed_up(saved: SavedMatrix, evidence: Evidence[GramCase]) -> Iterator[str]:
    """Slips in saving, which a function under test cannot make."""

    def without(column: int) -> bool:
        return evidence.explained_by(
            lambda case: case.changed(
                **{k: np.delete(v, column, 1) for k, v in case.arrays.items()}
            )
        )

    square = saved.Z is not saved.X and len(saved.X) == len(saved.Z)
    if square and evidence.explained_by(undo=lambda case, outputs: {"K": outputs["K"].T}):
        yield "the matrix is transposed, as when rows and columns are saved in the other order"
    if saved.X.shape[1] > 1:
        for column, name in ((0, "first"), (-1, "last")):
            if without(column):
                yield UNUSED_COLUMN.format(name)


def slip(saved: SavedMatrix, index: tuple[int, int], *, proof: bool = False) -> str | None:
    """Another formula that reproduces the matrix, to rounding.

    As `proof`, it must explain many different errors, each to three more digits.
    """
    evidence = _evidence(saved, index)
    if evidence is None or evidence.failure.verdict is not Verdict.WRONG:
        return None
    failure, K = evidence.failure, evidence.answers[-1][1]["K"]
    if proof and (failure.ratio < 1000 or len(np.unique(K[failure.bad])) < 8):
        return None
    return next(itertools.chain(_mixed_up(saved, evidence), GRAM.suspects(evidence)), None)


def _narrower(saved: SavedMatrix, index: tuple[int, int]) -> str | None:
    evidence = _evidence(saved, index)
    if evidence is None or saved.precision.internal:
        return None
    K = evidence.answers[-1][1]["K"]
    for dtype in ("bfloat16", "float16", "float32"):
        theory = Precision(dtype)
        if theory.u > saved.precision.u and np.array_equal(theory.round(K), K):
            plain = replace(saved, precision=theory)
            narrow = _evidence(plain, index)
            if narrow is None or narrow.failure.verdict is Verdict.UNSTABLE:
                return f"the entries are {dtype} numbers; if that is meant, declare it as the dtype"
    return next(by_size(evidence), None)


def _undeclared_float32(saved: SavedMatrix, chosen: list[tiles.Tile]) -> str | None:
    """Text does not say what it was computed in, and few digits hide the signs of float32."""
    if not saved.printing[0].words or saved.precision != Precision():
        return None
    if Survey(replace(saved, precision=Precision("float32")), chosen).run().counts[Grade.WRONG]:
        return None
    return "the errors are those of float32; if that is meant, declare it as the dtype"


def _unwritten(saved: SavedMatrix, bad_rows: Index, bad_columns: Index) -> str | None:
    corner = np.ix_(bad_rows[:256], bad_columns[:256])
    if len(bad_rows) * len(bad_columns) >= _FEWEST_BAD and not saved.K[corner].any():
        return "a block is left at 0, as when a tile or its remainder is skipped"
    return None


def _row_is_exact(saved: SavedMatrix, rows: Index, columns: Index) -> bool:
    """Whether most of these entries are far nearer the truth than rounded points allow."""
    true = tiles.pairs(saved.kernel, saved.X[rows], saved.Z[columns])
    strict = saved.rounding_allowance(Tier.BACKWARD, rows, columns)
    strict += saved.saving_allowance((rows, columns), np.abs(true))
    telling = saved.point_allowance(rows, columns, lenient=True) > _TELLING * strict
    matches = (np.abs(saved.K[rows, columns] - true) <= strict)[telling]
    return len(matches) >= 4 and matches.mean() > 2 / 3


def points_are_exact(saved: SavedMatrix, strict: SavedMatrix, index: tuple[int, int]) -> bool:
    """Whether the matrix itself shows that the two short points at `index` were not rounded.

    `strict` is the same with exact points.
    """
    down, across = (np.arange(0, length, length // 256 + 1) for length in saved.K.shape)
    lines = (np.full_like(across, index[0]), across), (down, np.full_like(down, index[1]))
    matched = all(_row_is_exact(saved, *line) for line in lines)
    return matched or slip(strict, index, proof=True) is not None


def suspect(survey: Survey, verdict: Verdict, index: tuple[int, int]) -> str | None:
    """The likely cause of the failure at `index`, if one fits."""
    saved = survey.saved
    if verdict is Verdict.WRONG:
        bad = np.flatnonzero(survey.bad_rows), np.flatnonzero(survey.bad_columns)
        found = slip(saved, index) or _unwritten(saved, *bad)
        everywhere = min(survey.bad_rows.mean(), survey.bad_columns.mean()) > 0.5
        if everywhere and not found:
            return _narrower(saved, index) or _undeclared_float32(saved, survey.chosen)
        return found
    if not np.isfinite(saved.K[index]):
        return None
    # Another formula can hide inside the wide allowance of code that cancels.
    if found := slip(saved, index) or _narrower(saved, index):
        return found
    x, z = saved.X[index[0]], saved.Z[index[1]]
    if saved.kernel.uses(sqdist, dist) and x @ x + z @ z > 8 * (x - z) @ (x - z):
        return "|x|² + |z|² − 2x·z cancels; subtract the points first"
    return None
