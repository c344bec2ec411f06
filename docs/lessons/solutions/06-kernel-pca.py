"""Lesson 6: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_pca(k, X, Z, components):
    H = np.eye(len(X)) - 1 / len(X)
    mu, u = np.linalg.eigh(H @ k(X) @ H)
    mu, u = mu[::-1][:components], u[:, ::-1][:, :components]
    return {"eigenvalues": mu, "scores": u * np.sqrt(np.maximum(mu, 0))}


def exposing_input():
    """One new point is its own mean, so it always gets the score 0."""
    return kmref.Linear(), [[0], [2]], [[5]]


def my_law(first_scores, k, X):
    s, centred = first_scores(k, X), kmref.center(k(X))
    mu = np.linalg.eigvalsh(centred).max()
    assert np.allclose(centred @ s, mu * s) and np.isclose(s @ s, mu)


# Other answers.


def uncentred(k, X, Z, components):
    mu, u = np.linalg.eigh(k(X))
    mu, u = mu[::-1][:components], u[:, ::-1][:, :components]
    return {"eigenvalues": mu, "scores": u * np.sqrt(np.maximum(mu, 0))}


def any_component(first_scores, k, X):
    s = first_scores(k, X)
    assert np.allclose(kmref.center(k(X)) @ s, (s @ s) * s)


def only_the_length(first_scores, k, X):
    s = first_scores(k, X)
    assert np.isclose(s @ s, np.linalg.eigvalsh(kmref.center(k(X))).max())


RIGHT = {"6.1": [my_pca], "6.2": [exposing_input], "6.3": [my_law]}
WRONG = {
    "6.1": [uncentred],
    "6.2": [lambda: (kmref.RBF(), [[0], [1], [3]], [[3], [1], [0]])],
    "6.3": [any_component, only_the_length],
}
