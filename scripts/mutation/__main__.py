"""Mutation testing, with `pytest properties` as the killer. See docs/mutation.md."""

import argparse
import contextlib
import hashlib
import importlib
import json
import os
import pkgutil
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from mutants import mutants_of
from trials import ExitOnFailure, Trials, measure

ROOT = Path(__file__).resolve().parents[2]
LABELS = ROOT / ".mutation" / "harmless.txt"
DEAD = ("killed", "timeout")


def digest(paths):
    return hashlib.sha1(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:10]


def read_log(path):
    """A log has one JSON pair of key and value on each line, and the last value counts."""
    return dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}


def write_log(path, key, value):
    with path.open("a") as log:
        print(json.dumps([key, value]), file=log)


def harmless():
    """The class of each survivor that has been read and changes no computed value."""
    lines = LABELS.read_text().splitlines() if LABELS.exists() else []
    return dict(line.split()[:2] for line in lines if line.strip())


def compile_loops():
    """Load numba and the commonest loops, or each child's first test would seem to hang."""
    import kmref

    X = [[0.0, 1.0], [2.0, 0.5], [1.0, 1.0]]
    kmref.fit_svm(kmref.RBF() + kmref.Laplacian() + kmref.Periodic(3.0), X, [0, 1, 1])


class Campaign:
    """A pytest plugin that takes over once the tests have been collected."""

    def __init__(self, mutants, folders, state, seconds):
        self.mutants, self.folders, self.state, self.seconds = mutants, folders, state, seconds

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self):
        from hypothesis import Phase, settings

        settings.register_profile("mutation", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutation")

    def prepare(self):
        """Do once what each child would repeat, and make a failure final without shrinking it."""
        from hypothesis import given, strategies

        from kmref.checking.ledger import Ledger
        from kmref.runtime.threads import thread_limit

        for package in [*self.folders, "kmref/exact"]:
            for module in pkgutil.walk_packages([package], package.replace("/", ".") + "."):
                with contextlib.suppress(ModuleNotFoundError):  # an optional library
                    importlib.import_module(module.name)
        assert Path(sys.modules["kmref"].__file__).is_relative_to(ROOT)
        Ledger.file = lambda *_: pytest.fail("a law is broken")
        given(strategies.floats(), strategies.integers())(lambda x, n: None)()
        thread_limit()
        compile_loops()

    def reach(self, items):
        log = self.state / "reach.jsonl"
        known, reach = read_log(log), {}
        for item in items:
            key = f"{item.nodeid} {digest([item.path])}"
            if key not in known:
                known[key] = measure(item, self.folders)
                write_log(log, key, known[key])
            reach[item.nodeid] = known[key]
        return reach

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise SystemExit("the tests could not be collected")
        self.prepare()
        session.config.pluginmanager.register(ExitOnFailure())
        trials = Trials(session.items, self.reach(session.items))
        log = self.state / "outcomes.jsonl"
        past = read_log(log)
        for mutant, due in self.mutants:
            if not due and past.get(mutant.id, {}).get("outcome") == "killed":
                trials.remember(mutant, past[mutant.id]["test"])
        for mutant in [mutant for mutant, due in self.mutants if due]:
            start = time.monotonic()
            outcome, test = trials.run(mutant, self.seconds)
            if outcome == "killed":
                trials.remember(mutant, test)
            seconds = round(time.monotonic() - start, 2)
            write_log(log, mutant.id, {"outcome": outcome, "test": test, "seconds": seconds})
        return True


def report(mutants, outcomes):
    """A survivor counts against the score until it is labelled as harmless."""
    labels, counts = harmless(), Counter()
    for mutant in sorted(mutants, key=lambda one: (one.path, one.span)):
        outcome = outcomes.get(mutant.id, {"outcome": "not run"})["outcome"]
        if outcome != "killed":
            outcome = labels.get(mutant.id, outcome)
        counts[outcome] += 1
        if outcome in ("survived", "unreached", "unfinished"):
            change = " -> ".join(" ".join(text.split()) for text in (mutant.before, mutant.after))
            print(mutant.id, outcome, f"{mutant.path}:{mutant.span[0]}", change)
    dead = sum(counts[outcome] for outcome in DEAD)
    total = dead + counts["survived"] + counts["unreached"] + counts["unfinished"]
    print(f"{len(mutants)} mutants:", ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    print(f"score: {dead} of {total}, {dead / max(total, 1):.1%}")


def main():
    parser = argparse.ArgumentParser("python scripts/mutation", description=__doc__)
    parser.add_argument("only", nargs="*", help="mutant ids or path prefixes (default: all)")
    parser.add_argument("--sample", type=int, help="the first so many, in a fixed random order")
    parser.add_argument("--seconds", type=float, default=600, help="processor time per mutant")
    parser.add_argument("--again", action="store_true", help="retry the unlabelled survivors")
    parser.add_argument("--report", action="store_true", help="print the score and run nothing")
    parser.add_argument("--tests", nargs="+", default=["properties"], help="the killers")
    options = parser.parse_args()

    os.chdir(ROOT)
    sys.path.insert(0, str(ROOT))
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    folders = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["mutmut"]["source_paths"]
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    state = Path(".mutation", digest(files))
    state.mkdir(parents=True, exist_ok=True)
    (state.parent / ".gitignore").write_text("*\n")

    # An id is a hash, so any first part of this order is a fair sample.
    every = sorted((one for file in files for one in mutants_of(file)), key=lambda one: one.id)
    only = tuple(options.only) or ("",)
    chosen = [one for one in every if one.id in only or str(one.path).startswith(only)]
    chosen = chosen[: options.sample]
    if not chosen:
        parser.error("no mutant has such an id or path")
    past, labels = read_log(state / "outcomes.jsonl"), harmless()
    done = {name for name in past if past[name]["outcome"] in DEAD or not options.again}
    due = {one.id for one in chosen} - done - labels.keys()
    if due and not options.report:
        print(f"trying {len(due)} of {len(every)} mutants; outcomes go to {state}", flush=True)
        campaign = Campaign(
            [(one, one.id in due) for one in every], folders, state, options.seconds
        )
        pytest.main([*options.tests, "-qq", "-p", "no:cacheprovider"], [campaign])
    report(chosen, read_log(state / "outcomes.jsonl"))


main()
