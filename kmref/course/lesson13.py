"""The exercises of lesson 13, on kriging and splines."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.kernels import Kernel, Matern, Polyharmonic
from kmref.methods.baseline import Trend
from kmref.methods.gp import fit_gp
from kmref.methods.ridge import fit_ridge


def is_kriged(answer: Answer, k: Kernel, X: F64, y: F64, Z: F64, noise: float) -> None:
    fit = fit_gp(k, X, y, noise_variance=noise, trend="constant")
    true_mean, true_variance = fit.mean(Z), fit.variance(Z)
    got = answer(k, X, y, Z, noise)
    assert isinstance(got, dict), "return a dict, with the keys that the stub names"
    assert_agrees(got["mean"], true_mean)
    assert_agrees(got["variance"], true_variance)


def samples(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, y, Z = (rng.normal(size=shape).round(2) for shape in ((n, 2), n, (3, 2)))
    return {"k": 2.0 * Matern(1.5), "X": X, "y": y, "Z": Z, "noise_variance": n / 20}


def ordinary_weights(k: Kernel, X: F64, Z: F64) -> F64:
    """The w of ordinary kriging without noise, in a column for each z."""
    W = np.linalg.solve(k(X), k(X, Z))
    return np.asarray(W + (1 - W.sum(axis=0)) / len(X))


def smoother(k: Kernel, trend: Trend, x: F64, y: F64, z: F64, ridge: float) -> F64:
    return fit_ridge(k, x, y, ridge=ridge, trend=trend).predict(z)


def spline(x: F64, y: F64, z: F64, ridge: float) -> F64:
    return smoother((1 / 12) * Polyharmonic(3), "linear", x, y, z, ridge)


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    x, y = np.cumsum(rng.uniform(0.5, 1, n + 3)).round(2), rng.normal(size=n + 3).round(2)
    return {"x": x, "y": y, "z": np.linspace(x[0], x[-1], 4), "ridge": n / 10}


EXERCISES = (
    Satisfy(is_kriged, samples, "The variance has a term in η, for the unknown level."),
    Expose(
        ordinary_weights,
        lambda k, X, Z: smoother(k, "constant", X, np.eye(len(X)), Z, 0).T,
        hint="Should two samples from almost the same place count twice?",
        moral="It takes the level as the plain mean of y. Kriging weighs a cluster less.",
    ),
    StateLaw(
        [spline],
        {
            "Which curves cost nothing to bend?": lambda x, y, z, ridge: smoother(
                Polyharmonic(1), "constant", x, y, z, ridge
            ),
            "Would it notice if the level were pulled towards 0?": (
                lambda x, y, z, ridge: (
                    spline(x, y, z, ridge) - ridge / (len(x) + ridge) * np.mean(y)
                )
            ),
            "What happens at λ = 0?": lambda x, y, z, ridge: spline(x, y, z, ridge + 1),
        },
        cases,
    ),
)
