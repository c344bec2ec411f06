"""The speed targets, and how a run stands against each."""

import statistics
from collections.abc import Callable, Iterator, Sequence

from benchmarks.harness import Row, Timing

Result = tuple[Row, Timing]

_YARDSTICK = "importing SciPy"  # it gives a scale, and does not do the job
_SCRIPT = "a scikit-learn script"


def _library(peer: str) -> str:
    """Names such as "scikit-learn (GP)" give one library several ways to do a job."""
    return peer.partition(" (")[0]


def _speedups(results: Sequence[Result], counts: Callable[[str], bool]) -> dict[str, float]:
    """For each row, the speed-up over the fastest of the peers that count."""
    found = {}
    for row, timing in results:
        if times := [time for peer, time in timing.peers.items() if counts(_library(peer))]:
            found[row.name] = min(times) / timing.seconds
    return found


def _table(header: str, lines: Sequence[Sequence[object]]) -> str:
    rule = "|---|" + "--:|" * header.count("|")
    return "\n".join([f"| {header} |", rule, *(f"| {' | '.join(map(str, x))} |" for x in lines)])


def _targets(results: Sequence[Result]) -> Iterator[tuple[str, dict[str, float], float, bool]]:
    """Each target's name, its speed-ups, its figure, and whether that is for every row."""
    for library, mean in ("GPyTorch", 3), ("scikit-learn", 3.5), ("libsvm", 2):
        yield f"{library}, geometric mean", _speedups(results, library.__eq__), mean, False
    narrow = [result for result in results if result[0].narrow]
    yield (
        "GPyTorch, each row from n = 2,000 at d ≤ 20",
        _speedups(narrow, "GPyTorch".__eq__),
        2,
        True,
    )
    for name, one_product, least in (
        ("each row from 1 ms", False, 1),
        ("each matrix product", True, 0.9),
    ):
        rows = [(r, t) for r, t in results if t.seconds >= 1e-3 and r.one_product == one_product]
        yield f"The fastest peer, {name}", _speedups(rows, _YARDSTICK.__ne__), least, True
    yield "A scikit-learn script, in a fresh process", _speedups(results, _SCRIPT.__eq__), 1, True


def summary(results: Sequence[Result]) -> str:
    """Markdown: the targets, the rows that miss one, and each peer."""
    targets, misses, peers = [], [], []
    for name, ratios, goal, each in _targets(results):
        if ratios:
            figure = min(ratios.values()) if each else statistics.geometric_mean(ratios.values())
            met = "yes" if figure >= goal else "**no**"
            targets.append((name, len(ratios), f"{goal}×", f"{figure:.2f}×", met))
            misses += [
                (row, f"{goal}×", f"{r:.2f}×") for row, r in ratios.items() if each and r < goal
            ]
    for library in sorted({_library(peer) for _, timing in results for peer in timing.peers}):
        ratios = list(_speedups(results, library.__eq__).values())
        mean, losses = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
        peers.append((library, len(ratios), f"{mean:.2f}×", f"{min(ratios):.2f}×", losses))
    tables = [
        ("Against | Rows | Target | Measured | Met", targets),
        ("Row under its target | Target | Measured", misses),
        ("Peer | Rows | Geometric mean | Worst | Under 1×", peers),
    ]
    return "\n\n".join(_table(header, lines) for header, lines in tables if lines)
