"""Both tiers agree with a second statement of every formula."""

import math

import numpy as np
import pytest
from mpmath import mp, mpf

import kmref
from kmref.cases.families import BUILT_IN
from kmref.kernels import tiles
from kmref.kernels.bounds import matrix_bound
from properties import formulas


def assert_agrees(kernel, X, Z):
    rounded, fast, bound = kmref.exact.gram(kernel, X, Z), kernel(X, Z), matrix_bound(kernel, X, Z)
    with mp.workprec(300):
        true = formulas.gram(kernel, X, Z)
        for (i, j), got in np.ndenumerate(rounded):
            gap = math.ulp(got) if got else 5e-324
            assert abs(got - true[i, j]) <= mpf(gap) / 2 * (1 + mpf(1e-12)), (kernel, X, Z)
            assert abs(fast[i, j] - true[i, j]) <= bound[i, j], (kernel, X, Z)


@pytest.mark.parametrize("nu", [0.01, 0.3, 1, 1.2, 7.5, 19.9, 20, 63.2, 1000])
def test_matern_from_tiny_to_huge_distances(nu):
    distances = np.array(
        [0, 5e-324 if nu < 0.1 else 1e-30, 1e-13, 1e-7, 0.01, 0.4, 1, 3, 12, 1e4, 1e200]
    )
    assert_agrees(kmref.Matern(nu, 1.5), np.zeros((1, 1)), distances[:, None])


@pytest.mark.parametrize(
    ("kernel", "x", "z"),
    [
        (kmref.RationalQuadratic(0.01), [0], [1e170]),
        (kmref.Matern(2.5), [0], [1e170]),
        (kmref.Matern(0.02), [0, 1e-250], [2e-250, 0]),
        (kmref.RBF(1e300), [-1e300], [1e300]),
        (kmref.RBF(1e-170), [1e200], [1e200]),
        (kmref.Laplacian((1e-200, 1e200)), [0, 0], [1e-200, 1e200]),
        (kmref.Periodic(0.3, 1e-5), [1.7e9], [1.7e9 + 0.3]),
        (kmref.Periodic(1, 1e-9), [0.5 - 1e-10], [-0.5 + 1e-10]),
        (kmref.CosineSimilarity(), [1e-320, 3e-320], [1e300, -1e299]),
        (kmref.Linear().normalized(), [1e-160, 3e-160], [1, 2]),
        (kmref.ExpDot().normalized(), [30], [23]),
        (kmref.Linear(), [1e200, 1e200, 1], [1e200, -1e200, 3]),
        (kmref.Polynomial(11, 0.5, 0.25), [1, 2], [0.3, -2]),
    ],
    ids=lambda argument: str(argument)[:30],
)
def test_where_float64_runs_out_of_range(kernel, x, z):
    with mp.workprec(2000 if isinstance(kernel, kmref.Linear) else 200):
        true = float(formulas.gram(kernel, [x], [z])[0, 0])
    assert kmref.exact.gram(kernel, [x], [z])[0, 0] == true
    assert kernel([x, x], [z]) == pytest.approx(true, rel=4e-15, abs=0)


def test_gamma():
    assert kmref.RBF.from_gamma(2.0) == kmref.RBF(0.5)
    assert kmref.RBF(0.5).gamma == 2.0
    assert kmref.RBF.from_gamma([2.0, 0.125]).gamma.tolist() == [2.0, 0.125]


@pytest.mark.parametrize("family", BUILT_IN)
def test_every_formula_takes_no_points(family):
    """A method asks for none where no entry needs to be computed again."""
    kernel, none = BUILT_IN[family].example, np.empty((0, 2))
    assert tiles.pairs(kernel, none, none).shape == (0,)
