"""What the plots share: colours, line styles, new axes and legends."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, without its faint yellow. Shape always repeats what colour says.
BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#000000",
)
GREY = "#666666"
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*")
_DASHES = ("-", "--", "-.", ":")


def axes(ax: "Axes | None") -> "Axes":
    """`ax`, or the axes of a new pyplot figure."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="compressed")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    return ax


def next_line(ax: "Axes") -> dict[str, Any]:
    """The colour and dashes of one more series, so that repeated calls can share the axes."""
    index = sum(line.get_color() in COLOURS for line in ax.lines)
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def legend(ax: "Axes", *, below: bool = False) -> None:
    """A legend, if anything has a label. It goes `below` a plane, which has no free corner."""
    if not ax.get_legend_handles_labels()[0]:
        return
    if below:
        # The offset is in points, so that it clears the axis label at any size of figure.
        from matplotlib.transforms import ScaledTranslation

        drop = ax.transAxes + ScaledTranslation(0, -32 / 72, ax.figure.dpi_scale_trans)
        place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": drop, "ncols": 3}
        box = ax.legend(
            loc="upper center", fontsize="small", frameon=False, columnspacing=1, **place
        )
    else:
        box = ax.legend(fontsize="small")
    for text in box.get_texts():
        text.set_parse_math(False)  # a label such as "$5 to $9" is text
