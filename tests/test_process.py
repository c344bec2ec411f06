"""Programs as subjects: the examples, and children that misbehave in every way."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import kmref
from kmref.cases.precision import Precision
from kmref.checking.plan import make_plan
from kmref.cli import main
from kmref.laws import operation_named
from kmref.laws.answers import Fault, UsageError
from kmref.subjects.process import ChildProcess

EXAMPLES = Path(__file__).parents[1] / "examples"
GRAM = operation_named("gram")
CALL = kmref.Linear(), np.array([[1.0, 2.0]]), np.array([[3.0, 4.0]])

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is absent")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is absent")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unruly(*words):
    return [sys.executable, "-S", str(Path(__file__).with_name("unruly_child.py")), *words]


def run(*words):
    return CliRunner().invoke(main, words)


def compiled(old="", new=""):
    source = (EXAMPLES / "rbf.c").read_text()
    assert old in source
    Path("rbf.c").write_text(source.replace(old, new))
    subprocess.run(["gcc", "-O1", "-Wall", "-Werror", "rbf.c", "-o", "rbf", "-lm"], check=True)
    return "./rbf"


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def family_is_gone():
    pids = [int(word) for word in Path("pids").read_text().split()]
    return len(pids) >= 4 and eventually(lambda: not any(map(is_alive, pids)))


@needs_gcc
def test_the_c_example_is_right():
    result = run("check", "--kernel", "rbf", "--", compiled())
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("RIGHT  ./rbf  gram, rbf, float64")


@needs_gcc
@pytest.mark.parametrize(
    "words",
    [
        "--kernel linear",
        "--kernel 2*RBF()",
        "--kernel rbf --per-column",
        "--kernel rbf --operation diag",
    ],
)
def test_what_a_program_does_not_support_is_no_verdict(words):
    result = run("check", *words.split(), "--", compiled())
    assert result.exit_code == 2
    assert "does not support this check: only gram" in result.stderr


@needs_node
@pytest.mark.parametrize("words", ["--per-column", "--operation diag", "--dtype float16"])
def test_the_javascript_example_is_right(words):
    program = "node", str(EXAMPLES / "rbf.js")
    result = run("check", "--kernel", "rbf", "--max-rows", "70", *words.split(), "--", *program)
    assert result.exit_code == 0, result.output


@needs_gcc
def test_a_wrong_value_shrinks_and_replays():
    program = compiled("exp(-sum / 2)", "exp(-sum)")
    report = json.loads(run("check", "--kernel", "rbf", "--json", "--", program).stdout)
    arguments = report["failure"]["case"]["arguments"]
    assert report["verdict"] == "wrong"
    assert np.shape(arguments["X"]) == (1, 1) == np.shape(arguments["Z"])
    replay = report["replay"].split()[1:]
    assert run(*replay).exit_code == 1
    compiled()
    assert run(*replay).exit_code == 0


@needs_gcc
def test_a_nan_from_printf_is_a_value_and_not_rubbish():
    program = compiled("exp(-sum / 2)", "exp(-sum / 2) * sum / sum")
    result = run("check", "--kernel", "rbf", "--max-rows", "8", "--", program)
    assert result.exit_code == 1
    assert "returned K[0, 0] = nan" in result.stdout


@needs_node
def test_an_optional_argument_is_left_out():
    source = (EXAMPLES / "rbf.js").read_text()
    Path("rbf.js").write_text(source.replace("Z = X }", "Z = X.map((x) => x.map((v) => -v)) }"))
    words = "--kernel", "rbf", "--max-rows", "8", "--json"
    report = json.loads(run("check", *words, "--", "node", "rbf.js").stdout)
    assert report["verdict"] == "wrong"
    assert list(report["failure"]["case"]["arguments"]) == ["kernel", "X"]


def test_a_crash_shrinks():
    with ChildProcess(unruly("crashes_on_three_rows"), GRAM) as child:
        report = make_plan(child, "linear", GRAM).run()
    assert (report.verdict, report.failure.kind) == ("wrong", "process")
    assert report.failure.case["X"].shape == (3, 1)
    assert "exited with code 7" in str(report)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_numbers_survive_bit_for_bit(dtype):
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal]
    bits = np.frombuffer(np.random.default_rng(0).bytes(80_000), dtype)
    X = np.concatenate([edges, bits[np.isfinite(bits)]]).astype(dtype)[:, None]
    with ChildProcess(unruly("echoes"), GRAM, Precision(dtype)) as child:
        assert child(kmref.Linear(), X, X)["K"].tobytes() == X.astype(float).tobytes()
        with pytest.raises(UsageError, match=f"told {dtype} and given"):
            child(kmref.Linear(), *[np.ones((1, 1), "f8" if dtype == "float16" else "f2")] * 2)


@pytest.mark.parametrize(
    ("manner", "phrases"),
    [
        ("hangs", ["gave no answer within 1 s", "raise --timeout or set --max-rows"]),
        ("never_reads", ["did not read the request within 1 s"]),
        ("forgets_newline", ["one line, flush", 'unfinished line: {"id": 1']),
        ("crashes", ["was ended by signal 9", "stderr: ?[31mthe last words"]),
        ("closes_stdout", ["within 1 s"]),
        ("floods_stdout", ["flooded stdout"]),
        ("floods_blank_lines", ["flooded stdout"]),
        ("floods_lines", ["printed `spam`, but it is not JSON", "log to stderr"]),
        ("floods_stderr", ["flooded stderr", "stderr: a line in the log"]),
        ("prints_rubbish", ["? debug`, but it is not JSON"]),
    ],
)
def test_a_breakdown_is_named_and_leaves_no_process(manner, phrases):
    X = np.ones((100_000 if manner == "never_reads" else 1, 2))
    with ChildProcess(unruly(manner, "pids"), GRAM) as child:
        if any("within" in phrase or "unfinished" in phrase for phrase in phrases):
            child.timeout = 1
        with pytest.raises(Fault) as caught:
            child(kmref.Linear(), X, X[:1])
        assert family_is_gone()
    assert caught.value.kind == "process"
    assert len(str(caught.value)) < 600
    assert all(phrase in str(caught.value) for phrase in phrases), caught.value


@pytest.mark.parametrize(
    ("manner", "phrase"),
    [("answers_twice", 'does not repeat the "id"'), ("answers_once", "exited with code 0")],
)
def test_the_call_after_a_breakdown_starts_afresh(manner, phrase):
    with ChildProcess(unruly(manner), GRAM) as child:
        assert child(*CALL)["K"] == 11
        with pytest.raises(Fault, match=phrase):
            child(*CALL)
        assert child(*CALL)["K"] == 11


@pytest.mark.parametrize("manner", ["sound", "chats", "lingers"])
def test_one_child_serves_every_call_and_leaves_no_process(manner):
    with ChildProcess(unruly(manner, "pids"), GRAM) as child:
        assert [child(*CALL)["K"] for _ in range(3)] == [11, 11, 11]
    assert len(Path("pids").read_text().splitlines()) == 1
    assert family_is_gone()
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    with pytest.raises(UsageError, match="inside its `with` block"):
        child(*CALL)


def test_an_error_is_an_exception_of_the_subject():
    with ChildProcess(unruly("raises"), GRAM) as child, pytest.raises(Fault) as caught:
        child(*CALL)
    assert caught.value.kind == "exception"
    assert str(caught.value) == "answered with an error: not positive definite"


def test_a_hang_costs_one_timeout():
    result = run("check", "--kernel", "linear", "--timeout", "3", "--", *unruly("hangs", "pids"))
    assert result.exit_code == 1
    assert "--timeout" in result.stdout
    assert len(Path("pids").read_text().splitlines()) == 1
    assert family_is_gone()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_kmref_leaves_no_process(number):
    # A run in the background or under nohup inherits ignored signals.
    start = (
        "import signal as s; s.signal(s.SIGINT, s.default_int_handler);"
        "s.signal(s.SIGHUP, s.SIG_DFL); from kmref.cli import main; main()"
    )
    words = ["check", "--kernel", "linear", "--", *unruly("hangs", "pids")]
    with subprocess.Popen([sys.executable, "-c", start, *words]) as checker:
        assert eventually(lambda: Path("pids").exists() and Path("pids").read_text())
        checker.send_signal(number)
    assert checker.returncode == (130 if number == signal.SIGINT else -number)
    assert family_is_gone()


@pytest.mark.parametrize(
    ("program", "phrase"),
    [
        (["./absent"], "cannot be started: No such file"),
        (["."], "cannot be started: Permission denied"),
        (["sh", "-c", "echo no such library >&2; exit 3"], "stderr: no such library"),
        (["echo", "hello"], "printed `hello`, but it is not JSON"),
        (["echo", '{"protocol":"kmref","version":2}'], "speaks version 1"),
        (["yes"], "must first print the line"),
        (["cat"], "gave no answer within 1 s"),
    ],
)
def test_a_program_that_does_not_speak_the_protocol_is_wrong_usage(program, phrase):
    result = run("check", "--kernel", "rbf", "--timeout", "1", "--", *program)
    assert result.exit_code == 2
    assert phrase in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("argv", "timeout", "phrase"),
    [
        ("./program", 1, "argv"),
        ([], 1, "argv"),
        (["cat"], 0, "timeout"),
        (["cat"], np.nan, "timeout"),
    ],
)
def test_bad_arguments(argv, timeout, phrase):
    with pytest.raises(ValueError, match=phrase):
        ChildProcess(argv, GRAM, timeout=timeout)
