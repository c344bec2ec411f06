"""A report names only what was tried, and judges numbers whatever holds them."""

import html
import linecache
import os
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

import kmref
from kmref.cases.scope import Scope
from kmref.checking.facts import FACTS, flag
from kmref.cli.check import command
from kmref.laws import operations
from tests.sampling import first
from tests.zoo import gp
from tests.zoo.gram_faulty import half_missing


def own(k, X, Z):
    return k(X, Z)


def named(operation, scope):
    """The cases of one round that go under the name of their regime."""
    slots = ((law, each) for law in operation.laws for each in (*law.regimes, *law.large))
    cases = filter(None, (law.case(scope, 0, regime, 0) for law, regime in slots))
    return {case.regime for case in cases} - {""}


def test_a_report_leaves_out_sizes_past_the_declared_limit():
    report = kmref.check(gp.cholesky, "linear", operation="gp", max_rows=20)
    assert "one row" in str(report)
    assert "1000" not in " ".join(str(report).split()) + str(report.to_json()["laws"])


@pytest.mark.parametrize("operation", operations().values(), ids=operations())
def test_no_regime_claims_a_size_that_the_facts_rule_out(operation):
    found = named(operation, Scope(("rbf",), dims=(3,), max_rows=20))
    claims = "past_", "tiles", "blocks", "tall", "long", "dozens", "thousands", "columns", "series"
    assert found and not [name for name in found if any(word in name for word in claims)]
    assert not found & {"large", "line", "many_points", "many_steps", "many_landmarks"}


@pytest.mark.parametrize(
    ("scope", "present"),
    [
        (Scope(("matern",), per_column=True), "extreme_parameter mixed_units tiny_scale"),
        (Scope(("rbf",)), "tiny_scale"),
        (Scope((kmref.Matern(2.5),), per_column=True), ""),
        (Scope((kmref.Linear(),)), "tiny_scale"),
    ],
)
def test_no_regime_claims_parameters_that_were_not_drawn(scope, present):
    found = named(operations()["diag"], scope)
    assert found & {"extreme_parameter", "mixed_units", "tiny_scale"} == set(present.split())


def test_a_case_that_was_cut_down_is_still_tried():
    def faulty_past_15_rows(k, X, Z):
        return k(X, Z) * (2 if len(X) > 15 else 1)

    report = kmref.check(faulty_past_15_rows, "rbf", max_rows=20)
    assert report.verdict == "wrong" and "a case drawn to fit the declared facts" in str(report)


def test_a_law_about_an_output_that_never_came_back_is_not_listed():
    def mean_only(*arguments):
        return {"mean": gp.cholesky(*arguments)["mean"]}

    assert "gp.covariance_psd" not in str(
        kmref.check(mean_only, "linear", operation="gp", max_rows=8)
    )


@pytest.mark.parametrize(
    "container",
    first(
        3,
        [
            sparse.csr_matrix,
            sparse.coo_array,
            sparse.dok_matrix,
            aslinearoperator,
            np.ma.array,
            lambda K: mpmath.matrix(K.tolist()),
            lambda K: K + 0j,
            lambda K: [[Fraction(entry) for entry in row] for row in K],
        ],
    ),
)
def test_any_faithful_container_is_right(container):
    report = kmref.check(lambda k, X, Z: container(k(X, Z)), kmref.RBF(), dims=2, max_rows=8)
    report.require()


def test_sparse_vectors_and_lists_of_sparse_matrices():
    def diagonal(k, X):
        return sparse.csr_matrix(k.diag(X))

    def gradient(k, X, Z):
        return [sparse.csr_array(G) for G in kmref.kernel_gradient(k, X, Z)]

    kmref.check(diagonal, "linear", operation="diag", max_rows=8).require()
    kmref.check(gradient, kmref.RBF(), operation="gradient", dims=1, max_rows=8).require()


@pytest.mark.parametrize(
    "spoil", [lambda K: np.ma.masked_greater(K, 0.5), lambda K: K + 1e-3j, lambda K: None]
)
def test_a_container_hides_no_fault(spoil):
    assert kmref.check(lambda k, X, Z: spoil(k(X, Z)), "rbf", max_rows=8).verdict == "wrong"


def test_a_container_that_cannot_be_read_is_no_verdict():
    class Sealed:
        pass

    with pytest.raises(TypeError, match="cannot read a Sealed as K"):
        kmref.check(lambda k, X, Z: Sealed(), "rbf")


def test_a_subject_on_another_drive_gets_its_report(monkeypatch):
    def across_drives(path, start=None):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    def local(k, X, Z):
        return half_missing(k, X, Z)

    local.__module__ = local.__qualname__ = "local"
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", across_drives)
        report = kmref.check(local, "rbf", max_rows=8)
    assert f"{__file__}:local" in report.replay


def test_every_route_takes_every_fact(request):
    options = {name for option in command.params for name in option.opts}
    for name in FACTS:
        assert flag(name) in options
        assert request.config.getoption(flag(name)) is None


@pytest.mark.parametrize(
    ("facts", "phrase"),
    [
        ({"max_row": 20}, "did you mean max_rows"),
        ({"per_column": "no"}, "True or False"),
        ({"dims": "3"}, "dims must be a whole number"),
        ({"max_rows": 7}, "from 8 up"),
        ({"seed": None}, "seed must be a whole number"),
    ],
)
def test_a_bad_fact_is_named(facts, phrase):
    with pytest.raises((TypeError, ValueError), match=phrase):
        kmref.check(own, "rbf", **facts)


DIAGONAL = {"operation": "diag", "max_rows": 8, "seconds": 0}


def test_a_notebook_shows_the_text_of_a_report_and_never_runs_it():
    name = "<script>alert(1)</script>"
    checked = kmref.check(lambda k, X: k.diag(X) + 1, "linear", name=name, **DIAGONAL)
    for report in (checked, kmref.audit(np.ones((1, 1)), "Linear()", np.ones((1, 1)))):
        page = report._repr_html_()
        assert set(re.findall(r"</?(\w+)", page)) == {"pre", "b"}
        assert html.unescape(re.sub("<[^>]*>", "", page)) == str(report) == repr(report)
    assert name in str(checked)


def test_a_report_quotes_the_line_of_a_notebook_that_raised(monkeypatch):
    cell, lines, space = "/ipykernel_7/123.py", ["def mine(k, X):\n", "    return k.gama\n"], {}
    monkeypatch.setitem(linecache.cache, cell, (0, None, lines, cell))
    exec(compile("".join(lines), cell, "exec"), space)
    report = str(kmref.check(space["mine"], "rbf", **DIAGONAL))
    assert "at line 2 of its cell" in report and "return k.gama" in report


def test_a_replay_sees_that_a_fault_is_mended_where_the_true_value_is_0(tmp_path):
    report = kmref.check(lambda k, X: k.diag(X) + 1, "linear", **DIAGONAL)
    assert report.failure.entry()[1] == 0
    report.save(path := tmp_path / "case.json")
    assert kmref.replay(path, lambda k, X: k.diag(X)).verdict == "right"
    assert kmref.replay(path, lambda k, X: k.diag(X) + 1e-3).verdict == "wrong"


def test_help_describes_every_fact():
    for name, fact in FACTS.items():
        assert re.search(
            rf"^    {name}\b.*: {re.escape(fact.meaning[:20])}", kmref.check.__doc__, re.M
        )
