"""Laws of a GP's posterior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Subject, law
from kmref.laws.comparison import Values
from kmref.operations.gp.cases import LARGE, NEAR_THE_LIMITS, SMALL, GPCase
from kmref.operations.shared.reference import positivity
from kmref.operations.shared.regression_laws import Yardstick, value_law

_STATEMENT = "each output is that of a GP of mean 0, or with its trend, given y = f(X) + noise"
value = value_law("gp.value", _STATEMENT, SMALL, LARGE)


@law(
    "gp.variance_range",
    "0 ≤ variance[j], and without a trend variance[j] ≤ k(z_j, z_j)",
    NEAR_THE_LIMITS,
)
def variance_range(subject: Subject, case: GPCase) -> Iterator[Comparison]:
    if (got := subject(case).get("variance")) is not None:
        stick = Yardstick.of(subject, case)
        found, true = stick.against_truth("variance", got), stick.true
        prior = true.shaped("variance", np.outer(true.prior, true.scale**2), got)
        scale = prior if true.degree < 0 else np.maximum(prior, found.true)
        yield replace(found, true=np.zeros_like(prior), relation="≥", scale=scale)
        if true.degree < 0:
            yield replace(found, true=prior, relation="≤")


@law("gp.covariance_psd", "wᵀ(covariance)w ≥ 0 for every w", NEAR_THE_LIMITS)
def covariance_psd(subject: Subject, case: GPCase) -> Iterator[Comparison]:
    if (got := subject(case).get(name := "covariance")) is not None:
        found = Yardstick.of(subject, case).against_truth(name, got)

        def first(values: Values) -> F64:
            """Of the first target, if each has its own."""
            return np.atleast_3d(np.broadcast_to(values, got.shape))[..., 0]

        yield positivity(name, first(got), first(found.bound), lambda: first(found.wider()))
