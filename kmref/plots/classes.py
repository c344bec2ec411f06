"""Labelled points in the plane, and the boundaries between them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels.domain import EVERYWHERE, Domain
from kmref.methods.gp_classifier import GPClassifierFit
from kmref.methods.machine import Machine
from kmref.methods.pca import PCAFit
from kmref.methods.svm import SVMFit
from kmref.methods.training import require_length
from kmref.plots import style
from kmref.plots.contours import sample
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.foreign import on_host

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def points(X: ArrayLike, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw points of the plane on equal scales, with a colour and a marker for each label.

    Args:
        X: The points, of shape (n, 2).
        y: A label for each point. There can be up to 56 different ones.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> ax = kmref.plots.points([[0, 0], [1, 1]], ["cat", "dog"])
        >>> ax.get_legend_handles_labels()[1]
        ['y = cat', 'y = dog']
    """
    plane = _plane(X)
    classes = _classes(y, len(plane))
    ax = style.axes(ax)
    for index, (name, rows) in enumerate(classes):
        colour = style.COLOURS[index % len(style.COLOURS)]
        marker = style.MARKERS[index % len(style.MARKERS)]
        across, up = plane[rows].T
        ax.scatter(across, up, s=16, color=colour, marker=marker, label=name, zorder=3)
    ax.set(xlabel="x₁", ylabel="x₂", aspect="equal")
    style.legend(ax, below=True)
    return ax


def boundary(
    fit: object,
    X: ArrayLike,
    y: ArrayLike,
    *,
    resolution: int = 201,
    ax: Axes | None = None,
) -> Axes:
    """Draw the curve on which a fit changes from one class to the other, with each side tinted.

    For a classifier, that is where its decision is 0, or its latent mean if it is a GP. For a
    regression on two target values, such as ridge on ±1, it is where the prediction or the mean is
    halfway between them. An SVM also gets its margins and support vectors, and a perceptron the
    rows that it erred on. The picture stays inside the kernel's domain.

    Args:
        fit: A fit to points of the plane.
        X: The points to show, of shape (n, 2).
        y: Their labels. For a regression that does not keep its targets, give those.
        resolution: How many times the fit is evaluated along each side.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Raises:
        ValueError: The fit has more than two classes, or its targets do not take two values.

    Example:
        >>> X, y = kmref.datasets.two_rings()
        >>> fit = kmref.fit_ridge(kmref.RBF(0.8), X, y, ridge=0.024)
        >>> kmref.plots.boundary(fit, X, y).get_legend_handles_labels()[1]
        ['y = −1', 'y = +1', 'f = 0']
    """
    f, level = _divide(fit, y)
    plane = _plane(X)
    xlim, ylim = _box(plane, getattr(getattr(fit, "kernel", None), "domain", EVERYWHERE))
    surface = sample(f, xlim, ylim, resolution)
    ax = points(plane, y, ax=ax)
    # `predict` counts a decision of exactly 0 with the first class, and so does contourf.
    sides, tints = [-np.inf, level, np.inf], style.COLOURS[:2]
    ax.contourf(surface.x, surface.y, surface.values, sides, colors=tints, alpha=0.1)
    _draw(ax, surface.curves(level), f"f = {level:g}", "-", 1.5)
    if isinstance(fit, SVMFit):
        _draw(ax, surface.curves(-1) + surface.curves(1), "f = ±1", "--", 0.7)
    if hasattr(fit, "support") and hasattr(fit, "X"):
        name = "support vector" if isinstance(fit, Machine) else "once a mistake"
        across, up = fit.X[fit.support].T
        ax.scatter(across, up, s=80, fc="none", ec=style.BLACK, lw=0.8, label=name)
    style.legend(ax, below=True)
    return ax


def embedding(
    fit: PCAFit,
    y: ArrayLike | None = None,
    *,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Draw the scores on two principal components, with their shares of the variance.

    Args:
        fit: A kernel PCA.
        y: A label for each of its training points.
        components: The component along each axis, counted from 1.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> fit = kmref.fit_pca(kmref.Linear(), [[2, 0], [-2, 0], [0, 1], [0, -1]], components=2)
        >>> kmref.plots.embedding(fit).get_xlabel()
        'component 1 (80% of the variance)'
    """
    chosen = [validation.whole_number(j, "components") - 1 for j in np.ravel(components)]
    if len(chosen) != 2 or max(chosen) >= len(fit.eigenvalues):
        count = len(fit.eigenvalues)
        raise ValueError(f"components must be two numbers from 1 to {count}, not {components}")
    shares = fit.eigenvalues / (fit.total_variance or 1.0)
    ax = points(fit.scores[:, chosen], y, ax=ax)
    across, up = (f"component {j + 1} ({shares[j]:.0%} of the variance)" for j in chosen)
    ax.set(xlabel=across, ylabel=up, aspect="auto")
    return ax


def _divide(fit: object, y: ArrayLike) -> tuple[Callable[[F64], ArrayLike], float]:
    """The fit's real-valued output, and the level at which it changes class."""
    if len(getattr(fit, "classes", ())) > 2:
        raise ValueError("a boundary parts two classes; draw each of fit.machines on its own")
    if isinstance(fit, GPClassifierFit):
        return fit.mean, 0.0
    if hasattr(fit, "decision"):
        return fit.decision, 0.0
    if not callable(f := getattr(fit, "predict", getattr(fit, "mean", None))):
        raise TypeError(f"fit must have a decision, predict or mean, not {type(fit).__name__}")
    targets = validation.real_array(getattr(fit, "y", y), "y")
    if targets.ndim != 1:
        raise ValueError(f"fit must have one target, but its y has the shape {targets.shape}")
    if len(values := np.unique(targets)) != 2:
        raise ValueError(f"a boundary needs targets with two values, and these have {len(values)}")
    return f, float(values.mean())


def _plane(X: ArrayLike) -> F64:
    plane = validation.points(X)
    if plane.shape[1] != 2 or not len(plane):
        raise ValueError(f"X must have 2 columns and at least one row, not shape {plane.shape}")
    return plane


def _classes(y: ArrayLike | None, count: int) -> list[tuple[str, list[int]]]:
    """The rows of each label, in the order that the classifiers give the labels."""
    if y is None:
        return [("", list(range(count)))]
    labels = np.asarray(on_host(y), dtype=object)
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label per point, but its shape is {labels.shape}")
    require_length(len(labels), count)
    rows: dict[Any, list[int]] = {}
    for row, label in enumerate(labels):
        if isinstance(label, float) and np.isnan(label):
            raise ValueError(f"y[{row}] is NaN; every point needs a label")
        rows.setdefault(label, []).append(row)
    if len(rows) > (most := len(style.COLOURS) * len(style.MARKERS)):
        raise ValueError(f"y has {len(rows)} labels, and only {most} can be told apart")
    try:
        order = sorted(rows)
    except TypeError:
        order = list(rows)
    signs = {-1: "−1", 1: "+1"} if set(rows) == {-1, 1} else {}
    return [(f"y = {signs.get(label, label)}", rows[label]) for label in order]


def _box(plane: F64, domain: Domain) -> F64:
    """The limits of each coordinate, with a border on each side where the domain has room."""
    border = 0.12 * (np.ptp(plane, axis=0).max() or np.abs(plane).max() or 1.0)
    box = np.column_stack([plane.min(axis=0), plane.max(axis=0)])
    for axis, side in np.ndindex(2, 2):
        step = border if side else -border
        if not domain.excludes(plane + step * np.eye(2)[axis]):
            box[axis, side] += step
    return box


def _draw(ax: Axes, curves: list[F64], label: str, dashes: str, width: float) -> None:
    for index, curve in enumerate(curves):
        ax.plot(*curve.T, dashes, color=style.BLACK, lw=width, label=None if index else label)
