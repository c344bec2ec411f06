"""Each family's derivatives, by its parameters and by its points, are those of its formula."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from kmref import (
    NNGP,
    NTK,
    ArcCosine,
    Kernel,
    Matern,
    PiecewisePolynomial,
    Polyharmonic,
    exact,
    input_gradient,
    input_hessian,
    kernel_gradient,
)
from kmref.strategies import families, kernels
from kmref.testing import assert_close, rounding_of
from properties import fewer, formulas

every_family = pytest.mark.parametrize("family", (*families(), "expression"))
seeds, STEP = st.integers(0, 999), 2.0**-30


def general_points(seed, rows):
    """They are in every domain, on no kink, and mostly within reach of a compact kernel."""
    return np.random.default_rng(seed).uniform(0.1, 0.6, (rows, 2)) * mp.mpf(1)


@every_family
@fewer(8)
@given(data=st.data(), seed=seeds)
def test_the_gradient_by_the_log_parameters_is_the_limit_of_differences(family, data, seed):
    k, (x, z) = data.draw(kernels(family, dims=2)), general_points(seed, 2)
    got = kernel_gradient(k, [x.astype(float)], [z.astype(float)])
    with mp.workprec(200):
        here = formulas.value(k, [*x], [*z])
        for slope, (name, value) in zip(got.flat, k.parameters.items(), strict=True):
            less = value * (1 - 2.0**-45)
            change = formulas.value(k.with_parameters({name: less}), [*x], [*z]) - here
            true = change / mp.log(mp.mpf(less) / value) if value else 0
            assert_close(slope, true, within=1e-9 * max(abs(here), abs(true), 1e-3))


@every_family
@fewer(12)
@given(data=st.data(), seed=seeds)
def test_the_derivatives_by_the_points_are_the_limits_of_differences(family, data, seed):
    """Along any directions u for x and v for z."""
    k, (x, z, u, v) = data.draw(kernels(family)), general_points(seed, 4)
    with mp.workprec(200):
        a, b, c, d = (
            formulas.value(k, [*(x + u * s)], [*(z + v * t)])
            for s in (STEP, -STEP)
            for t in (STEP, -STEP)
        )
        by_x, by_both = (a + b - c - d) / (4 * STEP), (a - b - c + d) / (4 * STEP**2)
    x, z, u, v = np.array([x, z, u, v], float)
    within = 1e-9 * (abs(a) + abs(by_x) + abs(by_both))
    assert_close(input_gradient(k, [x], [z])[0, 0] @ u, by_x, within=within)
    assert_close(u @ input_hessian(k, [x], [z])[0, 0] @ v, by_both, within=within)


@dataclass(frozen=True)
class Stretched(Kernel):
    """k(ax, az)"""

    kernel: Kernel
    a: float

    @staticmethod
    def formula(x, z, kernel, a):
        return kernel(a * x, a * z)


@every_family
@fewer(12)
@given(data=st.data(), seed=seeds)
def test_the_chain_rule_passes_through_each_family(family, data, seed):
    """The derivative of k(ax, az) by log a is x·∂k/∂x + z·∂k/∂z, at ax and az."""
    k, X = data.draw(kernels(family)), general_points(seed, 3).astype(float)
    stretched, G = Stretched(k, 0.5), input_gradient(k, X[:1] / 2, X[1:] / 2)[0]
    terms = np.hstack([G * X[0], input_gradient(k, X[1:] / 2, X[:1] / 2)[:, 0] * X[1:]]) / 2
    got = dict(zip(stretched.parameters, kernel_gradient(stretched, X[:1], X[1:]), strict=True))
    assert_close(got["a"][0], terms.sum(axis=1), within=1e-9 * abs(terms).sum(axis=1) + 1e-15)
    assert_close(stretched(X), k(X / 2), within=rounding_of(stretched, X) + rounding_of(k, X / 2))


SMOOTH = {
    "matern": Matern(3.3, 0.7) * Matern(2.5),
    "wendland": PiecewisePolynomial(2, 1.3),
    "arc cosine": ArcCosine(2),
    "spline": Polyharmonic(4),
    "erf": NTK(2, "erf"),
    "relu": NNGP(2, "relu"),
}


@pytest.mark.parametrize("name", SMOOTH)
@fewer(25)
@given(seed=seeds)
def test_a_derivative_where_the_points_meet_is_the_limit_of_those_nearby(name, seed):
    """There the formula has a root of 0, and the rules of differentiation give 0/0."""
    k, (x, u) = SMOOTH[name], general_points(seed, 2).astype(float)
    for derivative in input_gradient, input_hessian, exact.input_hessian:
        there, nearby = derivative(k, [x], [x, x + 1e-12 * u])[0]
        assert_close(there, nearby, within=1e-10 * max(abs(there).max(), 1))


ORDERS = [
    *map(ArcCosine, range(3)),
    *(PiecewisePolynomial(q, 5.0) for q in range(4)),
    *map(Polyharmonic, range(1, 6)),
    *(kind(2, name, 1.5, b) for kind, b in ((NNGP, 0.0), (NTK, 0.3)) for name in ("relu", "erf")),
]


@pytest.mark.parametrize("k", ORDERS, ids=repr)
@fewer(25)
@given(seed=seeds)
def test_each_order_of_a_family_holds_at_every_angle(k, seed):
    """From nearly parallel to nearly opposite, with the slope by a stretch of both."""
    angles = np.random.default_rng(seed).uniform(0.8, 1, 6) * [1e-3, 0.3, 1.2, 2, 3, 3.14]
    x, Z = np.array([[1.3, 0]]), 0.9 * np.column_stack([np.cos(angles), np.sin(angles)])
    with mp.workprec(200):
        up, here, down = (
            np.array(formulas.gram(k, x * (1 + h), Z * (1 + h)).tolist()) for h in (STEP, 0, -STEP)
        )
    assert_close(k(x, Z), here, within=rounding_of(k, x, Z))
    assert_close(k(x, Z), here, within=1e-13)
    stretched, slope = Stretched(k, 1.0), (up - down) / (2 * STEP)
    assert_close(kernel_gradient(stretched, x, Z)[-1], slope, within=1e-5 * abs(here).max())
    by_points = input_gradient(k, x, Z)[0] @ x[0] + np.vecdot(input_gradient(k, Z, x)[:, 0], Z)
    assert_close(by_points, slope[0], within=1e-5 * abs(here).max())
    assert_close(input_hessian(k, x, Z), exact.input_hessian(k, x, Z), within=1e-9)
