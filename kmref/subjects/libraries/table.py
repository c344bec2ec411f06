"""The verdicts on a library: one row for each thing that it shares with kmref."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kmref.cases.families import family_name
from kmref.checking import wording
from kmref.checking.judging import Verdict
from kmref.checking.plan import kernel_entries, make_plan
from kmref.checking.report import Report
from kmref.kernels import Kernel
from kmref.laws import operation_named
from kmref.runtime.progress import progress
from kmref.subjects.libraries import Library
from kmref.subjects.libraries.adapter import Adapter


@dataclass(frozen=True)
class Row:
    adapter: Adapter
    kernel: str | Kernel | None

    @property
    def address(self) -> str:
        return f"{self.adapter.function.__module__}:{self.adapter.function.__name__}"

    @property
    def inputs(self) -> str:
        """The facts that were declared, in words."""
        adapter = self.adapter
        words = (
            adapter.dtype,
            adapter.internal_dtype and f"{adapter.internal_dtype} inside",
            adapter.integers and "integers",
            adapter.weights and "weights",
            adapter.per_column and "per column",
            adapter.dims and f"d = {adapter.dims}",
            adapter.max_rows and f"n ≤ {adapter.max_rows}",
            *(
                name if value is True else f"{name}={value}"
                for name, value in adapter.declared.items()
            ),
        )
        return ", ".join(str(word) for word in words if word)

    def run(self, seed: int = 0, seconds: float = 0.0) -> Report:
        """A table has many rows, so each gets the search only if it is given `seconds`."""
        adapter, operation = self.adapter, operation_named(self.adapter.operation)
        kernel = self.kernel if "kernel" in operation.arguments else None
        facts: Any = adapter.facts | {"seed": seed, "seconds": seconds}
        return make_plan(adapter.function, kernel, operation, name=adapter.name, **facts).run()


def rows_of(
    library: Library, kernels: Sequence[str | Kernel] = (), operation: str | None = None
) -> list[Row]:
    """The whole table, or the rows of one operation, or everything that takes these kernels."""
    if operation is not None:
        operation_named(operation)
    adapters = [adapter for adapter in library.adapters() if operation in (None, adapter.operation)]
    kernels = [family_name(k) if isinstance(k, type) else k for k in kernel_entries(kernels)]
    if not adapters:
        raise ValueError(f"{library.name} does not share the operation {operation} with kmref")
    if not kernels:
        return [Row(adapter, kernel) for adapter in adapters for kernel in _shown(adapter)]
    for kernel in kernels:
        if not any(adapter.takes(kernel) for adapter in adapters):
            shared = ", ".join(
                dict.fromkeys(kind for adapter in adapters for kind in adapter.families)
            )
            what = f"{kernel} in the operation {operation}" if operation else kernel
            raise ValueError(
                f"{library.name} has no row for {what}; it has {shared or 'no kernel'}"
            )
    wanted = dict.fromkeys(kernels)
    return [
        Row(adapter, kernel) for adapter in adapters for kernel in wanted if adapter.takes(kernel)
    ]


def _shown(adapter: Adapter) -> Sequence[str | Kernel | None]:
    return (adapter.families or [None]) if adapter.shown is None else adapter.shown


def reason(report: Report) -> str:
    """Why a verdict is not "right", in one line."""
    if not (report.failure and report.found):
        unjudged = ", ".join(report.unjudged) or "anything"
        return "" if report else f"too few cases could judge {unjudged}"
    failure, regime = report.failure, report.found.case.regime.replace("_", " ")
    if failure.comparison is None:
        seen = f"{failure.fault!s:.100}"
    else:
        got, true, _ = failure.entry()
        found = failure.comparison
        label = found.label or found.output
        seen = f"{label} off by {abs(got - true):.2g} (true {true:.3g})"
        if found.relation != "=":
            seen = f"{label} = {got:.3g} (must be {found.relation} {true:.3g})"
    return f"{regime}: {seen}" + (f"; {report.suspect}" if report.suspect else "")


@dataclass(frozen=True)
class Table:
    """`hint` ends the text with the command that shows a row's whole report."""

    library: Library
    seed: int
    results: list[tuple[Row, Report]]
    hint: bool = False

    @classmethod
    def of(
        cls, library: Library, rows: Sequence[Row], seed: int = 0, seconds: float = 0
    ) -> "Table":
        results = []
        with progress(f"checking {library.name}", len(rows)) as show:
            for row in rows:
                results.append((row, row.run(seed, seconds)))
                show(len(results))
        return cls(library, seed, results)

    @property
    def verdict(self) -> Verdict:
        """The worst."""
        return max(
            (Verdict(report.verdict) for _, report in self.results), key=lambda v: v.severity
        )

    def __str__(self) -> str:
        versions = ", ".join(" ".join(pair) for pair in self.library.versions().items())
        cells = [
            (str(report.verdict), row.adapter.name, row.adapter.operation, row.inputs)
            for row, report in self.results
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [f"{self.verdict.upper()}  {versions}, seed {self.seed}", ""]
        for texts, (row, report) in zip(cells, self.results, strict=True):
            padded = [text.ljust(width) for text, width in zip(texts, widths, strict=True)]
            lines.append("  ".join([*padded, _label(row)]).rstrip())
            if not report:
                lines.append(f"{'':{widths[0] + 4}}{reason(report)}")
        verdicts = [report.verdict for _, report in self.results]
        counts = (f"{verdicts.count(v)} {v}" for v in Verdict if v in verdicts)
        lines += ["", ", ".join(counts)]
        if [row for row, _ in self.results] == rows_of(self.library):
            lines += [f"No row: {names} {why}" for names, why in self.library.left_out().items()]
        faulty = [row for row, report in self.results if not report]
        if self.hint and faulty:
            lines += ["For a row's whole report, narrow the table and add --reports:"]
            lines += [f"  {self.command(faulty[0])}"]
        return "\n".join(lines)

    def command(self, row: Row) -> str:
        """The command that prints the whole report of a row."""
        words = ["kmref", "check", "--library", self.library.name]
        words += ["--operation", row.adapter.operation]
        words += ["--kernel", str(row.kernel)] if row.kernel else []
        words += ["--seed", str(self.seed)] if self.seed else []
        return shlex.join([*words, "--reports"])

    def to_json(self) -> dict[str, Any]:
        """Each row's `report` is that of `kmref check --json`, and replays on its `adapter`."""
        return {
            "format": "kmref-library",
            "version": 1,
            "library": self.library.name,
            "versions": self.library.versions(),
            "seed": self.seed,
            "verdict": str(self.verdict),
            "left_out": self.library.left_out(),
            "rows": [
                {
                    "name": row.adapter.name,
                    "operation": row.adapter.operation,
                    "kernel": _label(row) or None,
                    "facts": row.adapter.facts,
                    "adapter": row.address,
                    "verdict": str(report.verdict),
                    "reason": reason(report) or None,
                    "report": report.to_json(),
                }
                for row, report in self.results
            ],
        }


def _label(row: Row) -> str:
    return wording.kernels_label([row.kernel] if row.kernel else [])
