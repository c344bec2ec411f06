"""Suspects for the GP classifier: mostly the shortcuts that stand for its integral."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import expit

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.trials import output_of
from kmref.methods.gp_classifier import fit_gp_classifier
from kmref.operations.defined.suspects import jitters
from kmref.operations.defined.suspects import suspects as misreadings
from kmref.operations.defined.truth import Truth
from kmref.operations.shared.labelled import LabelledCase

_DECLARE = "; if that is meant, declare its accuracy"


def _by_hermite(nodes: int, mean: F64, variance: F64) -> F64:
    t, weights = np.polynomial.hermite_e.hermegauss(nodes)
    return np.asarray(
        expit(mean[:, None] + np.sqrt(variance)[:, None] * t) @ weights / weights.sum()
    )


_SHORTCUTS: dict[str, Callable[[F64, F64], F64]] = {
    "the probability is the logistic of the mean, and ignores the variance": (
        lambda mean, variance: expit(mean)
    ),
    f"the probability is MacKay's σ(mean/√(1 + π·variance/8)){_DECLARE}": (
        lambda mean, variance: expit(mean / np.sqrt(1 + np.pi * variance / 8))
    ),
    **{
        f"the probability is a Gauss–Hermite quadrature on {n} nodes{_DECLARE}": partial(
            _by_hermite, n
        )
        for n in (5, 10, 15, 16, 20, 30, 32, 40, 50, 64, 100)
    },
}


def _without(shortcut: Callable[[F64, F64], F64], case: LabelledCase, got: F64) -> F64:
    fit = fit_gp_classifier(case.kernel, case.X, case.y)
    return got - shortcut(fit.mean(case.Z), fit.variance(case.Z)) + fit.probability(case.Z)


_THEORIES: dict[str, dict[str, Callable[[LabelledCase, F64], F64]]] = {
    "mode": {"the labels are exchanged": lambda case, got: -got},
    "log_marginal_likelihood": {"the negative log likelihood is returned": lambda case, got: -got},
    "probability": {"this is the probability of the label −1": lambda case, got: 1 - got}
    | {text: partial(_without, shortcut) for text, shortcut in _SHORTCUTS.items()},
}


def suspects(truth: Truth, evidence: Evidence[LabelledCase]) -> Iterator[str]:
    yield from evidence.mendings(_THEORIES.get(output_of(evidence.failure), {}))
    yield from jitters(evidence, truth, "k(X)")
    yield from misreadings(evidence)
