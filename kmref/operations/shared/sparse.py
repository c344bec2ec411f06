"""The operation of either sparse GP, from the forms in which libraries compute it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.arithmetic.nudged import Nudged
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale, target_scale
from kmref.linalg import Gram, I, M, cholesky, diagonal, dot, log, pi, total
from kmref.linalg.nudged import NudgedFactor
from kmref.methods.sparse import SparsePosterior
from kmref.methods.sparse_gp import SparseGPFit, SparseMethod, fit_sparse_gp
from kmref.operations.defined import defined
from kmref.operations.defined.truth import Truth
from kmref.operations.shared.sparse_cases import MOST_SIDE, SparseCase, is_modest, regimes
from kmref.operations.shared.sparse_suspects import suspects
from kmref.runtime.arrays import length

_OUTPUTS = {"mean": "m", "variance": "m", "covariance": "m m", "objective": ""}


def _whitened(
    fitc: bool, k: Gram[M], X: M, y: M, Z: M, S: M, noise: M, jitter: float = 0.0
) -> dict[str, M]:
    rows, test, inducing = k(X).X, k(Z).X, k(S).X
    L = cholesky(k(S) + k.array(jitter) * I)
    p = SparsePosterior(k, rows, y, inducing, L, noise * k.array(np.ones(len(y))), fitc)
    found = p.mean(test), diagonal(C := p.covariance(test)), C, p.objective()
    return dict(zip(_OUTPUTS, found, strict=True))


def _as_a_full_gp(
    fitc: bool,
    k: Gram[Nudged],
    X: Nudged,
    y: Nudged,
    Z: Nudged,
    S: Nudged,
    noise: Nudged,
    jitter: float = 0.0,
) -> dict[str, Nudged]:
    """With the n × n matrix Q, as the papers define it.

    On many rows, errors E in that matrix are stood for by moving y by Ea and the noise by E.
    """
    if len(y) > MOST_SIDE:
        E = len(y) ** 0.5 * y.nudges.rounding.u_sum * k.diag(X).value.max()
        y = y.nudges.moved(y.value, E * length(y.value) / noise.value)
        return _whitened(fitc, k, X, y, Z, S, y.nudges.moved(noise.value, E), jitter)
    L = cholesky(k(S) + k.array(jitter) * I)
    Q, cross = L.quadratic_form(k(S, X), k(S, X)), L.quadratic_form(k(S, X), k(S, Z))
    r = k.diag(X) - diagonal(Q)
    A = NudgedFactor.of(Q, noise + r if fitc else noise, primal=True)  # as by Woodbury's identity
    a, C = A.solve(y), k(Z) - A.quadratic_form(cross, cross)
    terms = dot(y, a) + A.log_determinant() + len(y) * log(2 * pi(y))
    objective = -(terms if fitc else terms + total(r) / noise) / 2
    return dict(zip(_OUTPUTS, (cross.T @ a, diagonal(C), C, objective), strict=True))


def _outputs(
    fit_by: Callable[..., SparseGPFit],
    method: SparseMethod,
    kernel: Kernel,
    X: F64,
    y: F64,
    Z: F64,
    inducing: F64,
    noise_variance: float,
) -> dict[str, F64 | float]:
    fit = fit_by(kernel, X, y, inducing=inducing, noise_variance=noise_variance, method=method)
    found = fit.mean(Z), fit.variance(Z), fit.covariance(Z), fit.objective
    return dict(zip(_OUTPUTS, found, strict=True))


def sparse_operation(name: str, method: SparseMethod, statement: str) -> Operation[SparseCase]:
    forms = [partial(form, method == "fitc") for form in (_whitened, _as_a_full_gp)]
    forms[0].__doc__ = statement
    truth = Truth(name, _OUTPUTS, forms[0], forms[1:])
    found = defined(truth, SparseCase, is_modest, regimes())
    return replace(
        found,
        truth=found.truth and replace(found.truth, rounds=2),
        suspects=partial(suspects, truth, method),
        work=lambda n, m, d: 1.5e6 + 30 * (min(n, MOST_SIDE) + m) ** 2 + (200 + d) * (n + m),
        trend_degree=-1,
        rowwise="m",
        unordered="n s",
        linear={"y": ("mean",)},
        scales={"mean": target_scale, "variance": kernel_scale, "covariance": kernel_scale},
        own=partial(_outputs, fit_sparse_gp, method),
        exact=partial(_outputs, exact.fit_sparse_gp, method),
    )
