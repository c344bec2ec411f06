"""Laws of a GP's posterior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.laws import Comparison, Subject, law
from kmref.operations.gp.cases import LARGE, NEAR_THE_LIMITS, SMALL, GPCase
from kmref.operations.shared.reference import positivity
from kmref.operations.shared.regression_bounds import Yardstick


@law(
    "gp.value",
    "each output is that of a zero-mean GP, given y = f(X) + noise",
    SMALL,
    large=LARGE,
    rounds=4,
    examples=60,
)
def value(subject: Subject, case: GPCase) -> Iterator[Comparison]:
    outputs, stick = subject(case), Yardstick.of(subject, case)
    return (stick.against_truth(name, got) for name, got in outputs.items())


@law("gp.variance_range", "0 ≤ variance[j] ≤ k(z_j, z_j)", NEAR_THE_LIMITS)
def variance_range(subject: Subject, case: GPCase) -> Iterator[Comparison]:
    if (got := subject(case).get("variance")) is not None:
        found = Yardstick.of(subject, case).against_truth("variance", got)
        prior = case.kernel.diag(case.Z)
        yield replace(found, true=np.zeros_like(prior), relation="≥", scale=prior)
        yield replace(found, true=prior, relation="≤")


@law("gp.covariance_psd", "wᵀ(covariance)w ≥ 0 for every w", NEAR_THE_LIMITS)
def covariance_psd(subject: Subject, case: GPCase) -> Iterator[Comparison]:
    if (got := subject(case).get(name := "covariance")) is not None:
        stick = Yardstick.of(subject, case)
        yield positivity(name, got, stick.sound[name], lambda: stick.unstable[name])
