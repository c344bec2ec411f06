"""Run the collected tests against one mutant at a time, each in a forked child."""

import ast
import functools
import gc
import json
import os
import resource
import signal
import sys
import time
from collections import Counter, defaultdict

import coverage
import pytest
from _pytest.runner import runtestprotocol
from mutants import live_functions, switch_on

MEMORY = 6 << 30


def forget_traces():
    from kmref.kernels import tracing  # not before the source tree is on the path

    tracing.forget_traces()


def in_child(work):
    """Call `work(tell)` in a fork. Returns the last thing that it told, and its exit code."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
            work(lambda news: os.write(writer, json.dumps(news).encode() + b"\n"))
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


def measure(item, folders):
    """The processor time of a test, and the lines that it reaches."""

    def work(tell):
        tracer = coverage.Coverage(data_file=None, include=[f"{one}/*" for one in folders])
        tracer.set_option("run:disable_warnings", ["no-data-collected"])
        forget_traces()  # or a formula that has been traced would never run again
        tracer.start()
        start = time.process_time()
        runtestprotocol(item, log=False)
        seconds = time.process_time() - start
        tracer.stop()
        data = tracer.get_data()
        lines = {os.path.relpath(file): data.lines(file) for file in data.measured_files()}
        tell({"seconds": seconds, "lines": lines})

    result, code = in_child(work)
    if code:
        raise SystemExit(f"{item.nodeid} fails without a mutant")
    return result


@functools.cache
def statements(path):
    nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.stmt)]
    return [range(node.lineno, node.end_lineno + 1) for node in nodes]


class Trials:
    def __init__(self, items, reach):
        self.items, self.reach = {item.nodeid: item for item in items}, reach
        self.reached_by = defaultdict(set)
        for test in self.items:
            for file, lines in reach[test]["lines"].items():
                for line in lines:
                    self.reached_by[file, line].add(test)
        self.kills = defaultdict(Counter)
        self.functions = live_functions()
        gc.freeze()  # or each child's first collection copies the whole heap

    def remember(self, mutant, test):
        for place in self.places(mutant):
            self.kills[place][test] += 1

    def places(self, mutant):
        return (mutant.path, mutant.span[0]), (mutant.path, mutant.function), mutant.path

    def tests_for(self, mutant):
        """The tests that reach its statement: those that killed nearby first, then the quickest."""
        around = [lines for lines in statements(mutant.path) if mutant.span[0] in lines]
        lines = min(around, key=len) if mutant.function else range(1, 10_000)
        tests = set().union(*(self.reached_by.get((str(mutant.path), n), ()) for n in lines))

        def cost(test):
            near = zip((100, 10, 0.3), self.places(mutant), strict=True)
            odds = 1 + sum(weight * min(self.kills[place][test], 3) for weight, place in near)
            return (self.reach[test]["seconds"] + 0.05) / odds, test

        return sorted(tests if mutant.function or tests else self.items, key=cost)

    def run(self, mutant, seconds):
        """The outcome, and the last test that ran. `seconds` caps the processor time."""
        tests = self.tests_for(mutant)
        if not tests:
            return "unreached", ""

        def work(tell):
            if not mutant.function:  # a constant that raises would stop the import
                tell(["import", "timeout"])
            switch_on(mutant, self.functions)
            forget_traces()
            for test in tests:
                patience, left = 1 + 4 * self.reach[test]["seconds"], seconds - time.process_time()
                tell([test, "timeout" if patience < left else "unfinished"])
                signal.setitimer(signal.ITIMER_PROF, max(min(patience, left), 1e-3))
                signal.alarm(60 + int(20 * patience))  # a deadlock uses no processor time
                runtestprotocol(self.items[test], log=False)

        told, code = in_child(work)
        if told is None:
            return "invalid", ""
        test, if_late = told
        late = code in (-signal.SIGPROF, -signal.SIGALRM)
        return (if_late if late else "killed" if code else "survived"), test
