"""The exercises of lesson 16, on Gaussian process classification."""

from typing import Any

import numpy as np
from scipy.special import expit

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.kernels import Kernel, Matern
from kmref.linalg.logistic import mean_logistic
from kmref.methods.gp_classifier import fit_gp_classifier
from kmref.runtime import validation


def is_mode(answer: Answer, k: Kernel, X: F64, y: F64) -> None:
    true = fit_gp_classifier(k, X, y).mode
    assert_agrees(answer(k, X, y), true)


def labelled(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, y = rng.normal(size=(n, 2)).round(2), rng.permutation(np.resize([1.0, -1.0], n))
    return {"k": 4.0 * Matern(1.5), "X": X, "y": y}


def probability(mean: float, variance: float) -> float:
    """The mean of σ(f) for a normal f, by Gauss–Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(64)
    return float(weights @ expit(mean + np.sqrt(variance) * nodes) / weights.sum())


def sound(mean: float, variance: float) -> float:
    spread = validation.number(variance, "variance", zero=True)
    return float(
        mean_logistic(validation.real_array(mean, "mean").reshape(1), np.array([spread]))[0]
    )


def normals(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return {"mean": round(float(rng.choice([-1, 1]) * rng.uniform(0.2, 3)), 2), "variance": n / 2}


EXERCISES = (
    Satisfy(is_mode, labelled, "The gradient of Ψ is yσ(−yf) − K⁻¹f. Did you take enough steps?"),
    Expose(
        probability,
        sound,
        hint="σ rises over a width of about 1. How far apart are the nodes?",
        moral="Under a wide normal, σ is a step that falls between the nodes.",
    ),
    StateLaw(
        [sound],
        {
            "Does the variance have to matter?": lambda mean, variance: expit(mean),
            "Which way does doubt move it?": lambda mean, variance: expit(mean * (1 + variance)),
            "May doubt change the label?": lambda mean, variance: expit(
                mean * (1 - variance) / (1 + variance)
            ),
        },
        normals,
    ),
)
