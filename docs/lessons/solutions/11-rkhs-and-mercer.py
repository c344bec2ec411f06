"""Lesson 11: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_mercer(k, X, Z):
    """At the points, e is √n times a unit eigenvector. Elsewhere e = Te/μ: Nyström's extension."""
    n = len(X)
    mu, U = np.linalg.eigh(k(X) / n)
    return mu, k(Z, X) @ (np.sqrt(n) * U) / (n * mu)


def exposing_input():
    """Two close points with different values need a steep f."""
    return kmref.RBF(), [[0.0], [0.01]], [1.0, -1.0]


def my_law(inner, k, X, a, Z, b):
    """The reproducing property, for k(z, ·) at the first z."""
    z = Z[:1]
    assert np.allclose(inner(k, X, a, z, np.ones(1)), k(z, X) @ a)


# Other answers.


def with_unit_eigenvectors(k, X, Z):
    mu, U = np.linalg.eigh(k(X) / len(X))
    return mu, k(Z, X) @ U / (len(X) * mu)


def only_linear_in_f(inner, k, X, a, Z, b):
    assert np.isclose(inner(k, X, 2 * a, Z, b), 2 * inner(k, X, a, Z, b))


RIGHT = {"11.1": [my_mercer], "11.2": [exposing_input], "11.3": [my_law]}
WRONG = {
    "11.1": [with_unit_eigenvectors],
    "11.2": [lambda: (kmref.Brownian(), [0.2, 0.5, 0.8], [0.3, -0.1, 0.2])],
    "11.3": [only_linear_in_f],
}
