"""A matrix of the user's own as a kernel, whose points are its row numbers."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball, Bounded, Dual, R
from kmref.arithmetic.primitive import Form, Primitive
from kmref.gram import matrices
from kmref.gram.psd import psd_test
from kmref.kernels import Domain, Kernel
from kmref.kernels.parameters import Table
from kmref.runtime.arrays import frozen
from kmref.runtime.caching import cached_property

_SHOWN_IN_FULL = 12  # rows


def _entry(x: F64, z: F64, K: F64) -> F64:
    found: F64 = K[x[..., 0].astype(np.intp), z[..., 0].astype(np.intp)]
    return found


# entry(x, z, K) = K[x, z]
entry = Primitive(
    Form("entry(x, z, matrix)"),
    _entry,
    lambda x, z, K: Ball.exact(_entry(x.given(), z.given(), K)),
    lambda x, z, K: Dual(_entry(x.value, z.value, K)),
    lambda x, z, K: Bounded.given(_entry(x.value, z.value, K), x.rounding),
)


@dataclass(frozen=True, eq=False)
class Precomputed(Kernel):
    """A matrix of your own as a kernel: for strings, graphs, categories or several outputs.

        k(i, j) = K[i, j]

    A point is one column that holds a row number of K, from 0. The kernel counts as definite if
    `psd_test` passes K, which is asked once, when a method needs to know.

    Args:
        K: Of shape (n, n), for the training points and every point to predict at. It is copied,
            and averaged with its transpose if the two differ by rounding.

    Raises:
        ValueError: K is not square, finite and symmetric, or a point is not a row number.

    Example:
        >>> kmref.Precomputed([[2.0, 1.0], [1.0, 3.0]])([1], [0, 1])
        array([[1., 3.]])
    """

    K: Table

    @staticmethod
    def formula(x: R, z: R, K: R) -> R:
        found: R = entry(x, z, K)
        return found

    def __post_init__(self) -> None:
        given: ArrayLike = self.K
        object.__setattr__(self, "_error", matrices.EntryError.of(given).relative)
        object.__setattr__(self, "K", frozen(matrices.symmetric(given) + 0.0))

    @cached_property
    def domain(self) -> Domain:
        """The row numbers of K."""
        return Domain(least=0, most=len(np.asarray(self.K)) - 1, most_columns=1, whole=True)

    def own_trend_degree(self) -> float:
        """−1 if `psd_test` passes K, and infinity otherwise."""
        return -1 if psd_test(self.K, entry_error=vars(self)["_error"]) else np.inf

    def __reduce__(self) -> tuple[object, ...]:
        return object.__new__, (type(self),), {k: vars(self)[k] for k in ("K", "_error")}

    def __eq__(self, other: Any) -> bool:
        return other is self or (type(other) is type(self) and np.array_equal(self.K, other.K))

    def __hash__(self) -> int:
        return zlib.crc32(np.diagonal(self.K).tobytes())

    def __repr__(self) -> str:
        n = len(K := np.asarray(self.K))
        return f"Precomputed({K.tolist() if n <= _SHOWN_IN_FULL else f'<{n:,} × {n:,} matrix>'})"
