"""A certified fit gives the book's formulas, correctly rounded, at any conditioning."""

import math
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from kmref import RBF, Linear, Matern, exact
from kmref.strategies import families, regressions
from kmref.testing import assert_close
from properties import fewer, formulas

# The restatement of Matérn has 30 digits, which is too few to solve with.
KERNELS = families(lambda k: k.is_definite and not isinstance(k, Matern))


def without_ties(problem):
    """With a whole ridge, a value can lie halfway between two doubles, and may then be refused."""
    return problem._replace(ridge=problem.ridge * math.pi / 3)


problems = regressions(KERNELS, max_rows=3, dims=2, least_ridge=1e-30).map(without_ties)


@fewer(2)
@given(problems)
def test_certified_ridge_regression_is_correctly_rounded(problem):
    """a = (K + λI)⁻¹y, and the prediction is k(Z, X)a."""
    k, X, y, Z, ridge = problem
    fit = exact.fit_ridge(k, X, y, ridge=ridge)
    with mp.workprec(3000):
        a = mp.lu_solve(formulas.gram(k, X, X) + ridge * mp.eye(len(X)), y)
        formulas.assert_correctly_rounded(fit.coef, a)
        formulas.assert_correctly_rounded(fit.predict(Z), formulas.gram(k, Z, X) * a)


@fewer(2)
@given(problems)
def test_a_certified_gaussian_process_is_correctly_rounded(problem):
    k, X, y, Z, noise = problem
    fit = exact.fit_gp(k, X, y, noise_variance=noise)
    with mp.workprec(3000):
        A, cross = formulas.gram(k, X, X) + noise * mp.eye(len(X)), formulas.gram(k, X, Z)
        covariance = formulas.gram(k, Z, Z) - cross.T * A**-1 * cross
        likelihood = -(mp.fdot(y, mp.lu_solve(A, y)) + mp.log(mp.det(2 * mp.pi * A))) / 2
        formulas.assert_correctly_rounded(fit.covariance(Z).flat, covariance)
        formulas.assert_correctly_rounded([fit.log_marginal_likelihood], [likelihood])


# The product of two of these has 54 bits and is odd, so it lies halfway between two doubles.
odd = st.integers(2**26 - 2**24, 2**26 - 1).map(lambda k: 2 * k + 1)
COMBINATIONS = (
    lambda a, b: a + b,
    lambda a, b: 4 * (b + a),
    lambda a, b: a + a * b,
    lambda a, b: (a + b) * (b**0 + b),
    lambda a, b: (a + b**2) ** 1,
)


@fewer(3)
@given(odd, odd, st.sampled_from([1, -1]), st.sampled_from(COMBINATIONS))
def test_a_term_far_below_any_double_still_breaks_a_tie(x, z, sign, combined):
    """The Gaussian of two points 10⁶ apart is about exp(−10¹²), and it is positive."""
    true = combined(Fraction(sign * x * z), Fraction(1, 10**99))
    got = exact.gram(combined(Linear(), RBF()), [[x, 0]], [[sign * z, 1e6]])
    assert_close(got.item(), float(true), within=0)


@fewer(5)
@given(odd, odd)
def test_a_certified_fit_rounds_an_exact_tie_to_even(y, z):
    """From x = 1 with the ridge 2, the linear kernel predicts yz at 3z, by way of a = y/3."""
    ridge = exact.fit_ridge(Linear(), [1.0], [y], ridge=2)
    gp = exact.fit_gp(Linear(), [1.0], [y], noise_variance=2)
    assert_close([ridge.predict([3 * z]), gp.mean([3 * z])], float(y * z), within=0)
    assert_close(gp.variance([3 * z]), float(6 * z * z), within=0)
