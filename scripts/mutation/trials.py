"""Run the collected tests against one mutant at a time, each in a forked child."""

import ast
import functools
import gc
import importlib
import json
import os
import resource
import signal
import sys
from collections import Counter, defaultdict
from pathlib import Path

import coverage
import pytest
from _pytest.runner import runtestprotocol
from loading import Loops, collect_again, import_afresh, import_all

MEMORY = 6 << 30
IMPORT = "import"  # stands where a test's id would


def in_child(work):
    """Call `work(tell)` in a fork. Returns the last thing that it told, and its exit code."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    gc.freeze()  # or the child's first collection copies the whole heap
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
            with open(writer, "w") as pipe:
                work(lambda news: print(json.dumps(news), file=pipe, flush=True))
            os._exit(0)
        finally:
            os._exit(2)
    os.close(writer)
    with open(reader) as pipe:
        told = pipe.readlines()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return (json.loads(told[-1]) if told else None), code


class ExitOnFailure:
    """Leave before pytest formats a traceback, which costs more than most trials."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(1)

    def pytest_collectreport(self, report):
        if report.failed:
            os._exit(1)


@functools.cache
def statements(path):
    tree = ast.parse(Path(path).read_text())
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    parts = [[*getattr(node, "decorator_list", ()), node] for node in nodes]
    return [range(each[0].lineno, each[-1].end_lineno + 1) for each in parts]


class Trials:
    def __init__(self, items, folders):
        self.items, self.folders = {item.nodeid: item for item in items}, folders
        self.loops, self.reach = Loops(), {}
        self.reached_by, self.kills = defaultdict(set), defaultdict(Counter)
        self.collected = functools.cache(collect_again)

    def fresh(self, test):
        return self.collected(self.items[test].parent.parent, self.items[test].path)[test]

    def measure(self, test):
        """The processor time of a test, the lines that it reaches, and what it has to load."""

        def work(tell):
            tracer = coverage.Coverage(data_file=None, include=[f"{f}/*" for f in self.folders])
            tracer.set_option("run:disable_warnings", ["no-data-collected"])
            known, start = set(sys.modules), self.loops.clock()
            importlib.import_module("kmref.kernels.tracing").forget_traces()
            with tracer.collect():
                if test == IMPORT:
                    import_afresh()
                    import_all(self.folders)
                    list(map(self.fresh, self.items))
                else:
                    runtestprotocol(self.items[test], log=False)
            seconds, data = self.loops.clock() - start, tracer.get_data()
            lines = {os.path.relpath(file): data.lines(file) for file in data.measured_files()}
            modules = [name for name in sys.modules if name not in known]
            tell({"seconds": seconds, "lines": lines, "loops": self.loops.uses, "modules": modules})

        result, code = in_child(work)
        if code:
            raise SystemExit(f"{test} fails without a mutant")
        return result

    def learn(self, test, reach):
        """Note what a test reaches, and load what it needs, so that no child has to."""
        self.reach[test] = reach
        for file, lines in reach["lines"].items():
            for line in lines:
                self.reached_by[file, line].add(test)
        for module, name, _ in reach["loops"]:
            self.reached_by[module, name].add(test)
        self.loops.load(reach["loops"])
        for name in reach["modules"]:
            if name.partition(".")[0] in ("kmref", "numpy", "scipy", "hypothesis"):
                importlib.import_module(name)

    def remember(self, mutant, test):
        for place in self.places(mutant):
            self.kills[place][test] += 1

    def places(self, mutant):
        return (mutant.path, mutant.span[0]), (mutant.path, mutant.function), mutant.path

    def tests_for(self, mutant):
        """The tests that could notice it: those that killed nearby first, and the quickest."""
        lines = min((s for s in statements(mutant.path) if mutant.span[0] in s), key=len)
        near = set().union(*(self.reached_by.get((mutant.path, n), ()) for n in lines))
        # Python does not see the lines of a compiled loop run, nor who uses what an import made.
        loops = self.loops.readers[mutant.path, mutant.function]
        near = near.union(*(self.reached_by[loop] for loop in loops))
        tests = self.items if IMPORT in near else near

        def cost(test):
            weights = zip((100, 10, 1), self.places(mutant), strict=True)
            odds = 1 + sum(weight * min(self.kills[place][test], 3) for weight, place in weights)
            familiar = 1 + len(self.reach[test]["lines"].get(mutant.path, ()))
            odds *= familiar**2 * (30 if test in near else 1)
            return (self.reach[test]["seconds"] + 0.1) / odds, test

        return sorted(tests, key=cost)

    def run(self, mutant, seconds):
        """The outcome, and the last test that ran. `seconds` caps the processor time.

        Without a mutant, every test runs by the same route, with every loop compiled anew.
        """
        tests = self.tests_for(mutant) if mutant else list(self.items)
        if not tests:
            return "unreached", ""

        def work(tell):
            self.loops.seconds, self.loops.trusts_disk = 0.0, False
            if not mutant:
                self.loops.kept.clear()
            import_afresh(mutant)
            for test in tests:
                patience, left = 10 + 10 * self.reach[test]["seconds"], seconds - self.loops.clock()
                tell([test, "timeout" if patience < left else "unfinished"])
                signal.setitimer(signal.ITIMER_PROF, max(min(patience, left), 1e-3))
                signal.alarm(300 + int(20 * patience))  # a deadlock uses no processor time
                runtestprotocol(self.fresh(test), log=False)

        told, code = in_child(work)
        if told is None:
            return "invalid", ""
        test, if_late = told
        late = code in (-signal.SIGPROF, -signal.SIGALRM)
        return (if_late if late else "killed" if code else "survived"), test
