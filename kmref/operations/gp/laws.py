"""Laws of the operation `gp`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject
from kmref.methods.gp import GPFit, fit_gp
from kmref.operations.shared.reference import positivity
from kmref.operations.shared.regression_bounds import Judge, difficulty, is_problem
from kmref.operations.shared.regression_cases import LARGE_PROBLEMS, PROBLEMS, draw_problem


def outputs_of(fit: GPFit, Z: F64) -> dict[str, F64 | float]:
    return {
        "mean": fit.mean(Z),
        "variance": fit.variance(Z),
        "covariance": fit.covariance(Z),
        "log_marginal_likelihood": fit.log_marginal_likelihood,
    }


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, F64 | float]:
    return outputs_of(fit_gp(kernel, X, y, noise_variance=noise_variance), Z)


GP: Operation = Operation(
    "gp",
    {"kernel": "", "X": "n d", "y": "n", "Z": "m d", "noise_variance": ""},
    {"mean": "m", "variance": "m", "covariance": "m m", "log_marginal_likelihood": ""},
    own=_own,
    public=True,
    valid=is_problem,
    difficulty=lambda case, precision: difficulty(GP, case, precision),
)


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    outputs, judge = subject(case), Judge.of(subject, case)
    return (judge.against_truth(name, got) for name, got in outputs.items())


def _variance_range(subject: Subject, case: Case) -> Iterator[Comparison]:
    outputs, judge = subject(case), Judge.of(subject, case)
    if "variance" in outputs:
        found, prior = judge.against_truth("variance", outputs["variance"]), judge.true.prior
        yield replace(found, true=np.zeros_like(prior), relation="≥", scale=prior)
        yield replace(found, true=prior, relation="≤")


def _covariance_psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    outputs, judge, name = subject(case), Judge.of(subject, case), "covariance"
    if name in outputs:
        yield positivity(name, outputs[name], judge.sound[name], lambda: judge.unstable[name])


_draw = partial(draw_problem, ridge_name="noise_variance")
_NEAR_THE_LIMITS = (
    *("ordinary", "duplicates", "far_tails", "wide_kernel"),
    *("training_points", "interpolation", "ill_conditioned"),
)

LAWS = (
    Law(
        "gp.value",
        "each output is that of a zero-mean GP, given y = f(X) + noise",
        GP,
        _draw,
        _value,
        tuple(PROBLEMS),
        tuple(name for name in LARGE_PROBLEMS if name != "thousands_of_test_points"),
        rounds=4,
        examples=60,
    ),
    Law(
        "gp.variance_range",
        "0 ≤ variance[j] ≤ k(z_j, z_j)",
        GP,
        _draw,
        _variance_range,
        _NEAR_THE_LIMITS,
    ),
    Law(
        "gp.covariance_psd",
        "wᵀ(covariance)w ≥ 0 for every w",
        GP,
        _draw,
        _covariance_psd,
        _NEAR_THE_LIMITS,
    ),
)
