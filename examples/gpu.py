"""RBF kernels and attention in torch, on a GPU if there is one.

python examples/gpu.py                  the RBF kernels
python examples/gpu.py flash cudnn      these backends of attention; also efficient and math

A CPU has no TF32, so there `with_tf32` is plain float32, and only unstable.
"""

import sys

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import kmref

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def tensors(*arrays):
    return [torch.as_tensor(np.array(array, order="C"), device=DEVICE) for array in arrays]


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


def attention(backend, dtype):
    """One adapter for the operations `attention` and `attention_backward`."""

    def attend(Q, K, V, scale, causal, dO=None, *, mask=None):
        leaves = [A.to(dtype).requires_grad_(dO is not None) for A in tensors(Q, K, V)]
        if mask is not None:  # torch takes a mask or is_causal, and not both
            [mask], causal = tensors(np.tril(mask) if causal else mask), False
        try:
            with sdpa_kernel(backend):
                output = torch.nn.functional.scaled_dot_product_attention(
                    *leaves, mask, is_causal=causal, scale=scale
                )
        except RuntimeError as error:
            if "No available kernel" in str(error) or "No viable backend" in str(error):
                raise NotImplementedError from error  # the backend declines this case
            raise
        if dO is None:
            return output
        found = torch.autograd.grad(output, leaves, tensors(dO)[0].to(dtype))
        return dict(zip(("dQ", "dK", "dV"), found, strict=True))

    return attend


# Each backend, its dtypes, and what else it takes.
MASKS = {"masks": True, "alignment": "first"}
HALF = torch.float16, torch.bfloat16
BACKENDS = {
    "flash": (SDPBackend.FLASH_ATTENTION, HALF, {}),
    "efficient": (SDPBackend.EFFICIENT_ATTENTION, (torch.float32, *HALF), MASKS),
    "cudnn": (SDPBackend.CUDNN_ATTENTION, HALF, MASKS),
    "math": (SDPBackend.MATH, (torch.float32, torch.bfloat16), MASKS),
}


def check_attention(name):
    backend, dtypes, facts = BACKENDS[name]
    for operation in ("attention", "attention_backward"):
        for dtype in dtypes:
            known = {"dtype": dtype, "dims": 64, "batched": True} | facts
            report = kmref.check(attention(backend, dtype), operation=operation, name=name, **known)
            print(report, end="\n\n", flush=True)


def check_kernels():
    for function, inside in [
        (direct, None),
        (with_tf32, None),
        (with_tf32, "tf32"),
        (with_autocast, None),
    ]:
        print(kmref.check(function, "rbf", dtype="float32", internal_dtype=inside), end="\n\n")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        check_attention(name)
    if not sys.argv[1:]:
        check_kernels()
