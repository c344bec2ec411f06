"""Two rings that no line separates, told apart by kernel least squares, with each claim tested."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline

from kmref import datasets, exact, plots
from kmref.kernels import RBF
from kmref.methods.least_squares import (
    LeastSquaresClassifier,
    LinearClassifier,
    fit_least_squares_classifier,
    fit_linear_classifier,
)
from kmref.runtime.arrays import F64
from kmref.runtime.caching import cached_property
from kmref.runtime.files import replacing

Fit: TypeAlias = LinearClassifier | LeastSquaresClassifier

KERNEL = RBF(lengthscale=0.8)
ALPHA = 1e-3  # the penalty on the mean squared loss, so that the ridge is nα
BOX = (-3.5, 3.5)
# K + nαI has a condition number of 170, so float64 keeps about 13 digits.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Claim:
    holds: bool
    text: str

    def __str__(self) -> str:
        return f"{'ok' if self.holds else 'FAILED':<7} {self.text}"


@dataclass(frozen=True, eq=False)
class Demo:
    X: F64
    y: F64
    line: LinearClassifier
    fit: LeastSquaresClassifier

    @cached_property
    def boundary(self) -> list[F64]:
        return plots.level_curves(self.fit.decision, BOX, BOX)

    def accuracy(self, fit: Fit) -> float:
        return float(np.mean(fit.predict(self.X) == self.y))


def run() -> Demo:
    X, y = datasets.two_rings()
    fit = fit_least_squares_classifier(KERNEL, X, y, ridge=len(X) * ALPHA)
    return Demo(X, y, fit_linear_classifier(X, y), fit)


def claims(demo: Demo) -> list[Claim]:
    linear, kernel = demo.accuracy(demo.line), demo.accuracy(demo.fit)
    return [
        Claim(linear == 0.5, f"linear least squares does no better than a coin: {linear:.2f}"),
        Claim(kernel == 1, f"Gaussian-kernel least squares gets every point: {kernel:.2f}"),
        _optimality(demo),
        _norm(demo),
        _enclosure(demo),
    ]


def _optimality(demo: Demo) -> Claim:
    """The gradient of ‖y − Ka‖²/n + α aᵀKa is 2K(Ka − y + nαa)/n."""
    K, a, n = KERNEL(demo.X), demo.fit.coef, len(demo.X)
    slope = float(np.abs(2 * K @ (K @ a - demo.y + n * ALPHA * a) / n).max())
    return Claim(slope <= ROUNDING, f"first-order optimality: the largest slope is {slope:.0e}")


def _norm(demo: Demo) -> Claim:
    square = float(demo.fit.regression.rkhs_norm) ** 2
    certified = exact.fit_ridge(KERNEL, demo.X, demo.y, ridge=len(demo.X) * ALPHA)
    true = float(certified.rkhs_norm) ** 2
    return Claim(
        round(square, 2) == 12.43 and abs(square - true) <= ROUNDING * true,
        f"the squared RKHS norm is 12.43: {square:.12f}, certified {true:.12f}",
    )


def _enclosure(demo: Demo) -> Claim:
    text, curves = "the boundary is one closed curve round the inner ring", demo.boundary
    if len(curves) != 1:
        return Claim(False, f"{text}: found {len(curves)} curves")
    if not np.array_equal(curves[0][0], curves[0][-1]):
        return Claim(False, f"{text}: it is open")
    inside, radii = Outline(curves[0]).contains_points(demo.X), np.hypot(*curves[0].T)
    return Claim(
        np.array_equal(inside, demo.y > 0),
        f"{text}: {inside.sum()} points inside, radius {radii.min():.2f} to {radii.max():.2f}",
    )


def picture(demo: Demo) -> Figure:
    figure = Figure(figsize=(8, 4.5), dpi=110, layout="compressed")
    fits: dict[str, Fit] = {"Linear least squares": demo.line, "Gaussian kernel": demo.fit}
    for ax, (name, fit) in zip(figure.subplots(1, 2), fits.items(), strict=True):
        plots.boundary(fit, demo.X, demo.y, ax=ax)
        ax.set_title(f"{name}: accuracy {demo.accuracy(fit):.2f}")
    return figure


def points_table(X: F64, y: F64) -> str:
    rows = [
        f"{_cells(x)},{'+1,pos' if label > 0 else '-1,neg'}" for x, label in zip(X, y, strict=True)
    ]
    return "\n".join(["x1,x2,label,cls", *rows, ""])


def boundary_table(curves: list[F64]) -> str:
    """pgfplots lifts its pen at `nan,nan`, given `unbounded coords=jump`."""
    segments = ["".join(f"{_cells(x)}\n" for x in curve) for curve in curves]
    return "x1,x2\n" + "nan,nan\n".join(segments)


def _cells(x: F64) -> str:
    return f"{x[0]:z.4f},{x[1]:z.4f}"  # z: never -0.0000


def write(demo: Demo, folder: Path) -> list[Path]:
    """The picture and its two tables. No file is replaced until all three are complete."""
    paths = [folder / f"kernelmethod{end}" for end in (".png", "_points.csv", "_boundary.csv")]
    with ExitStack() as stack:
        image, points, boundary = (stack.enter_context(replacing(path)) for path in paths)
        picture(demo).savefig(image)
        points.write_bytes(points_table(demo.X, demo.y).encode())
        boundary.write_bytes(boundary_table(demo.boundary).encode())
    return paths
