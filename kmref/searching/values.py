"""The factor of a case's other arrays: the pattern of its targets, or of a vector to multiply."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64

# Values from normal noise of their shape.
Pattern: TypeAlias = Callable[[F64], F64]


def _position(y: F64) -> F64:
    """From 0 in the first row to nearly 1 in the last."""
    return np.arange(y.size).reshape(y.shape) / y.size


def marked(value: float) -> Pattern:
    """The largest value is replaced by this one."""
    return lambda y: np.where(y == y.max(), value, y)


PATTERNS: dict[str, Pattern] = {
    "values of 0 or 1": lambda y: np.where(y >= np.median(y), 1.0, 0.0),
    "values of ±1": lambda y: np.copysign(1.0, y - np.median(y)),
    "whole values": lambda y: np.rint(3 * np.abs(y)),
    "positive values": np.exp,
    "negative values": lambda y: -np.exp(y),
    "values from 0 to 1": lambda y: 1 / (1 + np.exp(y)),
    "values all 1": np.ones_like,
    "values equal but for one": lambda y: np.where(y == y.max(), 2.5, 0.75),
    "values that start equal": lambda y: np.where(_position(y) < 0.7, 0.75, y),
    "one value not 0": lambda y: (y == y.max()) * 1.0,
    "values mostly 0": lambda y: y * (np.abs(y) >= np.quantile(np.abs(y), 0.85)),
    "values that end in zeros": lambda y: y * (_position(y) < 0.6),
    "values that sum to 0": lambda y: np.rint(8 * y) - np.roll(np.rint(8 * y), 1, axis=0),
    "standardised values": lambda y: (y - y.mean()) / (y.std() or 1),
    "sorted values": lambda y: np.sort(y, axis=0),
    "smooth values": lambda y: np.sin(3 * _position(y)) + 0.25,
    "an outlying value": marked(500.0),
    "values far from 0": lambda y: y + 300,
    "values of mixed sizes": lambda y: y * 10.0 ** (-3 * np.abs(y[::-1])),
}
