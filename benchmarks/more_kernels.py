"""The Gram matrices of the kernels that the checker draws on request.

Where no installed library has the kernel, the peer is its formula in NumPy and SciPy, in place.
"""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics import pairwise

import kmref
from benchmarks.harness import Row
from benchmarks.kernels import LENGTH, points

ROWS = 1500


def _gpytorch(name: str, parameter: str, value: float, **options: int) -> dict[str, Callable]:
    if not importlib.util.find_spec("gpytorch"):
        return {}
    import gpytorch
    import torch

    kernel = getattr(gpytorch.kernels, name)(**options).double()
    setattr(kernel, parameter, torch.tensor(value, dtype=torch.float64))

    @torch.no_grad()
    def gram(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
        return kernel(torch.from_numpy(X), torch.from_numpy(Z)).to_dense().numpy()

    return {"GPyTorch": gram}


def _powered(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    s = cdist(X / LENGTH, Z / LENGTH, "sqeuclidean")
    return np.exp(np.negative(np.power(s, 0.7, out=s), out=s), out=s)


def _spherical(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    r = np.minimum(cdist(X / LENGTH, Z / LENGTH), 1)
    return (r * r * 0.5 - 1.5) * r + 1


def _arc_cosine(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    a, b = np.linalg.norm(X, axis=1, keepdims=True), np.linalg.norm(Z, axis=1, keepdims=True)
    cosine = np.clip((X / a) @ (Z / b).T, -1, 1)
    return (np.sqrt(1 - cosine * cosine) + np.arccos(-cosine) * cosine) * (a / np.pi) * b.T


def _tanimoto(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    shared = X @ Z.T
    return np.divide(shared, np.vecdot(X, X)[:, None] + np.vecdot(Z, Z) - shared, out=shared)


def _sheet(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    K = np.minimum(X[:, :1], Z[:, 0])
    for k in range(1, X.shape[1]):
        K *= np.minimum(X[:, k, None], Z[:, k])
    return K


def _delta(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    return (cdist(X, Z, "sqeuclidean") == 0).astype(float)


def _thin_plate(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    s = cdist(X, Z, "sqeuclidean")
    return np.log(s, out=np.zeros_like(s), where=s > 0) * s / 2


def rows() -> Iterator[Row]:
    wendland = _gpytorch("PiecewisePolynomialKernel", "lengthscale", LENGTH, q=1)
    chi2 = partial(pairwise.chi2_kernel, gamma=0.5)
    sigmoid = partial(pairwise.sigmoid_kernel, gamma=0.5, coef0=-1)
    plain, whole = np.asarray, lambda X: np.round(3 * X)
    for kernel, peers, d, prepare in [
        (kmref.PoweredExponential(1.4, LENGTH), {"SciPy": _powered}, 4, plain),
        (kmref.PiecewisePolynomial(1, LENGTH), wendland, 4, plain),
        (kmref.Spherical(LENGTH), {"SciPy": _spherical}, 3, plain),
        (kmref.Cosine(LENGTH), _gpytorch("CosineKernel", "period_length", LENGTH / 2), 1, plain),
        (kmref.Brownian(), {"NumPy": _sheet}, 1, np.abs),
        (kmref.Brownian(), {"NumPy": _sheet}, 3, np.abs),
        (kmref.ArcCosine(1), {"NumPy": _arc_cosine}, 3, plain),
        (kmref.ArcCosine(1), {"NumPy": _arc_cosine}, 100, plain),
        (kmref.Tanimoto(), {"NumPy": _tanimoto}, 256, lambda X: (X > 0.05).astype(float)),
        (kmref.ChiSquared(0.5), {"scikit-learn": chi2}, 32, np.abs),
        (kmref.Delta(), {"SciPy": _delta}, 3, whole),
        (kmref.Sigmoid(0.5, -1), {"scikit-learn": sigmoid}, 20, plain),
        (kmref.Polyharmonic(2), {"SciPy": _thin_plate}, 2, plain),
        (kmref.Matern(np.inf, LENGTH), {"scikit-learn": gp.Matern(LENGTH, nu=np.inf)}, 4, plain),
    ]:
        sets = [prepare(points(ROWS, d, seed=seed)) for seed in (0, 1)]
        calls = {name: partial(peer, *sets) for name, peer in peers.items()}
        title = f"{type(kernel).__name__}, cross, n = {ROWS:,}, d = {d}"
        yield Row(title, partial(kernel, *sets), calls, agreement=1e-7)
