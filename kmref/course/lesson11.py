"""The exercises of lesson 11, on the RKHS and Mercer's theorem."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.kernels import Kernel, Matern
from kmref.methods.ridge import fit_ridge


def is_mercers_expansion(answer: Answer, k: Kernel, X: F64, Z: F64) -> None:
    """Neither the order of the eigenfunctions nor their signs matter."""
    n, both = len(X), np.vstack([X, Z])
    mu, E = map(np.asarray, answer(k, X.copy(), both.copy()))
    assert_agrees(np.sort(mu), np.linalg.eigvalsh(k(X) / n))
    assert E.shape == (len(both), n), "E needs a row for each z, and a column for each eigenvalue"
    assert np.allclose(E[:n].T @ E[:n] / n, np.eye(n), atol=1e-6), "E is not orthonormal under p"
    assert_agrees((mu * E) @ E[:n].T, k(both, X))


def squared_norm(k: Kernel, X: F64, y: F64) -> float:
    """‖f‖² for the f of least norm with f(X) = y."""
    mu, U = np.linalg.eigh(k(X))
    kept = mu > 1e-4 * mu.max()
    return float(np.sum((U.T @ y)[kept] ** 2 / mu[kept]))


def inner(k: Kernel, X: F64, a: F64, Z: F64, b: F64) -> float:
    return float(a @ k(X, Z) @ b)


def cosine(k: Kernel, X: F64, a: F64, Z: F64, b: F64) -> float:
    return inner(k, X, a, Z, b) / float(np.sqrt(inner(k, X, a, X, a) * inner(k, Z, b, Z, b)))


def points(rng: np.random.Generator, n: int) -> dict[str, Any]:
    X, Z = rng.normal(size=(n, 2)).round(2), rng.normal(size=(3, 2)).round(2)
    return {"k": 2.0 * Matern(0.5), "X": X, "Z": Z}


def functions(rng: np.random.Generator, n: int) -> dict[str, Any]:
    k, X, Z = points(rng, n).values()
    return {"k": k, "X": X, "a": rng.normal(size=n).round(2), "Z": Z, "b": rng.normal(size=3)}


EXERCISES = (
    Satisfy(is_mercers_expansion, points, "Te = μe gives e at a new point. Where does n enter?"),
    Expose(
        squared_norm,
        lambda k, X, y: np.square(fit_ridge(k, X, y, ridge=0).rkhs_norm),
        hint="When does K have a small eigenvalue, and which y lies along it?",
        moral="It drops the small eigenvalues. They matter least to K, and most to the norm.",
    ),
    StateLaw(
        [inner],
        {
            "∫fg is an inner product too. What is special about ⟨f, k(z, ·)⟩?": (
                lambda k, X, a, Z, b: (k(X) @ a) @ (k(X, Z) @ b) / len(X)
            ),
            "Would it notice if f and g were scaled to the norm 1?": cosine,
            "Does it say which kernel was used?": lambda k, X, a, Z, b: inner(k * k, X, a, Z, b),
        },
        functions,
    ),
)
