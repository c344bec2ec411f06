"""On the command line, a Python subject that exits, crashes or hangs still gets a report."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import kmref
from kmref.cli import main
from kmref.subjects import supervisor
from tests.sampling import first
from tests.test_process import eventually, is_alive

SUBJECTS = Path(__file__).with_name("native_subjects.py")
SMALL = "--kernel", "linear", "--max-rows", "8", "--seconds", "0"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the subjects call libc")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def without_shrinking(monkeypatch):
    monkeypatch.setattr(supervisor, "_BUDGET", 0)


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def check(name, *options):
    result = run("check", f"{SUBJECTS}:{name}", *(options or SMALL), "--json")
    return result.exit_code, json.loads(result.stdout)


def line_of(comment):
    lines = SUBJECTS.read_text().splitlines()
    return next(f"{SUBJECTS.name}:{n}" for n, line in enumerate(lines, 1) if comment in line)


def none_is_left():
    pids = [int(word) for word in Path("pids").read_text().split()]
    return eventually(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize(
    ("name", "phrase"),
    first(
        2,
        [
            ("exits", "exited with code 0"),
            ("aborts", "signal 6"),
            ("aborts_only_once", "signal 6"),
            ("crashes_when_freed", "after it returned"),
        ],
    ),
)
def test_an_ended_process_is_wrong_on_a_saved_case(name, phrase, without_shrinking):
    code, report = check(name)
    assert (code, report["verdict"], report["failure"]["kind"]) == (1, "wrong", "process")
    assert phrase in report["failure"]["message"]
    assert json.loads(Path(shlex.split(report["replay"])[2]).read_text()) == report


@pytest.mark.calibration
def test_a_crash_is_shrunk_placed_and_replayed():
    code, report = check("crashes_past_40_rows", *SMALL, "--max-rows", "70", "--dims", "1")
    arguments = report["failure"]["case"]["arguments"]
    assert (code, len(arguments["Z"])) == (1, 1)
    assert 40 < len(arguments["X"]) < 50
    replayed = run(*shlex.split(report["replay"])[1:])
    assert replayed.exit_code == 1
    assert f"(Segmentation fault), at {line_of('# the crash')}" in replayed.stdout


def test_a_hang_is_placed_and_leaves_no_process():
    code, report = check("hangs", *SMALL, "--timeout", "1")
    assert (code, "--timeout 1" in report["replay"]) == (1, True)
    assert f"within 1 s, at {line_of('# the hang')}" in report["failure"]["message"]
    assert none_is_left()


def test_a_result_that_never_arrives_is_a_hang():
    code, report = check("hangs_when_read", *SMALL, "--timeout", "0.3")
    assert (code, "did not return" in report["failure"]["message"]) == (1, True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import os; os._exit(0)", "exited with code 0"),
        ("import time; time.sleep(100)", "did not return within"),
    ],
)
def test_an_import_that_never_returns_is_wrong_usage(source, cause, monkeypatch):
    monkeypatch.setattr(supervisor, "IMPORT_SECONDS", 1)
    Path("mine.py").write_text(source)
    result = run("check", "mine.py:f", *SMALL, "--timeout", "1")
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"cannot import mine.py: it {cause}" in result.stderr


def test_whatever_c_prints_goes_to_stderr():
    words = [sys.executable, "-m", "kmref", "check", f"{SUBJECTS}:prints", *SMALL, "--json"]
    done = subprocess.run(
        words, capture_output=True, text=True, cwd=Path(kmref.__file__).parents[1]
    )
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "right")
    assert all(word in done.stderr for word in ("at import", "buffered", "direct", "at exit"))


@pytest.mark.parametrize(
    ("name", "code", "note"),
    [
        ("aborts_at_exit", 0, "signal 6"),
        ("wrong_and_exits_0_at_exit", 1, ""),
        ("wrong_and_leaves_a_thread", 1, "did not exit"),
    ],
)
def test_what_happens_at_exit_does_not_change_the_verdict(name, code, note, monkeypatch):
    if note == "did not exit":
        monkeypatch.setattr(supervisor, "_EXIT_SECONDS", 0.1)
    result = run("check", f"{SUBJECTS}:{name}", *SMALL)
    assert (result.exit_code, note in result.stderr) == (code, True)


@pytest.mark.parametrize(
    ("name", "kind"),
    first(
        1,
        [
            ("needs_c_order", "value"),
            ("changes_its_input", "input"),
            ("reuses_its_result", "overwrite"),
        ],
    ),
)
def test_the_worker_sees_what_a_call_does_to_arrays_and_what_it_raises(name, kind):
    code, report = check(name)
    assert (code, report["failure"]["kind"]) == (1, kind)


@pytest.mark.parametrize(
    ("name", "number", "code"),
    [
        ("cleans_up", signal.SIGINT, 130),
        ("hangs", signal.SIGINT, 130),
        ("hangs", signal.SIGTERM, -signal.SIGTERM),
        *([("cleans_up", 9, -9)] if sys.platform == "linux" else []),
    ],
)
def test_a_signal_to_kmref_ends_the_worker(name, number, code):
    # A run in the background inherits ignored signals.
    start = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); "
    start += f"import sys; sys.path[:] = {sys.path}; from kmref.cli import main; main()"
    words = [sys.executable, "-c", start, "check", f"{SUBJECTS}:{name}", *SMALL]
    with subprocess.Popen(words) as checker:
        assert eventually(lambda: Path("pids").exists() and Path("pids").read_text())
        checker.send_signal(number)
    assert checker.returncode == code
    assert none_is_left()
    assert Path("cleaned").exists() == ((name, number) == ("cleans_up", signal.SIGINT))
