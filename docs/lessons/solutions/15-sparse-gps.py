"""Lesson 15: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_vfe(k, X, y, S, noise, Z):
    weights = np.linalg.solve(k(S), k(S, X))
    Q = k(X, S) @ weights
    A = Q + noise * np.eye(len(X))
    a = np.linalg.solve(A, y)
    log_normal = -(y @ a + np.linalg.slogdet(2 * np.pi * A)[1]) / 2
    return {"mean": k(Z, S) @ weights @ a, "objective": log_normal - np.trace(k(X) - Q) / noise / 2}


def exposing_input():
    """Two close inducing points carry a value and a slope. The jitter drowns the slope."""
    return kmref.RBF(), [-1.0, 1.0], [0.0, 1e-5], 0.1


def my_law(bound, k, X, y, S, noise):
    """The gap is a KL divergence: never negative, and 0 at S = X."""
    evidence = kmref.fit_gp(k, X, y, noise_variance=noise).log_marginal_likelihood
    assert bound(k, X, y, S, noise) <= evidence + 1e-9
    assert np.isclose(bound(k, X, y, X, noise), evidence)


# Other answers.


def with_the_full_likelihood(k, X, y, S, noise, Z):
    evidence = kmref.fit_gp(k, X, y, noise_variance=noise).log_marginal_likelihood
    return my_vfe(k, X, y, S, noise, Z) | {"objective": evidence}


def only_tight(bound, k, X, y, S, noise):
    """FITC is tight there too."""
    evidence = kmref.fit_gp(k, X, y, noise_variance=noise).log_marginal_likelihood
    assert np.isclose(bound(k, X, y, X, noise), evidence)


RIGHT = {"15.1": [my_vfe], "15.2": [exposing_input], "15.3": [my_law]}
WRONG = {
    "15.1": [with_the_full_likelihood],
    "15.2": [lambda: (kmref.RBF(), [-1.0, 1.0], [0.0], 0.1)],
    "15.3": [only_tight],
}
