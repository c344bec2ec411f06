"""Gram matrices to centre. They come from several kernels, since the subject is given none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order
from kmref.cases.case import INTEGER_LAYOUTS
from kmref.cases.dice import Dice
from kmref.cases.geometries import (
    DUPLICATES,
    FAR_TAILS,
    LATTICE,
    OFFSET,
    ORDINARY,
    OUTLIER,
    WIDE_KERNEL,
)
from kmref.cases.precision import Precision
from kmref.cases.regimes import by_geometry
from kmref.cases.scope import Scope
from kmref.gram.centering import center
from kmref.kernels import Kernel
from kmref.laws import Array, Case, Regime

_SOURCES = "rbf", "linear", "polynomial", "laplacian", "linear"


@dataclass(frozen=True)
class CenterCase(Case):
    K: Annotated[F64, Array("n n")]
    K_test: Annotated[F64, Array("m n")]
    features: Annotated[F64 | None, Array("*", hidden=True)] = None

    def rows(self, output: str) -> F64:
        """The rows that an output centres."""
        return self.K if output == "train" else self.K_test


# K and K_test, from a kernel, the training points and the test points.
Matrices: TypeAlias = Callable[[Dice, Precision, Kernel, F64, F64], tuple[F64, F64]]


def _plain(dice: Dice, precision: Precision, k: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
    return k(X), k(Z, X)


def _ordered(dice: Dice, precision: Precision, k: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
    return _plain(dice, precision, k, in_order(X), in_order(Z))


def _training(dice: Dice, precision: Precision, k: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
    return k(X), k(X, X)


def _centred(dice: Dice, precision: Precision, k: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
    off = precision.u**0.6
    return center(k(X)) + off, center(k(X), k(Z, X)) + off


def _scaled(*, up: bool) -> Matrices:
    def matrices(dice: Dice, precision: Precision, k: Kernel, X: F64, Z: F64) -> tuple[F64, F64]:
        size = precision.huge ** dice.pick((0.4, 0.1, 0.8) if precision.huge > 1e30 else (0.3,))
        factor = size if up else 1 / size
        return k(X) * factor, k(Z, X) * factor

    return matrices


def _shape(dice: Dice, regime: Regime[CenterCase]) -> tuple[int, ...]:
    """The rows of K and of K_test."""
    usual = dice.integer(3, 9), dice.integer(2, 6)
    return regime.shape or usual


def _draw(
    dice: Dice, scope: Scope, regime: Regime[CenterCase], matrices: Matrices = _plain
) -> CenterCase | None:
    sources, precision = replace(scope, kernels=_SOURCES, dims=None), scope.precision
    if (sample := sources.sample(dice, regime.geometry, *_shape(dice, regime))) is None:
        return None
    K, M = matrices(dice, precision, sample[0], *sample[1])
    if max(np.abs(K).sum(axis=1).max(), np.abs(M).sum(axis=1).max()) > precision.huge / 4:
        return None
    return CenterCase(precision.round(K), precision.round(M), layout=scope.layout(dice))


def _integers(dice: Dice, scope: Scope, regime: Regime[CenterCase]) -> CenterCase | None:
    if not scope.integers:
        return None
    n, m = map(scope.rows, _shape(dice, regime))
    points = dice.rng().integers(0, 9, (n + m, 3)).astype(np.float64)
    products = points @ points[:n].T
    return CenterCase(products[:n], products[n:], layout=dice.pick(INTEGER_LAYOUTS))


def _of_features(dice: Dice, scope: Scope, regime: Regime[CenterCase]) -> CenterCase:
    """Inner products of features so short that every format holds them exactly."""
    n, m, rng = scope.rows(dice.integer(4, 9)), dice.integer(1, 5), dice.rng()
    features = rng.integers(-3, 6, (n + m, dice.integer(1, 4))).astype(np.float64)
    products = features @ features[:n].T
    return CenterCase(products[:n], products[n:], features)


BY_GEOMETRY = by_geometry(
    _draw, (ORDINARY, LATTICE, DUPLICATES, FAR_TAILS, WIDE_KERNEL, OFFSET, OUTLIER)
)
SMALL = (
    *BY_GEOMETRY,
    Regime("one_point", _draw, shape=(1, 3)),
    Regime("two_points", _draw, shape=(2, 4)),
    Regime("one_test_row", _draw, shape=(6, 1)),
    Regime("square", _draw, shape=(7, 7)),
    Regime("ragged_tiles", _draw, shape=(67, 35)),
    Regime("whole_tiles", _draw, shape=(128, 64)),
    Regime("tiny_scale", partial(_draw, matrices=_scaled(up=False))),
    Regime("huge_scale", partial(_draw, matrices=_scaled(up=True))),
    Regime("nearly_centred", partial(_draw, matrices=_centred)),
    Regime("training_rows", partial(_draw, matrices=_training)),
    Regime("integers", _integers),
)
LARGE = (
    Regime("many_tiles", _draw, shape=(301, 523)),
    Regime("tall", _draw, shape=(5, 5003)),
    Regime("large", _draw, shape=(1031, 3)),
    Regime("many_tiles_in_order", partial(_draw, matrices=_ordered), shape=(301, 67)),
    Regime("large_and_in_order", partial(_draw, matrices=_ordered), shape=(1031, 3)),
)
OF_FEATURES = (Regime("ordinary", _of_features),)
