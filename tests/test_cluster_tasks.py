"""Work that is cut into tasks gives what one process gives. The client here needs no Dask."""

import pickle
import sys
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

import kmref

KERNEL = 2 * kmref.Matern(1.5, (0.7, 1.4)) + kmref.CosineSimilarity()
X, Z, V = np.random.default_rng(0).normal(size=(3, 23, 2))


class Client:
    """Runs each task at once, on copies that are rebuilt as a worker would rebuild them."""

    def __init__(self):
        self.tasks, self.cancelled = 0, []

    def submit(self, function, *arguments, pure):
        self.tasks += 1
        arguments = [one.result() if isinstance(one, Future) else one for one in arguments]
        future = Future()
        try:
            future.set_result(function(*pickle.loads(pickle.dumps(arguments))))
        except ValueError as error:
            future.set_exception(error)
        return future

    def cancel(self, futures):
        self.cancelled += futures


@pytest.fixture(params=["in pieces", "whole"])
def client(request, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", SimpleNamespace(Client=Client))
    if request.param == "in pieces":
        monkeypatch.setattr("kmref.runtime.cluster._PIECE", 1)
        monkeypatch.setattr("kmref.methods.matvec._TASK_SIDE", 7)
        monkeypatch.setattr("kmref.methods.feature_ridge._TASK", 1)
    return Client()


@pytest.mark.parametrize(("left", "right"), [(X, None), (X, Z[:17]), (X[:1], Z)])
def test_products(client, left, right):
    K = KERNEL(left, right)
    for v in V[: K.shape[1]], V[: K.shape[1], 0]:
        got = kmref.matvec(KERNEL, left, right, v, client=client)
        np.testing.assert_allclose(got, K @ v, rtol=0, atol=1e-13, strict=True)
    assert client.tasks


def test_conjugate_gradients(client):
    fit = kmref.fit_ridge_cg(KERNEL, X, V, ridge=0.5, rng=0, tol=1e-12, client=client)
    np.testing.assert_allclose(fit.coef, np.linalg.solve(KERNEL(X) + np.eye(23) / 2, V), atol=1e-10)
    assert client.tasks


def test_ridge_on_features(client):
    phi = kmref.nystrom(KERNEL, X, rank=2, rng=0)
    fit = kmref.fit_feature_ridge(phi, X, V, ridge=0.5, client=client)
    weights = np.linalg.solve(phi(X).T @ phi(X) + np.eye(2) / 2, phi(X).T @ V)
    np.testing.assert_allclose(fit.weights, weights, rtol=0, atol=1e-13)
    assert client.tasks


def test_a_failed_task_cancels_the_rest(client):
    with pytest.raises(kmref.PrecisionError, match="overflows"):
        kmref.matvec(kmref.ExpDot(), np.full(23, 30), None, V, client=client)
    assert len(client.cancelled) in (0, 4 * 4 - 1)
