"""Small data sets for examples and lessons."""

from __future__ import annotations

from importlib import resources

import numpy as np
from numpy.typing import ArrayLike

from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory

__all__ = ["co2", "curve", "noisy_curve", "rings", "two_rings"]


def co2() -> tuple[F64, F64]:
    """Load the CO₂ in the air at Mauna Loa, for each month from 1958 to 2001.

    These are monthly means of the weekly record of Keeling and Whorf (2004), which is in the
    public domain. A few months are missing.

    Returns:
        The start of each month in years, and the parts per million. Each has the shape (521,).

    Example:
        >>> year, ppm = kmref.datasets.co2()
        >>> year[:3]
        array([1958.1667, 1958.25  , 1958.3333])
    """
    with resources.files(__name__).joinpath("co2_monthly.csv").open() as file:
        year, month, ppm = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    return year + (month - 1) / 12, ppm


def rings(n: int = 160, *, noise: float = 0.07, rng: int | np.random.Generator) -> tuple[F64, F64]:
    """Draw two rings of points at random angles, which no line separates.

    The first half are near radius 0.7, with y = +1. The rest are near 1.6, with y = −1.

    Args:
        n: The number of points.
        noise: The standard deviation of a radius.
        rng: A seed or a generator.

    Returns:
        X, of shape (n, 2), and y, of shape (n,).

    Example:
        >>> X, y = kmref.datasets.rings(4, noise=0, rng=0)
        >>> np.hypot(*X.T), y
        (array([0.7, 0.7, 1.6, 1.6]), array([ 1.,  1., -1., -1.]))
    """
    count = _count(n, least=2)
    spread, dice = validation.number(noise, "noise", zero=True), validation.generator(rng)
    inner = np.arange(count) < count // 2
    angles = dice.uniform(0, 2 * np.pi, count)
    radii = np.where(inner, 0.7, 1.6) + spread * dice.normal(size=count)
    return _cartesian(radii, angles), np.where(inner, 1.0, -1.0)


def two_rings() -> tuple[F64, F64]:
    """Make the 24 points of `kmref demo`.

    Twelve are evenly spaced near radius 1, with y = +1. Twelve lie at the angles between them, near
    radius 2.5, with y = −1.

    Returns:
        X, of shape (24, 2), and y, of shape (24,).

    Example:
        >>> X, y = kmref.datasets.two_rings()
        >>> X[0], y[:1]
        (array([1.0126, 0.    ]), array([1.]))
    """
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    radii = np.repeat([1.0, 2.5], 12) + 0.1 * np.random.default_rng(0).normal(size=24)
    X = _cartesian(radii, np.concatenate([angles, angles + np.pi / 12]))
    return X, np.repeat([1.0, -1.0], 12)


def noisy_curve(
    n: int = 45, *, noise: float = 0.15, rng: int | np.random.Generator
) -> tuple[F64, F64]:
    """Observe `curve` with normal noise, at evenly spaced x from −3 to 3.

    Args:
        n: The number of points.
        noise: The standard deviation of the noise.
        rng: A seed or a generator.

    Returns:
        x and y, each of shape (n,).

    Example:
        >>> kmref.datasets.noisy_curve(3, noise=0, rng=0)
        (array([-3.,  0.,  3.]), array([-0.6206,  0.    ,  0.6206]))
    """
    x = np.linspace(-3, 3, _count(n, least=1))
    spread = validation.number(noise, "noise", zero=True)
    return x, curve(x) + spread * validation.generator(rng).normal(size=len(x))


def curve(x: ArrayLike) -> F64:
    """The truth behind `noisy_curve`.

        f(x) = sin 2x + 0.3x

    Args:
        x: Numbers, of any shape.

    Returns:
        f(x), of the same shape.

    Example:
        >>> kmref.datasets.curve([0, np.pi])
        array([0.    , 0.9425])
    """
    at = validation.real_array(x, "x")
    return np.sin(2 * at) + 0.3 * at


def _count(n: int, least: int) -> int:
    count = validation.whole_number(n, "n", least)
    require_memory(64 * count, f"a set of {count:,} points", "lower n")
    return count


def _cartesian(radii: F64, angles: F64) -> F64:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
