"""What the checker sees inside a Python subject, and what it leaves undisturbed."""

import functools
import inspect
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import kmref
from kmref.searching.inside import Inside

LIMIT, SETTINGS, TABLE = 601, SimpleNamespace(block=602), {"tile": 603}


def with_numbers(x, cap=604, *, given):
    if x > 1e-7:
        return min(x, LIMIT, SETTINGS.block, TABLE["tile"], cap, given, *(605, 606))
    if x < 0:
        raise ValueError(
            "this is for bad input",
        )
    return np.uint8(x)  # never run


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(k for k, line in enumerate(lines) if text in line)


def test_it_finds_the_numbers_and_the_lines_that_never_ran():
    inside = Inside(functools.partial(with_numbers, given=607))
    assert inside.watched(1.5) == 1.5
    assert {1e-7, 255, *range(601, 608)} <= set(inside.numbers)
    unreached = [line_of(with_numbers, text) for text in ("x < 0", "never run")]
    assert inside.unreached == {__file__: unreached}


def test_each_part_of_a_condition_is_a_branch():
    inside, seen = Inside(lambda a, b: a > 0 and b > 0 and a > b), set()
    for arguments in ((0, 0), (1, 0), (1, 1)):
        inside.steps.clear()
        inside.watched(*arguments)
        assert inside.steps - seen
        seen |= inside.steps


def test_installed_code_is_not_traced_for_long():
    inside = Inside(np.linalg.norm)
    inside._home = ""
    for _ in range(5):
        inside.watched(np.ones(3))
    inside.function = sys.gettrace
    assert inside.watched() is sys.gettrace() and not inside.unreached and not inside.numbers


def test_another_tracer_keeps_its_events_and_its_place():
    lines, before = [], sys.gettrace()

    def theirs(frame, event, arg):
        lines.extend([frame.f_lineno] if frame.f_code is with_numbers.__code__ else [])
        return theirs

    inside = Inside(with_numbers)
    sys.settrace(theirs)
    try:
        inside.watched(0, given=1)
        after = sys.gettrace()
    finally:
        sys.settrace(before)
    assert after is theirs and line_of(with_numbers, "never run") in lines
    assert inside.unreached == {__file__: [line_of(with_numbers, "return min")]}


def with_a_dead_branch(kernel, X, Z):
    if X.sum() == np.pi:
        return 0
    return kernel(X, Z)


@pytest.mark.search
def test_a_pass_with_unreached_code_says_so_first():
    report = kmref.check(with_a_dead_branch, "rbf", max_rows=8, dims=2)
    head, first, *_ = str(report).splitlines()
    line = line_of(with_a_dead_branch, "return 0")
    assert report and head.endswith("1 line never ran") and f"test_inside.py: {line}" in first
    assert report.to_json()["unreached"] == {__file__: [line]}


@pytest.mark.calibration
def test_it_works_under_pytest_cov(tmp_path):
    pytest.importorskip("pytest_cov")
    (tmp_path / "mine.py").write_text(
        f"import numpy as np\n{inspect.getsource(with_a_dead_branch)}"
    )
    (tmp_path / "test_mine.py").write_text(
        "import kmref, mine\n"
        "def test():\n"
        "    report = kmref.check(mine.with_a_dead_branch, 'rbf', max_rows=8)\n"
        "    assert list(report.unreached.values()) == [[4]]\n"
    )
    command = [sys.executable, "-m", "pytest", "--cov=mine", "--cov-report=term-missing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert next(x for x in result.stdout.splitlines() if x.startswith("mine.py")).split()[-1] == "4"
