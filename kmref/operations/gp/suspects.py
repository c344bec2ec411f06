"""Suspects for the operation `gp`."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.trials import output_of
from kmref.operations.gp.cases import GPCase
from kmref.operations.shared.regression_suspects import (
    Misreading,
    less,
    regression_suspects,
    roundings,
)
from kmref.operations.shared.regression_truth import TrueFit

# What an output would have been without the mistake, given the truth, its name and its value.
Undo: TypeAlias = Callable[[TrueFit, str, F64], F64]

_MISREADINGS: dict[str, Misreading] = {
    "the noise variance is taken for a standard deviation, and squared": lambda v, n: v * v,
    "the standard deviation of the noise is added where its variance belongs": (
        lambda v, n: math.sqrt(v)
    ),
    "the noise variance is scaled by n": lambda v, n: v * n,
    "the noise variance is divided by n": lambda v, n: v / n,
    "the noise variance is added twice": lambda v, n: 2 * v,
    "the noise variance is taken for a precision": lambda v, n: 1 / v,
    "the noise variance is ignored": lambda v, n: 0.0,
}


def _constant(true: TrueFit) -> float:
    return (len(true.X) - len(true.h)) * math.log(2 * math.pi) / 2


def _restricted(true: TrueFit, name: str, got: F64) -> F64:
    """From the likelihood of y with the estimated trend taken as known."""
    extra = (
        true.log_determinant - np.log(true.eigenvalues).sum() - len(true.h) * math.log(2 * math.pi)
    )
    return np.asarray(got - extra / 2)


_LIKELIHOODS: dict[str, Undo] = {
    "the likelihood lacks the constant −(n/2)·log 2π": lambda t, _, got: got - _constant(t),
    "the constant in the likelihood lacks its factor n": (
        lambda t, _, got: got - _constant(t) + math.log(2 * math.pi) / 2
    ),
    "the negative log likelihood is returned": lambda t, _, got: -got,
    "the likelihood is divided by n": lambda t, _, got: got * len(t.X),
    "the log determinant counts twice": lambda t, _, got: got + t.log_determinant / 2,
    "the log determinant is halved: Σ log Lᵢᵢ is already ½·log det": (
        lambda t, _, got: got - t.log_determinant / 4
    ),
    "the log determinant is left out": lambda t, _, got: got - t.log_determinant / 2,
    "the log determinant has the wrong sign": lambda t, _, got: got - t.log_determinant,
    "this is the likelihood with the trend taken as known, not the restricted one; leave it out": (
        _restricted
    ),
}


def _without(amount: float, true: TrueFit, name: str, got: F64) -> F64:
    added = amount * np.eye(len(got)) if name == "covariance" else amount
    return less(got, added, true.like(name, got), true.subject.precision.u)


def _unfloored(floor: float, true: TrueFit, name: str, got: F64) -> F64:
    lifted = np.isclose(got, floor, rtol=4 * true.subject.precision.u, atol=0) & (
        true.like(name, got) < floor
    )
    return np.where(lifted, true.like(name, got), got)


_VARIANCES: dict[str, Undo] = {
    "a standard deviation is returned for the variance": lambda t, _, got: got * np.abs(got),
    "the noise is added: this is the variance of a noisy observation, not the latent one": (
        lambda t, name, got: _without(t.ridge, t, name, got)
    ),
    "k(z, z) is taken to be 1": lambda t, _, got: got - 1 + t.prior if got.ndim == 1 else got,
}


def _of_outputs(evidence: Evidence[GPCase]) -> Iterator[str]:
    def mended(undo: Undo, case: GPCase, got: F64) -> F64:
        return undo(TrueFit.of(evidence.subject, case), name, got)

    name = output_of(evidence.failure)
    theories: list[tuple[str, Undo]] = []
    if name == "log_marginal_likelihood":
        theories += _LIKELIHOODS.items()
    elif name in ("variance", "covariance"):
        got, true, _ = evidence.failure.entry()
        theories += _VARIANCES.items()
        theories += [
            (f"{amount:.3g} is added to the variance unasked", partial(_without, amount))
            for amount in roundings(got - true)
        ]
        # Any one value that is too large would pass for a floor.
        if len({c for c, outputs in evidence.answers if np.any(outputs.get(name) == got)}) > 1:
            theories += [
                (f"the variance is floored at {got:.3g} unasked", partial(_unfloored, got))
            ]
    yield from evidence.mendings({text: partial(mended, undo) for text, undo in theories})


def suspects(evidence: Evidence[GPCase]) -> Iterator[str]:
    of_outputs = _of_outputs(evidence)
    return regression_suspects(evidence, _MISREADINGS, "noise variance", "mean", of_outputs)
