"""Functions of one variable: kernel profiles, fits, regularisation paths and rates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels.kernel import Kernel, require_kernel
from kmref.methods.gp import GPFit
from kmref.methods.ridge_path import RidgePath
from kmref.plots import style
from kmref.runtime import validation
from kmref.runtime.arrays import F64

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Predicts(Protocol):
    def predict(self, Z: ArrayLike) -> F64: ...


def profile(
    kernel: Kernel, reach: float = 4.0, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw k(0, r) against the distance r, for points on a line.

    Args:
        kernel: The kernel.
        reach: The greatest r.
        label: The name of the curve in the legend. By default it is the kernel's.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> kmref.plots.profile(kmref.RBF(), reach=1.0).lines[0].get_xydata()[-1]
        array([1.    , 0.6065])
    """
    r = np.linspace(0, validation.number(reach, "reach"), 401)
    values = require_kernel(kernel)([0.0], r)[0]
    ax = style.axes(ax)
    ax.plot(r, values, label=repr(kernel) if label is None else label, **style.next_line(ax))
    ax.set(xlabel="distance r", ylabel="k(0, r)")
    style.legend(ax)
    return ax


def regression(
    fit: Predicts, z: ArrayLike, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a fit's predictions along a line, over the training data if the fit keeps them.

    Args:
        fit: Anything with `predict`, fitted to one column and one target.
        z: The points of the line, of shape (m,).
        label: The name of the curve in the legend.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> fit = kmref.fit_ridge(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], ridge=5.0)
        >>> kmref.plots.regression(fit, [0.0, 4.0]).lines[0].get_ydata()
        array([0., 2.])
    """
    grid = np.sort(_line(z, "z"))
    values = fit.predict(grid)
    if values.ndim != 1:
        raise ValueError(f"fit must have one target, but its predictions have shape {values.shape}")
    ax = style.axes(ax)
    _data(ax, fit)
    ax.plot(grid, values, label=label, **style.next_line(ax))
    ax.set(xlabel="x", ylabel="y")
    style.legend(ax)
    return ax


def regularisation_path(path: RidgePath, *, ax: Axes | None = None) -> Axes:
    """Draw the training and leave-one-out errors against λ, with the best λ marked.

    Args:
        path: The result of `kmref.ridge_path`, with every ridge above 0.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> x, y = kmref.datasets.noisy_curve(rng=0)
        >>> path = kmref.ridge_path(kmref.RBF(), x, y, ridges=[0.01, 1, 100])
        >>> kmref.plots.regularisation_path(path).get_legend_handles_labels()[1]
        ['leave-one-out', 'training', 'best λ = 0.01']
    """
    if path.ridges.min() <= 0:
        raise ValueError("path has a ridge of 0, which a log scale cannot show")
    order = np.argsort(path.ridges)
    ridges = path.ridges[order]
    residuals = ridges[:, None] * path.coef[order].reshape(len(order), -1)  # y − Ka = λa
    ax = style.axes(ax)
    ax.loglog(ridges, path.loo_error[order], label="leave-one-out", **style.next_line(ax))
    ax.loglog(ridges, np.square(residuals).mean(axis=1), label="training", **style.next_line(ax))
    best = path.best.ridge
    ax.axvline(best, color=style.GREY, ls=":", label=f"best λ = {best:.2g}")
    ax.set(xlabel="ridge λ", ylabel="mean squared error")
    style.legend(ax)
    return ax


def gp(
    fit: GPFit,
    z: ArrayLike,
    *,
    level: float = 0.95,
    noise_variance: ArrayLike | None = None,
    samples: int = 0,
    rng: int | np.random.Generator | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a posterior along a line: its mean, a band, and draws of f.

    Args:
        fit: A GP, fitted to one column and one target.
        z: The points of the line, of shape (m,).
        level: The probability that the band holds.
        noise_variance: As for `fit.interval`. By default the band is for a new observation, and
            with 0 it is for f itself.
        samples: How many draws of f to add.
        rng: A seed or a generator, which draws need.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> fit = kmref.fit_gp(kmref.RBF(), [0.0], [1.0], noise_variance=0.1)
        >>> kmref.plots.gp(fit, np.linspace(-2, 2), noise_variance=0).get_legend_handles_labels()[1]
        ['data', 'mean', '95% band for f']
    """
    if fit.y.ndim != 1:
        raise ValueError(f"fit must have one target, but its y has the shape {fit.y.shape}")
    given = _line(z, "z")
    order = np.argsort(given)
    grid = given[order]
    low, high = fit.interval(given, level, noise_variance=noise_variance)
    count = validation.whole_number(samples, "samples", least=0)
    draws = fit.sample(grid, count, rng=validation.generator(rng)) if count else ()
    of = "f" if noise_variance is not None and not np.any(noise_variance) else "a new y"

    ax = style.axes(ax)
    _data(ax, fit)
    ax.plot(grid, fit.mean(grid), color=style.BLUE, lw=1.2, label="mean")
    band = f"{100 * level:g}% band for {of}"
    ax.fill_between(grid, low[order], high[order], color=style.SKY, alpha=0.35, lw=0, label=band)
    for index, draw in enumerate(draws):
        ax.plot(grid, draw, color=style.ORANGE, lw=0.7, label=None if index else "draws of f")
    ax.set(xlabel="x", ylabel="y")
    style.legend(ax)
    return ax


def convergence(
    sizes: ArrayLike,
    errors: ArrayLike,
    *,
    rate: float | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw errors against sizes on log scales, beside the rate that theory gives.

    Args:
        sizes: Positive numbers, of shape (m,).
        errors: A positive error for each.
        rate: It adds the line c·size^rate, with c fitted to the errors.
        label: The name of the curve in the legend.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> kmref.plots.convergence([1, 100], [2.0, 0.2], rate=-0.5).lines[1].get_ydata()
        array([2. , 0.2])
    """
    n, error = _line(sizes, "sizes"), _line(errors, "errors")
    if len(n) != len(error):
        raise ValueError(f"errors has {len(error)} values but sizes has {len(n)}")
    for name, values in (("sizes", n), ("errors", error)):
        if values.min() <= 0:
            raise ValueError(f"{name} must be positive on a log scale, not {values.min()}")
    slope = None if rate is None else _line([rate], "rate")[0]
    order = np.argsort(n)
    n, error = n[order], error[order]

    ax = style.axes(ax)
    ax.loglog(n, error, marker="o", markersize=4, label=label, **style.next_line(ax))
    if slope is not None:
        theory = slope * np.log(n)
        theory += np.mean(np.log(error) - theory)
        name = f"theory: slope {slope:g}".replace("-", "−")
        # Broad and behind, so that it shows where the errors lie right on it.
        ax.loglog(n, np.exp(theory), color=style.GREY, alpha=0.25, lw=7, zorder=1, label=name)
    ax.set(xlabel="size", ylabel="error")
    style.legend(ax)
    return ax


def _line(values: ArrayLike, name: str) -> F64:
    column = validation.points(values, name)
    if column.shape[1] != 1 or not len(column):
        raise ValueError(f"{name} must be one or more numbers on a line, not shape {column.shape}")
    return column[:, 0]


def _data(ax: Axes, fit: object) -> None:
    """The training data, unless an earlier fit has already put the same on these axes."""
    if not (hasattr(fit, "X") and hasattr(fit, "y")):
        return
    data = np.column_stack([fit.X, fit.y])
    if not any(np.array_equal(drawn.get_offsets(), data) for drawn in ax.collections):
        size = 12 if len(data) < 200 else 3
        ax.scatter(data[:, 0], data[:, 1], size, color=style.BLACK, lw=0, label="data", zorder=3)
