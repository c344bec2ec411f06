"""Operations and laws that are defined outside the package."""

import json
import re
import runpy
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.checking.vectors import draw_vectors, load_vectors, save_vectors
from kmref.cli import main
from kmref.laws import Array, Case, Count, Points, Positive, Seed, law, operation_named
from kmref.linalg import I, cholesky, exp, total
from kmref.operations.ridge import RidgeCase
from kmref.testing import parametrize_with_laws
from tests.sampling import first
from tests.test_testing import run_pytest
from tests.zoo import ridge

ROOT = Path(__file__).parents[1]
EXAMPLE = runpy.run_path(ROOT / "examples" / "nadaraya_watson.py")
SMOOTHERS = runpy.run_path(ROOT / "examples" / "smoothers.py")
SMOOTHING = EXAMPLE["NADARAYA_WATSON"]
ADDRESS = f"{ROOT / 'examples' / 'nadaraya_watson.py'}:NADARAYA_WATSON"
WITH_EPSILON = f"{ROOT / 'examples' / 'smoothers.py'}:with_epsilon"


@pytest.mark.parametrize("dtype", first(1, ["float64", "float32"]))
@pytest.mark.parametrize("name", ["direct", "by_softmax"])
def test_sound_smoothers_are_right(name, dtype):
    for seed, rows in enumerate((None, 20, 20)):
        facts = {"dtype": dtype, "seed": seed, "max_rows": rows}
        report = kmref.check(SMOOTHERS[name], "rbf", operation=SMOOTHING, **facts)
        report.require()
        assert report.sensitivity["prediction"] < 100 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", first(1, ["float64", "float32"]))
@pytest.mark.parametrize(("name", "rows"), [("with_epsilon", 1), ("mean_of_blocks", 257)])
def test_faulty_smoothers_are_wrong_on_the_fewest_rows(name, rows, dtype):
    report = kmref.check(SMOOTHERS[name], "rbf", operation=SMOOTHING, dtype=dtype, max_rows=300)
    assert report.verdict == "wrong"
    assert (report.failure.case.X.shape, len(report.failure.case.Z)) == ((rows, 1), 1)


def test_its_cases_keep_to_the_declared_facts():
    seen = set()

    def recording(kernel, X, y, Z):
        seen.add((min(X.min(), Z.min()) >= 0, max(len(X), len(Z)) <= 9, X.shape[1], y.dtype.name))
        return SMOOTHERS["direct"](kernel, X, y, Z)

    facts = {"positive": True, "max_rows": 9, "dims": 4, "dtype": "float32"}
    kmref.check(recording, "rbf", operation=SMOOTHING, **facts).require()
    assert seen == {(True, True, 4, "float32")}


def test_a_stored_case_needs_its_operation_to_be_handed_over(tmp_path):
    report = kmref.check(SMOOTHERS["with_epsilon"], "rbf", operation=SMOOTHING, max_rows=8)
    report.save(path := tmp_path / "case.json")
    again = kmref.replay(path, SMOOTHERS["with_epsilon"], operation=SMOOTHING)
    assert again.failure.entry() == report.failure.entry()
    assert kmref.replay(path, SMOOTHERS["direct"], operation=SMOOTHING).verdict == "right"
    with pytest.raises(ValueError, match="not built in; pass your own"):
        kmref.replay(path, SMOOTHERS["direct"])
    with pytest.raises(ValueError, match="not of ridge"):
        kmref.replay(path, SMOOTHERS["direct"], operation="ridge")


def test_the_command_line_checks_and_replays_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    words = "--kernel", "rbf", "--operation", ADDRESS, "--max-rows", "8", "--seconds", "0", "--json"
    result = CliRunner().invoke(main, ["check", WITH_EPSILON, *words])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["failure"]["law"]) == (1, "nadaraya_watson.value")
    replayed = CliRunner().invoke(main, shlex.split(report["replay"])[1:])
    assert replayed.exit_code == 1 and f"got {report['failure']['got']}" in replayed.stdout


@pytest.mark.calibration
def test_pytest_runs_it_from_the_checkout():
    words = "--kernel", "rbf", "--operation", ADDRESS, "--max-rows", "8", "--seconds", "0"
    result = run_pytest(ROOT, "properties", "--subject", WITH_EPSILON, *words)
    assert re.search(r"FAILED \S+\[nadaraya_watson.value-rbf]", result.stdout), result.stdout


def test_it_has_vectors(tmp_path):
    drawn = draw_vectors("rbf", operation=SMOOTHING, dtypes=["float64"], rounds=1, max_numbers=100)
    save_vectors(drawn, path := tmp_path / "vectors.json")
    vectors = load_vectors(path, operation=SMOOTHING)

    def verdicts(fn):
        return {vector.verdict(fn(*vector.case.arguments.values())) for vector in vectors}

    assert verdicts(SMOOTHERS["by_softmax"]) == {"right"}
    assert "wrong" in verdicts(SMOOTHERS["with_epsilon"])


def solved(k, X, y, Z, ridge):
    coef = cholesky(k(X) + ridge * I).solve(y)
    return {"coef": coef, "prediction": k(Z, X) @ coef}


SOLVED = kmref.define_operation("solved", RidgeCase, {"coef": "n", "prediction": "m"}, solved)


@pytest.mark.parametrize(
    ("fn", "kernel", "facts", "verdicts", "suspect"),
    first(
        3,
        [
            (ridge.eigh, "matern52", {}, {"right"}, None),
            (ridge.lstsq, "linear", {}, {"right"}, None),
            (ridge.declared_tolerance, "rbf", {"tolerance": 1e-6}, {"right", "unstable"}, None),
            (ridge.primal, "linear", {}, {"unstable"}, None),
            (ridge.mean_loss, "rbf", {}, {"wrong"}, "ridge is multiplied by the number of rows"),
        ],
    ),
)
def test_a_definition_that_solves_tells_solvers_apart(fn, kernel, facts, verdicts, suspect):
    report = kmref.check(fn, kernel, operation=SOLVED, max_rows=12, **facts)
    assert (report.verdict in verdicts, report.suspect) == (True, suspect), str(report)


@dataclass(frozen=True)
class Logits(Case):
    A: Annotated[np.ndarray, Array("rows classes")]
    temperature: Annotated[float, Positive()]
    times: Annotated[int, Count()]
    negate: bool


def test_an_operation_needs_neither_a_kernel_nor_points():
    def masses(A, temperature, times, negate):
        return times * total(exp((-A if negate else A) / temperature))

    def mine(A, temperature, times, negate):
        return times * np.exp((-A if negate else A) / temperature).sum(axis=1)

    operation = kmref.define_operation("masses", Logits, {"mass": "rows"}, masses)
    kmref.check(mine, operation=operation, dtype="float32").require()
    report = kmref.check(lambda A, t, times, negate: mine(A, t, times, False), operation=operation)
    assert report.verdict == "wrong" and report.failure.case.negate
    assert report.failure.case.A.shape == (1, 1)


def test_equivalent_forms_widen_the_allowance():
    @dataclass(frozen=True)
    class Sample(Case):
        y: Annotated[np.ndarray, kmref.laws.Targets("n")]

    def two_passes(y):
        return total((y - total(y) / len(y)) * (y - total(y) / len(y)))

    def one_pass(y):
        return total(y * y) - total(y) * total(y) / len(y)

    def verdict(**options):
        scatter = kmref.define_operation("scatter", Sample, {"sum": ""}, two_passes, **options)
        return kmref.check(lambda y: y @ y - y.sum() ** 2 / len(y), operation=scatter).verdict

    assert verdict() != "right"
    assert verdict(equivalents=[one_pass]) == "right"


@law("gram.at_most_one", "K[i, j] ≤ 1")
def at_most_one(subject, case):
    yield replace(subject.against_truth(case)["K"], true=1.0, relation="≤")


BOUNDED = operation_named("gram").with_laws(at_most_one)


def test_a_further_law_joins_those_of_a_built_in_operation(tmp_path):
    def own(k, X, Z):
        return k(X, Z)

    assert "gram.at_most_one" in str(kmref.check(own, "rbf", operation=BOUNDED, max_rows=8))
    items = parametrize_with_laws(own, "linear", operation=BOUNDED, max_rows=8).args[1]
    check = {item.id: item.values[0] for item in items}["gram.at_most_one-linear"]
    with pytest.raises(AssertionError, match=r"must be ≤ 1\.0"):
        check()
    (report := check.plan.run([check.law])).save(path := tmp_path / "case.json")
    assert report.suspect is None  # its values are true, so no misreading explains anything
    assert kmref.replay(path, own, operation=BOUNDED).verdict == "wrong"
    with pytest.raises(ValueError, match=r"gram has no law 'gram\.at_most_one'"):
        kmref.replay(path, own)
    assert len(operation_named("gram").laws) == len(BOUNDED.laws) - 1


@pytest.mark.parametrize(
    ("definition", "phrase"),
    [
        (lambda k, X, y: y, "must take the inputs in order"),
        (lambda k, X, y, Z: np.tanh(k(Z, X) @ y), "functions of kmref.linalg"),
        (lambda k, X, y, Z: k(Z, X) @ y * np.linalg.norm(y), "functions of kmref.linalg"),
        (lambda k, X, y, Z: 0.1 * (k(Z, X) @ y), "raised TypeError"),
        (lambda k, X, y, Z: k(Z, X), "gives prediction the shape"),
        (lambda k, X, y, Z: {"mean": k(Z, X) @ y}, "dict with the keys prediction"),
        (lambda k, X, y, Z: np.zeros(len(Z)), "functions of kmref.linalg"),
    ],
)
def test_a_faulty_definition_is_no_verdict_on_the_subject(definition, phrase):
    operation = kmref.define_operation("mine", SMOOTHING.inputs, SMOOTHING.outputs, definition)
    with pytest.raises(ValueError, match=f"the definition of mine .*{phrase}"):
        kmref.check(SMOOTHERS["direct"], "rbf", operation=operation, max_rows=8)


def record(frozen=True, **annotations):
    made = type("Mine", (Case,), {"__annotations__": annotations})
    return dataclass(frozen=True)(made) if frozen else made


POINTS = Annotated[np.ndarray, Points("n d")]


@pytest.mark.parametrize(
    ("name", "inputs", "phrase"),
    [
        ("ridge", lambda: record(X=POINTS), "no built-in operation has"),
        ("../mine", lambda: record(X=POINTS), "one word"),
        ("mine", lambda: dict, "subclass of kmref.laws.Case"),
        ("mine", lambda: record(frozen=False, X=POINTS), "must be marked @dataclass"),
        ("mine", lambda: record(X=np.ndarray), "Mine.X must be"),
        ("mine", lambda: record(layout=POINTS), "another name"),
        ("mine", lambda: record(kernel=kmref.Kernel), "no Points"),
        ("mine", lambda: record(X=POINTS, seed=Annotated[int, Seed()]), "random answer"),
        ("mine", lambda: record(X=POINTS, Y=Annotated[np.ndarray, Points("n e")]), "last axis"),
    ],
)
def test_a_faulty_declaration_names_its_cause(name, inputs, phrase):
    with pytest.raises((TypeError, ValueError), match=phrase):
        kmref.define_operation(name, inputs(), {"out": "n"}, total)


def test_a_law_that_yields_no_comparison_is_no_verdict():
    operation = BOUNDED.with_laws(law("gram.mine", "it is")(lambda subject, case: True))
    with pytest.raises(TypeError, match=r"gram\.mine must yield Comparisons, not True"):
        kmref.check(lambda k, X, Z: k(X, Z), "rbf", operation=operation, max_rows=8)


def test_two_laws_cannot_share_an_id():
    with pytest.raises(ValueError, match="two laws with the id"):
        BOUNDED.with_laws(at_most_one)
