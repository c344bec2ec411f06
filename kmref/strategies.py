"""Hypothesis strategies for point sets, hard regimes and kernels, for anyone's property tests."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from hypothesis import reject
from hypothesis import strategies as st

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.families import FAMILIES, Draw, expression, family
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import Kernel

T = TypeVar("T")


def rolled(generate: Callable[[Dice], T | None]) -> st.SearchStrategy[T]:
    """The strategy in which Hypothesis makes each choice of `generate`. None is rejected."""

    @st.composite
    def strategy(draw: st.DrawFn) -> T:
        value = generate(Dice(lambda low, high: draw(st.integers(low, high))))
        return reject() if value is None else value

    return strategy()


def regimes() -> st.SearchStrategy[str]:
    """The names of the regimes, from "ordinary" to "far_clusters" and "timestamps"."""
    return st.sampled_from(list(GEOMETRIES))


def kernels(*families: str, dims: int | None = None) -> st.SearchStrategy[Kernel]:
    """Kernels of the named families, or of all. With `dims`, one lengthscale per column."""
    makers = [family(name) for name in families or FAMILIES]
    return rolled(lambda dice: dice.pick(makers)(Draw(dice, columns=dims)))


def kernel_expressions(depth: int = 2, *, dims: int | None = None) -> st.SearchStrategy[Kernel]:
    """Sums, products, scalings, powers and normalisations, nested up to `depth`."""
    return rolled(lambda dice: expression(Draw(dice, columns=dims), depth))


def kernels_with_points(
    kernels: Sequence[str | Kernel] = (*FAMILIES, "expression"),
    *,
    regime: str | None = None,
    max_rows: int = 8,
    dims: int | None = None,
    dtype: str = "float64",
) -> st.SearchStrategy[tuple[Kernel, F64]]:
    """A kernel, and points of `dtype` in a regime that is hard for it but does not overflow."""
    if regime is not None and regime not in GEOMETRIES:
        raise ValueError(f"unknown regime {regime!r}; choose from {', '.join(GEOMETRIES)}")
    entries = (kernels,) if isinstance(kernels, str) else tuple(kernels)
    scope = Scope(entries, Precision(dtype))

    def generate(dice: Dice) -> tuple[Kernel, F64] | None:
        name = regime or dice.pick(list(GEOMETRIES))
        sample = scope.sample(dice, GEOMETRIES[name], dice.integer(1, max_rows), dims=dims)
        return sample and (sample[0], sample[1][0].astype(scope.precision.carrier))

    return rolled(generate)


def point_sets(
    regime: str | None = None, *, max_rows: int = 8, dims: int | None = None, dtype: str = "float64"
) -> st.SearchStrategy[F64]:
    """Matrices of points from one regime, or from any."""
    drawn = kernels_with_points(["rbf"], regime=regime, max_rows=max_rows, dims=dims, dtype=dtype)
    return drawn.map(lambda pair: pair[1])
