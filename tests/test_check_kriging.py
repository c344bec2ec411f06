"""The facts `trend`, `standardizes`, `weights` and `targets`: their truth, and each route."""

import json
import sys
from functools import partial

import numpy as np
import pytest

import kmref
from kmref import RBF, Polyharmonic
from kmref.checking.judging import judge
from kmref.checking.vectors import draw_vectors, load_vectors, save_vectors
from kmref.laws import operation_named
from tests.judged import cases, planned, verdict
from tests.test_fact_routes import run
from tests.zoo import gp, kriging


@pytest.mark.parametrize(
    ("operation", "kernel", "model", "facts"),
    [
        ("gp", "rbf", {"trend": "linear"}, {"targets": True}),
        ("gp", "matern32", {"trend": "constant", "standardizes": "sample"}, {"targets": True}),
        ("ridge", Polyharmonic(3), {"trend": "quadratic"}, {"weights": True}),
    ],
)
def test_the_reference_is_close_to_the_certified_fit(operation, kernel, model, facts):
    certified = partial(operation_named(operation).exact, **model)
    plan = planned(certified, kernel, operation, dims=[1, 2], **model, **facts)
    truth = plan.subject.operation.truth
    outcomes = [judge(truth, plan.subject, case) for case in cases(plan, truth)]
    assert not any(outcome.failure for outcome in outcomes)
    assert sum(outcome.verdict == "right" for outcome in outcomes) > 20
    assert max(outcome.ratio for outcome in outcomes) < 0.5


def test_an_interpolator_that_fails_on_one_point_is_found():
    facts = {"trend": "constant", "ranges": {"ridge": (0, 0)}}
    assert verdict(kriging.cubic_below_its_trend, Polyharmonic(3), "ridge", **facts) == "right"
    assert verdict(kriging.interpolator_on_one_point, Polyharmonic(3), "ridge", **facts) == "wrong"


def test_an_interpolator_may_not_refuse_a_ridge_of_0():
    def positive(k, X, y, Z, ridge):
        return kriging.spline(k, X, y, Z, 1 / (1 / ridge), 0)

    assert verdict(positive, "rbf", "ridge", trend="constant") == "right"
    assert verdict(positive, "rbf", "ridge", trend="constant", ranges={"ridge": (0, 0)}) == "wrong"


@pytest.mark.parametrize("operation", ["ridge", "gp"])
def test_without_facts_a_call_has_one_target_no_weights_and_some_noise(operation):
    plan = planned(None, "rbf", operation)
    for case in (case for law in plan.subject.operation.laws for case in cases(plan, law)):
        assert case.y.ndim == 1 and not case.named
        assert operation == "ridge" or case.noise_variance > 0


def test_targets_may_share_a_variance_unless_each_has_its_own_scale():
    def shared(k, X, y, Z, noise):
        return {"variance": gp.only("variance", k, X, y[:, 0], Z, noise)}

    def repeated(k, X, y, Z, noise):
        return {"variance": np.outer(shared(k, X, y, Z, noise)["variance"], y[0] * 0 + 1)}

    assert [verdict(fn, "rbf", "gp", targets=True) for fn in (shared, repeated)] == ["right"] * 2
    assert verdict(shared, "rbf", "gp", targets=True, standardizes="sample") == "wrong"


@pytest.mark.parametrize(
    ("operation", "facts", "message"),
    [
        ("gp", {"trend": "cubic"}, "trend must be one of constant, linear, quadratic"),
        ("gp", {"standardizes": True}, "standardizes must be one of population, sample"),
        ("gp", {"weights": True}, "weights does not apply"),
        ("ridge", {"standardizes": "sample"}, "standardizes does not apply"),
        ("gram", {"trend": "linear"}, "trend does not apply"),
        ("gram", {"targets": True}, "targets does not apply"),
    ],
)
def test_a_fact_that_cannot_hold_is_refused(operation, facts, message):
    with pytest.raises(ValueError, match=message):
        planned(None, "rbf", operation, **facts)


PROGRAM = """
import json, sys
import numpy as np
print('{"protocol":"kmref","version":1}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    given, n, t = request["arguments"], request["sizes"]["n"], request["sizes"]["t"]
    X, Z, w = np.array(given["X"]), np.array(given["Z"]), np.array(given.get("weights", [1] * n))
    A = w[:, None] * (X @ X.T) + given["ridge"] * np.eye(n)
    A = np.block([[A, w[:, None]], [np.ones(n), 0]])
    a = np.linalg.lstsq(A, np.vstack([w[:, None] * given["y"], np.zeros(t)]), 1e-300)[0]
    outputs = {"prediction": (Z @ X.T @ a[:n] + a[n]).tolist()}
    print(json.dumps({"id": request["id"], "outputs": outputs}), flush=True)
"""


def test_a_program_is_given_targets_and_weights_and_judged_with_its_trend():
    facts = "--trend constant --targets --weights --dims 2 --max-rows 8 --seconds 0"
    words = f"check --operation ridge --kernel linear --json {facts} --".split()
    report = json.loads(run(*words, sys.executable, "-c", PROGRAM).stdout)
    assert report["verdict"] in ("right", "unstable")
    assert report["facts"].items() >= {"trend": "constant", "targets": True}.items()


def test_a_replay_remembers_the_trend_and_the_targets(tmp_path):
    facts = {"trend": "linear", "targets": True, "max_rows": 8, "dims": 1}
    report = kmref.check(kriging.ordinary_by_lu, RBF(), operation="gp", **facts)
    assert "trend=linear" in str(report).splitlines()[0]
    report.save(path := tmp_path / "case.json")
    verdicts = [
        kmref.replay(path, fn).verdict for fn in (kriging.ordinary_by_lu, kriging.universal_by_lu)
    ]
    assert verdicts == ["wrong", "right"]


def test_vectors_hold_the_facts_that_their_outputs_depend_on(tmp_path):
    facts = {"standardizes": "population", "targets": True, "dims": 1, "max_rows": 8}
    drawn = draw_vectors("rbf", operation="gp", dtypes="float64", rounds=1, **facts)
    save_vectors(drawn, path := tmp_path / "vectors.json")
    vectors = load_vectors(path)
    assert vectors[0].id.startswith("gp/rbf:population:targets/")
    assert vectors[0].facts == {"standardizes": "population"}
    verdicts = [
        each.verdict(kriging.normalize_y(*each.case.completed.values()))
        for each in vectors
        if each.case.y.shape[1] > 1
    ]
    assert verdicts.count("right") > 20
