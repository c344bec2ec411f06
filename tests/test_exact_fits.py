"""The certified fits where rounding is hardest: zeros, ties, singular systems, foreign formulas."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx

import kmref
from kmref import RBF, Constant, Linear, Polynomial, PrecisionError, exact
from kmref.arithmetic import exp, sqdist
from kmref.exact.singularity import SingularError
from tests.test_regression_values import assert_same, data, outputs, truth


@dataclass(frozen=True)
class OwnRBF(RBF):
    pass


@dataclass(frozen=True)
class Indefinite(RBF):
    @staticmethod
    def formula(x, z, lengthscale):
        return 2 - exp(-sqdist(x, z, lengthscale))


@pytest.mark.parametrize("ridge", [1e-3, 1e-12, 1e-15, 1e-30, 0.0])
def test_ill_conditioned_systems(ridge):
    X, y = data(19, 1)
    problem = RBF(), X[:16], y[:16], X[16:], ridge
    true, before = truth(*problem, bits=800), ctx.prec
    assert_same(outputs(exact, *problem), true)
    assert ctx.prec == before


@pytest.mark.parametrize("ridge", [1e30, 1e-3, 1e-12, 1e-14, 1e-25])
@pytest.mark.parametrize("dims", [1, 3])
def test_refinement_agrees_with_the_direct_solve(ridge, dims):
    """Only a kernel that is known to be PSD is refined, and only past a few points."""
    X, y = data(33, dims)
    problem = X[:30], y[:30], X[29:], ridge
    assert_same(outputs(exact, OwnRBF(), *problem), outputs(exact, RBF(), *problem))


def test_an_indefinite_formula_is_solved_but_is_no_process():
    X, y = np.array([0.0, 30.0, 60.0]), [1.0, 2.0, 4.0]
    # K = 2 − I, to 390 digits, so K + I/2 has the inverse −2I + 8/11.
    true = [float(Fraction(56, 11) - 2 * int(value)) for value in y]
    assert exact.fit_ridge(Indefinite(), X, y, ridge=0.5).coef.tolist() == true
    with pytest.raises(ValueError, match="not positive semidefinite"):  # though det A > 0
        exact.fit_gp(Indefinite(), X, y, noise_variance=0.5)


@pytest.mark.parametrize("ridge", [0.1, 0.0])
def test_true_zeros(ridge):
    x = np.arange(-13.0, 14)
    fit = exact.fit_ridge(RBF(), x, np.column_stack([x, 0 * x]), ridge=ridge)
    assert fit.coef[13].tolist() == fit.predict([0])[0].tolist() == [0, 0]
    assert not np.signbit(fit.coef[13]).any()
    assert fit.rkhs_norm[1] == fit.objective[1] == 0
    assert exact.fit_ridge(RBF(), [1, 1], [1, -1], ridge=0.3).rkhs_norm == 0


def test_coefficients_that_fall_through_the_subnormals():
    X, y = 10.0 * np.arange(26), np.eye(26)[0]
    fit = exact.fit_ridge(RBF(1.014), X, y, ridge=0.1)
    assert 0 < abs(fit.coef[15]) < 1e-308
    assert_same({"coef": fit.coef}, truth(RBF(1.014), X, y, [0], 0.1, 1300))


@pytest.mark.parametrize("steps", [1, 3])
def test_ties_go_to_even(steps):
    y = 1 + steps * 2.0**-52  # 3y is halfway between two doubles, and y/3 is no binary fraction
    assert exact.fit_ridge(Linear(), [1], [y], ridge=2).predict([9]) == 3 * y
    assert exact.fit_gp(Linear(), [1], [y], noise_variance=2).mean([9]) == 3 * y
    assert exact.fit_ridge(Linear(), [3], [4 * y], ridge=3).predict([3]) == 3 * y


def test_a_tie_that_nothing_decides_is_refused():
    fit = exact.fit_ridge(3 * RBF(), [0, 1000], [1 + 2.0**-52, 1], ridge=1)
    with pytest.raises(PrecisionError, match="middle of two doubles"):
        fit.predict([0])


@pytest.mark.parametrize(
    ("kernel", "X", "reason"),
    [
        (RBF(), [0.0, 1.0, -0.0], "rows 0 and 2 of X are equal"),
        (OwnRBF(), [0.5, 1.0, 1.0], "rows 1 and 2 of X are equal"),
        (0.3 * kmref.Periodic(0.25), [0.1, 3, 1e6], "cannot tell row 1 of X from row 2"),
        (kmref.CosineSimilarity(), data(3)[0], "rank at most 2"),
        (Polynomial(2).normalized(), data(7)[0], "rank at most 6"),
        (Polynomial(2, coef0=0) * Constant(2) + 0 * RBF(), data(4)[0], "rank at most 3"),
        (Linear() ** 3 + Linear(), data(7)[0], "rank at most 6"),
        (Linear(), [[1, 0, 1], [0, 1, 1], [1, 1, 2]], "determinant is exactly 0"),
    ],
)
def test_true_singularity_is_named(kernel, X, reason):
    with pytest.raises(SingularError, match=f"truly singular: .*{reason}"):
        exact.fit_ridge(kernel, X, np.ones(len(X)), ridge=0)
    with pytest.raises(SingularError, match="noise_variance"):
        exact.fit_gp(kernel, X, np.ones(len(X)), noise_variance=0)
    assert exact.fit_ridge(kernel, X, np.ones(len(X)), ridge=1e-30).coef.any()


def test_a_full_rank_is_not_called_singular():
    X, y = data(6)
    assert (exact.fit_ridge(Polynomial(2), X, y, ridge=0).predict(X) == y).all()
    assert exact.fit_gp(RBF(), [0, 0], [1, 2], noise_variance=[0, 1]).mean([0]) == 1


def test_singularity_without_a_proof_is_not_claimed():
    X = [[1, 1, 0], [1, 2, 0], [1, 3, 0]]
    with pytest.raises(PrecisionError, match="singular, or too nearly so to tell"):
        exact.fit_ridge(kmref.CosineSimilarity(), X, [1, 2, 3], ridge=0)


def test_kernel_values_beyond_float64():
    fit = exact.fit_ridge(Linear(), [1e200], [1e200], ridge=1)
    assert fit.predict([3.0]) == 3
    with pytest.raises(PrecisionError, match="overflows"):
        exact.fit_ridge(RBF(), [0, 0], [1e300, 0], ridge=1e-30)
