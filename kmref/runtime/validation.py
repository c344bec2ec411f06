"""Turn what users pass into finite float64 values, exactly, or say why that cannot be done."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.blas import dasum

from kmref.runtime.arrays import F64
from kmref.runtime.foreign import on_host
from kmref.runtime.memory import require_memory

_FLOAT64 = np.dtype(np.float64)
_KINDS = {"c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates", "m": "times"}


def all_finite(array: F64) -> bool:
    """Whether no entry is NaN or infinite."""
    # On a small array, one BLAS call costs a sixth of `isfinite` and `all`.
    if 0 < array.size <= 8192 and math.isfinite(dasum(array.ravel())):
        return True
    if array.size > 2**22:  # no temporary array: NaN and infinity reach one extreme or the other
        return math.isfinite(array.min()) and math.isfinite(array.max())
    return bool(np.isfinite(array).all())


def real_array(value: object, name: str) -> F64:
    """`value` as a finite float64 array of any shape. It may share memory with `value`."""
    if type(value) is float:
        value = np.asarray(value)
    array = value if type(value) is np.ndarray and value.dtype is _FLOAT64 else _exact(value, name)
    if not all_finite(array):
        where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        found = "NaN" if np.isnan(array[where]) else "infinite"
        raise ValueError(f"{name}{list(where) or ''} is {found}; every value must be finite")
    return array


def points(value: ArrayLike, name: str = "X") -> F64:
    """`value` as a matrix with one point in each row. A 1-D array is n points on a line."""
    array = real_array(value, name)
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions (rows are points), not {array.ndim}")
    if array.shape[1] == 0:
        raise ValueError(f"{name} has no columns")
    return array


def column_names(value: object) -> tuple[object, ...] | None:
    """The column names of a data frame, or None for anything else."""
    names = getattr(value, "columns", None)
    return None if names is None else tuple(names)


def points_like(
    value: ArrayLike, dims: int, names: tuple[object, ...] | None, name: str = "Z", other: str = "X"
) -> F64:
    """Points that must have the `dims` columns of `other`, and its `names` if both are frames."""
    array = points(value, name)
    if array.shape[1] != dims:
        hint = " (a 1-D array is n points on a line)" if 1 in (dims, array.shape[1]) else ""
        raise ValueError(f"{name} has {array.shape[1]} columns but {other} has {dims}{hint}")
    if names is not None and (given := column_names(value)) not in (None, names):
        raise ValueError(f"{name} has the columns {given} but {other} has {names}")
    return array


def point_pair(X: ArrayLike, Z: ArrayLike | None) -> tuple[F64, F64]:
    """Two sets of points with the same columns. Without `Z`, both are the same object."""
    left = points(X)
    if Z is None or Z is X:
        return left, left
    return left, points_like(Z, left.shape[1], column_names(X))


def number(value: object, name: str, *, zero: bool = False) -> float:
    """A finite number above 0, or from 0 if `zero`."""
    if isinstance(value, int | float) and type(value) is not bool and 0 < value < 2**53:
        return float(value)  # for an int, the general way would add a sixth to a small fit
    array = real_array(value, name)
    if array.ndim:
        raise TypeError(f"{name} must be one number, not an array of shape {array.shape}")
    result = float(array)
    if result < 0 or (result == 0 and not zero):
        raise ValueError(f"{name} must be {'0 or more' if zero else 'positive'}, not {result}")
    return result


def whole_number(value: object, name: str, least: int = 1) -> int:
    """An integer from `least` up. A float such as 2.0 counts."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value % 1 != 0 or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(math.floor(value))  # noqa: RUF046 (NumPy scalars floor to NumPy scalars)


def generator(rng: object) -> np.random.Generator:
    """A generator from a seed or a generator. There is no default source of randomness."""
    if isinstance(rng, np.random.Generator):
        return rng
    if not isinstance(rng, numbers.Integral):
        raise TypeError(f"rng must be a seed or a numpy.random.Generator, not {rng!r}")
    return np.random.default_rng(whole_number(rng, "rng", least=0))


def numeric_array(value: Any, name: str) -> NDArray[Any]:
    """Any array of real numbers in NumPy, in its own dtype. It is copied only if it must be."""
    rows = value if isinstance(value, list | tuple) else [value]
    maskable = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, rows)))
    if maskable and any(map(np.ma.is_masked, rows)):
        raise ValueError(f"{name} has masked entries; fill or drop them first")
    if hasattr(type(value), "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    try:
        given: NDArray[Any] = np.asarray(on_host(value))
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if given.dtype.kind in _KINDS:
        raise TypeError(f"{name} must hold real numbers, not {_KINDS[given.dtype.kind]}")
    if given.dtype.names:
        raise TypeError(f"{name} must hold real numbers, not records ({given.dtype!s:.60})")
    if given.dtype == object:
        for item in given.flat:
            if not isinstance(item, numbers.Real | np.bool_):
                found = "text" if isinstance(item, str) else type(item).__name__
                raise TypeError(f"{name} must hold real numbers, not {found} ({item!r:.40})")
    return given


def _exact(value: Any, name: str) -> F64:
    """Convert to float64 without changing any value."""
    given = numeric_array(value := on_host(value), name)
    remedy = "pass fewer rows at a time"
    require_memory(8 * given.size, f"converting {name} to float64", remedy)
    try:
        with np.errstate(over="ignore"):
            array = given.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for float64") from None
    wide = given.dtype == object or given.dtype.itemsize > 8
    if wide or (given.dtype.itemsize == 8 and _past_whole_numbers(array)):
        _require_unchanged(value, array, name)
    return array


def _past_whole_numbers(array: F64) -> bool:
    return bool(max(array.max(initial=0), -array.min(initial=0)) >= 2.0**53)


def _require_unchanged(value: Any, array: F64, name: str) -> None:
    # A list or a frame that mixes integers with floats is rounded by `asarray` itself,
    # so go back to the objects. Python compares an int with a float exactly.
    items = value.astype(object) if hasattr(type(value), "iloc") else value
    for item, rounded in zip(np.array(items, dtype=object).flat, array.flat, strict=True):
        original = int(item) if isinstance(item, np.integer) else item
        if original != float(rounded) and not math.isnan(rounded):
            raise ValueError(
                f"{name} holds {original}, which float64 cannot hold exactly; "
                "subtract an offset, or convert to float64 yourself to accept the rounding"
            )
