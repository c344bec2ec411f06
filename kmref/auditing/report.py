"""The result of an audit."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kmref.auditing.entry import Entry
from kmref.auditing.survey import ErrorMap
from kmref.cases.encoding import encode
from kmref.cases.precision import Precision
from kmref.checking import wording
from kmref.checking.declaring import promises
from kmref.checking.judgement import Judgement
from kmref.checking.judging import VerdictWord
from kmref.kernels import Kernel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class AuditReport(Judgement):
    """What `audit` found: a verdict on a matrix, and its grounds. Print it to read them.

    A report is true only if its verdict is right. The entries that it quotes have an `index` that
    counts from 0, and the numbers `got`, `true`, `error` and `allowed`.

    Attributes:
        verdict: A `Verdict`, which equals "right", "unstable", "wrong" or "undecided".
        name: What the report calls the matrix, such as the name of its file.
        kernel: The kernel that it was compared with.
        precision: The format that it was judged in.
        shape: Its shape (n, m).
        checked: How many entries were compared.
        tile_share: The share of the inner tiles that was compared: 1 without `sample`.
        seed: The seed that chose those tiles, or None without `sample`.
        largest_true: The size of the largest true entry.
        largest: The entry with the largest error.
        worst: The entry that decides a verdict other than right, or None.
        failed: How many entries are beyond their allowance.
        unjudged: How many entries the format or the printed digits leave open.
        where: Where the failed entries lie, in words.
        reason: Why the verdict is undecided, or "".
        suspect: The likely cause in words, or None unless the evidence singles one out.
        printed: The printed precision at which text files were judged, or "".
        read: How each file was read.
        map: The errors by region of the matrix, which `draw` shows.
        jitter: The declared jitter.
        accuracy: The declared accuracy.

    Example:
        >>> k, X = kmref.RBF(), np.array([[0.0], [1.0], [2.0]])
        >>> report = kmref.audit(k(X) + 1e-6 * np.eye(3), k, X)
        >>> print(report.verdict, report.failed, f"{report.largest.error:.0e}")
        wrong 3 1e-06
    """

    verdict: VerdictWord
    name: str
    kernel: Kernel
    precision: Precision
    shape: tuple[int, int]
    checked: int
    tile_share: float
    seed: int | None
    largest_true: float
    largest: Entry
    worst: Entry | None
    failed: int
    unjudged: int
    where: str
    reason: str
    suspect: str | None
    printed: str
    read: tuple[str, ...]
    map: ErrorMap
    jitter: float = 0.0
    accuracy: float = 0.0

    @property
    def coverage(self) -> float:
        """The share of the entries that was checked."""
        return self.checked / (self.shape[0] * self.shape[1])

    @property
    def heading(self) -> str:
        """The report's first line: the verdict, the matrix, the kernel and the format."""
        parts = [wording.kernels_label([self.kernel]), str(self.precision)]
        parts += promises(self.jitter, self.accuracy)
        return f"{self.verdict.upper()}  {self.name}  audit, {', '.join(parts)}"

    def _checked_text(self) -> str:
        shape = f"{self.shape[0]:,} × {self.shape[1]:,} entries"
        if self.coverage == 1:
            return f"all of {shape}"
        return (
            f"a sample, {self.coverage:.1%} of {shape}: the edges, the diagonal, and "
            f"{self.tile_share:.1%} of the other tiles (seed {self.seed}). One bad tile among "
            f"those is missed {1 - self.tile_share:.1%} of the time"
        )

    def __str__(self) -> str:
        largest, worst = self.largest, self.worst
        size = f"{largest.error:.1e} at {largest.label}" if largest.error else "0"
        rows = [
            ("read", "\n".join(self.read)),
            ("checked", self._checked_text()),
            ("largest error", f"{size}; the largest true entry is {self.largest_true:.3g}"),
            ("failed", self.where),
            ((worst or largest).label, str(worst or largest)),
            ("undecided", self.reason),
            ("judged at", self.printed),
            ("suspect", self.suspect or ""),
        ]
        return wording.table(self.heading, rows)

    __repr__ = __str__

    def to_json(self) -> dict[str, Any]:
        """The report as plain values, for `json.dump`. The map is left out."""
        result = {
            "format": "kmref-audit",
            "version": 1,
            "verdict": str(self.verdict),
            "subject": self.name,
            "kernel": repr(self.kernel),
            "dtype": self.precision.dtype,
            "internal_dtype": self.precision.internal,
            "jitter": self.jitter,
            "accuracy": self.accuracy,
            "shape": self.shape,
            "checked": self.checked,
            "coverage": self.coverage,
            "seed": self.seed,
            "largest_true": self.largest_true,
            "largest": self.largest.to_json(),
            "worst": self.worst and self.worst.to_json(),
            "failed": self.failed,
            "unjudged": self.unjudged,
            "where": self.where or None,
            "reason": self.reason or None,
            "suspect": self.suspect,
            "printed": self.printed or None,
            "read": self.read,
        }
        return dict(encode(result))

    def draw(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draw a map of where in the matrix the errors are.

        Args:
            path: A file to save it to as well, such as "errors.png".

        Returns:
            The matplotlib figure.
        """
        from kmref.auditing.picture import draw  # matplotlib is slow to load

        return draw(self.heading, self.map, self.largest, self.worst, path)
