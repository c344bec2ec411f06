"""torch's `scaled_dot_product_attention` on the CPU, by each of its two backends there."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from kmref.arithmetic import F64
from kmref.subjects.libraries.adapter import Adapter, guarded

Array = NDArray[Any]


def _attend(
    backend: Any, Q: F64, K: F64, V: F64, scale: float, causal: bool, *dO: F64, mask: Array | None
) -> Any:
    """torch takes a mask or `is_causal`, so both become one mask.

    Its fused backend needs V as wide as Q, which columns of zeros give without changing a sum.
    """
    width = max(Q.shape[-1], V.shape[-1])
    arrays = [torch.tensor(np.array(A, order="C"), requires_grad=bool(dO)) for A in (Q, K, V)]
    padded = [torch.nn.functional.pad(A, (0, width - A.shape[-1])).contiguous() for A in arrays]
    if mask is not None and causal:
        mask, causal = np.tril(mask), False
    seen = None if mask is None else torch.tensor(np.array(mask, order="C"))
    with sdpa_kernel(backend):
        attend = torch.nn.functional.scaled_dot_product_attention
        output = attend(*padded, seen, is_causal=causal, scale=scale)[..., : V.shape[-1]]
    if not dO:
        return output
    gradients = torch.autograd.grad(output, arrays, torch.tensor(np.array(dO[0], order="C")))
    return dict(zip(("dQ", "dK", "dV"), gradients, strict=True))


@guarded
def fused(*arguments: Any, mask: Array | None = None) -> Any:
    return _attend(SDPBackend.FLASH_ATTENTION, *arguments, mask=mask)


@guarded
def unfused(*arguments: Any, mask: Array | None = None) -> Any:
    return _attend(SDPBackend.MATH, *arguments, mask=mask)


ADAPTERS = [
    Adapter(
        f"scaled_dot_product_attention, {backend}",
        operation,
        function,
        dtype=dtype,
        declared={"masks": True, "batched": True, "alignment": "first"},
    )
    for operation in ("attention", "attention_backward")
    for backend, function in (("flash", fused), ("math", unfused))
    for dtype in ("float64", "float32")
]
