"""Hypothesis strategies for kernels, points and fitting problems, for anyone's property tests.

A regime is a named kind of point set, such as "offset", "far_clusters" or "near_duplicates", on
which some kind of code goes wrong. The strategies mix them, and a failing example shrinks to a few
small round numbers. `REGIMES` has every name, and `GENTLE` those with no extreme scale or offset.
"""

from kmref.strategies.geometry import GENTLE, REGIMES, regimes, values
from kmref.strategies.problems import Classification, Regression, classifications, regressions
from kmref.strategies.samples import (
    families,
    kernel_expressions,
    kernels,
    kernels_with_points,
    point_sets,
    rolled,
)

__all__ = [
    "GENTLE",
    "REGIMES",
    "Classification",
    "Regression",
    "classifications",
    "families",
    "kernel_expressions",
    "kernels",
    "kernels_with_points",
    "point_sets",
    "regimes",
    "regressions",
    "rolled",
    "values",
]
