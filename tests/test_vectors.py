"""Exported vectors: their truth, and what they catch."""

import functools
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import mpmath
import numpy as np
import pytest

import kmref
from kmref.cases.families import FAMILIES
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.precision import DTYPES, Precision
from kmref.cases.scope import OWN_SCOPE
from kmref.checking.judging import Verdict, judge
from kmref.checking.plan import make_plan
from kmref.checking.vectors import draw_vectors, save_vectors
from kmref.laws import Subject, operation_named
from kmref.laws.answers import Fault
from tests.sampling import first
from tests.zoo import gram_faulty, gram_sound

CONSUMER = Path(__file__).parents[1] / "examples" / "consume_vectors.js"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is absent")


@functools.cache
def drawn(kernels, operation="gram", dtype="float64", per_column=False, rounds=4):
    facts = {"operation": operation, "per_column": per_column, "rounds": rounds}
    return list(draw_vectors(kernels, dtypes=[dtype], **facts))


def verdict_on(vector, subject):
    dtype = subject.precision.dtype
    try:
        return vector.verdict(subject(vector.case), dtype)
    except Fault:
        must_cope = any(dtype in expected.unstable for expected in vector.outputs.values())
        return Verdict.WRONG if must_cope else Verdict.UNSTABLE


def worst_verdict(specimen):
    facts = dict(specimen.facts)
    operation = operation_named(facts.pop("operation", "gram"))
    plan = make_plan(specimen.function, specimen.kernels, operation, **facts)
    verdicts = {
        verdict_on(vector, replace(plan.subject, limits=OWN_SCOPE))
        for scope in plan.scopes
        for vector in drawn(scope.kernels, operation.name, scope.precision.dtype, scope.per_column)
    }
    return max(verdicts, key=lambda verdict: verdict.severity)


def specimens(module, keep, quick):
    chosen = first(quick, filter(keep, module.SPECIMENS))
    return pytest.mark.parametrize("specimen", chosen, ids=lambda specimen: specimen.id)


@specimens(gram_sound, lambda specimen: "internal_dtype" not in specimen.facts, quick=6)
def test_sound_code_passes(specimen):
    assert worst_verdict(specimen) in ("right", *specimen.verdicts)


FAULTS = (
    *("half_missing", "lengthscale_unsquared", "lengthscale_slightly_off", "matern_of_l1"),
    *("first_lengthscale_for_all", "laplacian_of_l2", "periodic_of_l2", "truncated_constant"),
    *("root_of_a_negative_square", "transposed"),
)


@specimens(gram_faulty, lambda specimen: specimen.function.__name__ in FAULTS, quick=5)
def test_faulty_code_fails(specimen):
    assert worst_verdict(specimen) == "wrong"


@pytest.mark.parametrize(
    ("function", "family", "dtype", "regime"),
    [
        (gram_faulty.bessel_overflows, "matern", "float64", "extreme_parameter"),
        (gram_faulty.floored_norms, "cosine_similarity", "float32", "tiny_scale"),
    ],
)
def test_the_checkers_own_number_of_rounds_finds_rare_faults(function, family, dtype, regime):
    subject = Subject(operation_named("gram"), function, precision=Precision(dtype))
    vectors = draw_vectors(family, dtypes=dtype, rounds=8, max_numbers=100)
    assert regime in {v.case.regime for v in vectors if verdict_on(v, subject) != "right"}


def test_cancellation_fails_where_it_is_targeted():
    subject = Subject(operation_named("gram"), gram_sound.expansion)
    failed = {v.case.regime: v.targets for v in drawn("rbf") if verdict_on(v, subject) != "right"}
    assert "cancellation" in failed["offset"] and "ordinary" not in failed


def test_float16_allowances_serve_for_tf32():
    def tf32(values):
        return (np.float32(values).view(np.int32) & ~0x1FFF).view(np.float32)

    for vector in drawn("rbf", dtype="float16"):
        kernel, X, Z = vector.case.arguments.values()
        got = gram_sound.broadcast(kernel, tf32(X), tf32(Z))
        assert vector.verdict(got, "float16") in ("right", "undecided")


@pytest.mark.parametrize("operation", ["ridge", "gp"])
@pytest.mark.parametrize("dtype", first(1, ["float64", "float32"]))
def test_regression_vectors_tell_a_jitter_from_rounding(operation, dtype):
    def solver(jitter):
        def solve(k, X, y, Z, ridge):
            A, cross = k(X) + (ridge + jitter) * np.eye(len(X)), k(X, Z).astype(dtype)
            coef, weights = (np.linalg.solve(A.astype(dtype), right) for right in (y, cross))
            if operation == "ridge":
                return {"coef": coef, "prediction": coef @ cross}
            return {"mean": coef @ cross, "covariance": k(Z) - cross.T @ weights}

        return Subject(operation_named(operation), solve, precision=Precision(dtype))

    vectors = drawn("rbf", operation, dtype, rounds=1)
    jitter = Precision(dtype).u ** 0.5
    assert {verdict_on(v, solver(0)) for v in vectors} <= {"right", "undecided"}
    assert "wrong" in {verdict_on(v, solver(jitter)) for v in vectors}
    assert all(v.targets for v in vectors) and len(vectors) > 20


def test_values_are_correctly_rounded():
    for vector in drawn("rbf", rounds=1):
        kernel, X, Z = vector.case.arguments.values()
        with mpmath.workprec(2400):
            square = sum((mpmath.mpf(x) - z) ** 2 for x, z in zip(X[-1], Z[0], strict=True))
            true = mpmath.exp(-square / (2 * mpmath.mpf(kernel.lengthscale) ** 2))
            got = vector.outputs["K"].true[-1, 0]
            assert abs(got - true) <= mpmath.mpf(np.spacing(got)) / 2


@pytest.mark.parametrize("dtype", first(1, ["float32", "bfloat16"]))
def test_allowances_are_those_of_the_law(dtype):
    gram = operation_named("gram")
    for vector in drawn("rbf", dtype=dtype):
        expected = vector.outputs["K"]
        for name, allowed in expected.allowed.items():
            subject = Subject(gram, gram.own, precision=Precision(name))
            assert all(
                np.array_equal(subject.precision.round(a), a) for a in vector.case.arrays.values()
            )
            for share, passes in ((0.7, True), (1.3, False)):
                answer = {"K": expected.true + share * allowed}
                outcome = judge(gram.truth, subject.answering(answer), vector.case)
                assert (
                    (outcome.failure is None) == passes == (vector.verdict(answer, name) == "right")
                )


@pytest.mark.parametrize("family", first(4, FAMILIES))
@pytest.mark.parametrize("operation", first(1, ["gram", "diag"]))
def test_every_family_has_vectors_for_every_dtype(family, operation):
    vectors = list(draw_vectors(family, operation=operation, rounds=2, max_numbers=20))
    assert {vector.id.split("/")[2] for vector in vectors} == set(DTYPES)
    for vector in vectors:
        got = operation_named(operation).own(*vector.case.arguments.values())
        assert vector.verdict(got) in ("right", "undecided")


def test_every_regime_says_what_it_targets():
    found = {vector.case.regime: vector.targets for vector in drawn("rbf")}
    assert {name: regime.targets for name, regime in GEOMETRIES.items()}.items() <= found.items()
    assert "tile" in found["ragged_tiles"]


@needs_node
@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("", "", 0), ("** 2) / 2", "** 2) / 2.000001", 1), ("Math.exp", "NaN * Math.exp", 1)],
)
def test_the_javascript_consumer(tmp_path, old, new, code):
    (tmp_path / "consumer.js").write_text(CONSUMER.read_text().replace(old, new))
    save_vectors(vectors := drawn("rbf") + drawn("rbf", dtype="float32"), tmp_path / "v.json")
    command = ["node", "consumer.js", "v.json"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == code, result.stdout + result.stderr
    assert f"of {len(vectors)} vectors passed" in result.stdout
    assert ("targets a wrong formula" in result.stdout) == bool(code)


def test_a_kernel_value_is_never_altered():
    kernel = kmref.Matern(2.5, (0.5, 2.0))
    vectors = draw_vectors(kernel, dtypes="float64", rounds=1, max_numbers=45)
    assert {(v.case["kernel"], v.family) for v in vectors} == {(kernel, repr(kernel))}
