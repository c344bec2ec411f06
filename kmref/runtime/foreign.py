"""Arrays of other libraries, which may live on a GPU. None of those libraries is imported."""

from typing import Any

import numpy as np

from kmref.runtime.formats import FORMATS, FloatFormat, numpy_dtype


def on_host(value: Any) -> Any:
    """A torch or CuPy array, or a list of them, in NumPy with the same dtype.

    Anything else, JAX arrays and data frames included, is left for `np.asarray`.
    """
    kind = type(value)  # a data frame would answer for any attribute that names a column
    if kind in (list, tuple):
        foreign = any(map(_needs_help, set(map(type, value))))
        return [on_host(item) for item in value] if foreign else value
    if hasattr(kind, "detach"):
        # GPyTorch's lazy matrices are computed by `to_dense`, and only then require gradients.
        tensor = value.to_dense().detach().cpu()
        name = str(tensor.dtype).removeprefix("torch.")
        if name.startswith(("bfloat", "float8")):
            return tensor.float().numpy().astype(numpy_dtype(name))
        return tensor.numpy(force=True)
    if hasattr(kind, "get") and hasattr(value, "__cuda_array_interface__"):
        return value.get()
    return value


def dense(value: Any) -> Any:
    """`on_host`, with every entry of a sparse or lazy matrix written out. A masked one is NaN."""
    kind = type(value)
    if kind in (list, tuple):
        return value if set(map(type, value)) <= {float, int} else [dense(item) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    if hasattr(kind, "matmat"):  # SciPy's LinearOperator
        return value.matmat(np.eye(value.shape[1]))
    if hasattr(kind, "detach") or hasattr(kind, "columns"):
        return on_host(value)
    for method in ("toarray", "todense", "to_dense", "as_matrix"):
        if hasattr(kind, method):
            return on_host(getattr(value, method)())
    unknown_to_numpy = not hasattr(kind, "__array__") and not hasattr(kind, "get")
    return value.tolist() if unknown_to_numpy and hasattr(kind, "tolist") else on_host(value)


def is_always_2d(value: object) -> bool:
    """Whether a vector in this container has to be a row or a column."""
    return isinstance(value, np.matrix) or hasattr(type(value), "toarray")


def _needs_help(kind: type) -> bool:
    nested = kind in (list, tuple)
    return nested or hasattr(kind, "detach") or hasattr(kind, "__cuda_array_interface__")


def format_of(value: object) -> FloatFormat:
    """The format that these numbers came in: the coarsest, if there are several.

    Whole numbers, Python's floats and anything wider count as float64.
    """
    names = {dtype.name for dtype in _dtypes(value)}
    if coarse := sorted(name for name in names if name.startswith(("float4", "float6_", "float8"))):
        raise TypeError(f"{coarse[0]} keeps too few digits to judge; use bfloat16 or wider")
    return max((FORMATS[name] for name in names & FORMATS.keys() | {"float64"}), key=lambda f: f.u)


def _dtypes(value: Any) -> set[np.dtype[Any]]:
    """The NumPy types in an array, in the columns of a frame or in the rows of a list."""
    if type(value) in (list, tuple):
        plain = set(map(type, value)) <= {float, int}
        return set() if plain else set().union(*map(_dtypes, value))
    if hasattr(type(value), "columns") and hasattr(type(value), "dtypes"):
        # NumPy would widen all the columns to one type, so ask one column of each type.
        examples = dict(zip(value.dtypes, range(len(value.columns)), strict=True)).values()
        by_position = getattr(value, "iloc", value)
        return {np.asarray(by_position[:, k]).dtype for k in examples}
    return {np.asarray(on_host(value)).dtype}
