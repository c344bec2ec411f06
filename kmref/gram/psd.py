"""Is a matrix positive semidefinite? If not, find a w that proves it: wᵀKw < 0."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from html import escape
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dpotrf

from kmref.gram import matrices, quadratic
from kmref.gram.matrices import EntryError
from kmref.linalg.eigenpairs import dense_eigenpairs
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, frozen
from kmref.runtime.memory import require_memory
from kmref.runtime.text import printable

Kind = Literal["definite", "semidefinite", "rounding", "undecided", "indefinite", "asymmetric"]

_MEANING = {
    "definite": "positive definite, by proof",
    "semidefinite": "positive semidefinite to within rounding; no negative direction was found",
    "rounding": "positive semidefinite to within rounding; the negative direction is only that",
    "undecided": "undecided: the negative direction lies in rows far smaller than the rest, "
    "so it is rounding if K came from a subtraction, and real otherwise",
    "indefinite": "not positive semidefinite, by more than rounding explains",
    "asymmetric": "not symmetric, by more than rounding in those two rows explains",
}
_COLOURS = {True: "#2e8b57", False: "#dc3d3d"}  # both can be read on a dark page too


@dataclass(frozen=True, eq=False)
class PSDResult:
    """What `psd_test` found. It is true for the verdicts "definite", "semidefinite" and "rounding".

    Attributes:
        verdict: "definite", by proof; "semidefinite", to within rounding and with no witness;
            "rounding", which explains the witness; "undecided", if the witness lies in rows far
            smaller than the rest; "indefinite"; or "asymmetric". `print` says it in words.
        witness: A w of shape (n,) with wᵀKw < 0 in exact arithmetic, or None.
        value: That wᵀKw, or None.
        allowance: How far rounding in the entries of K could have moved `value`, or None.
        entry: Where an asymmetric K differs most from its transpose, beyond rounding, or None.

    Example:
        >>> result = kmref.psd_test([[1.0, 100.0], [-100.0, 1.0]])
        >>> bool(result), result.verdict, result.entry
        (False, 'asymmetric', (0, 1))
    """

    verdict: Kind
    witness: F64 | None = field(default=None, repr=False)
    value: float | None = None
    allowance: float | None = None
    entry: tuple[int, int] | None = None

    def __bool__(self) -> bool:
        return self.verdict in ("definite", "semidefinite", "rounding")

    def __str__(self) -> str:
        detail = f" (at entry {list(self.entry)})" if self.entry else ""
        if self.witness is not None:
            detail = f" (wᵀKw = {self.value:.3g}; rounding explains {self.allowance:.2g})"
        return printable(_MEANING[self.verdict] + detail)

    def _repr_html_(self) -> str:
        words = escape(str(self).removeprefix(f"{self.verdict}: "))
        shown = f'<p><b style="color: {_COLOURS[bool(self)]}">{self.verdict}</b>: {words}</p>'
        if self.witness is not None:
            w = np.array2string(self.witness, precision=4, separator=", ", threshold=12)
            shown += f"<pre>witness w = {w}</pre>"
        return f"<div>{shown}</div>"


def psd_test(K: ArrayLike, *, entry_error: float | None = None) -> PSDResult:
    """Whether a matrix is positive semidefinite, with a proof if it is not.

        K = Kᵀ,  and  wᵀKw ≥ 0 for every w

    It works at any scale, and tells rounding from real indefiniteness and from asymmetry.

    Args:
        K: Of shape (n, n). Pass a float32 matrix as float32, so that it is judged as one.
        entry_error: The error that the entries may carry, relative to the largest of them. The
            default is 64 roundings in the dtype of K, or 4 in half precision, and then each entry
            must match its mirror image on the scale of its own row and column.

    Returns:
        A `PSDResult`, which is true if K passes.

    Raises:
        ValueError: K is not square and finite.

    Example:
        >>> K = np.array([[1.0, 2.0], [2.0, 1.0]])
        >>> result = kmref.psd_test(K)
        >>> result.verdict, bool(result.witness @ K @ result.witness < 0)
        ('indefinite', True)
    """
    values, error = matrices.square(K), EntryError.of(K, entry_error)
    require_memory(4 * values.nbytes, f"testing a matrix of {len(values):,} rows")
    if not matrices.is_symmetric(values) and (
        entry := matrices.asymmetric_entry(values, error, by_rows=entry_error is None)
    ):
        return PSDResult("asymmetric", entry=entry)
    # Scaling a row and its column keeps the signs of the eigenvalues, and lets small rows count.
    powers = _balancing_powers(values)
    if _is_definite(_scaled(values, powers)):
        return PSDResult("definite")
    found = _least_direction(values, powers, error)
    if found.verdict != "undecided":
        return found
    # Balancing may have hidden a larger negative direction, so look again without it.
    whole = _least_direction(values, np.full_like(powers, powers.max()), error)
    if whole.verdict == "indefinite":
        return whole
    if matrices.is_centered(values, error):  # so its errors are on the scale of its largest entries
        return PSDResult("rounding", found.witness, found.value, found.allowance)
    return found


def _scaled(K: F64, powers: NDArray[np.int32]) -> F64:
    with np.errstate(under="ignore"):
        scaled: F64 = np.ldexp(K, -powers[:, None] - powers)
    return scaled


def _balancing_powers(K: F64) -> NDArray[np.int32]:
    """Powers of two that bring every entry to 1 or less, and the largest of each row near 1."""
    sizes = np.maximum(np.abs(K), np.abs(K.T))
    powers, tops = np.zeros(len(K), np.int32), sizes.max(axis=1)
    used = tops > 0
    for _ in range(16):  # each pass halves the imbalance, which starts under 2,100 bits
        step = (np.frexp(tops)[1] + 1) // 2
        if not step.any():
            break
        powers = np.maximum(powers + step, -700)  # so that a witness stays in range
        tops = _scaled(sizes, powers).max(axis=1)
    return np.where(used, powers, powers[used].max(initial=-700))


def _is_definite(S: F64) -> bool:
    """Cholesky's factor is exact for a matrix within (n + 1)u·trace, so shift by more than that."""
    n = len(S)
    shifted = (S + S.T) / 2
    shifted.flat[:: n + 1] -= 2 * (n + 4) * n * UNIT_ROUNDOFF
    factor, failed = dpotrf(shifted.T, overwrite_a=True, clean=False)
    return not failed and bool(np.all(factor.diagonal() > 0))


def _least_direction(K: F64, powers: NDArray[np.int32], error: EntryError) -> PSDResult:
    """Judge the least eigenvector of the scaled matrix, in exact arithmetic."""
    S = _scaled(K, powers)
    v = quadratic.shortened(dense_eigenpairs((S + S.T) / -2, 1)[1][:, 0])
    low, high = quadratic.enclose(S, v)
    if high >= 0:
        return PSDResult("semidefinite")
    power = int(np.clip(powers[v != 0].min(), -200, 200))  # as near ‖w‖ = 1 as range allows
    w, unit = np.ldexp(v, power - powers), Fraction(4) ** power
    relative, weight = Fraction(error.relative), _absolute_sum(w) ** 2
    underflow = Fraction(error.absolute) * weight
    # What rounding could do to wᵀKw, on the scale of each entry's own row and column, or of K.
    by_rows = relative * _absolute_sum(v) ** 2 * unit + underflow
    by_whole = relative * Fraction(matrices.largest(K)) * weight + underflow
    deficit = -high * unit
    verdict: Kind = "rounding" if deficit <= by_rows else "undecided"
    allowance = float(min(by_whole, Fraction(1e308)))
    value = float((low + high) / 2 * unit)
    return PSDResult("indefinite" if deficit > by_whole else verdict, frozen(w), value, allowance)


def _absolute_sum(values: F64) -> Fraction:
    return sum(map(Fraction, np.abs(values).tolist()), Fraction())
