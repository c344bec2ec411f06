"""The facts reach a check by every route: commands, programs, pytest, replay, vectors, audits."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref import RBF
from kmref.checking.vectors import draw_vectors
from kmref.cli import main
from kmref.testing import assert_gram_close, parametrize_with_laws

PROGRAM = """
import json, sys
print('{"protocol":"kmref","version":1}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    X, kernel = request["arguments"]["X"], request["arguments"]["kernel"]
    assert 0.5 <= kernel["lengthscale"] <= 2 and min(map(min, X)) >= 0
    answer = {"outputs": {"diagonal": [1.001] * len(X)}} if len(X) > 1 else {"declined": "one row"}
    print(json.dumps({"id": request["id"]} | answer), flush=True)
"""


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def test_a_program_on_the_command_line_takes_facts_and_declines():
    facts = "--ranges lengthscale=0.5:2 --positive --jitter 1e-3 --outputs diagonal --max-rows 8"
    words = f"check --operation diag --kernel rbf --dims 2 --json {facts} --".split()
    report = json.loads(run(*words, sys.executable, "-c", PROGRAM).stdout)
    assert (report["verdict"], report["facts"]["ranges"]) == ("right", {"lengthscale": [0.5, 2]})
    assert report["declined"] > 0


def test_a_replay_remembers_the_facts(tmp_path):
    def adding(amount):
        return lambda kernel, X: kernel.diag(X) + amount

    facts = {"jitter": 1e-3, "accuracy": 1e-6, "ranges": {"lengthscale": (2, None)}, "max_rows": 8}
    report = kmref.check(adding(0.1), "rbf", operation="diag", **facts)
    assert "jitter of 0.001, approximate, to an accuracy of 1e-06" in str(report).splitlines()[0]
    report.save(path := tmp_path / "case.json")
    verdicts = [kmref.replay(path, adding(amount)).verdict for amount in (1.0005e-3, 1.002e-3, 0)]
    assert verdicts == ["right", "wrong", "wrong"]
    assert kmref.replay(path, adding(0)).to_json()["facts"] == report.to_json()["facts"]


def coarse(kernel, X):
    assert kernel.nu <= 3
    return kernel.diag(X) * 1.01


@parametrize_with_laws(
    coarse, "matern", operation="diag", ranges={"nu": (None, 3)}, accuracy=0.02, max_rows=8
)
def test_pytest_items_take_facts(check):
    check()


def test_vectors_follow_the_facts():
    facts = "--ranges noise_variance=0.1:0.2 --positive --outputs mean --accuracy 1e-3 --dims 1"
    words = f"vectors --operation gp --kernel rbf --dtype float64 --rounds 1 --max-rows 8 {facts}"
    vectors = json.loads(run(*words.split()).stdout)["vectors"]
    assert len(vectors) > 20
    for vector in vectors:
        arguments, (name,) = vector["arguments"], vector["outputs"]
        assert 0.1 <= arguments["noise_variance"] <= 0.2
        assert (name, np.min(arguments["X"]) >= 0) == ("mean", True)
        allowed = vector["outputs"][name]["allowed"]["float64"]
        assert np.min(allowed) >= 1e-3 * np.abs(arguments["y"]).max()
    with pytest.raises(TypeError, match="do not take 'jitter'"):
        draw_vectors("rbf", jitter=1e-8)


def test_an_audit_takes_a_jitter_and_an_accuracy(tmp_path):
    k, X = 3 * RBF(0.2), np.random.default_rng(0).normal(size=(700, 2))  # several tiles
    K = k(X) + 1e-6 * np.eye(700)
    assert [kmref.audit(K, k, X, jitter=v).verdict for v in (1e-6, 2e-6)] == ["right", "wrong"]
    assert kmref.audit(K, k, X, jitter=2e-6).worst.true == 3 + 2e-6
    assert_gram_close(K + 2e-9, k, X, jitter=1e-6, accuracy=1e-9)
    assert kmref.audit(K + 4e-9, k, X, jitter=1e-6, accuracy=1e-9).verdict == "wrong"
    with pytest.raises(ValueError, match="leave out Z or the jitter"):
        kmref.audit(K, k, X, -X, jitter=1e-6)
    np.savez(path := tmp_path / "run.npz", K=K, X=X)
    result = run("audit", f"{path}:K", "--points", f"{path}:X", "--kernel", k, "--jitter", 1e-6)
    assert (result.exit_code, "jitter of 1e-06" in result.stdout) == (0, True)
