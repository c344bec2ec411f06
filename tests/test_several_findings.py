"""A report gives every distinct finding, and accepting one excuses no other."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.cli import main
from kmref.testing import parametrize_with_laws
from tests.sampling import first
from tests.zoo.gram_sound import broadcast, expansion

QUICK = {"max_rows": 40}
WHOLE = kmref.laws.operation_named("gram")
BRIEF = replace(WHOLE, truth=replace(WHOLE.truth, rounds=1), further=(), rowwise="")
check = partial(kmref.check, operation=BRIEF)
ROWS, SAME = "gram.value-rbf:wrong:n_past_32", "gram.value-rbf:wrong:Z_is_X"


def ids(report):
    return {finding.id for finding in report.open}


def short(k, X, Z):
    return broadcast(k, X, Z) * (np.arange(len(X)) < 32)[:, None]


def jittered(k, X, Z):
    return broadcast(k, X, Z) + (1e-8 * np.eye(len(X)) if Z is X else 0)


def raised(k, X, Z):
    return broadcast(k, X, Z) + 1e-9


def floored(k, X, Z):
    return np.maximum(broadcast(k, X, Z), 1e-9)


def wider(function, by=2):
    return lambda k, X, Z: function(kmref.RBF(by * k.lengthscale), X, Z)


def four_faults(k, X, Z):
    if len(Z) == 1:
        raise IndexError
    K = expansion(k, X, Z) * (np.arange(len(X)) < 32)[:, None]
    return K if X.flags.c_contiguous or not X.flags.f_contiguous else 1.01 * K


@pytest.fixture(scope="module")
def report():
    return kmref.check(four_faults, "rbf", seconds=0, **QUICK)


def test_each_fault_is_one_finding(report):
    ends = "wrong:n_past_32", "wrong:fortran_order", "IndexError:small_m", "unstable:any"
    assert ids(report) == {f"gram.value-rbf:{end}" for end in ends}
    assert [finding.verdict for finding in report.findings] == ["wrong"] * 3 + ["unstable"]
    assert "one_row" in report.passed and "offset" not in report.passed
    for phrase in ("4 findings", "right up to 32 rows of X", "only in Fortran order", "passed"):
        assert phrase in str(report)
    assert [each["id"] for each in report.to_json()["findings"]] == [f.id for f in report.findings]


def test_a_replay_shows_which_findings_are_left(report, tmp_path):
    report.save(path := tmp_path / "case.json")
    assert ids(kmref.replay(path, four_faults)) == ids(report)
    assert ids(kmref.replay(path, short)) == {ROWS}
    assert kmref.replay(path, broadcast)


def test_the_ids_of_one_seed_are_accepted_on_another(report):
    again = check(four_faults, "rbf", seed=5, accept=list(ids(report)), **QUICK)
    assert again and not again.unmet and "apart from 4 accepted findings" in str(again)


@pytest.mark.parametrize(
    "known", first(2, [jittered, raised, floored, expansion, wider(broadcast, 1.3)])
)
def test_a_doubled_lengthscale_fails_behind_an_accepted_finding(known):
    (finding,) = check(known, "rbf", max_rows=8).findings
    assert check(known, "rbf", max_rows=8, seed=1, accept=finding.id)
    assert check(wider(known), "rbf", max_rows=8, accept=finding.id).verdict == "wrong"


def test_a_fault_on_every_case_hides_no_larger_one():
    both = check(lambda k, X, Z: short(k, X, Z) + 1e-9, "rbf", **QUICK)
    assert ids(both) == {ROWS, "gram.value-rbf:wrong:ordinary@1e-09"}


def test_a_fault_that_begins_sooner_is_another():
    def shorter(k, X, Z):
        return broadcast(k, X, Z) * (np.arange(len(X)) < 16)[:, None]

    found = check(shorter, "rbf", accept=ROWS, **QUICK)
    assert ids(found) == {"gram.value-rbf:wrong:n_past_16"}


def test_an_id_is_for_its_kernel_unless_it_names_none():
    def twice(k, X, Z):
        return k(X, Z) * (1 + (Z is X))

    assert not check(twice, "rbf matern32", max_rows=8, accept=SAME)
    assert check(twice, "rbf matern32", max_rows=8, accept=SAME.replace("-rbf", ""))


def test_a_fault_on_every_case_of_every_kernel_is_cheap_and_is_explained_once():
    calls = []

    def doubled(k, X, Z):
        calls.append(len(X))
        return 2 * k(X, Z)

    found = check(doubled, "rbf matern32 linear")
    assert len(found.findings) == 3 and str(found).count("smallest case") == 1
    assert len(calls) < 200 * 3 and max(calls) < 1000 and "stopped early" in str(found)


@pytest.mark.calibration
def test_outputs_with_different_faults_are_different_findings():
    def fit(k, X, y, Z, noise):
        found = kmref.fit_gp(k, X, y, noise_variance=noise)
        return {"variance": found.variance(Z) + noise, "mean": 2 * found.mean(Z)}

    found = check(fit, "rbf", operation="gp", max_rows=8)
    assert sorted(each.split(":")[1] for each in ids(found)) == ["mean", "variance"]


def test_an_accepted_id_that_is_never_met_is_shown():
    found = check(broadcast, "rbf", max_rows=8, accept=SAME)
    assert found and found.unmet == [SAME] and "never met" in str(found)


@pytest.mark.parametrize(
    "text",
    ["gram.value", "gram.valeu:wrong:any", "gram.value-linear:wrong:any", "gram.value:G:wrong:any"],
)
def test_an_id_that_could_never_match_is_refused(text):
    with pytest.raises(ValueError, match="no finding of this check"):
        check(broadcast, "rbf", accept=text)


def test_every_pytest_item_heeds_an_accepted_finding():
    def items(function):
        mark = parametrize_with_laws(function, "rbf", max_rows=8, accept=SAME)
        return [item.values[0] for item in mark.args[1]]

    assert all(item() for item in items(jittered))
    with pytest.raises(AssertionError, match="ordinary@"):
        items(wider(jittered))[0]()


@pytest.mark.calibration
def test_the_command_line_accepts_a_finding():
    words = [f"{__name__}:jittered", "--kernel", "rbf", "--max-rows", "8", "--json"]
    result = CliRunner().invoke(main, ["check", *words, "--seconds", "0", "--accept", SAME])
    assert (result.exit_code, json.loads(result.stdout)["findings"][0]["accepted"]) == (0, True)
