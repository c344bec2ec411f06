"""A certified fit gives the book's formulas, correctly rounded, at any conditioning."""

import math

from hypothesis import given, settings
from mpmath import mp

from kmref import Matern, exact
from kmref.strategies import families, regressions
from properties import formulas

# The restatement of Matérn has 30 digits, which is too few to solve with.
KERNELS = families(lambda k: k.is_definite and not isinstance(k, Matern))
fewer = settings(max_examples=settings().max_examples // 2)


def without_ties(problem):
    """With a whole ridge, a value can lie halfway between two doubles, and may then be refused."""
    return problem._replace(ridge=problem.ridge * math.pi / 3)


problems = regressions(KERNELS, max_rows=3, dims=2, least_ridge=1e-30).map(without_ties)


@fewer
@given(problems)
def test_certified_ridge_regression_is_correctly_rounded(problem):
    """a = (K + λI)⁻¹y, and the prediction is k(Z, X)a."""
    k, X, y, Z, ridge = problem
    fit = exact.fit_ridge(k, X, y, ridge=ridge)
    with mp.workprec(3000):
        a = mp.lu_solve(formulas.gram(k, X, X) + ridge * mp.eye(len(X)), y)
        formulas.assert_correctly_rounded(fit.coef, a)
        formulas.assert_correctly_rounded(fit.predict(Z), formulas.gram(k, Z, X) * a)


@fewer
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
