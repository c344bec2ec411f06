"""Refusals, edge cases and memory of the approximations."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import kmref

RBF = kmref.RBF()
X = np.random.default_rng(0).normal(size=(30, 2))
y = np.sin(X[:, 0])


def fourier(kernel=RBF, **changes):
    return kmref.random_fourier(kernel, **{"dims": 2, "features": 16, "rng": 0} | changes)


def nystrom(kernel=RBF, points=X, **changes):
    return kmref.nystrom(kernel, points, **{"rank": 5, "rng": 0} | changes)


def cg(**changes):
    return kmref.fit_ridge_cg(RBF, X, y, **{"ridge": 1e-3, "rng": 0} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fourier(kmref.Linear()), "no spectral density"),
        (lambda: fourier(kmref.Periodic(1.0)), "no spectral density"),
        (lambda: fourier(RBF + kmref.Constant(1.0)), "no spectral density"),
        (lambda: fourier(2 * kmref.Laplacian(), orthogonal=True), "biased"),
        (lambda: fourier(kmref.RBF((1, 2, 3))), "3 lengthscales"),
        (lambda: fourier("rbf"), "must be a kmref kernel"),
        (lambda: fourier(form="sines"), "form must be"),
        (lambda: fourier(features=0), "features must be"),
        (lambda: fourier(features=10**13), "GB of memory"),
        (lambda: fourier(rng=None), "rng must be"),
        (lambda: fourier()(np.ones((3, 3))), "3 columns but the feature map has 2"),
        (lambda: fourier()([[np.nan, 0]]), "NaN"),
        (lambda: fourier(features=10**6)(np.ones((10**6, 2))), "in blocks"),
        (lambda: fourier(kmref.RBF(1e-200))(X * 1e200), "overflows"),
        (lambda: fourier(kmref.Matern(0.01, 1e-300), features=999), "overflows"),
        (lambda: fourier(kmref.Matern(0.01), features=999)(X * 1e-80), "so near 0"),
        (lambda: nystrom(rank=None), "rank must be"),
        (lambda: nystrom(rank=0), "rank must be"),
        (lambda: nystrom(rng=None), "rng must be"),
        (lambda: nystrom(landmarks="kmeans"), "landmarks must be"),
        (lambda: nystrom(landmarks=X[:2]), "leave it out"),
        (lambda: nystrom(rank=None, landmarks=[0, 1, 2]), "landmarks has 1 columns"),
        (lambda: nystrom(rank=None, landmarks=X[:0]), "no rows"),
        (lambda: nystrom(points=X[:0]), "no rows"),
        (lambda: nystrom(points=np.zeros(10**6), rank=10**6), "lower rank"),
        (lambda: kmref.matvec(RBF, X, X[:3], y), "each of the 3 rows of Z"),
        (lambda: kmref.matvec(RBF, X, X, 1.0), "its shape is"),
        (lambda: kmref.fit_feature_ridge(RBF, X, y, ridge=1), "must come from"),
        (lambda: kmref.fit_feature_ridge(fourier(), X, y[1:], ridge=1), "length 29"),
        (lambda: kmref.fit_feature_ridge(fourier(), X[:0], y[:0], ridge=1), "no rows"),
        (lambda: kmref.fit_feature_ridge(fourier(), 0 * X, y, ridge=0), "larger ridge"),
        (lambda: cg(ridge=0), "ridge must be positive"),
        (lambda: cg(rank=0, max_iterations=2), "after 2 iterations.*max_iterations"),
        (lambda: cg(tol=1e-20), "rounding allows no better"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("make", [fourier, nystrom])
def test_a_map_is_fixed_by_its_seed_and_survives_pickling(make):
    phi, Z = make(), X[:7] + 1
    assert np.array_equal(phi(Z), make(rng=np.random.default_rng(0))(Z))
    assert not np.array_equal(phi(Z), make(rng=1)(Z))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(phi))(X), phi(X), atol=1e-13)
    assert phi(X[:0]).shape == (0, phi.features)


def test_a_map_shares_nothing_with_its_caller():
    points = X.copy()
    phi = nystrom(points=points)
    before = phi(X).copy()
    phi(X)[:] = points[:] = 0
    assert np.array_equal(phi(X), before)
    assert not phi.landmarks.flags.writeable


def test_the_zero_kernel_has_no_features():
    phi = nystrom(0 * RBF)
    assert (phi(X + 1).shape, phi.error, phi.trace_error) == ((30, 0), 0, 0)
    assert not kmref.fit_feature_ridge(phi, X, y, ridge=1).predict(X).any()
    assert np.array_equal(kmref.fit_ridge_cg(0 * RBF, X, y, ridge=2, rng=0).coef, y / 2)


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X, columns=["a", "b"])
    fit = kmref.fit_feature_ridge(fourier(), frame, y, ridge=1)
    for call in (fit.predict, nystrom(points=frame)):
        with pytest.raises(ValueError, match="has the columns"):
            call(frame[["b", "a"]])


def test_conjugate_gradients_return_an_ordinary_fit():
    fit, direct = cg(tol=1e-11), kmref.fit_ridge(RBF, X, y, ridge=1e-3)
    assert type(fit) is type(direct)
    np.testing.assert_allclose(fit.predict(X + 0.1), direct.predict(X + 0.1), atol=1e-8)


@pytest.mark.parametrize("job", ["matvec", "cg", "features"])
def test_the_matrix_is_never_stored(job):
    n = 60_000 if job == "features" else 5000
    points = np.random.default_rng(0).normal(size=(n, 2))
    v, phi = points[:, 0], fourier(features=420)
    tracemalloc.start()
    try:
        if job == "features":
            kmref.fit_feature_ridge(phi, points, v, ridge=1)
        elif job == "cg":
            kmref.fit_ridge_cg(RBF, points, v, ridge=0.1, rng=0)
        else:
            kmref.matvec(RBF, points, None, v)
        assert tracemalloc.get_traced_memory()[1] < 100e6  # the matrix would take 200 MB
    finally:
        tracemalloc.stop()
