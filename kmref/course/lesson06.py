"""The exercises of lesson 6, on kernel PCA."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.gram.centering import center
from kmref.kernels import RBF, Kernel
from kmref.methods.pca import fit_pca


def new_scores(k: Kernel, X: F64, Z: F64) -> F64:
    fit, M = fit_pca(k, X, components=1), k(Z, X)
    centred: F64 = M - M.mean(axis=0) - M.mean(axis=1, keepdims=True) + M.mean()
    return centred @ fit.scores / fit.eigenvalues


def sound_scores(k: Kernel, X: F64, Z: F64) -> F64:
    if not (fit := fit_pca(k, X, components=1)).rank:
        raise ValueError("the features of X do not vary, so there is no first component")
    if abs(scores := fit.transform(Z)).max() < 1e-9 * abs(fit.scores).max():
        raise ValueError("every true score is 0, so only rounding could differ; move Z")
    return scores


def first(k: Kernel, X: F64) -> F64:
    return fit_pca(k, X, components=1).scores[:, 0].copy()


def eigenvector(K: F64, place: int) -> F64:
    """Scaled by the root of its eigenvalue."""
    mu, u = np.linalg.eigh(K)
    return np.asarray(u[:, -place] * np.sqrt(mu[-place]))


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return {"k": RBF(), "X": rng.normal(size=(n + 1, 2)).round(2)}


EXERCISES = (
    Implement("pca", "rbf", {"outputs": ["eigenvalues", "scores"]}),
    Expose(
        new_scores,
        sound_scores,
        hint="Should the score of one point depend on the others in Z?",
        moral="It centres new points on their own mean, and not on that of the training points.",
    ),
    StateLaw(
        [first, lambda k, X: -first(k, X)],
        {
            "Of which matrix is it an eigenvector?": lambda k, X: eigenvector(k(X), 1),
            "How long must it be?": lambda k, X: first(k, X) / np.linalg.norm(first(k, X)),
            "Does it say which point has which score?": lambda k, X: np.roll(first(k, X), 1),
            "What makes a component the first?": lambda k, X: eigenvector(center(k(X)), 2),
        },
        cases,
    ),
)
