"""A formula means the same in every arithmetic, or is refused with what to write instead."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist

import kmref
from kmref import RBF, Kernel, Linear
from kmref.arithmetic import (
    FormulaError,
    arccos,
    bessel_correlation,
    columns,
    cos,
    cosine,
    dist,
    dot,
    exp,
    l1dist,
    log,
    maximum,
    minimum,
    pi,
    power,
    product,
    sin,
    sqdist,
    sqrt,
    sqsine,
    tanh,
    total,
    where,
)
from kmref.kernels.bounds import matrix_bound
from tests.own_kernels import kernel_of

X = np.random.default_rng(0).normal(size=(3, 3))  # square, so that no wrong axis fails by luck
X.flags.writeable = False


def assigns(x, z, a):
    x[..., 0] = 0
    return dot(x, z)


REFUSED = [
    (lambda x, z, a: a * (sqdist(x, z, a) == 0), r"comparison as a number.*where\(r < 1, 1, 0\)"),
    (lambda x, z, a: a * (dist(x, z, a) < 1), "comparison"),
    (lambda x, z, a: min(total(x), total(z)), r"minimum\(a, b\)"),
    (lambda x, z, a: dist(x, z, a) < 1, "comparison as a number"),
    (lambda x, z, a: (dist(x, z, a) < 1) * a, "indicator"),
    (lambda x, z, a: where(0 < dist(x, z, a) < 1, 1, 0), "branch"),
    (lambda x, z, a: where(dist(x, z, a), 1, 0), "takes a comparison first"),
    (lambda x, z, a: np.prod(x * z), r"product\(v\)"),
    (lambda x, z, a: dot(x, z) if a else 1, "branch"),
    (lambda x, z, a: exp(-np.linalg.norm(x - z) / a), r"np.linalg.norm.*dist\(x, z, lengthscale\)"),
    (lambda x, z, a: np.exp(-sqdist(x, z, a)), r"np.exp.*write exp\(t\)"),
    (lambda x, z, a: np.sum((x - z) ** 2), r"total\(v\)"),
    (lambda x, z, a: np.add.reduce(x * z), r"total\(v\)"),
    (lambda x, z, a: ((x - z) ** 2).sum(axis=-1), r"total\(v\)"),
    (lambda x, z, a: sum(x * z), r"total\(v\)"),
    (lambda x, z, a: dot(x, z) / dot(x, z).max(), "larger of two"),
    (lambda x, z, a: np.where(a, dot(x, z), 0), "minimum"),
    (lambda x, z, a: np.maximum(1 - dist(x, z, a), 0), "larger of two"),
    (lambda x, z, a: total(sqdist(x, z, a)), "across points"),
    (lambda x, z, a: x @ z, r"dot\(x, z\)"),
    (lambda x, z, a: dot(x, z) / len(x), r"columns\(x\)"),
    (lambda x, z, a: dot(x, z) / x.shape[-1], r"columns\(x\)"),
    (lambda x, z, a: x[0] * z[0], r"x\[..., 0\]"),
    (lambda x, z, a: x[:, 0] * z[:, 0], r"x\[..., 0\]"),
    (lambda x, z, a: dot(x, z)[..., 0], r"x\[..., 0\]"),
    (assigns, "assignment"),
    (lambda x, z, a: math.exp(-a) * dot(x, z), "math"),
    (lambda x, z, a: special.erf(dot(x, z)), "erf.*sqdist"),
    (lambda x, z, a: cdist(x, z), "function of arrays"),
    (lambda x, z, a: RBF()(x, z), "function of arrays"),
    (lambda x, z, a: 0.1 * dot(x, z), "1 . t / 10"),
    (lambda x, z, a: np.sqrt(3) * dot(x, z), r"sqrt\(3\)"),
    (lambda x, z, a: sqrt(0.5) * dot(x, z), r"rounded: write sqrt\(Fraction\(1, 2\)\)"),
    (lambda x, z, a: cos(np.pi * total(x - z)), "the pi of kmref.arithmetic"),
    (lambda x, z, a: np.e * dot(x, z), "fixed=True"),
    (lambda x, z, a: dot(x * np.array([1, 2, 3]), z), "make that a field"),
    (lambda x, z, a: dist(x, z, a) ** (1 / 3), r"Fraction\(1, 3\)"),
    (lambda x, z, a: dot(x, z) % 2, "sqsine"),
    (lambda x, z, a: sqdist(x, z), r"sqdist\(x, z, lengthscale\)"),
    (lambda x, z, a: sqdist(x, z, lengthscale=a), "no keyword"),
    (lambda x, z, a: sqdist(x, z, 1 + dot(x, x)), "cannot depend on the points"),
    (lambda x, z, a: sqdist(total(x), total(z), a), "takes points"),
    (lambda x, z, a: bessel_correlation(a, dot(x, z)), "cannot depend on the points"),
    (lambda x, z, a: exp(-((x - z) ** 2)), "a number for each column"),
    (lambda x, z, a: None, "returns nothing"),
]


@pytest.mark.parametrize(("body", "advice"), REFUSED, ids=[advice for _, advice in REFUSED])
def test_refused_when_first_used(body, advice):
    for use in Kernel.__call__, Kernel.diag, kmref.exact.gram, kmref.kernel_gradient:
        with pytest.raises(FormulaError, match=f"Mine.formula: .*{advice}"):
            use(kernel_of(body), X)


def test_a_rounded_base_is_told_a_spelling_that_works():
    with pytest.raises(FormulaError, match=r"write exp\(t \* log\(Fraction\(1, 3\)\)\)"):
        kernel_of(lambda x, z, a: (1 / 3) ** sqdist(x, z, 1))(X)
    advised = kernel_of(lambda x, z, a: exp(sqdist(x, z, 1) * log(Fraction(1, 3))))
    assert kmref.exact.gram(advised, [0.0], [2.0]) == 1 / 81


def test_a_fraction_as_a_base_is_exact_or_is_told_that_spelling():
    """Whether `Fraction` rounds itself before it asks the exponent depends on Python's version."""
    kernel = kernel_of(lambda x, z, a: Fraction(1, 3) ** sqdist(x, z, 1))
    try:
        assert kmref.exact.gram(kernel, [0.0], [20.0]) == 1 / 3**400
    except FormulaError as error:
        assert "write exp(t * log(Fraction(1, 3)))" in str(error)


def test_a_class_without_a_formula_is_told_what_to_write():
    with pytest.raises(FormulaError, match=r"missing: write a @staticmethod formula\(x, z\)"):
        Kernel()(X)


def in_place(x, z, a):
    x /= a
    z /= a
    s = t = sqdist(x, z, 1)
    s += 1
    return t / s


def gap(x, z):
    return mpmath.norm(x - z)


def cosine_of(x, z):
    return 1 if x == z else mpmath.fdot(x, z) / mpmath.norm(x) / mpmath.norm(z)


# Each formula, and its meaning for mpmath vectors.
ACCEPTED = {
    "in place": (in_place, lambda x, z, a: 1 - 1 / (1 + (gap(x, z) / a) ** 2)),
    "exact floats": (
        lambda x, z, a: np.float64(2) * exp(-0.5 * sqdist(x, z, a) ** 1.0) * np.int64(3) * 2**-30,
        lambda x, z, a: 6 / 2**30 * mpmath.exp(-((gap(x, z) / a) ** 2) / 2),
    ),
    "integer arguments": (
        lambda x, z, a: exp(-sqrt(3) * dist(x, z, 2) / a) * exp(1) + l1dist(x, z, 1) * 0,
        lambda x, z, a: mpmath.exp(1 - mpmath.sqrt(3) * gap(x, z) / 2 / a),
    ),
    "a long integer": (
        lambda x, z, a: (a * (10**17 + 1) - a * 10**17) * dot(x, z),
        lambda x, z, a: a * mpmath.fdot(x, z),
    ),
    "powers of 0 and less": (
        lambda x, z, a: total(x**0) * (a + sqdist(x, z, 1)) ** -2 / columns(x),
        lambda x, z, a: (a + gap(x, z) ** 2) ** -2,
    ),
    "a number beside a vector": (
        lambda x, z, a: dot(x / (a + dot(x, x)), z / (a + dot(z, z))[..., None]),
        lambda x, z, a: mpmath.fdot(x, z) / (a + mpmath.fdot(x, x)) / (a + mpmath.fdot(z, z)),
    ),
    "coordinates": (
        lambda x, z, a: (a * x)[..., -1] * z[..., -1] * exp(-sqdist(x[..., :2], z[..., :2], a)),
        lambda x, z, a: a * x[2] * z[2] * mpmath.exp(-((gap(x[:2], z[:2]) / a) ** 2)),
    ),
    "moved points in a sine": (
        lambda x, z, a: exp(-sqsine(x * a, z * a, 1, 5)),
        lambda x, z, a: mpmath.exp(-sum(mpmath.sinpi(a * t / 5) ** 2 for t in x - z)),
    ),
    "a free order": (
        lambda x, z, a: bessel_correlation(1 + dist(x, z, 1), a),
        lambda x, z, a: (
            2 * ((s := 1 + gap(x, z)) / 2) ** a * mpmath.besselk(a, s) / mpmath.gamma(a)
        ),
    ),
    "pi and fractions": (
        lambda x, z, a: Fraction(2, 3) * cos(pi * total(x - z) / a) * sqrt(Fraction(1, 10)),
        lambda x, z, a: 2 * mpmath.cospi(sum(x - z) / a) / 3 / mpmath.sqrt(10),
    ),
    "real powers": (
        lambda x, z, a: exp(-(dist(x, z, 1) ** a)) + 2 ** -(dist(x, z, a) ** Fraction(1, 3)),
        lambda x, z, a: mpmath.exp(-(gap(x, z) ** a)) + 2 ** -mpmath.cbrt(gap(x, z) / a),
    ),
    "halves and quarters": (
        lambda x, z, a: power(1 + dist(x, z, a), -1.5) + total(abs(x - z) ** 0.25),
        lambda x, z, a: (1 + gap(x, z) / a) ** -1.5 + sum(abs(t) ** 0.25 for t in x - z),
    ),
    "log and tanh": (
        lambda x, z, a: log(a + sqdist(x, z, 1)) * tanh(dot(x, z) / a),
        lambda x, z, a: mpmath.log(a + gap(x, z) ** 2) * mpmath.tanh(mpmath.fdot(x, z) / a),
    ),
    "arccos": (
        lambda x, z, a: arccos(cosine(x, z) / a) + arccos(cosine(x, z)),
        lambda x, z, a: mpmath.acos(cosine_of(x, z) / a) + mpmath.acos(cosine_of(x, z)),
    ),
    "minimum and maximum": (
        lambda x, z, a: maximum(1 - dist(x, z, a), 0) + total(minimum(a * x, a * z)),
        lambda x, z, a: max(1 - gap(x, z) / a, 0) + a * sum(map(min, x, z)),
    ),
    "a guard": (
        lambda x, z, a: where((r := dist(x, z, a)) == 0, 1, sin(r) / r),
        lambda x, z, a: mpmath.sinc(gap(x, z) / a),
    ),
    "joined conditions": (
        lambda x, z, a: where(((r := dist(x, z, 1)) > 1) & ~(r >= 2) | (r <= 0), a, a**2),
        lambda x, z, a: a if 1 < gap(x, z) < 2 or x == z else a**2,
    ),
    "a product": (
        lambda x, z, a: product(where(x != z, x * z + a, 3)),
        lambda x, z, a: mpmath.fprod(s * t + a if s != t else 3 for s, t in zip(x, z, strict=True)),
    ),
    "a constant": (lambda x, z, a: 2, lambda x, z, a: mpmath.mpf(2)),
}


@pytest.mark.parametrize(("body", "meaning"), ACCEPTED.values(), ids=ACCEPTED)
@mpmath.workdps(30)
def test_one_meaning_in_every_arithmetic(body, meaning):
    def over_pairs(f):
        rows = [mpmath.matrix(row.tolist()) for row in X]
        return np.array([[float(f(x, z)) for z in rows] for x in rows])

    kernel, a = kernel_of(body), mpmath.mpf(1.5)
    true = over_pairs(lambda x, z: meaning(x, z, a))
    slope = over_pairs(lambda x, z: a * mpmath.diff(lambda b: meaning(x, z, b), a))
    np.testing.assert_allclose(kmref.exact.gram(kernel, X), true, rtol=0, atol=1e-28)
    np.testing.assert_allclose(kernel(X), true, rtol=1e-13)
    np.testing.assert_allclose(kernel.diag(X), true.diagonal(), rtol=1e-13)
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, X)[0], slope, rtol=1e-12, atol=1e-20)
    assert (np.abs(kernel(X) - true) <= matrix_bound(kernel, X, X)).all()


@pytest.mark.parametrize("order", [1.0, 2.0, 30.0])
def test_the_slope_by_a_whole_order(order):
    body, meaning = ACCEPTED["a free order"]
    x, z = mpmath.matrix([0]), mpmath.matrix([1])
    true = (meaning(x, z, order * 1.00001) - meaning(x, z, order * 0.99999)) / 2e-5
    assert kmref.kernel_gradient(kernel_of(body, order), [0], [1]) == pytest.approx(float(true))


def test_a_per_column_parameter_is_a_point():
    kernel = kernel_of(lambda x, z, a: dot(x, a) * dot(a, z), (1.0, 2.0, 3.0))
    heights = X @ kernel.a
    np.testing.assert_allclose(kernel(X), np.outer(heights, heights), rtol=1e-14)
    by_first = np.outer(X[:, 0], heights)
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, X)[0], by_first + by_first.T)


def test_primitives_take_integers_outside_a_formula():
    assert sqdist(np.zeros((1, 1, 2)), np.full((1, 1, 2), 4.0), 2) == 8


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        (lambda x, z, a: exp(-total(x - z) / a), r"not symmetric.*abs\(x - z\)"),
        (lambda x, z, a: exp(-sqdist(x, z[..., :1], a)), "not symmetric"),
        (lambda x, z, a: exp(-l1dist(x[..., :2], z, a)), "same columns"),
    ],
)
def test_a_formula_that_treats_x_and_z_differently_is_refused(formula, advice):
    for use in (
        lambda k: k(X),
        lambda k: kmref.exact.gram(k + Linear(), X),
        lambda k: kmref.fit_ridge(k, X, X[0], ridge=1),
    ):
        with pytest.raises(FormulaError, match=advice):
            use(kernel_of(formula))
