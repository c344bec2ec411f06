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


def torch_attention(Q, K, V, causal=False, mask=None, dO=None):
    """The output, or with `dO` the three gradients. A causal mask is aligned to the last key."""
    import torch

    tensors = [torch.from_numpy(A).requires_grad_(dO is not None) for A in (Q, K, V)]
    output = torch.nn.functional.scaled_dot_product_attention(
        *tensors,
        attn_mask=None if mask is None else torch.from_numpy(mask),
        is_causal=causal and Q.shape[-2] > 1,
    )
    if dO is None:
        return output.numpy()
    return [A.numpy() for A in torch.autograd.grad(output, tensors, torch.from_numpy(dO))]


def attention_rows(rng):
    def row(n, d, heads=(1, 1), *, causal=False, mask="", backward=False, decoding=False):
        Q, K, V, dO = rng.normal(size=(4, *heads, n, d))
        masks = {
            "scattered": lambda: rng.random((n, n)) < 0.7,
            "padding": lambda: np.arange(n) < rng.integers(n // 2, n, (heads[0], 1, 1, 1)),
            "window": lambda: abs(np.arange(n) - np.arange(n)[:, None]) < 128,
        }
        options = {"causal": causal} | ({"mask": masks[mask]()} if mask else {})
        options |= {"dO": dO} if backward else {}
        tokens = Q[..., -1:, :].copy() if decoding else Q, K, V
        name = "attention backward" if backward else "softmax attention"
        words = [f"{'causal ' * causal}{name}", "one query" * decoding, mask and f"{mask} mask"]
        words += [f"{heads[0]} × {heads[1]} heads" * (heads != (1, 1)), f"n = {n:,}, d = {d}"]
        ours = kmref.attention_backward if backward else kmref.softmax_attention
        return Row(
            ", ".join(filter(None, words)),
            partial(ours, *tokens, **options, alignment="last"),
            {"torch": partial(torch_attention, *tokens, **options)},
        )

    yield from (row(20, 64), row(900, 32), row(4000, 64), row(4000, 64, causal=True))
    yield on_one_thread(row(2000, 64))
    yield row(48, 16, (32, 4))
    yield row(384, 64, (2, 8), causal=True)
    yield row(3000, 64, (1, 8), causal=True, decoding=True)
    yield row(24, 32, mask="scattered")
    yield row(1500, 48, mask="scattered")
    yield row(300, 64, (6, 4), mask="padding")
    yield row(2500, 64, mask="window")
    yield row(20, 64, backward=True)
    yield row(1800, 64, backward=True)
    yield row(256, 32, (4, 4), causal=True, backward=True)


def rows():
    rng = np.random.default_rng(0)
    yield from attention_rows(rng)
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
