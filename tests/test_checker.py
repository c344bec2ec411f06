"""What a report says, and what the checker makes of odd functions and odd calls."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy import special

import kmref
from kmref import strategies
from kmref.cases.families import FAMILIES
from kmref.checking.wording import pattern
from kmref.laws.answers import as_float64
from tests.sampling import first
from tests.zoo.gram_faulty import cache_by_first_row, half_missing
from tests.zoo.gram_sound import broadcast, expansion

QUICK = {"max_rows": 30}


@pytest.mark.parametrize("family", first(4, [*FAMILIES, "expression"]))
@pytest.mark.parametrize("dtype", first(1, ["float32", "float16"]))
def test_true_values_rounded_to_each_format_are_right(family, dtype):
    facts = {"dtype": dtype, "per_column": True, **QUICK}
    kmref.check(lambda k, X, Z: k(X, Z).astype(X.dtype), family, **facts).require()


def test_a_failure_fits_one_screen():
    report = kmref.check(expansion, "rbf", **QUICK)
    assert report.failure.case["X"].shape == report.failure.case["Z"].shape == (1, 1)
    assert len(str(report).splitlines()) < 20
    for word in ("UNSTABLE", "gram.value", "smallest case", "got", "true", "allowed", "replay"):
        assert word in str(report)
    assert not report
    with pytest.raises(AssertionError, match="2x·z cancels"):
        report.require()


def test_a_pass_is_honest_about_what_it_would_have_seen():
    report = kmref.check(broadcast, "rbf", **QUICK)
    least = report.sensitivity["K"]
    assert least < 1e-14
    assert f"{least:.1e}" in str(report)
    assert not kmref.check(lambda k, X, Z: broadcast(k, X, Z) * (1 + 2 * least), "rbf", **QUICK)


def test_a_seed_fixes_the_report():
    first, again, other = (kmref.check(half_missing, "rbf", seed=seed) for seed in (3, 3, 4))
    assert (first, str(first)) == (again, str(again))
    assert first.found.case["X"].tolist() != other.found.case["X"].tolist()


def test_a_kernel_value_is_never_altered():
    fixed = kmref.RBF(0.3)
    assert kmref.check(lambda k, X, Z: fixed(X, Z), fixed, **QUICK).verdict == "right"
    assert kmref.check(half_missing, fixed).failure.case["kernel"] == fixed


def test_declared_limits_are_kept():
    seen = set()

    def recording(k, X, Z):
        seen.add((max(len(X), len(Z)) <= 9, X.shape[1], X.dtype.name, type(k.lengthscale)))
        return k(X, Z)

    kmref.check(recording, "rbf", dims=4, max_rows=9, dtype="bfloat16")
    assert seen == {(True, 4, "float32", float)}


def test_undecided_when_nothing_can_be_judged():
    report = kmref.check(lambda k, X, Z: k(X, Z), kmref.RBF(1e-200), dtype="float32")
    assert report.verdict == "undecided"
    assert kmref.check(lambda k, X, Z: {}, "rbf", **QUICK).verdict != "right"


def test_torch_and_jax_results():
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")

    def with_torch(k, X, Z):
        X, Z = (torch.tensor(P, dtype=torch.bfloat16, requires_grad=True) for P in (X, Z))
        return torch.exp(-k.gamma * (X[:, None] - Z).square().sum(-1))

    kmref.check(with_torch, "rbf", dtype=torch.bfloat16, **QUICK).require()
    assert kmref.check(
        lambda k, X: jnp.ones(len(X), jnp.bfloat16), "rbf", operation="diag", dims=1, max_rows=8
    )


def test_the_gpu_example_runs_on_any_device():
    pytest.importorskip("torch")
    example = runpy.run_path(Path(__file__).parents[1] / "examples" / "gpu.py")
    report = kmref.check(example["with_autocast"], "rbf", dtype="float32", **QUICK)
    # It also expands the square, so declaring bfloat16 would not make it pass.
    assert report.verdict == "wrong" and "a narrower format inside" in report.suspect


def test_a_lazy_gpytorch_matrix_is_evaluated():
    torch, gpytorch = pytest.importorskip("torch"), pytest.importorskip("gpytorch")
    module, X = gpytorch.kernels.RBFKernel().double(), np.eye(3)
    got = as_float64(module(torch.tensor(X)), "K")
    assert got == pytest.approx(kmref.RBF(module.lengthscale.item())(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.check(broadcast, "gaussian"), "unknown kernel family"),
        (lambda: kmref.check(broadcast), "needs a kernel"),
        (lambda: kmref.check(broadcast, [1]), "family names or kmref kernels"),
        (lambda: kmref.check(broadcast, "rbf", dtype="int8"), "dtype must be one of"),
        (lambda: kmref.check(broadcast, "rbf", operation="fit"), "unknown operation"),
        (lambda: kmref.check(broadcast, "rbf", seed=-1), "seed"),
        (lambda: kmref.check(lambda X, Z: X, "rbf"), r"fn\(kernel, X, Z\)"),
        (lambda: kmref.check("rbf", broadcast), "must be a function"),
        (lambda: kmref.check(lambda k, X, Z: {"gram": 0}, "rbf"), "unknown key 'gram'"),
    ],
)
def test_wrong_usage_is_no_verdict(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "faulty", [half_missing, expansion, cache_by_first_row, lambda k, X, Z: 2 * k(X, Z)]
)
def test_replay(faulty, tmp_path):
    report = kmref.check(faulty, "rbf", **QUICK)
    report.save(tmp_path / "case.json")
    assert kmref.replay(tmp_path / "case.json", faulty).failure.entry() == report.failure.entry()
    assert kmref.replay(tmp_path / "case.json", broadcast).verdict == "right"


def test_a_version_1_replay_file_always_opens():
    path = Path(__file__).parent / "data" / "replay_v1.json"
    failure = kmref.replay(path, expansion).failure
    assert failure.entry()[1] == json.loads(path.read_text())["failure"]["true"]


def test_patterns():
    tile = np.zeros((40, 50), bool)
    tile[16:32, 48:] = True
    assert pattern(tile) == "32 of 40 × 50 entries, in rows 16–31 and columns 48–49"
    assert pattern(np.eye(3, dtype=bool)).endswith("only on the diagonal")
    assert pattern(np.tri(3, k=-1, dtype=bool)).endswith("only below the diagonal")


@given(strategies.point_sets("offset", dims=2, dtype="float32"), strategies.kernels("rbf", dims=2))
def test_public_strategies(X, kernel):
    assert (X.shape[1], X.dtype, len(kernel.lengthscale)) == (2, np.float32, 2)
    assert np.abs(X).min() > 5


def test_a_bessel_function_that_underflows_early_is_not_blamed():
    kernel, X, s = kmref.Matern(3.5), np.zeros((1, 1)), np.arange(690.0, 730.0)
    K = 2 * (s / 2) ** 3.5 * special.kv(3.5, s) / special.gamma(3.5)
    kmref.testing.assert_gram_close(K[None], kernel, X, s / 7**0.5)
