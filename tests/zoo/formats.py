"""Narrow formats, emulated in float32 arrays."""

import ml_dtypes
import numpy as np


def single(values):
    return np.asarray(values, np.float32)


def bfloat16(values):
    return single(values).astype(ml_dtypes.bfloat16).astype(np.float32)


def tf32(values):
    """Tensor cores ignore the last 13 bits. cuBLAS rounds first, but Triton does not."""
    return (np.array(values, np.float32).view(np.uint32) & 0xFFFFE000).view(np.float32)
