"""Arrays of other libraries, which may live on a GPU. None of those libraries is imported."""

from typing import Any

from kmref.cases.precision import numpy_dtype


def on_host(value: Any) -> Any:
    """A torch or CuPy array as a NumPy array of the same dtype, and anything else as it is."""
    if hasattr(value, "detach"):
        # GPyTorch's lazy matrices are computed by `to_dense`, and only then require gradients.
        tensor = value.to_dense().detach().cpu()
        if str(tensor.dtype) == "torch.bfloat16":
            return tensor.float().numpy().astype(numpy_dtype("bfloat16"))
        return tensor.numpy()
    if hasattr(value, "get") and hasattr(value, "__cuda_array_interface__"):
        return value.get()
    return value
