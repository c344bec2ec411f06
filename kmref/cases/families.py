"""Families of kernels: a name, and a way to draw the parameters."""

from collections.abc import Callable
from dataclasses import dataclass

from kmref import kernels
from kmref.cases.dice import Dice
from kmref.kernels import Kernel
from kmref.kernels.formula import Lengthscale


@dataclass(frozen=True)
class Draw:
    """Parameters for points of size about `scale`. `columns` asks for that many lengthscales."""

    dice: Dice
    scale: float = 1.0
    columns: int | None = None
    extreme: bool = False
    largest: float = 1e30  # of a parameter that has no unit
    spread: float = 1.0  # the ratio of the units of the columns

    def length(self, scale: float | None = None) -> float:
        """Never 1, where a length, its square and its inverse all agree."""
        size = self.dice.pick((1.3, 0.7, 2.0, 0.4, 3.1, 0.55, 1.7, 0.3))
        return float(f"{size * (scale or self.scale):.3g}")

    def lengthscale(self, scale: float | None = None) -> Lengthscale:
        if self.columns is None:
            return self.length(scale)
        units = [
            (scale or self.scale) * self.spread ** (k % 2) for k in range(min(self.columns, 11))
        ]
        some = [self.length(unit) for unit in units]
        return tuple(some[k % len(some)] for k in range(self.columns))

    def gamma(self) -> float:
        return float(f"{self.length(1.0) / min(max(self.scale, 1e-140), 1e140) ** 2:.3g}")

    def shape(self, usual: tuple[float, ...], extreme: tuple[float, ...]) -> float:
        if self.extreme:
            return self.dice.rotate([value for value in extreme if value <= self.largest])
        return self.dice.pick(usual)


def _polynomial(draw: Draw) -> Kernel:
    degree = int(draw.shape((2, 3, 1, 4, 5), (7, 10, 16)))
    return kernels.Polynomial(degree, draw.gamma(), draw.dice.pick((0.5, 2.0, 0.0, 1.0, 1.7)))


def _matern(draw: Draw) -> Kernel:
    nu = draw.shape((3.5, 0.8, 1.0, 2.0, 0.5, 1.5, 2.5, 2.4, 5.3), (20, 200, 50, 1000, 0.05))
    return kernels.Matern(nu, draw.lengthscale())


def _rational_quadratic(draw: Draw) -> Kernel:
    alpha = draw.shape((2.0, 0.7, 3.5, 0.3, 1.0), (1e16, 1e5, 1e-3, 1e8, 2e3, 150, 3e6))
    return kernels.RationalQuadratic(alpha, draw.lengthscale())


FAMILIES: dict[str, Callable[[Draw], Kernel]] = {
    "rbf": lambda draw: kernels.RBF(draw.lengthscale()),
    "linear": lambda draw: kernels.Linear(),
    "polynomial": _polynomial,
    "cosine_similarity": lambda draw: kernels.CosineSimilarity(),
    "exp_dot": lambda draw: kernels.ExpDot(draw.gamma()),
    "laplacian": lambda draw: kernels.Laplacian(draw.lengthscale()),
    "matern": _matern,
    "matern12": lambda draw: kernels.Matern(0.5, draw.lengthscale()),
    "matern32": lambda draw: kernels.Matern(1.5, draw.lengthscale()),
    "matern52": lambda draw: kernels.Matern(2.5, draw.lengthscale()),
    "rational_quadratic": _rational_quadratic,
    "periodic": lambda draw: kernels.Periodic(draw.length(), draw.lengthscale(1.0)),
}


def expression(draw: Draw, depth: int = 2) -> Kernel:
    """A random sum, product, scaling, power or normalisation of the families."""
    form = draw.dice.integer(0, 6) if depth else 0
    if form == 0:
        return FAMILIES[draw.dice.pick(list(FAMILIES))](draw)
    first = expression(draw, depth - 1)
    match form:
        case 1:
            return first + expression(draw, depth - 1)
        case 2:
            return first * expression(draw, depth - 1)
        case 3:
            return draw.dice.log_uniform(0.01, 100) * first
        case 4:
            return first ** draw.dice.integer(2, 3)
        case 5:
            return first + kernels.Constant(draw.length(1.0))
    return first.normalized()


def family(name: str) -> Callable[[Draw], Kernel]:
    """The family of that name. "expression" draws combinations of all the others."""
    known = FAMILIES | {"expression": expression}
    if name not in known:
        raise ValueError(f"unknown kernel family {name!r}; choose from {', '.join(known)}")
    return known[name]
