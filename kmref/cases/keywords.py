"""Regimes for the keyword inputs of an operation, which a fact switches on."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.inputs import Keyword, Mask, Weights
from kmref.cases.regimes import Regime
from kmref.cases.scope import Scope

Pattern: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], F64]


def _uneven(rng: np.random.Generator, shape: tuple[int, ...]) -> F64:
    return rng.integers(2, 25, shape) / 8


def _some(rng: np.random.Generator, shape: tuple[int, ...]) -> F64:
    """About two thirds are 1, and always one along the last axis."""
    draws = rng.random(shape)
    return np.asarray((draws < 2 / 3) | (draws == draws.min(axis=-1, keepdims=True)), float)


def _but_row(row: int, rng: np.random.Generator, shape: tuple[int, ...]) -> F64:
    values = _uneven(rng, shape)
    values[row] = 0
    return values


PATTERNS: Mapping[type[Keyword], Mapping[str, Pattern]] = {
    Weights: {
        "uneven": _uneven,
        "whole": lambda rng, shape: rng.integers(1, 4, shape).astype(float),
        "equal": lambda rng, shape: np.full(shape, rng.choice([0.25, 3.0])),
        "widely_spread": lambda rng, shape: np.ldexp(np.ones(shape), rng.integers(-8, 3, shape)),
        "some_zero": lambda rng, shape: _uneven(rng, shape) * _some(rng, shape),
        "zero_or_one": _some,
        "first_zero": partial(_but_row, 0),
        "last_zero": partial(_but_row, -1),
    },
    Mask: {
        "scattered": _some,
        "all_true": lambda rng, shape: np.ones(shape),
        "empty_row": lambda rng, shape: _but_row(0, rng, shape) * _some(rng, shape),
    },
}


def with_keyword(regime: Regime[C], name: str, kind: Keyword, pattern: str) -> Regime[C]:
    """The regime with the keyword input `name` filled in, and only where its fact is declared."""

    def filled(dice: Dice, scope: Scope, case: C) -> C:
        values = PATTERNS[type(kind)][pattern](dice.rng(), case.shape_of(name))
        return case.changed(**{name: scope.precision.round(values)})

    return replace(regime.then(filled), name=f"{regime.name}_{pattern}_{name}", fact=kind.fact)


def keyword_regimes(plain: Regime[C], inputs: type[C]) -> list[Regime[C]]:
    """A regime for each pattern of each keyword input, such as "first_zero_weights"."""
    return [
        replace(with_keyword(plain, name, kind, pattern), name=f"{pattern}_{name}", targets="")
        for name, kind in inputs.keywords().items()
        for pattern in PATTERNS[type(kind)]
    ]
