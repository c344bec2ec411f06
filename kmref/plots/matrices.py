"""A Gram matrix, its eigenvalues, and the proof that a matrix is not one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kmref.gram.psd import psd_test
from kmref.gram.spectrum import spectrum as eigenvalues
from kmref.plots import style
from kmref.runtime import validation
from kmref.runtime.memory import require_memory

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def gram(K: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a matrix as a heat map, with a colour bar.

    The colours start at 0. If an entry is negative, as after centring, they diverge from white.

    Args:
        K: The matrix, of shape (n, m).
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> kmref.plots.gram([[2.0, -1.0], [-1.0, 2.0]]).images[0].get_clim()
        (-2.0, 2.0)
    """
    matrix = validation.real_array(K, "K")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"K must be a matrix with at least one entry, not shape {matrix.shape}")
    # matplotlib keeps a copy, and makes more while it draws.
    require_memory(3 * matrix.nbytes, "drawing K", "draw a part of it, such as K[::10, ::10]")
    largest = float(np.abs(matrix).max()) or 1.0
    colours, least = ("RdBu_r", -largest) if matrix.min() < 0 else ("viridis", 0.0)
    ax = style.axes(ax)
    square = matrix.shape[0] == matrix.shape[1]
    image = ax.imshow(
        matrix, colours, vmin=least, vmax=largest, aspect="equal" if square else "auto"
    )
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.05, 1)))
    ax.set(xlabel="column j", ylabel="row i")
    ax.locator_params(integer=True, nbins=5)
    return ax


def spectrum(K: ArrayLike, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the eigenvalues of a matrix on a log scale, the largest first.

    Negative ones are crosses at their absolute value. Those under n·2⁻⁵² of the largest are
    rounding noise, and are left out.

    Args:
        K: A symmetric matrix, of shape (n, n).
        label: The name of the curve in the legend.
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Example:
        >>> kmref.plots.spectrum([[2.0, 1.0], [1.0, 2.0]]).lines[0].get_ydata()
        array([3., 1.])
    """
    mu = eigenvalues(K)
    index = np.arange(1, len(mu) + 1)
    noise = len(mu) * np.finfo(float).eps * np.abs(mu).max()
    if not (np.abs(mu) > noise).any():
        raise ValueError("every eigenvalue of K is 0, which a log scale cannot show")
    ax = style.axes(ax)
    line = style.next_line(ax)
    ax.semilogy(index[mu > noise], mu[mu > noise], marker=".", markersize=4, label=label, **line)
    if (negative := mu < -noise).any():
        name = f"{label}: negative" if label else "negative"
        ax.scatter(index[negative], -mu[negative], color=line["color"], marker="x", label=name)
    ax.set(xlabel="index", ylabel="eigenvalue")
    ax.locator_params("x", integer=True)
    style.legend(ax)
    return ax


def witness(K: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw weights w with wᵀKw < 0, which prove that K is not positive semidefinite.

    Args:
        K: A symmetric matrix, of shape (n, n).
        ax: The axes to draw on. Without them, it opens a new figure.

    Returns:
        The axes.

    Raises:
        ValueError: `kmref.psd_test` does not find K indefinite.

    Example:
        >>> len(kmref.plots.witness([[1.0, 2.0], [2.0, 1.0]]).patches)  # a bar for each weight
        2
    """
    result = psd_test(K)
    if result.verdict != "indefinite" or result.witness is None:
        raise ValueError(f"there is no witness to draw: K is {result}")
    w = result.witness
    ax = style.axes(ax)
    ax.bar(np.arange(len(w)), w, color=[style.RED if v > 0 else style.BLUE for v in w])
    ax.axhline(0, color=style.GREY, lw=0.8)
    ax.set(
        xlabel="row i", ylabel="weight wᵢ", title=f"wᵀKw = {result.value:.3g} < 0".replace("-", "−")
    )
    ax.locator_params("x", integer=True)
    return ax
