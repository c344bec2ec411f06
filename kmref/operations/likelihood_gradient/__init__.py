"""The derivatives of a GP's log marginal likelihood, by the logarithm of each parameter."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.methods.gp import GPFit, fit_gp
from kmref.methods.gp_gradient import likelihood_gradient
from kmref.operations.likelihood_gradient.cases import LikelihoodCase, is_valid
from kmref.operations.likelihood_gradient.laws import value
from kmref.operations.likelihood_gradient.suspects import suspects
from kmref.operations.shared.regression_laws import difficulty
from kmref.operations.shared.work import entries, factored


def _gradient(
    fit_with: Callable[..., GPFit], kernel: Kernel, X: F64, y: F64, noise_variance: float
) -> F64:
    fit = fit_with(kernel, X, y, noise_variance=noise_variance)
    return np.array([*likelihood_gradient(fit).values()])


LIKELIHOOD_GRADIENT = Operation(
    "likelihood_gradient",
    LikelihoodCase,
    {"gradient": "parameters"},
    own=partial(_gradient, fit_gp),
    exact=partial(_gradient, exact.fit_gp),
    truth=value,
    suspects=suspects,
    valid=is_valid,
    difficulty=lambda subject, case: difficulty(subject, case.as_gp()),
    facts=("jitter",),
    unordered="n",
    work=lambda n, m, d: factored(n, 3 * n, d) + entries(n, 6 * n * d, d),
)
