"""Where output goes: files, links and devices, and streams that are not UTF-8."""

import io
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.cli import main
from kmref.runtime.files import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="it needs links, modes and FIFOs")
WRONG = "def f(k, X, Z): return 2 * k(X, Z)\n"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text="new"):
    with replacing(path) as scratch:
        scratch.write_text(text)


def run(line, charset="utf-8"):
    return CliRunner(charset=charset).invoke(main, line.split())


@pytest.mark.parametrize("names", [1, 2])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, names):
    (target := Path("case.json")).write_text("old")
    if names == 2:
        Path("other").hardlink_to(target)
    with pytest.raises(KeyboardInterrupt), replacing(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * names


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_writing_goes_through_a_link_and_keeps_the_mode(mode):
    write("elsewhere/real", "old")
    Path("elsewhere/real").chmod(mode)
    Path("link.png").symlink_to("elsewhere/real")
    with replacing("link.png") as scratch:
        assert (scratch.suffix, stat.S_IMODE(scratch.stat().st_mode)) == (".png", mode)
        scratch.write_text("new")
    assert Path("link.png").is_symlink()
    assert Path("elsewhere/real").read_text() == "new"
    assert stat.S_IMODE(Path("elsewhere/real").stat().st_mode) == mode


@posix
def test_a_dangling_link_and_a_second_name_are_kept():
    Path("link").symlink_to("real")
    write("link", "a longer text")
    Path("second").hardlink_to("real")
    write("second")
    assert [Path(name).read_text() for name in ("link", "real", "second")] == ["new"] * 3


@posix
def test_a_fifo_is_written_into():
    os.mkfifo("pipe")
    writer = threading.Thread(target=write, args=["pipe"], daemon=True)
    writer.start()
    assert Path("pipe").read_text() == "new"
    writer.join()
    assert Path("pipe").is_fifo()


@posix
def test_saving_to_stdout_adds_to_the_log_that_it_goes_to():
    Path("log").write_text("before\n")
    Path("mine.py").write_text(WRONG)
    Path("out").symlink_to("/dev/fd/1")
    words = ["check", "mine.py:f", "--kernel", "linear", "--save", "out"]
    path = {"PYTHONPATH": str(Path(kmref.__file__).parents[1]), "PYTHONIOENCODING": "ascii"}
    with open("log", "a") as log:
        subprocess.run([sys.executable, "-m", "kmref", *words], stdout=log, env=os.environ | path)
    before, case, report = Path("log").read_text("ascii").split("\n", 2)
    assert (before, json.loads(case)["verdict"], report[:5]) == ("before", "wrong", "WRONG")


@pytest.mark.parametrize(
    ("words", "victim"),
    [
        ("mine.py:f --save ./mine.py", "mine.py"),
        ("mine:f --save second", "mine.py"),
        ("adapter.py:f --save mine.py", "mine.py"),
        pytest.param(f"--save child.py -- {sys.executable} child.py", "child.py", marks=posix),
    ],
)
def test_save_never_replaces_the_subject(words, victim):
    Path("mine.py").write_text(WRONG)
    Path("second").hardlink_to("mine.py")
    Path("adapter.py").write_text(
        "import os; os.chdir('..')\ndef f(k, X, Z): return __import__('mine').f(k, X, Z)"
    )
    Path("child.py").write_text("""print('{"protocol":"kmref","version":1}')""")
    before = Path(victim).read_text()
    result = run(f"check --kernel linear {words}")
    assert (result.exit_code, Path(victim).read_text()) == (2, before)
    assert "would replace the input" in result.stderr


def test_vectors_never_replace_their_operation(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = "from kmref.laws import operation_named\nmine = operation_named('diag')"
    Path("own_operation.py").write_text(source)
    result = run("vectors --operation own_operation.py:mine --out own_operation.py")
    assert (result.exit_code, Path("own_operation.py").read_text()) == (2, source)


@pytest.mark.parametrize("name", ["K.npz", "X.csv"])
def test_a_map_never_replaces_an_input(name):
    np.savez("K.npz", K=np.eye(2))
    Path("X.csv").write_text("1.5,0\n0,1\n")
    Path("map.png").hardlink_to(name)
    before = Path(name).read_bytes()
    result = run("audit K.npz:K --points X.csv --kernel Linear() --map map.png")
    assert (result.exit_code, Path(name).read_bytes()) == (2, before)


@pytest.mark.parametrize("option", ["", "--json"])
def test_a_failure_to_save_does_not_hide_the_verdict(option):
    Path("mine.py").write_text(WRONG)
    result = run(f"check mine.py:f --kernel linear --save mine.py/case.json {option}")
    assert (result.exit_code, "not saved" in result.stdout) == (1, True)
    assert not option or json.loads(result.stdout)["replay"].startswith("not saved")


@pytest.mark.parametrize("charset", ["cp1252", "ascii"])
def test_every_command_prints_in_any_encoding(charset):
    np.save("K.npy", np.eye(2))
    lines = ["--help", *(f"{name} --help" for name in main.commands), "laws", "vectors --schema"]
    for line in [*lines, "audit K.npy --points K.npy --kernel Linear()"]:
        result = run(line, charset)
        assert (line, result.exit_code) == (line, 0)
        assert "\\u" not in result.stdout_bytes.decode(charset) or "schema" in line
    assert b"w^TKw" in run("laws kernel", charset).stdout_bytes
    result = run("laws γ≤²", charset)
    assert result.exit_code == 2
    assert "'gamma<=" in result.stderr_bytes.decode(charset)


def test_reports_can_be_printed_in_any_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    audited = kmref.audit(np.eye(2), kmref.Linear(), np.eye(2))
    checked = kmref.check(lambda k, X, Z: k(X, Z), "linear", max_rows=8)
    print(audited, audited.largest, checked, kmref.psd_test([[1, 2], [2, 1]]), flush=True)
    assert all(words in written.getvalue() for words in (b"2 x 2", b"+-", b"n <= 8", b"w^TKw"))
