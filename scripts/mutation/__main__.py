"""Mutation testing, with `pytest properties` as the killer. See docs/mutation.md."""

import argparse
import hashlib
import itertools
import json
import math
import os
import sys
import time
import tomllib
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import pytest
from mutants import Mutant, mutants_of

ROOT = Path(__file__).resolve().parents[2]
LABELS = ROOT / ".mutation" / "harmless.txt"
DEAD, ALIVE = ("killed", "timeout"), ("survived", "unreached", "unfinished")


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


def population(files, state):
    """Every mutant. An id is a hash, so any first part of this order is a fair sample."""
    log = state / "mutants.jsonl"
    known = read_log(log)
    for file in files:
        if str(file) not in known:
            write_log(log, str(file), [astuple(one) for one in mutants_of(file)])
    rows = itertools.chain(*read_log(log).values())
    return sorted((Mutant(*row) for row in rows), key=lambda one: one.id)


class Campaign:
    """A pytest plugin that takes over once the tests have been collected."""

    def __init__(self, mutants, folders, state, options):
        self.mutants, self.folders, self.state, self.options = mutants, folders, state, options

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self):
        from hypothesis import Phase, settings

        settings.register_profile("mutation", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutation")

    def prepare(self, items):
        """Run each test without a mutant, and do once what each child would repeat."""
        from hypothesis import given, strategies
        from loading import import_all  # not before the source tree is on the path
        from trials import IMPORT, ExitOnFailure, Trials

        from kmref.runtime.threads import thread_limit

        import_all(self.folders)
        assert Path(sys.modules["kmref"].__file__).is_relative_to(ROOT)
        given(strategies.floats(), strategies.integers())(lambda x, n: None)()
        thread_limit()
        items[0].config.pluginmanager.register(ExitOnFailure())
        trials, log = Trials(items, self.folders), self.state / "reach.jsonl"
        known, files = read_log(log), {item.nodeid: [item.path] for item in items}
        for test, paths in {IMPORT: {item.path for item in items}, **files}.items():
            key = f"{test} {digest(paths)}"
            if key not in known:
                known[key] = trials.measure(test)
                write_log(log, key, known[key])
            trials.learn(test, known[key])
        return trials

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise SystemExit("the tests could not be collected")
        trials, log = self.prepare(session.items), self.state / "outcomes.jsonl"
        if self.options.control:
            print("the unchanged code:", *trials.run(None, math.inf))
            return True
        past = read_log(log)
        for mutant, _ in self.mutants:
            if past.get(mutant.id, {}).get("outcome") == "killed":
                trials.remember(mutant, past[mutant.id]["test"])
        for mutant in [mutant for mutant, due in self.mutants if due]:
            start = time.monotonic()
            outcome, test = trials.run(mutant, self.options.seconds)
            if outcome == "killed":
                trials.remember(mutant, test)
            seconds = round(time.monotonic() - start, 2)
            write_log(log, mutant.id, {"outcome": outcome, "test": test, "seconds": seconds})
        return True


def score(outcomes):
    """With Wilson's 95% interval."""
    from scipy.stats import binomtest  # not before the number of threads is set

    dead, total = sum(o in DEAD for o in outcomes), sum(o in DEAD + ALIVE for o in outcomes)
    if not total:
        return "none"
    low, high = binomtest(dead, total).proportion_ci(method="wilson")
    return f"{dead} of {total}, {dead / total:.1%} ({low:.1%} to {high:.1%})"


def report(mutants, log):
    """A survivor counts against the score until it is labelled as harmless."""
    labels, outcomes = harmless(), {}
    for mutant in sorted(mutants, key=lambda one: (one.path, one.span)):
        outcome = log.get(mutant.id, {"outcome": "not run"})["outcome"]
        outcomes[mutant.id] = outcome = (
            outcome if outcome == "killed" else labels.get(mutant.id, outcome)
        )
        if outcome in (*ALIVE, "timeout"):
            change = " -> ".join(" ".join(text.split()) for text in (mutant.before, mutant.after))
            print(mutant.id, outcome, f"{mutant.path}:{mutant.span[0]}", change)
    counts = Counter(outcomes.values()).most_common()
    print(f"{len(mutants)} mutants:", ", ".join(f"{n} {name}" for name, n in counts))
    groups = {"all": mutants, "not trivial": [one for one in mutants if not one.is_trivial]}
    for one in sorted(mutants, key=lambda one: one.path):
        groups.setdefault(one.path.split("/")[1], []).append(one)
    for name, group in groups.items():
        print(f"{name}: {score([outcomes[one.id] for one in group])}")


def main():
    parser = argparse.ArgumentParser("python scripts/mutation", description=__doc__)
    parser.add_argument("only", nargs="*", help="mutant ids or path prefixes (default: all)")
    parser.add_argument("--sample", type=int, help="the first so many, in a fixed random order")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many")
    parser.add_argument("--control", action="store_true", help="try the unchanged code instead")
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

    every = population(files, state)
    only = tuple(options.only) or ("",)
    chosen = [one for one in every if one.id in only or one.path.startswith(only)]
    chosen = chosen[options.skip :][: options.sample]
    if not chosen:
        parser.error("no mutant has such an id or path")
    past, labels = read_log(state / "outcomes.jsonl"), harmless()
    done = {name for name in past if past[name]["outcome"] in DEAD or not options.again}
    due = {one.id for one in chosen} - done - labels.keys()
    if (due or options.control) and not options.report:
        print(f"{len(due)} of {len(every)} mutants are due; outcomes go to {state}", flush=True)
        campaign = Campaign([(one, one.id in due) for one in every], folders, state, options)
        pytest.main([*options.tests, "-qq", "-p", "no:cacheprovider"], [campaign])
    if not options.control:
        report(chosen, read_log(state / "outcomes.jsonl"))


main()
