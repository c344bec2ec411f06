"""The recursions of `layers`, compiled for one pair at a time.

A deep formula has hundreds of steps, and each would be a pass over an array. Here the same text
runs on plain numbers, with each primitive as float64 computes it.
"""

import math
from types import FunctionType
from typing import Any

import numpy as np

from kmref.arithmetic.elementary import angle_of
from kmref.kernels import layers
from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled

_RUN = 128  # pairs that go through the layers together, in the nearest cache


def _quotient(a: float, b: float) -> float:
    return 0.0 if b == 0 else math.nan if 0 < b <= 1e-280 else a / b


def _rectified(gap: float, cogap: float, t: float) -> float:
    value: float = gap - (np.sqrt(gap * cogap) * (1 / np.pi) - t * (1 - gap))
    return 0.0 if value < 0 else value


# The names that `layers` sees, with each primitive replaced by its form for plain numbers. Its
# functions are then made again over those names, so that numba can compile their very text.
_ON_NUMBERS: dict[str, Any] = vars(layers) | {
    "sqrt": np.sqrt,
    "atan2": angle_of,
    "quotient": _quotient,
    "rectified": _rectified,
    "turns": lambda gap, cogap: angle_of(np.sqrt(gap), np.sqrt(cogap)) * (2 / np.pi),
    "over_pi": lambda x: x * (1 / np.pi),
    "either": lambda sign, a, b: a if sign > 0 else b,
    "cancelling": lambda value, size, tier=None: value,
    "geometric_mean": lambda a, b: np.sqrt(a) * np.sqrt(b),
    "root_difference": lambda a, b: np.sqrt(a) - np.sqrt(b),
}
_ON_NUMBERS.update(
    (name, FunctionType(function.__code__, _ON_NUMBERS))
    for name, function in vars(layers).items()
    if getattr(function, "__module__", "") == layers.__name__
)
_relu_input, _relu_layer, _erf_input, _erf_layer = (
    _ON_NUMBERS[name] for name in ("relu_input", "relu_layer", "erf_input", "erf_layer")
)


def compiled_layers(x: F64, z: F64, depth: int, name: str, w: float, b: float, which: int) -> F64:
    """Σ or Θ: `layers.layers(...)[which]`, for the activation of that `name`."""
    given, d = layers.measured(x, z, name), x.shape[-1]
    size = math.prod(shape := given[2].shape)
    pairs = np.empty((6, -(-size // _RUN) * _RUN))
    pairs[:, size:] = 1
    for row, values in zip(pairs, given[: 6 if name == "erf" else 4], strict=False):
        row[:size].reshape(shape)[...] = values
    if name == "erf":
        _through_erf(pairs, depth, w / d, w, b)
    else:
        _through_relu(pairs, depth, w, d * b)
    return pairs[4 + which, :size].reshape(shape) / (1 if name == "erf" else d)


def _get(run: F64, j: int) -> layers.Pair[Any]:
    """Pair j of a run. Fixed offsets show the compiler that no two rows overlap."""
    first = run[j], run[_RUN + j], run[2 * _RUN + j]
    return first + (run[3 * _RUN + j], run[4 * _RUN + j], run[5 * _RUN + j])  # noqa: RUF005


def _put(run: F64, j: int, pair: layers.Pair[Any]) -> None:
    run[j], run[_RUN + j], run[2 * _RUN + j], run[3 * _RUN + j] = pair[:4]
    run[4 * _RUN + j], run[5 * _RUN + j] = pair[4:]


def _swap(pairs: F64, start: int, run: F64) -> None:
    for k in range(6):
        one, other = pairs[k, start:], run[k * _RUN :]
        for j in range(_RUN):
            one[j], other[j] = other[j], one[j]


@compiled
def _through_relu(pairs: Written[F64], depth: int, w: float, b: float) -> None:
    run = np.zeros(6 * _RUN)
    for start in range(0, pairs.shape[1], _RUN):
        _swap(pairs, start, run)
        for j in range(_RUN):
            _put(run, j, _relu_input(_get(run, j), w, b))
        for _ in range(depth - 1):
            for j in range(_RUN):
                _put(run, j, _relu_layer(_get(run, j), w, b))
        for j in range(_RUN):  # the compiler drops what only a later layer would need
            run[4 * _RUN + j], run[5 * _RUN + j] = _relu_layer(_get(run, j), w, b)[4:]
        _swap(pairs, start, run)


@compiled
def _through_erf(pairs: Written[F64], depth: int, first: float, w: float, b: float) -> None:
    run = np.zeros(6 * _RUN)
    for start in range(0, pairs.shape[1], _RUN):
        _swap(pairs, start, run)
        for j in range(_RUN):
            _put(run, j, _erf_input(_get(run, j), first, b))
        for _ in range(depth - 1):
            for j in range(_RUN):
                _put(run, j, _erf_layer(_get(run, j), w, b))
        for j in range(_RUN):
            run[4 * _RUN + j], run[5 * _RUN + j] = _erf_layer(_get(run, j), w, b)[4:]
        _swap(pairs, start, run)
