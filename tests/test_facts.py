"""Ranges, positive, declining, jitter, accuracy and outputs: what each does to a verdict."""

import numpy as np
import pytest

import kmref
from kmref import RBF, Matern
from kmref.cases.inputs import Points
from kmref.laws import operation_named, operations
from kmref.laws.answers import Fault
from tests.judged import cases, on_case, planned, verdict

GP = operation_named("gp").own
WITH_POINTS = [
    name
    for name, operation in operations().items()
    if any(isinstance(kind, Points) for kind in operation.inputs.declared().values())
]


def gram(kernel, X, Z=None):
    return kernel(X, Z)


def test_every_call_of_a_failing_check_is_in_range_and_both_ends_are_tried():
    seen = []

    def recording(kernel, X, Z):
        seen.append((kernel.nu, kernel.lengthscale, min(X.min(), Z.min())))
        return kernel(X, Z) * (1 + 0.01 * (len(X) == 1))  # so that a case is shrunk and explained

    ranges = {"nu": (7, 7.5), "lengthscale": (300, 400)}
    report = kmref.check(recording, "matern", ranges=ranges, positive=True, max_rows=8, dims=2)
    assert report.verdict == "wrong"
    nu, lengthscale, least = np.transpose(seen)
    assert (nu.min(), nu.max(), lengthscale.min(), lengthscale.max()) == (7, 7.5, 300, 400)
    assert len(set(nu)) > 10
    assert least.min() >= 0


@pytest.mark.parametrize("operation", WITH_POINTS)
def test_positive_keeps_most_cases_of_every_operation(operation):
    free, positive = (planned(None, "rbf", operation, positive=flag) for flag in (False, True))
    law = free.subject.operation.laws[0]
    kept = cases(positive, law)
    assert all(points.min() >= 0 for case in kept for points in case.point_sets.values())
    assert len(kept) >= 0.8 * len(cases(free, law))


@pytest.mark.parametrize(
    ("operation", "kernel", "ranges"),
    [
        ("gp", "rbf", {"noise_variance": (1e-3, 2e-3), "X": (0, 1), "y": (0, None)}),
        ("ridge", "matern12", {"ridge": (0, 0)}),
        ("gram", "polynomial", {"degree": (4.5, 5), "coef0": (0, 0)}),
        ("svm", "rbf", {"C": (1, 1)}),
        ("pca", "rbf", {"components": (2, 1000)}),
    ],
)
def test_narrow_ranges_still_judge_enough_cases(operation, kernel, ranges):
    plan = planned(None, kernel, operation, ranges=ranges)
    for case in cases(plan, plan.subject.operation.truth):
        values = case.arguments | case.kernel.arguments
        for name, (least, most) in ranges.items():
            assert np.min(values[name]) >= least
            assert most is None or np.max(values[name]) <= most
    assert verdict(None, kernel, operation, ranges=ranges) == "right"


def test_no_law_can_call_a_subject_outside_its_facts():
    plan = planned(gram, "matern", "gram", ranges={"nu": (1, 3), "n": (2, None)}, positive=True)
    inputs, X = plan.subject.operation.inputs, np.ones((2, 1))
    assert plan.scopes[0].admits(inputs(Matern(nu=3), X))
    for case in (inputs(Matern(nu=4), X), inputs(Matern(nu=2), -X), inputs(Matern(nu=2), X[:1])):
        assert not plan.scopes[0].admits(case)
        with pytest.raises(Fault, match="outside the declared facts"):
            plan.subject(case)


def test_a_family_admits_only_its_own_kernels():
    plan = planned(gram, "matern32", "gram")
    inputs, X = plan.subject.operation.inputs, np.ones((2, 1))
    assert [plan.scopes[0].admits(inputs(Matern(nu=nu), X)) for nu in (1.5, 2)] == [True, False]


def test_code_that_raises_is_offered_the_range_that_worked():
    def limited(kernel, X, Z):
        if not 0.2 <= kernel.nu <= 30:
            raise ValueError("nu is out of range")
        return kernel(X, Z)

    report = kmref.check(limited, "matern", max_rows=8, dims=1, ranges={"lengthscale": (0.1, 9)})
    assert report.verdict == "wrong"
    assert 'ranges={"lengthscale": (0.1, 9), "nu": (0.2, 30)}' in str(report)
    assert verdict(limited, "matern", rounds=4, ranges={"nu": (0.2, 30)}) == "right"


def test_code_that_raises_on_negative_points_is_offered_positive():
    def limited(kernel, X):
        assert X.min() >= 0
        return kernel.diag(X)

    assert kmref.check(limited, "linear", operation="diag", max_rows=8).offer == "positive=True"


@pytest.mark.parametrize(("most", "expected"), [(17, "right"), (1, "undecided")])
def test_declined_cases_are_counted(most, expected):
    def narrow(kernel, X):
        if X.shape[1] > most:
            raise NotImplementedError
        return kernel.diag(X)

    report = kmref.check(narrow, "linear", operation="diag", max_rows=8)
    assert report.verdict == expected
    assert f"{report.declined} of {report.cases} cases" in str(report)
    assert f"d ≤ {most}" in str(report)
    assert report.to_json()["declined"] == report.declined > 0


def jittered(operation, amount):
    def nystrom(k, X, S):
        return k(X, S) @ np.linalg.solve(k(S) + amount * np.eye(len(S)), k(S, X))

    def gp(k, X, y, Z, noise):
        found = GP(k, X, y, Z, noise + amount)
        return found | {"variance": found["variance"] + amount}  # as GPJax and tinygp do

    return {
        "gram": lambda k, X, Z=None: k(X) + amount * np.eye(len(X)) if Z is None else k(X, Z),
        "diag": lambda k, X: k.diag(X) + amount,
        "ridge": lambda k, X, y, Z, v: operation_named("ridge").own(k, X, y, Z, v + amount),
        "gp": gp,
        "nystrom": nystrom,
    }[operation]


@pytest.mark.parametrize("operation", ["gram", "diag", "ridge", "gp", "nystrom"])
def test_a_jitter_is_judged_as_such(operation):
    code = jittered(operation, 1e-6)
    assert verdict(code, operation=operation, jitter=1e-6, every_law=True) == "right"
    for declared in (0, 2e-6):
        assert verdict(code, operation=operation, jitter=declared) == "wrong"


def rough(operation, share):
    rng = np.random.default_rng(0)

    def moved(value):
        return value + share * np.abs(value).max() * rng.choice([-1, 1], np.shape(value))

    def approximation(*arguments):
        found = operation_named(operation).own(*arguments)
        return {k: moved(v) for k, v in found.items()} if isinstance(found, dict) else moved(found)

    return approximation


@pytest.mark.parametrize("operation", ["gram", "ridge", "pca", "svm"])
def test_an_approximation_is_held_to_its_accuracy(operation):
    close, far = rough(operation, 0.9e-6), rough(operation, 1e-3 if operation == "svm" else 3e-6)
    assert verdict(close, operation=operation, accuracy=1e-6, every_law=True) == "right"
    assert verdict(far, operation=operation, accuracy=1e-6) == "wrong"


def test_the_scale_of_a_far_prediction_is_that_of_the_data():
    def tabulated(*arguments):
        return {"mean": GP(*arguments)["mean"] + 2e-6}

    far = RBF(1.0), np.zeros((1, 1)), np.array([4.0]), np.array([[20.0]]), 0.1
    assert not on_case(tabulated, "gp", *far, accuracy=1e-6).failure
    assert on_case(tabulated, "gp", *far, accuracy=1e-7).verdict == "wrong"


def test_an_output_that_must_come_back():
    def mean_only(*arguments):
        return {"mean": GP(*arguments)["mean"]}

    call = RBF(1.0), np.zeros((1, 1)), np.ones(1), np.ones((1, 1)), 0.1
    assert on_case(mean_only, "gp", *call, outputs="mean").verdict == "right"
    missing = on_case(mean_only, "gp", *call, outputs=["mean", "variance"])
    assert missing.verdict == "wrong"
    assert "no variance" in str(missing.failure.fault)


@pytest.mark.parametrize(
    ("kernel", "operation", "facts", "message"),
    [
        ("matern", "gram", {"ranges": {"nuu": (1, 2)}}, "did you mean nu"),
        ("rbf", "gp", {"ranges": {"ridge": (1, 2)}}, "unknown name 'ridge'"),
        ("rbf", "gram", {"ranges": {"gamma": (1, 2)}}, "give the range of lengthscale"),
        ("matern", "gram", {"ranges": {"nu": (2, 1)}}, r"must be \(least, most\)"),
        ("matern", "gram", {"ranges": {"nu": (np.nan, 1)}}, r"must be \(least, most\)"),
        ("matern", "gram", {"ranges": {"nu": 3}}, "must be a pair"),
        ("matern", "gram", {"ranges": ["nu"]}, "such as nu=0.2:20"),
        ("matern", "gram", {"ranges": ["nu=1:2", "nu=3:4"]}, "nu twice"),
        ("matern", "gram", {"ranges": 3}, "must be a pair"),
        ("matern12", "gram", {"ranges": {"nu": (1, 2)}}, "matern12 has nu = 0.5"),
        (RBF(5.0), "gram", {"ranges": {"lengthscale": (1, 2)}}, "has lengthscale = 5.0"),
        ("rbf", "gram", {"ranges": {"lengthscale": (None, 0)}}, "no lengthscale"),
        ("rbf", "svm", {"ranges": {"C": (-2, -1)}}, "no C"),
        ("rbf", "gp", {"outputs": ["varaince"]}, "did you mean variance"),
        ("rbf", "gram", {"accuracy": 1}, "below 1"),
        ("rbf", "gram", {"jitter": -1e-8}, "jitter"),
        ("rbf", "matvec", {"jitter": 1e-8}, "jitter does not apply"),
        (None, "center", {"positive": True}, "positive does not apply"),
    ],
)
def test_a_fact_that_cannot_hold_is_refused_by_name(kernel, operation, facts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        planned(None, kernel, operation, **facts)
