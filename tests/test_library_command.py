"""`kmref check --library`"""

import json
import shlex
import sys

import pytest
from click.testing import CliRunner

from kmref.cli import main
from tests.sampling import first


@pytest.fixture
def run(tmp_path, monkeypatch):
    pytest.importorskip("sklearn")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda line: CliRunner().invoke(main, shlex.split(line)[1:])


def test_a_table_leads_to_the_whole_report_and_its_replay(run, tmp_path):
    table = run("kmref check --library sklearn --operation kernel")
    assert table.exit_code == 1
    assert table.stdout.startswith("WRONG  scikit-learn ")
    assert "wᵀKw = -" in table.stdout
    assert not list(tmp_path.iterdir())
    whole = run(table.stdout.splitlines()[-1]).stdout
    assert "smallest case" in whole
    [line] = [line for line in whole.splitlines() if "kmref replay" in line]
    assert run(line.replace("replay", "", 1)).exit_code == 1


@pytest.mark.parametrize(
    ("narrowing", "verdicts", "code"),
    first(
        3,
        [
            ("--operation center", ["right"], 0),
            ("--operation diag --kernel '2 * RBF(0.5) + Linear()'", ["right"], 0),
            ("--operation gradient --kernel 'Linear() * Linear()'", ["undecided"], 3),
            (
                "--operation gram --kernel laplacian,cosine_similarity",
                ["right", "wrong", "right"],
                1,
            ),
        ],
    ),
)
def test_json_has_the_rows_and_the_worst_verdict(run, narrowing, verdicts, code):
    result = run(f"kmref check --library sklearn --json --seed 3 {narrowing}")
    table = json.loads(result.stdout)
    assert (result.exit_code, table["verdict"]) == (code, max(verdicts))  # "wrong" is last
    assert [row["verdict"] for row in table["rows"]] == verdicts
    for row in table["rows"]:
        assert row["report"]["seed"] == 3
        assert (row["reason"] is None) == (row["verdict"] == "right")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--library gpy", "choose from sklearn, scipy, gpytorch, tinygp"),
        ("--library sklearn --kernel rfb", "unknown kernel family"),
        ("--library sklearn --kernel exp_dot", "no row for exp_dot"),
        ("--library sklearn --operation svn", "svn"),
        ("--library sklearn --operation attention", "does not share"),
        ("--library sklearn --dtype float32", "--dtype does not go with --library"),
        ("--library sklearn mine.py:f", "name one subject"),
        ("mine.py:f --reports", "--reports needs --library"),
    ],
)
def test_wrong_usage_is_one_line(run, words, cause):
    result = run(f"kmref check {words}")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert cause in result.stderr


def test_a_missing_library_is_one_line(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "tinygp", None)
    monkeypatch.delitem(sys.modules, "kmref.subjects.libraries.tinygp", raising=False)
    result = run("kmref check --library tinygp")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert "pip install tinygp" in result.stderr
