"""The Dask path, on a real cluster of two worker processes on loopback."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import kmref
from kmref.methods import feature_ridge
from kmref.methods import matvec as matvec_module
from kmref.runtime import cluster

distributed = pytest.importorskip("distributed")

KERNEL = kmref.Matern(2.5, 2.0)
X = np.random.default_rng(0).normal(size=(700, 3))
y = np.sin(X.sum(axis=1))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # Even with no dashboard a scheduler serves HTTP, so give that a free port on loopback.
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=options,
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as local,
        distributed.Client(local) as connected,
    ):
        yield connected


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(matvec_module, "_TASK_SIDE", 200)
    monkeypatch.setattr(feature_ridge, "_TASK", 1)
    monkeypatch.setattr(cluster, "_PIECE", 1000)


@pytest.mark.parametrize("Z", [None, X[:450] + 1])
def test_matvec_agrees_with_the_local_path(client, Z):
    V = X[: 700 if Z is None else 450]
    remote = kmref.matvec(KERNEL, X, Z, V, client=client)
    np.testing.assert_allclose(remote, kmref.matvec(KERNEL, X, Z, V), rtol=0, atol=1e-12)


def test_feature_ridge_agrees_with_the_local_path(client):
    fourier = kmref.random_fourier(KERNEL, dims=3, features=40, rng=0)
    for phi in (fourier, kmref.nystrom(KERNEL, X, rank=40, rng=0)):
        remote, local = (
            kmref.fit_feature_ridge(phi, X, y, ridge=1, client=c) for c in (client, None)
        )
        np.testing.assert_allclose(remote.weights, local.weights, rtol=0, atol=1e-12)


def test_conjugate_gradients_send_the_points_once(client, monkeypatch):
    sent, submit = [], client.submit

    def counting(function, *arguments, **options):
        sent.extend(len(a) for a in arguments if np.shape(a)[1:] == (3,))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", counting)
    remote, local = (
        kmref.fit_ridge_cg(KERNEL, X, y, ridge=0.1, rng=0, tol=1e-10, client=c)
        for c in (client, None)
    )
    assert remote.iterations > 1
    assert sum(sent) == len(X)
    np.testing.assert_allclose(remote.coef, local.coef, rtol=0, atol=1e-8)


def test_errors_are_those_of_the_local_path(client):
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        kmref.matvec(KERNEL, X, X, y, client="a cluster")
    with pytest.raises(ValueError, match="row 699"):
        kmref.matvec(kmref.CosineSimilarity(), X - X[-1], None, y, client=client)
    with pytest.raises(kmref.PrecisionError, match="overflows"):
        kmref.matvec(KERNEL, X, None, np.full(700, 1e308), client=client)


@pytest.mark.calibration
def test_a_worker_that_dies_mid_job_changes_nothing(client, tmp_path):
    calls, died = tmp_path / "calls", tmp_path / "died"

    @dataclass(frozen=True)
    class Mortal(kmref.Kernel):
        """The linear kernel. The worker that evaluates its fifth block stops without a word."""

        formula = staticmethod(kmref.Linear.formula)

        def in_float64(self, x, z):
            with calls.open("a") as log:
                log.write(".")
            if len(calls.read_text()) >= 5 and not died.exists():
                died.touch()
                os._exit(1)
            return kmref.Linear().in_float64(x, z)

    before = set(client.run(os.getpid).values())
    remote = kmref.matvec(Mortal(), X, None, y, client=client)
    assert died.exists()
    assert set(client.run(os.getpid).values()) != before
    assert np.array_equal(remote, kmref.matvec(kmref.Linear(), X, None, y, client=client))
    np.testing.assert_allclose(remote, X @ (X.T @ y), rtol=0, atol=1e-11)
