"""Keyword inputs, which a fact switches on, along every route."""

import json
import sys
from dataclasses import dataclass, field
from typing import Annotated

import pytest

import kmref
from kmref.arithmetic import F64
from kmref.checking.vectors import draw_vectors, load_vectors, save_vectors
from kmref.laws import Array, Case, Mask, Weights
from kmref.linalg import total
from kmref.subjects.process import ChildProcess


@dataclass(frozen=True)
class Weighed(Case):
    y: Annotated[F64, Array("n")]
    weights: Annotated[F64 | None, Weights("n")] = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Masked(Case):
    y: Annotated[F64, Array("n")]
    mask: Annotated[F64 | None, Mask("n")] = field(default=None, kw_only=True)


def _sum(k, w=None):
    return total(k if w is None else k * w)


SUM = kmref.define_operation("weighed", Weighed, {"sum": ""}, _sum)
MASKED = kmref.define_operation("masked", Masked, {"sum": ""}, _sum)
SMALL = {"max_rows": 8}

PROGRAM = """
import json, math, sys
print('{"protocol":"kmref","version":1}', flush=True)
for line in sys.stdin:
    call = json.loads(line)
    y = call["arguments"]["y"]
    w = call["arguments"].get(sys.argv[1], [1] * len(y))
    total = math.fsum(a * b for a, b in zip(y, w))
    print(json.dumps({"id": call["id"], "outputs": {"sum": total}}), flush=True)
"""


def sound(y, weights=None):
    return y.sum() if weights is None else y @ weights


def ignores(y, weights=None):
    return y.sum()


def test_a_keyword_is_passed_only_with_its_fact():
    seen = set()

    def watched(y, **named):
        seen.add(tuple(named))
        return sound(y, **named)

    assert kmref.check(watched, operation=SUM, **SMALL)
    assert seen == {()}
    assert kmref.check(watched, operation=SUM, weights=True, **SMALL)
    assert seen == {(), ("weights",)}


def test_a_subject_with_no_default_gets_ones():
    assert kmref.check(lambda y, weights: y @ weights, operation=SUM, weights=True, **SMALL)
    assert kmref.check(lambda y, *, mask: y[mask].sum(), operation=MASKED, masks=True, **SMALL)


@pytest.mark.parametrize(
    ("fn", "facts", "message"),
    [
        (lambda y: 0, {"weights": True}, r"calls fn\(y, weights=weights\)"),
        (lambda y, weights: 0, {}, "declare the fact weights"),
        (sound, {"masks": True}, "masks does not apply to the operation weighed"),
    ],
)
def test_a_fact_that_does_not_fit_is_no_verdict(fn, facts, message):
    with pytest.raises(ValueError, match=message):
        kmref.check(fn, operation=SUM, **facts)


def test_a_failure_keeps_its_weights_only_if_it_needs_them(tmp_path):
    report = kmref.check(ignores, operation=SUM, weights=True, **SMALL)
    assert report.failure.case.weights.shape == (1,)
    assert "weights = [" in str(report)
    report.save(path := tmp_path / "case.json")
    assert kmref.replay(path, ignores, operation=SUM).verdict == "wrong"
    assert kmref.replay(path, sound, operation=SUM).verdict != "wrong"
    with pytest.raises(ValueError, match="wrong signature"):
        kmref.replay(path, lambda y: 0, operation=SUM)
    saved = json.loads(path.read_text())
    saved["failure"]["case"]["arguments"]["weights"] = [-1]
    path.write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="weights must be 0 or more"):
        kmref.replay(path, sound, operation=SUM)


@pytest.mark.parametrize(
    ("operation", "name", "fact"), [(SUM, "weights", "weights"), (MASKED, "mask", "masks")]
)
def test_a_program_and_vectors_get_them(operation, name, fact, tmp_path):
    for read, verdict in (name, "right"), ("other", "wrong"):
        with ChildProcess([sys.executable, "-c", PROGRAM, read], operation) as child:
            report = kmref.check(child, operation=operation, **{fact: True}, **SMALL)
        assert report.verdict == verdict
    options = {"operation": operation, "dtypes": "float64", "rounds": 1, "max_numbers": 40}
    assert not any(vector.case.named for vector in draw_vectors(**options))
    save_vectors(draw_vectors(**options, **{fact: True}), path := tmp_path / "vectors.json")
    named = [v for v in load_vectors(path, operation=operation) if v.case.named]
    assert {v.case[name].dtype.kind for v in named} == {"b" if name == "mask" else "f"}
    assert {v.verdict(v.case.y @ v.case[name]) for v in named} == {"right"}
