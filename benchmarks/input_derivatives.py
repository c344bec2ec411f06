"""Derivatives by the points, beside compiled automatic differentiation and two closed forms."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import kmref
from benchmarks.harness import Row
from benchmarks.kernels import LENGTH, points

KERNELS = {
    "RBF": kmref.RBF(LENGTH),
    "Matérn 5/2": kmref.Matern(2.5, LENGTH),
    "Periodic": kmref.Periodic(2.0, LENGTH),
    "Wendland": kmref.PiecewisePolynomial(1, 2.0),
}


def _jax(name: str, order: int) -> Callable[..., object]:
    """Compiled beforehand. Its Matérn and Wendland are NaN at x = z, so every row has Z ≠ X."""
    import jax
    import jax.numpy as jnp

    def k(x: jax.Array, z: jax.Array) -> jax.Array:
        s = jnp.sum((x - z) ** 2)
        if name == "RBF":
            return jnp.exp(s / (-2 * LENGTH**2))
        if name == "Periodic":
            return jnp.exp(-2 / LENGTH**2 * jnp.sum(jnp.sin(np.pi / 2 * (x - z)) ** 2))
        if name == "Wendland":
            r, j = jnp.minimum(jnp.sqrt(s) / 2, 1), len(x) // 2 + 2
            return (1 - r) ** (j + 1) * ((j + 1) * r + 1)
        t = jnp.sqrt(5 * s) / LENGTH
        return (1 + t + t * t / 3) * jnp.exp(-t)

    one = jax.grad(k) if order == 1 else jax.jacfwd(jax.grad(k), 1)
    every = jax.jit(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))

    def call(X: np.ndarray, Z: np.ndarray) -> object:
        with jax.enable_x64(True):
            return np.asarray(every(X, Z))

    return call


def _gpytorch(name: str, X: np.ndarray, Z: np.ndarray) -> object:
    """It gives the values and the gradients too, in one matrix."""
    import gpytorch
    import torch

    kind = gpytorch.kernels.RBFKernelGrad if name == "RBF" else gpytorch.kernels.Matern52KernelGrad
    (kernel := kind().double()).lengthscale = torch.tensor(LENGTH, dtype=torch.float64)
    with torch.no_grad():
        M = kernel(torch.from_numpy(X), torch.from_numpy(Z)).to_dense().numpy()
    return M.reshape(len(X), -1, len(Z), X.shape[1] + 1)[:, 1:, :, 1:].transpose(0, 2, 1, 3)


def _gpy(name: str, X: np.ndarray, Z: np.ndarray) -> object:
    import GPy

    kernel = GPy.kern.RBF(X.shape[1], lengthscale=LENGTH)
    return kernel.gradients_XX(np.ones((len(X), len(Z))), X, Z)


def _row(name: str, order: int, n: int, d: int) -> Row:
    peers = {"JAX": _jax(name, order)} if importlib.util.find_spec("jax") else {}
    if order == 2 and name in ("RBF", "Matérn 5/2") and importlib.util.find_spec("gpytorch"):
        peers["GPyTorch"] = partial(_gpytorch, name)
    if order == 2 and name == "RBF" and importlib.util.find_spec("GPy"):
        peers["GPy"] = partial(_gpy, name)
    sets, ours = (points(n, d), points(n, d, seed=1)), (kmref.input_gradient, kmref.input_hessian)
    return Row(
        f"{name} {'gradient' if order == 1 else 'Hessian'}, n = {n:,}, d = {d}",
        partial(ours[order - 1], KERNELS[name], *sets),
        {peer: partial(function, *sets) for peer, function in peers.items()},
    )


def rows() -> Iterator[Row]:
    yield _row("RBF", 1, 1500, 3)
    yield _row("Matérn 5/2", 1, 700, 20)
    yield _row("RBF", 2, 20, 3)
    yield _row("RBF", 2, 700, 3)
    yield _row("Matérn 5/2", 2, 700, 3)
    yield _row("Matérn 5/2", 2, 150, 20)
    yield _row("Periodic", 2, 700, 3)
    yield _row("Wendland", 2, 700, 3)
