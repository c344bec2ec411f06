"""The file of vectors, and the command that writes it."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from click.testing import CliRunner

from kmref.checking.vectors import load_vectors, save_vectors, schema
from kmref.cli import main
from kmref.laws import operation_named

FIXTURE = Path(__file__).parent / "data" / "vectors_v1.json"


def export(*words):
    result = CliRunner().invoke(main, ["vectors", *words])
    assert result.exit_code == 0, result.output
    return result.stdout


SMALL = "--rounds", "1", "--max-numbers", "45", "--dtype", "float16"


def test_a_vector_does_not_depend_on_the_rest_of_the_file():
    def by_id(*words):
        vectors = json.loads(export(*SMALL, *words))["vectors"]
        assert len({vector["id"] for vector in vectors}) == len(vectors)
        return {vector["id"]: vector for vector in vectors}

    few = by_id("--kernel", "rbf")
    more = by_id("--kernel", "linear,rbf,rbf", "--dtype", "float32", "--rounds", "2")
    assert few and all(more[name] == vector for name, vector in few.items())
    for other in (["--seed", "1"], ["--per-column"]):
        assert not few.keys() & by_id("--kernel", "rbf", *other).keys()


def test_another_process_writes_the_same_bytes(tmp_path):
    words = "--kernel", "matern", *SMALL
    subprocess.run([sys.executable, "-m", "kmref", "vectors", *words, "-o", tmp_path / "v.json"])
    assert (tmp_path / "v.json").read_text() == export(*words)


@pytest.mark.parametrize(
    "words",
    [
        ["--kernel", "periodic", "--per-column"],
        ["--kernel", "2 * RBF(1.3) + NTK(depth=2)", "--operation", "diag"],
        ["--kernel", "linear", "--operation", "gp", "--dtype", "float64"],
    ],
)
def test_an_export_fits_the_schema_and_reads_back(words, tmp_path):
    export(*words, *SMALL, "--out", str(first := tmp_path / "first.json"))
    jsonschema.validate(json.loads(first.read_text()), json.loads(export("--schema")))
    save_vectors(load_vectors(first), tmp_path / "second.json")
    assert (tmp_path / "second.json").read_bytes() == first.read_bytes()


def test_the_version_1_fixture_always_loads():
    jsonschema.validate(json.loads(FIXTURE.read_text()), schema())
    vectors = load_vectors(FIXTURE)
    assert {vector.operation for vector in vectors} == {"gram", "diag", "ridge", "gp"}
    for vector in vectors:
        got = operation_named(vector.operation).own(*vector.case.arguments.values())
        assert vector.verdict(got) == "right"


def test_the_verdict_of_one_vector():
    vector = load_vectors(FIXTURE)[0]
    expected = vector.outputs["K"]
    assert vector.verdict(expected.true + 0.9 * expected.unstable["float64"]) == "unstable"
    assert vector.verdict(expected.true + 2 * expected.unstable["float64"]) == "wrong"
    assert vector.verdict(expected.true * np.nan) == "wrong"
    assert vector.verdict(expected.true[None]) == "wrong"
    assert vector.verdict(expected.true, "float16") == "undecided"
    with pytest.raises(ValueError, match="dtype"):
        vector.verdict(expected.true, "double")


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ('"version":1', '"version":2', "reads version 1"),
        ("kmref-vectors", "kmref-replay", '"format"'),
        ('"targets"', '"aims"', "vector 0 of .*'targets' is missing"),
        ('"allowed":{"float64":[[', '"allowed":{"float64":[[-', "from 0 up"),
        ('"true":[[', '"true":[[1,', "vector 0 of"),
        ("\n]}", "", "cannot read"),
    ],
)
def test_a_damaged_file_names_its_cause(tmp_path, old, new, phrase):
    (tmp_path / "v.json").write_text(FIXTURE.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=phrase):
        load_vectors(tmp_path / "v.json")


def test_an_interrupted_export_leaves_the_old_file(tmp_path):
    def interrupted():
        yield from load_vectors(FIXTURE)
        raise KeyboardInterrupt

    (tmp_path / "v.json").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        save_vectors(interrupted(), tmp_path / "v.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("--operation svm", "there are vectors for gram"),
        ("--kernel gauss", "unknown kernel family"),
        ("--dtype int8", "dtype must be"),
        ("--rounds 0", "rounds"),
        ("--kernel Constant(1e30) --dtype float16", "no case fits"),
    ],
)
def test_wrong_usage_writes_nothing(words, phrase):
    result = CliRunner().invoke(main, ["vectors", *words.split()])
    assert (result.exit_code, result.stdout) == (2, "")
    assert phrase in result.stderr
