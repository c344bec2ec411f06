"""RBF kernels in torch, on a GPU if there is one: `python examples/gpu.py`.

A CPU has no TF32, so there `with_tf32` is plain float32, and only unstable.
"""

import numpy as np
import torch

import kmref

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def tensors(*arrays):
    return [torch.as_tensor(np.ascontiguousarray(array), device=DEVICE) for array in arrays]


def direct(kernel, X, Z):
    """Subtract the points, then square. The result stays on the device."""
    X, Z = tensors(X, Z)
    return torch.exp(-kernel.gamma * (X[:, None] - Z).square().sum(-1))


def expanded(kernel, X, Z):
    X, Z = tensors(X, Z)
    squared = X.square().sum(1)[:, None] + Z.square().sum(1) - 2 * (X @ Z.T)
    return torch.exp(-kernel.gamma * squared.clamp_min(0))


def with_tf32(kernel, X, Z):
    """The usual fast form, with the setting that training scripts often turn on."""
    torch.backends.cuda.matmul.allow_tf32 = True
    return expanded(kernel, X, Z)


def with_autocast(kernel, X, Z):
    with torch.autocast(DEVICE, torch.bfloat16):
        return expanded(kernel, X, Z)


if __name__ == "__main__":
    for function, inside in [
        (direct, None),
        (with_tf32, None),
        (with_tf32, "tf32"),
        (with_autocast, None),
    ]:
        print(kmref.check(function, "rbf", dtype="float32", internal_dtype=inside), end="\n\n")
