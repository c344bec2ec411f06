"""The exercises of lesson 4, on the perceptron and the SVM."""

from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.kernels import RBF, Kernel
from kmref.methods.svm import fit_svm


def decisions(k: Kernel, X: F64, y: F64, C: float) -> F64:
    alpha = fit_svm(k, X, y, C).alpha
    sums: F64 = k(X) @ (alpha * y)
    b = float(np.mean((y - sums)[alpha > 0]))
    return sums + b


def sound_decisions(k: Kernel, X: F64, y: F64, C: float) -> F64:
    if set(np.ravel(y)) != {-1, 1}:
        raise ValueError("y must hold the labels −1 and +1, and no others")
    fit = fit_svm(k, X, y, C)
    if not np.any((fit.alpha > 0) & (fit.alpha < C)):
        raise ValueError("every α is 0 or C, so more than one b is right; try other points or C")
    return fit.decision(X)


def solve(k: Kernel, X: F64, y: F64, C: float) -> tuple[F64, float]:
    fit = fit_svm(k, X, y, C)
    return np.array(fit.alpha), fit.bias


def moved_bias(k: Kernel, X: F64, y: F64, C: float) -> tuple[F64, float]:
    alpha, b = solve(k, X, y, C)
    return alpha, b + 0.3


def without_a_bias(k: Kernel, X: F64, y: F64, C: float) -> tuple[F64, float]:
    """With b held at 0, the dual has no equality, and is least squares in a box."""
    L = np.linalg.cholesky(np.outer(y, y) * k(X))
    alpha = lsq_linear(L.T, np.linalg.solve(L, np.ones(len(y))), (0, C), method="bvls").x
    return np.clip(alpha.round(12), 0, C).astype(float), 0.0


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, y = rng.normal(size=(n, 2)).round(2), (-1.0) ** np.arange(n)
    return {"k": RBF(), "X": X, "y": y, "C": float(rng.choice([1.0, 3.0, 10.0]))}


EXERCISES = (
    Implement("perceptron", "rbf", {"outputs": ["counts", "decision"]}),
    Expose(
        decisions,
        sound_decisions,
        hint="Which support vectors have a margin of exactly 1?",
        moral="Support vectors with α = C may lie inside the margin, and must not vote on b.",
    ),
    StateLaw(
        [solve],
        {
            "Does it keep α within its bounds?": lambda k, X, y, C: solve(k, X, y, 2 * C),
            "A feasible α need not be the best.": lambda k, X, y, C: solve(k, X, y, C / 2),
            "What of the points with α = 0?": lambda k, X, y, C: (np.zeros(len(y)), 0.0),
            "Does it say anything of b?": moved_bias,
            "Does it state every constraint of the dual?": without_a_bias,
        },
        cases,
    ),
)
