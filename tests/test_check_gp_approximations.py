"""The operations of the approximate GPs on ordinary cases and in vectors."""

import pytest

from kmref.checking.judging import judge
from kmref.checking.plan import make_plan
from kmref.checking.suspects.evidence import gather
from kmref.checking.trials import Bench
from kmref.checking.vectors import draw_vectors, load_vectors, save_vectors
from kmref.laws import Subject, operation_named
from tests.zoo import gp_classifier, sparse_gp

ZOO = [*sparse_gp.SPECIMENS, *gp_classifier.SPECIMENS]
PLAIN = [each for each in ZOO if each.kernels == "rbf" and "dtype" not in each.facts]


@pytest.mark.parametrize(
    "specimen",
    [each for each in PLAIN if each.verdicts == ("right",) or each.suspect],
    ids=lambda specimen: specimen.id,
)
def test_on_ordinary_cases_sound_code_passes_and_a_fault_is_named(specimen):
    facts = dict(specimen.facts)
    operation = operation_named(facts.pop("operation"))
    plan = make_plan(specimen.function, "rbf", operation, **facts)
    bench = Bench(plan.subject, plan.scopes[0], operation.truth)
    outcomes = [judge(operation.truth, plan.subject, case) for case in bench.ordinary]
    if specimen.suspect:
        failure = next(outcome.failure for outcome in outcomes if outcome.failure)
        assert specimen.suspect in next(operation.suspects(gather(bench, [], failure)))
    else:
        assert {outcome.verdict for outcome in outcomes} == {"right"}


@pytest.mark.parametrize(
    ("name", "sound", "faulty"),
    [
        ("sparse_gp", sparse_gp.two_choleskys, sparse_gp.hidden_jitter),
        ("fitc", sparse_gp.fitc_by_qr, sparse_gp.vfe_for_fitc),
        ("gp_classifier", gp_classifier.textbook, gp_classifier.hidden_probit),
    ],
)
def test_saved_vectors_tell_sound_code_from_faulty(name, sound, faulty, tmp_path):
    drawn = draw_vectors("rbf", operation=name, dtypes=["float64"], rounds=1)
    save_vectors([next(drawn)], tmp_path / "vectors.json")
    [vector] = load_vectors(tmp_path / "vectors.json")
    answers = (
        Subject(operation_named(name), function)(vector.case) for function in (sound, faulty)
    )
    assert [vector.verdict(answer, "float64") for answer in answers] == ["right", "wrong"]
