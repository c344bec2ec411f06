"""A formula means the same in every arithmetic, or is refused with what to write instead."""

import copy
import math
import pickle
from dataclasses import dataclass

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.spatial.distance import cdist

import kmref
from kmref import RBF, Kernel, Linear, Matern
from kmref.arithmetic import (
    FormulaError,
    bessel_correlation,
    columns,
    cos,
    dist,
    dot,
    exp,
    l1dist,
    power,
    sqdist,
    sqrt,
    sqsine,
    total,
)
from kmref.kernels.bounds import matrix_bound
from tests.own_kernels import kernel_of

X = np.random.default_rng(0).normal(size=(3, 3))  # square, so that no wrong axis fails by luck
X.flags.writeable = False


def assigns(x, z, a):
    x[..., 0] = 0
    return dot(x, z)


REFUSED = [
    (lambda x, z, a: a * (sqdist(x, z, a) == 0), "comparison.*noise_variance"),
    (lambda x, z, a: a * (dist(x, z, a) < 1), "comparison"),
    (lambda x, z, a: min(total(x), total(z)), r"\(a \+ b - abs\(a - b\)\) / 2"),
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
    (lambda x, z, a: cos(np.pi * total(x - z)), "fixed=True"),
    (lambda x, z, a: dot(x * np.array([1, 2, 3]), z), "make that a field"),
    (lambda x, z, a: power(dist(x, z, a), 1.5), r"sqrt\(t\) \*\* 3"),
    (lambda x, z, a: dist(x, z, 1) ** a, "pow1p"),
    (lambda x, z, a: 2 ** dot(x, z), "exponent"),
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


def in_place(x, z, a):
    x /= a
    z /= a
    s = t = sqdist(x, z, 1)
    s += 1
    return t / s


def gap(x, z):
    return mpmath.norm(x - z)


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


def test_a_formula_follows_a_global_that_changes():
    settings = {"degree": 2}
    kind = type(kernel_of(lambda x, z, a: dot(x, z) ** settings["degree"]))
    assert kind()([2]) == 16
    settings["degree"] = 3
    assert kind()([2]) == kmref.exact.gram(kind(), [2]) == 64


def test_a_parameter_read_from_self_has_its_derivative():
    @dataclass(frozen=True)
    class Method(Kernel):
        width: float = 2.0
        smooth: bool = True

        def formula(self, x, z, width, smooth):
            return exp(-sqdist(x, z, self.width) / 2) if self.smooth else exp(-dist(x, z, width))

    for mine, same in (Method(), RBF(2)), (Method(smooth=False), Matern(0.5, 2)):
        np.testing.assert_allclose(*(kmref.kernel_gradient(k, X) for k in (mine, same)), rtol=1e-14)


def test_a_number_derived_beforehand_is_refused():
    @dataclass(frozen=True)
    class Derived(Kernel):
        width: float = 2.0

        def __post_init__(self):
            object.__setattr__(self, "rate", self.width**-2)

        def formula(self, x, z, width):
            return exp(-self.rate * sqdist(x, z, 1))

    with pytest.raises(FormulaError, match=r"self\.rate.*inside the formula"):
        Derived()(X)


class Doubled(RBF):
    def __init__(self, half):
        super().__init__(2 * half)


@dataclass(frozen=True, eq=False)
class ByHand(Kernel):
    width: float

    def __init__(self, width):
        object.__setattr__(self, "width", width)

    @staticmethod
    def formula(x, z, width):
        return exp(-sqdist(x, z, width))


@pytest.mark.parametrize("kind", [Doubled, ByHand])
def test_an_init_that_only_sets_fields_is_a_value(kind):
    kernel = kind(2)
    assert pickle.loads(pickle.dumps(kernel)) == copy.copy(kernel) == kind(2.0) != kind(3)
    assert len({kernel, kind(2), kind(3)}) == 2
    assert kernel.with_parameters(kind(3).parameters) == kind(3)
    with pytest.raises(ValueError, match="must be positive"):
        kind(-1)


def test_parameters_outside_the_fields_are_refused():
    class Stored(Kernel):
        def __init__(self, width):
            self.width = width

    class Undecorated(Kernel):
        width: float = 1.0
        formula = staticmethod(ByHand.formula)

    class Shadowing(RBF):
        lengthscale = 5.0

    @dataclass(frozen=True)
    class NotStatic(Kernel):
        def formula(x, z):
            return dot(x, z)

    uses = lambda: Stored(2), lambda: Undecorated(2), lambda: Undecorated()(X), Shadowing
    for use in (*uses, lambda: NotStatic()(X)):
        with pytest.raises(FormulaError, match=r"@dataclass\(frozen=True\)"):
            use()


FRAME = pd.DataFrame({"age": [20.0, 35, 50, 61], "income": [1e4, 5e4, 3e4, 9e4]})
LENGTHS, Y = pd.Series({"income": 2e4, "age": 10.0}), np.array([1, -1, 1, -1])
ENTRY_POINTS = {
    "k(X)": lambda k, X: k(X),
    "k(X, Z)": lambda k, X: k(X.to_numpy(), X),
    "diag": lambda k, X: k.diag(X),
    "exact.gram": kmref.exact.gram,
    "exact.diag": kmref.exact.diag,
    "exact.fit_ridge": lambda k, X: kmref.exact.fit_ridge(k, X, Y, ridge=1),
    "exact.fit_gp": lambda k, X: kmref.exact.fit_gp(k, X, Y, noise_variance=1),
    "exact.pca_eigenvalues": lambda k, X: kmref.exact.pca_eigenvalues(k, X, 1),
    "kernel_gradient": kmref.kernel_gradient,
    "fit_ridge": lambda k, X: kmref.fit_ridge(k, X, Y, ridge=1),
    "predict": lambda k, X: kmref.fit_ridge(k, X.to_numpy(), Y, ridge=1).predict(X),
    "ridge_path": lambda k, X: kmref.ridge_path(k, X, Y, ridges=[1]),
    "fit_ridge_cg": lambda k, X: kmref.fit_ridge_cg(k, X, Y, ridge=1, rng=0),
    "variance": lambda k, X: kmref.fit_gp(k, X.to_numpy(), Y, noise_variance=1).variance(X),
    "tune_gp": lambda k, X: kmref.tune_gp(k, X, Y, noise_variance=1, fixed=list(k.parameters)),
    "sample_prior": lambda k, X: kmref.sample_prior(k, X, 1, rng=0),
    "fit_svm": lambda k, X: kmref.fit_svm(k, X, Y, C=1),
    "svm_dual_matrix": lambda k, X: kmref.svm_dual_matrix(k, X, Y),
    "fit_perceptron": lambda k, X: kmref.fit_perceptron(k, X, Y),
    "fit_pca": lambda k, X: kmref.fit_pca(k, X, components=1),
    "mmd": lambda k, X: kmref.mmd(k, X.to_numpy(), X),
    "hsic": lambda k, X: kmref.hsic(Linear(), k, Y, X),
    "matvec": lambda k, X: kmref.matvec(k, X, None, Y),
    "nystrom": lambda k, X: kmref.nystrom(k, X, rank=2, rng=0),
    "random_fourier": lambda k, X: kmref.random_fourier(k, dims=2, features=4, rng=0)(X),
    "audit": lambda k, X: kmref.audit(np.eye(4), k, X),
}


@pytest.mark.parametrize("use", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_named_lengthscales_must_match_the_columns(use):
    kernel = 2 * RBF(LENGTHS)
    use(kernel, FRAME[LENGTHS.index])
    with pytest.raises(ValueError, match=r"has the columns \('age', 'income'\)"):
        use(kernel, FRAME)


def test_names_stay_with_the_kernel():
    kernel = RBF(LENGTHS)
    changed = kernel.with_parameters({"lengthscale[0]": 3})
    for same in changed, pickle.loads(pickle.dumps(kernel)), RBF.from_gamma(LENGTHS):
        assert same.column_names == ("income", "age")
    unnamed = pd.DataFrame(FRAME.to_numpy())
    assert np.array_equal(kernel(unnamed), RBF(pd.Series([2e4, 10]))(FRAME))
    with pytest.raises(ValueError, match="names its columns both"):
        (kernel + RBF(LENGTHS[::-1]))(unnamed)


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
