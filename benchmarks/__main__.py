"""`python -m benchmarks [GROUP ...] [-k TEXT] [--slow] [--write]` prints a table for each group.

A group is a module of this package with a generator `rows()`.
"""

import argparse
import importlib
import importlib.metadata
import os
import pkgutil
import platform
import re
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Row, Timing, measure
from benchmarks.summary import Result, summary

HERE = Path(__file__).parent
_PACKAGES = {
    "numpy",
    "scipy",
    "numba",
    "python-flint",
    "scikit-learn",
    "gpytorch",
    "torch",
    "mpmath",
}


def _duration(seconds: float) -> str:
    unit, size = ("µs", 1e-6) if seconds < 1e-3 else ("ms", 1e-3) if seconds < 1 else ("s", 1.0)
    return f"{seconds / size:.3g} {unit}"


def _line(row: Row, timing: Timing) -> str:
    ratios = [f"{name} {seconds / timing.seconds:.2f}×" for name, seconds in timing.peers.items()]
    ratios += [f"DISAGREES with {name} by {gap:.0e}" for name, gap in timing.disagreements.items()]
    cells = (
        row.name,
        _duration(timing.seconds),
        f"{timing.peak_bytes / 1e6:,.1f}",
        ", ".join(ratios),
    )
    return f"| {' | '.join(cells)} |"


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    installed = {d.name.lower(): d.version for d in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in sorted(_PACKAGES & set(installed)))
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}; Python {platform.python_version()}, {versions}."


def _write(tables: list[str], totals: str) -> None:
    """Replace results.md, and the summary in docs/speed.md."""
    heading = "# Benchmark results\n\nThe output of `python -m benchmarks`. "
    heading += f"[Speed](../docs/speed.md) gives the method and the summary.\n{_machine()}"
    (HERE / "results.md").write_text("\n".join([heading, *tables, ""]), "utf-8")
    page = HERE.parent / "docs" / "speed.md"
    before, _, after = page.read_text("utf-8").split(mark := "<!-- summary -->")
    page.write_text(f"{before}{mark}\n{_machine()}\n\n{totals}\n\n{mark}{after}", "utf-8")


def main() -> int:
    modules = [module.name for module in pkgutil.iter_modules([str(HERE)])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("groups", nargs="*", help="modules to run; all by default")
    parser.add_argument("-k", default="", help="only the rows whose name holds this text")
    parser.add_argument("--slow", action="store_true", help="also the rows that take minutes")
    parser.add_argument("--write", action="store_true", help="update results.md and docs/speed.md")
    options = parser.parse_args()
    if options.write and (options.groups or options.k):
        parser.error("--write needs a run of every group and row")
    results: list[Result] = []
    tables: list[str] = []

    def show(text: str) -> None:
        tables.append(text)
        print(text, flush=True)

    for group in options.groups or [name for name in modules if not name.startswith("_")]:
        rows = getattr(importlib.import_module(f"benchmarks.{group}"), "rows", None)
        if rows is None:
            continue
        show(f"\n## {group}\n\n| Job | kmref | Peak MB | Speed-up over |\n|---|--:|--:|---|")
        for row in rows():
            if options.k in row.name and (options.slow or not row.slow):
                show(_line(row, timing := measure(row)))
                results.append((replace(row, ours=object, peers={}), timing))  # without its data
    totals = summary([(row, timing) for row, timing in results if not row.slow])
    print(f"\n## Summary\n\n{totals}")
    if options.write:
        _write(tables, totals)
    return int(any(timing.disagreements for _, timing in results))


if __name__ == "__main__":
    sys.exit(main())
