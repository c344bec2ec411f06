"""The map of an audit: the size of the errors on the left, and their verdicts on the right."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from kmref.auditing.entry import Entry
from kmref.auditing.grading import Grade
from kmref.auditing.survey import NOT_GRADED, ErrorMap
from kmref.runtime.files import Location, replacing

_COLOURS = {"right": "#dcebf5", "undecided": "#8073ac", "unstable": "#f0a030", "wrong": "#b2182b"}
_NOT_SAMPLED = "#bdbdbd"


def require_picture_path(path: Location) -> None:
    if Path(path).suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path}: name the map with a suffix such as .png, .svg or .pdf")


def draw(
    heading: str, found: ErrorMap, largest: Entry, worst: Entry | None, path: Location | None
) -> Figure:
    errors, (height, width), (n, m) = found.errors, found.cell, found.shape
    figure = Figure(figsize=(11, 5.4), dpi=130, layout="constrained")
    figure.suptitle(textwrap.shorten(heading, 120), parse_math=False)
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    extent = (-0.5, errors.shape[1] * width - 0.5, errors.shape[0] * height - 0.5, -0.5)
    style: dict[str, Any] = {"extent": extent, "aspect": "auto", "interpolation": "nearest"}

    sizes = errors[np.isfinite(errors) & (errors > 0)]
    most = float(np.clip(sizes.max(), 1e-280, 1e280)) if sizes.size else 1e-16
    least = float(
        np.clip(np.quantile(sizes, 0.02) if sizes.size else most, most / 1e18, most / 100)
    )
    colours = colormaps["viridis"].with_extremes(bad=_NOT_SAMPLED)
    image = left.imshow(errors.clip(least, most), cmap=colours, norm=LogNorm(least, most), **style)
    figure.colorbar(image, ax=left, extend="min")
    cells = f", the largest in each {height} × {width} cell" if height * width > 1 else ""
    left.set(title=f"|error|{cells}", ylabel="row")

    skipped = np.isnan(errors) | (found.grades == NOT_GRADED)
    verdicts = np.maximum(found.grades - Grade.PRINTED_POINTS, 0)
    colours = ListedColormap(list(_COLOURS.values())).with_extremes(bad=_NOT_SAMPLED)
    right.imshow(np.where(skipped, np.nan, verdicts), colours, vmin=0, vmax=3, **style)
    right.set(title="verdict")
    handles: list[Any] = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
    handles += [Patch(color=_NOT_SAMPLED, label="not graded")] * bool(skipped.any())

    for axes, entry, ink in ((left, largest, "#ff5050"), (right, worst, "black")):
        axes.set(xlabel="column", xlim=(-0.5, m - 0.5), ylim=(n - 0.5, -0.5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True))
        if entry and entry.error:  # one bad cell is a pixel or two
            (ring,) = axes.plot(*entry.index[::-1], "o", ms=16, mfc="none", mec=ink)
            ring.set(label=entry.label, clip_on=False, in_layout=False)
            handles += [ring] * (axes is right)
    right.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    if path is not None:
        require_picture_path(path)
        with replacing(path) as scratch:
            figure.savefig(scratch)
    return figure
