"""A suspect is named only on evidence for it, and a boundary says only what was tried."""

from dataclasses import replace

import numpy as np
import pytest

import kmref
from kmref.checking.structures import STRUCTURES
from tests.test_several_findings import check
from tests.zoo.gram_sound import broadcast

RIDGE = kmref.laws.operation_named("ridge")
PLAIN = RIDGE.truth.regimes[0]


def ridge_on(*regimes):
    return replace(RIDGE, truth=replace(RIDGE.truth, regimes=(PLAIN, *regimes), large=()))


def single(k, X, Z):
    return broadcast(k, X, Z).astype(np.float32)


def clipped(k, X, Z):
    r = np.linalg.norm(X[:, None] - Z, axis=-1) / k.lengthscale
    return np.exp(-(np.minimum(r, 6) ** 2) / 2)


def solved(k, X, y, Z, ridge):
    return {"prediction": k(Z, X) @ np.linalg.solve(k(X) + ridge * np.eye(len(X)), y)}


def test_a_format_is_named_with_the_fact_that_makes_the_check_pass():
    report = check(single, "rbf", max_rows=8)
    assert 'declare internal_dtype="float32", with which the whole check passes' in report.suspect
    assert check(single, "rbf", max_rows=8, internal_dtype="float32")


@pytest.mark.parametrize(
    "faulty",
    [
        clipped,
        lambda k, X, Z: broadcast(k, X, Z) * (1 + 1e-7 * np.sin(X[:, :1] / k.lengthscale)),
        lambda k, X, Z: single(k, X, Z) * (1 + (len(Z) == 1)),
    ],
)
def test_no_format_is_named_for_a_fault_that_it_would_not_mend(faulty):
    assert "inside" not in str(check(faulty, "rbf", max_rows=8))


def test_no_format_is_named_if_declaring_it_leaves_the_code_unstable():
    def cancelling(k, X, Z):
        X, Z = (P.astype(np.float32) for P in (X, Z))
        squares = (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T
        return np.exp(-np.sqrt(np.abs(squares)) / k.lengthscale)

    report = check(cancelling, "matern12", max_rows=8)
    assert "move in jumps" in report.suspect and "float32" not in str(report)


def test_an_intercept_by_a_wide_prior_is_named_and_not_taken_for_a_format():
    def wide(k, X, y, Z, ridge):
        return solved(k + kmref.Constant(1e8), X, y, Z, ridge)

    report = check(wide, "rbf", operation=ridge_on(), trend="constant", max_rows=8)
    assert "1e+08 is added to the kernel" in report.suspect and "inside" not in str(report)


def test_no_tolerance_is_named_for_a_direct_solver():
    def slightly_off(k, X, y, Z, ridge):
        return solved(k, X, y * (1 + 1e-7 * (np.arange(len(y)) > 2)), Z, ridge)

    report = check(slightly_off, "rbf", operation=ridge_on(), max_rows=40)
    assert report.verdict == "wrong" and "tolerance" not in str(report)


def test_the_cause_of_one_finding_is_not_given_to_another():
    def two_faults(k, X, Z):
        return broadcast(k, X, Z) ** 2 * (np.nan if len(X) == 1 else 1)

    slip, nan = check(two_faults, "rbf", max_rows=8).findings
    assert "rescaled" in slip.suspect and (nan.failure.kind, nan.suspect) == ("not finite", None)


def test_integer_division_is_not_taken_for_wrapping():
    def truncated(k, X, Z):
        return k(X, Z).astype(X.dtype)

    report = check(truncated, "rbf", integers=True, max_rows=8)
    assert report.suspect is None and "with the arrays as" in report.findings[0].boundary[0]


def as_signs(k, X, y, Z, ridge):
    return solved(k, X, 2 * y - 1 if set(y.tolist()) == {0, 1} else y, Z, ridge)


def test_a_boundary_in_the_targets():
    labelled = PLAIN.then(lambda dice, scope, case: case.changed(y=1.0 * (case.y > 0)))
    report = check(as_signs, "rbf", operation=ridge_on(labelled), max_rows=8)
    assert [finding.boundary[0] for finding in report.findings] == ["only when y is 0 or 1"]


@pytest.mark.parametrize(
    ("faulty", "kernel", "words"),
    [
        (clipped, "rbf", "right with the points up to 6 lengthscales apart; fails at 6.1"),
        (
            lambda k, X, Z: kmref.Polynomial(min(k.degree, 3), k.gamma, k.coef0)(X, Z),
            "polynomial",
            "right up to degree = 3; fails at 4",
        ),
        (lambda k, X, Z: k(X[:, :20], Z[:, :20]), "rbf", "right up to 20 columns of X"),
        (lambda k, X, Z: k(Z, X) if len(X) == len(Z) else k(X, Z), "rbf", "only with equally many"),
    ],
)
def test_a_boundary_is_found_by_experiment(faulty, kernel, words):
    (finding,) = check(faulty, kernel, max_rows=8).findings
    assert words in finding.boundary[0]


@pytest.mark.parametrize("structure", STRUCTURES, ids=lambda structure: structure.name)
def test_a_structure_is_absent_from_noise_until_it_is_given(structure):
    noise = np.random.default_rng(0).normal(size=(9, 3))
    assert not structure.holds(noise) and structure.holds(structure.given_to(noise))
