"""Audits of arrays: verdicts, suspects, tiles and samples."""

import json

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import kmref
from kmref import RBF, Linear, Polynomial, strategies
from kmref.arithmetic.rounding import Tier
from kmref.auditing import survey
from kmref.auditing.assertion import assert_gram_close
from kmref.auditing.screen import truth_and_floor
from kmref.cases.precision import DTYPES, Precision
from kmref.cli import main
from kmref.kernels.bounds import matrix_bound
from tests.peak import with_peak

KERNEL = RBF(1.3)


def normal(n, d=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def cases():
    return st.sampled_from(DTYPES).flatmap(
        lambda dtype: st.tuples(st.just(dtype), strategies.kernels_with_points(dtype=dtype))
    )


@settings(max_examples=6 * settings.default.max_examples)
@given(cases())
def test_the_screen_never_exceeds_the_allowance(case):
    dtype, (kernel, X) = case
    X, rounding = X.astype(float), Precision(dtype).rounding(Tier.BACKWARD)
    true, least = truth_and_floor(kernel, X, X, rounding)
    assert np.array_equal(true, kernel(X, X.copy()))
    assert not (least > matrix_bound(kernel, X, X, rounding)).any()


@settings(max_examples=3 * settings.default.max_examples)
@given(cases())
def test_the_rounded_truth_is_never_blamed(case):
    dtype, (kernel, X) = case
    K = Precision(dtype).round(kmref.exact.gram(kernel, X))
    assert kmref.audit(K, kernel, X, dtype=dtype).verdict == "right"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("kernel", "metric", "options"),
    [
        (Linear(), "linear", {}),
        (Polynomial(3, 0.5, 1.0), "poly", {"degree": 3, "gamma": 0.5}),
        (kmref.CosineSimilarity(), "cosine", {}),
        (kmref.Laplacian(2.0), "laplacian", {"gamma": 0.5}),
    ],
)
def test_scikit_learn_is_right(kernel, metric, options, dtype):
    X, Z = normal(300, 20).astype(dtype), normal(270, 20, 1).astype(dtype)
    assert_gram_close(pairwise_kernels(X, Z, metric, **options).astype(dtype), kernel, X, Z)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, ">f4"])
def test_the_dtype_is_that_of_the_matrix(dtype):
    X = normal(30)
    K = KERNEL(X).astype(dtype)
    report = kmref.audit(K, KERNEL, X)
    assert (report.verdict, report.precision.dtype) == ("right", np.dtype(dtype).name)
    widened = kmref.audit(K.astype(float), KERNEL, X)
    assert widened.verdict == "wrong"
    assert f"are {np.dtype(dtype).name} numbers" in widened.suspect
    assert kmref.audit(K.astype(float), KERNEL, X, dtype=np.dtype(dtype).name)


def test_narrow_storage_earns_only_its_own_rounding():
    X = normal(30)
    assert kmref.audit(KERNEL(X).astype("f2"), KERNEL, X, dtype="float32")
    K = RBF(1.301)(X).astype("f2")
    assert kmref.audit(K, KERNEL, X)
    assert kmref.audit(K, KERNEL, X, dtype="float32").verdict == "wrong"


def test_cancellation_is_unstable():
    X = normal(60) + 1e5
    report = kmref.audit(rbf_kernel(X, gamma=KERNEL.gamma), KERNEL, X)
    assert report.verdict == "unstable"
    assert "cancels" in report.suspect


@pytest.mark.parametrize(
    ("fault", "suspect"),
    [
        (lambda X, Z: RBF(1.3 / 2**0.5)(X, Z), "1/√2"),
        (lambda X, Z: RBF(1.3 * 1.01)(X, Z), "rescaled by 1.01"),
        (lambda X, Z: KERNEL(X, Z) + 1e-8 * np.eye(len(X)), "1e-08 is added to the diagonal"),
        (lambda X, Z: KERNEL(Z, X), "transposed"),
        (lambda X, Z: KERNEL(X[:, 1:], Z[:, 1:]), "first column"),
    ],
)
def test_a_suspect_that_fits_is_named(fault, suspect):
    X, Z = normal(50), normal(50, seed=1)
    report = kmref.audit(fault(X, Z), KERNEL, X, Z)
    assert report.verdict == "wrong"
    assert suspect in report.suspect


@pytest.mark.parametrize("order", ["C", "F"])
def test_one_bad_tile_in_a_mapped_file(tmp_path, order):
    X = normal(2100)
    K = np.array(KERNEL(X), dtype="f4", order=order)
    K[1500:1516, 250:266] *= 1.001
    np.save(tmp_path / "K.npy", K)
    report, peak = with_peak(lambda: kmref.audit(tmp_path / "K.npy", KERNEL, X))
    assert (report.verdict, report.failed, report.suspect) == ("wrong", 256, None)
    assert "rows 1500–1515 and columns 250–265" in report.where
    errors = np.abs(K - KERNEL(X))
    assert report.largest.index == np.unravel_index(errors.argmax(), K.shape)
    assert report.map.cell == (6, 6)
    assert report.map.errors == pytest.approx(errors.reshape(350, 6, 350, 6).max(axis=(1, 3)))
    assert np.argwhere(report.map.grades)[[0, -1]].tolist() == [[250, 41], [252, 44]]
    assert peak < 2 * K.nbytes


@pytest.mark.parametrize("index", [(0, 0), (299, 0), (0, 519), (299, 519), (150, 260)])
@pytest.mark.parametrize("value", [np.nan, np.inf, 2.0])
def test_any_one_entry_is_found(index, value):
    X, Z = normal(300), normal(520, seed=1)
    K = KERNEL(X, Z)
    K[index] = value
    report = kmref.audit(K, KERNEL, X, Z)
    assert (report.verdict, report.failed, report.suspect) == ("wrong", 1, None)
    assert report.worst.index == report.largest.index == index
    json.dumps(report.to_json(), allow_nan=False)


@pytest.mark.parametrize(("times", "passes"), [(0.95, True), (1.05, False)])
def test_the_stated_allowance_is_the_one_applied(times, passes):
    X = normal(2) + 10
    K = KERNEL(X)
    K[0, 1] += 1e-9
    K[0, 1] = K[1, 0] + times * kmref.audit(K, KERNEL, X, dtype="float32").largest.allowed
    assert bool(kmref.audit(K, KERNEL, X, dtype="float32")) == passes


def test_a_report_outlives_its_arrays():
    X = normal(5)
    K = KERNEL(X).astype("f4")
    text, report = str(kmref.audit(K, KERNEL, X)), kmref.audit(K, KERNEL, X)
    K[:], X[:] = 0, 0
    assert str(report) == text


def test_grading_stops_once_the_verdict_is_settled(monkeypatch):
    monkeypatch.setattr(survey, "ENOUGH_WRONG", 1000)
    monkeypatch.setattr(survey, "_BATCH", 1)
    X = normal(600)
    K = RBF(1.4)(X)
    K[599, 598] = 7
    report = kmref.audit(K, KERNEL, X)
    assert (report.verdict, report.largest.index) == ("wrong", (599, 598))
    assert 1000 < report.failed < K.size / 2
    assert report.where.startswith(f"at least {report.failed:,} entries")


def test_a_sample_has_the_edges_and_the_diagonal():
    X = normal(1600, 1)
    K = KERNEL(X)
    clean = kmref.audit(K, KERNEL, X, sample=0.1, seed=3)
    assert clean == kmref.audit(K, KERNEL, X, sample=0.1, seed=3)
    assert 0.2 < clean.coverage < 0.3
    assert f"a sample, {clean.coverage:.1%}" in str(clean)
    assert kmref.audit(K, KERNEL, X, sample=1).coverage == 1
    K[[0, 1599, 700, 900, 800], [700, 900, 15, 1584, 800]] = 2
    assert kmref.audit(K, KERNEL, X, sample=0).failed == 5


def test_a_vacuous_allowance_decides_nothing():
    X = 1.7e9 + np.arange(20.0)
    report = kmref.audit(KERNEL(X.astype("f4")).astype("f4"), KERNEL, X)
    assert report.verdict == "undecided"
    with pytest.raises(AssertionError, match="UNDECIDED"):
        report.require()
    # This one needs no allowance: it is the truth, rounded.
    assert kmref.audit(KERNEL(X).astype("f4"), KERNEL, X).verdict == "right"


def test_a_true_value_past_the_dtype_is_undecided():
    assert kmref.audit(np.float16([[np.inf]]), Linear(), [300.0]).verdict == "undecided"


@pytest.mark.parametrize(
    ("K", "options", "cause"),
    [
        (np.ones((3, 2)), {}, "second set of points"),
        (np.ones((2, 2)), {}, "in columns"),
        (np.ones(3), {}, "two dimensions"),
        (np.ones((3, 3), complex), {}, "real numbers"),
        (np.ma.masked_equal(np.eye(3), 1), {}, "masked"),
        (np.eye(3), {"dtype": "int8"}, "dtype must be"),
        (np.eye(3), {"sample": 2}, "share"),
        (np.eye(3), {"gram_format": "6"}, "gram_format"),
    ],
)
def test_bad_input_is_no_verdict(K, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        kmref.audit(K, KERNEL, normal(3, 2), **options)


def test_the_command(tmp_path):
    X = normal(40)
    np.savetxt(K_path := tmp_path / "K.csv", KERNEL(X), delimiter=",")
    np.save(X_path := tmp_path / "X.npy", X)

    def run(kernel, *more, gram=K_path):
        words = ["audit", gram, "--points", X_path, "--kernel", kernel, *more]
        return CliRunner().invoke(main, list(map(str, words)))

    assert (run("RBF(1.3)").exit_code, run("RBF(1.3)").output[:5]) == (0, "RIGHT")
    wrong = run("RBF(2.6)", "--json", "--map", tmp_path / "map.png")
    assert (wrong.exit_code, json.loads(wrong.stdout)["failed"]) == (1, 40 * 39)
    assert (tmp_path / "map.png").read_bytes()[1:4] == b"PNG"
    refused = run("rbf"), run("RBF()", gram="absent.npy"), run("RBF()", "--map", "map.doc")
    assert [(r.exit_code, len(r.output.splitlines())) for r in refused] == [(2, 1)] * 3
