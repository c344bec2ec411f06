"""From the survey of a matrix to a verdict and its report."""

import numpy as np

from kmref.arithmetic import F64
from kmref.auditing import causes
from kmref.auditing.entry import Entry
from kmref.auditing.grading import VACUOUS, Grade
from kmref.auditing.report import AuditReport
from kmref.auditing.survey import ErrorMap, Survey
from kmref.checking import wording
from kmref.checking.judging import Verdict


def _where(survey: Survey, failed: int) -> str:
    if not failed:
        return ""
    if survey.ungraded:
        return f"at least {failed:,} entries; the rest were measured but not graded"
    span = int(survey.bad_rows.sum()) * int(survey.bad_columns.sum())
    block = span <= 2 * failed and 4 * span <= survey.checked
    if survey.bad is not None and survey.checked == survey.bad.size and not block:
        return wording.pattern(survey.bad)
    rows, columns = (wording.runs(np.flatnonzero(b)) for b in (survey.bad_rows, survey.bad_columns))
    return f"{failed:,} of {survey.checked:,} entries, in rows {rows} and columns {columns}"


def _printed(survey: Survey, *, lenient: bool = False) -> str:
    """Such as "the matrix to 6 decimals". The points are named only if their digits mattered."""
    matrix, *points = (
        each.words if each.evident is not None or (lenient and each.possible is not None) else ""
        for each in survey.saved.printing
    )
    mattered = lenient or survey.counts[Grade.PRINTED_POINTS :].any()
    both = " and ".join(dict.fromkeys(filter(None, points))) if mattered else ""
    return ", ".join(
        filter(None, [matrix and f"the matrix to {matrix}", both and f"the points to {both}"])
    )


def _vacuous(survey: Survey, largest: Entry) -> bool:
    """Whether an allowance that some entry needed would have let a matrix of zeros through."""
    size = np.array([survey.largest_true])
    where = tuple(np.array([k]) for k in largest.index)
    saving = 0.0
    if survey.saved.printing[0].evident is not None:
        saving = float(np.max(survey.saved.saving_allowance(where, size)))
    return max(survey.widest.score[0], saving) >= VACUOUS * size[0] and largest.error > 0


def _verdict(survey: Survey, largest: Entry) -> tuple[Verdict, str]:
    """The verdict, and the reason for an undecided one."""
    saved, grade = survey.saved, survey.worst.score[0]
    if grade >= Grade.UNSTABLE:
        grade = min(grade, survey.lenient) if saved.may_be_rounded else grade
        if grade >= Grade.UNSTABLE:
            return (Verdict.WRONG if grade == Grade.WRONG else Verdict.UNSTABLE), ""
        return Verdict.UNDECIDED, (
            f"the matrix fails if the numbers in the files are exact, but rounding would explain "
            f"that ({_printed(survey, lenient=True)}). Save more digits, or declare them with "
            "--gram-format and --point-format: exact, or a format such as %.2f"
        )
    if grade < Grade.UNJUDGED and not _vacuous(survey, largest):
        return Verdict.RIGHT, ""
    reason = "on these points, rounding alone could move an entry by a large share of its size"
    if _printed(survey):
        remedy = "Save more digits, or give --point-format exact if the points are exact"
    else:
        remedy = "Centre or rescale the points, or compute in a wider dtype"
    return Verdict.UNDECIDED, f"{reason}, so a fault could hide in the errors. {remedy}"


def _numbers_its_rows(X: F64) -> bool:
    """Whether the first column counts, or holds distinct whole numbers beside fractions."""
    first, whole = X[:, 0], (np.round(X) == X).all(axis=0)
    counts = first[0] in (0, 1) and (np.diff(first) == 1).all()
    return bool(counts or (whole[0] and not whole.all() and len(np.unique(first)) == len(X)))


def conclude(
    survey: Survey, name: str, read: tuple[str, ...], tile_share: float, seed: int | None
) -> AuditReport:
    saved = survey.saved
    largest = Entry(saved, survey.largest_error.index)
    verdict, reason = _verdict(survey, largest)
    worst = suspect = None
    if verdict is not Verdict.RIGHT:
        decisive = survey.worst.score[0] >= Grade.UNJUDGED
        worst = Entry(saved, survey.worst.index) if decisive else largest
    if worst and verdict is not Verdict.UNDECIDED:
        with np.errstate(all="ignore"):
            suspect = causes.suspect(survey, verdict, worst.index)
    if suspect == causes.UNUSED_COLUMN.format("first") and _numbers_its_rows(saved.X):
        verdict, suspect = Verdict.UNDECIDED, None
        reason = (
            "the matrix fits the points without their first column, which may number the rows. "
            "If it holds row numbers, remove it; if it is a coordinate, the matrix ignores it"
        )
    failed, printed = int(survey.counts[Grade.UNSTABLE :].sum()), _printed(survey)
    return AuditReport(
        verdict=verdict,
        name=name,
        kernel=saved.kernel,
        precision=saved.precision,
        shape=survey.shape,
        checked=survey.checked,
        tile_share=tile_share,
        seed=seed,
        largest_true=survey.largest_true,
        largest=largest,
        worst=worst,
        failed=failed,
        unjudged=int(survey.counts[Grade.UNJUDGED]),
        where=_where(survey, failed),
        reason=reason,
        suspect=suspect,
        printed=printed and f"the printed precision: {printed}",
        read=read,
        map=ErrorMap(survey.errors, survey.grades, survey.cell, survey.shape),
    )
