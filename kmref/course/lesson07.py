"""The exercises of lesson 7, on Gaussian processes."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.kernels import RBF, Kernel
from kmref.methods.gp import fit_gp


def log_likelihood(k: Kernel, X: F64, y: F64, noise_variance: float) -> float:
    A = k(X) + noise_variance * np.eye(len(X))
    fit, volume = y @ np.linalg.solve(A, y), np.log(np.linalg.det(A))
    return float(-(fit + volume + len(X) * np.log(2 * np.pi)) / 2)


def sound(k: Kernel, X: F64, y: F64, noise_variance: float) -> float | F64:
    return fit_gp(k, X, y, noise_variance=noise_variance).log_marginal_likelihood


def variance(k: Kernel, X: F64, Z: F64, noise_variance: float) -> F64:
    return fit_gp(k, X, np.zeros(len(X)), noise_variance=noise_variance).variance(Z)


def of_a_new_observation(k: Kernel, X: F64, Z: F64, noise_variance: float) -> F64:
    return variance(k, X, Z, noise_variance) + noise_variance


def without_the_inverse(k: Kernel, X: F64, Z: F64, noise_variance: float) -> F64:
    return np.asarray(k.diag(Z) - np.square(k(Z, X)).sum(axis=1))


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, Z = rng.normal(size=(n, 1)).round(2), 3 * rng.normal(size=(3, 1)).round(2)
    return {"k": RBF(), "X": X, "Z": Z, "noise_variance": 0.1}


EXERCISES = (
    Implement(
        "gp", "rbf", {"outputs": ["mean", "variance"], "ranges": {"noise_variance": (1e-4, None)}}
    ),
    Expose(
        log_likelihood,
        sound,
        hint="The formula is right. How large, or how small, can each step of it get?",
        moral="A determinant soon leaves float64's range. Add the logs of Cholesky's pivots.",
    ),
    StateLaw(
        [variance],
        {
            "How small can a variance be?": without_the_inverse,
            "Can data leave f less certain than the prior did?": of_a_new_observation,
            "How uncertain can f be where it was observed?": lambda k, X, Z, noise: k.diag(Z),
        },
        cases,
    ),
)
