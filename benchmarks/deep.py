"""Attention beside torch in float64, and the NTK beside the textbook recursion in NumPy."""

from functools import partial
from itertools import product

import numpy as np

import kmref
from benchmarks.harness import Row, on_one_thread


def textbook_ntk(k, X, Z):
    """The recursion on cosines. It loses half its digits at nearly parallel points."""
    w, b, d = k.weight_variance, k.bias_variance, X.shape[1]
    xx, zz = w / d * (X * X).sum(1)[:, None] + b, w / d * (Z * Z).sum(1) + b
    theta = sigma = w / d * X @ Z.T + b
    for _ in range(k.depth):
        if k.activation == "relu":
            norms = np.sqrt(xx * zz)
            cosine = np.clip(sigma / norms, -1, 1)
            rest = np.pi - np.arccos(cosine)
            value, slope = norms * (np.sqrt(1 - cosine**2) + rest * cosine), rest
            gain, xx, zz = w / (2 * np.pi), w / 2 * xx + b, w / 2 * zz + b
        else:
            scale, gain = (1 + 2 * xx) * (1 + 2 * zz), 2 * w / np.pi
            value, slope = np.arcsin(2 * sigma / np.sqrt(scale)), 2 / np.sqrt(scale - 4 * sigma**2)
            xx, zz = (gain * np.arcsin(2 * v / (1 + 2 * v)) + b for v in (xx, zz))
        sigma = gain * value + b
        theta = sigma + gain * slope * theta
    return theta


def rows():
    import torch

    def by_torch(Q, K, V, causal):
        tensors = (torch.from_numpy(A)[None, None] for A in (Q, K, V))
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(*tensors, is_causal=causal)[0, 0].numpy()

    rng = np.random.default_rng(0)

    def attention(n, d, causal):
        tokens = rng.normal(size=(3, n, d))
        return Row(
            f"{'causal ' * causal}softmax attention, n = {n:,}, d = {d}",
            partial(kmref.softmax_attention, *tokens, causal=causal),
            {"torch": partial(by_torch, *tokens, causal)},
        )

    for size in (20, 64, False), (900, 32, False), (4000, 64, False), (4000, 64, True):
        yield attention(*size)
    yield on_one_thread(attention(2000, 64, False))
    phi = kmref.positive_features(dims=16, features=128, rng=0)
    yield Row(
        "causal linear attention, n = 100,000, d = 16, 128 features",
        partial(kmref.linear_attention, *rng.normal(size=(3, 100_000, 16)), phi, causal=True),
        {},
    )
    sizes = [(20, "relu", False), (300, "relu", False), (300, "erf", False)]
    for n, activation, cross in [*sizes, *product([2000], ("relu", "erf"), (False, True))]:
        k, (X, Z) = kmref.NTK(3, activation, 1.5, 0.1), rng.normal(size=(2, n, 10))
        Z = Z if cross else X
        yield Row(
            f"NTK, {activation}, depth 3, {'cross, ' * cross}n = {n:,}, d = 10",
            partial(k, X, Z),
            {"NumPy": partial(textbook_ntk, k, X, Z)},
            agreement=1e-6,
        )
