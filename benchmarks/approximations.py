"""The feature maps beside scikit-learn's, and the two jobs that only scale makes hard."""

import numpy as np
from sklearn.kernel_approximation import Nystroem, RBFSampler

import kmref
from benchmarks.harness import Row


def _cloud(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


def _fourier(n, d, features, form, offset=0.0):
    X, kernel = _cloud(n, d) + offset, kmref.RBF(d**0.5)
    sampler = RBFSampler(gamma=kernel.gamma, n_components=features, random_state=0)
    return Row(
        f"Fourier {form}, n = {n:,}, d = {d}, D = {features:,}" + ", timestamps" * bool(offset),
        lambda: kmref.random_fourier(kernel, dims=d, features=features, rng=0, form=form)(X),
        {"scikit-learn": lambda: sampler.fit_transform(X)},
        agreement=6 / features**0.5,
        differ=lambda A, B: np.abs(A[:20] @ A[:20].T - B[:20] @ B[:20].T).max(),
    )


def _lost(Phi):
    """The share of the trace that is lost, for a kernel whose diagonal is 1."""
    return 1 - np.square(Phi).sum() / len(Phi)


def _nystrom(n, d, components, shape="normal"):
    """kmref gets the least rank, in steps of 2%, whose error is no more than scikit-learn's."""
    X, kernel = _cloud(n, d), kmref.RBF(d**0.5)
    if shape == "clustered":
        X += 6 * np.random.default_rng(1).geometric(0.6, (n, 1))
    peer = Nystroem(gamma=kernel.gamma, n_components=components, random_state=0)
    target, step = _lost(peer.fit_transform(X)), max(components // 50, 1)
    Phi = kmref.nystrom(kernel, X, rank=2 * components, rng=0)(X)
    rank = int(np.argmax(1 - np.square(Phi).sum(axis=0).cumsum() / n <= target)) + 1
    while kmref.nystrom(kernel, X, rank=rank, rng=0).error > target:
        rank += step
    return Row(
        f"Nyström, {shape}, n = {n:,}, d = {d}, error {target:.0e}: rank {rank} to {components}",
        lambda: kmref.nystrom(kernel, X, rank=rank, rng=0)(X),
        {"scikit-learn": lambda: peer.fit_transform(X)},
        differ=lambda ours, theirs: _lost(ours) - _lost(theirs),
    )


def _nystrom_transform(n, d, rank):
    X, kernel = _cloud(n, d), kmref.RBF(d**0.5)
    peer = Nystroem(gamma=kernel.gamma, n_components=rank, random_state=0).fit(X + 0.1)
    phi = kmref.nystrom(kernel, X + 0.1, landmarks=peer.components_)
    return Row(
        f"Nyström, new points, n = {n:,}, d = {d}, rank {rank}",
        lambda: phi(X),
        {"scikit-learn": lambda: peer.transform(X)},
        differ=lambda ours, theirs: abs(_lost(ours) - _lost(theirs)),
    )


def _regression(n):
    X = _cloud(n, 5)
    return kmref.RBF(2.0), X, np.sin(X.sum(axis=1)) + np.random.default_rng(1).normal(0, 0.1, n)


def _feature_ridge(n, name):
    def fit():
        kernel, X, y = _regression(n)
        if name == "Fourier":
            phi = kmref.random_fourier(kernel, dims=5, features=1000, rng=0)
        else:
            phi = kmref.nystrom(kernel, X, rank=1000, rng=0)
        return kmref.fit_feature_ridge(phi, X, y, ridge=0.1)

    return Row(f"ridge on 1,000 {name} features, n = {n:,}", fit, {}, slow=True)


def _conjugate_gradients(n):
    return Row(
        f"ridge by CG to 1e-6, n = {n:,}, d = 5, RBF(2), λ = 0.1",
        lambda: kmref.fit_ridge_cg(*_regression(n), ridge=0.1, rng=0, tol=1e-6),
        {},
        slow=True,
    )


def rows():
    for size in [(20, 3, 100), (500, 5, 300), (10_000, 10, 1000), (3000, 300, 1000)]:
        for form in ("pairs", "phase"):
            yield _fourier(*size, form)
    yield _fourier(10_000, 1, 1000, "pairs", offset=1.7e9)
    for size in [(20, 3, 10), (500, 5, 100), (10_000, 10, 500), (5000, 100, 300)]:
        yield _nystrom(*size)
    yield _nystrom(10_000, 3, 500, "clustered")
    for size in [(20, 3, 10), (10_000, 10, 500)]:
        yield _nystrom_transform(*size)
    yield _feature_ridge(1_000_000, "Fourier")
    yield _feature_ridge(1_000_000, "Nyström")
    yield _conjugate_gradients(20_000)
    yield _conjugate_gradients(100_000)
