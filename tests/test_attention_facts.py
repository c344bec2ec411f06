"""Masks, heads and alignments reach a check of attention by every route, and only if declared."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.checking.vectors import draw_vectors, load_vectors, save_vectors
from kmref.cli import main
from kmref.testing import parametrize_with_laws
from tests.sampling import first
from tests.zoo import attention_masks as zoo
from tests.zoo.attention import backward, textbook

SMALL = {"max_rows": 8, "seconds": 0}
PROGRAM = """
import json, sys
import numpy as np
print('{"protocol":"kmref","version":1}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    given, (b, h, n, m) = request["arguments"], map(request["sizes"].get, "bhnm")
    Q, K, V = (np.array(given[name]) for name in "QKV")
    seen = np.tri(n, m, m - n if given["causal"] else m) * given.get("mask", np.ones((b, h, n, m)))
    S = np.where(seen, given["scale"] * Q @ K.mT, -1e300)
    E = np.exp(S - S.max(axis=3, keepdims=True)) * seen
    output = E @ V / np.maximum(E.sum(axis=3, keepdims=True), 1)
    print(json.dumps({"id": request["id"], "outputs": {"output": output.tolist()}}), flush=True)
"""


@pytest.mark.parametrize(
    ("facts", "ranks", "oblong"),
    [
        ({}, {2}, set()),
        ({"batched": True}, {4}, set()),
        ({"alignment": "last"}, {2}, {"wide"}),
        ({"alignment": "last", "masks": True}, {2}, {"wide", "tall"}),
    ],
)
def test_a_subject_gets_what_it_declares_and_nothing_else(facts, ranks, oblong):
    calls = []

    def attend(Q, K, V, scale, causal, **named):
        calls.append((Q.ndim, causal * (K.shape[-2] - Q.shape[-2]), *named))
        return kmref.softmax_attention(Q, K, V, scale, causal, alignment="last", **named)

    kmref.check(attend, operation="attention", dtype="float32", **facts, **SMALL).require()
    assert {call[0] for call in calls} == ranks
    assert {"wide" if call[1] > 0 else "tall" for call in calls if call[1]} == oblong
    assert any("mask" in call for call in calls) == ("masks" in facts)


@pytest.mark.parametrize(
    ("function", "facts", "true"),
    [
        (zoo.corner_at_the_first_key, {"alignment": "last"}, "aligned to the first key"),
        (zoo.nan_for_an_empty_row, {"masks": True}, "= nan   true 0"),
        (zoo.nan_on_one_token, zoo.BACKWARD, "dQ[0, 0] = nan   true 0"),
        (zoo.one_mask_for_the_batch, {"masks": True, "batched": True}, "several heads"),
    ],
)
def test_a_fault_is_found_and_replayed_with_its_facts(function, facts, true, tmp_path):
    report = kmref.check(function, **{"operation": "attention"} | facts, **SMALL)
    assert (report.verdict, true in str(report)) == ("wrong", True), str(report)
    report.save(path := tmp_path / "case.json")
    sound = zoo.stored_weights if facts is zoo.BACKWARD else zoo.tiled_with_everything
    assert kmref.replay(path, function).verdict == "wrong"
    assert kmref.replay(path, sound).failure is None


def test_a_program_takes_all_three():
    words = "check --operation attention --masks --batched --alignment last --max-rows 8 --json"
    command = [*words.split(), "--seconds", "0", "--", sys.executable, "-c", PROGRAM]
    report = json.loads(CliRunner().invoke(main, command).stdout)
    assert (report["verdict"], report["facts"]["alignment"]) == ("right", "last")


@parametrize_with_laws(zoo.stored_weights, **zoo.BACKWARD, **zoo.EVERYTHING, **SMALL)
def test_pytest_items_take_all_three(check):
    check()


@pytest.mark.parametrize(
    ("operation", "first"), [("attention", textbook), ("attention_backward", backward)]
)
def test_vectors_say_their_alignment(operation, first, tmp_path):
    facts = {"masks": True, "batched": True, "alignment": "first", "dims": 2, "max_rows": 8}
    drawn = draw_vectors(operation=operation, dtypes="float32", rounds=1, max_numbers=300, **facts)
    save_vectors(drawn, path := tmp_path / "vectors.json")
    vectors = load_vectors(path)
    assert {vector.facts["alignment"] for vector in vectors} == {"first"}
    assert {vector.case.Q.ndim for vector in vectors} == {2, 4}
    assert any(v.case.causal and v.case.sizes["n"] != v.case.sizes["m"] for v in vectors)
    assert {v.verdict(first(**v.case.arguments), "float32") for v in vectors} == {"right"}


@pytest.mark.parametrize("operation", first(1, ["hsic", "mmd"]))
def test_vectors_of_a_statistic(operation):
    own = kmref.laws.operation_named(operation).own
    vectors = list(draw_vectors("rbf", operation=operation, dtypes="float64", rounds=1, dims=2))
    assert len(vectors) > 10
    for vector in vectors[:12]:
        found = own(*vector.case.arguments.values())
        assert vector.verdict(found) == "right"
    found = own(*vectors[0].case.arguments.values())
    assert vectors[0].verdict({name: np.float32(v) for name, v in found.items()}) == "wrong"


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"operation": "attention", "alignment": "end"}, "one of first, last"),
        ({"operation": "linear_attention", "batched": True}, "does not apply"),
        ({"operation": "linear_attention", "masks": True}, "does not apply"),
    ],
)
def test_a_fact_that_cannot_hold_is_refused(facts, message):
    with pytest.raises(ValueError, match=message):
        kmref.check(lambda *arguments, **named: 0, **facts)
