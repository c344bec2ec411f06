"""`python -m benchmarks [GROUP ...] [-k TEXT] [--slow]` prints a Markdown table for each group.

A group is a module of this package with a generator `rows()`.
"""

import argparse
import importlib
import pkgutil
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import Row, Timing, measure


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


def _by_library(peers: dict[str, float]) -> dict[str, float]:
    """The best time of each library, where names such as "scikit-learn (GP)" give several."""
    slowest_first = sorted(peers.items(), key=lambda item: -item[1])
    return {name.partition(" (")[0]: seconds for name, seconds in slowest_first}


def main() -> int:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("groups", nargs="*", help="modules to run; all by default")
    parser.add_argument("-k", default="", help="only the rows whose name holds this text")
    parser.add_argument("--slow", action="store_true", help="also the rows that take minutes")
    options = parser.parse_args()
    ratios: dict[str, list[float]] = defaultdict(list)
    agreed = True
    for group in options.groups or [name for name in modules if not name.startswith("_")]:
        rows = getattr(importlib.import_module(f"benchmarks.{group}"), "rows", None)
        if rows is None:
            continue
        print(f"\n### {group}\n\n| Job | kmref | Peak MB | Speed-up over |\n|---|--:|--:|---|")
        for row in rows():
            if options.k in row.name and (options.slow or not row.slow):
                timing = measure(row)
                print(_line(row, timing), flush=True)
                agreed &= not timing.disagreements
                for peer, seconds in _by_library(timing.peers).items():
                    ratios[peer].append(seconds / timing.seconds)
    print("\n### Summary\n\n| Peer | Rows | Geometric mean | Worst | Under 1× |")
    print("|---|--:|--:|--:|--:|")
    for peer, values in ratios.items():
        mean, losses = statistics.geometric_mean(values), sum(value < 1 for value in values)
        print(f"| {peer} | {len(values)} | {mean:.2f}× | {min(values):.2f}× | {losses} |")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
