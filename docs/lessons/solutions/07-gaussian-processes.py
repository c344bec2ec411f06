"""Lesson 7: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_gp(k, X, y, Z, noise_variance):
    L = np.linalg.cholesky(k(X) + noise_variance * np.eye(len(X)))
    V, w = np.linalg.solve(L, k(X, Z)), np.linalg.solve(L, y)
    return {"mean": V.T @ w, "variance": k.diag(Z) - (V**2).sum(axis=0)}


def exposing_input():
    """Nearly all of the 100 eigenvalues are about 1e-4, so their product rounds to 0."""
    x = np.linspace(0, 1, 100)
    return kmref.RBF(), x, np.sin(x), 1e-4


def my_law(variance, k, X, Z, noise_variance):
    """It is between 0 and the prior's, and at the data it is under the noise too."""
    anywhere = variance(k, X, Z, noise_variance)
    assert np.all((anywhere >= 0) & (anywhere <= k.diag(Z)))
    assert np.all(variance(k, X, X, noise_variance) <= noise_variance)


# Other answers.


def with_the_noise(k, X, y, Z, noise_variance):
    """That is the variance of a new observation, and not of f."""
    answer = my_gp(k, X, y, Z, noise_variance)
    return answer | {"variance": answer["variance"] + noise_variance}


def only_within_the_prior(variance, k, X, Z, noise_variance):
    anywhere = variance(k, X, Z, noise_variance)
    assert np.all((anywhere >= 0) & (anywhere <= k.diag(Z)))


RIGHT = {"7.1": [my_gp], "7.2": [exposing_input], "7.3": [my_law]}
WRONG = {
    "7.1": [with_the_noise],
    "7.2": [lambda: (kmref.RBF(), [0, 1, 2], [1, 0, 1], 1e-4)],
    "7.3": [only_within_the_prior],
}
