"""Where float64 loses an output of ridge or the GP, it comes from balls or is refused by name."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
from mpmath import mp
from sklearn.datasets import load_diabetes, load_wine

import kmref
from kmref import RBF, Linear, Matern, Polynomial, exact
from properties import formulas


def test_a_likelihood_gradient_whose_terms_cancel():
    x = np.linspace(0, 1, 20)
    fit = kmref.fit_gp(Polynomial(2), x, np.sin(6 * x), noise_variance=1e-8)
    found = kmref.likelihood_gradient(fit)
    assert [found["gamma"], found["coef0"]] == pytest.approx([-0.02909190456, -0.90263704294], 1e-9)


@pytest.mark.parametrize(
    ("kernel", "noise"),
    [(2.0 * RBF(9.0), 1e-11), (3.0 * Linear() + kmref.Constant(2.0), 1e-9), (RBF(0.9), 0.0)],
    ids=str,
)
def test_a_gradient_against_differences_in_mpmath(kernel, noise):
    X, y = np.linspace(0, 1, 7)[:, None], np.cos(np.arange(7.0) ** 2)

    def likelihood(k):
        A, v = formulas.gram(k, X, X) + noise * mp.eye(7), mp.matrix(y.tolist())
        return -((v.T * mp.lu_solve(A, v))[0] + mp.log(mp.det(A))) / 2

    found = kmref.likelihood_gradient(kmref.fit_gp(kernel, X, y, noise_variance=noise))
    for name, value in kernel.parameters.items():
        ends = [value * (1 - 1e-9), value * (1 + 1e-9)]
        with mp.workprec(400):
            low, high = (likelihood(kernel.with_parameters({name: end})) for end in ends)
            true = float((high - low) / mp.log(mp.mpf(ends[1]) / ends[0]))
        assert found[name] == pytest.approx(true, rel=1e-7)


def test_a_gradient_that_cancels_on_many_points_is_refused():
    x = np.linspace(0, 1, 1200)
    fit = kmref.fit_gp(Polynomial(2), x, np.sin(6 * x), noise_variance=1e-8)
    with pytest.raises(kmref.PrecisionError, match=r"gradient cancels.*larger noise_variance"):
        kmref.likelihood_gradient(fit)


def test_a_far_prediction_from_contradictory_targets():
    """f is the line through the mean targets, and a is a trillion times larger than they are."""
    X, y, Z = [0, 0, 1, 1], [2, 0, -1, 3], [0.5, 1e4]
    fit, true = (tier.fit_ridge(Polynomial(1), X, y, ridge=1e-11) for tier in (kmref, exact))
    np.testing.assert_allclose(fit.predict(Z), true.predict(Z), rtol=1e-3)
    np.testing.assert_allclose(true.predict(Z), 1, rtol=1e-6)
    path = kmref.ridge_path(Polynomial(1), X, y, ridges=[1e-11, 1])
    np.testing.assert_allclose(path.predict(Z)[0], 1, rtol=1e-3)


def test_a_variance_beside_a_point_of_a_large_fit_without_noise():
    """The process is Markov, so only the two neighbours count."""
    x, kernel = np.arange(300.0), Matern(0.5, 3.0)
    z = [np.nextafter(1, 2)]
    got = kmref.fit_gp(kernel, x, np.sin(x), noise_variance=0).variance(z)
    true = exact.fit_gp(kernel, [1, 2], [0, 0], noise_variance=0).variance(z)
    np.testing.assert_allclose(got, true, rtol=1e-14)


def test_one_tiny_ridge_does_not_refuse_a_path():
    (X, y), ridges = load_diabetes(return_X_y=True), np.logspace(-12, 2, 15)
    path = kmref.ridge_path(RBF(), X, y, ridges=ridges)
    rest = kmref.ridge_path(RBF(), X, y, ridges=ridges[2:])
    assert not path.solved[0] and path.solved[2:].all()
    assert np.isnan([path.loo_error[0], path.coef[0, 0], path.predict(X[:1])[0, 0]]).all()
    np.testing.assert_allclose(path.loo_error[2:], rest.loo_error, rtol=1e-6)
    assert path.best.ridge == rest.best.ridge


def test_a_polynomial_fit_on_raw_data_is_delivered():
    (X, y), kernel = load_wine(return_X_y=True), Polynomial(3, 1 / 13)
    true = exact.fit_gp(kernel, X, y, noise_variance=1)
    fit, gp = kmref.fit_ridge(kernel, X, y, ridge=1), kmref.fit_gp(kernel, X, y, noise_variance=1)
    assert fit.condition > 1e13
    np.testing.assert_allclose(fit.predict(X[:5] + 1), true.mean(X[:5] + 1), rtol=1e-15)
    np.testing.assert_allclose(gp.variance(X[:5] + 1), true.variance(X[:5] + 1), rtol=1e-15)


def test_a_fit_too_large_for_balls_names_standardising():
    X = np.random.default_rng(0).normal(size=(1100, 2)) + 1e4
    with pytest.raises(kmref.PrecisionError, match="Standardise the columns"):
        kmref.fit_ridge(Polynomial(2), X, X[:, 0], ridge=1)


def test_certified_and_path_outputs_that_cannot_fit_are_refused_at_once():
    many = np.arange(2e6)
    path = kmref.ridge_path(RBF(), [0, 1], np.ones((2, 1000)), ridges=np.arange(1.0, 100))
    for output in exact.fit_gp(RBF(), [0.5], [1], noise_variance=1).covariance, path.predict:
        with pytest.raises(kmref.TooLargeError):
            output(many)
    with pytest.raises(kmref.TooLargeError):
        exact.fit_gp(RBF(), [0.5], [1], noise_variance=1).covariance(many[:25_000])


def finishes(program):
    script = "import numpy as np, kmref, os, threading, threadpoolctl\n" + textwrap.dedent(program)
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True, timeout=120)


def test_a_tile_that_needs_balls_does_not_wait_for_its_caller():
    finishes("""
        from kmref.arithmetic.ball import working_precision
        kernel, X = kmref.ExpDot().normalized(), np.random.default_rng(0).normal(size=(800, 2))
        X[::100] = [30, 0]
        kernel(X[:2])
        with threadpoolctl.threadpool_limits(2):
            kmref.exact.fit_ridge(kernel, X[:100], X[:100, 1], ridge=0.1)
            with working_precision(128):
                kernel(X)
    """)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_fork_beside_a_thread_that_is_in_an_exact_fit():
    finishes("""
        import signal
        from kmref.linalg import balls

        def fit():
            gp = kmref.exact.fit_gp(kmref.RBF(), [0, 1], [1, 2], noise_variance=1)
            return gp.log_marginal_likelihood

        true, real = fit(), balls._pivots
        inside, forked = threading.Event(), threading.Event()
        balls._pivots = lambda A: (inside.set(), forked.wait(), real(A))[-1]
        threading.Thread(target=fit).start()
        inside.wait()
        balls._pivots = real
        if not os.fork():
            signal.alarm(60)
            os._exit(fit() != true)
        forked.set()
        assert os.wait()[1] == 0
    """)


def test_a_gradient_on_many_sorted_points():
    """Its terms come in long runs of one sign. The truth is from the kernel's three features."""
    x = np.linspace(0, 1, 1500)
    y = np.sin(6 * x)
    with mp.workdps(50):
        V = np.array([[mp.mpf(t) ** k for k in range(3)] for t in x])
        G, b = mp.matrix((V.T @ V).tolist()), mp.matrix((V.T @ y).tolist())

        def likelihood(gamma, coef0):  # less the terms that depend on neither
            weights = [coef0**2, 2 * coef0 * gamma, gamma**2]
            M = G + mp.diag([1e-5 / w for w in weights])
            return ((b.T * M**-1 * b)[0] / 1e-5 - mp.log(mp.det(M) * mp.fprod(weights))) / 2

        true = [float(mp.diff(likelihood, (1, 1), order)) for order in ((1, 0), (0, 1))]
    found = kmref.likelihood_gradient(kmref.fit_gp(Polynomial(2), x, y, noise_variance=1e-5))
    assert [found["gamma"], found["coef0"]] == pytest.approx(true, abs=4e-3)


@pytest.mark.parametrize(("fit", "ridge"), [(exact.fit_ridge, 1), (kmref.fit_ridge, 1e-20)])
def test_predictions_in_balls_that_do_not_fit_are_refused(fit, ridge):
    found = fit(RBF(), [0, 1e-9], np.ones((2, 2000)), ridge=ridge)
    with pytest.raises(kmref.TooLargeError, match="predict fewer points"):
        found.predict(np.zeros(2 * 10**7))


@pytest.mark.parametrize("offset", [30.0, 2e3, 1e4])
def test_a_gradient_where_the_derivative_of_the_kernel_cancels(offset):
    """Far from the origin, a normalised polynomial hardly depends on its parameters."""
    X = offset + np.random.default_rng(0).normal(size=(3, 3))
    y = X[:, 0] ** 2
    with mp.workdps(60):
        points, targets = mp.matrix(X.tolist()), mp.matrix(y.tolist())

        def likelihood(gamma, coef0):
            K = (gamma * points * points.T).apply(lambda dot: (dot + coef0) ** 3)
            S = mp.diag([K[i, i] ** -0.5 for i in range(3)])
            A = S * K * S + mp.mpf(1e-8) * mp.eye(3)
            return -((targets.T * A**-1 * targets)[0] + mp.log(mp.det(A))) / 2

        true = [float(mp.diff(likelihood, (1, 1), order)) for order in ((1, 0), (0, 1))]
    fit = kmref.fit_gp(Polynomial(3).normalized(), X, y, noise_variance=1e-8)
    assert list(kmref.likelihood_gradient(fit).values())[:2] == pytest.approx(true, rel=1e-6)
