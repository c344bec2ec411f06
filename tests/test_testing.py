"""The laws as pytest items: in someone's own tests, and through `pytest properties --subject`."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kmref
from kmref.laws import operation_named
from kmref.testing import Unstable, assert_gram_close, parametrize_with_laws
from tests.sampling import first

ROOT = Path(__file__).parents[1]
GRAM_LAWS = [law.id for law in operation_named("gram").laws]
SUBJECTS = """
import numpy as np

def sound(k, X, Z):
    return np.exp(-k.gamma * ((X[:, None] - Z[None]) ** 2).sum(-1))

def cancels(k, X, Z):
    return np.exp(-k.gamma * ((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T).clip(0))

def squared(k, X, Z):
    return sound(k, X, Z) ** 2
"""
EXPECTATIONS = """
from kmref.testing import parametrize_with_laws

def suite(fn, **expectations):
    @parametrize_with_laws(fn, "rbf", max_rows=8, seconds=0, **expectations)
    def test(check):
        check()
    return test

test_wrong = suite(squared)
test_known = suite(squared, expected_failures={"gram.value-rbf": "a known fault"})
test_stale = suite(sound, expected_failures=["gram.value"])
test_unstable = suite(cancels, expected_unstable="gram.value")
test_worse = suite(squared, expected_unstable="gram.value")
"""


def run_pytest(folder, *words):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def checks(*arguments, **facts):
    return {item.id: item.values[0] for item in parametrize_with_laws(*arguments, **facts).args[1]}


def own(k, X, Z):
    return k(X, Z)


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(SUBJECTS)
    return tmp_path / "mine.py"


@parametrize_with_laws(own, "matern32", max_rows=8, dtype="float32")
def test_a_sound_function_passes(check):
    report = check()
    assert [tally.law for tally in report.tallies] == [check.law]
    assert report.subject.precision.dtype == "float32"


def test_one_item_for_each_law_and_kernel():
    found = checks(own, ["rbf", kmref.Linear(), "rbf"])
    assert list(found) == [f"{law}-{k}" for k in ("rbf", "Linear()") for law in GRAM_LAWS]


def test_an_operation_without_kernels():
    assert all("-" not in name for name in checks(lambda X, Z: X @ Z.T, operation="kernel"))


@pytest.mark.calibration
def test_expectations_are_strict(tmp_path):
    (tmp_path / "test_mine.py").write_text(SUBJECTS + EXPECTATIONS)
    output = run_pytest(tmp_path, "-k", "gram.value").stdout
    assert dict(re.findall(r"::test_(\w+)\[gram.value-rbf\] ([A-Z]+)", output)) == {
        "wrong": "FAILED",
        "known": "XFAIL",
        "stale": "FAILED",
        "unstable": "XFAIL",
        "worse": "FAILED",
    }, output
    assert "smallest case" in output and "a known fault" in output


@pytest.mark.parametrize("argument", ["expected_failures", "expected_unstable"])
@pytest.mark.parametrize("name", ["gram.valeu", "gram.value-linear", "diag.value"])
def test_an_unknown_id_is_an_error(argument, name):
    with pytest.raises(ValueError, match=f"{argument} has the unknown id '{name}'"):
        parametrize_with_laws(own, "rbf", **{argument: [name]})


def test_a_law_that_does_not_apply_is_skipped():
    def mean_only(k, X, y, Z, noise):
        return {"mean": k(Z, X) @ np.linalg.solve(k(X) + noise * np.eye(len(X)), y)}

    with pytest.raises(pytest.skip.Exception, match="mean_only returned nothing that it can judge"):
        checks(mean_only, "rbf", operation="gp")["gp.covariance_psd-rbf"]()


def test_undecided_fails():
    out_of_range = kmref.Constant(1e30)
    found = list(checks(own, out_of_range, dtype="float16").values())
    with pytest.raises(AssertionError, match="UNDECIDED") as caught:
        found[0]()
    assert not isinstance(caught.value, Unstable)
    with pytest.raises(pytest.skip.Exception, match="no case for this kernel"):
        found[1]()


def test_a_law_whose_cases_were_all_refused_fails():
    def exhausted(k, X, Z):
        raise MemoryError

    with pytest.raises(AssertionError, match="UNDECIDED"):
        checks(exhausted, "rbf")["gram.psd-rbf"]()


def test_the_assertion_helper_is_here_too():
    with pytest.raises(AssertionError):
        assert_gram_close(np.array([[2.0]]), kmref.RBF(), [0.0])


def test_kmref_is_no_pytest_plugin():
    groups = {entry.group for entry in importlib.metadata.distribution("kmref").entry_points}
    assert groups == {"console_scripts"}


@pytest.mark.parametrize("workers", first(1, ["0", "2"]))
def test_properties_on_another_subject(mine, workers):
    words = (
        "--kernel",
        "rbf",
        "--dtype",
        "float32",
        "--max-rows",
        "8",
        "--seconds",
        "0",
        "-n",
        workers,
    )
    result = run_pytest(ROOT, "properties", "--subject", f"{mine}:squared", *words)
    assert result.returncode == 1, result.stdout + result.stderr
    assert set(re.findall(r"properties/\S+::(\S+)", result.stdout)) == {
        f"test_subject[{law}-rbf]" for law in GRAM_LAWS
    }
    assert "WRONG  squared  gram, rbf, float32" in result.stdout
    assert re.search(r"\b1 failed, \d+ passed", result.stdout)


def test_a_subject_run_leaves_out_files_that_are_named(mine):
    files = "properties/test_laws.py", "properties/test_subject.py"
    words = "--kernel", "RBF(2.0)", "--max-rows", "8", "--seconds", "0"
    result = run_pytest(ROOT, *files, "--subject", f"{mine}:sound", *words)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"{len(GRAM_LAWS)} passed" in result.stdout


def test_without_a_subject_its_test_is_left_out():
    assert run_pytest(ROOT, "properties/test_subject.py").returncode == 5


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("--kernel rbf", "--kernel needs --subject"),
        ("--subject absent.py:f --kernel rbf", "no such file"),
        ("--subject {}:sound --kernel rbf --operation diag", "wrong signature"),
    ],
)
def test_wrong_usage_is_one_line(mine, words, phrase):
    result = run_pytest(ROOT, "properties", *(word.format(mine) for word in words.split()))
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert phrase in result.stderr and len(result.stderr.strip().splitlines()) == 1
