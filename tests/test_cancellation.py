"""A user's formula keeps its digits however it is written, and so does every gradient."""

import mpmath
import numpy as np
import pytest

import kmref
from kmref import RBF, ExpDot, Linear, Matern, Periodic, Polynomial, RationalQuadratic
from kmref.arithmetic import Ball, cos, dist, dot, exp, l1dist, log1p, sqdist, sqrt, total
from kmref.arithmetic.ball import working_precision
from kmref.kernels import balls
from kmref.kernels.bounds import matrix_bound
from kmref.kernels.catalogue import built_in, example
from kmref.kernels.gradients import ball_gradient
from tests.own_kernels import kernel_of

TIMES = np.arange(1.0, 11)[:, None]


def integrated_ou(x, z, a):
    s, t, r = total(x), total(z), l1dist(x, z, 1)
    return a * (s + t - r) + a**2 * (exp(-s / a) + exp(-t / a) - exp(-r / a) - 1)


def certified_gradient(kernel, X):
    with working_precision(512), np.errstate(all="ignore"):
        slopes = list(ball_gradient(kernel, Ball.exact(X[:, None]), Ball.exact(X[None])))
        return np.array([slope.midpoint() for slope in slopes])


CANCELLING = {
    "integrated OU": (integrated_ou, 1e5, TIMES),
    "integrated OU, mildly": (integrated_ou, 30.0, TIMES),
    "an expanded distance": (
        lambda x, z, a: exp(-(dot(x, x) + dot(z, z) - 2 * dot(x, z)) / a),
        2.0,
        TIMES + 1e8,
    ),
    "scaling before subtracting": (
        lambda x, z, a: exp(-sqdist(x / a, z / a, 1)),
        3.0,
        TIMES + 1e12,
    ),
    "exp − 1": (lambda x, z, a: exp(a * dot(x, z)) - 1, 1e-14, TIMES),
    "1 − cos": (lambda x, z, a: 1 - cos(dot(x, z) / a), 1e9, TIMES),
    "a far phase": (lambda x, z, a: cos(dist(x, z, a)), 0.3, TIMES * 1e12),
    "a far tail": (lambda x, z, a: 1 - sqdist(x, z, a) / (1 + sqdist(x, z, a)), 1e-6, TIMES),
    "a minimum": (lambda x, z, a: a * total(x + z - abs(x - z)), 1.0, 10 ** (3 * TIMES - 20)),
    "a divisor that overflows": (
        lambda x, z, a: (a + dot(x, z)) ** 20 / sqrt((a + dot(x, x)) ** 20 * (a + dot(z, z)) ** 20),
        1e8,
        TIMES * 1e4,
    ),
    "a product that vanishes": (
        lambda x, z, a: a * sqrt(dot(x, x) * dot(z, z)),
        2.0,
        TIMES * 1e-90,
    ),
    "squares that vanish": (
        lambda x, z, a: exp(-sqrt(sqdist(x, z, 1)) / a),
        3e-170,
        TIMES * 1e-170,
    ),
    "subnormal squares": (lambda x, z, a: exp(-sqdist(x, z, 1) / a**2), 3e-161, TIMES * 1e-161),
}


@pytest.mark.parametrize(("body", "a", "X"), CANCELLING.values(), ids=CANCELLING)
def test_a_formula_that_cancels_keeps_its_digits(body, a, X):
    for kernel in kernel_of(body, a), (2 * kernel_of(body, a)) ** 2:
        true = kmref.exact.gram(kernel, X)
        np.testing.assert_allclose(kernel(X), true, rtol=1e-13)
        np.testing.assert_allclose(kernel(X, X[:3]), true[:, :3], rtol=1e-13)
        np.testing.assert_allclose(kernel.diag(X), true.diagonal(), rtol=1e-13)
        assert (np.abs(kernel(X) - true) <= matrix_bound(kernel, X, X)).all()
        G = certified_gradient(kernel, X)
        np.testing.assert_allclose(
            kmref.kernel_gradient(kernel, X), G, rtol=1e-11, atol=1e-60 * true.max()
        )


def test_an_audit_of_such_a_formula():
    kernel = kernel_of(integrated_ou, 1e5)
    verdicts = [kmref.audit(c * kernel(TIMES), kernel, TIMES).verdict for c in (1, 1.01)]
    assert verdicts == ["right", "wrong"]


@mpmath.workdps(60)
def test_a_gaussian_process_on_such_a_formula():
    def k(s, t, a=10**5):
        a = mpmath.mpf(a)
        decays = mpmath.exp(-s / a) + mpmath.exp(-t / a) - mpmath.exp(-abs(s - t) / a)
        return 2 * a * min(s, t) + a**2 * (decays - 1)

    t, new = range(1, 11), mpmath.mpf(5.5)
    A = mpmath.matrix([[k(i, j) + (i == j) for j in t] for i in t])
    cross = mpmath.matrix([k(new, i) for i in t])
    true = k(new, new) - mpmath.fdot(cross, mpmath.lu_solve(A, cross))
    fit = kmref.fit_gp(kernel_of(integrated_ou, 1e5), TIMES, TIMES[:, 0], noise_variance=1)
    assert fit.variance([5.5]) == pytest.approx(float(true), rel=1e-11)
    # The methods read their input's error from this bound, so it must know of the repair.
    assert (matrix_bound(fit.kernel, TIMES, TIMES) < 1e-15 * fit.kernel(TIMES)).all()
    slope = mpmath.diff(lambda log_a: k(3, 7, mpmath.exp(log_a)), mpmath.log(1e5))
    assert kmref.kernel_gradient(fit.kernel, [3], [7]) == pytest.approx(float(slope), rel=1e-14)


@pytest.mark.parametrize(
    "body",
    [
        lambda x, z, a: 1 / (1 + sqdist(x, z, a)),
        lambda x, z, a: exp(-total(abs(x - z)) / a),
        lambda x, z, a: (1 + sqrt(3) * dist(x, z, a)) * exp(-sqrt(3) * dist(x, z, a)),
        lambda x, z, a: (a + dot(x, z) / 2) ** 3 + exp(-log1p(sqdist(x, z, 1))),
    ],
)
def test_a_formula_that_cannot_cancel_is_not_watched(body):
    assert not kernel_of(body).may_cancel


@pytest.mark.parametrize(
    "body",
    [
        lambda x, z, a: (1 - sqdist(x, z, a)) * exp(-sqdist(x, z, a) / 2),
        lambda x, z, a: ((1 - dist(x, z, a) + abs(1 - dist(x, z, a))) / 2) ** 2,
        lambda x, z, a: total(x * z) * a,
    ],
)
def test_few_entries_go_to_balls_where_little_cancels(body, monkeypatch):
    redone, nearest = [], balls.nearest_pairs
    monkeypatch.setattr(
        balls, "nearest_pairs", lambda k, X, Z: redone.extend(X) or nearest(k, X, Z)
    )
    kernel_of(body)(np.random.default_rng(0).normal(size=(100, 2)))
    assert kernel_of(body).may_cancel and len(redone) < 20


def hard_points(kernel):
    rng = np.random.default_rng(1)
    cloud = rng.normal(size=(4, 2))
    near = cloud[:1] + rng.normal(size=(4, 2)) * [[1e-3], [1e-7], [1e-11], [1e-15]]
    offset = 1e9 if kernel.is_stationary else 5
    return kernel.domain.folded(np.vstack([cloud, near, cloud[:2] + offset]))


COMBINED = [
    (Polynomial(3) + 2 * RBF((1, 2))).normalized(),
    (3 * ExpDot(0.3)).normalized() * Periodic(0.7, (1, 2)),
    (2 * Linear() + RationalQuadratic(1e12)) ** 2,
    kmref.NTK(3, "erf", 1.5, 0.1).normalized(),
]


@pytest.mark.parametrize("kernel", [*map(example, built_in()), *COMBINED], ids=str)
def test_a_gradient_keeps_13_digits_of_itself_or_of_the_kernels_scale(kernel):
    X = hard_points(kernel)
    G, norms = kmref.kernel_gradient(kernel, X), np.sqrt(kernel.diag(X))
    true = certified_gradient(kernel, X).reshape(G.shape)
    assert (np.abs(G - true) <= 1e-13 * np.maximum(np.abs(true), np.outer(norms, norms))).all()


@pytest.mark.parametrize(
    ("kernel", "times"),
    [
        (Periodic(2.0), [0, 1e9, 1e9 + 1, 1e9 + 1.000001]),
        (Periodic(0.7), [0.35 - 1e-9, 0.35 + 7e7, 0.01, 0.36 + 7e7]),
        (Periodic(1.0, 1e-6), [0.5 - 1e-7, 0.5 + 1e-7, 1000.5000002]),
    ],
)
def test_the_slope_by_a_period_at_many_half_periods_apart(kernel, times):
    true = certified_gradient(kernel, np.array(times)[:, None])
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, times), true, rtol=1e-13, atol=1e-100)


@pytest.mark.parametrize("lengthscale", [1.3, (1e8, 3e8)])
@pytest.mark.parametrize("nu", [0.3, 0.5, 1.5, 2.5, 3.7])
def test_a_slope_by_a_lengthscale_keeps_12_digits_of_itself_near_0(nu, lengthscale):
    kernel = Matern(nu, lengthscale) * RBF(lengthscale)
    X = hard_points(kernel)[2:8]
    true = certified_gradient(kernel, X)
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, X), true, rtol=1e-12, atol=1e-140)
