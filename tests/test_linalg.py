"""The matrix vocabulary: one definition in each arithmetic, and the solvers beneath it."""

import numpy as np
import pytest
import scipy.linalg
from mpmath import mp

import kmref
from kmref import RBF, Linear
from kmref.arithmetic import Ball
from kmref.arithmetic.ball import working_precision
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.linalg import (
    I,
    allowances,
    cholesky,
    diagonal,
    dot,
    exp,
    float64_values,
    log,
    pi,
    sqrt,
    total,
    true_values,
)
from kmref.linalg.balls import BallFactor, BallGram
from kmref.linalg.eigenpairs import eigendecomposition
from kmref.linalg.float64 import Cholesky
from kmref.methods.ridge import Ridge

rng = np.random.default_rng(0)
X, Z, y = rng.normal(size=(7, 2)), rng.normal(size=(3, 2)), rng.normal(size=7)
FLOAT32 = Rounding(2.0**-24, 2.0**-24, 2.0**-126, Tier.BACKWARD)


def everything(k, X, y, Z, ridge):
    A, W = cholesky(k(X) + ridge * I), k(Z, X)
    return {
        "prediction": W @ A.solve(y),
        "from the left": A.solve(y) @ W.T,
        "variance": k.diag(Z) - A.quadratic_diagonal(W.T),
        "covariance": k(Z) - A.quadratic_form(W.T, k(X, Z)),
        "left out": A.solve(y) / diagonal(A.inverse()),
        "volume": A.log_determinant() + log(2 * pi(y)),
        "primal": cholesky(X.T @ X + ridge * I).solve(X.T @ y),
        "bare": cholesky(k(Z)).solve(y[:3]) + cholesky(2 * k(Z)).solve(y[:3]),
        "weights": W / total(W)[:, None],
        "entrywise": (y * W + W) * W - exp(W) + sqrt(dot(y, y)),
    }


def in_numpy(k, X, y, Z, ridge):
    inverse, W = np.linalg.inv(A := k(X) + ridge * np.eye(len(X))), k(Z, X)
    C = k(Z) - W @ inverse @ W.T
    return {
        "prediction": W @ inverse @ y,
        "from the left": W @ inverse @ y,
        "variance": C.diagonal(),
        "covariance": C,
        "left out": inverse @ y / inverse.diagonal(),
        "volume": np.log(2 * np.pi * np.linalg.det(A)),
        "primal": np.linalg.solve(X.T @ X + ridge * np.eye(2), X.T @ y),
        "bare": 1.5 * np.linalg.solve(k(Z), y[:3]),
        "weights": W / W.sum(axis=1, keepdims=True),
        "entrywise": (y * W + W) * W - np.exp(W) + np.linalg.norm(y),
    }


@pytest.mark.parametrize("run", [float64_values, true_values])
def test_a_definition_means_the_same_in_each_arithmetic(run):
    arguments = RBF(1.3), X, y, Z, 0.1
    got, wanted = run(everything, arguments), in_numpy(*arguments)
    assert got.keys() == wanted.keys()
    for name, value in got.items():
        np.testing.assert_allclose(value, wanted[name], rtol=1e-11, err_msg=name, strict=True)


def test_an_allowance_admits_float64_and_not_a_slip_of_a_billionth():
    arguments = RBF(1.3), X, y, Z, 0.1
    true, got = true_values(everything, arguments), in_numpy(*arguments)
    for name, bound in allowances(everything, arguments, Rounding(tier=Tier.BACKWARD)).items():
        assert (abs(got[name] - true[name]) <= bound).all(), name
        assert (bound < 1e-9 * abs(true[name]).max()).all(), name


def test_an_allowance_is_infinite_where_the_format_cannot_solve():
    def coef(k, X, y, ridge):
        return Ridge(k, X, y, ridge).a

    assert np.isinf(allowances(coef, (Linear(), X, y, 1e-8), FLOAT32)[""]).all()
    assert np.isfinite(allowances(coef, (Linear(), X, y, 1e-2), FLOAT32)[""]).all()


def test_a_definition_without_a_value_is_refused():
    with pytest.raises(kmref.PrecisionError, match="no finite value"):
        true_values(lambda v: v / total(v - v), (y,))
    with pytest.raises(kmref.PrecisionError, match="singular"):
        float64_values(lambda k, X, y: cholesky(k(X)).solve(y), (Linear(), X, y))


@pytest.mark.parametrize("run", [true_values, lambda *a: allowances(*a, FLOAT32)])
def test_a_kernel_takes_no_points_that_were_rounded_on_the_way(run):
    with pytest.raises(TypeError, match="as they were given"):
        run(lambda k, X: k(X / 3), (RBF(), X))


@pytest.mark.parametrize(("n", "ridge"), [(5, 1e-3), (30, 1e-3), (30, 1e-30), (80, 1e-3)])
def test_a_solution_in_balls_holds_the_true_one(n, ridge):
    points = np.random.default_rng(n).normal(size=(n, 2))

    def solved(bits):
        with working_precision(bits):
            return Ridge(BallGram(RBF(0.5)), points, *map(Ball.exact, (points * [1, 1e-9], ridge)))

    with working_precision(1000):
        true = solved(1000).A.A.solve(Ball.exact(points * [1, 1e-9]).to_matrix()).entries()
    for ball, value in zip(solved(128).a.entries.flat, true, strict=True):
        assert ball.contains(value) and ball.rel_accuracy_bits() > 70


def test_what_the_precision_cannot_bound_is_unknown():
    with working_precision(128):
        A = cholesky(BallGram(RBF())(np.array([[0], [1e-30]])))
        assert not any(ball.is_finite() for ball in A.solve(Ball.exact([1, 2])).entries)
        pivots = cholesky(BallGram(Linear())(np.arange(5.0)[:, None])).pivots.entries
    assert [pivot.is_finite() for pivot in pivots] == [True] + [False] * 4


def test_a_residual_proves_nothing_for_a_kernel_that_may_be_indefinite():
    class Unproved(RBF):
        @staticmethod
        def formula(x, z, lengthscale):
            return 1 - RBF.formula(x, z, lengthscale)

    with working_precision(128):
        floors = [BallGram(k).factor(X, Ball.exact(0.25)).floor for k in (RBF(), Unproved())]
    assert floors == [0.25, 0]


@pytest.mark.parametrize("stalls", [False, True])
def test_a_certified_fit_of_many_strips(stalls, monkeypatch):
    if stalls:
        monkeypatch.setattr(BallFactor, "_refined", lambda *_: None)
    points = np.random.default_rng(0).normal(size=(60, 3))
    true = np.linalg.solve(RBF()(points) + np.eye(60), points[:, 0])
    fit = kmref.exact.fit_ridge(RBF(), points, points[:, 0], ridge=1)
    np.testing.assert_allclose(fit.coef, true, rtol=0, atol=1e-13)
    assert fit.rkhs_norm == pytest.approx(np.sqrt(true @ RBF()(points) @ true), rel=1e-13)


def test_a_matrix_that_is_not_positive_definite_gives_no_factor():
    assert Cholesky.attempt(np.array([[1.0, 5], [5, 1]]), 1.0) is None


@pytest.mark.parametrize("n", [32_766, 32_767, 50_000])
def test_an_eigensolver_is_chosen_whose_workspace_lapack_can_count(n, monkeypatch):
    """The sizes are those of LAPACK's manual."""
    workspace = {"evd": 1 + 6 * n + 2 * n**2, "evr": 26 * n}
    monkeypatch.setattr(scipy.linalg, "eigh", lambda *_, driver, **__: workspace[driver])
    assert eigendecomposition(np.broadcast_to(0.0, (n, n))) <= np.iinfo(np.int32).max


def test_true_values_are_those_of_mpmath():
    with mp.workprec(200):
        true = float(mp.sqrt(mp.fdot(y.tolist(), y.tolist())) * mp.pi)
    assert true_values(lambda v: sqrt(dot(v, v)) * pi(v), (y,))[""] == true
