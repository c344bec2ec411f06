"""The sparse GP: its values in mpmath, crowded inducing points, many rows and bad input."""

import pickle
import tracemalloc
from contextlib import contextmanager
from dataclasses import FrozenInstanceError, dataclass

import mpmath
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import kmref
from kmref import RBF, Linear, PrecisionError, exact, fit_sparse_gp
from kmref.arithmetic import dot

RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(12, 1)), np.array([[0.3], [-2.5]])
Y = np.sin(2 * X[:, 0]) + 0.1 * RNG.normal(size=12)
METHODS = pytest.mark.parametrize("method", ["vfe", "fitc"])


def outputs(fit, Z):
    return np.r_[fit.objective, fit.mean(Z), fit.variance(Z), fit.covariance(Z)[0, 1]]


@mpmath.workdps(120)
def in_mpmath(S, noise, method):
    """The n × n formulas of the papers, for RBF(1)."""

    def k(A, B):
        squares = [[(mpmath.mpf(a) - b) ** 2 for b in B.flat] for a in A.flat]
        return mpmath.matrix(squares).apply(lambda s: mpmath.exp(-s / 2))

    W, y = k(S, S) ** -1 * k(S, X), mpmath.matrix(Y.tolist())
    Q, cross = k(X, S) * W, k(Z, S) * W
    rows = [(1 - Q[i, i], v) for i, v in enumerate(np.broadcast_to(noise, 12).tolist())]
    A = Q + mpmath.diag([v + r * (method == "fitc") for r, v in rows])
    a, C = A**-1 * y, k(Z, Z) - cross * A**-1 * cross.T
    terms = (y.T * a)[0] + mpmath.log(mpmath.det(2 * mpmath.pi * A))
    terms += sum(r / v for r, v in rows) * (method == "vfe")
    return [float(value) for value in (-terms / 2, *(cross * a), C[0, 0], C[1, 1], C[0, 1])]


@METHODS
@pytest.mark.parametrize(
    ("S", "noise", "digits"),
    [
        (np.array([-1.0, 0.1, 1.2]), 0.01, 12),
        (X[:3, 0], np.linspace(0.01, 1, 12), 11),
        (np.array([0, 1e-9, 1]), 0.01, 6),  # the pair stands for a derivative
        (np.linspace(-0.1, 0.1, 10), 0.01, 6),
        (np.linspace(-2, 2, 14), 1e-14, 6),
    ],
)
def test_values(S, noise, digits, method):
    true, given = in_mpmath(S, noise, method), {"inducing": S, "noise_variance": noise}
    assert outputs(exact.fit_sparse_gp(RBF(), X, Y, **given, method=method), Z).tolist() == true
    fast = outputs(fit_sparse_gp(RBF(), X, Y, **given, method=method), Z)
    np.testing.assert_allclose(fast, true, rtol=10.0**-digits, atol=10.0**-digits / 100)


@pytest.mark.parametrize("fit", [fit_sparse_gp, exact.fit_sparse_gp])
def test_inducing_points_that_add_nothing_change_nothing(fit):
    once, twice = (
        fit(RBF(), X, Y, inducing=S, noise_variance=1) for S in ([0, 1], [0, 1, -0.0, 1])
    )
    assert outputs(twice, Z).tolist() == outputs(once, Z).tolist()
    assert len(twice.inducing) == 4
    line = fit(Linear(), X, Y, inducing=[0, 1, 2, 3], noise_variance=1)
    full = exact.fit_gp(Linear(), X, Y, noise_variance=1)
    assert line.objective == pytest.approx(full.log_marginal_likelihood, rel=1e-14)


def many(n):
    x = np.random.default_rng(0).uniform(0, 10, n)
    return x, np.sin(x) + 0.1 * np.random.default_rng(1).normal(size=n)


@METHODS
def test_a_singular_grid_that_covers_the_data_gives_the_full_gp(method):
    (x, y), z = many(800), np.linspace(0, 10, 7)
    grid = {"inducing": np.linspace(0, 10, 400), "noise_variance": 0.01}
    fit = fit_sparse_gp(RBF(), x, y, **grid, method=method)
    full = kmref.fit_gp(RBF(), x, y, noise_variance=0.01)
    assert fit.objective == pytest.approx(full.log_marginal_likelihood, rel=1e-9)
    np.testing.assert_allclose(fit.mean(z), full.mean(z), rtol=0, atol=1e-8)
    np.testing.assert_allclose(fit.covariance(z), full.covariance(z), rtol=0, atol=1e-9)


@pytest.mark.parametrize("S", [np.linspace(-1, 1, 24), [-1, 0, 1e-9, 1], [-1, 0, 1e-6, 1]])
@pytest.mark.parametrize("copies", [10_000, 30_000])  # the rows are kept, and are not
def test_crowded_inducing_points_are_right_on_many_rows(S, copies):
    """VFE's posterior sees c copies of a row as one row with 1/c of the noise."""
    x, y, z = np.tile(3 * X, (copies, 1)), np.tile(Y, copies), np.array([0.3, -5, 7, 40])
    fit = fit_sparse_gp(RBF(), x, y, inducing=S, noise_variance=100)
    x[:] = y[:] = 0
    fit, v = pickle.loads(pickle.dumps(fit)), 100 / copies
    true = exact.fit_sparse_gp(RBF(), 3 * X, Y, inducing=S, noise_variance=v)
    constants = 6 * (np.log(2 * np.pi * v) - copies * np.log(2 * np.pi * 100))
    assert fit.objective - constants == pytest.approx(true.objective, abs=1e-2)
    np.testing.assert_allclose(outputs(fit, z)[1:], outputs(true, z)[1:], rtol=1e-4, atol=1e-6)


@METHODS
def test_a_crowded_grid_forecasts_beyond_the_data(method):
    (x, y), z = many(6000), np.linspace(-4, 14, 19)
    fit = fit_sparse_gp(RBF(), x, y, inducing=x[:90], noise_variance=0.01, method=method)
    wide = np.linspace(-7, 17, 150)  # both span every feature that the data have
    full = fit_sparse_gp(RBF(), x, y, inducing=wide, noise_variance=0.01)
    np.testing.assert_allclose(fit.mean(z), full.mean(z), atol=1e-4)
    np.testing.assert_allclose(fit.variance(z), full.variance(z), rtol=1e-4)


def test_a_variance_below_the_kernel_s_rounding_is_refused():
    x, y = many(50_000)
    fit = fit_sparse_gp(RBF() + Linear(), x + 2000, y, inducing=x[:30] + 2000, noise_variance=0.01)
    with pytest.raises(PrecisionError, match=r"variance at 1 of the rows of Z.*Centre X.*nystrom"):
        fit.variance([2005])


@pytest.mark.parametrize("fit", [fit_sparse_gp, exact.fit_sparse_gp])
def test_inducing_points_with_the_same_features_count_once(fit):
    k = kmref.Periodic(period=4.0)
    once, often = (fit(k, X, Y, inducing=np.arange(m), noise_variance=1) for m in (4, 11))
    assert outputs(often, Z).tolist() == outputs(once, Z).tolist()


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def peak(n):
        x, y = many(n)
        np.save(tmp_path / f"{n}.npy", x)
        on_disk = np.load(tmp_path / f"{n}.npy", mmap_mode="r")
        tracemalloc.start()
        fit = fit_sparse_gp(RBF(), on_disk, y, inducing=np.linspace(0, 10, 16), noise_variance=0.01)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(pickle.dumps(fit)) < 10**5
        return found

    with threadpool_limits(1):
        assert peak(1_000_000) < 1.2 * peak(200_000)


def test_a_long_fit_reports_its_progress(monkeypatch):
    seen = []

    @contextmanager
    def recording(title, total):
        yield lambda done: seen.append(done / total)

    monkeypatch.setattr("kmref.linalg.span.progress", recording)
    fit_sparse_gp(RBF(0.1), *many(60_000), inducing=np.linspace(0, 10, 64), noise_variance=1)
    assert 0 < seen[0] < seen[-1] == 1


def test_a_fit_is_frozen_and_keeps_what_a_repair_needs():
    x, y, S = X.copy(), Y.copy(), np.array([0, 1e-9])
    fit = fit_sparse_gp(RBF(), x, y, inducing=S, noise_variance=0.01)
    before = outputs(fit, Z)
    x[:] = y[:] = S[:] = 0
    assert outputs(pickle.loads(pickle.dumps(fit)), Z).tolist() == before.tolist()
    assert fit.mean(Z[:0]).shape == fit.variance(Z[:0]).shape == (0,)
    with pytest.raises(FrozenInstanceError):
        fit.objective = 0


@pytest.mark.parametrize("size", [0, 1e-200, 1e100])
def test_the_mean_is_linear_in_targets_of_any_size(size):
    given = {"inducing": [0, 1e-9, 1], "noise_variance": 0.01}
    scaled, plain = (fit_sparse_gp(RBF(), X, c * Y, **given).mean(Z) for c in (size, 1))
    np.testing.assert_allclose(scaled, size * plain, rtol=1e-6)


@dataclass(frozen=True)
class Indefinite(kmref.Kernel):
    @staticmethod
    def formula(x, z):
        return 1 + dot(x, z) - dot(x, z) ** 2 / 10


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "dtc"}, "method must be 'vfe' or 'fitc'"),
        ({"noise_variance": 0}, "noise_variance must be positive"),
        ({"noise_variance": [1, 2]}, "one for each of the 12 rows"),
        ({"inducing": 5}, "inducing must be points"),
        ({"inducing": np.empty((0, 1))}, "inducing has no rows"),
        ({"inducing": np.ones((2, 3))}, "inducing has 3 columns"),
        ({"inducing": [np.nan]}, r"inducing\[0\] is NaN"),
        ({"inducing": np.arange(1e6)}, "1,000,000 inducing points would take"),
        ({"X": pd.DataFrame({"a": Y}), "inducing": pd.DataFrame({"b": [0]})}, "has the columns"),
        ({"X": X[:0], "y": Y[:0]}, "X has no rows"),
        ({"y": Y[1:]}, "y has length 11"),
        ({"y": 1e200 * Y}, "overflows"),
        ({"kernel": Linear(), "inducing": [0]}, "is 0 at every inducing point"),
        ({"kernel": Indefinite(), "inducing": [-1, 0, 1]}, "not positive semidefinite"),
        ({"kernel": Indefinite(), "X": 3 * X}, "not positive semidefinite"),
        ({"kernel": Indefinite(), "X": 3 * X, "method": "fitc"}, "not positive semidefinite"),
    ],
)
def test_bad_input(changes, message):
    given = {"kernel": RBF(), "X": X, "y": Y, "inducing": [0, 1], "noise_variance": 0.1}
    with pytest.raises((ValueError, TypeError), match=message):
        fit_sparse_gp(**given | changes)
