"""Gram matrices, in float64 and certified."""

import importlib.util
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from mpmath import mp
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics import pairwise

import kmref
from benchmarks.harness import Row, on_one_thread

LENGTH = 1.3


def points(n: int, d: int, kind: str = "", seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng([seed, n, d])
    X = rng.normal(size=(n, d)) / d**0.5
    if kind == "clustered":
        X += 10 * np.random.default_rng(d).normal(size=(5, d))[rng.integers(5, size=n)] / d**0.5
    return X + 100 * (kind == "offset")


def _gpytorch(nu: float | None) -> dict[str, Callable[..., object]]:
    if not importlib.util.find_spec("gpytorch"):
        return {}
    import gpytorch
    import torch

    kernel = gpytorch.kernels.MaternKernel(nu) if nu else gpytorch.kernels.RBFKernel()
    kernel.double().lengthscale = torch.tensor(LENGTH, dtype=torch.float64)

    def gram(*sets: np.ndarray) -> object:
        with torch.no_grad():
            return kernel(*map(torch.from_numpy, sets)).to_dense().numpy()

    return {"GPyTorch": gram}


def _row(
    name: str, kernel: kmref.Kernel, peers: dict, n: int, d: int, cross: bool, kind: str = ""
) -> Row:
    sets = [points(n, d, kind, seed) for seed in range(1 + cross)]
    title = f"{name}, {'cross, ' * cross}n = {n:,}, d = {d:,}{kind and ', '}{kind}"
    calls = {peer: partial(function, *sets) for peer, function in peers.items()}
    marks = {
        "narrow": "GPyTorch" in peers and n >= 2000 and d <= 20,
        "one_product": name in ("Linear", "Cosine") or (name == "RBF" and d >= 1000),
    }
    return Row(title, partial(kernel, *sets), calls, agreement=1e-7, **marks)


def _rbf_peers(n: int, d: int) -> dict[str, Callable[..., object]]:
    """scikit-learn has two RBFs. Where it is not plain which is the faster, both run."""
    peers = {"scikit-learn (GP)": gp.RBF(LENGTH)} if n * n * d < 1e9 else {}
    peers["scikit-learn (pairwise)"] = partial(pairwise.rbf_kernel, gamma=0.5 / LENGTH**2)
    return peers | _gpytorch(None)


def _matern_peers() -> dict[str, Callable[..., object]]:
    return {"scikit-learn": gp.Matern(LENGTH, nu=2.5)} | _gpytorch(2.5)


def _main_grid() -> Iterator[Row]:
    for n, d, cross in itertools.product((20, 4000), (3, 20, 200), (False, True)):
        yield _row("RBF", kmref.RBF(LENGTH), _rbf_peers(n, d), n, d, cross)
        yield _row("Matérn 5/2", kmref.Matern(2.5, LENGTH), _matern_peers(), n, d, cross)
        peers = {"scikit-learn": partial(pairwise.laplacian_kernel, gamma=1 / d**0.5)}
        yield _row("Laplacian", kmref.Laplacian(d**0.5), peers, n, d, cross)


def _other_shapes() -> Iterator[Row]:
    shapes = [(200, 5, ""), (700, 8, ""), (2500, 1, ""), (1500, 1000, ""), (2500, 50, "offset")]
    shapes += [(2500, 16, "clustered"), (2500, 100, "clustered"), (1800, 300, "clustered")]
    for (n, d, kind), cross in itertools.product(shapes, (False, True)):
        yield _row("RBF", kmref.RBF(LENGTH), _rbf_peers(n, d), n, d, cross, kind)
    for (n, d, kind), cross in itertools.product(
        [(2100, 12, "clustered"), (2100, 6, "offset")], (False, True)
    ):
        yield _row("Matérn 5/2", kmref.Matern(2.5, LENGTH), _matern_peers(), n, d, cross, kind)


def _one_thread() -> Iterator[Row]:
    for n, d, cross in (2000, 10, False), (2000, 10, True), (1200, 150, True):
        yield on_one_thread(_row("RBF", kmref.RBF(LENGTH), _rbf_peers(n, d), n, d, cross))
    yield on_one_thread(
        _row("Matérn 5/2", kmref.Matern(2.5, LENGTH), _matern_peers(), 2000, 10, True)
    )


def _other_calls() -> Iterator[Row]:
    kernel, X, Z = kmref.RBF(LENGTH), points(20, 3), points(20, 3, seed=1)
    yield Row(
        "RBF, made anew for each call, cross, n = 20, d = 3",
        lambda: kmref.RBF(LENGTH)(X, Z),
        {"scikit-learn": lambda: gp.RBF(LENGTH)(X, Z)},
    )
    for n, m, d in (5000, 1, 8), (100_000, 10, 300):
        sets = points(n, d), points(m, d, seed=1)
        peers = {name: partial(peer, *sets) for name, peer in _rbf_peers(m, d).items()}
        yield Row(f"RBF, {n:,} × {m}, d = {d}", partial(kernel, *sets), peers)


def _other_kernels() -> Iterator[Row]:
    scales = np.linspace(0.5, 2, 10)
    composite = (
        2 * kmref.RBF(3) * kmref.Periodic(1, LENGTH) + kmref.RationalQuadratic(0.8),
        2 * gp.RBF(3) * gp.ExpSineSquared(LENGTH, 1) + gp.RationalQuadratic(1, 0.8),
    )
    for name, kernel, peer, n, d in [
        ("RBF, ten lengthscales", kmref.RBF(scales), gp.RBF(scales), 2500, 10),
        ("Matérn 0.8", kmref.Matern(0.8), gp.Matern(nu=0.8), 1000, 4),
        ("Rational quadratic", kmref.RationalQuadratic(2), gp.RationalQuadratic(1, 2), 2500, 6),
        ("Composite", *composite, 2000, 1),
        ("Linear", kmref.Linear(), pairwise.linear_kernel, 3000, 64),
        ("Cubic", kmref.Polynomial(3), partial(pairwise.polynomial_kernel, gamma=1), 2500, 30),
        ("Cosine", kmref.CosineSimilarity(), pairwise.cosine_similarity, 3000, 384),
    ]:
        for cross in (False, True):
            yield _row(name, kernel, {"scikit-learn": peer}, n, d, cross)


def _in_mpmath(profile: Callable[..., object], X: np.ndarray) -> np.ndarray:
    """One triangle at 128 bits, with no proof that they are enough."""
    K = np.empty((len(X), len(X)))
    with mp.workprec(128):
        rows = [[mp.mpf(value) / LENGTH for value in row] for row in X.tolist()]
        for i, j in itertools.combinations_with_replacement(range(len(X)), 2):
            square = mp.fsum((a - b for a, b in zip(rows[i], rows[j], strict=True)), squared=True)
            K[i, j] = K[j, i] = float(profile(square))
    return K


def _certified() -> Iterator[Row]:
    def matern(square: object) -> object:
        s = mp.sqrt(5 * square)
        return (1 + s + s * s / 3) * mp.exp(-s)

    for name, kernel, profile, d in [
        ("RBF", kmref.RBF(LENGTH), lambda square: mp.exp(-square / 2), 3),
        ("RBF", kmref.RBF(LENGTH), lambda square: mp.exp(-square / 2), 20),
        ("Matérn 5/2", kmref.Matern(2.5, LENGTH), matern, 5),
    ]:
        X = points(150, d)
        ours, theirs = partial(kmref.exact.gram, kernel, X), partial(_in_mpmath, profile, X)
        yield Row(f"Certified {name}, n = 150, d = {d}", ours, {"mpmath": theirs}, agreement=0)


def rows() -> Iterator[Row]:
    return itertools.chain(
        _main_grid(), _other_shapes(), _one_thread(), _other_calls(), _other_kernels(), _certified()
    )
