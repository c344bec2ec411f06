"""Attention beside torch in float64, and the NTK beside the textbook recursion in NumPy."""

from functools import partial

import numpy as np

import kmref
from benchmarks.harness import Row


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
    for n, causal in ((20, False), (4000, False), (4000, True)):
        tokens = rng.normal(size=(3, n, 64))
        yield Row(
            f"{'causal ' * causal}softmax attention, n = {n:,}, d = 64",
            partial(kmref.softmax_attention, *tokens, causal=causal),
            {"torch": partial(by_torch, *tokens, causal)},
        )
    phi = kmref.positive_features(dims=16, features=128, rng=0)
    yield Row(
        "causal linear attention, n = 100,000, d = 16, 128 features",
        partial(kmref.linear_attention, *rng.normal(size=(3, 100_000, 16)), phi, causal=True),
        {},
    )
    for n, activation in ((20, "relu"), (2000, "relu"), (2000, "erf")):
        k, X = kmref.NTK(3, activation, 1.5, 0.1), rng.normal(size=(n, 10))
        yield Row(
            f"NTK, {activation}, depth 3, n = {n:,}, d = 10",
            partial(k, X),
            {"NumPy": partial(textbook_ntk, k, X, X)},
            agreement=1e-6,
        )
