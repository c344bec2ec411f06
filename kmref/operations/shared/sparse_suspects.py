"""Suspects for the sparse GPs: the other approximations, and the terms of the objective."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.trials import output_of
from kmref.linalg.span import Span
from kmref.methods.sparse import SparsePosterior
from kmref.methods.sparse_gp import Problem, SparseMethod
from kmref.operations.defined.suspects import jitters
from kmref.operations.defined.suspects import suspects as misreadings
from kmref.operations.defined.truth import Truth
from kmref.operations.shared.sparse_cases import SparseCase

_OTHERS = {
    "vfe": 'this is FITC, which adds diag(K − Q) to the noise; check it with operation="fitc"',
    "fitc": 'this is VFE, which adds nothing to the noise; check it with operation="sparse_gp"',
}


def _fit(case: SparseCase, method: SparseMethod) -> SparsePosterior[F64]:
    given = Problem.of(case.kernel, case.X, case.y, case.inducing, case.noise_variance, method)
    return given.in_float64(Span(case.kernel, case.inducing)).p


def _by_the_other_method(method: SparseMethod, name: str, case: SparseCase, got: F64) -> F64:
    fits = _fit(case, method), _fit(case, "vfe" if method == "fitc" else "fitc")
    ours, theirs = (
        p.objective() if name == "objective" else getattr(p, name)(case.Z) for p in fits
    )
    return np.asarray(got - theirs + ours)


def _left_out(case: SparseCase, got: F64) -> F64:
    """K − Q on the test points, or its diagonal."""
    V = _fit(case, "vfe").coordinates(case.Z, np.zeros(()))[0]
    rest = case.kernel(case.Z) - V.T @ V
    return rest if got.ndim == 2 else rest.diagonal()


def _trace(case: SparseCase) -> F64:
    return _fit(case, "vfe").left_out / 2


_VARIANCES: dict[str, Callable[[SparseCase, F64], F64]] = {
    "K − Q is left out at the test points, as in the subset of regressors": (
        lambda case, got: got + _left_out(case, got)
    ),
    "the noise is added: this is the variance of a noisy observation, not the latent one": (
        lambda case, got: got - case.noise_variance * (np.eye(len(got)) if got.ndim == 2 else 1)
    ),
    "a standard deviation is returned for the variance": lambda case, got: got * np.abs(got),
}
_COVARIANCES = _VARIANCES | {
    "K − Q is left out between test points, as if they were independent given f(S)": (
        lambda case, got: got + _left_out(case, got) * (1 - np.eye(len(got)))
    )
}
_OBJECTIVES: dict[str, Callable[[SparseCase, F64], F64]] = {
    "the negative of the objective is returned": lambda case, got: -got,
    "the objective is divided by n": lambda case, got: got * len(case.y),
    "the objective lacks the constant −(n/2)·log 2π": (
        lambda case, got: got - len(case.y) * math.log(2 * math.pi) / 2
    ),
}
_BOUNDS: dict[str, Callable[[SparseCase, F64], F64]] = {
    "the objective lacks the trace term, −tr(K − Q)/2v": lambda case, got: got - _trace(case),
    "the trace term lacks its factor ½": lambda case, got: got + _trace(case),
    "the trace term has the wrong sign": lambda case, got: got - 2 * _trace(case),
}


def suspects(truth: Truth, method: SparseMethod, evidence: Evidence[SparseCase]) -> Iterator[str]:
    objectives = _OBJECTIVES | (_BOUNDS if method == "vfe" else {})
    theories = {"variance": _VARIANCES, "covariance": _COVARIANCES, "objective": objectives}
    name = output_of(evidence.failure)
    yield from evidence.mendings({_OTHERS[method]: partial(_by_the_other_method, method, name)})
    yield from evidence.mendings(theories.get(name, {}))
    yield from jitters(evidence, truth, "k(inducing)")
    yield from misreadings(evidence)
