"""The truth behind `ridge`, `gp` and `gradient`, and what counts as a refusal."""

import mpmath
import numpy as np
import pytest

import kmref
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.judging import judge
from kmref.laws import Subject
from kmref.operations.gp import GP
from kmref.operations.gradient.reference import central_differences
from kmref.operations.ridge import RIDGE
from tests.zoo import gp


def certified_ridge(k, X, y, Z, ridge):
    fit = kmref.exact.fit_ridge(k, X, y, ridge=ridge)
    return {"coef": fit.coef, "prediction": fit.predict(Z)}


def certified_gp(k, X, y, Z, noise):
    fit = kmref.exact.fit_gp(k, X, y, noise_variance=noise)
    outputs = {name: getattr(fit, name)(Z) for name in ("mean", "variance", "covariance")}
    return outputs | {"log_marginal_likelihood": fit.log_marginal_likelihood}


@pytest.mark.parametrize(("operation", "fn"), [(RIDGE, certified_ridge), (GP, certified_gp)])
def test_the_reference_stays_within_its_own_share_of_the_allowance(operation, fn):
    law, subject = operation.truth, Subject.own(operation, fn)
    cases = law.cases(Scope(("rbf", "polynomial", "matern32"), max_rows=9))
    outcomes = [judge(law, subject, case) for case in cases]
    assert sum(outcome.verdict == "right" for outcome in outcomes) > 100
    assert max(outcome.ratio for outcome in outcomes) < 0.5


def test_central_differences_agree_with_mpmath():
    def k(scale, alpha, length):
        return scale * (1 + mpmath.mpf(1.25) ** 2 / (2 * alpha * length**2)) ** -alpha

    theta = 3.0, 1e8, 0.7
    G, radii = central_differences(
        theta[0] * kmref.RationalQuadratic(*theta[1:]), np.array([[0.25]]), np.array([[1.5]])
    )
    with mpmath.workdps(60):
        orders = np.eye(3, dtype=int).tolist()
        true = [float(t * mpmath.diff(k, theta, n)) for t, n in zip(theta, orders, strict=True)]
    np.testing.assert_allclose(G.ravel(), true, rtol=2**-52)
    assert radii.max() < 1e-30


@pytest.mark.parametrize(
    ("noise", "dtype", "verdict"),
    [
        (0.1, "float64", "wrong"),
        (1e-10, "float64", "unstable"),
        (1e-13, "float64", "undecided"),
        (1e-7, "float32", "undecided"),
    ],
)
def test_an_exception_is_a_refusal_only_on_a_singular_case(noise, dtype, verdict):
    def declines(*arguments):
        raise np.linalg.LinAlgError("not positive definite")

    X = np.zeros((2, 1))
    case = GP.inputs(kmref.RBF(), X, np.ones(2), X, noise)
    outcome = judge(GP.truth, Subject(GP, declines, precision=Precision(dtype)), case)
    assert (outcome.verdict, outcome.refused) == (verdict, verdict == "undecided")


def test_only_the_outputs_that_come_back_are_judged():
    def mean_only(*arguments):
        return {"mean": gp.cholesky(*arguments)["mean"]}

    report = kmref.check(mean_only, "linear", operation="gp", max_rows=20)
    assert report.verdict == "right"
    assert report.unchecked == ["variance", "covariance", "log_marginal_likelihood"]


def test_a_tolerance_that_hides_everything_is_undecided():
    report = kmref.check(gp.cholesky, "linear", operation="gp", tolerance=1.0, max_rows=8)
    assert report.verdict == "undecided"
    assert "mean" in report.unjudged


def test_a_kernel_without_parameters_has_no_gradient_to_judge():
    report = kmref.check(kmref.kernel_gradient, "linear", operation="gradient")
    assert (report.verdict, report.cases) == ("undecided", 0)
