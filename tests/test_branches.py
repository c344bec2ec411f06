"""At a kink or a branch, each arithmetic gives the true value or says that it cannot."""

import tracemalloc

import numpy as np
import pytest
from flint import arb
from scipy.spatial.distance import cdist

import kmref
from kmref.arithmetic import (
    Ball,
    arccos,
    cosine,
    dist,
    dot,
    exp,
    l1dist,
    log,
    maximum,
    minimum,
    pi,
    product,
    sin,
    sqdist,
    total,
    where,
)
from kmref.arithmetic.ball import working_precision
from kmref.kernels.units import by_length
from tests.own_kernels import kernel_of

BOTH = pytest.mark.parametrize("gram", [kmref.Kernel.__call__, kmref.exact.gram])


@BOTH
@pytest.mark.parametrize(
    ("body", "x", "z", "true"),
    [
        # 1 − 1e-20 rounds to 1, and the square of 1e-200 to 0.
        (lambda x, z, a: where(l1dist(x, z, 1) < 1, 1, 0), [1e-20], [1], 1),
        (lambda x, z, a: where(l1dist(x, z, 1) <= 1, 1, 0), [-1e-20], [1], 0),
        (lambda x, z, a: where(l1dist(x, z, 1) <= 1, 1, 0), [0], [1], 1),
        (lambda x, z, a: where(sqdist(x, z, 1) == 0, 1, 0), [0], [1e-200], 0),
        (lambda x, z, a: where(exp(-sqdist(x, z, 1)) > 0, 1, 0), [0], [100], 1),
        (lambda x, z, a: where(dot(x, z) > 0, 1, 0), [1e17, 1, 1e17], [1, 1, -1], 1),
        (lambda x, z, a: maximum(1 - l1dist(x, z, 1), 0), [1e-15], [1], 1e-15),
        # The distance is exactly 1, which no ball can show.
        (lambda x, z, a: maximum(1 - dist(x, z, 5), 0) ** a, [0, 0], [3, 4], 0),
        (lambda x, z, a: where((r := dist(x, z, 5)) < 1, 1 - r, 0), [0, 0], [3, 4], 0),
        (lambda x, z, a: arccos(cosine(x, z)), [1, 1], [3, 3], 0),
        (lambda x, z, a: arccos(cosine(x, z)) / pi, [1, 1], [-3, -3], 1),
        (lambda x, z, a: arccos(cosine(x, z)), [1, 0], [1, 1e-9], 1e-9),
        (lambda x, z, a: product(x * z), [2.0**-400] * 2 + [2.0**500] * 2, None, 2.0**400),
    ],
)
def test_rounding_never_takes_the_wrong_side(gram, body, x, z, true):
    assert gram(kernel_of(body), [x], [z or x])[0, 0] == pytest.approx(true, rel=1e-15, abs=0)


@BOTH
@pytest.mark.parametrize(
    "body",
    [
        lambda x, z, a: where(dist(x, z, 5) < 1, 1, 0),  # a jump that no precision settles
        lambda x, z, a: (-dist(x, z, 1)) ** a,
        lambda x, z, a: log(dot(x, z)),
        lambda x, z, a: arccos(dist(x, z, 1)),
        lambda x, z, a: minimum(log(-dist(x, z, 1)), 1),
        lambda x, z, a: where(log(-dist(x, z, 1)) > 0, 1, 1),
    ],
)
def test_no_value_is_made_up(gram, body):
    with pytest.raises(kmref.PrecisionError):
        gram(kernel_of(body, 2.0), [[0, 0]], [[3, 4]])


def test_a_ball_across_a_branch_holds_both_values():
    with working_precision(64):
        t = Ball(np.array([arb(0, 1e-9), arb(1), arb(0)]))
        across, above, at = where(t > 0, 2 + t, -1).entries
        assert across.contains(2) and across.contains(-1) and (above, at) == (3, -1)
        with pytest.raises(TypeError, match="takes a comparison"):
            where(t == 0, t, 1)


def test_at_a_kink_the_slope_is_the_mean_of_both_sides():
    hat = kernel_of(lambda x, z, a: maximum(1 - dist(x, z, a), 0), 2.0)
    for kernel in hat, kmref.PiecewisePolynomial(0, 2.0):
        assert kmref.kernel_gradient(kernel, [0], [1, 2, 3]).ravel().tolist() == [0.5, 0.5, 0]


def test_a_guarded_formula_is_judged_on_its_diagonal():
    kernel = kernel_of(lambda x, z, a: where((r := dist(x, z, a)) > 0, sin(r) / r, 1))
    X = np.random.default_rng(0).normal(size=(9, 2))
    K = np.sinc(cdist(X, X) / kernel.a / np.pi)
    assert kmref.audit(K, kernel, X).verdict == "right"
    assert kmref.audit(K - 1e-6 * np.eye(9), kernel, X).verdict == "wrong"


def test_a_branch_keeps_its_units():
    kernel = kernel_of(lambda x, z, a: where((r := dist(x, z, 1)) > a, 0, (a - r) ** 1.5))
    assert (by_length(kernel).exponents, by_length(kernel).degree) == ({"a": 1}, 1.5)


def test_a_minimum_and_pi_cost_no_error_bound():
    assert not kernel_of(lambda x, z, a: exp(-pi * minimum(sqdist(x, z, a), 9))).may_cancel


def test_memory_does_not_grow_with_the_columns():
    kernel = kernel_of(lambda x, z, a: total(minimum(x, z)))
    X = np.random.default_rng(0).integers(9, size=(200, 150)).astype(float)
    tracemalloc.start()
    K = kernel(X, X.copy())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200 * 200 * 150 and np.array_equal(K[7], np.minimum(X[7], X).sum(axis=1))
