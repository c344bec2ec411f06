"""Hypothesis strategies for kernels, points and fitting problems, for anyone's property tests.

They reach offsets, far clusters, near-duplicates, extreme scales and many columns, and a failing
example shrinks to a few small round numbers.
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
