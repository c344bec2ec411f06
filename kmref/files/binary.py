"""NumPy and MATLAB files. Nothing is unpickled, and a `.npy` file is mapped, not loaded."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from kmref.runtime.errors import TooLargeError
from kmref.runtime.memory import require_memory

_REMEDY = "save it as .npy, which is read by tiles"
_DAMAGE = (ValueError, TypeError, OSError, EOFError, IndexError, TokenError, zlib.error)
_NUMERIC = {"double", "single", "sparse", "logical"}
_NUMERIC |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class _ChoiceError(ValueError):
    """The file is sound, but the variable to read is not settled."""


def _chosen(path: Path, variable: str | None, names: Sequence[str]) -> str:
    if not names:
        raise _ChoiceError(f"{path} holds no array of numbers")
    if variable is None and len(names) == 1:
        return names[0]
    if variable is None or variable not in names:
        cause = f"has no numbers named {variable!r}" if variable else "holds several variables"
        raise _ChoiceError(f"{path} {cause}; write {path}:NAME with one of {', '.join(names)}")
    return variable


def _npy(path: Path, variable: str | None) -> Any:
    return np.lib.format.open_memmap(path, mode="r")


def _npz(path: Path, variable: str | None) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        member = members[_chosen(path, variable, list(members))]
        require_memory(member.file_size, f"reading {path}", _REMEDY)
        with archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


def _mat_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """Those of the variables that hold numbers."""
    from scipy.io.matlab import varmats_from_mat, whosmat

    try:
        listed = whosmat(path, appendmat=False)
    except TypeError:  # a string, table or other object has no shape, so list them one by one
        require_memory(2 * path.stat().st_size, f"reading {path}", _REMEDY)
        listed = []
        with path.open("rb") as stream:
            for _, variable in varmats_from_mat(stream):
                with suppress(TypeError):
                    listed += whosmat(variable)  # type: ignore[arg-type]  # it takes streams too
    # MATLAB's own names begin with a letter. SciPy gives others to the data of objects.
    return {name: shape for name, shape, kind in listed if kind in _NUMERIC and name[0] != "_"}


def _mat(path: Path, variable: str | None) -> Any:
    from scipy.io.matlab import MatReadError, loadmat

    try:
        shapes = _mat_shapes(path)
        name = _chosen(path, variable, list(shapes))
        require_memory(8 * math.prod(shapes[name]), f"reading {path}", _REMEDY)
        value: Any = loadmat(path, appendmat=False, spmatrix=False, variable_names=[name])[name]
    except NotImplementedError:
        raise _ChoiceError(f"{path} is a MATLAB v7.3 file; save it with '-v7'") from None
    except MatReadError as error:
        raise ValueError(str(error)) from None
    return value.toarray() if hasattr(value, "toarray") else value


READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat}


def read(path: Path, variable: str | None) -> Any:
    """The array in the file, in its own dtype."""
    suffix = path.suffix.lower()
    try:
        return READERS[suffix](path, variable)
    except (_ChoiceError, TooLargeError, PermissionError):
        raise
    except (*_DAMAGE, zipfile.BadZipFile, MemoryError) as error:
        hint = "; save it with '-v7', or name it .txt if it is text" if suffix == ".mat" else ""
        raise ValueError(f"{path} is not a whole {suffix} file of numbers: {error}{hint}") from None
