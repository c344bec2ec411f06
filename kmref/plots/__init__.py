"""Pictures of kernel methods.

Each function draws on `ax`, or on a new figure without one, and returns the axes. None changes
Matplotlib's global style, and Matplotlib is imported only when something is drawn.
"""

from kmref.plots.classes import boundary, embedding, points
from kmref.plots.contours import level_curves
from kmref.plots.curves import convergence, gp, profile, regression, regularisation_path
from kmref.plots.matrices import gram, spectrum, witness
from kmref.plots.style import COLOURS

__all__ = [
    "COLOURS",
    "boundary",
    "convergence",
    "embedding",
    "gp",
    "gram",
    "level_curves",
    "points",
    "profile",
    "regression",
    "regularisation_path",
    "spectrum",
    "witness",
]
