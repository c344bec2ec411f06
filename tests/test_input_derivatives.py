"""Derivatives by the points: every rule, x = z and its neighbourhood, kinks and refusals."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, ArcCosine, Linear, Matern, PiecewisePolynomial, Polyharmonic, exact
from kmref import arithmetic as f
from kmref.cases.dice import Dice
from kmref.cases.families import BUILT_IN, Draw
from kmref.checking.vectors import draw_vectors
from kmref.kernels import quotients
from kmref.kernels.derivatives import Derivative
from kmref.methods.input_derivatives import derivative

TIERS = [(kmref.input_gradient, kmref.input_hessian), (exact.input_gradient, exact.input_hessian)]
x, z = np.array([0.31, 0.52, 0.17]), np.array([0.44, 0.23, 0.36])


def own(function):
    @dataclass(frozen=True)
    class Own(kmref.Kernel):
        formula = staticmethod(function)

    return Own()


def matern52(x, z):
    r = f.dist(x, z, 1)
    return (1 + f.sqrt(5) * r + 5 * r**2 / 3) * f.exp(-f.sqrt(5) * r)


def gibbs(x, z):
    a, b = 1 + x**2, 1 + z**2
    return f.sqrt(f.product(2 * a * b / (a**2 + b**2))) * f.exp(
        -f.total((x - z) ** 2 / (a**2 + b**2))
    )


def sphere(x, z):
    return f.exp(-(f.arccos(f.dot(x / f.sqrt(f.dot(x, x)), z / f.sqrt(f.dot(z, z)))) ** 2))


FORMULAS = [
    matern52,
    gibbs,
    sphere,
    lambda x, z: f.exp(-f.sqdist(f.sin(x), f.sin(z), 2) - f.l1dist(x[..., 1:], z[..., 1:], 3)),
    lambda x, z: f.tanh(x[..., 0] * z[..., -1] + x[..., -1] * z[..., 0]) * f.cos(f.total(x - z)),
    lambda x, z: f.log(2 + f.dot(x, z)) ** f.log1p(f.sqdist(x, z, 1)) / f.columns(x),
    lambda x, z: f.pow1p(f.dot(x[..., :1] * x, z[..., :1] * z), f.dot(x, z)) + f.cosine(x, z),
    lambda x, z: (
        f.product(f.maximum(1 - 4 * abs(x - z), Fraction(1, 9))) * f.total(x + z + f.dot(x, z))
    ),
    lambda x, z: f.where(f.dot(x, z) > 0, f.sin(f.pi * f.dist(x, z, 1)), 1 / (x - x)[..., 0]),
]
KERNELS = [
    *(
        family(Draw(Dice.seeded(1), columns=3))
        for family in BUILT_IN.values()
        if not family.example.arguments.get("depth")
    ),
    *(Matern(nu) for nu in (0.3, 1.0, 1.3, 2.0, 2.7, 40.0)),
    *(kind(q) for kind in (ArcCosine, PiecewisePolynomial) for q in range(3)),
    *(kind(2, name, 1.5, 0.2) for kind in (kmref.NNGP, kmref.NTK) for name in ("relu", "erf")),
    (Matern(1.5, [1, 2]).on([2, 0]) * Linear() + RBF().on(1).named("a") ** 2).normalized(),
    *map(own, FORMULAS),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_rule_agrees_with_difference_quotients(kernel):
    for order in (1, 2):
        D = Derivative(kernel, 3, order)
        found = np.zeros((1, 1, *D.shape))
        with np.errstate(all="ignore"):
            assert D.in_float64(x[None, None], z[None, None], found)
        true = quotients.limit(kernel, x, z, order, lambda ball: ball.nearest(1))
        for values in (found, derivative(kernel, [x], [z], order, exact=True)):
            np.testing.assert_allclose(
                values[0, 0], true, rtol=0, atol=1e-12 * abs(true).max() + 1e-20
            )


@pytest.mark.parametrize(
    ("kernel", "curvature"),
    [
        (Matern(2.5), Fraction(5, 3)),
        (Matern(2.5, 1e-120), 5 / (3 * Fraction(1e-120) ** 2)),
        (Matern(1.5, 0.5), 12),
        (Matern(1 + 2**-30), 2**30 + 1),
        (Matern(2.0), 2),
        (Matern(257.0), Fraction(257, 256)),
        (kmref.PoweredExponential(2.0), 2),
        (kmref.Periodic(1.0, 2.0), Fraction("9.8696044010893586188")),
        (PiecewisePolynomial(1), 20),
        (PiecewisePolynomial(2), Fraction(56, 3)),
        (PiecewisePolynomial(3), 22),
        (2 * Matern(1.5) * Matern(2.5) + Linear(), Fraction(31, 3)),
        (own(matern52), Fraction(5, 3)),
        (Polyharmonic(3), 0),
        (Polyharmonic(4), 0),
        (ArcCosine(1), 1),
    ],
    ids=repr,
)
def test_the_hessian_at_equal_points(kernel, curvature, monkeypatch):
    if not (kernel.is_watched or kernel.uses(f.log) or isinstance(kernel, ArcCosine)):
        monkeypatch.delattr(quotients, "limit")  # the rules prove it
    expected = float(curvature) * np.eye(3)
    assert np.array_equal(exact.input_hessian(kernel, [x])[0, 0], expected)
    np.testing.assert_allclose(kmref.input_hessian(kernel, [x])[0, 0], expected, rtol=1e-14)


@pytest.mark.parametrize(
    "kernel",
    [
        *(Matern(nu) for nu in (1.5, 2.5, 1.2, 3.5)),
        *map(PiecewisePolynomial, (1, 2, 3)),
        kmref.Periodic(1.0),
        Matern(2.5) * RBF() + Matern(1.5),
        own(matern52),
    ],
    ids=repr,
)
def test_digits_are_kept_however_near_the_points(kernel):
    Z = np.outer(10.0 ** -np.array([1, 2, 3, 5, 8, 12, 17, 40, 160, 300]), [1, -2])
    for fast, true in zip(*TIERS, strict=True):
        expected = true(kernel, [[0, 0]], Z).reshape(len(Z), -1)
        errors = np.abs(fast(kernel, [[0, 0]], Z).reshape(len(Z), -1) - expected)
        assert np.all(errors <= 2e-13 * np.abs(expected).max(axis=1, keepdims=True))


@pytest.mark.parametrize(("gradient", "hessian"), TIERS)
@pytest.mark.parametrize(
    ("kernel", "other", "has_gradient"),
    [
        (Matern(0.5), [0.5, 1], False),
        (Matern(0.4), [0.5, 1], False),
        (Matern(0.5).on(0) * RBF(), [0.5, 3], False),
        (kmref.Laplacian(), [0.5, 3], False),
        (kmref.Brownian(), [0.5, 3], False),
        (kmref.Delta(), [0.5, 1], False),
        (kmref.Spherical(), [0.5, 1], False),
        (PiecewisePolynomial(0), [0.5, 1], False),
        (ArcCosine(0), [0.5, 1], False),
        (Matern(0.501), [0.5, 1], True),
        (Matern(1.0), [0.5, 1], True),
        (kmref.PoweredExponential(1.5), [0.5, 1], True),
        (Polyharmonic(2), [0.5, 1], True),
        (kmref.Spherical(), [0.5, 2], True),
    ],
    ids=repr,
)
def test_what_does_not_exist_is_refused_by_name(gradient, hessian, kernel, other, has_gradient):
    X, Z = [[0.7, 0.1], [0.5, 1]], [other]
    with pytest.raises(ValueError, match=r"has no Hessian at x = .*row 1 of X and row 0 of Z"):
        hessian(kernel, X, Z)
    if has_gradient:
        assert not gradient(kernel, X, Z)[1].any()
    else:
        with pytest.raises(ValueError, match="has no gradient at x ="):
            gradient(kernel, X, Z)


@pytest.mark.parametrize(("gradient", "hessian"), TIERS)
def test_shapes_columns_and_edges(gradient, hessian):
    assert hessian(Linear(), [1.0], [2.0]).tolist() == [[[[1.0]]]]
    assert gradient(RBF(), np.empty((0, 2)), np.ones((3, 2))).shape == (0, 3, 2)
    assert hessian(RBF(), np.ones((3, 2)), np.empty((0, 2))).shape == (3, 0, 2, 2)
    assert not hessian(PiecewisePolynomial(1), [0.0], [1.0, 2.0]).any()
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 2.0]})
    assert hessian(Matern(1.5).on("a"), frame[:1], frame.assign(a=1.0))[0, 1].tolist() == [
        [3, 0],
        [0, 0],
    ]
    with pytest.raises(ValueError, match="points are whole numbers"):
        gradient(kmref.Precomputed([[1.0]]).on(0) * RBF(), [0])
    with pytest.raises(kmref.PrecisionError, match="overflows"):
        hessian(RBF(1e-170), [0.0])
    with pytest.raises(kmref.TooLargeError):
        hessian(RBF(), np.zeros((3000, 1000)))


def test_tiles_fit_together():
    X = np.random.default_rng(0).normal(size=(300, 2))
    kernel, some = Matern(2.5) * Linear(), [0, 108, 109, 299]
    for fast, true in zip(*TIERS, strict=True):
        np.testing.assert_allclose(
            fast(kernel, X)[some][:, some], true(kernel, X[some]), atol=1e-14
        )
    long = np.linspace(0, 3, 70_000)
    np.testing.assert_allclose(
        kmref.input_gradient(RBF(), [0.0], long)[0, :, 0], long * RBF()([0.0], long)[0]
    )


def test_vectors_hold_the_hessian_at_equal_points_and_judge_it():
    options = {"operation": "input_derivatives", "dtypes": "float32", "rounds": 1}
    vectors = draw_vectors("matern52", **options, max_numbers=300)
    vector = next(each for each in vectors if each.case.regime == "duplicates")
    equal = (vector.case["X"][:, None] == vector.case["Z"]).all(axis=-1)
    H = kmref.input_hessian(*vector.case.arguments.values())
    assert equal.any() and vector.verdict({"hessian": H}, "float32") == "right"
    H[equal] = 0
    assert vector.verdict({"hessian": H}, "float32") == "wrong"
