"""Suspects for posterior draws: other distributions, tried on the moments of plain cases."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence
from kmref.laws.answers import Fault
from kmref.operations.gp_samples.cases import SamplesCase
from kmref.operations.gp_samples.laws import Moments, draws

# The mean and the covariance of what is drawn, from the true ones.
Model: TypeAlias = Callable[[SamplesCase, F64, F64], tuple[F64, F64]]

_NOISE = 4.5  # standard deviations
_LEAST_DRAWS = 1000


def _from_the_wrong_side(case: SamplesCase, mean: F64, C: F64) -> tuple[F64, F64]:
    L = np.linalg.cholesky(C)
    return mean, L.T @ L


def _without_simulated_noise(case: SamplesCase, mean: F64, C: F64) -> tuple[F64, F64]:
    k, noise = case.kernel, case.noise_variance
    W = np.linalg.solve(k(case.X) + noise * np.eye(len(case.X)), k(case.X, case.Z))
    return mean, C - noise * W.T @ W


_MODELS: dict[str, Model] = {
    "the draws include the observation noise": (
        lambda case, mean, C: (mean, C + case.noise_variance * np.eye(len(C)))
    ),
    "each point is drawn on its own, so the covariances are lost": (
        lambda case, mean, C: (mean, np.diag(C.diagonal()))
    ),
    "the Cholesky factor is transposed, which gives the covariance LᵀL": _from_the_wrong_side,
    "the covariance is used in place of its square root": lambda case, mean, C: (mean, C @ C),
    "the covariance is the prior's": lambda case, mean, C: (mean, case.kernel(case.Z)),
    "the posterior mean is not added": lambda case, mean, C: (0 * mean, C),
    "Matheron's rule is applied without a draw of the noise": _without_simulated_noise,
}


def _fits(model: Model, moments: Moments, samples: F64) -> bool:
    mean, C = model(moments.case, moments.mean, moments.covariance)
    T, deviation = samples - mean, np.sqrt(np.abs(C.diagonal()))
    limit = _NOISE / len(T) ** 0.5 * deviation
    within = np.abs(T.T @ T / len(T) - C) <= 2**0.5 * np.outer(limit, deviation)
    return bool(within.all() and (np.abs(T.mean(axis=0)) <= limit).all())


def suspects(evidence: Evidence[SamplesCase]) -> Iterator[str]:
    subject = evidence.subject
    cases = [(c, out["samples"]) for c, out in evidence.answers if c in evidence.probes]
    if evidence.failure.fault or not cases or min(len(F) for _, F in cases) < _LEAST_DRAWS:
        return
    try:
        if np.array_equal(draws(subject, replace(cases[0][0], seed=0)), cases[0][1]):
            yield "the seed is ignored: every seed gives the same draws"
        found = [(Moments(subject, case), F) for case, F in cases]
        if not all(_fits(lambda case, mean, C: (mean, C), *each) for each in found):
            fitting = (k for k, m in _MODELS.items() if all(_fits(m, *each) for each in found))
            yield from fitting
    except (Fault, np.linalg.LinAlgError):
        return
