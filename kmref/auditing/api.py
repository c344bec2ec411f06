"""`kmref.audit`: judge a Gram matrix that already exists, on the points that it was made from."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kmref.auditing import causes, inputs
from kmref.auditing.conclusion import conclude
from kmref.auditing.grading import Grade
from kmref.auditing.report import AuditReport
from kmref.auditing.survey import Survey, sampled_tiles
from kmref.checking.declaring import read_fact
from kmref.checking.judging import Verdict
from kmref.files import sources
from kmref.files.digits import Printing
from kmref.files.reading import Labels, Reading
from kmref.files.tables import MAY_BE_FRACTIONS
from kmref.kernels import Kernel, tiles
from kmref.runtime import validation

__all__ = ["AuditReport", "audit"]


def audit(
    K: Any,
    kernel: Kernel | str,
    X: Any,
    Z: Any = None,
    *,
    dtype: Any = None,
    internal_dtype: Any = None,
    jitter: float = 0.0,
    accuracy: float = 0.0,
    sample: float | None = None,
    seed: int = 0,
    gram_format: str | None = None,
    point_format: str | None = None,
    gram_labels: Labels | None = None,
    point_labels: Labels | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> AuditReport:
    """Judge a Gram matrix that you already have: right, unstable, wrong or undecided.

        |K[i, j] − k(xᵢ, zⱼ)| ≤ what rounding in dtype explains for that entry

    K, X and Z are arrays, or paths of .npy, .npz, .mat or delimited text files. Write "data.mat:K"
    for one variable of several. K is read by tiles, so a .npy file may be larger than memory. A
    text file is judged at the precision to which it was printed.

    Args:
        K: The matrix, of shape (n, m).
        kernel: The kernel that it should hold, or its text as `parse_kernel` reads it.
        X: The points of its rows, of shape (n, d).
        Z: The points of its columns, of shape (m, d). By default they are X.
        dtype: The format that K was computed in. By default that of its array, or float64 for text.
        internal_dtype: A narrower format that was used inside, such as "tf32".
        jitter: What was added to the diagonal of k(X), as documented.
        accuracy: If K is an approximation, the share of its scale to which it is promised.
        sample: Check only the edges, the diagonal and this share of the other tiles, from 0 to 1.
        seed: Chooses those tiles.
        gram_format: How the numbers of K were printed: "exact", or such as "%.6f" or "%.5g". By
            default their digits tell.
        point_format: The same for X and Z.
        gram_labels: Which numbers in a text file of K are labels: "none", "header", "rows" or
            "both". By default the shapes tell.
        point_labels: The same for X and Z.
        decimal: The decimal mark of text files, "." or ",".
        encoding: Their encoding, if it is not UTF-8.

    Returns:
        An `AuditReport`, which is true only if the verdict is right.

    Raises:
        ValueError: If the shapes do not fit, or a file is damaged or can be read in several ways.
            The message then names the argument that settles it.
        OSError: If a file cannot be opened.

    Example:
        >>> X = np.array([[1.0], [2.0]])
        >>> report = kmref.audit(np.array([[1.0, 2.0], [2.0, 5.0]]), "Linear()", X)
        >>> print(report.verdict, report.worst.index, report.worst.true)
        wrong (1, 1) 4.0
    """
    if sample is not None and (sample := validation.number(sample, "sample", zero=True)) > 1:
        raise ValueError(f"sample is a share of the tiles, from 0 to 1, not {sample}")
    seed = validation.whole_number(seed, "seed", least=0)
    jitter, accuracy = read_fact("jitter", jitter), read_fact("accuracy", accuracy)
    files = [sources.is_file(each) for each in (K, X, Z)]

    def read(decimal: str | None) -> tuple[Reading, Reading, Reading | None]:
        text = {"decimal": decimal, "encoding": encoding}
        alone = Z is None or Z is X
        return sources.matched(
            inputs.matrix_readings(K, labels=gram_labels, **text),
            inputs.point_readings(X, "X", labels=point_labels, **text),
            None if alone else inputs.point_readings(Z, "Z", labels=point_labels, **text),
            turn=files[1] or files[2],
        )

    def judge(readings: tuple[Reading, Reading, Reading | None]) -> AuditReport:
        formats = dtype, internal_dtype, gram_format, point_format
        saved = inputs.saved_matrix(readings, kernel, *formats).declaring(jitter, accuracy)
        n, m = saved.K.shape
        if sample is None:
            chosen, share = tiles.layout(n, m, saved.X.shape[1]), 1.0
        else:
            chosen, share = sampled_tiles(n, m, sample, seed)
        survey = _without_excuse(Survey(saved, chosen).run())
        told = zip(readings, files, strict=True)
        how = tuple(str(each) for each, file in told if each and (file or each.notes))
        found = conclude(survey, readings[0].name, how, share, None if sample is None else seed)
        return replace(found, jitter=jitter, accuracy=accuracy)

    report = judge(readings := read(decimal))
    if not report and any(each and MAY_BE_FRACTIONS in each.notes for each in readings[1:]):
        with suppress(ValueError):  # the kernel or the other files may rule that reading out
            return min(report, judge(read(",")), key=lambda each: Verdict(each.verdict).severity)
    return report


@np.errstate(all="ignore")
def _without_excuse(survey: Survey) -> Survey:
    """The survey again with exact points, if K shows that their few digits are all they had."""
    saved = survey.saved
    short = any(each.words for each in saved.printing[1:]) and not saved.points_declared
    if not short or not survey.counts[Grade.PRINTED_POINTS :].any():
        return survey
    strict = replace(saved, printing=(saved.printing[0], Printing(), Printing()))
    exact = causes.points_are_exact(saved, strict, survey.worst.index)
    return Survey(strict, survey.chosen).run() if exact else survey
