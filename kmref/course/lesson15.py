"""The exercises of lesson 15, on sparse Gaussian processes."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.kernels import Kernel, Matern
from kmref.methods.sparse_gp import fit_sparse_gp


def is_vfe(answer: Answer, k: Kernel, X: F64, y: F64, S: F64, noise: float, Z: F64) -> None:
    fit = fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise)
    true_mean, got = fit.mean(Z), answer(k, X, y, S, noise, Z)
    assert isinstance(got, dict), "return a dict, with the keys that the stub names"
    assert_agrees(got["mean"], true_mean)
    assert_agrees(got["objective"], fit.objective)


def sparse_variance(k: Kernel, X: F64, S: F64, noise: float) -> F64:
    """VFE's variance at the points X."""
    Q = k(X, S) @ np.linalg.solve(k(S) + 1e-9 * np.eye(len(S)), k(S, X))
    return np.diag(k(X) - Q @ np.linalg.solve(Q + noise * np.eye(len(X)), Q))


def sound(k: Kernel, X: F64, S: F64, noise: float) -> F64:
    return fit_sparse_gp(k, X, np.zeros(len(X)), inducing=S, noise_variance=noise).variance(X)


def bound(k: Kernel, X: F64, y: F64, S: F64, noise: float) -> float:
    return fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise).objective


def without_the_trace(k: Kernel, X: F64, y: F64, S: F64, noise: float) -> float:
    Q = k(X, S) @ np.linalg.solve(k(S), k(S, X))
    return bound(k, X, y, S, noise) + float(np.trace(k(X) - Q)) / (2 * noise)


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, S = rng.normal(size=(n, 2)).round(2), rng.normal(size=(2, 2)).round(2)
    y = (0.3 * rng.normal(size=n)).round(2)
    return {"k": Matern(1.5), "X": X, "y": y, "S": S, "noise": float(rng.choice([0.1, 0.5]))}


def with_new_points(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return cases(rng, n) | {"k": 2.0 * Matern(1.5), "Z": rng.normal(size=(3, 2)).round(2)}


EXERCISES = (
    Satisfy(is_vfe, with_new_points, "F has 2π in it, and a trace over twice the noise variance."),
    Expose(
        sparse_variance,
        sound,
        hint="When is 1e-9 not small beside the eigenvalues of k(S)?",
        moral="A jitter changes the model, most where points crowd or the variances are small.",
    ),
    StateLaw(
        [bound],
        {
            "What may the bound never exceed?": without_the_trace,
            "Would it notice FITC's objective, which is no bound?": lambda k, X, y, S, noise: (
                fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise, method="fitc").objective
            ),
            "F − 1 is a lower bound too. When is F tight?": lambda k, X, y, S, noise: (
                bound(k, X, y, S, noise) - 1
            ),
        },
        cases,
    ),
)
