"""How far printing may have moved each number of a table.

A file does not say how it was printed, and 0.5 may be exact. So the digits are taken from the
longest numbers of the file, never from a short one, and the evidence is graded: `evident` is the
rounding that the file shows, and `possible` the most that it could hide.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmref.runtime.arrays import F64

_ALL_DIGITS = 17  # these name a double exactly
_EVIDENT_IN_POINTS = 4  # measurements such as 5.1 are usually exact
_EVIDENT_IN_MATRIX = 3
_LONG = 3  # so many digits may be all that a format kept, even of a whole number
_BY_CHANCE = 1e-6
_SHORTEST_EXPONENT_FORM = 6  # spreadsheets write 0.123456789 but 1.23457E-05
_AGAIN = 10 / 9  # a file that was saved again was rounded again: 1/2 + 1/20 + ... of a unit
_FORMAT = re.compile(r"%?\.(\d{1,2})([feg])")


@np.errstate(divide="ignore")
def _leading(values: Any) -> F64:
    """The power of ten of each first digit; −∞ for 0 and for what is not finite."""
    size = np.abs(np.asarray(values, dtype=np.float64))
    return np.asarray(np.floor(np.log10(np.where(np.isfinite(size), size, 0))))


@dataclass(frozen=True)
class Format:
    """At most this many decimals, and this many significant digits, whichever is coarser."""

    decimals: float = np.inf
    significant: float = np.inf

    def half_unit(self, values: Any) -> F64:
        with np.errstate(all="ignore"):
            last = np.maximum(_leading(values) + 1 - self.significant, -self.decimals)
            unit: F64 = 10.0**last / 2
        return unit


@dataclass(frozen=True, eq=False)
class Printing:
    """Half a unit in the last place: a `Format`, an array with one for each entry, or None."""

    evident: Format | F64 | None = None
    possible: Format | F64 | None = None
    words: str = ""

    def at(self, where: Any) -> "Printing":
        """That of `values[where]`."""
        both = (r[where] if isinstance(r, np.ndarray) else r for r in (self.evident, self.possible))
        return Printing(next(both), next(both), self.words)


def half_units(rounding: Format | F64, values: Any, where: Any = ...) -> F64:
    """Those of `values[where]`."""
    return rounding.half_unit(values[where]) if isinstance(rounding, Format) else rounding[where]


def _words(count: float, kind: str) -> str:
    return f"{count:.0f} {kind}{'' if count == 1 else 's'}"


def declared(text: str, name: str) -> Printing:
    """The printing that "exact", or a printf format such as "%.6f" or "%.5g", describes."""
    if text == "exact":
        return Printing()
    if not isinstance(text, str) or not (found := _FORMAT.fullmatch(text)):
        raise ValueError(f"{name} must be 'exact' or a format such as %.6f or %.5g, not {text!r}")
    count = int(found[1])
    if found[2] == "f":
        return Printing(Format(decimals=count), words=_words(count, "decimal"))
    count = count + 1 if found[2] == "e" else max(count, 1)
    return Printing(Format(significant=count), words=_words(count, "significant digit"))


def shown(numbers: NDArray[np.bytes_]) -> NDArray[np.int16]:
    """For each lower-case number: its decimals, its significant digits, and 1 for an exponent."""
    exponent = np.strings.find(numbers, b"e")
    end = np.where(exponent < 0, np.strings.str_len(numbers), exponent)
    point = np.strings.find(numbers, b".")
    first = np.strings.str_len(numbers) - np.strings.str_len(np.strings.lstrip(numbers, b"+-0."))
    decimals = np.where(point < 0, 0, end - point - 1)
    significant = end - first - (point > first)
    return np.stack([decimals, significant, exponent >= 0]).clip(0, 1000).astype(np.int16)


def _longest(values: F64, digits: NDArray[np.int16]) -> tuple[F64, int, str]:
    """The half units, significant digits and description of numbers that share one format."""
    decimals, significant, scientific = digits[0], digits[1], digits[2] > 0
    plain = ~scientific & np.isfinite(values)
    most, places = int(significant[plain].max(initial=0)), int(decimals[plain].max(initial=0))
    mantissa = max(int(significant[scientific].max(initial=0)), min(most, _SHORTEST_EXPONENT_FORM))
    in_full = Format(places, most or np.inf)
    if scientific.any() and not places:  # whole numbers, written short among exponent forms
        in_full = Format(significant=(most := max(most, mantissa)))
    by_exponent = Format(significant=mantissa).half_unit(values)
    units = np.where(scientific, by_exponent, in_full.half_unit(values))

    # pandas and R write round(K, 6) with entries such as 3e-06, which has 6 decimals and no more.
    decimals = np.where(scientific, significant - 1 - _leading(values), decimals)
    finest = decimals[np.isfinite(decimals)].max(initial=0)
    units = _AGAIN * np.maximum(units, 10.0**-finest / 2)
    fixed, floating = np.mean(decimals == finest), np.mean(significant == most)
    most = max(most, mantissa)
    if fixed > floating:  # %.16f gives 1 all its digits, but not 1e-10
        return units, min(most, _ALL_DIGITS - 1), _words(finest, "decimal")
    if fixed == floating and not scientific.any():
        return units, most, _words(finest, "decimal")
    return units, most, _words(most, "significant digit")


def _binary(values: F64, digits: NDArray[np.int16]) -> bool:
    """Whether all are whole numbers or short binary fractions, such as 0.5 and 0.375.

    1.2346e+05 is a whole number too, but only because its fraction was cut off.
    """
    finite = np.isfinite(values)
    cut = (digits[2] > 0) & (digits[1] > 2) & (np.abs(values) >= 10.0 ** digits[1].clip(0, 300))
    return not cut.any() and not (np.fmod(values[finite], 2.0**-6)).any()


def _binary_by_chance(values: F64, digits: NDArray[np.int16]) -> bool:
    """Whether rounding could well have made them so: %g prints 500000.4 as 500000."""
    if max(digits[1].max(), _leading(values).max() + 1) < _LONG:
        return False
    decimals = int(digits[0][digits[2] == 0].max(initial=0))
    each = 2.0 ** min(decimals, 6) * 0.1**decimals
    return bool(each ** len(np.unique(values)) > _BY_CHANCE)


def of_matrix(values: F64, digits: NDArray[np.int16]) -> Printing:
    units, significant, words = _longest(values, digits)
    if significant >= _ALL_DIGITS:
        return Printing()
    padded = digits[0].min() >= 2 and digits[0].min() == digits[0].max()
    if _binary(values, digits) and not padded:
        if _binary_by_chance(values, digits):
            return Printing(None, units, words)
        # R writes round(K, 6) of a narrow kernel as ones and zeros.
        return Printing(None, np.minimum(units, Format(3, 4).half_unit(values)), "few digits")
    if significant < _EVIDENT_IN_MATRIX and not padded:
        return Printing(None, units, words)
    return Printing(units, None, words)


def of_points(values: F64, digits: NDArray[np.int16]) -> Printing:
    """Each column may have a format of its own. Whole numbers never show that they were rounded."""
    units, significant, words = _longest(values, digits)
    evident, possible = np.zeros_like(values), np.zeros_like(values)
    for k, column in enumerate(values.T):
        own, length, _ = _longest(column, shown := digits[:, :, k])
        own *= length < _ALL_DIGITS
        if not _binary(column, shown):
            evident[:, k], possible[:, k] = np.minimum(units[:, k], own), own
        elif shown[0].min() >= 2 and not np.ptp(column):  # 0.00 may have lost all its digits
            evident[:, k] = possible[:, k] = units[:, k]
        elif _binary_by_chance(column, shown):
            possible[:, k] = own
        elif not np.ptp(column):  # %g prints whatever is near enough to 1 as 1
            possible[:, k] = Format(significant=_SHORTEST_EXPONENT_FORM).half_unit(column)
    if significant >= _ALL_DIGITS or not possible.any():
        return Printing()
    if significant < _EVIDENT_IN_POINTS or not evident.any():
        return Printing(None, possible, words)
    return Printing(evident, None if np.array_equal(evident, possible) else possible, words)
