"""The command line, on scikit-learn's kernels and on wrong usage."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from kmref.cli import main
from tests.sampling import first

QUICK = "--json", "--seconds", "0"
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words])


def on_scikit_learn(run, name, *options):
    result = run("check", f"{EXAMPLES / 'scikit_learn.py'}:{name}", *options, *QUICK)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.calibration
def test_pairwise_rbf_is_unstable_on_two_points(run):
    code, report = on_scikit_learn(run, "pairwise_rbf", "--kernel", "rbf")
    case = report["failure"]["case"]["arguments"]
    assert (code, report["verdict"], len(case["X"]) + len(case["Z"])) == (1, "unstable", 2)
    replayed = run(*shlex.split(report["replay"])[1:])
    assert replayed.exit_code == 1
    assert f"got {report['failure']['got']}" in replayed.stdout


@pytest.mark.parametrize(
    ("name", "kernel", "expected"),
    first(
        1,
        [
            ("gp_matern", "Matern(nu=2.5)", (0, "right")),
            ("gp_rbf", "rbf", (0, "right")),
            ("gp_matern", "matern", (1, "wrong")),
        ],
    ),
)
def test_gaussian_process_kernels(run, name, kernel, expected):
    code, report = on_scikit_learn(run, name, "--kernel", kernel)
    assert (code, report["verdict"]) == expected


@pytest.mark.parametrize("seed", first(1, range(3)))
def test_exp_sine_squared_is_no_kernel_in_the_plane(run, seed):
    options = "--operation", "kernel", "--dims", 2, "--seed", seed
    code, report = on_scikit_learn(run, "exp_sine_squared", *options)
    assert (code, report["failure"]["law"]) == (1, "kernel.psd")
    assert len(report["failure"]["witness"]["w"]) <= 4


SUBJECTS = """
def two(X, Z): ...
def lazy(k, X, Z): import no_such_module
def chatty(k, X, Z): print("hello"); return k(X, Z)
def bare(X, Z, length=1.0): return __import__("numpy").inner(X, Z) / length
number = 3
"""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("check missing.py:f --kernel rbf", "no such file"),
        ("check mine.py:f --kernel rbf", "nothing named 'f'"),
        ("check mine.py --kernel rbf", "FILE.py:NAME"),
        ("check mine.py:number --kernel rbf", "not a function"),
        ("check mine.py:two --kernel rbf", "wrong signature"),
        ("check mine.py:lazy --kernel rbf", "no_such_module"),
        ("check broken.py:f --kernel rbf", "SyntaxError"),
        ("check no_such_module:f --kernel rbf", "cannot import"),
        ("check mine.py:chatty --kernel gauss", "unknown kernel family"),
        ("check mine.py:chatty --kernel RBF(-1)", "lengthscale"),
        ("check mine.py:chatty", "needs a kernel"),
        ("check --kernel rbf", "name one subject"),
        ("check --kernel rbf ./program", "after --"),
        ("check mine.py:chatty --kernel rbf --timeout nan", "above 0"),
        ("check relative.py:f --kernel rbf", "PACKAGE.MODULE:NAME"),
        ("check --colour", "No such option"),
        ("replay mine.py mine.py:chatty", "cannot replay"),
        ("laws nothing", "no law"),
    ],
)
def test_wrong_usage_is_one_line_and_code_2(run, words, cause):
    Path("mine.py").write_text(SUBJECTS)
    Path("broken.py").write_text("def")
    Path("relative.py").write_text("from . import mine")
    result = run(*words.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_what_a_subject_prints_stays_out_of_the_json(run):
    Path("mine.py").write_text(SUBJECTS)
    result = run("check", "mine.py:chatty", "--kernel", "rbf,linear", "--max-rows", 9, *QUICK)
    assert json.loads(result.stdout)["kernels"] == "rbf, linear"


def test_an_exception_is_placed_in_the_users_code(run):
    Path("mine.py").write_text(SUBJECTS)
    text = run("check", "mine.py:bare", "--kernel", "linear").stdout
    assert "bare(kernel, X, Z), at mine.py:5" in text


def test_undecided_exits_3(run):
    result = run("check", f"{EXAMPLES / 'rbf.py'}:direct", "--kernel", "RBF(1e-200)")
    assert result.exit_code == 3


def test_help_and_import_load_nothing_heavy():
    program = "import sys, kmref, kmref.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "kmref.cli.check" in loaded.split()
    assert not {"scipy", "hypothesis", "matplotlib", "pandas", "flint", "numba"} & set(
        loaded.split()
    )


@pytest.mark.calibration
def test_the_readme_shows_a_real_report(run):
    Path("examples").mkdir()
    Path("examples/rbf.py").write_text((EXAMPLES / "rbf.py").read_text())
    readme = (EXAMPLES.parent / "README.md").read_text(encoding="utf-8")
    assert run("check", "examples/rbf.py:direct", "--kernel", "rbf").exit_code == 0
    lines = run("check", "examples/rbf.py:expanded", "--kernel", "rbf").stdout.splitlines()
    # Which far pair fails worst depends on how this machine's BLAS rounds.
    steady = [line for line in lines if line.split()[0] in ("UNSTABLE", "law", "suspect")]
    assert len(steady) == 3
    assert all(line in readme for line in steady)
